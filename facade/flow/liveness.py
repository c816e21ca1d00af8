"""Which variables are live where, in any graph of blocks.

A set of variables is an integer with a bit for each. So a variable costs next to nothing in the
blocks that it only passes through.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from facade.flow.orders import Node, Successors, iterate, predecessors

Variable = TypeVar("Variable", bound=Hashable)


@dataclass
class Accesses(Generic[Variable]):
    """What one block does."""

    read_first: dict[Variable, None]  # before any write
    written: dict[Variable, None]

    @classmethod
    def of(
        cls, steps: Iterable[tuple[Iterable[Variable], Iterable[Variable]]]
    ) -> "Accesses[Variable]":
        """Each step reads some variables, and then writes some."""
        found = cls({}, {})
        for read, written in steps:
            found.read_first |= {item: None for item in read if item not in found.written}
            found.written |= dict.fromkeys(written)
        return found


class Liveness(Generic[Node, Variable]):
    def __init__(
        self, successors: Successors[Node], accesses: Mapping[Node, Accesses[Variable]]
    ) -> None:
        """`accesses` has every block, best in the order of the code."""
        self._variables: list[Variable] = []
        self._numbers: dict[Variable, int] = {}
        self.add_bits(item for own in accesses.values() for item in own.read_first)
        self.written = {block: self.mask(own.written) for block, own in accesses.items()}
        self.live_in = {block: self.mask(own.read_first) for block, own in accesses.items()}
        self.live_out = dict.fromkeys(accesses, 0)
        self._predecessors = predecessors(accesses, successors)
        iterate(list(reversed(self.live_in)), self._visit)

    def add_bits(self, variables: Iterable[Variable]) -> None:
        """At first only those have one that outlive a block. A mask leaves out the others."""
        for variable in variables:
            if variable not in self._numbers:
                self._numbers[variable] = len(self._variables)
                self._variables.append(variable)

    def mask(self, variables: Iterable[Variable]) -> int:
        return sum(1 << self._numbers[item] for item in set(variables) if item in self._numbers)

    def members(self, mask: int) -> Iterator[Variable]:
        while mask:
            lowest = mask & -mask
            yield self._variables[lowest.bit_length() - 1]
            mask ^= lowest

    def _visit(self, block: Node) -> Iterator[Node]:
        self.live_in[block] |= self.live_out[block] & ~self.written[block]
        for before in self._predecessors[block]:
            if self.live_in[block] & ~self.live_out[before]:
                self.live_out[before] |= self.live_in[block]
                yield before
