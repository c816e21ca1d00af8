"""The bounds and the offsets that each reference may have, over the whole program.

A slot, a parameter or a result gets all that flows into it anywhere. What flows there is first
narrowed by the null tests and the accesses that the reference has passed on its way.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from immutables import Map

from facade.core.model import APDU_SIZE, Const, Link
from facade.core.types import Int, Range, RefType
from facade.tools.packing.first_values import FirstValues
from facade.tools.packing.records import (
    Field,
    Holder,
    Record,
    Records,
    displacement_of,
    field_of_link,
    is_reference,
)
from facade.tools.ssa.aliasing import size_reached
from facade.tools.ssa.counting import ranges_of
from facade.tools.ssa.graph import Block, ExitKind, Graph, Named, Node, Value, constant
from facade.tools.ssa.intervals import Interval
from facade.tools.ssa.ranges import tests_at
from facade.tools.ssa.structure import Structure

OFFSETS = Int.I16.range
_START = Range(0, 0)
_MOST_SPANS = 128
_GROWTHS_BEFORE_WIDENING = 4
_LEVELS_RETRACED = 2  # of arithmetic, under which a later test of the operand still counts
_NEAR = 8  # nodes
MOVING = ("+", "step")


class Span(NamedTuple):
    """Bounds: bytes of an object, or of the array that a parameter points to."""

    owner: str  # the function of a local or a parameter
    name: str
    start: int | None = 0
    length: int | None = None
    parameter: int | None = None  # its position

    @property
    def holder(self) -> Holder:
        return self.owner, self.name


NULL = Span("", "<null>", length=0)
ELSEWHERE = Span("", "<unknown>", None)

Targets = Mapping[Span, Range]  # the offsets that a reference may have, within each of its bounds
UNKNOWN: Targets = {ELSEWHERE: OFFSETS, NULL: OFFSETS}
Cell = Node | Field | Graph  # a value, a slot, or a function's result


class Passed(NamedTuple):
    """A reference is not null, and the bytes from `first` to `end` on from it are inside."""

    first: int | None = None
    end: int = 0


_TESTED = Passed(end=-1)  # it has only been found to differ from null
Facts = Map[Value, Passed]


def spans_of(targets: Targets) -> list[Span]:
    return [span for span in targets if span != NULL]


class Spans:
    def __init__(self, records: Records, inferred: Mapping[Node, Interval]) -> None:
        """`inferred` has closer bounds on the distances by which some references are moved."""
        self.inferred = inferred
        self.records = records
        self.facts: dict[Node | Block, Facts] = {}  # before a node, or at the end of a block
        self.entering: dict[tuple[Block, int], Facts] = {}  # on a block's edge of that position
        self.stored: dict[Node, Facts] = {}  # by the time that a store can be seen
        self.distances: dict[Node, Range] = {}  # in bytes, of each `+` and `step`
        self.merges: dict[
            Cell, Record | None
        ] = {}  # where references meet, with what they point to
        self.sources: defaultdict[Cell, list[Value]] = defaultdict(list)  # of each merge
        self.used: dict[
            tuple[Graph, Cell], None
        ] = {}  # the merges that each function has to do with
        self.lost: set[Span] = set()  # those that have come to count as unknown somewhere
        self._cells: defaultdict[Cell, Targets] = defaultdict(dict)
        self._growths: Counter[Cell] = Counter()
        self._readers: defaultdict[Cell, list[Callable[[], None]]] = defaultdict(list)
        self._waiting: deque[Callable[[], None]] = deque()
        self._is_waiting: set[Callable[[], None]] = set()
        for graph in records.program:
            self._note_facts(graph)
            self._note_flows(graph)
        first_values = FirstValues(records)
        for holder in records.objects:
            self._note_object(holder, first_values)
        self._solve()

    def of_cell(self, cell: Cell) -> Targets:
        return self._cells[cell]

    def at(
        self, graph: Graph, value: Value, facts: Facts, levels: int = _LEVELS_RETRACED
    ) -> Targets:
        if isinstance(value, Const):
            return {NULL: _START}
        if isinstance(value, Named):
            holder = self.records.holder(graph, value)
            return {Span(*holder, 0, self.records.objects[holder].size): _START}
        if value.method in MOVING and levels:
            origin = self.at(graph, value.operands[0], facts, levels - 1)
            found = _moved(origin, self.distances[value], value.method == "step")
        else:
            found = self._cells[self.cell_of(value)]
        return _narrowed(found, facts[value]) if value in facts else found

    @property
    def has_far_slots(self) -> bool:
        """Whether a slot may point far outside an object that it is known to point into."""
        slots = (self._cells[cell] for cell in self.merges if isinstance(cell, Field))
        return any(
            offsets.high - offsets.low > 2 * span.length
            for targets in slots
            for span, offsets in targets.items()
            if span.length
        )

    def forget(self, cells: Iterable[Cell]) -> None:
        """They may hold anything from now on."""
        for cell in cells:
            self._add(cell, UNKNOWN)
        self._solve()

    def cell_of(self, node: Node) -> Cell:
        return self.records.field_of(node) or self.records.callee(node) or node

    # What tests and accesses show

    def _note_facts(self, graph: Graph) -> None:
        structure = Structure(graph)
        ranges = ranges_of(structure)
        facts: Facts
        for block in structure.order:
            facts = self.facts.get(structure.dominator[block], Map())
            if len(structure.edges_in[block]) == 1:
                before, edge = structure.edges_in[block][0]
                facts = self.entering[before, before.exit.edges.index(edge)]
            unseen: list[Node] = []  # a later trap hides what these stores have put in their slots
            for node in block.nodes:
                self.facts[node] = facts
                if node.method == "+" and is_reference(node):
                    self.distances[node] = ranges.known[node]
                elif node.method == "step":
                    low, high = ranges.given(node.operands[1], tests_at(block, structure))
                    size = self._record_size(node) or 1
                    self.distances[node] = Range(low * size, high * size)
                elif node.method in ("load", "store", "slice"):
                    facts = self._after_access(node, facts)
                if node in self.inferred:
                    self.distances[node] = self.distances[node].meet(self.inferred[node].range)
                if node.method == "store":
                    unseen.append(node)
                elif node.is_opaque or (node.method == "load" and is_reference(node)):
                    self.stored |= dict.fromkeys(unseen, facts)
                    unseen.clear()
            self.stored |= dict.fromkeys(unseen, facts)
            self.facts[block] = facts
            for position in range(len(block.exit.edges)):
                self.entering[block, position] = _after_test(block, position, facts)

    def _record_size(self, node: Node) -> int | None:
        record = self.records.of_receiver(node)
        return record.layout.size if record else None

    def _after_access(self, node: Node, facts: Facts) -> Facts:
        reference, size, start = node.operands[0], size_reached(node), displacement_of(node)
        if not size or not isinstance(reference, Node):
            return facts
        if whole := self._record_size(node):
            start, size = 0, whole
        first, end = facts.get(reference, Passed())
        first = start if first is None else min(first, start)
        facts = facts.set(reference, Passed(first, max(end, start + size)))
        for _ in range(_LEVELS_RETRACED):
            if isinstance(reference, Node) and reference.method in MOVING:
                reference = reference.operands[0]
                if facts.get(reference, _TESTED) == _TESTED:
                    facts = facts.set(reference, Passed())
        return facts

    # Where references flow

    def _note_object(self, holder: Holder, first_values: FirstValues) -> None:
        item, record = self.records.objects[holder], self.records.of_object(holder)
        if record is None or not record.fields:
            return
        read_first, linked = first_values.read_in(holder), {link.slot for link in item.links}
        for link in item.links:
            if held := field_of_link(record, link):
                self._merge(held)
                self._add(held, {span_of_link(link): Range(link.offset, link.offset)})
        for offset in record.fields:
            self._merge(held := record.field(offset))
            slots = range(offset, item.size, record.layout.size)
            if any(slot not in linked and read_first >> slot & 1 for slot in slots):
                self._add(held, {NULL: _START})

    def _merge(self, cell: Cell, graph: Graph | None = None) -> None:
        if isinstance(cell, Field):
            self.merges[cell] = self.records.pointee(cell)
            if cell.is_open:
                self._add(cell, UNKNOWN)
        elif isinstance(cell, Graph):
            self.merges[cell] = self.records.of_result(cell)
        elif graph:
            self.merges[cell] = self.records.of_value(graph, cell)

    def _note_flows(self, graph: Graph) -> None:
        is_closed = graph.name in self.records.closed
        self._note_entry(graph)
        for block in graph.blocks:
            for node in block.nodes:
                self._note_node(graph, node)
            for position, edge in enumerate(block.exit.edges):
                for parameter, argument in zip(edge.target.parameters, edge.arguments, strict=True):
                    self._flow(graph, argument, self.entering[block, position], parameter, graph)
            if block.exit.kind is ExitKind.RETURN and block.exit.value is not None and is_closed:
                self._flow(graph, block.exit.value, self.facts[block], graph, graph)

    def _note_entry(self, graph: Graph) -> None:
        for position, parameter in enumerate(graph.parameters):
            if not is_reference(parameter):
                continue
            if graph.name in self.records.started:
                length = APDU_SIZE if graph.role.is_hook else None
                self._add(parameter, {Span(graph.name, str(position), 0, length, position): _START})
            elif graph.name not in self.records.closed:
                self._add(parameter, UNKNOWN)

    def _note_node(self, graph: Graph, node: Node) -> None:
        facts = self.facts[node]
        if callee := self.records.callee(node):
            for parameter, argument in zip(callee.parameters, node.operands[1:], strict=True):
                self._flow(graph, argument, facts, parameter, callee)
            if isinstance(callee.result, RefType):
                self._merge(callee)
                self.used[graph, callee] = None
        elif held := self.records.field_of(node):
            self._merge(held)
            self.used[graph, held] = None
            if node.method == "store":
                self._flow(graph, node.operands[2], self.stored[node], held, None)
        elif not is_reference(node):
            pass
        elif node.method in MOVING:
            self._watch(node, lambda: self._add(node, self.at(graph, node, facts)))
        elif node.method == "slice":
            whole = node.operands[0]
            self._watch(whole, lambda: self._add(node, _sliced(self.at(graph, whole, facts), node)))
        else:
            self._add(node, UNKNOWN)

    def _flow(
        self, graph: Graph, value: Value, facts: Facts, cell: Cell, home: Graph | None
    ) -> None:
        if is_reference(value):
            self._merge(cell, home)
            self.sources[cell].append(value)
            self.used |= dict.fromkeys(((graph, cell), (home or graph, cell)))
            self._watch(value, lambda: self._add(cell, self.at(graph, value, facts)))

    def _watch(self, value: Value, update: Callable[[], None]) -> None:
        """It runs now, and again whenever the value's targets may have grown."""
        for _ in range(_LEVELS_RETRACED):
            if isinstance(value, Node) and value.method in MOVING:
                value = value.operands[0]
        if isinstance(value, Node):
            self._readers[self.cell_of(value)].append(update)
        self._schedule(update)

    def _schedule(self, update: Callable[[], None]) -> None:
        if update not in self._is_waiting:
            self._is_waiting.add(update)
            self._waiting.append(update)

    def _solve(self) -> None:
        while self._waiting:
            update = self._waiting.popleft()
            self._is_waiting.remove(update)
            update()

    def _add(self, cell: Cell, targets: Targets) -> None:
        old = self._cells[cell]
        new = _union([*old.items(), *targets.items()])
        if ELSEWHERE in new:
            self.lost.update(old, targets)
        if new == old:
            return
        self._growths[cell] += any(new[span] != old[span] for span in old if span in new)
        if cell in self.merges and self._growths[cell] > _GROWTHS_BEFORE_WIDENING:
            record = self.merges[cell]
            size = record.layout.size if record else 1
            new = {span: _widened(span, old.get(span), new[span], size) for span in new}
        self._cells[cell] = new
        for update in self._readers[cell]:
            self._schedule(update)


