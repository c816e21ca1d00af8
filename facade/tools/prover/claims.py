"""Makes a claim that each of several states proves, or loosens one until they do."""

import functools
import operator
from collections.abc import Collection, Sequence
from dataclasses import replace

from facade import limits
from facade.proof import Bound, Claim, Known, Part, Sum, Term
from facade.tools.prover.relations import relations_in, terms_of
from facade.types import Kind, Range, Type
from facade.verifier.state import Ref, State, full_range, is_range


def _known(name: str, states: Sequence[State], earlier: Sequence[Known]) -> Known:
    references = [value for state in states if isinstance(value := state.values[name], Ref)]
    if not references:
        return Known(name)
    kinds = functools.reduce(operator.or_, (item.span.kinds for item in references), Kind.NONE)
    places = {item.span.place for item in references}
    place = places.pop() if len(places) == 1 else None

    def shares_span(other: Known) -> bool:
        theirs = [state.values[other.name] for state in states]
        return all(
            isinstance(b, Ref) and a.span is b.span for a, b in zip(references, theirs, strict=True)
        )

    like = next((other.name for other in earlier if not other.place and shares_span(other)), None)
    return Known(name, kinds, min(item.access for item in references), place, like)


def _measured(terms: Sum, states: Sequence[State]) -> Range:
    return functools.reduce(
        Range.union, (state.knowledge.range(state.sum(terms), 2) for state in states)
    )


def _implied(terms: Sum, ranges: dict[Term, Range]) -> Range:
    ends = [sorted(factor * end for end in ranges[term]) for factor, term in terms]
    return Range(sum(low for low, _ in ends), sum(high for _, high in ends))


def _stated_terms(variables: Sequence[Known], types: dict[str, Type]) -> list[Term]:
    """A reference that is like another has the other's length."""
    borrowed = {Term(known.name, Part.LENGTH) for known in variables if known.like}
    return [
        term
        for term in terms_of((known.name for known in variables), types)
        if term not in borrowed
    ]


def joined(
    names: Sequence[str],
    types: dict[str, Type],
    states: Sequence[State],
    related: Collection[str],
    guesses: Sequence[Sum] = (),
) -> Claim:
    """Relations are looked for among the `related` variables. The `guesses` are always kept."""
    variables: list[Known] = []
    for name in names:
        if all(name in state.values for state in states):
            variables.append(_known(name, states, variables))
    terms = _stated_terms(variables, types)
    ranges = {
        term: _measured(((1, term),), states).meet(full_range(term, types[term.variable]))
        for term in terms
    }
    bounds = [
        Bound(((1, term),), *found)
        for term, found in ranges.items()
        if found != full_range(term, types[term.variable])
    ]
    lengths = {Term(k.name, Part.LENGTH): Term(k.like, Part.LENGTH) for k in variables if k.like}
    guesses = [
        tuple((factor, lengths.get(term, term)) for factor, term in guess) for guess in guesses
    ]
    guesses = [g for g in dict.fromkeys(guesses) if all(term in ranges for _, term in g)]
    relations = [
        Bound(guess, *_measured(guess, states))
        for guess in guesses
        if not _has_fixed_length(guess, ranges)
    ]
    candidates = [term for term in terms if term.variable in related]
    for found in dict.fromkeys(r for state in states for r in relations_in(state, candidates)):
        if found not in guesses and len(relations) < limits.MAX_RELATIONS:
            relations += _beyond_ranges(Bound(found, *_measured(found, states)), ranges)
    return Claim(tuple(variables), (*bounds, *relations[: limits.MAX_RELATIONS]))


def _has_fixed_length(terms: Sum, ranges: dict[Term, Range]) -> bool:
    return any(term.part is Part.LENGTH and ranges[term].constant is not None for _, term in terms)


def loosened(
    claim: Claim, types: dict[str, Type], states: Sequence[State], thresholds: Sequence[int]
) -> Claim:
    """A bound that fails goes out to the next threshold, or is dropped if there is none."""
    variables: list[Known] = []
    for old in claim.variables:
        if all(old.name in state.values for state in states):
            new = _known(old.name, states, [known for known in variables if known.name == old.like])
            place = old.place if old.place == new.place else None
            variables.append(
                Known(old.name, old.kinds | new.kinds, min(old.access, new.access), place, new.like)
            )
    names, bounds = {known.name for known in variables}, []
    for bound in claim.bounds:
        if all(term.variable in names for _, term in bound.sum):
            if not all(state.proves(bound) for state in states):
                bound = _widened(bound, _measured(bound.sum, states), types, thresholds)
            if bound.low is not None or bound.high is not None:
                bounds.append(bound)
    return Claim(tuple(variables), tuple(bounds))


def _widened(
    bound: Bound, found: Range, types: dict[str, Type], thresholds: Sequence[int]
) -> Bound:
    stops = thresholds if is_range(bound) else (-1, 0, 1)[: len(thresholds)]
    low, high = bound.low, bound.high
    if low is not None and found.low < low:
        low = max((stop for stop in stops if stop <= found.low), default=None)
    if high is not None and found.high > high:
        high = min((stop for stop in stops if stop >= found.high), default=None)
    if is_range(bound):
        term = bound.sum[0][1]
        whole = full_range(term, types[term.variable])
        closed = Range(
            whole.low if low is None else low, whole.high if high is None else high
        ).meet(whole)
        low, high = (None, None) if closed == whole else closed
    return replace(bound, low=low, high=high)


def relations_of(claim: Claim | None) -> list[Sum]:
    return [bound.sum for bound in claim.bounds if not is_range(bound)] if claim else []


def with_ranges_of(old: Claim, new: Claim, variables: Collection[str]) -> Claim:
    """The new claim, with the ranges of those variables no narrower than they were."""
    before = {bound.sum: bound for bound in old.bounds}
    bounds = []
    for bound in new.bounds:
        if not is_range(bound) or bound.sum[0][1].variable not in variables:
            bounds.append(bound)
        elif bound.sum in before:
            bounds.append(Bound(bound.sum, *range_of(bound).union(range_of(before[bound.sum]))))
    return replace(new, bounds=tuple(bounds))


def range_of(bound: Bound) -> Range:
    """Of a bound on one term, which the prover always closes at both ends."""
    assert bound.low is not None and bound.high is not None
    return Range(bound.low, bound.high)


def without_implied(claim: Claim, types: dict[str, Type]) -> Claim:
    """Drops each end of a relation that the ranges of its terms give anyway."""
    ranges = {
        term: full_range(term, types[term.variable])
        for bound in claim.bounds
        for _, term in bound.sum
    }
    ranges |= {bound.sum[0][1]: range_of(bound) for bound in claim.bounds if is_range(bound)}
    kept = ([bound] if is_range(bound) else _beyond_ranges(bound, ranges) for bound in claim.bounds)
    return replace(claim, bounds=tuple(bound for bounds in kept for bound in bounds))


def _beyond_ranges(bound: Bound, ranges: dict[Term, Range]) -> list[Bound]:
    implied = _implied(bound.sum, ranges)
    low = bound.low if bound.low is not None and bound.low > implied.low else None
    high = bound.high if bound.high is not None and bound.high < implied.high else None
    return [] if low is None and high is None else [Bound(bound.sum, low, high)]
