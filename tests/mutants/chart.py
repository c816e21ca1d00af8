"""Where everything lies on a card, as the guard is told it. Nothing here comes from the checker."""

import copy
import dataclasses
import functools
import re
import struct
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from camille.linker.symbols import counts_of, table_of
from facade.core.model import APDU_SIZE, Module
from facade.core.types import BYTES, FunctionType, InstanceType, Int, Kind, Layout, RefType
from firmware import abi
from firmware.abi import Tag, bytecode
from firmware.abi.cells import cell_size
from tests.mutants.guard import native, places

MEMBER_GAP = b"gap!"  # the first value of each member that no code names

_HOST = 1 << 7
_TAGS = {Kind.CONSTANT: Tag.CONSTANT, Kind.PERSISTENT: Tag.PERSISTENT, Kind.RAM: Tag.STATIC}
_COUNT_SIZE = 2  # a counted instance starts with the number of persistent slots that hold it
_FOR_ALL_CODE = ("LOAD", "STORE", "MOVE", "FILL", "REVOKED")
_SERVICES = {
    "random": "RANDOM",
    "debug": "DEBUG",
    "get": "STICKY_GET",
    "set": "STICKY_SET",
    "take": "TAKE",
    "release": "RELEASE",
    "taken": "TAKEN",
    "free_pages": "FREE_PAGES",
}


@dataclass(frozen=True)
class Routine:
    """By offsets in the code."""

    name: str
    span: range
    entries: tuple[int, ...]
    header: int | None  # of its bytecode
    stacked: int  # bytes of arguments
    locals: dict[str, int]  # how far below the return address each starts

    @property
    def native(self):
        return range(self.span.start, self.span.stop if self.header is None else self.header)


@dataclass(frozen=True)
class Placed:
    """An extension at its addresses."""

    module: Module
    pages_at: int
    pages: bytes
    code_at: int
    routines: tuple[Routine, ...]
    addresses: dict[str, int]  # of its data, and the word addresses of its code and tables
    pointers: dict[str, int]  # to each function whose address is taken
    first_values: dict[Tag, tuple[int, bytes]]  # of its statics and its persistent data

    def instructions(self):
        """Each routine read from its start to its end."""
        code, found = self.pages[self.code_at - self.pages_at :], Instructions(set(), {})
        for routine in self.routines:
            start, header = routine.native.start, routine.native.stop
            found.native.update(start + at for at in native_starts(code[start:header]))
            for at, item in bytecode_instructions(code[header : routine.span.stop]).items():
                found.bytecode[header + at] = item.size
        return found


class Instructions(NamedTuple):
    """By their offsets in the code."""

    native: set[int]
    bytecode: dict[int, int]  # the size of each


class _Instance(NamedTuple):
    classes: tuple[str, ...]  # its own, and those above it
    address: int
    tag: Tag
    value: bytes
    count_at: int | None  # in RAM


@functools.lru_cache(maxsize=256)
def native_starts(code):
    """The offsets of its instructions. Those with two words are lds, sts, jmp and call."""
    starts, at = [], 0
    while at < len(code):
        starts.append(at)
        word = int.from_bytes(code[at : at + 2], "little")
        at += 4 if word & 0xFC0F == 0x9000 or word & 0xFE0C == 0x940C else 2
    return starts


@functools.lru_cache(maxsize=256)
def bytecode_instructions(code):
    """By offset from the header, as far as they decode."""
    found, at = {}, 2
    while at < len(code):
        try:
            found[at] = bytecode.decode(code[at:], at)
        except ValueError:
            break
        at += found[at].size
    return found


