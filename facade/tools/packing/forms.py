"""The forms that a reference takes in variables, and the conversions between them."""

from collections.abc import Callable
from dataclasses import dataclass

from facade.core.model import Const
from facade.core.types import DATA, Int, Range, Type
from facade.tools.packing.flows import NULL, Extent, Targets, extents_of
from facade.tools.packing.formats import Coded, Flagged, Format, Sliced
from facade.tools.packing.layouts import FLAG, OFFSET, Layouts
from facade.tools.packing.records import Record
from facade.tools.ssa.building import Builder, displacement
from facade.tools.ssa.graph import Node, Value, int_type

TRUE, FALSE = Const(1, FLAG), Const(0, FLAG)


@dataclass(frozen=True)
class Number:
    value: Value
    format: Coded


@dataclass(frozen=True)
class Guarded:
    """The reference if it is `present`, and otherwise null at the same offset."""

    present: Value
    reference: Value
    extent: Extent


@dataclass(frozen=True)
class Part:
    """The start and the length of a slice, and the reference if anything follows it."""

    start: Value
    length: Value
    reference: Value | None


Form = Value | Number | Guarded | Part


@dataclass(frozen=True)
class Reference:
    """A reference at one place in the code, with what is known of it there."""

    form: Form
    targets: Targets
    pointee: Record | None

    @property
    def may_be_null(self) -> bool:
        return NULL in self.targets

    @property
    def may_be_moved_null(self) -> bool:
        return self.targets.get(NULL, Range(0, 0)) != Range(0, 0)

    @property
    def extent(self) -> Extent | None:
        """Its bounds, if it is packed."""
        match self.form:
            case Number(_, format):
                return format.extent
            case Guarded(_, _, extent):
                return extent
        return None


