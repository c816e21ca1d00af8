"""A graph with one entry, and the nodes that every path from there must pass."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Generic

from facade.flow.orders import Node, predecessors, reverse_postorder


class FlowGraph(Generic[Node]):
    """What can be reached from the entry, as it is now. No edge may lead to the entry."""

    def __init__(self, entry: Node, successors: Callable[[Node], Sequence[Node]]) -> None:
        self.successors: dict[Node, Sequence[Node]] = {}
        self.order = reverse_postorder(
            [entry], lambda node: self.successors.setdefault(node, successors(node))
        )
        self.index = {node: number for number, node in enumerate(self.order)}
        self.predecessors = predecessors(self.order, self.successors.__getitem__)

    @functools.cached_property
    def retreating(self) -> dict[Node, list[Node]]:
        """The edges that close cycles, as the nodes that they come from, by their target."""
        found: dict[Node, list[Node]] = {}
        for number, node in enumerate(self.order):
            for target in self.successors[node]:
                if self.index[target] <= number:
                    found.setdefault(target, []).append(node)
        return found

    @functools.cached_property
    def dominator(self) -> dict[Node, Node]:
        """The immediate one, after Cooper, Harvey and Kennedy. The entry is its own."""
        dominator, index = {self.order[0]: self.order[0]}, self.index
        changed = True
        while changed:
            changed = False
            for node in self.order[1:]:
                # From the last, so that many predecessors climb the tree once between them.
                common, *others = [p for p in reversed(self.predecessors[node]) if p in dominator]
                for other in others:
                    while common != other:
                        if index[common] < index[other]:
                            common, other = other, common
                        common = dominator[common]
                changed |= dominator.get(node) != common
                dominator[node] = common
            changed &= bool(self.retreating)
        return dominator

    def dominates(self, upper: Node, lower: Node) -> bool:
        return self._subtrees[lower].start in self._subtrees[upper]

    def frontiers(self) -> defaultdict[Node, set[Node]]:
        """For each node, the joins at which its dominance ends."""
        found: defaultdict[Node, set[Node]] = defaultdict(set)
        for join, sources in self.predecessors.items():
            for node in sources:
                while node != self.dominator[join] and join not in found[node]:
                    found[node].add(join)
                    node = self.dominator[node]
        return found

    @functools.cached_property
    def _subtrees(self) -> dict[Node, range]:
        """In a preorder of the dominator tree, each node and those that it dominates."""
        entry, *others = self.order
        dominator, sizes = self.dominator, dict.fromkeys(self.order, 1)
        for node in reversed(others):
            sizes[dominator[node]] += sizes[node]
        subtrees, free = {entry: range(len(self.order))}, {entry: 1}
        for node in others:
            start = free[dominator[node]]
            subtrees[node], free[node] = range(start, start + sizes[node]), start + 1
            free[dominator[node]] += sizes[node]
        return subtrees
