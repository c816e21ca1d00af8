"""C's types, with avr-gcc's sizes: nothing needs alignment; `int` and `short` are one type."""

import dataclasses
import functools
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

from facade.core import limits
from facade.core.model import Operand
from facade.core.types import DATA, Access, Does, InstanceType, Int, Kind, Range
from facade.tools.c.source import Node, refuse


@dataclass(frozen=True)
class CType:
    is_const: bool = field(default=False, kw_only=True, compare=False)
    is_volatile: bool = field(default=False, kw_only=True, compare=False)

    @property
    def size(self) -> int | None:
        """None for a type that is incomplete."""
        return None

    @property
    def has_slots(self) -> bool:
        """Whether it is or holds a pointer that a layout describes."""
        element = innermost(self)
        return (
            element.definition.has_slots
            if isinstance(element, Record)
            else isinstance(element, Pointer)
        )

    @property
    def parts(self) -> tuple["CType", ...]:
        """The types that it is derived from."""
        return ()

    @functools.cached_property
    def part_count(self) -> int:
        return 1 + sum(part.part_count for part in self.parts)

    @property
    def holds_volatile(self) -> bool:
        """Whether it is volatile, or any of its elements or members."""
        element = innermost(self)
        return element.is_volatile or (
            isinstance(element, Record) and element.definition.holds_volatile
        )

    def qualified(self, is_const: bool, is_volatile: bool) -> Self:
        """With these qualifiers beside its own."""
        if not (is_const or is_volatile):
            return self
        return dataclasses.replace(
            self, is_const=self.is_const or is_const, is_volatile=self.is_volatile or is_volatile
        )

    def qualified_as(self, other: "CType") -> Self:
        return self.qualified(other.is_const, other.is_volatile)

    def __str__(self) -> str:
        return _spelling(self, "")


@dataclass(frozen=True)
class Void(CType):
    """`origin` is where it is written, which tells one `void *` from another."""

    origin: Hashable = field(default=None, compare=False)


@dataclass(frozen=True)
class Unsupported(CType):
    """A header may name it, and a struct have room for it. A program that uses it is refused."""

    name: str
    cause: str

    @property
    def size(self) -> int:
        """That of avr-gcc's `float`, and by default of its `double`."""
        return 4


@dataclass(frozen=True)
class Integer(CType):
    """`width` is that of a bit-field wider than `int`, at which avr-gcc's arithmetic wraps.
    `variant` is "char" for the plain one, "short", or an enum's name. Only `_Generic` reads it."""

    kind: Int
    is_bool: bool = False
    width: int | None = None
    variant: str = field(default="", compare=False)

    @property
    def bits(self) -> int:
        return self.width or self.kind.bits

    def wrap(self, number: int) -> int:
        return Range.of_bits(self.bits, self.kind.signed).wrap(number)

    @property
    def size(self) -> int:
        return self.kind.size


@dataclass(frozen=True)
class BitField(CType):
    """`width` bits, from bit `shift` of the member's first byte upwards."""

    declared: Integer
    shift: int
    width: int

    @property
    def size(self) -> int:
        """The bytes that it touches."""
        return (self.shift + self.width + 7) // 8

    @property
    def promoted(self) -> Integer:
        kind = self.declared.kind
        if self.width < INT.kind.bits:
            return INT
        kind = next(own for own in Int if own.signed == kind.signed and own.bits >= self.width)
        return Integer(kind, width=self.width if self.width < kind.bits else None)


@dataclass(frozen=True)
class Pointer(CType):
    target: CType

    @property
    def size(self) -> int:
        if isinstance(self.target, Instance):
            return InstanceType(self.target.of.name).size
        return 2 if isinstance(self.target, Function) else DATA.size

    @property
    def parts(self) -> tuple[CType, ...]:
        return (self.target,)


@dataclass(frozen=True)
class Rest(Pointer):
    """The type of the parameter that `...` stands for."""


@dataclass(frozen=True)
class Array(CType):
    element: CType
    length: int | None

    @property
    def size(self) -> int | None:
        return None if self.length is None else self.length * (self.element.size or 0)

    @property
    def parts(self) -> tuple[CType, ...]:
        return (self.element,)

    def qualified(self, is_const: bool, is_volatile: bool) -> Self:
        whole = super().qualified(is_const, is_volatile)
        return dataclasses.replace(whole, element=self.element.qualified(is_const, is_volatile))


@dataclass(frozen=True)
class VariableArray(Array):
    """Its `length` is None. The function that declares it has computed these, as u16."""

    count: Operand = field(compare=False)
    extent: Operand = field(compare=False)  # in bytes


@dataclass(frozen=True)
class Member:
    name: str | None  # None for an anonymous struct or union
    type: CType
    offset: int
    alignment: int = 1


