"""The private functions that a module gains. There is one for each job and each case of it."""

import contextlib
import itertools
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

from facade.core.model import CARD, Const, Function, Operand, Role, Symbol
from facade.core.types import DATA, Int, Type
from facade.tools.body import Body, at, count

NULL = Const(0, DATA)


# It is given a body, its case and its parameters.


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

    def call(
        self,
        caller: Body,
        result: Type | None,
        write: Callable[..., None],
        case: Hashable,
        *arguments: tuple[Operand, Type],
        is_large: bool = False,
    ) -> Operand:
        """`write` makes the function for a `case`. It is given a body, that, and the parameters."""
        values, types = zip(*arguments, strict=True)
        key = write, case, types, caller.is_volatile
        if key not in self._made:
            body, name = Body(caller.source), f"_{write.__name__}.{next(self._numbers)}"
            parameters = list(map(body.variable, types))
            with body.accessing(caller.is_volatile):
                write(body, case, *parameters)
            self.functions.append(body.function(name, Role.PRIVATE, parameters, result))
            self._made[key] = Symbol(name)
            self.large += [name] * is_large
        return caller.call(result, self._made[key], *values) or NULL


def trap_as_null(body: Body) -> None:
    body.perform(CARD, "nonnull", Const(0, Int.U8))


@contextlib.contextmanager
def unless(body: Body, a: Operand, comparison: str, b: Operand) -> Iterator[None]:
    """The code that is written meanwhile is skipped if the comparison holds."""
    body.jump_when(a, comparison, b, skipped := body.new_label())
    yield
    body.label(skipped)


def part_of(body: Body, pointer: Operand, start: int, size: int) -> Operand:
    return body.invoke(DATA, pointer, "slice", at(start), count(size))


def room_of(body: Body, pointer: Operand) -> Operand:
    return body.invoke(Int.U16, body.invoke(Int.I16, pointer, "room"), "copy")


def distance(body: Body, pointer: Operand, origin: Operand) -> Operand:
    return body.invoke(Int.U16, body.invoke(Int.I16, pointer, "-", origin), "copy")


def last_byte(body: Body, pointer: Operand) -> Operand:
    """A pointer may be outside its object, but the last byte that it reaches is inside."""
    steps = body.invoke(Int.I16, body.invoke(Int.I16, pointer, "room"), "-", at(1))
    return body.invoke(DATA, pointer, "+", steps)


@contextlib.contextmanager
def if_inside(body: Body, byte: Operand, whole: Operand) -> Iterator[Operand]:
    """Gives the byte's index. Equal references are in the same memory."""
    index = distance(body, byte, whole)
    with (
        unless(body, index, ">=", room_of(body, whole)),
        unless(body, byte, "!=", body.invoke(DATA, whole, "+", index)),
    ):
        yield index
