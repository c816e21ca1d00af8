"""A function that returns a pointer into what it was given returns the distance instead.

Each caller then keeps the bounds of its own argument, and all that is proved of them.
"""

from facade.model import Const
from facade.tools.optimiser.building import Builder
from facade.tools.optimiser.graph import Block, Edge, Exit, Graph, Node, Value, Way, goto
from facade.tools.optimiser.packing.spans import NULL, OFFSETS, Spans, spans_of
from facade.tools.optimiser.simplify import simplify
from facade.types import DATA, Int, Range

_NULL = Const(0, DATA)
_FLAGGED = Int.U32  # the distance, and above it 1 unless the result is null
_FLAG_SHIFT = Int.I16.bits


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
        graph.result = _FLAGGED if _NULL in origins[graph] else Int.I16
        for block in graph.blocks:
            if block.exit.way is Way.RETURN:
                _return_distance(spans, graph, block, graph.parameters[position])
    for graph, position in chosen.items():
        for caller, call in calls[graph.name]:
            _rebuild(caller, call, position, graph)
    for graph in program if chosen else ():
        simplify(graph)
    return bool(chosen)


def _needs_bounds(spans: Spans, graph: Graph) -> bool:
    """Whether an offset into one static would not do for its result."""
    targets = spans.of_cell(graph)
    match spans_of(targets):
        case [span] if not span.owner and span.start is not None:
            return NULL in targets and targets[span] == OFFSETS
    return True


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
    if graph.result is _FLAGGED and result == _NULL:
        block.exit.value = Const(0, _FLAGGED)
        return
    block.exit.value = distance = build.invoke(Int.I16, result, "-", parameter)
    if graph.result is _FLAGGED:
        flag: Value = Const(1, _FLAGGED)
        if NULL in spans.at(graph, result, spans.facts[block]):
            flag = build.convert(build.binary(result, "!=", _NULL), _FLAGGED)
        low = build.convert(build.convert(distance, Int.U16), _FLAGGED)
        block.exit.value = build.binary(build.binary(flag, "<<", _FLAG_SHIFT), "|", low)


def _rebuild(caller: Graph, call: Node, position: int, callee: Graph) -> None:
    """The branch on null only repeats one by which the callee has chosen its result."""
    block = next(block for block in caller.blocks if call in block.nodes)
    index = block.nodes.index(call)
    rest = Block(block.exit, nodes=block.nodes[index + 1 :])
    call.replacement = rest.add_parameter(DATA, call.name)
    del block.nodes[index:]
    build = Builder.at_end(block, call.source)
    result = build.invoke(callee.result, call.operands[0], "call", *call.operands[1:])
    found = Edge(rest, [build.advance(call.operands[1 + position], build.convert(result, Int.I16))])
    block.exit = goto(found, call.source)
    if callee.result is _FLAGGED:
        flag = build.convert(build.binary(result, ">>", _FLAG_SHIFT), Int.U8)
        block.exit = Exit(Way.BRANCH, flag, [found, Edge(rest, [_NULL])], call.source)
    caller.blocks.append(rest)
