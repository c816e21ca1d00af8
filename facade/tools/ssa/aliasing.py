"""Which memory an access reaches, as far as the graph shows it."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

from facade.core import limits
from facade.core.model import Const
from facade.core.types import DATA, Int, Kind, RefType
from facade.operations import DERIVING
from facade.tools.access import WRITTEN_OPERAND
from facade.tools.ssa import pointers
from facade.tools.ssa.graph import Graph, Named, Node, Value, constant
from facade.tools.ssa.intervals import ANY, Interval
from facade.tools.ssa.pointers import Pointer
from facade.tools.ssa.ranges import Ranges

_MOST_ROOTS = 16  # a reference with more is taken for an unknown one, and so is its own root
_MOST_TRACED = 64


class Location(NamedTuple):
    """Bytes at a constant distance from a reference. The size of the largest object is any."""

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


def arguments_of(graph: Graph) -> dict[Value, list[Value]]:
    """What the edges pass to each parameter of a block."""
    found: dict[Value, list[Value]] = {}
    for edge in (edge for block in graph.blocks for edge in block.exit.edges):
        for parameter, argument in zip(edge.target.parameters, edge.arguments, strict=True):
            found.setdefault(parameter, []).append(argument)
    return found


class Roots:
    """The objects or unknown references that each reference comes from."""

    def __init__(self, graph: Graph, ranges: Ranges | None = None) -> None:
        self.graph = graph
        self._distances = ranges.known if ranges else {}
        self._arguments = arguments_of(graph)
        self._found: dict[Value, set[Value]] = {}
        self._pointers: dict[Value, Pointer | None] = {}
        self._depth = 0
        self._bytes: dict[Location | Value, int] = {}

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

    def pointer(self, reference: Value) -> Pointer | None:
        """Where the analysis of the whole program says that it points, if that has been run."""
        if self.graph.reach and reference not in self._pointers and self._depth < _MOST_TRACED:
            self._pointers[reference] = None  # for one that is made of itself, round a loop
            self._depth += 1
            self._pointers[reference] = self._derived(reference, self.graph.reach)
            self._depth -= 1
        return self._pointers.get(reference)

    def _derived(self, reference: Value, reach: pointers.Reach) -> Pointer | None:
        if isinstance(reference, Const):
            return pointers.NULL
        if isinstance(reference, Named):
            region = reach.regions.get(reference.name)
            is_same = region and region.item is self.graph.object(reference)
            return pointers.whole(region) if region and is_same else None
        if reference in reach.parameters:
            return reach.parameters[reference]
        if reference.method == "call" and isinstance(callee := reference.operands[0], Named):
            return None if callee.is_foreign else reach.results.get(callee.name)
        if reference.method == "load" and not reference.is_volatile:
            record = self.pointer(reference.operands[0])
            return (record and reach.held(record, constant(reference.operands[1]) or 0)) or None
        if reference.method == "slice" and (base := self.pointer(reference.operands[0])):
            start, length = (constant(operand) for operand in reference.operands[1:])
            lengths = ANY[Int.U16] if length is None else Interval.exactly(length)
            return pointers.sliced(base, start or 0, lengths)
        origins = self._origins(reference)
        if reference in origins:
            return None
        if reference.method in ("+", "step") and reference.operands[0] in origins:
            base = self.pointer(reference.operands[0])
            is_step = reference.method == "step"
            return base and pointers.moved(base, self._distance(reference, reach), not is_step)
        found: Pointer = {}
        for origin in origins:
            if (base := self.pointer(origin)) is None:
                return None
            found = pointers.joined(found, pointers.moved(base, ANY[Int.I16]))
        return found

    def _origins(self, reference: Value) -> set[Value]:
        """The references whose spans it may have."""
        seen: set[Value] = set()
        waiting, found = [reference], set()
        while waiting and len(seen) < _MOST_TRACED:
            if (value := waiting.pop()) in seen:
                continue
            seen.add(value)
            if value in self._arguments:
                waiting += self._arguments[value]
            elif isinstance(value, Node) and value.method in ("copy", "+", "step", "when"):
                waiting.append(value.operands[0])
            else:
                found.add(value)
        return {reference} if waiting else found

    def _distance(self, node: Node, reach: pointers.Reach) -> Interval:
        assert isinstance(node.type, RefType)
        index, unit = node.operands[1], reach.layouts[node.type.layout].size
        if isinstance(index, Const):
            return Interval.exactly(index.value * unit)
        known = self._distances.get(node)
        return (Interval.of(*known) if known else ANY[Int.I16]).times(unit)

    def bytes_of(self, place: Location | Value) -> int:
        """The mask of those bytes, or of all that a reference can reach. It is -1 if not known."""
        if place not in self._bytes:
            pointer = self.pointer(place.base if isinstance(place, Location) else place)
            if pointer is None or self.graph.reach is None:
                return -1
            if isinstance(place, Location):
                least = 1 if place.size == limits.MAX_OBJECT_SIZE else place.size
                mask = pointers.bytes_reached(pointer, place.start, Interval.of(least, place.size))
            else:
                mask = pointers.bytes_spanned(pointer)
            self._bytes[place] = self.graph.reach.with_escaped(mask)
        return self._bytes[place]

    def bytes_of_call(self, call: Node, is_written: bool) -> int:
        """The mask of what an opaque node may write, or read."""
        reach, callee = self.graph.reach, call.operands[0]
        if reach is None or not isinstance(callee, Named) or callee.is_foreign:
            return -1
        masks = reach.written_by if is_written else reach.read_by
        return reach.with_escaped(masks[callee.name]) if callee.name in masks else -1

    def may_alias(self, a: Value, b: Value) -> bool:
        if not self.bytes_of(a) & self.bytes_of(b):
            return False
        if not self.kinds(a) & self.kinds(b) & ~Kind.CONSTANT:
            return False
        return any(self._may_be(x, y) for x in self.of(a) for y in self.of(b))

    def may_overlap(self, a: Location, b: Location) -> bool:
        if isinstance(a.base, Named) and isinstance(b.base, Named):
            return a.base.name == b.base.name and a.overlaps(b)
        if a.base == b.base:
            return a.overlaps(b)
        return bool(self.bytes_of(a) & self.bytes_of(b)) and self.may_alias(a.base, b.base)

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
            is_written = self.bytes_of_call(node, is_written=True) & self.bytes_of(location)
            return bool(is_written) and self.kinds(location.base) is not Kind.CONSTANT
        if node.method == "store":
            return self.may_overlap(location_of(node), location)
        written = written_reference(node)
        return written is not None and self.may_alias(written, location.base)
