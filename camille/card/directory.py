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
from firmware import abi

_STATUS = struct.Struct(f"<HHH{abi.PAGE_COUNT}s{2 * abi.MAX_EXTENSIONS}sI")
_LOGICAL_PAGES = range(1, abi.PAGE_COUNT - 1)
_CODE_PAGES = range(1, abi.PAGE_COUNT)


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
    def stored_bytes(self) -> int:
        return (len(self.pages) + self.header.data_pages) * abi.PAGE_SIZE


def read_memory(channel: Channel, tag: int, address: int, count: int) -> bytes:
    most, end = abi.MAX_MESSAGE - 1, address + count
    return b"".join(
        channel.request(abi.Request.READ, struct.pack("<BHB", tag, at, min(most, end - at)))
        for at in range(address, end, most)
    )


@dataclass(frozen=True)
class Directory:
    apdu_data: int  # addresses in RAM
    statics: int
    generation: int
    extensions: tuple[Installed, ...]

    @classmethod
    def read(cls, channel: Channel) -> Self:
        status = channel.request(abi.Request.STATUS)
        version = int.from_bytes(status[:2], "little")
        cause = f"the card's kernel has version {version}; this release knows up to {abi.VERSION}"
        require(version <= abi.VERSION, None, cause)
        _, apdu_data, statics, _, slots, generation = _STATUS.unpack(status)
        extensions = (
            _read_extension(channel, slot, range(first, first + count))
            for slot, (first, count) in enumerate(struct.iter_unpack("BB", slots))
            if count
        )
        return cls(apdu_data, statics, generation, tuple(extensions))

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
        module = extension.module
        for other in self.extensions:
            require(other.name != module.name, None, f"{module.name} is on the card already")
            cause = f"{other.name} has the AID {module.aid.hex().upper()} already"
            require(not module.aid or other.aid != module.aid, None, cause)
            cause = f"{other.name} is the default application already"
            require(not (module.is_default and other.header.is_default), None, cause)
        needed = linker.code_pages + linker.data_pages
        cause = (
            f"{module.name} needs {needed * abi.PAGE_SIZE} bytes, and {self.free_bytes} are free"
        )
        require(needed * abi.PAGE_SIZE <= self.free_bytes, None, cause)
        headers = [installed.header for installed in self.extensions]
        code = (installed.pages for installed in self.extensions)
        data = (range(h.first_logical, h.first_logical + h.data_pages) for h in headers)
        cells = (range(h.sticky, h.sticky + h.sticky_size) for h in headers)
        eeprom, sticky_size = (
            range(abi.STICKY_START, abi.EEPROM_SIZE),
            extension.storage.sizes[STICKY],
        )
        return Placement(
            _fit(module.name, needed, _CODE_PAGES, code, abi.PAGE_SIZE, "flash"),
            _fit(
                module.name,
                linker.data_pages,
                _LOGICAL_PAGES,
                data,
                abi.PAGE_SIZE,
                "persistent data",
            ),
            _fit(module.name, sticky_size, eeprom, cells, 1, "EEPROM"),
            self.statics,
        )


def _read_extension(channel: Channel, slot: int, pages: range) -> Installed:
    header_at = pages.stop * abi.PAGE_SIZE - abi.HEADER.size
    header = Header.from_bytes(read_memory(channel, abi.Tag.CONSTANT, header_at, abi.HEADER.size))
    record = read_memory(channel, abi.Tag.CONSTANT, header.record, header.record_size)
    return Installed(slot, pages, header, Record.from_bytes(record))


def _fit(name: str, size: int, whole: range, taken: Iterable[range], unit: int, what: str) -> int:
    """The start of the smallest gap that is large enough."""
    edges = [
        range(0, whole.start),
        *sorted(filter(None, taken), key=min),
        range(whole.stop, whole.stop),
    ]
    gaps = [range(before.stop, after.start) for before, after in itertools.pairwise(edges)]
    largest = max(map(len, gaps)) * unit
    cause = f"{name} needs {size * unit} bytes of {what} in a row, and {largest} are free in a row"
    require(size * unit <= largest, None, cause)
    return min((gap for gap in gaps if len(gap) >= size), key=len).start
