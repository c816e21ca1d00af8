"""Gives an extension its addresses on one card, and makes the pages that the card will hold.

In order: constants, code, the first values of the statics, the record, and at the very end of the
last code page the header. Persistent data has pages of its own.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from avr_backend.emit.assembler import Line
from avr_backend.isa.relocatable import (
    MOST_DEPTH,
    Address,
    Fixup,
    stack_depth_symbol,
    stack_floor_symbol,
)
from camille.checking.images import check_image
from camille.components.kernel import KERNEL_ENTRIES
from camille.generator.extension import Extension
from camille.generator.frame_table import FrameTable
from camille.generator.line_table import LineTable, borrowed_lines
from camille.linker.dossier import Dossier
from camille.linker.inventory import inventory_of
from camille.linker.linkage import Linkage, bytes_at_start
from camille.linker.record import Export, Record, Section
from camille.linker.routes import Request
from camille.linker.storage import CONSTANTS, PERSISTENT, STATICS, STICKY
from camille.linker.symbols import split_foreign
from camille.timing.routines import Routines
from facade import binary
from facade.core.errors import require
from facade.core.model import Function, Module, Role
from facade.core.types import BYTES, Kind, RefType
from firmware import abi

_SECTIONS = {
    CONSTANTS: Section.CONSTANTS,
    STATICS: Section.STATICS,
    PERSISTENT: Section.PERSISTENT,
    STICKY: Section.STICKY,
}
# An upgrade needs room for two versions, and beyond this size a page of names may cost that room.
_MOST_NAMED_CODE = 10 * 1024


class Header(NamedTuple):
    """kernel.h's struct header."""

    aid_length: int
    padded_aid: bytes
    is_default: bool
    select: int
    process: int
    statics: int
    statics_size: int
    fence: int  # the end of all residents' statics
    residents: int  # a bit for each slot whose statics are in RAM beside its own, and a flag
    initial_values: int
    initial_size: int
    record: int
    record_size: int
    first_logical: int
    data_pages: int
    sticky: int
    sticky_size: int

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        return cls(*abi.HEADER.unpack(stored))

    @property
    def aid(self) -> bytes:
        return self.padded_aid[: self.aid_length]


@dataclass(frozen=True)
class Placement:
    first_page: int
    first_logical: int
    sticky: int
    statics: int
    fence: int = 0  # if that lies beyond its own statics
    residents: int = 0

    def value_of(self, section: Section, offset: int = 0) -> int:
        starts = {
            Section.ZERO: 0,
            Section.CODE: self.first_page * abi.PAGE_SIZE // 2,
            Section.CONSTANTS: self.first_page * abi.PAGE_SIZE,
            Section.STATICS: self.statics,
            Section.PERSISTENT: self.first_logical * abi.PAGE_SIZE,
            Section.STICKY: self.sticky,
        }
        return starts[section] + offset


@dataclass(frozen=True)
class Image:
    code: bytes
    data: bytes  # the last of its logical pages: all but those of paged objects
    sticky_cells: bytes
    header: Header
    record: Record
    lines: list[Line]

    @property
    def pages(self) -> bytes:
        return self.code + self.data

    @property
    def data_address(self) -> int:
        return (self.header.first_logical + self.header.data_pages) * abi.PAGE_SIZE - len(self.data)


