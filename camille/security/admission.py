"""What a card's policy asks of an extension before it is loaded, or replaces another."""

from collections.abc import Mapping
from dataclasses import replace

import networkx as nx

from camille.generator.extension import Extension
from camille.linker.record import Record
from camille.linker.registry import Registry
from camille.security.summaries import StoredSummary
from camille.timing.commands import Bound, command_bounds, stored_bounds
from facade.core.errors import RefusedError
from facade.core.types import BYTES, Kind
from facade.security.check import PolicyBrokenError, check_policy
from facade.security.names import check_declarations
from facade.security.policy import CycleLimit, Policy, Trust
from facade.security.summary import STATICS, Summary, event_name


def admit(policy: Policy, extension: Extension, registry: Registry) -> None:
    """`registry` is the card as it will be. A deletion only takes paths away, so needs no check."""
    name = extension.module.name
    check_declarations(policy, extension.module)
    _check_components(policy, extension)
    summaries = {other: _stored(registry[other]).summary for other in _related(name, registry)}
    summaries[name] = replace(summaries[name], functions=extension.verified.summary.functions)
    check_policy(policy, registry.peers, summaries)
    if any(isinstance(clause.demand, CycleLimit) for clause in policy.clauses):
        _check_cycles(policy, name, summaries[name], command_bounds(extension, registry))
        for dependant in registry.dependants_of(name):
            bounds = stored_bounds(dependant, registry)
            _check_cycles(policy, dependant, summaries[dependant], bounds, f"with this {name}, ")


def _check_components(policy: Policy, extension: Extension) -> None:
    """A system component has no identity, so none may stand in for an extension that is trusted."""
    components = {use.extension for use in extension.module.uses} - set(extension.links.neighbours)
    for clause in policy.clauses:
        if isinstance(trust := clause.demand, Trust) and trust.extension in components:
            cause = f"this {trust.extension} is a system component, not what the policy trusts"
            raise RefusedError(cause, clause.source, clause.text)


def _stored(record: Record) -> StoredSummary:
    stored = StoredSummary.read(record)
    assert stored is not None
    return stored


def _related(name: str, registry: Registry) -> list[str]:
    """Those whose code may run in one command with its own, or whose data it may reach.

    A pointer in a persistent slot outlasts the links that it came by. So each extension that was
    ever linked and has such a slot goes with each that has lent a pointer to lasting data.
    """
    graph = nx.Graph()
    graph.add_nodes_from(registry)
    graph.add_edges_from((user, used) for user in registry for used in registry[user].uses)
    linked = [record for record in registry.values() if _stored(record).was_ever_linked]
    lenders = [record.name for record in linked if _lends_lasting_pointers(record)]
    for keeper in filter(_may_hold_pointers, linked):
        graph.add_edges_from((keeper.name, lender) for lender in lenders)
    together = nx.node_connected_component(graph, name)
    return [other for other in registry if other in together]


def _lends_lasting_pointers(record: Record) -> bool:
    return any(effect.name != STATICS for effect in _stored(record).summary.escaped)


def _may_hold_pointers(record: Record) -> bool:
    own = record.declarations.module
    has_slots = any(item.kind is Kind.PERSISTENT and item.layout != BYTES for item in own.objects)
    return has_slots or any(item.kind is Kind.PERSISTENT for item in own.instances)


def _check_cycles(
    policy: Policy, extension: str, summary: Summary, bounds: Mapping[str, Bound], context: str = ""
) -> None:
    for clause in policy.clauses:
        if not isinstance(limit := clause.demand, CycleLimit):
            continue
        for function, bound in bounds.items():
            known_as = event_name(function, summary.functions[function].role)
            if any(name.matches(extension, known_as) for name in limit.functions):
                subject = f"{context}{extension}.{function}"
                if not isinstance(bound, int):
                    step = f"{subject} has no bound, because of {bound.cause}"
                    raise PolicyBrokenError(clause, [(step, bound.source)])
                if bound > limit.cycles:
                    step = f"{subject} may take {bound:,} cycles"
                    raise PolicyBrokenError(clause, [(step, None)])
