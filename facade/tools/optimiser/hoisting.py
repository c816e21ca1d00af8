"""Takes out of a loop what does not change in it."""

from facade.arithmetic import COMPARISONS
from facade.model import Const
from facade.tools.optimiser.aliasing import Roots, location_of, written_reference
from facade.tools.optimiser.costs import block_counts
from facade.tools.optimiser.counting import ranges_of
from facade.tools.optimiser.graph import Block, Graph, Node
from facade.tools.optimiser.structure import Loop, Structure, with_preheaders
from facade.tools.optimiser.traps import cannot_trap, may_overtake
from facade.types import Int

_MOST_WRITERS = 64  # in a loop that loads are taken out of


def hoist_invariants(graph: Graph) -> None:
    """What may trap moves only from the header, which always runs, and only if no trap changes."""
    structure = with_preheaders(graph)
    roots = Roots(graph, ranges_of(structure))
    counts = block_counts(graph)
    for loop in structure.loops:
        preheader = loop.entries[0][0]
        writers = [node for node in loop.nodes() if node.is_opaque or written_reference(node)]
        trapping: list[Node] = []  # what stays in the header so far, and may trap
        for block in loop.blocks:
            staying: list[Node] = []
            is_common = 4 * counts[block] >= counts[loop.header]
            for node in block.nodes:
                if (
                    all(structure.is_invariant(operand, loop) for operand in node.operands)
                    and (is_common or node.method == "copy")
                    and _may_move(node, trapping if block is loop.header else None, writers, roots)
                ):
                    preheader.nodes.append(node)
                    structure.homes[node] = preheader
                else:
                    staying.append(node)
                    if not (node.is_pure or cannot_trap(graph, node)):
                        trapping.append(node)
            block.nodes = staying
            if is_common:
                _shifts_into_products(block, loop, structure)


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
    return may_go_first and node.method in ("below", "within", "step", "slice", "/", "%", "fields")