@dataclass(eq=False)
class Definition:
    """Of a struct or a union. It has no members and no size until it is complete."""

    tag: str | None
    is_union: bool
    alias: str | None = None  # the typedef that names one without a tag
    origin: tuple[object, Node] = (None, None)  # the file and the specifier that define it
    members: list[Member] = field(default_factory=list)
    size: int | None = None
    has_slots: bool = False
    holds_pointers: bool = False  # in slots, or among plain bytes
    holds_volatile: bool = False
    alignment: int = 1
    depth: int = 0  # of the structs and arrays in it
    shape: Hashable = None  # what definitions in two files have in common if they are of one type
    # For each member's name, the indexes that lead to it through anonymous members.
    paths: dict[str, tuple[int, ...]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Record(CType):
    definition: Definition

    @property
    def size(self) -> int | None:
        return self.definition.size

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Record):
            return False
        a, b = self.definition, other.definition
        return a.tag == b.tag and a.shape == b.shape

    def __hash__(self) -> int:
        return hash(self.definition.tag)


@dataclass(eq=False)
class Class:
    """What the files of a module know of a class, between them."""

    name: str
    parent: "Class | None"
    extension: str  # that it is public in, if any
    is_counted: bool
    kinds: Kind
    node: Node
    is_own: bool
    fields: Record | None = None
    methods: dict[str, str] = field(default_factory=dict)  # the symbol for each selector

    @property
    def ancestry(self) -> list["Class"]:
        """The class, and then its parents."""
        return [self, *(self.parent.ancestry if self.parent else ())]

    def has_field(self, name: str) -> bool:
        return self.fields is not None and name in self.fields.definition.paths

    def with_method(self, selector: str) -> "Class | None":
        return next((item for item in self.ancestry if selector in item.methods), None)


@dataclass(frozen=True)
class Instance(CType):
    """It has no size, since a subclass's may stand in its place."""

    of: Class


@dataclass(frozen=True)
class Function(CType):
    result: CType
    parameters: tuple[CType, ...]
    has_prototype: bool = field(default=True, compare=False)
    does: Does = Does.ALL

    @property
    def parts(self) -> tuple[CType, ...]:
        return (self.result, *self.parameters)

    @property
    def is_variadic(self) -> bool:
        return any(isinstance(type, Rest) for type in self.parameters)


VOID = Void()
VOID_POINTER = Pointer(VOID)
BOOL = Integer(Int.U8, is_bool=True)
CHAR, UCHAR = Integer(Int.I8), Integer(Int.U8)
PLAIN_CHAR = Integer(Int.I8, variant="char")
INT, UINT = Integer(Int.I16), Integer(Int.U16)
LONG, ULONG = Integer(Int.I32), Integer(Int.U32)
LLONG, ULLONG = Integer(Int.I64), Integer(Int.U64)


def _spelling(type: CType, declarator: str) -> str:
    """As in a cast."""
    match type:
        case Rest():
            return "..."
        case Pointer(Array() | Function() as target):
            return _spelling(target, f"(*{declarator})")
        case Pointer(target):
            return _spelling(target, f"*{declarator}")
        case Array(element, length):
            return _spelling(element, f"{declarator}[{'' if length is None else length}]")
        case Function(result, parameters):
            call = f"{declarator}({', '.join(map(str, parameters)) or 'void'})"
            mark = "" if type.does is Does.ALL else f"CAMILLE_DOES({type.does.words}) "
            return mark + _spelling(result, call)
        case Integer(kind, is_bool):
            name = "bool" if is_bool else f"{'' if kind.signed else 'u'}int{kind.bits}_t"
        case BitField(declared, _, width):
            name = f"{declared} : {width}"
        case Record(Definition(tag, is_union, alias)):
            keyword = "union" if is_union else "struct"
            name = f"{keyword} {tag}" if tag else alias or f"{keyword} {{...}}"
        case Instance(class_):
            name = f"struct {class_.name}"
        case _:
            name = type.name if isinstance(type, Unsupported) else "void"
    return f"{name}{'' if declarator[:1] in '[' else ' '}{declarator}"


def definition_of(type: CType) -> Definition:
    assert isinstance(type, Record)
    return type.definition


def innermost(type: CType) -> CType:
    return innermost(type.element) if isinstance(type, Array) else type


def class_in(type: CType) -> Class | None:
    """Of an instance, or of an array of them."""
    element = innermost(type)
    return element.of if isinstance(element, Instance) else None


def class_at(type: CType) -> Class | None:
    """Of what a pointer points to."""
    return (
        type.target.of if isinstance(type, Pointer) and isinstance(type.target, Instance) else None
    )


def alignment_of(type: CType) -> int:
    element = innermost(type)
    return element.definition.alignment if isinstance(element, Record) else 1


def depth_of(type: CType) -> int:
    if isinstance(type, Array):
        return 1 + depth_of(type.element)
    return type.definition.depth if isinstance(type, Record) else 0


def promoted(type: Integer) -> Integer:
    return INT if type.size < INT.size else Integer(type.kind, width=type.width)


