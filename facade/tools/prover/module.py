"""Proves a module: postconditions from the callees up, then preconditions from the callers down."""

from collections import defaultdict
from dataclasses import replace

import networkx as nx

from facade.model import Function, Invoke, Module, Role, Symbol
from facade.proof import RESULT, Claim, Known
from facade.scope import Symbols
from facade.tools.prover import claims
from facade.tools.prover.access import with_access
from facade.tools.prover.function import Proof, prove_function
from facade.types import Access, Int, RefType
from facade.verifier.calls import outside_call
from facade.verifier.declarations import check_module, exit_claim
from facade.verifier.state import State


def prove(module: Module) -> Module:
    """Gives a module that has no proof the best one that can be found."""
    check_module(module)
    module = with_access(module)
    symbols, graph = Symbols(module), call_graph(module)
    cycles = nx.condensation(graph)
    order = [
        name
        for cycle in nx.topological_sort(cycles)
        for name in sorted(cycles.nodes[cycle]["members"])
    ]
    recursive = recursive_functions(graph)
    unknown_callers = recursive | module.addresses_taken()
    promising = [
        name
        for name in reversed(order)
        if graph.in_degree(name) and name not in recursive and _may_promise(symbols.functions[name])
    ]
    for name in promising:
        function = symbols.functions[name]
        symbols.functions[name] = replace(
            function, ensures=_postcondition(prove_function(symbols.scope(function)), symbols)
        )
    while True:
        proofs = _prove_downwards(order, symbols, unknown_callers)
        broken = [name for name in promising if not _keeps_promise(proofs[name])]
        if not broken:
            return replace(
                module, functions=tuple(proofs[f.name].function for f in module.functions)
            )
        for name in order:
            ensures = Claim() if name in broken else symbols.functions[name].ensures
            symbols.functions[name] = replace(
                symbols.functions[name], requires=Claim(), ensures=ensures
            )


def call_graph(module: Module) -> nx.DiGraph:
    graph = nx.DiGraph()
    for function in module.functions:
        graph.add_node(function.name)
        for statement in function.code:
            match statement:
                case Invoke(_, Symbol(callee), "call"):
                    graph.add_edge(function.name, callee)
    return graph


def recursive_functions(graph: nx.DiGraph) -> set[str]:
    cycles = (cycle for cycle in nx.strongly_connected_components(graph) if len(cycle) > 1)
    return {name for cycle in cycles for name in cycle} | set(nx.nodes_with_selfloops(graph))


def _prove_downwards(
    order: list[str], symbols: Symbols, unknown_callers: set[str]
) -> dict[str, Proof]:
    calls: defaultdict[str, list[State]] = defaultdict(list)
    proofs = {}
    for name in order:
        function = symbols.functions[name]
        states = calls[name] + ([] if function.role is Role.PRIVATE else [outside_call(function)])
        if states and name not in unknown_callers:
            types = {parameter.name: parameter.type for parameter in function.parameters}
            requires = _published(claims.joined(list(types), types, states, types), symbols)
            function = symbols.functions[name] = replace(function, requires=requires)
        proofs[name] = prove_function(symbols.scope(function))
        for callee, state in proofs[name].calls:
            calls[callee].append(state)
    return proofs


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
    claim = exit_claim(proof.function)
    references = [
        replace(known, access=Access.READS)
        for known in claim.variables
        if isinstance(proof.function.result, RefType)
    ]
    return all(
        all(map(state.proves, claim.bounds)) and not any(map(state.fault_of, references))
        for state in proof.returns
    )
