"""Holds some extensions against a policy's identities and properties."""

from collections.abc import Callable, Mapping, Sequence

from facade.core.errors import RefusedError, Source
from facade.core.proof import Action
from facade.linking.peers import Peers
from facade.security.events import Event, atoms_of
from facade.security.formulas import patterns_of
from facade.security.game import Counterexample, refute
from facade.security.model import Model, model_of
from facade.security.names import check_names
from facade.security.policy import Clause, Policy, Property, Trust
from facade.security.summary import Summary


class PolicyBrokenError(RefusedError):
    """`path` is what may happen that the clause does not allow, step by step."""

    def __init__(
        self,
        clause: Clause,
        path: Sequence[tuple[str, Source | None]],
        repeats_from: int | None = None,
        text_at: Callable[[Source | None], str] = lambda source: "",
    ) -> None:
        rows = [(step, str(source or ""), text_at(source)) for step, source in path]
        steps, places = (max((len(row[at]) for row in rows), default=0) for at in (0, 1))
        lines = [f"the policy is broken: {clause.text}"]
        for index, (step, place, text) in enumerate(rows):
            lines += ["  and then, again and again:"] * (index == repeats_from)
            lines.append(f"    {step.ljust(steps)}  {place.ljust(places)}  {text}".rstrip())
        super().__init__("\n".join(lines), clause.source)
        self.clause = clause
        self.path = path
        self.repeats_from = repeats_from


def check_policy(policy: Policy, peers: Peers, summaries: Mapping[str, Summary]) -> None:
    """`summaries` has the extensions that may run together. Limits on cycles are the loader's."""
    for clause in policy.clauses:
        if isinstance(trust := clause.demand, Trust) and trust.extension in summaries:
            standing = peers[trust.extension].standing
            if not standing.is_known_as(trust.identity):
                cause = f"this {trust.extension} is not the one that the policy trusts:"
                cause += f" its hash is {standing.hash.hex()}"
                raise RefusedError(cause, clause.source, clause.text)
    check_names(policy, summaries)
    for clause in policy.clauses:
        if isinstance(demand := clause.demand, Property):
            model = model_of(peers, summaries, _sight(demand))
            if counterexample := _clearest(model, demand):
                path = [(str(edge.event), edge.source) for edge in counterexample.path]
                raise PolicyBrokenError(clause, path, counterexample.repeats_from)


def _sight(demand: Property) -> Callable[[Event], bool]:
    """Most shorthands mean the same without the events that they do not name, which spares work."""
    atoms = {atom for pattern in patterns_of(demand.formula) for atom in atoms_of(pattern)}
    return lambda event: (
        demand.counts_unnamed
        or event.action is Action.RECEIVE
        or any(
            a.action is event.action and a.name.matches(event.extension, event.name) for a in atoms
        )
    )


def _clearest(model: Model, demand: Property) -> Counterexample | None:
    """Any command may trap at any point, which is seldom the path that a reader is looking for."""
    found = refute(model, demand.formula)
    return found and (refute(model.without_traps(), demand.formula) or found)
