"""The bounds and the offsets of all the references that flow into each slot, parameter and result.

The value sets of the whole program tell them for each use. Here they are gathered where they meet.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from facade.core.model import Link
from facade.core.types import Int, Range, RefType
from facade.tools.inference import Facts
from facade.tools.inference.state import Content
from facade.tools.packing.records import (
    Field,
    QualifiedName,
    Record,
    Records,
    field_of_link,
    is_reference,
)
from facade.tools.ssa import pointers
from facade.tools.ssa.graph import Block, Edge, ExitKind, Graph, Node, Value

OFFSETS = Int.I16.range
MOVING = ("+", "step")


class Extent(NamedTuple):
    """Bounds: bytes of an object, or of the array that the kernel passes to a function."""

    owner: str  # the function of a local or a parameter
    name: str
    start: int | None = 0
    length: int | None = None
    parameter: int | None = None  # its position

    @property
    def symbol(self) -> QualifiedName:
        return self.owner, self.name


NULL = Extent("", "<null>", length=0)
ELSEWHERE = Extent("", "<unknown>", None)

Targets = Mapping[Extent, Range]  # the offsets that a reference may have, within each of its bounds
Cell = Node | Field | Graph  # a parameter, a slot, or a function's result


def extents_of(targets: Targets) -> list[Extent]:
    return [extent for extent in targets if extent != NULL]


def extent_of_link(link: Link) -> Extent:
    return Extent("", link.symbol, link.start, link.length)


class Flows:
    """A use that no run reaches has no targets."""

    def __init__(self, records: Records, facts: Facts) -> None:
        self.records, self.facts = records, facts
        self.merges: dict[Cell, Record | None] = {}  # with the records that each points to
        self.sources: defaultdict[Cell, list[Value]] = defaultdict(list)
        self.nullable: defaultdict[Cell, list[Value]] = defaultdict(list)  # null or not, by the run
        self.used: dict[tuple[Graph, Cell], None] = {}  # with each function that has to do with it
        self.targets: defaultdict[Cell, Targets] = defaultdict(dict)
        self._loads: list[tuple[Field, Node]] = []
        for graph in records.program:
            for block in graph.blocks:
                self._note_block(graph, block)
        for symbol in records.objects:
            self._note_object(symbol)
        for held, load in self._loads:  # only they tell whether a slot is read while it is null
            known, loaded = self.targets[held], self.result(load).items()
            self._add(held, {e: at for e, at in loaded if e == NULL or e not in known})

    def result(self, node: Node) -> Targets:
        return _targets(self.facts.values.get(node))

    def operand(self, node: Node, position: int) -> Targets:
        return _targets(found[position]) if (found := self.facts.operands.get(node)) else {}

    def argument(self, edge: Edge, position: int) -> Targets:
        return _targets(found[position]) if (found := self.facts.arguments.get(edge)) else {}

    def returned(self, block: Block) -> Targets:
        return _targets(self.facts.returned.get(block))

    def stored(self, store: Node) -> Targets:
        return _targets(self.facts.stored.get(store))

    def cell_of(self, node: Node) -> Cell:
        return self.records.field_of(node) or self.records.callee(node) or node

    def _note_object(self, symbol: QualifiedName) -> None:
        record = self.records.of_object(symbol)
        for held in record.fields.values() if record else ():
            self._merge(held.root)
        for link in self.records.objects[symbol].links:
            if linked := field_of_link(record, link):
                self._add(linked, {extent_of_link(link): Range.hull(link.offset)})

    def _note_block(self, graph: Graph, block: Block) -> None:
        for node in block.nodes:
            if callee := self.records.callee(node):
                for at, parameter in enumerate(callee.parameters, 1):
                    self._flow(graph, node.operands[at], self.operand(node, at), parameter, callee)
                if isinstance(callee.result, RefType):
                    self._merge(callee)
                    self.used[graph, callee] = None
            elif held := self.records.field_of(node):
                self._merge(held)
                self.used[graph, held] = None
                if node.method == "store":
                    self._flow(graph, node.operands[2], self.stored(node), held, graph)
                else:
                    self._loads.append((held, node))
        for edge in block.exit.edges:
            for at, parameter in enumerate(edge.target.parameters):
                self._flow(graph, edge.arguments[at], self.argument(edge, at), parameter, graph)
        is_return = block.exit.kind is ExitKind.RETURN and graph.name in self.records.closed
        if is_return and block.exit.value:
            self._flow(graph, block.exit.value, self.returned(block), graph, graph)

    def _flow(self, graph: Graph, value: Value, targets: Targets, cell: Cell, home: Graph) -> None:
        if not is_reference(value):
            return
        if isinstance(cell, Node):
            self.merges[cell] = self.records.of_value(home, cell)
        else:
            self._merge(cell)
        self.sources[cell].append(value)
        if NULL in targets and len(targets) > 1:
            self.nullable[cell].append(value)
        self.used |= dict.fromkeys(((graph, cell), (home, cell)))
        self._add(cell, targets)

    def _merge(self, cell: Field | Graph) -> None:
        if isinstance(cell, Graph):
            self.merges[cell] = self.records.of_result(cell)
        else:
            self.merges[cell] = self.records.pointee(cell)

    def _add(self, cell: Cell, targets: Targets) -> None:
        self.targets[cell] = _union([*self.targets[cell].items(), *targets.items()])


def _targets(content: Content) -> Targets:
    places = content.items() if isinstance(content, dict) else ()
    return _union((_extent(span, place), place.offsets.range) for span, place in places)


def _extent(span: pointers.Span, place: pointers.Place) -> Extent:
    region, start = span.region, place.starts.range.constant
    if region.item is None and region.parameter is None:
        return NULL if span == pointers.NO_SPAN else ELSEWHERE
    length = span.length if span.is_exact and span.length else None
    if length is None and span.length != pointers.UNKNOWN_LENGTH:
        start = None  # it cannot be made again from its start alone
    name = region.item.name if region.item else str(region.parameter)
    return Extent(region.owner, name, start, length, region.parameter)


def _union(parts: Iterable[tuple[Extent, Range]]) -> Targets:
    found: dict[Extent, Range] = {}
    for extent, offsets in parts:
        found[extent] = offsets.union(found.get(extent, offsets))
    return found
