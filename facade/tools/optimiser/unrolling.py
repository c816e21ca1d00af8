"""Unrolls loops of a known count where that is worth its room: whole nests, or one loop in part."""

from collections import Counter
from collections.abc import Container, Iterator

from facade.tools.optimiser import costs
from facade.tools.optimiser.costs import Estimate
from facade.tools.optimiser.counting import count_of, ranges_of
from facade.tools.optimiser.evaluation import Cost, Evaluation, Loops
from facade.tools.optimiser.graph import Block, Edge, Graph, Named, Value, copy_blocks, goto
from facade.tools.optimiser.loop_promotion import locations_reached
from facade.tools.optimiser.program import Program
from facade.tools.optimiser.simplify import simplify
from facade.tools.optimiser.structure import Loop, Structure, with_preheaders
from facade.types import Kind

_ITERATION_TIME = 3  # counting and jumping back
_ITERATION_SIZE = 2
_MOST_COPIES = 8  # of a loop that stays one
_MOST_PROMOTED = 16  # bytes of one object
_ACCESS_SIZE = 1.5  # of a byte


def unroll_wholly(program: Program) -> None:
    for graph in program:
        with_preheaders(graph)
    estimate, mentions = Estimate.of(program), program.mentions()
    for graph in (graph for graph in program if not graph.is_compact):
        trip_counts = _Plan(graph, estimate, mentions, program.is_small).trip_counts()
        while ready := _innermost(Structure(graph), trip_counts):
            for loop in ready:
                _unroll_wholly(graph, loop, trip_counts.pop(loop.header))
        simplify(graph)


def _innermost(structure: Structure, headers: Container[Block]) -> list[Loop]:
    chosen = [loop for loop in structure.loops if loop.header in headers]
    return [loop for loop in chosen if not any(child in chosen for child in loop.children)]


class _Plan:
    """Chooses among a function's loops."""

    def __init__(
        self, graph: Graph, estimate: Estimate, mentions: Counter[str], is_small: bool
    ) -> None:
        self.graph, self.estimate, self.is_small = graph, estimate, is_small
        self.mentions = mentions
        self.loops = Loops(graph)
        self.structure = self.loops.structure
        self.evaluations: dict[Loop, Evaluation] = {}
        self.entered: dict[Loop, float] = {}
        for loop in self.structure.loops:
            if all(child in self.evaluations for child in loop.children):
                self._evaluate(loop)

    def _evaluate(self, loop: Loop) -> None:
        """No further than could pay if the loop took no time at all afterwards."""
        counts, before = self.estimate.counts, loop.entries[0][0]
        self.entered[loop] = counts[before]
        time = sum(counts[block] * (costs.size_of([block]) + 2) for block in loop.blocks)
        affordable = self._gain(2 * time, 0) / -self._gain(0, 1) + 2 * costs.size_of(loop.blocks)
        if evaluation := self.loops.evaluate(loop, affordable + 10):
            self.evaluations[loop] = evaluation

    def _gain(self, time_saved: float, size_added: float) -> float:
        return self.estimate.gain(0 if self.is_small else time_saved, size_added)

    def trip_counts(self) -> dict[Block, int]:
        """Of the loops to unroll, by their headers."""
        gains: dict[Loop, float] = {}
        best: dict[Loop, float] = {}  # of it or of those in it
        chosen: set[Loop] = set()
        for loop in self.structure.loops:
            best[loop] = sum(best[child] for child in loop.children)
            if evaluation := self.evaluations.get(loop):
                rolled, unrolled = evaluation.rolled, evaluation.unrolled
                time = self.entered[loop] * (rolled.time - unrolled.time)
                freed = (name for name in evaluation.tables if self.mentions[name] == 1)
                tables = sum(self.graph.statics[name].size for name in freed) / 2
                gains[loop] = self._gain(time, unrolled.size - rolled.size - tables)
                if gains[loop] > best[loop]:
                    best[loop] = gains[loop]
                    chosen.add(loop)
        for loop in self.structure.loops:
            for item, indexing in self._promotable(loop):
                losses = sum(best[inner] - gains[inner] for inner in indexing - chosen)
                if self._gain_of_promotion(loop, item, indexing) > losses:
                    chosen |= indexing
        return {
            inner.header: count
            for loop in chosen
            for inner, count in self.evaluations[loop].trip_counts.items()
        }

    def _promotable(self, loop: Loop) -> Iterator[tuple[Value, set[Loop]]]:
        """The objects that could be variables in the loop, once those in it were unrolled."""
        if not loop.children or any(node.is_opaque for node in loop.nodes()):
            return
        inner = (e for other, e in self.evaluations.items() if other.header in loop.blocks)
        for base in dict.fromkeys(base for evaluation in inner for base in evaluation.reached):
            item = self.graph.object(base) if isinstance(base, Named) else None
            is_ram = item and item.kind is Kind.RAM and not item.is_secret
            if is_ram and (indexing := self._indexing(loop, base)) and loop not in indexing:
                yield base, indexing

    def _indexing(self, loop: Loop, item: Value) -> set[Loop] | None:
        """The loops to unroll so that this one reaches the object only at constants, if any do."""
        own = (block for block in loop.blocks if self.structure.loop_of[block] is loop)
        single = (n for block in own for n in block.nodes if n.method in ("load", "store"))
        bases = {location.base for node in single for location in locations_reached(node)}
        if not self._may_reach(bases, item):
            inner = [self._indexing(child, item) for child in loop.children]
            if None not in inner:
                return {found for loops in inner for found in loops or ()}
        evaluation = self.evaluations.get(loop)
        if evaluation and not self._may_reach({*evaluation.indexed, *evaluation.reached}, item):
            return {loop}
        return None

    def _may_reach(self, references: set[Value], item: Value) -> bool:
        return any(self.loops.roots.may_alias(other, item) for other in references - {item})

    def _gain_of_promotion(self, loop: Loop, item: Value, indexing: set[Loop]) -> float:
        saved, reached = Cost(), set()
        for inner in indexing:
            evaluation = self.evaluations[inner]
            saved.size += evaluation.accesses[item].size
            saved.time += evaluation.accesses[item].time * self.entered[inner]
            reached |= evaluation.reached[item]
        for block in set(loop.blocks).difference(*(inner.blocks for inner in indexing)):
            for node in block.nodes:
                if node.method in ("load", "store") and node.operands[0] == item:
                    saved.add(costs.size_of_node(node), self.estimate.counts[block])
        if len(reached) > _MOST_PROMOTED:
            return 0
        around = 2 * _ACCESS_SIZE * len(reached)
        entered = self.estimate.counts[loop.entries[0][0]]
        return self._gain(saved.time - entered * around, around - saved.size)


