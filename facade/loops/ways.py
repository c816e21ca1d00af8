"""What is known on one way through a loop, and what is left of that where ways meet.

At a label the claim holds, as for the verifier. What all ways in agree on is kept too, since a
claim says nothing of how a value has moved.
"""

import functools
from dataclasses import dataclass, replace
from typing import NamedTuple

from facade.core.proof import Claim, Sum
from facade.core.types import Range, Type
from facade.loops.measures import Progress, terms_of
from facade.verifier.linear import Form
from facade.verifier.state import Ref, State, claimed_state

_MOST_APART = 4


class Anchor(NamedTuple):
    """A value that a measure has had, and how far that was from its value at the head."""

    value: Form
    progress: Progress = Progress()


@dataclass(frozen=True)
class Way:
    state: State
    anchors: dict[Sum, Anchor]  # for the innermost loop

    def has(self, measure: Sum) -> bool:
        return all(term.variable in self.state.values for _, term in measure)

    def range(self, measure: Sum) -> Range:
        return self.state.knowledge.range(self.state.sum(measure), 2)

    def progress(self, measure: Sum) -> Progress:
        value, so_far = self.anchors[measure]
        return so_far.then(Progress.between(value, self.state.sum(measure), self.state.knowledge))


def progress_of(measure: Sum, ways: list[Way]) -> Progress | None:
    if not all(measure in way.anchors and way.has(measure) for way in ways):
        return None
    return functools.reduce(Progress.either, (way.progress(measure) for way in ways))


def range_of(measure: Sum, ways: list[Way]) -> Range:
    return functools.reduce(Range.union, (way.range(measure) for way in ways))


def common_anchors(ways: list[Way]) -> dict[Sum, Anchor]:
    anchors = ways[0].anchors.items()
    return {m: anchor for m, anchor in anchors if all(w.anchors.get(m) is anchor for w in ways)}


def past(claim: Claim, types: dict[str, Type], ways: list[Way]) -> list[Way]:
    """What goes on from a label. Where a measure's variable is dead, its next value may be in
    another variable, of which a join would forget how it has moved. There a few paths stay apart.
    """
    way = _joined(claim, types, ways)
    if 1 < len(ways) <= _MOST_APART and not all(map(way.has, ways[0].anchors)):
        return [_joined(claim, types, [each]) for each in ways]
    return [way]


def _joined(claim: Claim, types: dict[str, Type], ways: list[Way]) -> Way:
    if len(ways) == 1:
        state = ways[0].state.copy()
        _assume(claim, state)
        return Way(state, ways[0].anchors)
    way, common = Way(state_at(claim, types, ways, frozenset()), {}), common_anchors(ways)
    for measure, anchor in ways[0].anchors.items():
        value = way.state.sum(measure) if way.has(measure) else None
        if measure in common and (value is None or not (value - anchor.value).terms):
            way.anchors[measure] = anchor
        elif value is not None and (progress := progress_of(measure, ways)):
            way.anchors[measure] = Anchor(value, progress)
    return way


def state_at(
    claim: Claim, types: dict[str, Type], ways: list[Way], changing: frozenset[str]
) -> State:
    """Of the variables that are `changing`, which a way back may bring, just the claim is known."""
    state = claimed_state(claim, types)
    for term in terms_of(claim, types):
        if term.variable not in changing:
            first, *others = (way.state.term(term) for way in ways)
            if all((f.constant, f.terms) == (first.constant, first.terms) for f in others):
                old = state.values[term.variable]
                state.bind(
                    term.variable, replace(old, offset=first) if isinstance(old, Ref) else first
                )
            low, high = range_of(((1, term),), ways)
            state.knowledge.assume(state.term(term) - low)
            state.knowledge.assume(-state.term(term) + high)
    _assume(claim, state)
    return state


def _assume(claim: Claim, state: State) -> None:
    for bound in claim.bounds:
        if bound.low is not None:
            state.knowledge.assume(state.sum(bound.sum) - bound.low)
        if bound.high is not None:
            state.knowledge.assume(-state.sum(bound.sum) + bound.high)
