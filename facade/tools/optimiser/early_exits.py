"""Partial inlining: a function that branches out into calls of itself makes the test for its base
case before each of them. About half of such calls are leaves, and would return at once."""

from facade.tools.names import Inlining
from facade.tools.optimiser import costs
from facade.tools.optimiser.costs import Estimate
from facade.tools.ssa.graph import Block, Edge, ExitKind, Graph, Named, Node, copy_blocks, goto
from facade.tools.ssa.program import Program, callee_of
from facade.tools.ssa.simplify import simplify

_LEAST_FAN_OUT = 1.2  # a chain of calls has only one leaf
_RECURSIVE_CALL_TIME = 20  # beside that of any call: the check of the stack, and saving registers


def inline_early_exits(program: Program) -> None:
    candidates = [graph for graph in program if _early_exit(graph) and len(_self_calls(graph)) > 1]
    if not candidates:
        return
    estimate = Estimate.of(program)
    for graph in candidates:
        entry, homes = graph.blocks[0], graph.homes()
        going_on = next(edge for edge in entry.exit.edges if edge is not _early_exit(graph))
        calls = _self_calls(graph)
        fan_out = (
            sum(estimate.counts[homes[call]] for call in calls) / estimate.counts[going_on.target]
        )
        for call in reversed(calls) if fan_out > _LEAST_FAN_OUT else ():  # so each is in its block
            saved = (costs.time_of_node(call) + _RECURSIVE_CALL_TIME - costs.time_of(entry)) / 2
            if estimate.gain(saved * estimate.counts[homes[call]], costs.size_of([entry]) + 1) > 0:
                _test_before(graph, homes[call], call)
        simplify(graph)


def _self_calls(graph: Graph) -> list[Node]:
    return [node for node in graph.nodes() if callee_of(node) == graph.name]


def _early_exit(graph: Graph) -> Edge | None:
    """From an entry block that has no effect, to a bare return. Neither names a local, which in
    a copy would be the caller's."""
    entry = graph.blocks[0]
    is_kept = graph.is_whole or graph.is_compact or graph.inlining is Inlining.NEVER
    if is_kept or graph.classes or entry.exit.kind is not ExitKind.BRANCH:
        return None
    if not all(node.is_pure for node in entry.nodes):
        return None
    for edge in entry.exit.edges:
        if edge.target.exit.kind is ExitKind.RETURN and not edge.target.nodes:
            used = (*entry.uses(), *edge.target.uses())
            if not any(isinstance(value, Named) and value.name in graph.locals for value in used):
                return edge
    return None


def _test_before(graph: Graph, block: Block, call: Node) -> None:
    entry, early = graph.blocks[0], _early_exit(graph)
    assert early is not None
    test, leaf = copy_blocks([entry, early.target], {}).values()
    at = block.nodes.index(call)
    after = Block(block.exit, nodes=block.nodes[at + 1 :])
    again = Node("call", list(call.operands), call.type, call.source, call.name)
    calling = Block(goto(Edge(after, [again] if call.type else []), call.source), nodes=[again])
    results = [leaf.exit.value] if call.type and leaf.exit.value else []
    leaf.exit = goto(Edge(after, results), call.source)
    test.exit.edges = [edge if edge.target is leaf else Edge(calling) for edge in test.exit.edges]
    block.nodes, block.exit = block.nodes[:at], goto(Edge(test, call.operands[1:]), call.source)
    if call.type:
        call.replacement = after.add_parameter(call.type, call.name)
    graph.blocks += [test, leaf, calling, after]
    graph.is_copied = True