def unroll_in_part(program: Program) -> None:
    estimate = Estimate.of(program)
    for graph in (graph for graph in program if not graph.is_compact):
        structure = Structure(graph)
        simple = [loop for loop in structure.loops if len(loop.blocks) == 1]
        if not simple:
            continue
        ranges, is_changed = ranges_of(structure), False
        for loop, count in [(loop, count_of(loop, structure, ranges)) for loop in simple]:
            trip_count = count and count.turns.constant
            if trip_count and (factor := _best_factor(loop, trip_count, estimate)) > 1:
                _unroll_in_part(graph, loop, factor)
                is_changed = True
        if is_changed:
            simplify(graph)


def _best_factor(loop: Loop, trip_count: int, estimate: Estimate) -> int:
    runs = estimate.counts[loop.header]
    size = max(costs.size_of(loop.blocks) - 2 * _ITERATION_SIZE, 1)

    def gain(factor: int) -> float:
        return estimate.gain(runs * _ITERATION_TIME * (1 - 1 / factor), (factor - 1) * size)

    factors = range(1, min(trip_count // 2, _MOST_COPIES) + 1)
    return max((factor for factor in factors if trip_count % factor == 0), key=gain, default=1)


def _peel(graph: Graph, loop: Loop, edge: Edge) -> Edge:
    """Puts a copy of an iteration that is not the last on an edge to the header. Gives the edge
    that follows it."""
    (latch, back), (last, leaving) = loop.latches[0], loop.exits()[0]
    copies = copy_blocks(loop.blocks, {})
    onward = copies[latch].exit.edges[latch.exit.edges.index(back)]
    staying = copies[last].exit.edges[1 - last.exit.edges.index(leaving)]
    onward.target, edge.target = loop.header, copies[loop.header]
    copies[last].exit = goto(staying, last.exit.source)
    graph.blocks += copies.values()
    return onward


def _unroll_wholly(graph: Graph, loop: Loop, trip_count: int) -> None:
    """The last iteration is the loop's own blocks, so the code after it still finds its values."""
    edge = loop.entries[0][1]
    for _ in range(trip_count - 1):
        edge = _peel(graph, loop, edge)
    last, leaving = loop.exits()[0]
    last.exit = goto(leaving, last.exit.source)


def _unroll_in_part(graph: Graph, loop: Loop, factor: int) -> None:
    edge = Edge(loop.header)
    header = Block(goto(edge, loop.header.exit.source))
    edge.arguments = [header.add_parameter(old.type, old.name) for old in loop.header.parameters]
    for _ in range(factor - 1):
        edge = _peel(graph, loop, edge)
    loop.entries[0][1].target = loop.latches[0][1].target = header
    graph.blocks.append(header)
