"""The optimiser. It keeps each trap, and never makes a branch of code that had none."""

from collections.abc import Callable
from dataclasses import replace

from facade.model import Module, Role, Symbol, operands_of
from facade.tools.optimiser import branches, hoisting, indexing, induction, inlining, promotion
from facade.tools.optimiser.graph import Graph
from facade.tools.optimiser.lift import lift
from facade.tools.optimiser.lower import lower
from facade.tools.optimiser.simplify import simplify
from facade.tools.optimiser.sinking import forget_old_counters, sink
from facade.tools.optimiser.spilling import spill
from facade.tools.optimiser.unrolling import unroll
from facade.types import Kind


def optimise(module: Module, fully: bool = True) -> Module:
    """Without `fully`, does only what any module needs in order to be proved and to fit."""
    module = _without_unused(module)
    if fully:
        statics = {item.name: item for item in module.objects}
        graphs = {function.name: lift(function, statics) for function in module.functions}
        _run_passes(graphs)
        module = _without_unused(replace(module, functions=tuple(map(lower, graphs.values()))))
    return spill(module)


def _run_passes(graphs: dict[str, Graph]) -> None:
    def each(*passes: Callable[[Graph], None]) -> None:
        for graph in graphs.values():
            for run in passes:
                run(graph)
            simplify(graph)

    each()
    each(promotion.promote_locals)
    inlining.specialise(graphs)
    inlining.inline(graphs)
    for _ in range(3):
        each(branches.thread_jumps)
    each(branches.hoist_common_nodes)
    each(branches.sink_into_arms)
    each(hoisting.hoist_invariants)
    unroll(graphs, wholly=True)
    each(promotion.promote_locals)
    each(promotion.promote_in_loops)
    each(induction.reduce_strength)
    each(induction.count_down)
    unroll(graphs, wholly=False)
    each(induction.count_down)
    each(indexing.check_indexes)
    for graph in graphs.values():
        forget_old_counters(graph)
        sink(graph)


def _without_unused(module: Module) -> Module:
    """Keeps what the exports and the hooks can reach, and all that is stored."""
    mentions = {item.name: [link.symbol for link in item.links] for item in module.objects}
    for function in module.functions:
        operands = (operand for statement in function.code for operand in operands_of(statement))
        mentions[function.name] = [item.name for item in operands if isinstance(item, Symbol)]
    waiting = [function.name for function in module.functions if function.role is not Role.PRIVATE]
    waiting += [item.name for item in module.objects if item.kind is Kind.PERSISTENT]
    reached = set()
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            waiting += mentions.get(name, ())
    return replace(
        module,
        functions=tuple(function for function in module.functions if function.name in reached),
        objects=tuple(item for item in module.objects if item.name in reached),
    )
