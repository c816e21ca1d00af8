"""A module's proof: its claims on values, and the certificates of its functions' effects."""

import enum
from dataclasses import dataclass
from typing import NamedTuple

from facade.core.types import Access, Kind

RESULT = "result"  # the one variable of a postcondition
START = 0  # the first state of a certificate


class Part(enum.Enum):
    VALUE = "value"
    OFFSET = "off"
    LENGTH = "len"

    __hash__ = object.__hash__  # Enum's own is written in Python, and terms are keys everywhere


class Term(NamedTuple):
    variable: str
    part: Part = Part.VALUE

    def __str__(self) -> str:
        return self.variable if self.part is Part.VALUE else f"{self.part.value}({self.variable})"


Sum = tuple[tuple[int, Term], ...]


@dataclass(frozen=True, slots=True)
class Bound:
    """low <= sum <= high. So `x + c <= y` bounds `y - x` from below."""

    sum: Sum
    low: int | None
    high: int | None

    @property
    def is_range(self) -> bool:
        return len(self.sum) == 1 and self.sum[0][0] == 1

    def __str__(self) -> str:
        text = ""
        for factor, term in self.sum:
            sign = (" - " if factor < 0 else " + ") if text else ("-" if factor < 0 else "")
            text += sign + (str(term) if abs(factor) == 1 else f"{abs(factor)} * {term}")
        low, high = ("" if end is None else end for end in (self.low, self.high))
        return f"{text} in {low}..{high}"


class Place(NamedTuple):
    """Where a reference's base lies, inside a named object."""

    symbol: str
    start: int = 0


@dataclass(frozen=True, slots=True)
class Known:
    """An initialised variable. All but the name is about references."""

    name: str
    kinds: Kind = Kind.ANY
    access: Access = Access.READS
    place: Place | None = None
    like: str | None = None  # an earlier variable with the same kind, base and length


@dataclass(frozen=True, slots=True)
class Claim:
    variables: tuple[Known, ...] = ()
    bounds: tuple[Bound, ...] = ()


class Action(enum.Enum):
    RECEIVE = "receive"  # a command
    SEND = "send"  # a reply with its status word, that of a trap, or debug output
    READ = "read"  # data that is marked secret
    WRITE = "write"  # persistent or sticky data
    CHANGE = "change"  # static data, which a later command finds as it was left
    CALL = "call"
    RETURN = "return"


@dataclass(frozen=True, slots=True)
class Effect:
    action: Action
    name: str

    def __str__(self) -> str:
        return f"{self.action.value} {self.name}"


@dataclass(frozen=True, slots=True)
class Outcome:
    """Where a call leads instead, if its result is this value."""

    value: int
    state: int


@dataclass(frozen=True, slots=True)
class Transition:
    start: int
    effect: Effect
    end: int
    outcome: Outcome | None = None


@dataclass(frozen=True, slots=True)
class Behaviour:
    """An automaton whose paths from START to `end` include every run of the function."""

    transitions: tuple[Transition, ...]  # one for each effect in the code, from the top down
    skips: tuple[tuple[int, int], ...]  # moves with no effect
    labels: tuple[tuple[str, int], ...]  # the state at each where paths meet, unless it is START
    end: int
