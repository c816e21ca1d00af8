"""The records as they are once their slots are packed, and the objects that are made of them."""

import bisect
import functools
from dataclasses import dataclass, replace

from facade.core.model import Link, Object
from facade.core.types import DATA, Int, Layout, Range, RefType, Type
from facade.tools.packing.flows import OFFSETS, Extent, Flows, extent_of_link
from facade.tools.packing.formats import Coded, Flagged, Formats, Sliced
from facade.tools.packing.records import Field, QualifiedName, Record, field_of_link
from facade.tools.ssa.graph import Node
from facade.tools.ssa.intervals import ZERO

FLAG = Int.U8
OFFSET = Int.I16
_START = Range(0, 0)


@dataclass(frozen=True)
class Code:
    """An index plus `shift`. The index counts bytes, or records where those still have slots.

    Where null is among the values it is 0, and the others are the highest of the type. One
    comparison then serves as the null test and as the bounds check.
    """

    type: Int
    indexes: Range
    shift: int

    @property
    def least(self) -> int:
        return self.indexes.low + self.shift


class Layouts:
    def __init__(self, flows: Flows, formats: Formats) -> None:
        self._flows, self._records, self._formats = flows, flows.records, formats
        self._names: dict[Record, str] = {}
        self._widths: dict[Field, int] = {}
        self._saved = functools.cache(self._find_saved)
        self._has_slots = functools.cache(formats.has_slots)
        padded = {held.root for record in self._of_fixed_size() for held in record.fields.values()}
        packed = [cell for cell in formats.of if isinstance(cell, Field) and cell not in padded]
        # An offset may fit a byte only because the records that it counts have shrunk.
        widths = dict.fromkeys(packed, 1)
        while widths != self._widths:
            self._widths = widths
            self._saved.cache_clear()
            widths = {held: max(widths[held], self._width(held)) for held in packed}

    def code(self, format: Coded) -> Code:
        low, high = (self.index(format.pointee, offset) for offset in format.offsets)
        indexes = Range(low, high)
        if not format.is_nullable:
            return Code(Int.U8 if Int.U8.range.covers(indexes) else OFFSET, indexes, 0)
        if low == high:
            return Code(FLAG, indexes, 1 - low)
        type = Int.U8 if high - low < Int.U8.range.high else Int.U16
        return Code(type, indexes, type.range.high - high)

    def slice_types(self, format: Sliced) -> list[Int]:
        """Of its start, and of its length unless that is always the same."""
        least, most = self.slice_lengths(format)
        greatest = [self.part(format.whole)[1] - least, *[most] * (least != most)]
        return [Int.U8 if number <= Int.U8.range.high else Int.U16 for number in greatest]

    def slice_lengths(self, format: Sliced) -> Range:
        return Range(*(self.position(format.pointee, length) for length in format.lengths))

    def index(self, record: Record | None, offset: int) -> int:
        """Of an offset as it was."""
        if record is None:
            return offset
        return offset // record.layout.size * (1 if self._has_slots(record) else self.size(record))

    def size(self, record: Record) -> int:
        return self.position(record, record.layout.size)

    def position(self, record: Record | None, position: int) -> int:
        """Where a byte of an array of those records has gone. It is not inside a slot."""
        if record is None:
            return position
        starts, saved = self._saved(record)
        count, rest = divmod(position, record.layout.size)
        return position - count * saved[-1] - saved[bisect.bisect_left(starts, rest)]

    def shrunk(self, record: Record | None, start: int, length: int) -> tuple[int, int]:
        first = self.position(record, start)
        return first, self.position(record, start + length) - first

    def part(self, extent: Extent) -> tuple[int, int]:
        """The start and the length that those bounds have now."""
        assert extent.start is not None and extent.length is not None
        return self.shrunk(self._records.of_object(extent.symbol), extent.start, extent.length)

    def type(self, record: Record | None) -> RefType:
        if record is None or not self._has_slots(record):
            return DATA
        if (declared := self._records.declared.get(record.layout.name)) and declared.root is record:
            return RefType(record.layout.name)
        known = self._records.program.layouts
        if record not in self._names:
            name = self._names[record] = f"{record.layout.name[:100]}.{len(known)}"
            known[name] = record.layout  # its slots may lead back to it
            known[name] = self._layout(record, name)
        return RefType(self._names[record])

    def object(self, symbol: QualifiedName) -> Object:
        item, record = self._records.objects[symbol], self._records.of_object(symbol)
        if record is None:
            return item
        data = bytearray(self.position(record, item.size))
        for start in range(0, len(item.data), record.layout.size):
            ends = [*record.fields, record.layout.size]
            firsts = [0, *(offset + DATA.size for offset in record.fields)]
            for first, end in zip(firsts, ends, strict=True):
                part, at = (
                    item.data[start + first : start + end],
                    self.position(record, start + first),
                )
                data[at : at + len(part)] = part
        links = []
        for link in item.links:
            at, held = self.position(record, link.slot), field_of_link(record, link)
            if held is None:
                links.append(replace(link, slot=at))
            elif held not in self._formats.of:
                links.append(self._link(link, at, self._records.pointee(held)))
            else:
                packed = self._packed(held, link)
                data[at : at + len(packed)] = packed
        return replace(
            item,
            size=len(data),
            layout=self.type(record).layout,
            data=bytes(data.rstrip(b"\0")),
            links=tuple(links),
        )

    def _link(self, link: Link, slot: int, pointee: Record | None) -> Link:
        start, length = self.part(extent_of_link(link))
        return Link(slot, link.symbol, start, length, self.position(pointee, link.offset))

    def _packed(self, held: Field, link: Link) -> bytes:
        offset = link.offset
        match self._formats.of[held]:
            case Coded() as format:
                code = self.code(format)
                number = self.index(format.pointee, offset) + code.shift
                return number.to_bytes(code.type.size, "little", signed=code.type.signed)
            case Flagged(_, pointee):
                return b"\1" + self.index(pointee, offset).to_bytes(2, "little", signed=True)
            case Sliced() as format:
                parts = zip(self.part(extent_of_link(link)), self.slice_types(format), strict=False)
                return b"".join(number.to_bytes(type.size, "little") for number, type in parts)
        return b""

    def _layout(self, record: Record, name: str) -> Layout:
        slots = []
        for slot in record.layout.slots:
            type: Type = slot.type
            if slot.offset in record.fields:
                if (held := record.field(slot.offset)) in self._formats.of:
                    continue
                type = self.type(self._records.pointee(held))
            slots.append(replace(slot, offset=self.position(record, slot.offset), type=type))
        return Layout(name, self.size(record), tuple(slots))

    def _find_saved(self, record: Record) -> tuple[list[int], list[int]]:
        """Where the slots start, and the bytes that are saved before each and in all."""
        saved = [0]
        for held in record.fields.values():
            saved.append(saved[-1] + DATA.size - self._widths.get(held.root, DATA.size))
        return list(record.fields), saved

    def _width(self, held: Field) -> int:
        match self._formats.of[held]:
            case Coded() as format:
                return self.code(format).type.size
            case Flagged():
                return FLAG.size + OFFSET.size
            case Sliced() as format:
                return sum(type.size for type in self.slice_types(format))
        return 1  # so that no record is empty

    def _of_fixed_size(self) -> set[Record]:
        """Those whose size the program could tell: by their bytes, or by when a step overflows."""
        nodes = (node for graph in self._records.program for node in graph.nodes())
        return {
            record
            for node in nodes
            if (record := self._records.of_receiver(node))
            if node.method in ("-", "room")
            or (node.method == "step" and not self.safe_counts(node))
        }

    def safe_counts(self, step: Node) -> Range | None:
        """The counts with which a step of records does not trap, if they are the same each time."""
        record = self._records.of_receiver(step)
        assert record is not None
        offsets = functools.reduce(Range.union, self._flows.operand(step, 0).values() or [_START])
        size, counts = record.layout.size, self._flows.facts.operand(step, 1) or ZERO
        least, most = counts.times(size).range
        lowest, highest = (
            OFFSETS.low - min(offsets.low, 0),
            OFFSETS.high - max(offsets.high, 0),
        )
        if lowest <= least and most <= highest:
            return OFFSETS
        return Range(-(-lowest // size), highest // size) if offsets.constant is not None else None
