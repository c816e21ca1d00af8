"""C types, each with an invariant that every store keeps, so that any order of stores is defined.

A pointer's invariant says how many elements follow it, whether it may be null, and how soon its
target may end.
"""

from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto

from facade.core.types import Int, Range
from tests.differential.expressions import c_name


class Life(IntEnum):
    STATIC = 0
    COMMAND = 1  # a local of `bench`
    FRAME = 2  # a local of any function that is running
    BLOCK = 3  # its address is never taken


class Habit(Enum):
    """How a number is written."""

    FREE = auto()
    INDEX = auto()  # stays within its range
    CREEPING = auto()  # moves by constants, and wraps now and then
    FIXED = auto()  # only ever initialised


@dataclass(frozen=True)
class Number:
    type: Int
    habit: Habit = Habit.FREE
    first_values: Range | None = None

    @property
    def range(self):
        return self.first_values if self.habit in (Habit.INDEX, Habit.FIXED) else self.type.range


@dataclass(frozen=True)
class Row:
    item: "Shape"
    length: int


@dataclass(frozen=True, eq=False)
class Pointer:
    target: "Shape"
    room: int = 1
    is_const: bool = False
    is_nullable: bool = False
    life: Life = Life.STATIC
    most_targets: int | None = None


@dataclass(frozen=True, eq=False)
class Span:
    """A struct of the pointer `at`, and either the pointer `end` or the count `left`."""

    name: str
    start: Pointer
    count_type: Int | None


@dataclass(eq=False)
class Record:
    name: str
    fields: dict[str, "Shape"] = field(default_factory=dict)


@dataclass(eq=False)
class Signature:
    """A recursive one has a last parameter `depth`, which is not listed."""

    name: str
    result: "Shape"
    parameters: list["Shape"]
    functions: list[str]
    is_recursive: bool
    iterations: int | None = None  # known once all its functions are written


@dataclass(frozen=True)
class Callback:
    signature: Signature
    is_nullable: bool


Shape = Number | Row | Pointer | Span | Record | Callback


@dataclass(frozen=True)
class Place:
    """An lvalue. `life` is that of its storage."""

    text: str
    shape: Shape
    life: Life
    is_writable: bool = True
    is_local: bool = False  # a variable of this function, reached by name

    def __str__(self):
        return self.text

    @property
    def accepts(self):
        """Only a function's own variables may be given what points into its frame."""
        return life_of(self.shape) if self.is_local else min(life_of(self.shape), Life.COMMAND)

    def member(self, name):
        is_followed = self.text.startswith("(*") and self.text.endswith(")")
        return f"{self.text[2:-1]}->{name}" if is_followed else f"{self}.{name}"


def is_plain(shape):
    return isinstance(shape, Number) and shape.habit is Habit.FREE


def life_of(shape):
    """The shortest life of what a value points to."""
    match shape:
        case Pointer(life=life) | Span(start=Pointer(life=life)):
            return life
        case Row(item):
            return life_of(item)
        case Record(fields=fields):
            return max(map(life_of, fields.values()))
    return Life.STATIC


def size_of(shape):
    match shape:
        case Number(type):
            return type.size
        case Row(item, length):
            return size_of(item) * length
        case Pointer():
            return 7
        case Span(count_type=count_type):
            return 7 + (count_type.size if count_type else 7)
        case Record(fields=fields):
            return sum(map(size_of, fields.values()))
    return 2


def may_be_zero(shape):
    match shape:
        case Number():
            return shape.range.low <= 0
        case Row(item):
            return may_be_zero(item)
        case Record(fields=fields):
            return all(map(may_be_zero, fields.values()))
        case Span():
            return True
    return shape.is_nullable


def declaration(shape, declarator, is_const=False):
    qualified = "const " * is_const + declarator
    match shape:
        case Number(type):
            return f"{c_name(type)} {qualified}".rstrip()
        case Row(item, length):
            return declaration(item, f"{declarator}[{length}]", is_const)
        case Pointer(target):
            return declaration(target, f"*{qualified}", shape.is_const)
        case Callback(signature):
            return f"{signature.name} *{qualified}"
    return f"struct {shape.name} {qualified}".rstrip()


def parts(place, index):
    """A place, and its members and elements. `index` gives a subscript below a length."""
    yield place
    match place.shape:
        case Record(fields=fields):
            inner = [(place.member(name), shape) for name, shape in fields.items()]
        case Row(item, length):
            inner = [(f"{place}[{index(length)}]", item)]
        case _:
            inner = []
    for text, shape in inner:
        yield from parts(Place(text, shape, place.life, place.is_writable, place.is_local), index)
