"""Which nodes may trap, and when the order of two traps cannot be seen."""

from facade.core.types import Kind
from facade.tools.ssa import pointers
from facade.tools.ssa.aliasing import Roots, location_of, size_reached
from facade.tools.ssa.graph import Graph, Node, Value, constant, int_type


def cannot_trap(graph: Graph, node: Node) -> bool:
    """Whether it is a load, a store or a slice at a constant place inside a known object.

    A volatile access, or one to a secret, is an effect, which must stay where it is as a trap does.
    """
    if node.method not in ("load", "store", "slice") or node.is_volatile:
        return False
    item = graph.object(node.operands[0])
    if item is None:
        return _is_known_inside(graph, node)
    if node.method == "slice":
        start, size = constant(node.operands[1]), constant(node.operands[2])
        return start is not None and size is not None and start + size <= item.size
    if item.is_secret:
        return False
    location = location_of(node)
    is_inside = location.start + location.size <= item.size
    if node.method == "load" or item.name in graph.locals:
        return is_inside
    return is_inside and item.kind is Kind.RAM and int_type(node.operands[2]) is not None


def _is_known_inside(graph: Graph, node: Node) -> bool:
    pointer = graph.reach.parameters.get(node.operands[0]) if graph.reach else None
    size = size_reached(node)
    if not pointer or size is None:
        return False
    if node.method == "store":
        is_plain = int_type(node.operands[2]) and all(span.region.is_ram for span in pointer)
    else:
        is_plain = all(span.region.is_followed for span in pointer)
    return bool(is_plain) and pointers.is_inside(pointer, constant(node.operands[1]) or 0, size)


def may_overtake(node: Node, earlier: Node, roots: Roots) -> bool:
    """Whether a trap of the node would look the same if it came before the earlier one had run."""
    if earlier.is_pure or cannot_trap(roots.graph, earlier):
        return True
    suspects = _nulls_met(node, roots)
    is_alike = suspects is not None and suspects == _nulls_met(earlier, roots)
    return is_alike and node.source.chain == earlier.source.chain


def _nulls_met(node: Node, roots: Roots) -> set[Value] | None:
    """For a node whose one trap is out of bounds unless a reference is null, those references."""
    if node.method in ("below", "step"):
        return set()
    if node.method not in ("load", "store", "slice") or node.is_volatile:
        return None
    reference = node.operands[0]
    is_plain_store = int_type(node.operands[-1]) and roots.kinds(reference) is Kind.RAM
    if node.method == "store" and not is_plain_store:
        return None
    sources = roots.with_nulls(reference)
    if all(map(roots.graph.object, sources)):
        return set()
    return sources if len(sources) == 1 else {reference}
