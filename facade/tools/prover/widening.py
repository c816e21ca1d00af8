"""Loosens a claim until more states prove it, in steps large enough to come to an end."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from facade.core.proof import Bound, Claim, Known
from facade.core.types import Range, Type
from facade.tools.prover.claims import known_of, measured, range_of, spans_of
from facade.verifier.state import State, full_range

_RELATION_THRESHOLDS = (-1, 0, 1)


def loosened(
    claim: Claim,
    types: dict[str, Type],
    states: Sequence[State],
    thresholds: Sequence[int],
    steady: Collection[str] = (),
) -> Claim:
    """A bound that fails goes out to the next threshold, or is dropped if there is none.
    The range of a `steady` variable goes no further than it must."""
    variables: dict[str, Known] = {}
    for old in claim.variables:
        if all(old.name in state.values for state in states):
            new, other = known_of(old.name, states), variables.get(old.like or "")
            kinds, access = old.kinds | new.kinds, min(old.access, new.access)
            place = old.place if old.place == new.place else None
            is_alike = other and spans_of(other.name, states) == spans_of(old.name, states)
            variables[old.name] = Known(
                old.name, kinds, access, place, old.like if is_alike else None
            )
    bounds = []
    for bound in claim.bounds:
        if not all(term.variable in variables for _, term in bound.sum):
            continue
        if all(state.proves(bound) for state in states):
            bounds.append(bound)
        else:
            found = measured(bound.sum, states)
            is_steady = bound.is_range and bound.sum[0][1].variable in steady
            bounds += _widened(bound, found, types, found if is_steady else thresholds)
    return Claim(tuple(variables.values()), tuple(bounds))


def _widened(
    bound: Bound, found: Range, types: dict[str, Type], thresholds: Sequence[int]
) -> list[Bound]:
    stops = thresholds if bound.is_range or not thresholds else _RELATION_THRESHOLDS
    low, high = bound.low, bound.high
    if low is not None and found.low < low:
        low = max((stop for stop in stops if stop <= found.low), default=None)
    if high is not None and found.high > high:
        high = min((stop for stop in stops if stop >= found.high), default=None)
    if not bound.is_range:
        return [] if low is None and high is None else [Bound(bound.sum, low, high)]
    ((_, term),) = bound.sum
    whole = full_range(term, types[term.variable])
    closed = Range(whole.low if low is None else low, whole.high if high is None else high)
    says_more = whole.covers(found) and not closed.covers(whole)
    return [Bound(bound.sum, *closed.meet(whole))] if says_more else []


def with_hints(claim: Claim, hints: Claim) -> Claim:
    """With each range as wide as the optimiser expects it to become, which saves the steps."""
    expected = {bound.sum: range_of(bound) for bound in hints.bounds}
    bounds = (
        Bound(bound.sum, *range_of(bound).union(expected[bound.sum]))
        if bound.sum in expected
        else bound
        for bound in claim.bounds
    )
    return replace(claim, bounds=tuple(bounds))


def with_ranges_of(old: Claim, new: Claim, variables: Collection[str]) -> Claim:
    """The new claim, with the ranges of those variables no narrower than they were."""
    before = {bound.sum: bound for bound in old.bounds}
    bounds = []
    for bound in new.bounds:
        if not bound.is_range or bound.sum[0][1].variable not in variables:
            bounds.append(bound)
        elif bound.sum in before:
            bounds.append(Bound(bound.sum, *range_of(bound).union(range_of(before[bound.sum]))))
    return replace(new, bounds=tuple(bounds))
