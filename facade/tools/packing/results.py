"""A function that returns a pointer into what it was given returns the distance instead.

Each caller then keeps the bounds of its own argument, and all that is proved of them.
"""

from facade.core.model import Const
from facade.core.types import DATA, Range
from facade.tools.packing.layouts import OFFSET
from facade.tools.packing.pointers import (
    FALSE,
    FLAGGED_RESULT,
    TRUE,
    flag_and_offset,
    with_flag,
)
from facade.tools.packing.spans import ELSEWHERE, NULL, Spans, spans_of
from facade.tools.ssa.building import Builder, displacement
from facade.tools.ssa.graph import Block, Edge, Exit, ExitKind, Graph, Node, Value, goto
from facade.tools.ssa.simplify import simplify

_NULL = Const(0, DATA)


def return_distances(spans: Spans) -> bool:
    """Whether any does so now. The analysis is out of date then."""
    program = spans.records.program
    origins = _origins(spans)
    chosen: dict[Graph, int] = {}
    for graph, roots in origins.items():
        parameters = [root for root in roots if root != _NULL]
        is_exact = _NULL not in roots or spans.of_cell(graph).get(NULL, Range(0, 0)) == Range(0, 0)
        if len(parameters) == 1 and parameters[0] in graph.parameters and is_exact:
            chosen[graph] = graph.parameters.index(parameters[0])
    calls = program.calls()
    for graph, position in chosen.items():
        graph.result = FLAGGED_RESULT if _NULL in origins[graph] else OFFSET
        for block in graph.blocks:
            if block.exit.kind is ExitKind.RETURN:
                _return_distance(spans, graph, block, graph.parameters[position])
    for graph, position in chosen.items():
        for caller, call in calls[graph.name]:
            _rebuild(caller, call, position, graph)
    for graph in program if chosen else ():
        simplify(graph)
    return bool(chosen)


def _needs_bounds(spans: Spans, graph: Graph) -> bool:
    """Whether an offset into one static would not do for its result."""
    first, *others = spans_of(spans.of_cell(graph)) or [ELSEWHERE]
    return bool(others or first.owner) or first.start is None


def _origins(spans: Spans) -> dict[Graph, set[Value]]:
    """What each result has its bounds from, with calls of these same functions looked through."""
    closed = spans.records.closed.values()
    found = {g: set[Value]() for g in closed if g.result == DATA and _needs_bounds(spans, g)}
    is_growing = True
    while is_growing:
        is_growing = False
        for graph, known in found.items():
            roots = _traced(spans, graph, found)
            is_growing |= not roots <= known
            known |= roots
    return found


def _traced(spans: Spans, graph: Graph, origins: dict[Graph, set[Value]]) -> set[Value]:
    roots, seen, waiting = set[Value](), set[Value](), list(spans.sources[graph])
    while waiting:
        if (value := waiting.pop()) in seen:
            continue
        seen.add(value)
        callee = spans.records.callee(value) if isinstance(value, Node) else None
        if not isinstance(value, Node) or value in graph.parameters:
            roots.add(value)
        elif value.method == "+":
            waiting.append(value.operands[0])
        elif callee and callee in origins:
            given: dict[Value, Value] = dict(
                zip(callee.parameters, value.operands[1:], strict=True)
            )
            waiting += [given[root] for root in origins[callee] if root in given]
            roots.update(root if root == _NULL else value for root in origins[callee] - set(given))
        elif value in spans.merges:
            waiting += spans.sources[value]
        else:
            roots.add(value)
    return roots


def _return_distance(spans: Spans, graph: Graph, block: Block, parameter: Node) -> None:
    build, result = Builder.at_end(block), block.exit.value
    assert result is not None
    distance = displacement(0) if result == _NULL else build.invoke(OFFSET, result, "-", parameter)
    block.exit.value = distance
    if graph.result is FLAGGED_RESULT:
        may_be_null = NULL in spans.at(graph, result, spans.facts[block])
        present = build.binary(result, "!=", _NULL) if may_be_null else TRUE
        block.exit.value = with_flag(build, FALSE if result == _NULL else present, distance)


def _rebuild(caller: Graph, call: Node, position: int, callee: Graph) -> None:
    """The branch on null only repeats one by which the callee has chosen its result."""
    block = next(block for block in caller.blocks if call in block.nodes)
    index = block.nodes.index(call)
    rest = Block(block.exit, nodes=block.nodes[index + 1 :])
    call.replacement = rest.add_parameter(DATA, call.name)
    del block.nodes[index:]
    build = Builder.at_end(block, call.source)
    result = build.invoke(callee.result, call.operands[0], "call", *call.operands[1:])
    flag, distance = flag_and_offset(build, result) if callee.result != OFFSET else (None, result)
    found = Edge(rest, [build.advance(call.operands[1 + position], distance)])
    block.exit = goto(found, call.source)
    if flag:
        block.exit = Exit(ExitKind.BRANCH, flag, [found, Edge(rest, [_NULL])], call.source)
    caller.blocks.append(rest)
