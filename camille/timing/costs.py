"""A bound on time, in a form that stays true when an extension that is called is replaced."""

from dataclasses import dataclass

import msgspec

from facade.core.errors import Source

NEW_LINE = ""  # among the uses: one of the kernel's lines, for stores to persistent memory
_MOST_BITS = 62


class Cost(msgspec.Struct, array_like=True, frozen=True):
    """Cycles, and the most uses of each thing whose price is settled later."""

    cycles: int = 0
    uses: dict[str, int] = {}  # of new lines, and by their symbols of other extensions' functions

    def __add__(self, other: "Cost") -> "Cost":
        added = {name: self.uses.get(name, 0) + count for name, count in other.uses.items()}
        return Cost(self.cycles + other.cycles, self.uses | added if added else self.uses)

    def __mul__(self, times: int) -> "Cost":
        return Cost(self.cycles * times, {name: n * times for name, n in self.uses.items()})

    def __or__(self, other: "Cost") -> "Cost":
        """No less than either."""
        raised = {name: n for name, n in other.uses.items() if n > self.uses.get(name, -1)}
        return Cost(max(self.cycles, other.cycles), self.uses | raised if raised else self.uses)

    def checked(self) -> "Cost":
        """A record could keep no more, and no card would live to see the end."""
        if max([self.cycles, *self.uses.values()]) >> _MOST_BITS:
            raise UnboundedError(f"counts that multiply to more than 2^{_MOST_BITS} cycles", None)
        return self

    @property
    def callees(self) -> dict[str, int]:
        return {name: count for name, count in self.uses.items() if name != NEW_LINE}


class Times(msgspec.Struct, array_like=True, frozen=True):
    """What a record keeps."""

    offered: dict[str, Cost | str]  # of each function in the interface, or what prevents a bound
    dependent: dict[str, Cost]  # of the hooks and exports that call other extensions


@dataclass(frozen=True)
class Obstacle:
    """Why there is no bound."""

    cause: str
    source: Source | None

    def __str__(self) -> str:
        return f"{self.cause} at {self.source}" if self.source else self.cause


class UnboundedError(Exception):
    def __init__(self, cause: str, source: Source | None) -> None:
        self.obstacle = Obstacle(cause, source)
