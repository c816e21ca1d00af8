"""What the analysis has found. It holds of the graphs as they were, and for all runs."""

from dataclasses import dataclass, field
from typing import NamedTuple

from facade.core.model import Const
from facade.tools.inference.contents import Content
from facade.tools.ssa import pointers
from facade.tools.ssa.graph import Edge, Graph, Node, Value
from facade.tools.ssa.intervals import Interval
from facade.tools.ssa.pointers import Pointer, Region


class Access(NamedTuple):
    """A read or a write of memory."""

    pointer: Pointer
    displacement: int
    sizes: Interval

    def bytes(self, first: int = 0, count: int | None = None) -> int:
        """All that it may reach, or some of the bytes of each value."""
        if count is None:
            return pointers.bytes_reached(self.pointer, self.displacement, self.sizes)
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
    """A node or an edge that is missing is one that no run reaches."""

    values: dict[Node, Content] = field(default_factory=dict)
    operands: dict[Node, tuple[Interval, Interval]] = field(default_factory=dict)  # where it runs
    distances: dict[Node, Interval] = field(default_factory=dict)  # by which a reference is moved
    passes: dict[Node, bool] = field(default_factory=dict)  # whether its condition always holds
    edges: set[Edge] = field(default_factory=set)
    results: dict[Graph, Content] = field(default_factory=dict)
    reads: dict[Node, Access] = field(default_factory=dict)
    writes: dict[Node, Access] = field(default_factory=dict)
    statics: dict[str, Region] = field(default_factory=dict)
    locals: dict[Graph, dict[str, Region]] = field(default_factory=dict)
    read_by: dict[Graph, int] = field(default_factory=dict)  # with all that it calls
    written_by: dict[Graph, int] = field(default_factory=dict)
    entry_points: list[Graph] = field(default_factory=list)  # which have callers that are not seen
    escaped: int = 0  # the bytes that code which is not seen may read and write

    def interval(self, value: Value) -> Interval | None:
        if isinstance(value, Const):
            return Interval.exactly(value.value)
        found = self.values.get(value) if isinstance(value, Node) else None
        return found if isinstance(found, Interval) else None