class Chart:
    """The extensions of a subject give each class and each layout one name.

    An extension may reach another's object only if that is `shared`, or has been passed to it. It
    may not call what is `withheld`.
    """

    def __init__(self, extensions, shared=(), withheld=()):
        self.ffi, self.lib = native()
        self.extensions, self._shared, self._withheld = extensions, shared, withheld
        self._last = last = extensions[-1]
        self._checked = None
        self.functions = {function.name: function for function in last.module.functions}
        self.entries = {name: 2 * last.addresses[name] for name in self.functions}
        self.statics = b"".join(item.first_values[Tag.STATIC][1] for item in extensions)
        modules = [item.module for item in extensions]
        self._layouts = {x.name: x for m in modules for x in (Layout(BYTES, 1), *m.layouts)}
        self._classes = {c.name: (c, n) for n, m in enumerate(modules) for c in m.classes}
        self._kept = []  # what the tables point to
        self._type_numbers, self.types = {}, {}
        self._instances = [item for placed in extensions for item in self._instances_of(placed)]
        self._holders = []  # of counted instances: the tag and the address of each slot
        self.objects = [item for n in range(len(extensions)) for item in self._objects_of(n)]
        self.routines = [
            (placed, routine, self._routine(number, routine))
            for number, placed in enumerate(extensions)
            for routine in placed.routines
        ]

    def with_last(self, placed, checked=None):
        """Only the instructions that are `checked` may run, or without those any that it has.

        Most mutants have other bytes in their pages, and all else as it was.
        """
        if dataclasses.replace(placed, pages=b"") == dataclasses.replace(self._last, pages=b""):
            changed = copy.copy(self)
        else:
            changed = Chart([*self.extensions[:-1], placed], self._shared, self._withheld)
        changed._last, changed._checked = placed, checked
        return changed

    @property
    def pages(self):
        return self._last.pages_at, self._last.pages

    def tables(self, guard):
        """Fills in those of a `struct guard`."""
        marks, routine_at = bytearray(0x10000), bytearray(0x10000)
        for number, (placed, routine, described) in enumerate(self.routines, 1):
            guard.routines[number], origin = described[0], placed.code_at
            span = slice(origin + routine.span.start, origin + routine.span.stop)
            routine_at[span] = [number] * len(routine.span)
            for offset in routine.entries:
                marks[origin + offset] = self.lib.ENTRY
        self.ffi.memmove(guard.bytecode_sizes, bytes(2 * 0x10000), 2 * 0x10000)
        parts = [(placed, placed.instructions()) for placed in self.extensions[:-1]]
        for placed, found in (*parts, (self._last, self._checked or self._last.instructions())):
            for offset in found.native:
                marks[placed.code_at + offset] |= self.lib.INSTRUCTION
            for offset, size in found.bytecode.items():
                guard.bytecode_sizes[placed.code_at + offset] = size
        for placed in self.extensions:
            for item in placed.module.instances:
                table = 2 * placed.addresses[table_of(item.name)]
                for index in range(len(self._selectors(item.of))):
                    marks[table + 4 * index] = self.lib.METHOD_SLOT
        self.ffi.memmove(guard.marks, marks, len(marks))
        self.ffi.memmove(guard.routine_at, routine_at, len(routine_at))
        for number, described in self.types.items():
            guard.types[number] = described
        guard.fence = abi.STATICS + len(self.statics)
        return _Tables(self, guard)

    def is_undercounted(self, read):
        """Whether an instance could be reclaimed while a slot holds it."""
        holders = Counter((tag, read(tag, at, InstanceType("").size)) for tag, at in self._holders)
        return any(
            read(Tag.STATIC, item.count_at, 1)[0] < holders[Tag.STATIC, item.value]
            or int.from_bytes(read(item.tag, item.address, _COUNT_SIZE), "little")
            < holders[Tag.PERSISTENT, item.value]
            for item in self._instances
            if item.count_at
        )

    def _new(self, type, value):
        self._kept.append(self.ffi.new(type, value))
        return self._kept[-1]

    # Types

    def _type(self, type, kinds=Kind.ANY):
        if type is None or isinstance(type, Int):
            return self.lib.DATA
        if (type, kinds) not in self._type_numbers:
            number = self._type_numbers[type, kinds] = len(self._type_numbers) + 1
            self.types[number] = {"size": type.size, **self._describe(type, kinds)}
        return self._type_numbers[type, kinds]

    def _describe(self, type, kinds):
        match type:
            case RefType(name):
                size = self._layouts[name].size
                return {
                    "memories": sum(1 << tag for kind, tag in _TAGS.items() if kind in kinds),
                    "record_size": size,
                    "record": self._new("uint8_t[]", self._bytes(name, size)),
                }
            case FunctionType():
                values = [
                    placed.pointers[f.name].to_bytes(2, "little")
                    for placed in self.extensions
                    for f in placed.module.functions
                    if f.name in placed.pointers and f.type == type
                ]
            case InstanceType(name):
                values = [item.value for item in self._instances if name in item.classes]
        return {"value_count": len(values), "values": self._new("uint8_t[]", b"".join(values))}

    def _bytes(self, name, size, data=b""):
        layout = self._layouts[name]
        record = bytearray(layout.size)
        for slot in layout.slots:
            rest = [self.lib.REST_OF_SLOT] * (slot.type.size - 1)
            record[slot.offset : slot.offset + slot.type.size] = [
                self._type(slot.type, slot.kinds),
                *rest,
            ]
        found = record * (size // layout.size)
        for gap in re.finditer(MEMBER_GAP, data):
            found[gap.start() : gap.end()] = [self.lib.BETWEEN_MEMBERS] * len(MEMBER_GAP)
        return bytes(found)

    # Classes

    def _lineage(self, name):
        """From the root down."""
        class_, _ = self._classes[name]
        return [*(self._lineage(class_.parent) if class_.parent else ()), class_]

    def _selectors(self, name):
        classes = {item.name for item in self._lineage(name)}
        methods = (f.name.split(".") for x in self.extensions for f in x.module.functions)
        return {parts[-1] for parts in methods if parts[0] in classes}

    def _instances_of(self, placed):
        for item in placed.module.instances:
            lineage = self._lineage(item.of)
            is_counted, tag = lineage[0].is_counted, _TAGS[item.kind]
            size = _COUNT_SIZE * is_counted + sum(class_.size for class_ in lineage)
            table = placed.addresses[table_of(item.name)]
            for index in range(item.count):
                address = placed.addresses[item.name] + index * max(size, 1)
                yield _Instance(
                    tuple(class_.name for class_ in lineage),
                    address,
                    tag,
                    struct.pack("<HHBB", table, address, tag, index),
                    placed.addresses[counts_of(item.name)] + index if is_counted else None,
                )

    # Objects

    def _object(self, tag, start, size, owners, layout=BYTES, data=b"", **details):
        record = self._layouts[layout]
        for slot in record.slots if start else ():
            if isinstance(slot.type, InstanceType) and self._classes[slot.type.name][0].is_counted:
                self._holders += [(tag, start + at) for at in range(slot.offset, size, record.size)]
        return {
            "memory": tag,
            "life": tag,
            "start": start,
            "size": size,
            "readers": owners,
            "writers": owners * (tag != Tag.CONSTANT),
            "bytes": self._new("uint8_t[]", self._bytes(layout, size, data)),
        } | details

    def _owners(self, name, number):
        return (1 << len(self.extensions)) - 1 if name in self._shared else 1 << number

    def _objects_of(self, number):
        placed, everyone = self.extensions[number], (1 << len(self.extensions)) - 1
        module, addresses = placed.module, placed.addresses
        for x in module.objects:
            place = _TAGS[x.kind], addresses[x.name], x.size, self._owners(x.name, number)
            yield self._object(*place, x.layout, x.data, is_paged=x.is_paged)
        for x in module.stickies:
            place = addresses[x.name], len(x.values) * cell_size(x.type.size), 1 << number
            yield self._object(self.lib.EEPROM, *place, cell_width=x.type.size)
        for instance in self._instances_of(placed):
            at = instance.address
            if instance.count_at:
                yield self._object(Tag.STATIC, instance.count_at, 1, everyone)
                yield self._object(instance.tag, at, _COUNT_SIZE, everyone)
                at += _COUNT_SIZE
            for class_, owner in map(self._classes.get, instance.classes):
                owners = everyone if instance.count_at else self._owners(class_.name, owner)
                yield self._object(instance.tag, at, class_.size, owners, class_.layout)
                at += class_.size
        for x in module.instances:
            if (lineage := self._lineage(x.of))[0].is_counted:  # words before its table describe it
                size = 2 * (3 + sum(len(self._layouts[c.layout].slots) for c in lineage))
                table = 2 * addresses[table_of(x.name)]
                yield self._object(Tag.CONSTANT, table - size, size, everyone)

    # Routines

    def _routine(self, number, routine):
        module = self.extensions[number].module
        methods = {getattr(item, "method", "") for f in module.functions for item in f.code}
        services = (*_FOR_ALL_CODE, *(_SERVICES[name] for name in methods & _SERVICES.keys()))
        described = {
            "extension": number,
            "stacked": routine.stacked,
            "services": sum(1 << abi.Entry[name] for name in services),
        }
        if function := next((f for f in module.functions if f.name == routine.name), None):
            described |= self._function(number, function, routine)
        return self._new("struct routine *", described)

    def _function(self, number, function, routine):
        module, types = self.extensions[number].module, function.type.parameters
        is_offered = function.name in module.addresses_taken() | module.guards()
        is_offered |= function.role.is_bindable
        locals = [
            self._object(Tag.STATIC, 0, item.size, 1 << number, item.layout)
            | {"start": routine.locals[item.name]}
            for item in function.objects
        ]
        if len(locals) > 1:  # whatever lies between them; the guard takes the last that fits
            start = max(item["start"] for item in locals)
            size = start - min(item["start"] for item in locals)
            gaps = self._object(Tag.STATIC, 0, size, 1 << number, is_gap=True) | {"start": start}
            locals.insert(0, gaps)
        parameters = list(map(self._value, types, places(type.size for type in types)))
        (result,) = places([function.result.size if function.result else 0])
        return {
            "is_function": True,
            "is_offered": is_offered and function.name not in self._withheld,
            "local_count": len(locals),
            "locals": self._new("struct object[]", locals),
            "parameter_count": len(parameters),
            "parameters": self._new("struct value[]", parameters),
            "result": self._value(function.result, result),
        }

    def _value(self, type, positions):
        return {"type": self._type(type), "size": len(positions), "places": positions}


class _Tables:
    """Those of the guard's that a session changes."""

    def __init__(self, chart, guard):
        self._ffi, self._chart, self._guard = chart.ffi, chart, guard
        self._objects = chart.ffi.new("struct object[]", chart.objects)
        self._plain = chart.ffi.new("uint8_t[]", APDU_SIZE)
        self.object_count = len(chart.objects)

    def restore(self):
        self._ffi.memmove(self._guard.objects, self._objects, self._ffi.sizeof(self._objects))
        for placed in self._chart.extensions:
            address, data = placed.first_values[Tag.PERSISTENT]
            self._ffi.memmove(self._guard.persistent + address, data, len(data))

    def add_array(self, address, size, is_writable):
        """An argument, which lasts for one command."""
        owners = _HOST | 1 << len(self._chart.extensions) - 1
        self._guard.objects[self._guard.object_count] = {
            "memory": Tag.STATIC,
            "life": Tag.COMMAND,
            "start": address,
            "size": size,
            "readers": owners,
            "writers": owners * is_writable,
            "bytes": self._plain,
        }
        self._guard.object_count += 1
