"""The private functions that a module gains. There is one for each job and each case of it."""

import itertools
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from facade.core.model import (
    CARD,
    Const,
    Declaration,
    Function,
    Operand,
    Parameter,
    Return,
    Role,
    Symbol,
)
from facade.core.types import DATA, Int, Type
from facade.tools.body import Body, at

NULL = Const(0, DATA)

# It is given a body, its case and its parameters.
Writer = Callable[..., None]


@dataclass(frozen=True)
class Objects:
    """Those that a pointer may be in."""

    statics: tuple[str, ...]
    has_locals: bool

    @property
    def is_single(self) -> bool:
        return len(self.statics) == 1 and not self.has_locals


class Helpers:
    def __init__(self) -> None:
        self.functions: list[Function] = []
        self.large: list[str] = []  # a copy of one at each call would take far too much room
        self._made: dict[Hashable, Symbol] = {}
        self._numbers = itertools.count(1)

    def get(
        self,
        caller: Body,
        write: Writer,
        case: Hashable,
        types: list[Type],
        result: Type | None,
        is_large: bool = False,
    ) -> Symbol:
        key = write, case, tuple(types), caller.is_volatile
        if key not in self._made:
            body, name = Body(caller.source), f"_{write.__name__}.{next(self._numbers)}"
            given = [body.variable(type) for type in types]
            with body.accessing(caller.is_volatile):
                write(body, case, *given)
            parameters = tuple(Parameter(v.name, body.variables.pop(v.name)) for v in given)
            variables = tuple(Declaration(*item) for item in body.variables.items())
            contents = variables, (), tuple(body.code), caller.source
            self.functions.append(Function(name, Role.PRIVATE, parameters, result, *contents))
            self._made[key] = Symbol(name)
            self.large += [name] * is_large
        return self._made[key]


def give(body: Body, value: Operand | None) -> None:
    body.code.append(Return(value, body.source))


def trap_as_null(body: Body) -> None:
    body.perform(CARD, "nonnull", Const(0, Int.U8))


def room_of(body: Body, pointer: Operand) -> Operand:
    return body.invoke(Int.U16, body.invoke(Int.I16, pointer, "room"), "copy")


def distance(body: Body, pointer: Operand, origin: Operand) -> Operand:
    return body.invoke(Int.U16, body.invoke(Int.I16, pointer, "-", origin), "copy")


def last_byte(body: Body, pointer: Operand) -> Operand:
    """A pointer may be outside its object, but the last byte that it reaches is inside."""
    steps = body.invoke(Int.I16, body.invoke(Int.I16, pointer, "room"), "-", at(1))
    return body.invoke(DATA, pointer, "+", steps)


def index_in(body: Body, byte: Operand, whole: Operand, otherwise: str) -> Operand:
    """Jumps unless the byte is one of `whole`'s. Equal references are in the same memory."""
    index = distance(body, byte, whole)
    body.jump_when(index, ">=", room_of(body, whole), otherwise)
    body.jump_when(byte, "!=", body.invoke(DATA, whole, "+", index), otherwise)
    return index