def access_after(nodes: list[Node], position: int) -> Node | None:
    """An access through that node's result, if it is the next thing to trap, and on its line."""
    node = nodes[position]
    access = next((n for n in nodes[position + 1 : position + _NEAR] if not n.is_pure), None)
    if access is None or access.method not in ("load", "store", "slice"):
        return None
    is_alike = access.operands[0] is node and access.source.chain == node.source.chain
    return access if is_alike and size_reached(access) else None


def span_of_link(link: Link) -> Span:
    return Span("", link.symbol, link.start, link.length)


def _after_test(block: Block, position: int, facts: Facts) -> Facts:
    """Null that has been moved differs from null, so the test only rules out null as it is."""
    match block.exit.value:
        case Node("==" | "!=" as operator, operands) if (
            block.exit.kind is ExitKind.BRANCH
            and is_reference(operands[0])
            and (operator == "!=") == (position == 0)
        ):
            for tested, other in (operands, operands[::-1]):
                if isinstance(other, Const) and tested not in facts:
                    return facts.set(tested, _TESTED)
    return facts


def _narrowed(targets: Targets, passed: Passed) -> Targets:
    if passed == _TESTED and targets.get(NULL, _START) != _START:
        return targets
    found = {span: offsets for span, offsets in targets.items() if span != NULL}
    if passed.first is not None:
        for span, offsets in found.items():
            end = OFFSETS.high if span.length is None else span.length
            found[span] = offsets.meet(Range(-passed.first, max(end - passed.end, -passed.first)))
    return found


