"""Lets the accesses through one short pointer share a check and an address.

Each has a `within` of its own, on the pointer plus a constant. Once one has passed, those that lie
a little above it need only test their end, and are a displacement from the same reference.
"""

from collections import defaultdict
from typing import NamedTuple

from facade.core.model import Const
from facade.core.types import DATA, Int
from facade.operations.arithmetic import NULL_PAGE
from facade.tools.ssa.building import Builder
from facade.tools.ssa.graph import Block, Graph, Named, Node, Value, constant
from facade.tools.ssa.structure import Structure

_FARTHEST = 63  # a displacement that an instruction has room for


class _Check(NamedTuple):
    block: Block
    node: Node  # the `within`, which gives the index
    start: int  # what the index adds to the pointer


def share_checks(graph: Graph) -> None:
    if not any(node.method == "within" for node in graph.nodes()):
        return
    structure = Structure(graph)
    checks: defaultdict[Value, list[_Check]] = defaultdict(list)
    shifted: dict[Value, tuple[Node, int]] = {}  # an index, as an earlier one and a distance
    for block in structure.order:
        nodes, block.nodes = block.nodes, []
        for node in nodes:
            build = Builder.at_end(block, node.source)
            match node:
                case Node("within", [index, Const(limit), origin], Int.U16):
                    pointer, start = _split(index)
                    for check in checks[pointer]:
                        distance = Int.U16.wrap(start - check.start)
                        is_near = distance <= _FARTHEST and structure.dominates(check.block, block)
                        if is_near and _rules_out_null(check, pointer, origin):
                            nearer = Const(max(limit - distance, 0), Int.U16)
                            build.invoke(None, check.node, "below", nearer)
                            node.method, node.operands = (
                                "+",
                                [check.node, Const(distance, Int.U16)],
                            )
                            shifted[node] = check.node, distance
                            break
                    else:
                        checks[pointer].append(_Check(block, node, start))
                case Node("+", [region, index]) if node.type == DATA and index in shifted:
                    earlier, distance = shifted[index]
                    node.operands = [build.advance(region, earlier), Const(distance, Int.I16)]
            block.nodes.append(node)
        _merge_checks(block)


def _merge_checks(block: Block) -> None:
    """The first check of an index on a line does for the others, if nothing between may trap."""
    first: Node | None = None
    nodes, block.nodes = block.nodes, []
    for node in nodes:
        index = first and (first if first.method == "within" else first.operands[0])
        match node:
            case Node("below", [checked, Const(limit)]) if (
                first and checked is index and node.source.chain == first.source.chain
            ):
                first.operands[1] = Const(min(limit, constant(first.operands[1]) or 0), Int.U16)
                continue
            case Node("within", [_, Const(), _], Int.U16) | Node(
                "below", [Node("within"), Const()]
            ):
                first = node
            case Node("load", [reference, _], is_volatile=False) if (
                first and _index_of(reference) is index and node.source.chain == first.source.chain
            ):
                pass  # it too could only be out of bounds
            case _ if not node.is_pure:
                first = None
        block.nodes.append(node)


def _index_of(reference: Value) -> Value | None:
    match reference:
        case Node("+", [whole, Const()]):
            return _index_of(whole)
        case Node("+", [Named(), index]):
            return index
    return None


def _split(value: Value) -> tuple[Value, int]:
    match value:
        case Node("+", [pointer, Const(start)], Int.U16):
            return pointer, start
    return value, 0


def _rules_out_null(check: _Check, pointer: Value, origin: Value) -> bool:
    """Whether the check that has passed shows that a later one cannot trap for null."""
    base, start = _split(origin)
    low, limit = Int.U16.wrap(start - check.start), constant(check.node.operands[1]) or 0
    return base == pointer and NULL_PAGE <= low <= Int.U16.range.high - limit
