"""What a card holds, as read from the card."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from camille.linker.linker import Linker, Placement
from camille.linker.record import Record
from camille.linker.registry import Registry
from camille.loader.channel import Channel
from camille.loader.layout import Layout
from facade.core.errors import RefusedError, require
from firmware import abi
from firmware.abi import Header, cells, rom4


@dataclass(frozen=True)
class Installed:
    """An extension on a card."""

    slot: int
    pages: range  # of its code
    header: Header
    record: Record
    taken_pages: int = 0  # of its logical pages
    is_damaged: bool = False  # its code and data no longer have their checksum

    @classmethod
    def read(cls, slot: int, pages: range, read_code: Callable[[int, int], bytes]) -> Self:
        size = abi.HEADER.size
        header = _header(read_code(pages.stop * abi.PAGE_SIZE - size, size))
        record = Record.from_bytes(read_code(header.record, header.record_size))
        return cls(slot, pages, header, record)

    @classmethod
    def planned(cls, linker: Linker, placement: Placement) -> Self:
        pages = range(placement.first_page, placement.first_page + linker.code_pages)
        return cls(placement.slot, pages, linker.header(placement), linker.record)

    @classmethod
    def read_damaged(cls, slot: int, pages: range, read_code: Callable[[int, int], bytes]) -> Self:
        """So that it can still be named and deleted. If its record does not read, it is the one
        that does with one bit changed, there or in the header's word of where it lies."""
        start, size = pages.start * abi.PAGE_SIZE, abi.HEADER.size
        code = read_code(start, len(pages) * abi.PAGE_SIZE)
        header = _header(code[-size:])
        place = slice(header.record - start, header.record + header.record_size - start)
        headers = map(_header, _one_bit_from(code[-size:]))
        candidates = itertools.chain(
            ((near, code[near.record - start :][: near.record_size]) for near in headers),
            ((header, stored) for stored in _one_bit_from(code[place])),
        )
        for near, stored in candidates:
            with contextlib.suppress(RefusedError):
                return cls(slot, pages, near, Record.from_bytes(stored))
        raise RefusedError(f"the record of the extension in slot {slot} is damaged past reading")

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def aid(self) -> bytes:
        return self.header.aid[: self.header.aid_length]

    @property
    def addresses(self) -> range:
        return range(self.pages.start * abi.PAGE_SIZE, self.pages.stop * abi.PAGE_SIZE)

    @property
    def is_in_rom(self) -> bool:
        return self.rom_bytes > 0

    @property
    def rom_bytes(self) -> int:
        """Code that the spare ROM has no room for starts in the persistent memory below it."""
        return len(range(max(self.addresses.start, abi.ROM_START), self.addresses.stop))

    @property
    def logical_pages(self) -> range:
        return range(
            self.header.logical_first, self.header.logical_first + self.header.logical_count
        )

    @property
    def sticky_cells(self) -> range:
        """Addresses in the EEPROM."""
        return range(self.header.sticky_start, self.header.sticky_start + self.header.sticky_size)

    @property
    def statics(self) -> range:
        return range(self.header.statics, self.header.statics + self.header.statics_size)

    @property
    def placement(self) -> Placement:
        header = self.header
        places = (self.pages.start, header.logical_first, header.sticky_start, header.statics)
        return Placement(
            *places, header.fence, header.residents & ~abi.HOLDS_NO_POINTERS, self.slot
        )

    @property
    def stored_bytes(self) -> int:
        """Of persistent memory."""
        return len(self.addresses) - self.rom_bytes + self.taken_pages * abi.PAGE_SIZE


def _header(stored: bytes) -> Header:
    return Header(*abi.HEADER.unpack(stored))


def _one_bit_from(data: bytes) -> Iterator[bytes]:
    """The data itself comes first."""
    yield data
    for at, bit in itertools.product(range(len(data)), range(8)):
        yield data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]


def read_memory(channel: Channel, tag: int, address: int, count: int) -> bytes:
    """Code and constants, persistent data by its logical address, or RAM."""
    return _read(channel, abi.Request.READ, tag, range(address, address + count))


def read_sticky(channel: Channel, addresses: range) -> bytes:
    return _read(channel, abi.Request.READ_STICKY, 0, addresses)


