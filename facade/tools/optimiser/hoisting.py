"""Takes out of a loop what does not change in it."""

from facade.core.model import Const
from facade.core.types import Int
from facade.operations.arithmetic import COMPARISONS
from facade.tools.optimiser.costs import block_counts
from facade.tools.optimiser.widths import Widths
from facade.tools.ssa.aliasing import Roots, location_of, written_reference
from facade.tools.ssa.counting import ranges_of
from facade.tools.ssa.graph import CHECKING, Block, Graph, Node, Value, unconverted
from facade.tools.ssa.structure import Loop, Structure, with_preheaders
from facade.tools.ssa.traps import cannot_trap, may_overtake

_MOST_WRITERS = 64  # in a loop that loads are taken out of
_REFERENCE_BYTES = 3  # that are live, as a rule


def hoist_invariants(graph: Graph) -> None:
    structure = with_preheaders(graph)
    ranges = ranges_of(structure)
    roots, widths, counts = Roots(graph, ranges), Widths(graph, ranges), block_counts(graph)
    for loop in structure.loops:
        preheader = loop.entries[0][0]
        common = [block for block in loop.blocks if 4 * counts[block] >= counts[loop.header]]
        movable = _movable(loop, structure, roots, set(common))
        moved = _worth_moving(movable, loop, structure, widths, graph) if movable else set()
        preheader.nodes += [node for node in movable if node in moved]
        structure.homes |= dict.fromkeys(moved, preheader)
        for block in loop.blocks:
            block.nodes = [node for node in block.nodes if node not in moved]
        for block in common:
            _shifts_into_products(block, loop, structure)


def _movable(loop: Loop, structure: Structure, roots: Roots, common: set[Block]) -> list[Node]:
    """What may trap moves only from the header, which always runs, and only if no trap changes."""
    writers = [node for node in loop.nodes() if node.is_opaque or written_reference(node)]
    trapping: list[Node] = []  # what stays in the header so far, and may trap
    found: dict[Node, None] = {}
    for block in loop.blocks:
        for node in block.nodes:
            if (
                all(
                    value in found or structure.is_invariant(value, loop) for value in node.operands
                )
                and (block in common or node.method == "copy")
                and _may_move(node, trapping if block is loop.header else None, writers, roots)
            ):
                found[node] = None
            elif block is loop.header and not (node.is_pure or cannot_trap(roots.graph, node)):
                trapping.append(node)
    return list(found)


def _worth_moving(
    movable: list[Node], loop: Loop, structure: Structure, widths: Widths, graph: Graph
) -> set[Node]:
    """A value that costs no more than loading it from the frame moves only while registers last."""
    staying = set(loop.nodes()).difference(movable)
    needed = {value for node in staying for value in node.operands}
    for block in loop.blocks:
        needed.update(argument for edge in block.exit.edges for argument in edge.arguments)
    needed |= {unconverted(value) for value in needed}
    room = widths.free_registers(loop, structure)
    times: dict[Value, float] = {}
    moved: set[Node] = set()
    for node in movable:
        times[node] = widths.cost_of(node).time + sum(times.get(v, 0) for v in node.operands)
        width = widths.of(node) if isinstance(node.type, Int) else _REFERENCE_BYTES
        is_check = not (node.is_pure or cannot_trap(graph, node))
        if node.method == "copy":
            is_wanted = node.operands[0] in moved or node.operands[0] not in times
        elif node.method == "+" and isinstance(node.operands[1], Const) and loop.children:
            is_wanted = False  # the prover would have to carry its relation to its operand
        else:
            is_wanted = node in needed and (width <= room or times[node] > 2 * width + 2)
            room -= width * is_wanted
        if is_check or is_wanted:
            moved.add(node)
    for node in reversed(movable):
        if node in moved:
            moved.update(v for v in node.operands if isinstance(v, Node) and v in times)
    return moved


def _shifts_into_products(block: Block, loop: Loop, structure: Structure) -> None:
    """`x << n` is `x * (1 << n)`, of which the shift is invariant and the product is cheap."""
    preheader = loop.entries[0][0]
    for node in block.nodes:
        match node:
            case Node("<<", [Node() as value, Node() as count], Int(size=1 | 2) as type):
                if structure.is_invariant(count, loop):
                    power = Node("<<", [Const(1, type), count], type, node.source)
                    preheader.nodes.append(power)
                    structure.homes[power] = preheader
                    node.method, node.operands = "*", [value, power]


def _may_move(node: Node, before: list[Node] | None, writers: list[Node], roots: Roots) -> bool:
    """`before` is all that may trap before the node, if that is always the same."""
    if node.is_pure:
        return node.method not in COMPARISONS  # a branch compares for itself
    if node.is_volatile:
        return False
    may_go_first = before is not None and all(may_overtake(node, other, roots) for other in before)
    if node.method == "load":
        is_changed = len(writers) > _MOST_WRITERS or any(
            roots.changes(writer, location_of(node)) for writer in writers
        )
        return not is_changed and (may_go_first or cannot_trap(roots.graph, node))
    # A counted instance that was picked earlier would be held for longer.
    return may_go_first and node.method in CHECKING and node.method != "pick"
