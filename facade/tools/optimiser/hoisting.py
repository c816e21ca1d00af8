"""Takes out of a loop what does not change in it."""

from facade.arithmetic import COMPARISONS
from facade.tools.optimiser.aliasing import Roots, cannot_trap, location_of
from facade.tools.optimiser.costs import block_counts
from facade.tools.optimiser.counting import ranges_of
from facade.tools.optimiser.graph import Graph, Node
from facade.tools.optimiser.structure import Loop, with_preheaders

SEEN_OUTSIDE = ("call", "set", "debug", "random")


def hoist_invariants(graph: Graph) -> None:
    """What may trap moves only from the header, which always runs, and past nothing that shows."""
    structure = with_preheaders(graph)
    roots = Roots(graph, ranges_of(structure))
    counts = block_counts(graph)
    for loop in structure.loops:
        preheader, nodes = loop.entries[0][0], loop.nodes()
        is_quiet = not any(node.method in SEEN_OUTSIDE for node in nodes)
        for block in loop.blocks:
            staying = []
            is_common = 4 * counts[block] >= counts[loop.header]
            for node in block.nodes:
                may_trap = is_quiet and block is loop.header
                if (
                    all(structure.is_invariant(operand, loop) for operand in node.operands)
                    and (is_common or node.method == "copy")
                    and _may_move(graph, node, loop, roots, may_trap)
                ):
                    preheader.nodes.append(node)
                    structure.homes[node] = preheader
                else:
                    staying.append(node)
            block.nodes = staying


def _may_move(graph: Graph, node: Node, loop: Loop, roots: Roots, may_trap: bool) -> bool:
    if node.method == "load":
        is_safe = may_trap or cannot_trap(graph, node)
        return is_safe and not any(
            roots.changes(other, location_of(node)) for other in loop.nodes()
        )
    if node.method in ("below", "step", "slice", "/", "%") and may_trap:
        return True
    return node.is_pure and node.method not in COMPARISONS  # a branch compares for itself
