"""Computes each cheap value as late as it can, so that a counter moves on after its last use."""

from collections import Counter, defaultdict

from facade.model import Const
from facade.tools.optimiser.graph import Block, Graph, Named, Node, Value
from facade.tools.optimiser.structure import Structure
from facade.types import Int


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
    match block.nodes[-2:]:
        case [Node("+") as count, test] if test is block.exit.value and count in test.operands:
            return len(block.nodes) - 2
    return len(block.nodes) - (block.nodes[-1:] == [block.exit.value] and block.nodes[-1].is_pure)


def forget_old_counters(graph: Graph) -> None:
    """After a loop, a counter's last value is found from its next, so both need not be kept."""
    structure = Structure(graph)
    for loop in structure.loops:
        latch, back = loop.latches[0]
        leaving = [edge for edge in latch.exit.edges if edge.target not in loop.blocks]
        if len(leaving) != 1 or len(loop.exits()) > 1:
            continue
        landing = graph.split(leaving[0], latch.exit.source)
        earlier: dict[Value, Value] = {}
        for parameter, following in zip(loop.header.parameters, back.arguments, strict=True):
            match following:
                case Node("+", [base, Const(amount, Int() as type)]) if base is parameter:
                    backwards = Const(type.wrap(-amount), type)
                    earlier[parameter] = Node(
                        "+", [following, backwards], base.type, following.source
                    )
        used = set()
        for block in (block for block in graph.blocks if block not in loop.blocks):
            used |= earlier.keys() & block.uses()
            block.substitute(earlier)
        landing.nodes = [
            node for old, node in earlier.items() if old in used and isinstance(node, Node)
        ]


def add_constants_to_names(graph: Graph) -> None:
    """A constant that no access has taken as its displacement is free beside an object's name."""
    uses = Counter(value for block in graph.blocks for value in block.uses())
    for node in graph.nodes():
        match node:
            case Node("+", [Node("+", [Named(), index]) as inner, Const() as amount]):
                if uses[inner] == 1:
                    inner.operands[1], node.operands[1] = amount, index
