"""Call-site splitting: `f(x, is_hex ? 16 : 10)` becomes two calls, each with a constant that
`specialising` can fit a version to. The choice of that argument was a branch already."""

from dataclasses import replace

from facade.core.model import Const
from facade.tools.optimiser.costs import Cost, Estimate
from facade.tools.optimiser.summaries import Summaries, Summary
from facade.tools.ssa.building import Builder
from facade.tools.ssa.graph import (
    Block,
    Edge,
    Exit,
    ExitKind,
    Graph,
    Node,
    Value,
    constant,
    goto,
    int_type,
)
from facade.tools.ssa.program import Program, callee_of
from facade.tools.ssa.simplify import simplify


def split_calls(program: Program, summaries: Summaries) -> None:
    estimate = Estimate.of(program, summaries.counts_in)
    for graph in program:
        choices, blocks = _choices(graph), list(graph.blocks)
        for block in blocks if choices and not graph.is_compact else ():
            for call in block.nodes[::-1]:
                callee = program.graphs.get(callee_of(call) or "")
                chosen = next((item for item in call.operands if item in choices), None)
                if callee and chosen and not callee.is_whole:
                    saved = _saving(summaries[callee], call, chosen, choices[chosen])
                    if estimate.gain(saved.time * estimate.counts[block], -saved.size) > 0:
                        _split(graph, block, call, chosen, choices[chosen])
        if graph.blocks != blocks:
            simplify(graph)
            summaries.pop(graph, None)


def _choices(graph: Graph) -> dict[Value, list[Value]]:
    """The blocks' parameters that are one of two numbers, and their conversions."""
    found: dict[Value, list[Value]] = {}
    for block, edges in graph.edges_in().items():
        for index, parameter in enumerate(block.parameters):
            cases = list(dict.fromkeys(edge.arguments[index] for _, edge in edges))
            if len(cases) == 2 and None not in map(constant, cases):
                found[parameter] = cases
    for node in graph.nodes():
        if node.method == "copy" and node.operands[0] in found and (type := int_type(node)):
            numbers = (constant(case) or 0 for case in found[node.operands[0]])
            found[node] = [Const(type.wrap(number), type) for number in numbers]
    return found


def _passing(call: Node, chosen: Value, case: Value) -> Node:
    return replace(call, operands=[case if item is chosen else item for item in call.operands])


def _saving(callee: Summary, call: Node, chosen: Value, cases: list[Value]) -> Cost:
    """What two versions of the callee save against one, in the slower case."""
    one, first, second = (
        callee.given(tuple(item if isinstance(item, Const) else None for item in site.operands[1:]))
        for site in (call, *(_passing(call, chosen, case) for case in cases))
    )
    size = first.size + second.size + len(call.operands)
    return Cost(one.size - size, one.time - max(first.time, second.time))


def _split(graph: Graph, block: Block, call: Node, chosen: Value, cases: list[Value]) -> None:
    position = block.nodes.index(call)
    rest = Block(block.exit, nodes=block.nodes[position + 1 :])
    del block.nodes[position:]
    arms = [
        Block(goto(Edge(rest, [copy] if call.type else []), call.source), nodes=[copy])
        for copy in (_passing(call, chosen, case) for case in cases)
    ]
    if call.type:
        call.replacement = rest.add_parameter(call.type)
    is_first = Builder.at_end(block, call.source).binary(chosen, "==", cases[0])
    block.exit = Exit(ExitKind.BRANCH, is_first, list(map(Edge, arms)), call.source)
    graph.blocks += (*arms, rest)
