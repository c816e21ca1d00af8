"""What a card holds, as read from the card, and where a new extension can go."""

import itertools
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from camille.binding.extension import Extension
from camille.binding.linker import Header, Linker, Placement
from camille.binding.record import Record
from camille.binding.storage import STICKY
from camille.card.channel import Channel
from facade.errors import RefusedError, require
from facade.model import Module
from firmware import abi


@dataclass(frozen=True)
class _Space:
    """Something that extensions take in runs of units."""

    name: str
    whole: range
    unit_bytes: int

    def fit(self, extension: str, size: int, taken: Iterable[range]) -> int:
        """The start of the smallest gap that is large enough."""
        start, stop = self.whole.start, self.whole.stop
        edges = [range(0, start), *sorted(filter(None, taken), key=min), range(stop, stop)]
        gaps = [range(before.stop, after.start) for before, after in itertools.pairwise(edges)]
        largest = max(map(len, gaps))
        cause = f"{extension} needs {size * self.unit_bytes} bytes of {self.name} in a row,"
        cause += f" and {largest * self.unit_bytes} are free in a row"
        require(size <= largest, None, cause)
        return min((gap for gap in gaps if len(gap) >= size), key=len).start


_FLASH = _Space("flash", range(1, abi.PAGE_COUNT), abi.PAGE_SIZE)
_LOGICAL_PAGES = _Space("persistent data", range(1, abi.PAGE_COUNT - 1), abi.PAGE_SIZE)
_EEPROM = _Space("EEPROM", range(abi.STICKY_START, abi.EEPROM_SIZE), 1)


@dataclass(frozen=True)
class Installed:
    """An extension on a card."""

    slot: int
    pages: range  # of its code
    header: Header
    record: Record

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def aid(self) -> bytes:
        return self.header.aid

    @property
    def addresses(self) -> range:
        return range(self.pages.start * abi.PAGE_SIZE, self.pages.stop * abi.PAGE_SIZE)

    @property
    def logical_pages(self) -> range:
        return range(self.header.first_logical, self.header.first_logical + self.header.data_pages)

    @property
    def sticky_cells(self) -> range:
        """Addresses in the EEPROM."""
        return range(self.header.sticky, self.header.sticky + self.header.sticky_size)

    @property
    def stored_bytes(self) -> int:
        return (len(self.pages) + self.header.data_pages) * abi.PAGE_SIZE


def read_memory(channel: Channel, tag: int, address: int, count: int) -> bytes:
    most, end = abi.MAX_MESSAGE - 1, address + count
    return b"".join(
        channel.request(abi.Request.READ, abi.READ.pack(tag, at, min(most, end - at)))
        for at in range(address, end, most)
    )


@dataclass(frozen=True)
class Directory:
    apdu_data: int  # addresses in RAM
    statics: int
    time_limit: float  # in seconds
    generation: int  # counts loads and deletions
    extensions: tuple[Installed, ...]

    @classmethod
    def read(cls, channel: Channel) -> Self:
        status = channel.request(abi.Request.STATUS)
        version = int.from_bytes(status[:2], "little")
        cause = f"the card's kernel has version {version}; this release knows up to {abi.VERSION}"
        require(version <= abi.VERSION, None, cause)
        _, apdu_data, statics, ticks, slots, generation = abi.STATUS.unpack_from(status)
        extensions = (
            _read_extension(channel, slot, range(first, first + count))
            for slot, (first, count) in enumerate(struct.iter_unpack("BB", slots))
            if count
        )
        return cls(apdu_data, statics, ticks / abi.TICKS_PER_SECOND, generation, tuple(extensions))

    @property
    def free_bytes(self) -> int:
        """All but the root, and the pages that are kept for commands to write in."""
        total = (abi.PAGE_COUNT - 1 - abi.SPARE_PAGES) * abi.PAGE_SIZE
        return total - sum(installed.stored_bytes for installed in self.extensions)

    def find(self, name: str) -> Installed:
        for installed in self.extensions:
            if installed.name == name:
                return installed
        names = ", ".join(installed.name for installed in self.extensions) or "nothing"
        raise RefusedError(f"the card has no extension {name!r}; it holds {names}")

    def free_slot(self) -> int:
        free = set(range(abi.MAX_EXTENSIONS)) - {installed.slot for installed in self.extensions}
        require(free, None, f"the card holds {abi.MAX_EXTENSIONS} extensions, which is its limit")
        return min(free)

    def place(self, extension: Extension, linker: Linker) -> Placement:
        self._check_unique(extension.module)
        name = extension.module.name
        needed = linker.code_pages + linker.data_pages
        cause = f"{name} needs {needed * abi.PAGE_SIZE} bytes, and {self.free_bytes} are free"
        require(needed * abi.PAGE_SIZE <= self.free_bytes, None, cause)
        code = [installed.pages for installed in self.extensions]
        data = [installed.logical_pages for installed in self.extensions]
        cells = [installed.sticky_cells for installed in self.extensions]
        return Placement(
            _FLASH.fit(name, needed, code),
            _LOGICAL_PAGES.fit(name, linker.data_pages, data),
            _EEPROM.fit(name, extension.storage.sizes[STICKY], cells),
            self.statics,
        )

    def _check_unique(self, module: Module) -> None:
        for other in self.extensions:
            require(other.name != module.name, None, f"{module.name} is on the card already")
            cause = f"{other.name} has the AID {module.aid.hex().upper()} already"
            require(not module.aid or other.aid != module.aid, None, cause)
            cause = f"{other.name} is the default application already"
            require(not (module.is_default and other.header.is_default), None, cause)


def _read_extension(channel: Channel, slot: int, pages: range) -> Installed:
    header_at = pages.stop * abi.PAGE_SIZE - abi.HEADER.size
    header = Header.from_bytes(read_memory(channel, abi.Tag.CONSTANT, header_at, abi.HEADER.size))
    record = read_memory(channel, abi.Tag.CONSTANT, header.record, header.record_size)
    return Installed(slot, pages, header, Record.from_bytes(record))
