"""What a module claims that a function does, and in what order."""

import enum
from dataclasses import dataclass

START = 0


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
    labels: tuple[tuple[str, int], ...]  # the state at each where ways meet, unless it is START
    end: int
