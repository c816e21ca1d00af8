"""Which memory an access reaches, as far as the graph shows it."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

from facade.model import DERIVING, Const
from facade.tools.optimiser.graph import Graph, Named, Node, Value, constant
from facade.tools.optimiser.ranges import Ranges
from facade.tools.references import WRITTEN_OPERAND
from facade.types import DATA, Int, Kind, Range

_MOST_ROOTS = 16  # a reference with more is taken for an unknown one, and so is its own root
_MOST_WIDENINGS = 16


class Location(NamedTuple):
    """Bytes at a constant distance from a reference."""

    base: Value
    start: int
    size: int

    def overlaps(self, other: "Location") -> bool:
        return self.start < other.start + other.size and other.start < self.start + self.size


def size_reached(node: Node) -> int | None:
    """By a load, a store or a slice, if it is plain to see."""
    if node.method == "slice":
        return constant(node.operands[2])
    value = node if node.method == "load" else node.operands[2]
    return value.type.size if value.type else None


def location_of(node: Node) -> Location:
    """Of a load or a store."""
    base, start = node.operands[0], constant(node.operands[1]) or 0
    if isinstance(base, Node) and base.method == "+" and (more := constant(base.operands[1])):
        base, start = base.operands[0], start + more
    return Location(base, start, size_reached(node) or 0)


def written_reference(node: Node) -> Value | None:
    position = WRITTEN_OPERAND.get(node.method)
    return None if position is None else node.operands[position]


class Roots:
    """The objects or unknown references that each reference comes from."""

    def __init__(self, graph: Graph, ranges: Ranges | None = None) -> None:
        self.graph = graph
        self._distances = ranges.known if ranges else {}
        ways_in = graph.ways_in()
        self._arguments: dict[Value, list[Value]] = {
            parameter: [edge.arguments[index] for _, edge in ways_in[block]]
            for block in graph.blocks[1:]
            for index, parameter in enumerate(block.parameters)
        }
        self._found: dict[Value, set[Value]] = {}

    def of(self, reference: Value) -> set[Value]:
        return {root for root in self.with_nulls(reference) if not isinstance(root, Const)}

    def with_nulls(self, reference: Value) -> set[Value]:
        if reference not in self._found:
            roots = self._traced([reference], self._found)
            self._found[reference] = roots if len(roots) <= _MOST_ROOTS else {reference}
        return self._found[reference]

    def of_all(self, references: Iterable[Value]) -> set[Value]:
        """Each root, however many there are."""
        return self._traced(references, {})

    def _traced(self, references: Iterable[Value], known: dict[Value, set[Value]]) -> set[Value]:
        roots: set[Value] = set()
        seen, waiting = set(), list(references)
        while waiting:
            if (value := waiting.pop()) in seen:
                continue
            seen.add(value)
            if value in known:
                roots |= known[value]
            elif value in self._arguments:
                waiting += self._arguments[value]
            elif isinstance(value, Node) and value.method in DERIVING:
                waiting.append(value.operands[0])
                if value.method == "when":
                    roots.add(Const(0, value.type or DATA))
            else:
                roots.add(value)
        return roots

    def kinds(self, reference: Value) -> Kind:
        kinds = Kind.NONE
        for root in self.of(reference):
            if item := self.graph.object(root):
                kinds |= item.kind
            elif owner := self.graph.owner_of(root):
                kinds |= owner.kinds
            else:
                kinds |= self.graph.kinds.get(root, Kind.ANY)
        return kinds

    def may_be_secret(self, reference: Value) -> bool:
        """Then what is stored there must really be read again, or the read would go unseen."""
        items = map(self.graph.object, self.of(reference))
        return any(item.is_secret if item else self._has_secrets for item in items)

    @functools.cached_property
    def _has_secrets(self) -> bool:
        return any(item.is_secret for item in self.graph.statics.values())

    def may_alias(self, a: Value, b: Value) -> bool:
        if not self.kinds(a) & self.kinds(b) & ~Kind.CONSTANT:
            return False
        return any(self._may_be(x, y) for x in self.of(a) for y in self.of(b))

    def may_overlap(self, a: Location, b: Location) -> bool:
        if isinstance(a.base, Named) and isinstance(b.base, Named):
            return a.base.name == b.base.name and a.overlaps(b)
        if a.base != b.base:
            a, b = self.widened(a), self.widened(b)
        return a.overlaps(b) if a.base == b.base else self.may_alias(a.base, b.base)

    def widened(self, location: Location) -> Location:
        """All that an indexed access may reach, from the reference that is indexed."""
        for _ in range(_MOST_WIDENINGS):
            match location.base:
                case Node("+", [base, _]) as element if element in self._distances:
                    low, high = self._distances[element]
                    reach = Range(location.start + low, location.start + location.size + high)
                    if not Int.I16.range.covers(reach):
                        return location  # the offset may wrap
                    location = Location(base, reach.low, reach.high - reach.low)
                case Node("slice", [base, Const(start), Const(length)]):
                    location = Location(base, start, length)
                case _:
                    break
        return location

    def _may_be(self, a: Value, b: Value) -> bool:
        """What a caller passed cannot point into this frame, and fields lie in no named object."""
        for one, other in ((a, b), (b, a)):
            is_local = isinstance(one, Named) and one.name in self.graph.locals
            if is_local and other in self.graph.parameters:
                return False
            if isinstance(one, Named) and self.graph.owner_of(other):
                return False
        return a == b or isinstance(a, Node) or isinstance(b, Node)

    def changes(self, node: Node, location: Location) -> bool:
        """Whether the node may write any of those bytes."""
        if node.is_opaque:
            return self.kinds(location.base) is not Kind.CONSTANT
        if node.method == "store":
            return self.may_overlap(location_of(node), location)
        written = written_reference(node)
        return written is not None and self.may_alias(written, location.base)
