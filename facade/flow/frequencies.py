"""Guesses how often each block runs, from the loops and branches around it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

from facade.flow.dominance import FlowGraph
from facade.flow.loops import AnyLoop, Loop, natural_loops
from facade.flow.orders import Node

_RAREST = 1 / 64
_COMMONEST = 1 << 20
_EARLY_RETURN = 0.25  # against 1 for any other arm


def frequencies(
    graph: FlowGraph[Node],
    innermost: Mapping[Node, AnyLoop],
    iterations: Callable[[AnyLoop], float],
    odds: Callable[[Node], Sequence[float]],
) -> dict[Node, float]:
    """For one run from the entry. `odds` has a number for each successor of a branch.

    A loop multiplies what enters it. Its exits share that evenly, and the arms of a branch that
    stay in the loop share the rest by their odds.
    """

    def outermost_left(node: Node, target: Node) -> AnyLoop | None:
        left, loop = None, innermost.get(node)
        while loop and target not in loop.blocks:
            left, loop = loop, loop.parent
        return left

    leaves = {n: [outermost_left(n, t) for t in graph.successors[n]] for n in graph.order}
    exits = Counter(loop for loops in leaves.values() for loop in loops)
    counts, entered = dict.fromkeys(graph.order, 0.0) | {graph.order[0]: 1.0}, {}
    for node in graph.order:
        if (loop := innermost.get(node)) and loop.header == node:
            entered[loop] = counts[node]
            counts[node] *= iterations(loop)
        targets = graph.successors[node]
        chances = odds(node) if len(targets) > 1 else [1] * len(targets)
        edges = list(zip(targets, chances, leaves[node], strict=True))
        total = sum(chance for _, chance, left in edges if not left)
        for target, chance, left in edges:
            if left:
                counts[target] += entered[left] / exits[left]
            elif graph.index[target] > graph.index[node]:
                counts[target] += counts[node] * chance / total
    return counts


def frequencies_by_shape(
    entry: Node, successors: Callable[[Node], Sequence[Node]], iterations: Callable[[Node], float]
) -> defaultdict[Node, float]:
    """Where nothing is known of the branches but that early returns are rare. `iterations` is asked
    of each loop's header. No guess is so far out that all else would count for nothing beside it.
    """
    graph = FlowGraph(entry, lambda node: list(dict.fromkeys(successors(node))))

    def returns_soon(node: Node) -> bool:
        for _ in range(3):
            if len(graph.successors[node]) == 1:
                (node,) = graph.successors[node]
        return not graph.successors[node]

    counts = frequencies(
        graph,
        natural_loops(graph, Loop)[1],
        lambda loop: max(iterations(loop.header), 2),
        lambda node: [_EARLY_RETURN if returns_soon(to) else 1 for to in graph.successors[node]],
    )
    bounded = {node: min(max(count, _RAREST), _COMMONEST) for node, count in counts.items()}
    return defaultdict(lambda: _RAREST, bounded)
