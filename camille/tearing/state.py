"""What a card shows once it has booted: its state, whichever pages and slots happen to hold it."""

import secrets
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from camille.card.line import EmulatedLine, chip_for
from camille.card.t1 import T1
from camille.loader.channel import Channel
from camille.loader.directory import Directory, Installed
from camille.tearing.recording import Cell, StickyWrite, settle
from emulator import ChipImage, ViolationError, Write
from firmware import abi
from firmware.abi.cells import cell_size
from firmware.rom.memories import KEY_SIZE

_GET_CYCLES = 10_000
_DAMAGED = -1


@dataclass(frozen=True)
class State:
    committed: dict[str, object]  # all that changes only by a commit, each part under its name
    sticky: dict[Cell, int]  # the values of the cells that the step writes

    def after(self, writes: Iterable[StickyWrite]) -> Self:
        values = {cell: value for cell, value in writes if cell in self.sticky}
        return replace(self, sticky=self.sticky | values)

    def differences(self, other: Self) -> list[str]:
        """Where they differ. It quotes no contents, since tearing needs no key."""
        names = self.committed | other.committed
        parts = [name for name in names if self.committed.get(name) != other.committed.get(name)]
        cells = (cell for cell in self.sticky if self.sticky[cell] != other.sticky.get(cell))
        return parts + [f"the sticky variable at {cell.address:#05x}" for cell in cells]


class UnsteadyError(Exception):
    """Weak cells have made the card show another state at its next power-up, in these parts."""

    def __init__(self, parts: list[str]) -> None:
        self.parts = parts


class Probe:
    """Boots chips, and has their own kernel say what they hold.

    It gives each a key of its own first, so the card's is neither needed nor read.
    """

    def __init__(self, image: ChipImage, seed: int = 0) -> None:
        self._key = secrets.token_bytes(KEY_SIZE)
        self._chip = chip_for(image, seed)
        self._journal = self._chip.record()

    def read(self, image: ChipImage, cells: Collection[Cell]) -> tuple[State, list[Write]]:
        """The state, and the writes by which the card has recovered."""
        self._chip.restore(self._with_own_key(image))
        state, recovery = self._boot(cells)
        if self._chip.image().has_weak_cells and (later := self._boot(cells)[0]) != state:
            raise UnsteadyError(state.differences(later))
        return state, recovery

    def _boot(self, cells: Collection[Cell]) -> tuple[State, list[Write]]:
        self._journal.clear()
        t1 = T1(EmulatedLine(self._chip), on_debug=lambda output: None)
        t1.reset()
        settle(self._chip)
        recovery = [event for event in self._journal if isinstance(event, Write)]
        recovered = self._chip.image()
        directory = Directory.read(_QuickChannel(t1, self._key, recovered.flash))
        committed: dict[str, object] = {"the free space": directory.free_bytes}
        owned: list[Cell] = []
        for installed in directory.extensions:
            own_cells = [cell for cell in cells if cell.address in installed.sticky_cells]
            committed |= _pages(installed, directory.page_map, recovered.flash)
            idle = _idle_cells(installed, own_cells, recovered.eeprom)
            committed[f"the sticky variables of {installed.name} that the step leaves"] = idle
            owned += own_cells
        return State(committed, {cell: self._sticky_value(cell) for cell in owned}), recovery

    def _with_own_key(self, image: ChipImage) -> ChipImage:
        start = abi.IDENTITY_ADDRESS
        flash = image.flash[:start] + self._key + image.flash[start + KEY_SIZE :]
        return replace(image, flash=flash)

    def _sticky_value(self, cell: Cell) -> int:
        """Or _DAMAGED, where the kernel traps."""
        arguments = {24: cell.address % 256, 25: cell.address // 256, 22: cell.width}
        try:
            registers = self._chip.call(abi.Entry.STICKY_GET.address, arguments, _GET_CYCLES)
        except ViolationError:
            return _DAMAGED
        return int.from_bytes(registers[22 : 22 + cell.width], "little")


class _QuickChannel(Channel):
    """The kernel says where things are. What lies at a flash address is taken from the chip."""

    def __init__(self, t1: T1, key: bytes, flash: bytes) -> None:
        super().__init__(t1.transmit, key)
        self._flash = flash

    def request(self, request: abi.Request, body: bytes = b"") -> bytes:
        if request is abi.Request.READ:
            tag, address, count = abi.READ.unpack(body)
            if tag == abi.Tag.CONSTANT:
                return self._flash[address : address + count]
        return super().request(request, body)


def _pages(installed: Installed, page_map: bytes, flash: bytes) -> Iterator[tuple[str, object]]:
    name, code = installed.name, installed.addresses
    yield f"the entry of {name} in the directory", (installed.slot, installed.pages)
    yield f"the code of {name}", flash[code.start : code.stop]
    for number, logical in enumerate(installed.logical_pages):
        if page_map[logical] != abi.NO_PAGE:
            start = page_map[logical] * abi.PAGE_SIZE
            yield f"data page {number} of {name}", flash[start : start + abi.PAGE_SIZE]
    yield f"the checksum of {name}", installed.is_damaged


def _idle_cells(installed: Installed, written: Iterable[Cell], eeprom: bytes) -> bytes:
    """The cells that are not written must keep their very bytes."""
    addresses = set(installed.sticky_cells)
    for cell in written:
        size = cell_size(cell.width)
        addresses -= set(range(cell.address, cell.address + size))
    return bytes(eeprom[address] for address in sorted(addresses))
