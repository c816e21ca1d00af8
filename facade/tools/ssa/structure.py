"""The shape of a graph: its order, its dominators and its loops, with their edges."""

import functools
from dataclasses import dataclass

from facade.flow import loops
from facade.flow.dominance import FlowGraph
from facade.tools.ssa.graph import Block, Edge, Graph, Node, Value

_MOST_GUARDS = 8


@dataclass(eq=False)
class Loop(loops.Loop[Block]):
    entries: list[tuple[Block, Edge]]
    latches: list[tuple[Block, Edge]]

    def exits(self) -> list[tuple[Block, Edge]]:
        return [(b, e) for b in self.blocks for e in b.exit.edges if e.target not in self.blocks]

    def nodes(self) -> list[Node]:
        return [node for block in self.blocks for node in block.nodes]


class Structure(FlowGraph[Block]):
    """It holds until the edges change. Making one puts the graph's blocks in order."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.blocks[0], Block.successors)
        graph.blocks = list(self.order)
        self.edges_in = graph.edges_in()
        self.homes = graph.homes()
        self.loops, self.loop_of = loops.natural_loops(self, self._make_loop)

    @functools.cached_property
    def guards(self) -> dict[Block, tuple[tuple[Block, Edge], ...]]:
        """The edges of the nearest branches that every path to each block has taken."""
        found: dict[Block, tuple[tuple[Block, Edge], ...]] = {self.order[0]: ()}
        for block in self.order[1:]:
            above, edges = found[self.dominator[block]], self.edges_in[block]
            is_guarded = len(edges) == 1 and len(edges[0][0].exit.edges) == 2
            found[block] = (edges[0], *above[: _MOST_GUARDS - 1]) if is_guarded else above
        return found

    def is_invariant(self, value: Value, loop: Loop) -> bool:
        return not isinstance(value, Node) or self.homes.get(value) not in loop.blocks

    def _make_loop(self, header: Block, blocks: dict[Block, None]) -> Loop:
        edges = self.edges_in[header]
        entries = [(block, edge) for block, edge in edges if block not in blocks]
        latches = [(block, edge) for block, edge in edges if block in blocks]
        return Loop(header, blocks, entries, latches)


def with_preheaders(graph: Graph) -> Structure:
    """Gives each loop one entry, from a block that leads nowhere else."""
    structure = Structure(graph)
    needy = [
        loop
        for loop in structure.loops
        if len(loop.entries) > 1 or len(loop.entries[0][0].exit.edges) > 1
    ]
    for loop in needy:
        before, first = loop.entries[0]
        preheader = graph.split(first, before.exit.source)
        if len(loop.entries) > 1:
            (onward,) = preheader.exit.edges
            edges = [edge for _, edge in loop.entries]
            given = [onward.arguments, *(edge.arguments for edge in edges[1:])]
            onward.arguments = list(given[0])
            for edge in edges:
                edge.target, edge.arguments = preheader, []
            for index, old in enumerate(loop.header.parameters):
                if len({arguments[index] for arguments in given}) > 1:
                    onward.arguments[index] = preheader.add_parameter(old.type, old.name)
                    for edge, arguments in zip(edges, given, strict=True):
                        edge.arguments.append(arguments[index])
    return Structure(graph) if needy else structure
