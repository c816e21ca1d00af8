"""Moves code across branches. None of it adds a branch."""

from collections import Counter, defaultdict

from facade.arithmetic import COMPARISONS
from facade.model import Const
from facade.tools.optimiser.algebra import COMMUTATIVE, is_identity
from facade.tools.optimiser.graph import Block, Edge, Graph, Node, Value, Way, constant, copy_blocks
from facade.tools.optimiser.structure import Structure


def thread_jumps(graph: Graph) -> None:
    """An edge whose constant decides the next branch goes straight to where that leads."""
    structure = Structure(graph)
    users: defaultdict[Value, set[Block]] = defaultdict(set)
    for block in graph.blocks:
        for value in block.uses():
            users[value].add(block)
    changed: set[Block] = set()
    for block in graph.blocks[1:]:
        loop, exit = structure.loop_of.get(block), block.exit
        is_header = loop is not None and loop.header is block
        if (
            exit.way is not Way.BRANCH
            or is_header
            or block.nodes not in ([], [exit.value])
            or block in changed
        ):
            continue
        using = {user for node in (*block.parameters, *block.nodes) for user in users[node]} - {
            block
        }
        for before, edge in structure.ways_in[block]:
            given: dict[Value, Value] = dict(zip(block.parameters, edge.arguments, strict=True))
            holds = _outcome(exit.value, given)
            if holds is None:
                if not using and before.exit.way is Way.GOTO and _is_truth(exit.value, given):
                    copy = copy_blocks([block], {})[block]
                    edge.target = copy
                    graph.blocks.append(copy)
                    changed.update(onward.target for onward in exit.edges)
                continue
            taken, other = exit.edges if holds else exit.edges[::-1]
            # The block's values must still be there for all who use them.
            is_only_way = len(structure.ways_in[other.target]) == 1 and other.target not in changed
            if not using or (
                is_only_way and all(structure.dominates(other.target, user) for user in using)
            ):
                given |= {node: Const(int(holds), node.type) for node in block.nodes if node.type}
                edge.target = taken.target
                edge.arguments = [given.get(argument, argument) for argument in taken.arguments]
                changed.add(taken.target)


def _is_truth(condition: Value | None, given: dict[Value, Value]) -> bool:
    """Whether the edge brings a comparison's result, which a copy of the branch can use directly."""
    value = (
        condition.operands[0] if isinstance(condition, Node) and condition.operands else condition
    )
    value = given.get(value) if value else None
    while isinstance(value, Node) and value.method == "copy":
        value = value.operands[0]
    return isinstance(value, Node) and value.method in COMPARISONS


def _outcome(condition: Value | None, given: dict[Value, Value]) -> bool | None:
    match condition:
        case Node(operator, [a, Const(b)]) if operator in COMPARISONS:
            number = constant(given.get(a, a))
            return None if number is None else COMPARISONS[operator](number, b)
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
        for node in list(arms[0].nodes):
            arms[1].resolve_operands()
            twins = (
                n
                for n in arms[1].nodes
                if (n.method, n.operands, n.type) == (node.method, node.operands, node.type)
            )
            if node.is_pure and (twin := next(twins, None)):
                twin.replacement = node
                arms[0].nodes.remove(node)
                arms[1].nodes.remove(twin)
                block.nodes.append(node)


def sink_into_arms(graph: Graph) -> None:
    """`x ^ (c ? k : 0)` becomes `c ? x ^ k : x`, where one arm is empty."""
    structure = Structure(graph)
    uses = Counter(value for block in graph.blocks for value in block.uses())
    for block in structure.order[1:]:
        edges: list[Edge] = [edge for _, edge in structure.ways_in[block]]
        if len(edges) != 2 or not block.nodes or block.nodes[0].method not in COMMUTATIVE:
            continue
        node = block.nodes[0]
        for chosen, other in (node.operands, node.operands[::-1]):
            is_above = not isinstance(other, Node) or structure.homes[other] is not block
            if (
                chosen not in block.parameters
                or uses[chosen] > 1
                or not is_above
                or chosen.type != node.type
            ):
                continue
            index = block.parameters.index(chosen)
            if any(is_identity(node.method, edge.arguments[index]) for edge in edges):
                for edge in edges:
                    arm = graph.split(edge, node.source)
                    arguments = arm.exit.edges[0].arguments
                    arguments[index] = arm.append(node.type, other, node.method, arguments[index])
                block.nodes.pop(0).replacement = chosen
                break
