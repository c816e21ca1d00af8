"""The longest path through a graph whose cycles all pass places that are counted."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from camille.timing.costs import Cost
from facade.flow.orders import components, is_cycle, reachable

END = -1  # where a return or a trap leads

Edges = Mapping[int, Mapping[int, Cost]]  # each with the cost of the node that it leaves
_Arrivals = dict[int, Cost]


class Limit(NamedTuple):
    """A run passes these nodes so many times at most, together, before it leaves their cycle."""

    nodes: frozenset[int]
    passes: int
    loop: object = None  # a name for it
    share: tuple[object, int] | None = None  # a loop around it, and its iterations in all of that


def longest_path(edges: Edges, start: int, limit_of: Callable[[Collection[int]], Limit]) -> Cost:
    """`limit_of` is asked about each set of nodes that can all reach each other."""
    reached = reachable([start], lambda node: edges.get(node, ()))
    region = _region(edges, reached - {END}, Limit(frozenset(), 1), limit_of)
    return region.exits({start: Cost()}).get(END, Cost())


@dataclass(frozen=True)
class _Region:
    edges: Edges
    parts: "list[int | _Cycle]"  # each after all that lead to it
    heads: frozenset[int]  # an edge to one of these leaves the region

    def exits(self, starts: _Arrivals) -> _Arrivals:
        waiting = dict(starts)
        returns: _Arrivals = {}
        for part in self.parts:
            if isinstance(part, _Cycle):
                onward = part.exits({at: waiting.pop(at) for at in part.nodes if at in waiting})
            elif (before := waiting.pop(part, None)) is not None:
                onward = {to: before + cost for to, cost in self.edges[part].items()}
            else:
                continue
            for to, cost in onward.items():
                _arrive(returns if to in self.heads else waiting, to, cost)
        return waiting | returns


class _Cycle:
    deferred: Cost

    def __init__(self, nodes: set[int], body: _Region, limit: Limit, around: Limit) -> None:
        self.nodes = nodes
        self._body = body
        from_head = body.exits(dict.fromkeys(body.heads, Cost()))
        iteration = _worst(from_head.pop(head, Cost()) for head in body.heads)
        self._owed = sum((part.deferred for part in body.parts if isinstance(part, _Cycle)), Cost())
        if limit.share and limit.share[0] == around.loop:
            # The cycle around it pays, once.
            repeats, self.deferred = Cost(), iteration * limit.share[1]
        else:
            repeats, self.deferred = iteration * (limit.passes - 1), Cost()
        self._from_head = {to: repeats + cost for to, cost in from_head.items()}

    def exits(self, starts: _Arrivals) -> _Arrivals:
        heads = self._body.heads
        at_head = [cost for node, cost in starts.items() if node in heads]
        aside = {node: cost for node, cost in starts.items() if node not in heads}
        found = self._body.exits(aside) if aside else {}
        at_head += [found.pop(head) for head in heads if head in found]
        for to, cost in self._from_head.items() if at_head else ():
            _arrive(found, to, _worst(at_head) + cost)
        return {to: cost + self._owed for to, cost in found.items()}


def _region(
    edges: Edges,
    nodes: set[int],
    around: Limit,
    limit_of: Callable[[Collection[int]], Limit],
) -> _Region:
    inner = nodes - around.nodes
    graph = {node: [to for to in edges[node] if to in inner] for node in sorted(nodes)}
    parts: list[int | _Cycle] = []
    for group in components(graph):
        if is_cycle(group, graph):
            limit = limit_of(members := set(group))
            parts.append(_Cycle(members, _region(edges, members, limit, limit_of), limit, around))
        else:
            parts += group
    return _Region(edges, parts, around.nodes)


def _arrive(arrivals: _Arrivals, node: int, cost: Cost) -> None:
    arrivals[node] = arrivals[node] | cost if node in arrivals else cost


def _worst(costs: Iterable[Cost]) -> Cost:
    worst = Cost()
    for cost in costs:
        worst |= cost
    return worst
