"""Checks an index as a number. That is cheaper than checking the address, serves all the fields of
an element, and tells the prover more. It traps only in runs in which the access would."""

from typing import NamedTuple

from facade.core.model import Const
from facade.core.types import Int, Range
from facade.tools.inference import Facts
from facade.tools.ssa.aliasing import size_reached
from facade.tools.ssa.counting import note_parameters
from facade.tools.ssa.graph import Graph, Node, Value, constant, int_type
from facade.tools.ssa.intervals import Interval
from facade.tools.ssa.ranges import Ranges, signed_amount
from facade.tools.ssa.structure import Structure

_WRAP = 1 << 16  # of an offset
_MOST_SUNK = 32


class _Element(NamedTuple):
    """The offset `factor * variable + start` from a reference."""

    base: Value
    variable: Value
    values: Interval
    factor: int
    start: int


def check_indexes(graph: Graph, facts: Facts) -> None:
    structure, ranges = Structure(graph), Ranges()
    for block in structure.order:
        note_parameters(block, structure, ranges)
        nodes, block.nodes = block.nodes, []
        for node in nodes:
            if node.method in ("load", "store", "slice"):
                check = _check_for(node, graph, facts, ranges)
                if check and _precedes_address(node, block.nodes, ranges):
                    block.nodes.append(check)
                    ranges.note(check)
            block.nodes.append(node)
            ranges.note(node)


def _check_for(access: Node, graph: Graph, facts: Facts, ranges: Ranges) -> Node | None:
    size, element = size_reached(access), _element_of(access, facts, ranges)
    known = element and _known_span(element.base, graph, facts)
    if not (size and element and known):
        return None
    (length, offset), (_, index, values, factor, start) = known, element
    start += offset
    allowed = Range(-(start // factor), (length - size - start) // factor)
    reached = values.times(factor).shifted(start)
    if reached.low <= length - _WRAP or reached.high >= _WRAP:
        return None  # an index that is out of bounds may wrap to one that is not
    seen, type = ranges.here(index), int_type(index)
    is_start_alike = allowed.low == 0 or (values.low >= 0 and allowed.low <= max(seen.low, 0))
    if type is None or allowed.covers(seen) or not is_start_alike:
        return None
    if not allowed.covers(values.range) and (passing := values.within(*allowed)):
        allowed = Range(allowed.low, passing.high)
    if not 0 <= allowed.high < type.range.high:
        return None
    return Node("below", [index, Const(allowed.high + 1, type)], None, access.source)


def _element_of(access: Node, facts: Facts, ranges: Ranges) -> _Element | None:
    reference, start = access.operands[0], constant(access.operands[1]) or 0
    found = None
    while isinstance(reference, Node) and reference.method == "+":
        distance = reference.operands[1]
        if isinstance(distance, Const):
            start += signed_amount(distance.value, Int.I16)
        elif found or not (values := facts.operand(reference, 1)):
            return None
        else:
            found = distance, values
        reference = reference.operands[0]
    return found and _unscaled(_Element(reference, *found, 1, start), facts, ranges)


def _unscaled(element: _Element, facts: Facts, ranges: Ranges) -> _Element:
    """Goes back through the steps that the verifier too will see cannot wrap."""
    base, index, _, factor, start = element
    if not (isinstance(index, Node) and ranges.is_exact(index)) or not (
        values := facts.operand(index, 0)
    ):
        return element
    match index:
        case Node("copy"):
            pass
        case Node("<<", [_, Const(count)]):
            factor <<= count
        case Node("*", [_, Const(scale)]) if scale > 0:
            factor *= scale
        case Node("+", [_, Const(amount)], Int() as type):
            start += factor * signed_amount(amount, type)
        case _:
            return element
    inner = _Element(base, index.operands[0], values, factor, start)
    if inner.values.low < 0 < start // factor or start < 0:
        return element  # a check from zero up would not do
    return _unscaled(inner, facts, ranges)


def _known_span(reference: Value, graph: Graph, facts: Facts) -> tuple[int, int] | None:
    """Its length and its offset, if they are constants that the verifier is likely to know."""
    if item := graph.object(reference):
        return item.size, 0
    if not isinstance(reference, Node):
        return None
    if reference.method == "slice" and (length := constant(reference.operands[2])):
        return length, 0
    pointer = facts.values.get(reference)
    if reference not in graph.parameters or not isinstance(pointer, dict):
        return None
    (length, is_exact, offsets), *others = {
        (span.length, span.is_exact, place.offsets.range) for span, place in pointer.items()
    }
    is_known = is_exact and length and not others and offsets.constant is not None
    return (length, offsets.low) if is_known else None


def _precedes_address(access: Node, earlier: list[Node], ranges: Ranges) -> bool:
    """An address that may have wrapped gains nothing from a later check. One in the same block
    sinks below it."""
    reference = access.operands[0]
    while isinstance(reference, Node) and isinstance(reference.operands[1], Const):
        reference = reference.operands[0]
    distances = ranges.known.get(reference) if isinstance(reference, Node) else None
    return reference in earlier[-_MOST_SUNK:] or (
        distances is not None and distances.high < _WRAP // 4
    )
