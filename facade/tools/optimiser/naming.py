"""Gives nodes their variables. A parameter shares one with its arguments wherever it can."""

from collections.abc import Callable
from dataclasses import dataclass

from facade.flow.liveness import Accesses, Liveness
from facade.tools.names import Namer
from facade.tools.ssa.graph import Block, Graph, Node, Value


def _liveness(graph: Graph, is_followed: Callable[[Value], bool]) -> Liveness[Block, Value]:
    accesses = {
        block: Accesses.of(
            [((), (*block.parameters, *block.nodes)), (filter(is_followed, block.uses()), ())]
        )
        for block in graph.blocks
    }
    return Liveness(Block.successors, accesses)


def _used_by_exit(block: Block) -> set[Value]:
    passed = {value for edge in block.exit.edges for value in edge.arguments}
    return passed if block.exit.value is None else {*passed, block.exit.value}


@dataclass(eq=False)
class _Group:
    """Nodes that share a variable."""

    members: list[Node]
    mask: int = 0
    rivals: int = 0  # the nodes that are live where a member gets its value


def name_nodes(graph: Graph, namer: Namer) -> dict[Node, str]:
    pairs = [
        (parameter, argument)
        for block in reversed(graph.blocks)
        for edge in block.exit.edges
        for parameter, argument in zip(edge.target.parameters, edge.arguments, strict=True)
        if isinstance(argument, Node)
    ]
    groups = _groups(graph, {node for pair in pairs for node in pair})
    for parameter, argument in pairs:
        small, large = sorted((groups[parameter], groups[argument]), key=lambda g: len(g.members))
        if small is not large and not (small.mask & large.rivals or large.mask & small.rivals):
            large.members += small.members
            large.mask |= small.mask
            large.rivals |= small.rivals
            groups.update(dict.fromkeys(small.members, large))
    names: dict[Node, str] = {}
    for node, group in groups.items():
        if node not in names:
            names.update(dict.fromkeys(group.members, namer.fresh(_stem_of(group.members))))
    return names


def _stem_of(group: list[Node]) -> str:
    """A name from the source, if any member has one."""
    stems = (member.name.partition(".")[0] for member in group)
    return next((stem for stem in stems if stem != "t"), "t")


def _groups(graph: Graph, passed: set[Node]) -> dict[Node, _Group]:
    """One for each node. Only those that edges pass or fill will ever be joined."""
    groups = {node: _Group([node]) for node in graph.homes() if node.type}
    liveness = _liveness(graph, passed.__contains__)
    liveness.add_bits(passed)
    for block in graph.blocks:
        live = liveness.live_out[block] | liveness.mask(_used_by_exit(block))
        born_together = liveness.mask(block.parameters)
        for node in reversed([*block.parameters, *block.nodes]):
            if node in passed:
                group = groups[node]
                group.mask = liveness.mask([node])
                live &= ~group.mask
                group.rivals = live if node.operands else live | born_together
            live |= liveness.mask(node.operands)
    return groups
