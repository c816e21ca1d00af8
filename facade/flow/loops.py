"""Natural loops and their nests, and the stretches that loops take in laid-out code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar

from facade.flow.dominance import FlowGraph
from facade.flow.orders import Node, Successors

# A pass goes through a block once for each loop around it, and gains least in the outer ones.
MOST_NESTED = 16


@dataclass(eq=False)
class Loop(Generic[Node]):
    header: Node
    blocks: dict[Node, None]  # in order, those of inner loops too
    parent: Self | None = field(default=None, init=False)
    children: list[Self] = field(default_factory=list, init=False)
    levels: int = field(default=1, init=False)  # of loops in it, itself included


AnyLoop = TypeVar("AnyLoop", bound=Loop[Any])


def natural_loops(
    graph: FlowGraph[Node], make: Callable[[Node, dict[Node, None]], AnyLoop]
) -> tuple[list[AnyLoop], dict[Node, AnyLoop]]:
    """The loops, each before the one around it, and the innermost one of each node that has one.

    A cycle with two entries is no loop, and neither is one around too deep a nest.
    """
    loops: list[AnyLoop] = []
    innermost: dict[Node, AnyLoop] = {}
    too_deep: set[Node] = set()
    for header in sorted(graph.retreating, key=graph.index.__getitem__, reverse=True):
        waiting = [latch for latch in graph.retreating[header] if graph.dominates(header, latch)]
        if not waiting:
            continue
        body = {header}
        while waiting and waiting[-1] not in too_deep:
            if (node := waiting.pop()) not in body:
                body.add(node)
                waiting += graph.predecessors[node]
        if not waiting:
            loops.append(make(header, dict.fromkeys(sorted(body, key=graph.index.__getitem__))))
            _adopt_inner_loops(loops[-1], innermost)
        if waiting or loops[-1].levels == MOST_NESTED:
            too_deep |= body
    return loops, innermost


def _adopt_inner_loops(loop: AnyLoop, innermost: dict[Node, AnyLoop]) -> None:
    for node in reversed(loop.blocks):
        inner = innermost.setdefault(node, loop)
        if inner is not loop and inner.header == node and inner.parent is None:
            inner.parent = loop
            loop.children.append(inner)
            loop.levels = max(loop.levels, inner.levels + 1)


def loop_spans(layout: Sequence[Node], successors: Successors[Node]) -> dict[Node, range]:
    """For each node that is jumped back to, the positions from it to the last such jump.

    Every cycle passes one of these nodes, whatever its shape.
    """
    position = {node: index for index, node in enumerate(layout)}
    ends = {
        position[target]: index
        for index, node in enumerate(layout)
        for target in successors(node)
        if position[target] <= index
    }
    return {layout[start]: range(start, end + 1) for start, end in sorted(ends.items())}
