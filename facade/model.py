"""A FAÇADE module: five instructions, in functions, beside their data and their proof."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass

from facade.errors import Source
from facade.proof import Claim
from facade.types import BYTES, Access, FunctionType, Int, Kind, Layout, Type

APDU_SIZE = 265


@dataclass(frozen=True, slots=True)
class Variable:
    name: str


@dataclass(frozen=True, slots=True)
class Const:
    """An integer, or with the value 0 and another type, null."""

    value: int
    type: Type


@dataclass(frozen=True, slots=True)
class Symbol:
    """An object, a sticky array, a function, or the card."""

    name: str


Operand = Variable | Const | Symbol
CARD = Symbol("Card")


@dataclass(frozen=True, slots=True)
class Invoke:
    target: str | None
    receiver: Operand
    method: str
    arguments: tuple[Operand, ...]
    source: Source

    @property
    def operands(self) -> tuple[Operand, ...]:
        return (self.receiver, *self.arguments)


@dataclass(frozen=True, slots=True)
class Jump:
    label: str
    source: Source


@dataclass(frozen=True, slots=True)
class JumpIf:
    """Jumps unless the condition is zero."""

    condition: Operand
    label: str
    source: Source


@dataclass(frozen=True, slots=True)
class JumpList:
    """Jumps to the label that the index picks, and goes on if it picks none."""

    index: Operand
    labels: tuple[str, ...]
    source: Source


@dataclass(frozen=True, slots=True)
class Return:
    value: Operand | None
    source: Source


@dataclass(frozen=True, slots=True)
class Label:
    """A label without a claim inherits what is known at the one earlier place that leads to it."""

    name: str
    claim: Claim | None
    source: Source


Statement = Invoke | Jump | JumpIf | JumpList | Return | Label


@dataclass(frozen=True, slots=True)
class Link:
    """The first value of a slot: a function, or `length` bytes of an object from `start` on."""

    slot: int
    symbol: str
    start: int = 0
    length: int = 0
    offset: int = 0


@dataclass(frozen=True, slots=True)
class Object:
    """Memory with a name. It starts as `data` and `links`, and as zeros and nulls elsewhere."""

    name: str
    kind: Kind
    size: int
    layout: str = BYTES
    data: bytes = b""
    links: tuple[Link, ...] = ()


@dataclass(frozen=True, slots=True)
class Sticky:
    """An array of integers whose writes take effect at once and never roll back."""

    name: str
    type: Int
    values: tuple[int, ...]


class Role(enum.Enum):
    PRIVATE = "private"
    EXPORT = "export"
    SELECT = "select"
    PROCESS = "process"


@dataclass(frozen=True, slots=True)
class Declaration:
    name: str
    type: Type


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    type: Type
    access: Access = Access.READS


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    role: Role
    parameters: tuple[Parameter, ...]
    result: Type | None
    variables: tuple[Declaration, ...]
    objects: tuple[Object, ...]  # in its frame
    code: tuple[Statement, ...]
    source: Source
    requires: Claim = Claim()  # noqa: RUF009 (it is frozen)
    ensures: Claim = Claim()  # noqa: RUF009

    @property
    def type(self) -> FunctionType:
        return FunctionType(tuple(parameter.type for parameter in self.parameters), self.result)

    def variable_types(self) -> dict[str, Type]:
        declared: list[Parameter | Declaration] = [*self.parameters, *self.variables]
        return {variable.name: variable.type for variable in declared}


@dataclass(frozen=True, slots=True)
class Module:
    name: str
    functions: tuple[Function, ...] = ()
    objects: tuple[Object, ...] = ()
    stickies: tuple[Sticky, ...] = ()
    layouts: tuple[Layout, ...] = ()
    aid: bytes = b""
    is_default: bool = False

    def addresses_taken(self) -> set[str]:
        """The functions that are named other than to call them."""
        named = {link.symbol for item in self.objects for link in item.links}
        for function in self.functions:
            for statement in function.code:
                skipped = isinstance(statement, Invoke) and statement.method == "call"
                operands = operands_of(statement)[skipped:]
                named.update(operand.name for operand in operands if isinstance(operand, Symbol))
        return named & {function.name for function in self.functions}


def operands_of(statement: Statement) -> tuple[Operand, ...]:
    match statement:
        case Invoke():
            return statement.operands
        case JumpIf(operand) | JumpList(operand) | Return(operand) if operand is not None:
            return (operand,)
    return ()


def variables_read(statement: Statement) -> Iterator[str]:
    return (operand.name for operand in operands_of(statement) if isinstance(operand, Variable))


def labels_of(statement: Statement) -> tuple[str, ...]:
    match statement:
        case Jump() | JumpIf():
            return (statement.label,)
        case JumpList():
            return statement.labels
    return ()
