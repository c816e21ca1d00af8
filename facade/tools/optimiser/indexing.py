"""Checks an index into a named object as a number, which is cheaper than checking its address
and tells the prover more."""

from facade.model import Const
from facade.tools.optimiser.aliasing import location_of
from facade.tools.optimiser.counting import ranges_of
from facade.tools.optimiser.graph import Graph, Node, Value, int_type
from facade.tools.optimiser.structure import Structure
from facade.types import Range


def check_indexes(graph: Graph) -> None:
    ranges = ranges_of(Structure(graph))
    for block in graph.blocks:
        nodes, block.nodes = block.nodes, []
        for node in nodes:
            match node:
                case Node("load" | "store", [Node("+", [base, index]), Const(0), *_]):
                    type, length = int_type(index), _length_of(graph, base)
                    limit = length - location_of(node).size + 1
                    is_safe = Range(0, limit - 1).covers(ranges.of(index))
                    if type and type.size <= 2 and 0 < limit <= type.range.high and not is_safe:
                        check = Node("below", [index, Const(limit, type)], None, node.source)
                        block.nodes.append(check)
            block.nodes.append(node)


def _length_of(graph: Graph, reference: Value) -> int:
    """Of a reference that points to the start of a known span, or else 0."""
    if item := graph.object(reference):
        return item.size
    match reference:
        case Node("slice", [base, _, Const(length)]) if graph.object(base):
            return length
    return 0
