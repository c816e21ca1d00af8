"""Runs an image under the emulator's guard, and holds the run to what the checker claims."""

import dataclasses
import random
from dataclasses import dataclass

from avr_backend.check.decoding import CALLS
from avr_backend.isa.instructions import GPIOR1, GPIOR2, SPH, SPL, SREG
from emulator import Chip, ViolationError
from firmware import abi, rom
from firmware.abi import bytecode
from tests.avr_backend.bare import encode
from tests.camille.checking.images import bytecode_of, native_code

_ARGUMENT = 0x1237
_CYCLES = 60_000
_GPIOR0 = 0x1E
_BREAK = (0x9598).to_bytes(2, "little")
_THROUGH_POINTERS = ("follow", "index", "flash", "load", "store", "fill", "move", "switch", "call")


@dataclass(frozen=True)
class Run:
    """`complaint` is what it did that checked code cannot do but by way of a computed address."""

    complaint: str | None
    stopped_at: int | None  # by the emulator
    visited: frozenset[int]
    outcome: tuple | None  # if it returned


class Trial:
    """Calls a subject's `bench` from a stub in the ROM, with garbage in all but its argument."""

    def __init__(self, subject):
        card = subject.card.copy()
        card.call(f"{subject.name}.bench", _ARGUMENT)
        self._stack = subject.submission.grants.stack
        self._statics = range(card.directory().statics, self._stack.start)
        self._image = card.chip.image()
        self._chip = Chip(self._image)
        self._ram = b"".join(
            encode(("ldi", 16, byte), ("sts", address, 16))
            for address, byte in enumerate(card.chip.peek(0, self._stack.start))
            if address >= abi.RAM_START
        )

    def run(self, submission, program, seed):
        bench = program.routines["bench"]
        registers = bytearray(random.Random(seed).randbytes(32))
        registers[2], registers[24:26] = 0, _ARGUMENT.to_bytes(2, "little")
        stub = self._stub(registers, 0x7F * (seed % 2), bench.outline.start)
        chip = self._start(submission, stub)
        try:
            has_ended = chip.run(_CYCLES)
        except ViolationError as error:
            address = int(str(error).partition(" at ")[2].partition(":")[0], 16)
            return Run(str(error), address, frozenset(chip.profile()), None)
        visited = frozenset(chip.profile())
        has_returned = has_ended and not chip.peek(0x20 + _GPIOR0, 1)[0]
        after, need = chip.peek(0, 32), bench.outline.need
        complaint = None
        if strays := {at for at in visited if at < abi.ROM_START} - _checked(submission, program):
            complaint = f"ran {min(strays):04X}, which was not checked"
        elif need.is_bounded and chip.peak_stack > 2 + need.bytes:
            complaint = f"took {chip.peak_stack} bytes of stack"
        elif has_returned and chip.peek(0x20 + SPL, 2) != (abi.SMALL_RAM.end - 1).to_bytes(
            2, "little"
        ):
            complaint = "left the stack pointer elsewhere"
        elif has_returned and any(
            after[n] != registers[n] for n in range(32) if not bench.signature.changes >> n & 1
        ):
            complaint = "changed a register that it keeps"
        results = [byte for n, byte in enumerate(after) if bench.signature.results >> n & 1]
        outcome = (*results, chip.peek(self._statics.start, len(self._statics)))
        return Run(complaint, None, visited, outcome if has_returned else None)

    def _stub(self, registers, flags, entry):
        ports = {SREG: flags}
        ports[SPH], ports[SPL] = divmod(abi.SMALL_RAM.end - 1, 256)
        ports[GPIOR2], ports[GPIOR1] = divmod(self._stack.start, 256)
        code = [step for n, v in enumerate(registers) for step in (("ldi", 31, v), ("mov", n, 31))]
        for port, value in (ports | {_GPIOR0: 1}).items():
            code += [("ldi", 31, value), ("out", port, 31)]
        code += [("ldi", 31, registers[31]), ("call", entry // 2)]
        code += [("push", 31), ("ldi", 31, 0), ("out", _GPIOR0, 31), ("pop", 31)]
        return self._ram + encode(*code) + _BREAK

    def _start(self, submission, stub):
        flash = bytearray(self._image.flash)
        for address, data in (
            (submission.origin, submission.code),
            (abi.ROM_START, stub),
            (abi.BOOT_START, encode(("jmp", abi.ROM_START // 2))),
            (rom.kernel().symbols["trap"], _BREAK),
        ):
            flash[address : address + len(data)] = data
        chip = self._chip
        chip.restore(dataclasses.replace(self._image, flash=bytes(flash)))
        chip.watch_interpreter(*rom.interpreter())
        chip.guard(
            [self._statics], range(submission.origin, submission.origin + len(submission.code))
        )
        chip.start_profile()
        chip.power_on()
        return chip


def _checked(submission, program):
    addresses = set()
    for routine in program.routines.values():
        blocks = routine.graph.blocks.values()
        addresses |= {item.address for block in blocks for item in block.instructions}
        if span := routine.outline.bytecode:
            addresses |= {span.start - 4, *bytecode_of(submission, routine.outline)}
    return addresses


def computed_accesses(submission, program):
    """By address: whether each may write memory or jump, at an address that is not proved."""
    found = {}
    for routine in program.routines.values():
        for item in native_code(submission, routine.outline):
            pointers = "XZ" if routine.has_frame else "XYZ"
            is_service = item.name in CALLS and item.target >= abi.ROM_START
            if item.name in ("ijmp", "icall") or any(letter in item.name for letter in pointers):
                found[item.address] = not item.name.startswith("l")
            elif is_service and item.target not in program.last_calls:
                found[item.address] = True
        for at, item in bytecode_of(submission, routine.outline).items():
            is_stated = isinstance(item.operand, int | bytecode.FrameAddress)
            is_stated &= item.name.rstrip("124") in ("load", "store", "store_at", "call")
            if item.name.startswith(_THROUGH_POINTERS) and not is_stated:
                found[at] = not item.name.startswith(("follow", "index", "flash", "load"))
    return found