def common_type(a: Integer, b: Integer) -> Integer:
    """The usual arithmetic conversions: the wider wins, and between equals the unsigned."""
    return max(promoted(a), promoted(b), key=lambda type: (type.bits, not type.kind.signed))


def pointers_in(type: CType, offset: int = 0) -> Iterator[tuple[int, Pointer]]:
    """Each pointer in an object of this type, with its offset."""
    match type:
        case Pointer():
            yield offset, type
        case Array(element, length) if element.has_slots:
            for index in range(length or 0):
                yield from pointers_in(element, offset + index * (element.size or 0))
        case Record(definition) if definition.has_slots:
            for member in definition.members:
                yield from pointers_in(member.type, offset + member.offset)


def with_fields(class_: Class) -> list[tuple[Class, Record]]:
    """It and its ancestors whose fields this module knows, from the top down."""
    return [(item, item.fields) for item in reversed(class_.ancestry) if item.fields]


def as_data(type: CType) -> CType:
    """What an initialiser sees: a struct of all those fields."""
    if isinstance(type, Array):
        return Array(as_data(type.element), type.length)
    if not isinstance(type, Instance):
        return type
    whole = Definition(type.of.name, is_union=False, size=0)
    for _, fields in with_fields(type.of):
        start, first = whole.size or 0, len(whole.members)
        members = fields.definition.members
        whole.members += [Member(item.name, item.type, start + item.offset) for item in members]
        for name, (index, *rest) in fields.definition.paths.items():
            whole.paths[name] = (first + index, *rest)
        whole.size = start + (fields.size or 0)
    return Record(whole)


def access_to(type: CType, is_kept: bool) -> Access:
    if not isinstance(type, Pointer) or isinstance(type.target, Function) or class_at(type):
        return Access.READS
    if is_kept:
        return Access.KEEPS
    return Access.READS if type.target.is_const else Access.WRITES


# Compatible types (C11 6.2.7)


def unqualified(type: CType) -> CType:
    return replace(type, is_const=False, is_volatile=False)


def are_compatible(a: CType, b: CType) -> bool:
    """As `_Generic` needs it. Two structs of one file are two types, however alike they are."""
    if (a.is_const, a.is_volatile) != (b.is_const, b.is_volatile):
        return False
    match a, b:
        case Integer(), Integer():
            variants = sorted((a.variant, b.variant))
            is_base_of_enum = variants[0] == "" and variants[1].startswith("enum")
            return a == b and (a.variant == b.variant or is_base_of_enum)
        case Record(Definition(origin=(file, node))), Record(other):
            return a == b and (other.origin[0] is not file or other.origin[1] is node)
        case Pointer(), Pointer():
            return are_compatible(a.target, b.target)
        case Array(), Array():
            is_as_long = a.length == b.length or None in (a.length, b.length)
            return is_as_long and are_compatible(a.element, b.element)
        case Function(), Function():
            count = None if a.has_prototype and b.has_prototype else 1
            ours, theirs = ([*map(unqualified, side.parts[:count])] for side in (a, b))
            return len(ours) == len(theirs) and all(map(are_compatible, ours, theirs))
    return a == b


def agree(a: CType, b: CType) -> bool:
    """As two declarations of one name must. Qualifiers and the variants of integers may differ."""
    match a, b:
        case Function(), Function() if a.does != b.does:
            return False
        case Function(), Function() if a.has_prototype and b.has_prototype:
            return len(a.parts) == len(b.parts) and all(map(agree, a.parts, b.parts))
        case Function(), Function():
            return agree(a.result, b.result)
        case Array(), Array():
            is_as_long = a.length == b.length or None in (a.length, b.length)
            return is_as_long and agree(a.element, b.element)
        case Pointer(), Pointer():
            return type(a) is type(b) and agree(a.target, b.target)
        case Record(), Record() if None in (a.size, b.size):
            return a.definition.tag == b.definition.tag
    return a == b


# Whether a program may use a type: at all, and as a value with a size


def usable(type: CType, node: Node) -> CType:
    if cause := refusal_of(type):
        raise refuse(node, cause)
    return type


def refusal_of(type: CType) -> str:
    """Why a program cannot use the type, if it cannot. It may still declare things with it."""
    if isinstance(type, Unsupported):
        return type.cause
    return next(filter(None, map(refusal_of, type.parts)), "")


def check_not_instance(type: CType, node: Node) -> None:
    if class_ := class_in(type):
        cause = (
            f"{class_.name} is a class: its instances are static, have no size and are never copied"
        )
        raise refuse(node, f"{cause}; use a pointer")


def size_of(type: CType, node: Node) -> int:
    check_not_instance(type, node)
    if type.size is None:
        raise refuse(node, f"the size of {type} is not known")
    if type.size > limits.MAX_OBJECT_SIZE:
        cause = f"{type} has {type.size} bytes, where the limit is {limits.MAX_OBJECT_SIZE}"
        raise refuse(node, cause)
    return type.size
