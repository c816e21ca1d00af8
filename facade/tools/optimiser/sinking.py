"""Computes each cheap value as late as it can, so that a counter moves on after its last use."""

from collections import defaultdict

from facade.model import Const
from facade.tools.optimiser.graph import Block, Graph, Node, Value
from facade.tools.optimiser.structure import Structure


def sink(graph: Graph) -> None:
    """Only a node with one varying operand moves, since that lengthens no more than it shortens."""
    structure = Structure(graph)
    users: defaultdict[Value, set[Block]] = defaultdict(set)
    for block in graph.blocks:
        for value in block.uses():
            users[value].add(block)
    for block in reversed(structure.order):
        for node in [node for node in reversed(block.nodes) if _is_cheap(node)]:
            home = _latest_block(block, users[node], structure)
            block.nodes.remove(node)
            at = next((i for i, other in enumerate(home.nodes) if node in other.operands), None)
            if at is None:
                at = _before_test(home)
                at = len(home.nodes) if any(n in node.operands for n in home.nodes[at:]) else at
            home.nodes.insert(at, node)
            for operand in node.operands:
                users[operand].add(home)
                if operand not in set(block.uses()):
                    users[operand].discard(block)


def _is_cheap(node: Node) -> bool:
    varying = [operand for operand in node.operands if isinstance(operand, Node)]
    return node.is_pure and node.method in ("+", "copy") and len(varying) == 1


def _latest_block(block: Block, users: set[Block], structure: Structure) -> Block:
    """The last that comes before every use, and lies in no other loop."""
    home = min(users, key=structure.index.__getitem__, default=block)
    while home is not block and (
        structure.loop_of.get(home) is not structure.loop_of.get(block)
        or not all(structure.dominates(home, user) for user in users)
    ):
        home = structure.dominator[home]
    return home


def _before_test(block: Block) -> int:
    """A branch's test, and the count that it tests, stay last, so that they can share flags."""
    at, last = len(block.nodes), block.exit.value
    while at and block.nodes[at - 1] is last and isinstance(last, Node):
        at -= 1
        last = last.operands[0] if isinstance(last.operands[-1], Const) else None
    return max(at, len(block.nodes) - 2)
