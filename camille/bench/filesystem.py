"""Our side of Table 2 of the paper on Camille's flexible bindings: the file system."""

import dataclasses
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from camille.bench.peers import Peer, PeerProgram
from camille.card.card import Card
from camille.generator.extension import bind_module
from camille.planner.linking import link_alone
from camille.program import build, path_of
from camille.reports.records import record_sizes
from emulator import CLOCK_HZ
from facade.core.errors import require
from facade.core.types import Int
from firmware import abi, rom

SMALL_FILE, LARGE_FILE = 200, 8192

_CLIENT, _PEER = (Path(__file__).with_name(name) for name in ("fs_client.c", "fs_peer.c"))
_CONTENTS = random.Random(0).randbytes(LARGE_FILE)
_MOST_IN_AN_APDU = 255

# Pages of the peer's flash. Its map leads each logical page to the physical one of that number.
_MAP_PAGE, _STORE_PAGE = 0x20, 0x21
_FILE_START = 0x138


@dataclass(frozen=True)
class FileSystemResult:
    """Cycles are the most over several offsets, from the caller's CALL to its RET."""

    small_file_cycles: int
    large_file_cycles: int
    gcc_cycles: int | None  # at its best level; None if no peer is built
    gcc_raw_flash_cycles: int | None
    code_bytes: int
    transparent_code_bytes: int
    typing_bytes: int
    inlinable_bytes: int
    load_seconds: float


def measure_file_system(peers: Sequence[Peer]) -> FileSystemResult:
    module, card = build("fs"), Card.new()
    start = card.chip.cycles
    installed = card.load(module)
    load_seconds = (card.chip.cycles - start) / CLOCK_HZ
    card.load(build(_CLIENT))
    transparent = link_alone(bind_module(build("fs", define=["FS_TRANSPARENT_ONLY"])))
    sizes = record_sizes(installed.record)
    return FileSystemResult(
        _our_cycles(card, SMALL_FILE),
        _our_cycles(card, LARGE_FILE),
        _gcc_cycles(peers),
        _gcc_cycles(peers, "RAW_FLASH"),
        installed.record.code_bytes,
        transparent.record.code_bytes,
        sizes.typing,
        sizes.bodies,
        load_seconds,
    )


def _offsets(size: int) -> Sequence[int]:
    return (0, 1, size // 2 - 1, size // 2, size - 1)


def _check_byte(byte: object, offset: int) -> None:
    require(byte == _CONTENTS[offset], None, f"the file's byte {offset} was read as {byte}")


def _our_cycles(card: Card, size: int) -> int:
    """The file's id is its size."""
    card.transmit(f"00E00000 0D 620B 820101 8302{size:04X} 8002{size:04X}")
    for offset in range(0, size, _MOST_IN_AN_APDU):
        data = _CONTENTS[offset:size][:_MOST_IN_AN_APDU]
        card.transmit(f"00D6{offset:04X} {len(data):02X} {data.hex()}")
    card.call("fs_client.open", size)
    cycles = []
    for offset in _offsets(size):
        call = card.call("fs_client.read_byte", offset)
        _check_byte(call.result, offset)
        cycles.append(call.cycles)
    return max(cycles)


def _gcc_cycles(peers: Sequence[Peer], *define: str) -> int | None:
    def cycles(program: PeerProgram, offset: int) -> int:
        run = program.call(offset, result=Int.I16)
        _check_byte(run.result, offset)
        return run.cycles

    programs = [_peer_program(peer, define) for peer in peers if peer.compiler == "avr-gcc"]
    worst = (max(cycles(program, at) for at in _offsets(LARGE_FILE)) for program in programs)
    return min(worst, default=None)


def _peer_program(peer: Peer, define: Sequence[str]) -> PeerProgram:
    """Beside the real ROM, the file, and of the kernel's variables the one that names the map."""
    kernel, store = rom.kernel(), _STORE_PAGE * abi.PAGE_SIZE
    variables = bytes((kernel.symbols["clean_map"] & 0xFFFF) - abi.RAM_START) + bytes([_MAP_PAGE])
    macros = {
        "STORE": store,
        "FILE_START": _FILE_START,
        "FILE_SIZE": LARGE_FILE,
        "READ_ENTRY": abi.Entry.READ_1.address,
    }
    options = [*define, *(f"{name}={value}u" for name, value in macros.items())]
    program = peer.build([_PEER], "fs_read_byte", [path_of("fs").parent], options, variables)
    flash = bytearray(program.firmware.flash)
    for address, content in (
        (_MAP_PAGE * abi.PAGE_SIZE, bytes(range(abi.PAGE_COUNT))),
        (store + _FILE_START, _CONTENTS),
        (rom.kernel_start(), kernel.flash[rom.kernel_start() :]),
    ):
        flash[address : address + len(content)] = content
    firmware = program.firmware._replace(flash=bytes(flash))
    return dataclasses.replace(program, firmware=firmware)
