"""Unrolls innermost loops of a known count, wholly or in part, where that is worth its room."""

from facade.tools.optimiser import costs
from facade.tools.optimiser.costs import Estimate
from facade.tools.optimiser.counting import count_of, ranges_of
from facade.tools.optimiser.graph import Block, Edge, Graph, Node, Value, copy_blocks, goto
from facade.tools.optimiser.simplify import simplify
from facade.tools.optimiser.structure import Loop, Structure

_LOOP_TIME = 3  # counting and jumping back
_LOOP_SIZE = 3
_LARGEST = 400


def unroll(graphs: dict[str, Graph], wholly: bool) -> None:
    estimate = Estimate.of(graphs)
    for graph in graphs.values():
        structure = Structure(graph)
        ranges = ranges_of(structure)
        counts = [(loop, count_of(loop, structure, ranges)) for loop in structure.loops]
        changed = False
        for loop, count in counts:
            if (
                count is None
                or count.turns.constant is None
                or loop.children
                or len(loop.exits()) > 1
            ):
                continue
            turns = count.turns.constant
            factor = _best_factor(loop, turns, estimate, count.variable.parameter)
            if factor == turns:
                _unroll_wholly(graph, loop, turns)
            elif factor > 1 and not wholly:
                _unroll_in_part(graph, loop, factor)
            changed |= factor == turns or (factor > 1 and not wholly)
        if changed:
            simplify(graph)


def _best_factor(loop: Loop, turns: int, estimate: Estimate, counter: Value) -> int:
    """Unrolled wholly, the loop also loses all that is computed from its counter alone."""
    runs, size = estimate.counts[loop.header], costs.size_of(loop.blocks)
    folded: set[Value] = {counter}
    for node in loop.nodes():
        is_foldable = node.is_pure or node.method == "below"
        if is_foldable and all(
            operand in folded or not isinstance(operand, Node) for operand in node.operands
        ):
            folded.add(node)
    folding = sum(
        costs.size_of_node(node)
        for node in folded
        if isinstance(node, Node) and node is not counter
    )

    def gain(factor: int) -> float:
        if factor == turns:
            return estimate.gain(
                runs * (_LOOP_TIME + folding / 4),
                turns * max(size - folding / 2 - 1.4, 1) - size - _LOOP_SIZE,
            )
        return estimate.gain(
            runs * _LOOP_TIME * (1 - 1 / factor), (factor - 1) * max(size - _LOOP_SIZE, 1)
        )

    factors = [
        n
        for n in range(1, min(turns, 64) + 1)
        if turns % n == 0 and (n == 1 or n * size <= _LARGEST)
    ]
    return max(factors, key=gain)


def _peel(graph: Graph, loop: Loop, edge: Edge) -> Edge:
    """Puts a copy of one turn on an edge to the header, and gives the edge that follows it."""
    latch, back = loop.latches[0]
    copies = copy_blocks(loop.blocks, {})
    onward = copies[latch].exit.edges[latch.exit.edges.index(back)]
    onward.target, edge.target = loop.header, copies[loop.header]
    copies[latch].exit = goto(onward, latch.exit.source)
    graph.blocks += copies.values()
    return onward


def _unroll_wholly(graph: Graph, loop: Loop, turns: int) -> None:
    """The last turn is the loop's own blocks, so that the code after it still finds its values."""
    edge = loop.entries[0][1]
    for _ in range(turns - 1):
        edge = _peel(graph, loop, edge)
    latch, leaving = loop.exits()[0]
    latch.exit = goto(leaving, latch.exit.source)


def _unroll_in_part(graph: Graph, loop: Loop, factor: int) -> None:
    edge = Edge(loop.header)
    header = Block(goto(edge, loop.header.exit.source))
    edge.arguments = [header.add_parameter(old.type, old.name) for old in loop.header.parameters]
    for _ in range(factor - 1):
        edge = _peel(graph, loop, edge)
    loop.entries[0][1].target = loop.latches[0][1].target = header
    graph.blocks.append(header)
