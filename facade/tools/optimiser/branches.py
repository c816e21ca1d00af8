"""Moves code across branches. None of it adds a branch."""

from facade.core.types import Int
from facade.tools.ssa.building import Builder
from facade.tools.ssa.graph import (
    Edge,
    ExitKind,
    Graph,
    Node,
    resolve,
)
from facade.tools.ssa.integer_rules import COMMUTATIVE, is_identity
from facade.tools.ssa.structure import Structure


def hoist_common_nodes(graph: Graph) -> None:
    """What both arms of a branch compute is computed once, before it."""
    edges_in = graph.edges_in()
    for block in graph.blocks:
        arms = [edge.target for edge in block.exit.edges]
        if block.exit.kind is not ExitKind.BRANCH or any(len(edges_in[arm]) > 1 for arm in arms):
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
        edges: list[Edge] = [edge for _, edge in structure.edges_in[block]]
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
                graph.forget(block.parameters[index])  # it now has the result's value
                block.nodes.pop(0).replacement = chosen
                break