def pages_for(size: int) -> int:
    return -(-size // abi.PAGE_SIZE)


def checked_depth(depth: int) -> int:
    """The value of a routine's depth symbol."""
    return min(depth + abi.INTERRUPT_STACK, MOST_DEPTH)


def free_stack(fence: int, ram: abi.Ram) -> int:
    return ram.end - fence - abi.INTERRUPT_STACK


def _holds_pointers(module: Module) -> bool:
    """In persistent memory, where one outlasts the link that it came by."""
    kinds = [item.kind for item in module.objects if item.layout != BYTES]
    return Kind.PERSISTENT in kinds + [item.kind for item in module.instances]


def link_alone(extension: Extension) -> Image:
    """As on an empty card. It must use no other extension."""
    return Linker(extension).link(Placement(1, 1, abi.STICKY_START, abi.STATICS))


class Linker:
    def __init__(
        self,
        extension: Extension,
        dossier: Dossier | None = None,
        former_calls: tuple[Request, ...] = (),
    ) -> None:
        self.extension = extension
        self._storage = storage = extension.storage
        self._code_at = storage.sizes[CONSTANTS] + storage.sizes[CONSTANTS] % 2
        self._initial_at = self._code_at + extension.assembly.size
        self._record_at = self._initial_at + storage.initialised_statics()
        cause = f"{extension.module.name} needs {self._record_at} bytes of code,"
        cause += f" and a card has {abi.ROM_START} free at most"
        require(self._record_at <= abi.ROM_START, None, cause)
        self._fixups = list(self._all_fixups()) if extension.links.is_linked else []
        self.record = self._make_record(dossier, former_calls)
        self._stored_record = self.record.to_bytes()
        self.code_pages = pages_for(self._record_at + len(self._stored_record) + abi.HEADER.size)
        self.data_pages = pages_for(storage.sizes[PERSISTENT])  # logical ones

    @property
    def stored_pages(self) -> int:
        """Paged objects take none yet."""
        return self.code_pages + self.data_pages - self._storage.paged_bytes // abi.PAGE_SIZE

    def link(self, placement: Placement, foreign: Callable[[str], int] | None = None) -> Image:
        """`foreign` gives the values of other extensions' symbols."""
        extension, storage = self.extension, self._storage
        links = extension.links
        is_misplaced = links.relies_on_statics_at and placement.statics != links.statics_at
        cause = f"{extension.module.name} was bound for a card whose statics lie elsewhere"
        require(not is_misplaced, None, cause)
        fence = max(placement.fence, placement.statics + storage.sizes[STATICS])
        self.check_stack(fence)
        start, symbols = placement.first_page * abi.PAGE_SIZE, self._symbols(placement, foreign)
        lines = extension.assembly.lines(start + self._code_at, symbols)
        for name in (*extension.routines, *extension.entries()):
            symbols[name] = (start + self._offset_of(name)) // 2
        hooks = {f.role: symbols[f.name] for f in extension.module.functions}
        header = Header(
            len(extension.module.aid),
            extension.module.aid,
            extension.module.is_default,
            hooks.get(Role.SELECT, 0),
            hooks.get(Role.PROCESS, 0),
            placement.statics,
            storage.sizes[STATICS],
            fence,
            placement.residents | abi.HOLDS_NO_POINTERS * (not _holds_pointers(extension.module)),
            start + self._initial_at,
            storage.initialised_statics(),
            start + self._record_at,
            len(self._stored_record),
            placement.first_logical,
            self.data_pages,
            placement.sticky,
            storage.sizes[STICKY],
        )
        code = storage.contents(CONSTANTS, symbols).ljust(self._code_at, b"\xff")
        code += b"".join(line.encode() for line in lines)
        code += storage.contents(STATICS, symbols)[: header.initial_size] + self._stored_record
        code = code.ljust(self.code_pages * abi.PAGE_SIZE - abi.HEADER.size, b"\xff")
        code += abi.HEADER.pack(*header)
        data = storage.contents(PERSISTENT, symbols).ljust(self.data_pages * abi.PAGE_SIZE, b"\0")
        data = data[storage.paged_bytes :]
        image = Image(code, data, storage.sticky_cells(), header, self.record, lines)
        check_image(extension, image, symbols)
        return image

    def check_stack(self, fence: int) -> None:
        """The kernel starts a function on an empty stack, so only recursion needs a check."""
        extension, free = self.extension, free_stack(fence, self.extension.links.ram)
        for function in extension.module.functions:
            if function.role is not Role.PRIVATE:
                needed = bytes_at_start(extension, function)
                needed += extension.stack.unchecked(function.name)
                cause = f"{function.name} needs {needed} bytes of stack, and {free} are free"
                require(needed <= free, function.source, cause)

    def _offset_of(self, routine: str) -> int:
        return self._code_at + self.extension.assembly.offset_of(routine)

    def _symbols(
        self, placement: Placement, foreign: Callable[[str], int] | None
    ) -> dict[str, int]:
        symbols = dict(KERNEL_ENTRIES)
        floor = placement.statics + self._storage.sizes[STATICS] + abi.INTERRUPT_STACK
        for name in self.extension.routines:
            depth = self.extension.stack.unchecked(name)
            symbols[stack_floor_symbol(name)] = min(floor + depth, 0xFFFF)
            symbols[stack_depth_symbol(name)] = checked_depth(depth)
        for symbol in filter(split_foreign, {fixup.address.symbol for fixup in self._fixups}):
            assert foreign is not None, f"{symbol} has a value only on a card"
            symbols[symbol] = foreign(symbol)
        return symbols | {name: placement.value_of(section) for name, section in _SECTIONS.items()}

    def _all_fixups(self) -> Iterator[Fixup]:
        """From the first byte of its code pages. Persistent data names nothing that moves."""
        for start, fixups in (
            (0, self._storage.template(CONSTANTS)[1]),
            (self._code_at, self.extension.assembly.fixups()),
            (self._initial_at, self._storage.template(STATICS)[1]),
        ):
            yield from (replace(fixup, offset=start + fixup.offset) for fixup in fixups)

    def _make_record(self, dossier: Dossier | None, former_calls: tuple[Request, ...]) -> Record:
        extension, links = self.extension, self.extension.links
        symbols = self._symbols(Placement(0, 0, 0, 0), lambda symbol: 0)
        lines = extension.assembly.lines(self._code_at, symbols)
        inventory, standing = inventory_of(extension), links.own.standing
        linkage = None
        if links.is_linked:
            linkage = Linkage.of(extension, self._fixups, Routines(extension).times())
        return Record(
            extension.module.name,
            self._record_at - self._storage.sizes[CONSTANTS] % 2,
            tuple(self._export(f) for f in extension.module.functions if f.role.is_exported),
            LineTable.of(lines, borrowed_lines(links)),
            FrameTable.of(extension.assembly, extension.routines.values(), self._code_at),
            tuple(extension.routines) if self._record_at <= _MOST_NAMED_CODE else (),
            standing.hash,
            tuple(sorted(standing.authors)),
            tuple(sorted(standing.rights)),
            b"" if inventory == Module("") else binary.encode(inventory),
            self._places(inventory),
            linkage,
            dossier,
            former_calls,
        )

    def _places(self, inventory: Module) -> dict[str, tuple[Section, int]]:
        data = [item.name for item in inventory.objects] + [s.name for s in inventory.stickies]
        code = [self.extension.links.pointer_to(item.name) for item in inventory.functions]
        named = self.extension.offers() | {symbol: Address(symbol) for symbol in code}
        named |= {name: self._storage.addresses[name] for name in data}
        return {name: self._place(value) for name, value in named.items()}

    def _place(self, value: Address | int) -> tuple[Section, int]:
        if isinstance(value, int):
            return Section.ZERO, value
        if value.symbol in _SECTIONS:
            return _SECTIONS[value.symbol], value.offset
        return Section.CODE, self._offset_of(value.symbol) // 2

    def _export(self, function: Function) -> Export:
        parameters = (
            f"{item.type} {item.access.name.lower()}"
            if isinstance(item.type, RefType)
            else str(item.type)
            for item in function.parameters
        )
        result = None if function.result is None else str(function.result)
        return Export(function.name, self._offset_of(function.name), tuple(parameters), result)
