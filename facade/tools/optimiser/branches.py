"""Moves code across branches. None of it adds a branch."""

import functools

from facade.arithmetic import COMPARISONS
from facade.model import Const
from facade.tools.optimiser.building import Builder
from facade.tools.optimiser.graph import (
    Block,
    Edge,
    Graph,
    Node,
    Value,
    Way,
    constant,
    copy_blocks,
    resolve,
    unconverted,
)
from facade.tools.optimiser.integer_rules import COMMUTATIVE, is_identity
from facade.tools.optimiser.structure import Structure
from facade.types import Int


def thread_jumps(graph: Graph) -> None:
    """An edge whose constant decides the next branch goes straight to where that leads."""
    structure = Structure(graph)
    users = graph.users()
    changed: set[Block] = set()  # whose ways in are no longer those that the structure knows
    headers = {loop.header for loop in structure.loops}
    for block in filter(_only_branches, graph.blocks[1:]):
        if block not in headers and block not in changed:
            using = {user for node in (*block.parameters, *block.nodes) for user in users[node]}
            _thread_through(graph, block, using - {block}, structure, changed)


def _only_branches(block: Block) -> bool:
    is_test = block.nodes == [block.exit.value] and block.nodes[0].method in COMPARISONS
    return block.exit.way is Way.BRANCH and (is_test or not block.nodes)


def _thread_through(
    graph: Graph, block: Block, using: set[Block], structure: Structure, changed: set[Block]
) -> None:
    """The block's values must still be there for the other blocks that are `using` them."""

    @functools.cache
    def dominates_users(target: Block) -> bool:
        return all(structure.dominates(target, user) for user in using)

    def leads_to_all_users(edge: Edge) -> bool:
        is_only_way = len(structure.ways_in[edge.target]) == 1 and edge.target not in changed
        return is_only_way and dominates_users(edge.target)

    for before, edge in structure.ways_in[block]:
        given: dict[Value, Value] = dict(zip(block.parameters, edge.arguments, strict=True))
        holds = _outcome(block.exit.value, given)
        taken, other = block.exit.edges if holds else block.exit.edges[::-1]
        if holds is not None and (not using or leads_to_all_users(other)):
            given |= {node: Const(int(holds), Int.U8) for node in block.nodes}
            edge.target = taken.target
            edge.arguments = [given.get(argument, argument) for argument in taken.arguments]
            changed.add(taken.target)
        elif not using and before.exit.way is Way.GOTO and _brings_truth(block, given):
            edge.target = copy_blocks([block], {})[block]
            graph.blocks.append(edge.target)
            changed.update((taken.target, other.target))


def _brings_truth(block: Block, given: dict[Value, Value]) -> bool:
    """Whether the branch tests a comparison's result, which a copy of it could use directly."""
    tested = block.nodes[0].operands[0] if block.nodes else block.exit.value
    value = unconverted(given[tested]) if tested in given else None
    return isinstance(value, Node) and value.method in COMPARISONS


def _outcome(condition: Value | None, given: dict[Value, Value]) -> bool | None:
    match condition:
        case Node(operator, [a, Const(b)]) if operator in COMPARISONS:
            known = given.get(a, a)  # a number, or null
            return COMPARISONS[operator](known.value, b) if isinstance(known, Const) else None
        case Node() if (number := constant(given.get(condition, condition))) is not None:
            return number != 0
    return None


def hoist_common_nodes(graph: Graph) -> None:
    """What both arms of a branch compute is computed once, before it."""
    ways_in = graph.ways_in()
    for block in graph.blocks:
        arms = [edge.target for edge in block.exit.edges]
        if block.exit.way is not Way.BRANCH or any(len(ways_in[arm]) > 1 for arm in arms):
            continue
        candidates = {_spelled(node): node for node in reversed(arms[0].nodes) if node.is_pure}
        for twin in arms[1].nodes:
            twin.operands = [resolve(operand) for operand in twin.operands]
            twin.replacement = candidates.pop(_spelled(twin), None)
        common = {twin.replacement for twin in arms[1].nodes}
        block.nodes += [node for node in arms[0].nodes if node in common]
        arms[0].nodes = [node for node in arms[0].nodes if node not in common]
        arms[1].nodes = [node for node in arms[1].nodes if node.replacement is None]


def _spelled(node: Node) -> tuple[object, ...]:
    return node.method, node.type, *node.operands


def sink_into_arms(graph: Graph) -> None:
    """`x ^ (c ? k : 0)` becomes `c ? x ^ k : x`, where one arm is empty."""
    structure = Structure(graph)
    uses = graph.use_counts()
    for block in structure.order[1:]:
        edges: list[Edge] = [edge for _, edge in structure.ways_in[block]]
        if len(edges) != 2 or not block.nodes or block.nodes[0].method not in COMMUTATIVE:
            continue
        node = block.nodes[0]
        for chosen, other in (node.operands, node.operands[::-1]):
            is_above = not isinstance(other, Node) or structure.homes[other] is not block
            is_used_once = chosen in block.parameters and uses[chosen] == 1
            if not (is_above and is_used_once and isinstance(node.type, Int)):
                continue
            index = next(i for i, parameter in enumerate(block.parameters) if parameter is chosen)
            if any(is_identity(node.method, edge.arguments[index]) for edge in edges):
                for edge in edges:
                    arm = graph.split(edge, node.source)
                    arguments = arm.exit.edges[0].arguments
                    arguments[index] = Builder.at_end(arm).binary(
                        other, node.method, arguments[index]
                    )
                block.nodes.pop(0).replacement = chosen
                break
