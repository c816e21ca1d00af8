"""Walks of a directed graph, and the orders that they give."""

import heapq
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)
Successors = Callable[[Node], Iterable[Node]]


def reachable(starts: Iterable[Node], successors: Successors[Node]) -> set[Node]:
    """With the starts themselves."""
    reached = set(starts)
    waiting = list(reached)
    while waiting:
        for target in successors(waiting.pop()):
            if target not in reached:
                reached.add(target)
                waiting.append(target)
    return reached


def reverse_postorder(starts: Iterable[Node], successors: Successors[Node]) -> list[Node]:
    """Of all that can be reached. Only an edge that closes a cycle does not lead forwards in it.

    Where there is a choice, starts and successors keep the order that they are given in.
    """
    finished, seen = [], set()
    path: list[Node] = []
    untried = [list(starts)]
    while untried[-1] or path:
        if not untried[-1]:
            untried.pop()
            finished.append(path.pop())
        elif (node := untried[-1].pop()) not in seen:
            seen.add(node)
            path.append(node)
            untried.append(list(successors(node)))
    return finished[::-1]


def predecessors(nodes: Iterable[Node], successors: Successors[Node]) -> dict[Node, list[Node]]:
    """One entry for each edge."""
    found: dict[Node, list[Node]] = {node: [] for node in nodes}
    for node in found:
        for target in successors(node):
            found[target].append(node)
    return found


def components(graph: Mapping[Node, Iterable[Node]]) -> list[list[Node]]:
    """The strongly connected ones, by Kosaraju's algorithm. Each comes before all that it leads
    to, so callers come first. Each is in reverse postorder from the nodes that it is entered at."""
    order = reverse_postorder(graph, graph.__getitem__)
    before = predecessors(order, graph.__getitem__)
    position = {node: index for index, node in enumerate(graph)}
    found: list[list[Node]] = []
    taken: set[Node] = set()

    def from_entries(members: set[Node]) -> list[Node]:
        ordered = sorted(members, key=position.__getitem__)
        entries = [node for node in ordered if not members.issuperset(before[node])]
        starts = entries or ordered[:1]
        return reverse_postorder(starts, lambda node: filter(members.__contains__, graph[node]))

    for node in order:
        if node not in taken:
            members = reachable([node], lambda member: set(before[member]) - taken)
            taken.update(members)
            found.append(from_entries(members) if len(members) > 1 else [node])
    return found


def is_cycle(component: Sequence[Node], graph: Mapping[Node, Iterable[Node]]) -> bool:
    return len(component) > 1 or component[0] in graph[component[0]]


def in_cycles(graph: Mapping[Node, Iterable[Node]]) -> set[Node]:
    """The nodes that can reach themselves: in a call graph, the recursive functions."""
    return {node for group in components(graph) if is_cycle(group, graph) for node in group}


def iterate(order: Sequence[Node], visit: Successors[Node]) -> None:
    """Finds a fixpoint. It visits each node, and again each that a visit gives.

    It sweeps through the order, and leaves what lies behind it for the next sweep. So the number
    of sweeps grows only with the depth of the loops.
    """
    position = {node: index for index, node in enumerate(order)}
    queue, waiting = [(0, index) for index in range(len(order))], set(order)
    while queue:
        sweep, index = heapq.heappop(queue)
        waiting.remove(order[index])
        for node in visit(order[index]):
            if node not in waiting:
                waiting.add(node)
                heapq.heappush(queue, (sweep + (position[node] <= index), position[node]))
