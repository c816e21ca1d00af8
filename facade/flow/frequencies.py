"""Guesses how often each block runs, from the loops and branches around it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from facade.flow.dominance import FlowGraph
from facade.flow.loops import AnyLoop
from facade.flow.orders import Node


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