def _moved(targets: Targets, distance: Range, traps_on_overflow: bool) -> Targets:
    found = {}
    for span, offsets in targets.items():
        moved = Range(offsets.low + distance.low, offsets.high + distance.high)
        found[span] = moved.meet(OFFSETS) if traps_on_overflow or OFFSETS.covers(moved) else OFFSETS
    return found


def _sliced(targets: Targets, node: Node) -> Targets:
    """Null has a slice too, of no bytes."""
    length, parts = constant(node.operands[2]) or None, []
    for span, offsets in targets.items():
        if span == NULL:
            parts += [] if length else [(NULL, _START)]
        elif span.start is None or offsets.constant is None or length is None:
            parts.append((span._replace(start=None, length=length), _START))
        else:
            start = span.start + offsets.constant + displacement_of(node)
            is_inside = span.length is None or start + length <= span.start + span.length
            known = start if is_inside and start >= span.start else None
            parts.append((span._replace(start=known, length=length), _START))
    return _union(parts)


def _union(parts: list[tuple[Span, Range]]) -> Targets:
    found: dict[Span, Range] = {}
    for span, offsets in parts:
        found[span] = offsets.union(found[span]) if span in found else offsets
    if len(found) > _MOST_SPANS or (ELSEWHERE in found and len(spans_of(found)) > 1):
        return _union([(span if span == NULL else ELSEWHERE, at) for span, at in found.items()])
    return found


def _widened(span: Span, old: Range | None, new: Range, size: int) -> Range:
    """An end that still moves goes to the last element, to just past that, or to the limit."""
    low, high = new
    if old and low < old.low:
        low = 0 if low >= 0 else OFFSETS.low
    if old and high > old.high:
        ends = (span.length - size, span.length) if span.length else ()
        high = next((end for end in ends if end >= high), OFFSETS.high)
    return Range(low, high)