class Converter:
    def __init__(
        self, build: Builder, layouts: Layouts, base: Callable[[Extent, Record | None], Value]
    ) -> None:
        """`base` gives a reference with those bounds, at offset 0."""
        self._build, self._layouts, self._base = build, layouts, base

    def present(self, pointer: Reference) -> Value:
        """The truth that it points into an object."""
        if not pointer.may_be_null:
            return TRUE
        match pointer.form:
            case Number(value, format):
                return self._build.binary(value, ">=", self._layouts.code(format).least)
            case Guarded(present):
                return present
            case Part(_, length):
                return self._build.binary(length, "!=", 0)
        if not extents_of(pointer.targets):
            return FALSE
        return self._build.binary(pointer.form, "!=", Const(0, pointer.form.type or DATA))

    def unguarded(self, pointer: Reference, is_exact: bool = False) -> Value:
        """The reference, if it is present. With `is_exact`, its offset is also that of null."""
        match pointer.form:
            case Number(_, format):
                index = self._index(pointer, format.extent, is_exact)
                return self._element(format.extent, pointer.pointee, index)
            case Guarded(_, reference):
                return reference
            case Part(_, _, reference):
                assert reference is not None
                return reference
        return pointer.form

    def accessed(self, pointer: Reference) -> Value:
        """For an access, which traps if it is null."""
        if pointer.extent and pointer.may_be_null:
            self._build.check_present(self.present(pointer))
        return self.unguarded(pointer)

    def full(self, pointer: Reference) -> Value:
        type = self._layouts.type(pointer.pointee)
        if isinstance(pointer.form, Const):
            return Const(0, type)
        if pointer.extent is None or not pointer.may_be_null:
            return self.unguarded(pointer)
        if not pointer.may_be_moved_null:
            return self._build.invoke(type, self.unguarded(pointer), "when", self.present(pointer))
        base = self._base(pointer.extent, pointer.pointee)
        start = self._build.invoke(type, base, "when", self.present(pointer))
        return self.moved(start, pointer.pointee, self._index(pointer, pointer.extent, True))

    def offset(self, pointer: Reference) -> Value:
        """Of a packed pointer, in the units of an index."""
        assert pointer.extent is not None
        return self._build.convert(self._index(pointer, pointer.extent, True), OFFSET)

    def types(self, format: Format | None, pointee: Record | None, is_stored: bool) -> list[Type]:
        match format:
            case None:
                return [self._layouts.type(pointee)]
            case Coded() if format.is_nullable or format.offsets.constant is None:
                return [self._layouts.code(format).type]
            case Flagged():
                return [FLAG, OFFSET if is_stored else self._layouts.type(pointee)]
            case Sliced():
                return [*self._layouts.slice_types(format)]
        return []

    def pack(self, pointer: Reference, format: Format | None, is_stored: bool) -> list[Value]:
        """Gives values of the format's `types`."""
        match format:
            case None:
                return [self.full(pointer)]
            case Coded() if self.types(format, pointer.pointee, is_stored):
                return [self._encoded(pointer, format)]
            case Sliced():
                return self._bounds(pointer, format)
            case Flagged(extent, pointee):
                present = self.present(pointer)
                if isinstance(pointer.form, Guarded) and not is_stored:
                    present = pointer.form.present  # which is then an invariant of a loop
                if not is_stored and extents_of(pointer.targets):
                    return [present, self.unguarded(pointer, is_exact=True)]
                index = self._build.convert(self._index(pointer, extent, True), OFFSET)
                return [present, index if is_stored else self._element(extent, pointee, index)]
        return []

    def unpack(
        self, values: list[Value], format: Format | None, is_stored: bool, is_followed: bool = True
    ) -> Form:
        match format:
            case None:
                return values[0]
            case Coded(is_nullable=True):
                return Number(values[0], format)
            case Coded(extent, pointee):
                index = values[0] if values else displacement(self._layouts.code(format).least)
                return self._element(extent, pointee, index)
            case Flagged(extent, pointee):
                present, place = values
                reference = self._element(extent, pointee, place) if is_stored else place
                return Guarded(present, reference, extent)
            case Sliced():
                least = Const(self._layouts.slice_lengths(format).low, Int.U16)
                start, length, *_ = *values, least
                return Part(
                    start, length, self._slice(start, length, format) if is_followed else None
                )
        return Const(0, DATA)

    def _bounds(self, pointer: Reference, format: Sliced) -> list[Value]:
        build, types, extents = (
            self._build,
            self._layouts.slice_types(format),
            extents_of(pointer.targets),
        )
        if isinstance(part := pointer.form, Part):
            return list(map(build.convert, (part.start, part.length), types))
        numbers: list[Value] = [displacement(0), displacement(0)]
        if extents:
            reference = self.unguarded(pointer)
            start = build.invoke(OFFSET, reference, "-", self._base(format.whole, None))
            numbers = [start, build.invoke(OFFSET, reference, "room")]
        match extents:
            case [Extent(_, _, int(), int()) as extent]:
                numbers = list(map(displacement, self._layouts.part(extent)))
        pairs = zip(numbers, types, strict=False)
        return [self._masked(build.convert(number, type), pointer) for number, type in pairs]

    def _slice(self, start: Value, length: Value, format: Sliced) -> Value:
        build = self._build
        size = build.convert(length, Int.U16)
        first = build.advance(self._base(format.whole, None), start)
        part = build.invoke(DATA, first, "slice", displacement(0), size)
        if format.lengths.low:
            return part
        return build.invoke(DATA, part, "when", build.binary(length, "!=", 0))

    def moved(self, reference: Value, pointee: Record | None, index: Value) -> Value:
        type = self._layouts.type(pointee)
        if type == DATA:
            return self._build.advance(reference, index)
        return self._build.invoke(type, reference, "step", self._build.convert(index, OFFSET))

    def quotient(self, multiple: Value, size: int) -> Value:
        """An exact division is a shift, and a product with the inverse of the odd factor."""
        twos = (size & -size).bit_length() - 1
        inverse = pow(size >> twos, -1, 1 << OFFSET.bits)
        return self._build.binary(self._build.binary(multiple, ">>", twos), "*", inverse)

    def _element(self, extent: Extent, pointee: Record | None, index: Value) -> Value:
        return self.moved(self._base(extent, pointee), pointee, index)

    def _index(self, pointer: Reference, extent: Extent, is_exact: bool) -> Value:
        build, pointee = self._build, pointer.pointee
        if not pointer.targets or (
            not extents_of(pointer.targets) and not pointer.may_be_moved_null
        ):
            return displacement(0)
        if isinstance(pointer.form, Number):
            code = self._layouts.code(pointer.form.format)
            index: Value = displacement(code.indexes.low)
            if code.indexes.constant is None:
                wide = Int.U16 if code.type is Int.U16 and code.indexes.low >= 0 else OFFSET
                index = build.binary(build.convert(pointer.form.value, wide), "-", code.shift)
            return self._masked(index, pointer) if is_exact else index
        reference, type = self.unguarded(pointer), self._layouts.type(pointee)
        is_null = pointer.extent is None and pointer.may_be_null
        base = Const(0, type) if is_null else self._base(pointer.extent or extent, pointee)
        match reference:
            case Node("step", [origin, count]) if origin == base:
                return count
        distance = build.invoke(OFFSET, reference, "-", base)
        if pointee is None or type == DATA:
            return distance
        return self.quotient(distance, self._layouts.size(pointee))

    def _encoded(self, pointer: Reference, format: Coded) -> Value:
        code = self._layouts.code(format)
        if isinstance(pointer.form, Number) and pointer.form.format == format:
            return pointer.form.value
        if code.indexes.constant is not None:
            return self.present(pointer)
        if not extents_of(pointer.targets):
            return Const(0, code.type)
        index = self._build.convert(self._index(pointer, format.extent, False), code.type)
        return self._masked(self._build.binary(index, "+", code.shift), pointer)

    def _masked(self, value: Value, pointer: Reference) -> Value:
        """Zero if the pointer is null, without a branch."""
        type = int_type(value)
        if not pointer.may_be_null or type is None:
            return value
        present = self._build.convert(self.present(pointer), type)
        return self._build.binary(value, "&", self._build.binary(Const(0, type), "-", present))