def _read(channel: Channel, request: abi.Request, tag: int, addresses: range) -> bytes:
    most = abi.MAX_MESSAGE - 1
    return b"".join(
        channel.request(request, abi.READ.pack(tag, at, min(most, addresses.stop - at)))
        for at in addresses[::most]
    )


@dataclass(frozen=True)
class Directory:
    """A card at one moment, or as it is to be. A command may change its layout and sequence."""

    rom_version: int
    apdu_data: int  # addresses in RAM
    statics: int
    ram: abi.Ram
    time_limit: float  # in seconds
    policy: range  # the addresses in the ROM of its security policy
    sequence: int  # counts commits
    changes: int  # counts those of the key holder, where the ROM does
    layout: Layout
    extensions: tuple[Installed, ...]

    @classmethod
    def read(cls, channel: Channel, known: Iterable[Installed] = ()) -> Self:
        """The headers and records of the `known` extensions are not read again."""
        answer = channel.request(abi.Request.STATUS)
        version = int.from_bytes(answer[:2], "little")
        cause = f"the card's kernel has version {version}, and this release works with versions"
        is_known = rom4.VERSION <= version <= abi.VERSION
        require(is_known, None, f"{cause} {rom4.VERSION} to {abi.VERSION}")
        status = abi.STATUS.read(answer + rom4.REST_OF_STATUS * (version == rom4.VERSION))
        layout = Layout.from_bytes(status["root_page"], status["layout"], status["retired"])
        by_slot = {installed.slot: installed for installed in known}
        read_code = functools.partial(read_memory, channel, abi.Tag.CONSTANT)
        extensions = []
        for slot, pages in layout.code.items():
            is_damaged = bool(status["damaged"] >> slot & 1)
            read = Installed.read_damaged if is_damaged else Installed.read
            installed = by_slot.get(slot) or read(slot, pages, read_code)
            taken = layout.taken(installed.logical_pages)
            extensions.append(replace(installed, taken_pages=taken, is_damaged=is_damaged))
        return cls(
            version,
            status["apdu_data"],
            status["statics"],
            abi.RAMS[status["ram_end"] - abi.RAM_START],
            status["time_limit"] / abi.TICKS_PER_SECOND,
            range(status["kernel_start"] - status["policy_size"], status["kernel_start"]),
            status["sequence"],
            status["changes"],
            layout,
            tuple(extensions),
        )

    @property
    def kernel_start(self) -> int:
        return self.policy.stop

    def read_cells(self, channel: Channel, installed: Installed) -> bytes:
        """An extension's sticky cells, as this release's kernel would hold them."""
        stored = read_sticky(channel, installed.sticky_cells)
        if self.rom_version != rom4.VERSION:
            return stored
        converted = bytearray(stored)
        for item in installed.record.declarations.module.stickies:
            size, (_, start) = cells.cell_size(item.type.size), installed.record.places[item.name]
            for at in range(start, start + size * len(item.values), size):
                converted[at : at + size] = cells.new_cell(rom4.value_in(stored[at : at + size]))
        return bytes(converted)

    def cells_to_write(self, current: bytes) -> bytes:
        """The reverse of `read_cells`."""
        if self.rom_version != rom4.VERSION:
            return current
        return b"".join(map(rom4.new_cell, cells.values_in(current)))

    @property
    def free_bytes(self) -> int:
        """All but the root, and the pages that are kept for commands to write in."""
        return self.layout.free_pages * abi.PAGE_SIZE

    @functools.cached_property
    def registry(self) -> Registry:
        return Registry((installed.name, installed.record) for installed in self.extensions)

    def value_of(self, name: str, symbol: str) -> int:
        """Of one of an extension's own places."""
        installed = self.find(name)
        return installed.placement.value_of(*installed.record.places[symbol])

    def others(self, name: str) -> list[Installed]:
        return [installed for installed in self.extensions if installed.name != name]

    def find(self, name: str) -> Installed:
        for installed in self.extensions:
            if installed.name == name:
                return installed
        names = ", ".join(installed.name for installed in self.extensions) or "nothing"
        raise RefusedError(f"the card has no extension {name!r}; it holds {names}")
