"""The shape of a graph: its order, its dominators and its loops."""

from dataclasses import dataclass, field

from facade.tools.optimiser.graph import Block, Edge, Graph, Node, Value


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
        self.homes = graph.homes()
        self.dominator = self._dominators()
        self.loops: list[Loop] = []  # each before the one around it
        self.loop_of: dict[Block, Loop] = {}
        self._find_loops()

    def dominates(self, upper: Block, lower: Block) -> bool:
        while self.index[lower] > self.index[upper]:
            lower = self.dominator[lower]
        return lower is upper

    def is_invariant(self, value: Value, loop: Loop) -> bool:
        return not isinstance(value, Node) or self.homes.get(value) not in loop.blocks

    def _dominators(self) -> dict[Block, Block]:
        """By the iteration of Cooper, Harvey and Kennedy."""
        dominator = {self.order[0]: self.order[0]}
        changed = True
        while changed:
            changed = False
            for block in self.order[1:]:
                common, *others = [b for b, _ in self.ways_in[block] if b in dominator]
                for other in others:
                    while common is not other:
                        if self.index[common] < self.index[other]:
                            common, other = other, common
                        common = dominator[common]
                changed |= dominator.get(block) is not common
                dominator[block] = common
        return dominator

    def _find_loops(self) -> None:
        for header in reversed(self.order):
            ways = self.ways_in[header]
            latches = [
                (block, edge)
                for block, edge in ways
                if self.index[block] >= self.index[header] and self.dominates(header, block)
            ]
            if not latches:
                continue
            body, waiting = {header}, [block for block, _ in latches]
            while waiting:
                if (block := waiting.pop()) not in body:
                    body.add(block)
                    waiting += [before for before, _ in self.ways_in[block]]
            blocks = dict.fromkeys(sorted(body, key=self.index.__getitem__))
            loop = Loop(header, blocks, [way for way in ways if way not in latches], latches)
            for inner in self.loops:
                if inner.parent is None and inner.header in body:
                    inner.parent = loop
                    loop.children.append(inner)
            self.loops.append(loop)
            for block in blocks:
                self.loop_of.setdefault(block, loop)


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
            first.arguments = onward.arguments
            onward.arguments = [
                preheader.add_parameter(p.type, p.name) for p in loop.header.parameters
            ]
            for _, edge in loop.entries:
                edge.target = preheader
    return Structure(graph) if needy else structure
