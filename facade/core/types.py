"""The types of FAÇADE."""

import bisect
import enum
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple


class Range(NamedTuple):
    low: int
    high: int

    @staticmethod
    def of_bits(bits: int, signed: bool) -> "Range":
        low = -(1 << bits - 1) if signed else 0
        return Range(low, low + (1 << bits) - 1)

    @staticmethod
    def hull(*values: int) -> "Range":
        return Range(min(values), max(values))

    def wrap(self, value: int) -> int:
        return (value - self.low) % (self.high - self.low + 1) + self.low

    def covers(self, other: "Range") -> bool:
        return self.low <= other.low and other.high <= self.high

    def union(self, other: "Range") -> "Range":
        return Range(min(self.low, other.low), max(self.high, other.high))

    def meet(self, other: "Range") -> "Range":
        """The common values. Two true ranges lack one only where no run goes; any will do there."""
        if other.low <= self.low <= self.high <= other.high:
            return self
        low = min(max(self.low, other.low), other.high)
        return Range(low, max(low, min(self.high, other.high)))

    @property
    def constant(self) -> int | None:
        return self.low if self.low == self.high else None


class Int(enum.Enum):
    U8 = (1, False)
    I8 = (1, True)
    U16 = (2, False)
    I16 = (2, True)
    U32 = (4, False)
    I32 = (4, True)
    U64 = (8, False)
    I64 = (8, True)

    __hash__ = object.__hash__  # Enum's own is written in Python, and types are keys everywhere

    def __init__(self, size: int, signed: bool) -> None:
        self.size, self.signed, self.bits = size, signed, 8 * size
        self.range = Range.of_bits(self.bits, signed)

    @staticmethod
    def of(size: int, signed: bool) -> "Int":
        return _INTS[size, signed]

    def wrap(self, value: int) -> int:
        return self.range.wrap(value)

    def __str__(self) -> str:
        return self.name.lower()


_INTS = {type.value: type for type in Int}
BYTES = "bytes"


@dataclass(frozen=True, slots=True)
class RefType:
    """A reference into an array of some layout: a kind, a base, a length and an offset."""

    layout: str = BYTES
    size: ClassVar[int] = 7

    def __str__(self) -> str:
        return "ref" if self.layout == BYTES else f"ref[{self.layout}]"


class Does(enum.Flag):
    """The effects that a function may have, beside those on its arguments."""

    NOTHING = 0
    SEND = enum.auto()
    READ = enum.auto()  # data that is marked secret
    WRITE = enum.auto()  # persistent or sticky data
    CHANGE = enum.auto()  # statics
    CALL = enum.auto()  # an export, a method, or through a pointer
    ALL = SEND | READ | WRITE | CHANGE | CALL

    @property
    def words(self) -> str:
        return ", ".join(str(flag.name).lower() for flag in self)

    @property
    def clause(self) -> str:
        """As it follows a signature."""
        return "" if self is Does.ALL else f" does({self.words})"


@dataclass(frozen=True, slots=True)
class FunctionType:
    parameters: tuple["Type", ...]
    result: "Type | None"
    does: Does = Does.ALL
    size: ClassVar[int] = 2

    def __str__(self) -> str:
        parameters = ", ".join(map(str, self.parameters))
        result = f"{self.result or 'void'}{self.does.clause}"
        return f"code({parameters}{' ' if parameters else ''}-> {result})"


@dataclass(frozen=True, slots=True)
class InstanceType:
    """An instance of a class or of one of its subclasses."""

    name: str
    size: ClassVar[int] = 6

    def __str__(self) -> str:
        return f"instance[{self.name}]"


Type = Int | RefType | FunctionType | InstanceType
DATA = RefType()


def parts_of(type: Type) -> Iterator[tuple[Type, int]]:
    """The type and each type inside it, with its depth. Lazy, so a caller can stop at a limit."""
    waiting = [(type, 0)]
    while waiting:
        part, depth = waiting.pop()
        yield part, depth
        if isinstance(part, FunctionType):
            waiting += [(inner, depth + 1) for inner in (*part.parameters, part.result) if inner]


class Kind(enum.Flag):
    """The memories that a reference may point into. Null points into none."""

    NONE = 0
    RAM = enum.auto()
    CONSTANT = enum.auto()
    PERSISTENT = enum.auto()
    WRITABLE = RAM | PERSISTENT
    ANY = RAM | CONSTANT | PERSISTENT

    @property
    def words(self) -> str:
        return "|".join(str(kind.name).lower() for kind in self) or "none"


@dataclass(frozen=True, slots=True)
class Slot:
    offset: int
    type: Type
    kinds: Kind = Kind.ANY  # of the references that it may hold

    def __str__(self) -> str:
        return f"{self.offset}: {self.type}" + f" {self.kinds.words}" * (self.kinds is not Kind.ANY)


@dataclass(frozen=True, slots=True)
class Layout:
    """A record: integer data, around the slots that hold references, code and instances."""

    name: str
    size: int
    slots: tuple[Slot, ...] = ()

    def __str__(self) -> str:
        return f"layout {self.name} {self.size} {{{', '.join(map(str, self.slots))}}}"

    def slots_between(self, start: int, end: int) -> list[Slot]:
        """The slots that overlap those bytes, with offsets from `start`. Slots are in order."""
        first = bisect.bisect_right(self.slots, start, key=lambda s: s.offset + s.type.size)
        last = bisect.bisect_left(self.slots, end, key=lambda slot: slot.offset)
        return [Slot(slot.offset - start, slot.type, slot.kinds) for slot in self.slots[first:last]]

    def holds_array(self, start: int, length: int, inner: "Layout") -> bool:
        """Whether those bytes of one record have the slots of an array of `inner`."""
        if not self.slots:
            return not inner.slots
        if start + length > self.size or length % inner.size:
            return False
        found = self.slots_between(start, start + length)
        return len(found) == length // inner.size * len(inner.slots) and found == [
            Slot(record + slot.offset, slot.type, slot.kinds)
            for record in range(0, length if inner.slots else 0, inner.size)
            for slot in inner.slots
        ]


class Access(enum.IntEnum):
    """What may be done with a reference. Each allows those before it."""

    READS = 0
    WRITES = 1
    KEEPS = 2  # store it in a slot, or return it

    def __str__(self) -> str:
        return self.name.lower()
