"""What the analysis has found. It holds of the graphs as they were, and for all runs."""

from collections import ChainMap
from dataclasses import dataclass, field
from typing import NamedTuple

from facade.core.model import Const
from facade.tools.inference.memory import Memory
from facade.tools.inference.state import Content
from facade.tools.ssa import pointers
from facade.tools.ssa.graph import Block, Edge, Graph, Node, Value
from facade.tools.ssa.intervals import Interval
from facade.tools.ssa.pointers import Pointer, Region


class Access(NamedTuple):
    """A read or a write of memory."""

    pointer: Pointer
    displacement: int
    sizes: Interval
    bytes: int  # all that it may reach

    def part(self, first: int, count: int) -> int:
        """Some of the bytes of each value."""
        inside = pointers.inside(self.pointer, self.displacement, self.sizes.low)
        return pointers.bytes_reached(inside, self.displacement + first, Interval.exactly(count))

    @property
    def is_inside(self) -> bool:
        """Whether it passes its check of bounds in every run."""
        return pointers.is_inside(self.pointer, self.displacement, self.sizes.high)

    def traps_alike_with(self, size: int) -> bool:
        """Whether an access of just its first bytes would pass the same checks."""
        return all(
            span.is_exact and not offsets.within(end - self.sizes.high + 1, end - size)
            for span, (_, offsets) in self.pointer.items()
            for end in [span.length - self.displacement]
        )


@dataclass
class Facts:
    """A node, an edge or a return that is missing is one that no run reaches.

    More may be known of a value where it is used than where it was computed.
    """

    memory: Memory = field(default_factory=Memory)
    values: dict[Node, Content] = field(default_factory=dict)
    operands: dict[Node, list[Content]] = field(default_factory=dict)
    arguments: dict[Edge, list[Content]] = field(default_factory=dict)
    returned: dict[Block, Content] = field(default_factory=dict)
    stored: dict[Node, Content] = field(default_factory=dict)  # by the time that it can be read
    reads: dict[Node, Access] = field(default_factory=dict)
    writes: dict[Node, Access] = field(default_factory=dict)
    # Of each function by its name, with all that it calls:
    regions: dict[str, ChainMap[str, Region]] = field(default_factory=dict)  # that it can name
    results: dict[str, Content] = field(default_factory=dict)
    read_by: dict[str, int] = field(default_factory=dict)
    written_by: dict[str, int] = field(default_factory=dict)

    def interval(self, value: Value) -> Interval | None:
        if isinstance(value, Const):
            return Interval.exactly(value.value)
        found = self.values.get(value) if isinstance(value, Node) else None
        return found if isinstance(found, Interval) else None

    def operand(self, node: Node, position: int) -> Interval | None:
        found = self.operands[node][position] if node in self.operands else None
        return found if isinstance(found, Interval) else None

    def pointer(self, graph: Graph, reference: Value) -> Pointer | None:
        if item := graph.object(reference):
            return pointers.whole(self.regions[graph.name][item.name])
        found = self.values.get(reference) if isinstance(reference, Node) else None
        return found if isinstance(found, dict) else None

    def frame(self, graph: Graph) -> list[Region]:
        return list(self.regions[graph.name].maps[0].values())
