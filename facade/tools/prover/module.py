"""Proves a module: postconditions from the callees up, then preconditions from the callers down.

The search is a heuristic, so the verifier checks what it finds. A function whose proof fails is
proved again with no bounds on numbers, and keeps the run-time checks that those would have saved.
"""

import itertools
import logging
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from facade.core import limits
from facade.core.errors import RefusedError
from facade.core.model import Function, Module, Role
from facade.core.proof import RESULT, Claim, Known
from facade.core.scope import Symbols
from facade.core.types import Access, Does, Int, RefType
from facade.flow.orders import components, in_cycles
from facade.tools.access import with_access
from facade.tools.control import (
    call_graph,
    with_unseen_callers,
)
from facade.tools.prover import claims, widening
from facade.tools.prover.function import Detail, Proof, prove_function
from facade.tools.prover.guesses import element_counts
from facade.tools.prover.kinds import Kinds
from facade.verifier import check_module
from facade.verifier.flow import check_flow
from facade.verifier.state import State, UnprovedError, outside_call
from facade.verifier.typing_rules import count_obligations

_PLAIN_ATTEMPTS = 3
_MOST_ATTEMPTS = 8

_log = logging.getLogger(__name__)


def prove(module: Module) -> Module:
    """Gives a module that has no proof the best one that can be found."""
    check_module(module)
    module = with_access(module)
    proved = _proved(module, weak=())
    if failures := _failures(proved):
        _log.info("falling back on weaker claims: %s", failures)
        proved = _proved(module, weak=failures)
        if _failures(proved):
            proved = _proved(module, weak={function.name for function in module.functions})
    return proved


def _failures(module: Module) -> dict[str, str]:
    """The functions whose claims are refused, each with the cause."""
    symbols, failures = Symbols(module), {}
    sizes = {function.name: count_obligations(function, symbols) for function in module.functions}
    excess = sum(sizes.values()) - limits.MAX_OBLIGATIONS
    for function in sorted(module.functions, key=lambda function: -sizes[function.name]):
        if excess > 0:
            failures[function.name] = f"{sizes[function.name]} things to prove"
            excess -= sizes[function.name]
            continue
        try:
            check_flow(symbols.scope(function))
        except UnprovedError as error:
            failures[function.name] = str(error)
        except RefusedError:
            pass  # a fault of the program itself, which is for the verifier to report
    return failures


def _proved(module: Module, weak: Collection[str]) -> Module:
    """The `weak` functions prove no bounds: at a label, for a callee, or of their result."""
    kinds = Kinds(module)
    narrowed = replace(module, layouts=kinds.layouts())
    proofs = _prove_functions(narrowed, kinds, weak)
    if narrowed != module and any(proof.breaks_rules for proof in proofs):
        narrowed, proofs = module, _prove_functions(module, None, weak)
    return replace(narrowed, functions=tuple(proof.function for proof in proofs))


def _prove_functions(module: Module, kinds: Kinds | None, weak: Collection[str]) -> list[Proof]:
    """`symbols` never holds a precondition. Each is made to fit its calls, and so must not stop
    the search at one of them while it is still too narrow."""
    symbols, graph = Symbols(module), call_graph(module)
    cycles, recursive = components(graph), in_cycles(graph)
    called = [name for cycle in reversed(cycles) for name in cycle if graph.in_degree(name)]
    promising = [n for n in called if n not in recursive and _may_promise(symbols.functions[n])]
    for name in promising:
        requires = kinds.of_parameters(name) if kinds else Claim()
        function = replace(symbols.functions[name], requires=requires)
        proof = prove_function(
            symbols.scope(function), Detail.NOTHING if name in weak else Detail.RANGES
        )
        ensures = _postcondition(proof, symbols)
        ensures = replace(ensures, bounds=()) if name in weak else ensures
        symbols.functions[name] = replace(symbols.functions[name], ensures=ensures)
    # A precondition could name the object behind an argument, whose effects would then count.
    limited = {item.name for item in module.functions if item.does is not Does.ALL}
    open_to_all = with_unseen_callers(module) | limited
    weakly_called = {callee for name in weak for callee in graph.successors(name)}
    for attempt in itertools.count():
        proofs = _prove_downwards(cycles, symbols, open_to_all, weak, weakly_called)
        broken = [name for name in promising if not _keeps_promise(proofs[name])]
        if not broken:
            break
        for name in broken if attempt < _PLAIN_ATTEMPTS else promising:
            symbols.functions[name] = replace(symbols.functions[name], ensures=Claim())
    return [proofs[function.name] for function in module.functions]


def _prove_downwards(
    cycles: list[list[str]],
    symbols: Symbols,
    open_to_all: set[str],
    weak: Collection[str],
    weakly_called: set[str],
) -> dict[str, Proof]:
    """Functions that call each other have their preconditions loosened until they hold."""
    calls: defaultdict[str, list[State]] = defaultdict(list)
    proofs: dict[str, Proof] = {}
    for cycle in cycles:
        inner: dict[str, list[State]] = {name: [] for name in cycle}
        for attempt in itertools.count():
            changed = False
            for name in cycle:
                function = proofs[name].function if name in proofs else symbols.functions[name]
                states = calls[name] + inner[name]
                if function.role is not Role.PRIVATE:
                    states.append(outside_call(function))
                if name in open_to_all or attempt > _MOST_ATTEMPTS or not states:
                    requires = Claim()
                else:
                    requires = _precondition(function, states, attempt, symbols)
                requires = replace(requires, bounds=()) if name in weakly_called else requires
                if name in proofs and requires == function.requires:
                    continue
                scope = symbols.scope(replace(symbols.functions[name], requires=requires))
                detail = Detail.NOTHING if name in weak else Detail.RELATIONS
                proofs[name], changed = prove_function(scope, detail), True
                for callee, state in proofs[name].calls:
                    if callee in inner:
                        inner[callee].append(state)
            if not changed or not any(inner.values()):
                break
        for callee, state in (call for name in cycle for call in proofs[name].calls):
            calls[callee].append(state)
    return proofs


def _precondition(function: Function, states: list[State], attempt: int, symbols: Symbols) -> Claim:
    types = {parameter.name: parameter.type for parameter in function.parameters}
    if attempt <= _PLAIN_ATTEMPTS:
        claim = claims.joined(list(types), types, states, types, element_counts(types))
        return _published(claims.without_implied(claim, types), symbols)
    return _published(widening.loosened(function.entry_claim, types, states, [0]), symbols)


def _may_promise(function: Function) -> bool:
    return isinstance(function.result, RefType) or (
        isinstance(function.result, Int) and function.result.size <= 2
    )


def _postcondition(proof: Proof, symbols: Symbols) -> Claim:
    result = proof.function.result
    if result is None or not proof.returns:
        return Claim()
    return _published(claims.joined([RESULT], {RESULT: result}, proof.returns, [RESULT]), symbols)


def _published(claim: Claim, symbols: Symbols) -> Claim:
    """As another function can read it: with no local object named, and no access."""
    variables = []
    for known in claim.variables:
        place = known.place if known.place and known.place.symbol in symbols.objects else None
        variables.append(replace(known, place=place, access=Access.READS))
    return replace(
        claim, variables=tuple(known for known in variables if known != Known(known.name))
    )


def _keeps_promise(proof: Proof) -> bool:
    """More knowledge nearly always proves more. Where it has not, the promise is withdrawn."""
    claim = proof.function.exit_claim
    references = claim.variables if isinstance(proof.function.result, RefType) else ()
    return all(
        all(map(state.proves, claim.bounds)) and not any(map(state.fault_of, references))
        for state in proof.returns
    )
