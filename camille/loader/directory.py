"""What a card holds, as read from the card, and where a new extension can go."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from camille.generator.line_table import Borrowed
from camille.linker.linker import Header, Linker, Placement
from camille.linker.links import Neighbour
from camille.linker.record import Record
from camille.linker.storage import STICKY
from camille.loader.channel import Channel
from camille.loader.ensemble import Ensemble
from camille.loader.layout import Layout
from facade.core.errors import RefusedError, Source, require
from facade.core.model import Module
from firmware import abi
from firmware.abi import cells, rom4


@dataclass(frozen=True)
class _Space:
    """Something that extensions take in runs of units."""

    name: str
    whole: range
    unit_bytes: int

    def fit(self, extension: str, size: int, taken: Iterable[range], shift: int = 0) -> int:
        """The start of the smallest gap that is large enough, or the place `shift` runs further."""
        start, stop = self.whole.start, self.whole.stop
        gaps, runs = [], sorted(filter(None, taken), key=min)
        for run in (*runs, range(stop, stop)):
            gaps.append(range(start, min(run.start, stop)))
            start = max(start, run.stop)
        largest = max(map(len, gaps))
        cause = f"{extension} needs {size * self.unit_bytes} bytes of {self.name} in a row,"
        cause += f" and {largest * self.unit_bytes} are free in a row"
        require(size <= largest, None, cause)
        starts = [
            at for gap in sorted(gaps, key=len) for at in range(gap.start, gap.stop - size + 1)
        ]
        return (starts or [self.whole.start])[shift * size % max(len(starts), 1)]


# Code cannot move, so it goes where it leaves the longest runs free. That would wear those pages
# out on a card that is loaded again and again, so the place moves on after so many changes.
_CHANGES_IN_ONE_PLACE = 1024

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
    taken_pages: int = 0  # of its logical pages
    is_damaged: bool = False  # its code and data no longer have their checksum

    @classmethod
    def read(cls, slot: int, pages: range, read_code: Callable[[int, int], bytes]) -> Self:
        size = abi.HEADER.size
        header = Header.from_bytes(read_code(pages.stop * abi.PAGE_SIZE - size, size))
        record = Record.from_bytes(read_code(header.record, header.record_size))
        return cls(slot, pages, header, record)

    @classmethod
    def read_damaged(cls, slot: int, pages: range, read_code: Callable[[int, int], bytes]) -> Self:
        """So that it can still be named and deleted. If its record does not read, it is the one
        that does with one bit changed, there or in the header's word of where it lies."""
        start, size = pages.start * abi.PAGE_SIZE, abi.HEADER.size
        code = read_code(start, len(pages) * abi.PAGE_SIZE)
        header = Header.from_bytes(code[-size:])
        place = slice(header.record - start, header.record + header.record_size - start)
        headers = map(Header.from_bytes, _one_bit_from(code[-size:]))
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
        return self.header.aid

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
        return range(self.header.first_logical, self.header.first_logical + self.header.data_pages)

    @property
    def sticky_cells(self) -> range:
        """Addresses in the EEPROM."""
        return range(self.header.sticky, self.header.sticky + self.header.sticky_size)

    @property
    def placement(self) -> Placement:
        header = self.header
        places = (self.pages.start, header.first_logical, header.sticky, header.statics)
        return Placement(*places, header.fence, header.residents & ~abi.HOLDS_NO_POINTERS)

    @property
    def stored_bytes(self) -> int:
        """Of persistent memory."""
        return len(self.addresses) - self.rom_bytes + self.taken_pages * abi.PAGE_SIZE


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
    """A card at one moment. Any command may change its layout and its sequence number."""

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
    first_rom_page: int = abi.PAGE_COUNT  # a card's maker may start lower
    worn_cells: int = 0  # how many places for sticky cells have just failed

    @classmethod
    def read(cls, channel: Channel, known: Iterable[Installed] = ()) -> Self:
        """The headers and records of the `known` extensions are not read again."""
        status = channel.request(abi.Request.STATUS)
        version = int.from_bytes(status[:2], "little")
        cause = f"the card's kernel has version {version}, and this release works with versions"
        is_known = rom4.VERSION <= version <= abi.VERSION
        require(is_known, None, f"{cause} {rom4.VERSION} to {abi.VERSION}")
        _, apdu_data, statics, ticks, root_page, policy_size, sequence, stored, *rest = (
            rom4.STATUS if version == rom4.VERSION else abi.STATUS
        ).unpack(status)
        kernel_start, changes, retired, damaged, ram_end = rest or rom4.REST_OF_STATUS
        ram = abi.RAMS[ram_end - abi.RAM_START]
        policy = range(kernel_start - policy_size, kernel_start)
        layout = Layout.from_bytes(root_page, stored, retired)
        by_slot = {installed.slot: installed for installed in known}
        read_code = functools.partial(read_memory, channel, abi.Tag.CONSTANT)
        extensions = []
        for slot, pages in layout.code.items():
            is_damaged = bool(damaged >> slot & 1)
            read = Installed.read_damaged if is_damaged else Installed.read
            installed = by_slot.get(slot) or read(slot, pages, read_code)
            taken = layout.taken(installed.logical_pages)
            extensions.append(replace(installed, taken_pages=taken, is_damaged=is_damaged))
        time_limit = ticks / abi.TICKS_PER_SECOND
        state = (sequence, changes, layout, tuple(extensions))
        return cls(version, apdu_data, statics, ram, time_limit, policy, *state)

    @property
    def kernel_start(self) -> int:
        return self.policy.stop

    @property
    def rom_lacks(self) -> tuple[str, ...]:
        """What this release's kernel does, and the card's does not."""
        return rom4.LACKS if self.rom_version == rom4.VERSION else ()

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
    def page_map(self) -> bytes:
        return self.layout.page_map

    @property
    def free_bytes(self) -> int:
        """All but the root, and the pages that are kept for commands to write in."""
        return self.layout.free_pages * abi.PAGE_SIZE

    @property
    def spare_rom(self) -> range:
        """The pages that can hold extensions."""
        return range(self.first_rom_page, self.policy.start // abi.PAGE_SIZE)

    @functools.cached_property
    def ensemble(self) -> Ensemble:
        return Ensemble(installed.record for installed in self.extensions)

    def neighbours(self) -> list[Neighbour]:
        """What a module is bound against."""
        return self.ensemble.neighbours()

    def owner_of(self, address: int) -> Installed | None:
        """Of the code at a byte address."""
        return next((item for item in self.extensions if address in item.addresses), None)

    def source_at(self, address: int) -> Source | None:
        """Of the instruction at a byte address."""
        return next(iter(self.chain_at(address)), None)

    def chain_at(self, address: int) -> list[Source]:
        """The line of that instruction, and then of each inlined call that it is part of."""
        chain: list[Source] = []
        if installed := self.owner_of(address):
            for place in installed.record.line_table.places_at(address - installed.addresses.start):
                if isinstance(place, Borrowed):
                    body = self.ensemble.peers.function(place.function)
                    chain += body.code[place.position].source.chain
                else:
                    chain.append(place)
        return chain

    def others(self, name: str) -> list[Installed]:
        return [installed for installed in self.extensions if installed.name != name]

    def find(self, name: str) -> Installed:
        for installed in self.extensions:
            if installed.name == name:
                return installed
        names = ", ".join(installed.name for installed in self.extensions) or "nothing"
        raise RefusedError(f"the card has no extension {name!r}; it holds {names}")

    def free_slot(self) -> int:
        """A header in the ROM goes on naming the slot of a resident that has been deleted.
        Any other that still does is patched by the load."""
        free = set(range(abi.MAX_EXTENSIONS)) - {installed.slot for installed in self.extensions}
        require(free, None, f"the card holds {abi.MAX_EXTENSIONS} extensions, which is its limit")
        for sealed in (installed for installed in self.extensions if installed.is_in_rom):
            free -= {slot for slot in free if sealed.header.residents >> slot & 1}
            cause = f"{sealed.name} is in ROM, and keeps the card's last free slot for a resident"
            require(free, None, f"{cause} that was deleted; replace {sealed.name} by a load")
        return min(free)

    def place(self, linker: Linker, in_rom: bool = False) -> Placement:
        """For a new extension. Its statics start at the bottom."""
        name = linker.record.name
        cause = f"{name} is on the card already: --replace upgrades it"
        require(name not in self.ensemble, None, cause)
        self._check_unique(linker.extension.module)
        needed = (linker.stored_pages - linker.code_pages * in_rom) * abi.PAGE_SIZE
        cause = f"{name} needs {needed} bytes, and {self.free_bytes} are free"
        require(needed <= self.free_bytes, None, cause)
        space = _Space("ROM", self.spare_rom, abi.PAGE_SIZE) if in_rom else _FLASH
        return self._fit(name, linker, self._fit_cells(name, linker), space)

    def place_over(self, old: Installed, linker: Linker, keeps_cells: bool) -> Placement:
        """For a new version. It may have the old logical pages, but no page of the old code."""
        self._check_unique(linker.extension.module)
        subject = f"the new {old.name}, beside the old,"
        sticky = old.header.sticky if keeps_cells else self._fit_cells(subject, linker)
        return self._fit(subject, linker, sticky, _FLASH)

    def _fit(self, subject: str, linker: Linker, sticky: int, space: _Space) -> Placement:
        code = [item.pages for item in self.extensions]
        code += [range(page, page + 1) for page in self.layout.retired]
        data = [installed.logical_pages for installed in self.others(linker.record.name)]
        first_page = space.fit(subject, linker.code_pages, code, self._shift * (space is _FLASH))
        first_logical = _LOGICAL_PAGES.fit(linker.record.name, linker.data_pages, data)
        return Placement(first_page, first_logical, sticky, self.statics)

    def _fit_cells(self, subject: str, linker: Linker) -> int:
        taken = [installed.sticky_cells for installed in self.extensions]
        return _EEPROM.fit(
            subject, linker.extension.storage.sizes[STICKY], taken, self._shift + self.worn_cells
        )

    @property
    def _shift(self) -> int:
        return self.changes // _CHANGES_IN_ONE_PLACE

    def _check_unique(self, module: Module) -> None:
        for other in self.others(module.name):
            cause = f"{other.name} has the AID {module.aid.hex().upper()} already"
            require(not module.aid or other.aid != module.aid, None, cause)
            cause = f"{other.name} is the default application already"
            require(not (module.is_default and other.header.is_default), None, cause)
