"""The shape of a graph: its order, its dominators and its loops."""

import functools
from dataclasses import dataclass, field

from facade.tools.ssa.graph import Block, Edge, Graph, Node, Value

# Each pass goes through a block once for each loop around it, and gains least in the outer ones.
_MOST_NESTED = 16
_MOST_GUARDS = 8


def reverse_postorder(graph: Graph) -> list[Block]:
    """The blocks that can be reached. A branch's first edge comes before its second."""
    finished, seen = [], {graph.blocks[0]}
    stack = [(graph.blocks[0], list(graph.blocks[0].exit.edges))]
    while stack:
        _, edges = stack[-1]
        if not edges:
            finished.append(stack.pop()[0])
        elif (target := edges.pop().target) not in seen:
            seen.add(target)
            stack.append((target, list(target.exit.edges)))
    return finished[::-1]


@dataclass(eq=False)
class Loop:
    header: Block
    blocks: dict[Block, None]  # in order, those of inner loops too
    entries: list[tuple[Block, Edge]]
    latches: list[tuple[Block, Edge]]
    parent: "Loop | None" = None
    children: list["Loop"] = field(default_factory=list)
    levels: int = 1  # of loops in it, itself included

    def exits(self) -> list[tuple[Block, Edge]]:
        return [(b, e) for b in self.blocks for e in b.exit.edges if e.target not in self.blocks]

    def nodes(self) -> list[Node]:
        return [node for block in self.blocks for node in block.nodes]


class Structure:
    """It holds until the edges change. Making one puts the graph's blocks in order."""

    def __init__(self, graph: Graph) -> None:
        self.order = graph.blocks = reverse_postorder(graph)
        self.index = {block: number for number, block in enumerate(self.order)}
        self.ways_in = graph.ways_in()
        self.homes, self.bounds = graph.homes(), graph.bounds
        self.dominator = self._dominators()
        self._dominated = self._number_subtrees()
        self.loops: list[Loop] = []  # each before the one around it
        self.loop_of: dict[Block, Loop] = {}
        self._find_loops()

    def dominates(self, upper: Block, lower: Block) -> bool:
        return self._dominated[lower].start in self._dominated[upper]

    @functools.cached_property
    def guards(self) -> dict[Block, tuple[tuple[Block, Edge], ...]]:
        """The edges of the nearest branches that every path to each block has taken."""
        found: dict[Block, tuple[tuple[Block, Edge], ...]] = {self.order[0]: ()}
        for block in self.order[1:]:
            above, ways = found[self.dominator[block]], self.ways_in[block]
            is_guarded = len(ways) == 1 and len(ways[0][0].exit.edges) == 2
            found[block] = (ways[0], *above[: _MOST_GUARDS - 1]) if is_guarded else above
        return found

    def is_invariant(self, value: Value, loop: Loop) -> bool:
        return not isinstance(value, Node) or self.homes.get(value) not in loop.blocks

    def _dominators(self) -> dict[Block, Block]:
        """By the iteration of Cooper, Harvey and Kennedy."""
        dominator = {self.order[0]: self.order[0]}
        changed = True
        while changed:
            changed = False
            for block in self.order[1:]:
                # From the last, so that many ways in climb the tree once between them.
                common, *others = [b for b, _ in reversed(self.ways_in[block]) if b in dominator]
                for other in others:
                    while common is not other:
                        if self.index[common] < self.index[other]:
                            common, other = other, common
                        common = dominator[common]
                changed |= dominator.get(block) is not common
                dominator[block] = common
        return dominator

    def _number_subtrees(self) -> dict[Block, range]:
        """In a preorder of the dominator tree, each block and those that it dominates."""
        sizes = dict.fromkeys(self.order, 1)
        for block in reversed(self.order[1:]):
            sizes[self.dominator[block]] += sizes[block]
        subtrees, free = {self.order[0]: range(len(self.order))}, {self.order[0]: 1}
        for block in self.order[1:]:
            start = free[self.dominator[block]]
            subtrees[block], free[block] = range(start, start + sizes[block]), start + 1
            free[self.dominator[block]] += sizes[block]
        return subtrees

    def _find_loops(self) -> None:
        """A cycle around too deep a nest is no loop, just as one with two ways in is none."""
        too_deep: set[Block] = set()
        for header in reversed(self.order):
            ways = self.ways_in[header]
            latches = [(block, edge) for block, edge in ways if self.dominates(header, block)]
            if not latches:
                continue
            body, waiting = {header}, [block for block, _ in latches]
            while waiting and waiting[-1] not in too_deep:
                if (block := waiting.pop()) not in body:
                    body.add(block)
                    waiting += [before for before, _ in self.ways_in[block]]
            if not waiting:
                blocks = dict.fromkeys(sorted(body, key=self.index.__getitem__))
                entries = [(block, edge) for block, edge in ways if block not in body]
                self._add_loop(Loop(header, blocks, entries, latches))
            if waiting or self.loops[-1].levels == _MOST_NESTED:
                too_deep |= body

    def _add_loop(self, loop: Loop) -> None:
        for block in reversed(loop.blocks):
            inner = self.loop_of.setdefault(block, loop)
            if inner is not loop and inner.header is block and inner.parent is None:
                inner.parent = loop
                loop.children.append(inner)
                loop.levels = max(loop.levels, inner.levels + 1)
        self.loops.append(loop)


def with_preheaders(graph: Graph) -> Structure:
    """Gives each loop one way in, from a block that leads nowhere else."""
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
