"""Across calls: drops unused functions, inlines, and specialises for arguments that never vary."""

from collections import Counter, defaultdict
from dataclasses import replace

from facade.model import Const, Role, Symbol
from facade.tools.optimiser import costs
from facade.tools.optimiser.aliasing import Roots
from facade.tools.optimiser.costs import Estimate, call_graph, callee_of, callers_first
from facade.tools.optimiser.graph import Block, Edge, Graph, Node, Value, Way, copy_blocks, goto
from facade.tools.optimiser.promotion import promote_locals
from facade.tools.optimiser.simplify import simplify
from facade.tools.prover.module import recursive_functions
from facade.types import Kind, RefType

_LARGEST_CALLER = 3000
_LARGEST_CLONE = 400

Graphs = dict[str, Graph]


def _mentions(graphs: Graphs) -> Counter[str]:
    statics = next(iter(graphs.values())).statics if graphs else {}
    found = Counter(link.symbol for item in statics.values() for link in item.links)
    values = (
        value for graph in graphs.values() for block in graph.blocks for value in block.uses()
    )
    found.update(value.name for value in values if isinstance(value, Symbol))
    return found


def _calls(graphs: Graphs) -> defaultdict[str, list[Node]]:
    found = defaultdict(list)
    for graph in graphs.values():
        for node in graph.nodes():
            if callee := callee_of(node):
                found[callee].append(node)
    return found


def _drop_unused(graphs: Graphs) -> None:
    while unused := [
        n
        for mentions in [_mentions(graphs)]
        for n, g in graphs.items()
        if g.role is Role.PRIVATE and not mentions[n]
    ]:
        for name in unused:
            del graphs[name]


def inline(graphs: Graphs) -> None:
    """Callees first. One that has a frame of objects keeps it, and so its locals' lifetimes."""
    estimate, mentions = Estimate.of(graphs), _mentions(graphs)
    counts = {node: count for block, count in estimate.counts.items() for node in block.nodes}
    recursive = recursive_functions(call_graph(graphs))
    for name in reversed(callers_first(graphs)):
        graph, size = graphs[name], costs.size_of(graphs[name].blocks)
        chosen = []
        for node in graph.nodes():
            callee = graphs.get(callee_of(node) or "")
            if callee is None or callee.name in recursive or callee.locals:
                continue
            body = costs.size_of(callee.blocks)
            is_only_use = mentions[callee.name] == 1 and callee.role is Role.PRIVATE
            added = body * (
                1 - (callee.role is Role.PRIVATE) / mentions[callee.name]
            ) - costs.size_of_node(node)
            saved = counts.get(node, 0) * _time_saved(node, callee)
            if size + body < _LARGEST_CALLER and (is_only_use or estimate.gain(saved, added) > 0):
                chosen.append((node, callee))
                size += body
        for node, callee in chosen:
            _inline_call(graph, node, callee)
        if chosen:
            simplify(graph)
            promote_locals(graph)
            simplify(graph)
    _drop_unused(graphs)


def _time_saved(call: Node, callee: Graph) -> float:
    """The call itself, and about an instruction wherever a parameter becomes a constant."""
    fixed = {
        p
        for p, a in zip(callee.parameters, call.operands[1:], strict=True)
        if isinstance(a, Const | Symbol)
    }
    counts = costs.block_counts(callee) if fixed else {}
    uses = sum(count for block, count in counts.items() for value in block.uses() if value in fixed)
    return costs.CALL_TIME + 2 * len(call.operands) + 2 * uses


def _inline_call(graph: Graph, call: Node, callee: Graph) -> None:
    block = next(block for block in graph.blocks if call in block.nodes)
    at = block.nodes.index(call)
    after = Block(block.exit, nodes=block.nodes[at + 1 :])
    copies = list(copy_blocks(callee.blocks, {}).values())
    block.nodes = block.nodes[:at]
    block.exit = goto(Edge(copies[0], call.operands[1:]), call.source)
    if call.type is not None:
        call.replacement = after.add_parameter(call.type, call.name)
    for copy in copies:
        if copy.exit.way is Way.RETURN:
            results = [copy.exit.value] if call.type and copy.exit.value else []
            copy.exit = goto(Edge(after, results), copy.exit.source)
    graph.blocks += [*copies, after]


def specialise(graphs: Graphs) -> None:
    """Callers first. A private function loses the parameters that every call gives one constant,
    and any function gets a copy for each set of memories that its references point into."""
    recursive = recursive_functions(call_graph(graphs))
    for name in callers_first(graphs):
        if name not in recursive:
            for copy in _clone_by_kinds(graphs, graphs[name]):
                _fix_constant_parameters(graphs, copy)
    _drop_unused(graphs)


def _clone_by_kinds(graphs: Graphs, callee: Graph) -> list[Graph]:
    references = [isinstance(parameter.type, RefType) for parameter in callee.parameters]
    if not any(references):
        return [callee]
    groups: defaultdict[tuple[Kind, ...], list[Node]] = defaultdict(list)
    calls = _calls(graphs)[callee.name]
    if _mentions(graphs)[callee.name] > len(calls):
        groups[tuple(Kind.ANY if is_reference else Kind.NONE for is_reference in references)] = []
    elif callee.role is not Role.PRIVATE:
        groups[tuple(Kind.RAM if is_reference else Kind.NONE for is_reference in references)] = []
    for graph in graphs.values():
        own = [node for node in graph.nodes() if callee_of(node) == callee.name]
        roots = Roots(graph) if own else None
        for call in own:
            assert roots is not None
            arguments = zip(references, call.operands[1:], strict=True)
            groups[
                tuple(
                    roots.kinds(a) or Kind.RAM if is_ref else Kind.NONE for is_ref, a in arguments
                )
            ].append(call)
    if len(groups) > 1 and (len(groups) - 1) * costs.size_of(callee.blocks) > _LARGEST_CLONE:
        return [callee]
    copies = []
    for number, (kinds, calls) in enumerate(groups.items()):
        copy = callee
        if number:
            blocks = list(copy_blocks(callee.blocks, {}).values())
            copy = replace(
                callee,
                name=f"{callee.name}.copy{number}",
                role=Role.PRIVATE,
                blocks=blocks,
                locals=dict(callee.locals),
            )
            graphs[copy.name] = copy
        copy.kinds = dict(zip(copy.parameters, kinds, strict=True))
        for call in calls:
            call.operands[0] = Symbol(copy.name)
        copies.append(copy)
    return copies


def _fix_constant_parameters(graphs: Graphs, callee: Graph) -> None:
    calls = _calls(graphs)[callee.name]
    if callee.role is not Role.PRIVATE or not calls or _mentions(graphs)[callee.name] > len(calls):
        return
    for index in reversed(range(len(callee.parameters))):
        given: set[Value] = {call.operands[1 + index] for call in calls}
        value = given.pop()
        is_global = isinstance(value, Symbol) and (
            value.name in callee.statics or value.name in graphs
        )
        if not given and (isinstance(value, Const) or is_global):
            callee.parameters.pop(index).replacement = value
            for call in calls:
                del call.operands[1 + index]
    simplify(callee)
