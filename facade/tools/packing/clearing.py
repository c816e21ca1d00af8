"""A record is cleared slot by slot. Once its slots are integers, one `fill` does it."""

import itertools

from facade.core.model import Const
from facade.core.types import DATA, Int, Kind
from facade.tools.ssa.aliasing import Location, Roots, location_of
from facade.tools.ssa.building import displacement
from facade.tools.ssa.graph import Graph, Node, constant

_FEWEST_BYTES = 12
_ZERO = Const(0, Int.U8)


def join_clearings(graph: Graph) -> None:
    """The stores of one line to RAM all trap alike, so their order does not matter."""
    roots = Roots(graph)
    for block in graph.blocks:
        nodes, block.nodes = block.nodes, []
        for _, line in itertools.groupby(nodes, lambda node: node.source.chain):
            run: list[tuple[Node, Location]] = []
            for node in line:
                cleared = _cleared(node)
                if cleared and (cleared.start < 0 or roots.kinds(cleared.base) is not Kind.RAM):
                    cleared = None
                if cleared and run and _follows(cleared, run[-1][1]):
                    run.append((node, cleared))
                elif node.is_pure or (run and _is_part_of(node, run[0][1])):
                    block.nodes.append(node)
                else:
                    block.nodes += _joined(run)
                    run = [(node, cleared)] if cleared else []
                    block.nodes += [] if cleared else [node]
            block.nodes += _joined(run)


def _cleared(node: Node) -> Location | None:
    match node.method, node.operands:
        case _ if node.is_volatile:
            return None
        case "store", [_, _, value] if constant(value) == 0:
            return location_of(node)
        case "fill", [Node("slice", [base, Const(start), Const(size)]), Const(0), Const(count)]:
            return Location(base, start, count) if count == size else None
    return None


def _follows(location: Location, last: Location) -> bool:
    return location.base == last.base and location.start == last.start + last.size


def _is_part_of(node: Node, first: Location) -> bool:
    return (
        node.method == "slice"
        and node.operands[0] == first.base
        and bool(constant(node.operands[2]))
    )


def _joined(run: list[tuple[Node, Location]]) -> list[Node]:
    size = sum(location.size for _, location in run)
    if len(run) < 2 or size < _FEWEST_BYTES:
        return [node for node, _ in run]
    first, (base, start, _) = run[0]
    count = Const(size, Int.U16)
    part = Node("slice", [base, displacement(start), count], DATA, first.source)
    return [part, Node("fill", [part, _ZERO, count], None, first.source)]
