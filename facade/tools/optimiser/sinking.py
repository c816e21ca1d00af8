"""Computes each cheap value as late as it can, so that a counter moves on after its last use."""

from collections import defaultdict

from facade.core.model import Const
from facade.core.types import DATA
from facade.tools.ssa.building import displacement
from facade.tools.ssa.counting import stride_of
from facade.tools.ssa.graph import Block, Edge, Graph, Named, Node, Value
from facade.tools.ssa.structure import Loop, Structure


def sink(graph: Graph) -> None:
    """Only a node with one varying operand moves, since that lengthens no more than it shortens."""
    increments = _move_pointers_early(graph)
    structure = Structure(graph)
    sinking = {block: list(filter(_is_cheap, block.nodes)) for block in structure.order}
    for block in structure.order:
        block.nodes = [node for node in block.nodes if not _is_cheap(node)]
    users = graph.users()
    arrived: defaultdict[Block, list[Node]] = defaultdict(list)  # each before its operand
    for block in reversed(structure.order):
        for node in reversed(sinking[block]):
            home = block if node in increments else _latest_block(block, users[node], structure)
            arrived[home].append(node)
            for operand in node.operands:
                users[operand].add(home)
    for block, nodes in arrived.items():
        _insert_late(block, nodes)


def _move_pointers_early(graph: Graph) -> set[Node]:
    """A walking pointer moves on in the block of its last access, which can then do that too."""
    structure, users, moved = Structure(graph), graph.users(), set[Node]()
    exits = {loop: loop.exits() for loop in structure.loops}
    repairs: defaultdict[Edge, list[tuple[list[Block], Node, Node]]] = defaultdict(list)
    for loop in structure.loops:
        latch, back = loop.latches[0]
        for index, pointer in enumerate(loop.header.parameters):
            stride, following = stride_of(loop, index), back.arguments[index]
            last = _last_reader(pointer, following, loop, users) if stride > 0 else None
            if not (last and structure.loop_of[last] is loop and structure.dominates(last, latch)):
                continue
            assert isinstance(following, Node)
            later = [(b, edge) for b, edge in exits[loop] if structure.dominates(last, b)]
            regions = _regions_beyond(pointer, later, loop, structure, users)
            if regions is None:
                continue
            moved.add(following)
            if not structure.dominates(home := structure.homes[following], last):
                home.nodes.remove(following)
                last.nodes.insert(len(last.nodes) - len(_test_and_count(last)), following)
            for edge, region in regions.items():
                operands: list[Value] = [following, displacement(-stride)]
                repairs[edge].append((region, pointer, Node("+", operands, DATA, following.source)))
    for edge, pointers in repairs.items():
        landing = graph.split(edge, graph.source)
        for region, pointer, old in pointers:
            landing.nodes.append(old)
            landing.exit.source = old.source
            for block in (landing, *region):
                block.substitute({pointer: old})
    return moved


def _last_reader(
    pointer: Node, following: Value, loop: Loop, users: dict[Value, set[Block]]
) -> Block | None:
    """None if the pointer goes on to another block of the loop under another name."""
    last = None
    for block in filter(users[pointer].__contains__, loop.blocks):
        if any(e.target in loop.blocks and pointer in e.arguments for e in block.exit.edges):
            return None
        if any(node is not following and pointer in node.operands for node in block.nodes):
            last = block
    return last


def _regions_beyond(
    pointer: Node,
    exits: list[tuple[Block, Edge]],
    loop: Loop,
    structure: Structure,
    users: dict[Value, set[Block]],
) -> dict[Edge, list[Block]] | None:
    """The exits after which the pointer is used, each with the users that only it leads to.
    None if that is not all of them."""
    outside, regions = {block for block in users[pointer] if block not in loop.blocks}, {}
    for _, edge in exits:
        is_only_edge = len(structure.edges_in[edge.target]) == 1
        region = [b for b in outside if is_only_edge and structure.dominates(edge.target, b)]
        outside.difference_update(region)
        if region or pointer in edge.arguments:
            regions[edge] = region
    return None if outside else regions


def _is_cheap(node: Node) -> bool:
    varying = [operand for operand in node.operands if isinstance(operand, Node)]
    return node.is_pure and node.method in ("+", "copy", "<<", "*") and len(varying) == 1


def _latest_block(block: Block, users: set[Block], structure: Structure) -> Block:
    """The last that comes before every use, and lies in no other loop."""
    home = min(users, key=structure.index.__getitem__, default=block)
    while home is not block and (
        (home in structure.loop_of and block not in structure.loop_of[home].blocks)
        or not all(structure.dominates(home, user) for user in users)
    ):
        home = structure.dominator[home]
    return home


def _insert_late(block: Block, arrived: list[Node]) -> None:
    """Each goes just before its first user, or else to the end.

    But a branch's test, and the count that it tests, stay last, so that they can share flags.
    """
    ranks: dict[Value, int] = {node: rank for rank, node in enumerate(arrived)}
    placed: dict[Node, None] = {}

    def wanted_by(node: Node) -> list[Node]:
        """Its operands that have yet to be placed, the first to have arrived last."""
        found = (v for v in node.operands if isinstance(v, Node) and v in ranks and v not in placed)
        return sorted(found, key=ranks.__getitem__, reverse=True)

    def place(node: Node) -> None:
        waiting = [node]
        while waiting:
            if wanted := wanted_by(waiting[-1]):
                waiting += wanted
            else:
                placed[waiting.pop()] = None

    last = _test_and_count(block)
    for node in block.nodes[: len(block.nodes) - len(last)]:
        place(node)
    if isinstance(test := block.exit.value, Node) and test in ranks and not last:
        last = [test]
    elif last and (counts := [node for node in wanted_by(last[-1])[:1] if node.method == "+"]):
        last = [*last[:-1], *counts, last[-1]]
    held_back: set[Value] = set(last)
    for node in reversed(arrived):
        if not held_back.isdisjoint(node.operands):
            held_back.add(node)
    for node in (*(node for node in arrived if node not in held_back), *last, *arrived):
        place(node)
    block.nodes = list(placed)


def _test_and_count(block: Block) -> list[Node]:
    match block.nodes[-2:]:
        case [Node("+") as count, test] if test is block.exit.value and count in test.operands:
            return [count, test]
        case [*_, test] if test is block.exit.value and test.is_pure:
            return [test]
    return []


def add_constants_to_names(graph: Graph) -> None:
    """A constant that no access has taken as its displacement is free beside an object's name."""
    uses = graph.use_counts()
    for node in graph.nodes():
        match node:
            case Node("+", [Node("+", [Named(), index]) as inner, Const() as amount]):
                if uses[inner] == 1:
                    inner.operands[1], node.operands[1] = amount, index
