"""What a module does, as its checked certificate has it: all that a card's model is built from.

Its many small parts are tuples, which a card's record stores without the names of their fields.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from facade.core.errors import Source
from facade.core.model import SUPER, Role
from facade.core.proof import Effect, Outcome
from facade.core.types import FunctionType, Int, Range, Type

# What an effect may name, beside an object.
ARGUMENT = "<argument>"  # whatever the caller has lent
LOOSE = "<loose>"  # whatever any code has stored a reference to, or returned one to
STATICS = "statics"  # those that are not secret go by one name
PAGES = "pages"  # how many are free, which taking a secret's pages tells to all


class Callee(NamedTuple):
    """A function by its name, a method of a class, or else any function of some shape."""

    name: str
    selector: str | None = None
    is_super: bool = False
    is_pointer: bool = False
    extension: str = ""  # of a function that is not the caller's own

    def __str__(self) -> str:
        name = self.name if self.selector is None else f"{self.name}.{self.selector}"
        return f"{SUPER} {name}" if self.is_super else name


class Occurrence(NamedTuple):
    """An effect at its place in the code. A call also lends its callee some effects."""

    effect: Effect
    source: Source
    callee: Callee | None = None
    lent: tuple[Effect, ...] = ()


class Step(NamedTuple):
    start: int
    occurrence: Occurrence
    end: int
    outcome: Outcome | None


class FunctionSummary(NamedTuple):
    role: Role
    source: Source
    steps: tuple[Step, ...]
    skips: tuple[tuple[int, int], ...]
    end: int
    anytime: tuple[tuple[Effect, Source], ...]
    pointer_shape: str | None  # if its address is taken
    result: Range | None = None  # if it gives an integer
    shown: tuple[Effect, ...] = ()  # what the key holder reads through a reference that it gives
    is_copied: bool = False


@dataclass(frozen=True)
class Summary:
    """A private function with nothing to put in order is left out, and counts in its callers."""

    functions: dict[str, FunctionSummary]
    escaped: tuple[Effect, ...]
    secrets: tuple[str, ...]
    stored: tuple[str, ...]  # the names of all that is persistent or sticky


def event_name(function: str, role: Role) -> str:
    """A hook goes by the name that C gives it. Any reader can start one, so it must not get what a
    policy allows to an export of some name, nor escape what that asks of a hook."""
    return f"camille_{role.value}" if role.is_hook else function


def in_order(effects: Iterable[Effect]) -> tuple[Effect, ...]:
    return tuple(sorted(set(effects), key=str))


def shape_of(type: Type | None) -> str:
    """Alike for all types that may be one, whichever modules they are from."""
    if isinstance(type, FunctionType):
        parameters = ", ".join(map(shape_of, type.parameters))
        return f"code({parameters}{' ' if parameters else ''}-> {shape_of(type.result)})"
    return str(type) if isinstance(type, Int) else str(type or "void").partition("[")[0]
