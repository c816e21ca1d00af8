"""The optimiser. It keeps each trap, and never makes a branch of code that had none."""

import functools
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from facade.core.model import Function, Module, Role
from facade.core.policy import Binding
from facade.core.scope import Symbols
from facade.core.types import Does, Kind, RefType
from facade.tools.names import WANTS_SMALL_CODE, Inlining
from facade.tools.optimiser import branches, induction, promotion, sinking
from facade.tools.optimiser.anchoring import share_checks
from facade.tools.optimiser.argument_promotion import promote_arguments
from facade.tools.optimiser.bit_counts import count_bits
from facade.tools.optimiser.call_splitting import split_calls
from facade.tools.optimiser.carrying import carry_loads
from facade.tools.optimiser.check_hoisting import hoist_checks
from facade.tools.optimiser.devirtualising import devirtualise
from facade.tools.optimiser.folding import fold_program
from facade.tools.optimiser.hoisting import hoist_invariants
from facade.tools.optimiser.inlining import inline
from facade.tools.optimiser.jump_threading import thread_jumps
from facade.tools.optimiser.lift import lift
from facade.tools.optimiser.loop_promotion import promote_in_loops
from facade.tools.optimiser.lower import lower
from facade.tools.optimiser.narrowing import narrow
from facade.tools.optimiser.rerolling import reroll
from facade.tools.optimiser.signatures import propagate_constants, prune_signatures
from facade.tools.optimiser.specialising import specialise
from facade.tools.optimiser.spilling import spill
from facade.tools.optimiser.summaries import Summaries
from facade.tools.optimiser.tabulating import tabulate
from facade.tools.optimiser.unrolling import unroll_in_part, unroll_wholly
from facade.tools.packing import pack_references, repoint_slots
from facade.tools.prover.kinds import Kinds
from facade.tools.pruning import without_unused
from facade.tools.ssa.graph import Graph
from facade.tools.ssa.program import Program
from facade.tools.ssa.simplify import simplify


def optimise(
    module: Module, fully: bool = True, whole: Collection[str] = (), for_speed: bool = False
) -> Module:
    """Without `fully`, does only what any module needs in order to be proved and to fit. With
    `for_speed`, a request for small code is left to the back end.

    A security policy counts calls. So it keeps each call of the `whole` functions, of those that
    other extensions may bind unless they ask to be inlined, and of those that declare their
    effects.
    """
    requests = {item.name for item in module.objects}
    module = without_unused(
        replace(module, is_small=module.is_small or WANTS_SMALL_CODE in requests)
    )
    if fully:
        module = devirtualise(module, _inlined_by_policy(module))
        symbols = Symbols(module)
        graphs = {function.name: lift(symbols.scope(function)) for function in module.functions}
        for name in _inlined_by_policy(module).intersection(graphs):
            graphs[name].is_inlined_by_policy = True
        for item in module.functions:
            graph = graphs[item.name]
            asked = (way for way in Inlining if way.request(item.name) in requests)
            graph.inlining = next(asked, None)
            is_bound = item.role.is_bindable and graph.inlining is not Inlining.ALWAYS
            graph.is_whole = is_bound or item.does is not Does.ALL or item.name in whole
        _note_kinds(graphs.values(), Kinds(module))
        is_small = module.is_small and not for_speed
        program = Program(graphs, symbols.objects, symbols.layouts, module.guards(), is_small)
        _run_passes(program)
        functions = tuple(_as_declared(lower(graph), symbols) for graph in program)
        objects = tuple(program.statics.values())
        layouts = tuple(layout for layout in program.layouts.values() if layout.slots)
        module = replace(module, functions=functions, objects=objects, layouts=layouts)
        module = without_unused(module)
    return spill(module)


def _run_passes(program: Program) -> None:
    def each(run: Callable[[Graph], None]) -> None:
        for graph in program:
            run(graph)
            simplify(graph)

    thread = functools.partial(thread_jumps, is_small=program.is_small)
    each(reroll)
    each(promotion.promote_locals)
    narrow(program)
    inline(program, Summaries(), only_trivial=True)
    _across_calls(program)
    each(promotion.promote_locals)
    pack_references(program)
    each(share_checks)
    if program.calls():  # constant fields make constant arguments, and bodies shrink
        fold_program(program)
        for graph in program:
            graph.reach = None  # inlining and cloning would outdate it
        _across_calls(program)
        each(share_checks)
    prune_signatures(program)
    promote_arguments(program)
    narrow(program)
    each(thread)
    fold_program(program)
    each(branches.hoist_common_nodes)
    each(branches.sink_into_arms)
    count_bits(program)
    if not program.is_small:
        each(hoist_invariants)
    tabulate(program)
    unroll_wholly(program)
    each(promotion.promote_locals)
    if not program.is_small:
        each(hoist_invariants)
    each(promote_in_loops)
    each(carry_loads)
    each(thread)
    each(induction.reduce_strength)
    each(induction.rebase_pointers)
    if not program.is_small:
        hoist_checks(program)
    each(induction.count_down)
    if not program.is_small:
        unroll_in_part(program)
    fold_program(program, is_last=True)
    each(induction.count_down)
    for graph in program:  # simplifying would undo these
        sinking.add_constants_to_names(graph)
        sinking.sink(graph)
    repoint_slots(program)


def _across_calls(program: Program) -> None:
    if len(program.graphs) > 1:
        propagate_constants(program)
        prune_signatures(program)
        summaries = Summaries()
        split_calls(program, summaries)
        specialise(program, summaries)
        inline(program, summaries)


def _note_kinds(graphs: Iterable[Graph], kinds: Kinds) -> None:
    """Of the references that come from elsewhere. Each node still has its variable's name."""
    for graph in graphs:
        loaded = (node for node in graph.nodes() if node.method in ("load", "call"))
        for node in (*graph.parameters, *loaded):
            if isinstance(node.type, RefType):
                graph.kinds[node] = kinds.of_variable(graph.name, node.name) or Kind.RAM


def _inlined_by_policy(module: Module) -> set[str]:
    subjects = {rule.subject for rule in module.rules if rule.binding is Binding.INLINE}
    ruled = {rule.subject for rule in module.rules}
    methods = (item.name for item in module.functions if item.role is Role.METHOD)
    return subjects | {n for n in methods if n not in ruled and n.partition(".")[0] in subjects}


def _as_declared(function: Function, symbols: Symbols) -> Function:
    """Other extensions bind by its access. That of any other function is for the prover to find."""
    declared = symbols.functions.get(function.name, function)
    function = replace(function, does=declared.does)
    if not function.role.is_bindable:
        return function
    pairs = zip(function.parameters, declared.parameters, strict=True)
    return replace(
        function, parameters=tuple(replace(new, access=old.access) for new, old in pairs)
    )
