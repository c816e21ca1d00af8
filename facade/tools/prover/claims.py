"""Makes a claim that each of several states proves."""

import functools
import operator
from collections.abc import Collection, Sequence
from dataclasses import replace

from facade.core import limits
from facade.core.proof import Bound, Claim, Known, Part, Sum, Term
from facade.core.types import Kind, Range, Type
from facade.tools.prover.relations import relations_in, terms_of
from facade.verifier.linear import Form, Knowledge
from facade.verifier.state import Ref, Span, State, claimed_state, full_range

_MOST_SLACK = 1 << 14  # a relation to a length that is looser than this proves no access

_Ranges = dict[Term, Range]


def joined(
    names: Sequence[str],
    types: dict[str, Type],
    states: Sequence[State],
    related: Collection[str],
    guesses: Sequence[Sum] = (),
) -> Claim:
    """Relations are looked for among the `related` variables. The `guesses` are always kept."""
    variables = unbounded(names, states).variables
    # A reference that is like another has the other's length.
    lengths = {Term(k.name, Part.LENGTH): Term(k.like, Part.LENGTH) for k in variables if k.like}
    terms = [term for term in terms_of((k.name for k in variables), types) if term not in lengths]
    ranges: _Ranges = {}
    bounds = []
    for term in terms:
        whole = full_range(term, types[term.variable])
        found = measured(((1, term),), states)
        # The verifier proves each end from the state alone, even one that the type would give.
        ranges[term] = found.meet(whole) if whole.covers(found) else whole
        if ranges[term] != whole:
            bounds.append(Bound(((1, term),), *ranges[term]))
    guesses = [tuple((k, lengths.get(term, term)) for k, term in guess) for guess in guesses]
    candidates = [term for term in terms if term.variable in related]
    return Claim(variables, (*bounds, *_relations(states, guesses, candidates, ranges)))


def unbounded(names: Sequence[str], states: Sequence[State]) -> Claim:
    """Says where references point, and nothing of numbers. So it takes no arithmetic to prove."""
    variables: list[Known] = []
    first_with: dict[tuple[Span, ...], str] = {}
    for name in names:
        if all(name in state.values for state in states):
            known, spans = known_of(name, states), spans_of(name, states)
            variables.append(replace(known, like=first_with.get(spans)))
            if spans and not known.place:
                first_with.setdefault(spans, name)
    return Claim(tuple(variables))


def spans_of(name: str, states: Sequence[State]) -> tuple[Span, ...]:
    """Of a reference, in each state. Two that have the same are alike."""
    return tuple(value.span for state in states if isinstance(value := state.values[name], Ref))


def known_of(name: str, states: Sequence[State]) -> Known:
    references = [value for state in states if isinstance(value := state.values[name], Ref)]
    if not references:
        return Known(name)
    kinds = functools.reduce(operator.or_, (item.span.kinds for item in references), Kind.NONE)
    place, *other_places = {item.span.place for item in references}
    access = min(item.access for item in references)
    return Known(name, kinds, access, None if other_places else place)


def measured(terms: Sum, states: Sequence[State]) -> Range:
    return functools.reduce(Range.union, [_measured(terms, state) for state in states])


@functools.lru_cache(maxsize=1 << 13)
def _measured(terms: Sum, state: State) -> Range:
    """A state that has arrived at a label never changes, and is measured with each new one."""
    form, knowledge = state.sum(terms), state.knowledge
    if len(terms) == 1:
        return knowledge.range(form, depth=2)
    return Range(_least(form, knowledge), -_least(-form, knowledge))


def _least(form: Form, knowledge: Knowledge) -> int:
    """A relation that is a fact already is only handed on. Most are, and a search is costly."""
    for fact in knowledge.facts.get(next(iter(form.terms)), ()) if form.terms else ():
        if fact.terms == form.terms:
            return knowledge.least(form, depth=1)
    return knowledge.least(form, depth=2)


def _relations(
    states: Sequence[State], guesses: Sequence[Sum], candidates: list[Term], ranges: _Ranges
) -> list[Bound]:
    def is_useful(term: Term) -> bool:
        return term in ranges and (term.part is not Part.LENGTH or ranges[term].constant is None)

    kept = [guess for guess in dict.fromkeys(guesses) if all(is_useful(t) for _, t in guess)]
    relations = [Bound(guess, *measured(guess, states)) for guess in kept[: limits.MAX_RELATIONS]]
    for found in dict.fromkeys(r for state in states for r in relations_in(state, candidates)):
        if found not in kept and len(relations) < limits.MAX_RELATIONS:
            relations += _beyond_ranges(Bound(found, *measured(found, states)), ranges)
    return relations


def relations_of(claim: Claim | None) -> list[Sum]:
    return [bound.sum for bound in claim.bounds if not bound.is_range] if claim else []


def range_of(bound: Bound) -> Range:
    """Of a bound on one term, which the prover always closes at both ends."""
    assert bound.low is not None and bound.high is not None
    return Range(bound.low, bound.high)


def without_implied(claim: Claim, types: dict[str, Type]) -> Claim:
    """Drops each end of a relation that the ranges of its terms give anyway, and each inequality
    that another relation does."""
    terms = (term for bound in claim.bounds for _, term in bound.sum)
    ranges = {term: full_range(term, types[term.variable]) for term in terms}
    ranges |= {bound.sum[0][1]: range_of(bound) for bound in claim.bounds if bound.is_range}
    kept = ([bound] if bound.is_range else _beyond_ranges(bound, ranges) for bound in claim.bounds)
    claim = replace(claim, bounds=tuple(bound for bounds in kept for bound in bounds))
    relations = [bound for bound in claim.bounds if not bound.is_range]
    for bound in relations if relations[1:] else ():
        rest = replace(claim, bounds=tuple(other for other in claim.bounds if other is not bound))
        if bound.low != bound.high and _follows(bound, claimed_state(rest, types)):
            claim = rest
    return claim


def _follows(bound: Bound, state: State) -> bool:
    form = state.sum(bound.sum)
    low, high = state.knowledge.range(form, depth=1)
    return (bound.low is None or bound.low <= low) and (bound.high is None or high <= bound.high)


def _beyond_ranges(bound: Bound, ranges: _Ranges) -> list[Bound]:
    ends = [sorted(factor * end for end in ranges[term]) for factor, term in bound.sum]
    least, most = sum(low for low, _ in ends), sum(high for _, high in ends)
    # A sum of 64-bit variables may go further than the end of a bound.
    has_length = any(term.part is Part.LENGTH for _, term in bound.sum)
    farthest = _MOST_SLACK if has_length else limits.MAX_BOUND
    low, high = (
        None if end is None or abs(end) > farthest else end for end in (bound.low, bound.high)
    )
    low = low if low is not None and low > least else None
    high = high if high is not None and high < most else None
    return [] if low is None and high is None else [Bound(bound.sum, low, high)]
