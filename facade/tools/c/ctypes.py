"""C's types, with avr-gcc's sizes: nothing is aligned, and `int` and `short` are one type."""

import dataclasses
from dataclasses import dataclass, field
from typing import Self

from facade.types import DATA, Int


@dataclass(frozen=True)
class CType:
    is_const: bool = field(default=False, kw_only=True, compare=False)

    @property
    def size(self) -> int | None:
        """None for a type that is incomplete."""
        return None

    @property
    def has_slots(self) -> bool:
        return False

    def as_const(self) -> Self:
        return dataclasses.replace(self, is_const=True)


@dataclass(frozen=True)
class Void(CType):
    def __str__(self) -> str:
        return "void"


@dataclass(frozen=True)
class Unsupported(CType):
    """A header may name it. A program that uses it is refused."""

    cause: str


@dataclass(frozen=True)
class Integer(CType):
    kind: Int
    is_bool: bool = False

    @property
    def size(self) -> int:
        return self.kind.size

    def __str__(self) -> str:
        return "bool" if self.is_bool else f"{'' if self.kind.signed else 'u'}int{self.kind.bits}_t"


@dataclass(frozen=True)
class Pointer(CType):
    target: CType

    @property
    def size(self) -> int:
        return 2 if isinstance(self.target, Function) else DATA.size

    @property
    def has_slots(self) -> bool:
        return True

    def __str__(self) -> str:
        return f"{self.target} *"


@dataclass(frozen=True)
class Array(CType):
    element: CType
    length: int | None

    @property
    def size(self) -> int | None:
        return None if self.length is None else self.length * (self.element.size or 0)

    @property
    def has_slots(self) -> bool:
        return self.element.has_slots

    def as_const(self) -> Self:
        return dataclasses.replace(self, element=self.element.as_const(), is_const=True)

    def __str__(self) -> str:
        return f"{self.element}[{'' if self.length is None else self.length}]"


@dataclass(frozen=True)
class Member:
    name: str | None  # None for an anonymous struct or union
    type: CType
    offset: int


@dataclass(eq=False)
class Definition:
    """Of a struct or a union. It has no members until it is complete."""

    tag: str | None
    is_union: bool
    members: list[Member] | None = None
    size: int | None = None
    has_slots: bool = False

    def path_to(self, name: str) -> list[int] | None:
        """The indexes that lead to a member, through anonymous ones."""
        for index, member in enumerate(self.members or ()):
            if member.name == name:
                return [index]
            is_anonymous = member.name is None and isinstance(member.type, Record)
            if is_anonymous and (rest := definition_of(member.type).path_to(name)):
                return [index, *rest]
        return None

    @property
    def shape(self) -> tuple[object, ...]:
        """What definitions in two source files have in common if they are of one type."""
        return self.tag, self.size, *((member.name, member.offset) for member in self.members or ())


@dataclass(frozen=True, eq=False)
class Record(CType):
    definition: Definition

    @property
    def size(self) -> int | None:
        return self.definition.size

    @property
    def has_slots(self) -> bool:
        return self.definition.has_slots

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self.definition.shape == other.definition.shape

    def __hash__(self) -> int:
        return hash(self.definition.tag)

    def __str__(self) -> str:
        keyword = "union" if self.definition.is_union else "struct"
        return f"{keyword} {self.definition.tag or '{...}'}"


@dataclass(frozen=True)
class Function(CType):
    result: CType
    parameters: tuple[CType, ...]
    has_prototype: bool = field(default=True, compare=False)

    def __str__(self) -> str:
        return f"{self.result} ({', '.join(map(str, self.parameters)) or 'void'})"


VOID = Void()
BOOL = Integer(Int.U8, is_bool=True)
CHAR, UCHAR = Integer(Int.I8), Integer(Int.U8)
INT, UINT = Integer(Int.I16), Integer(Int.U16)
LONG, ULONG = Integer(Int.I32), Integer(Int.U32)


def definition_of(type: CType) -> Definition:
    assert isinstance(type, Record)
    return type.definition


def innermost(type: CType) -> CType:
    return innermost(type.element) if isinstance(type, Array) else type


def promoted(type: Integer) -> Integer:
    return INT if type.size < INT.size else Integer(type.kind)


def common_type(a: Integer, b: Integer) -> Integer:
    """The usual arithmetic conversions: the wider wins, and between equals the unsigned."""
    return max(promoted(a), promoted(b), key=lambda type: (type.size, not type.kind.signed))
