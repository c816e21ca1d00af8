"""What is known on one path through a loop, and what is left of that where paths meet.

At a label the claim holds, as for the verifier. What all paths to it agree on is kept too, since
a claim says nothing of how a value has moved.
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
class Path:
    state: State
    anchors: dict[Sum, Anchor]  # for the innermost loop

    def has(self, measure: Sum) -> bool:
        return all(term.variable in self.state.values for _, term in measure)

    def range(self, measure: Sum) -> Range:
        return self.state.knowledge.range(self.state.sum(measure), 2)

    def progress(self, measure: Sum) -> Progress:
        value, so_far = self.anchors[measure]
        return so_far.then(Progress.between(value, self.state.sum(measure), self.state.knowledge))


def progress_of(measure: Sum, paths: list[Path]) -> Progress | None:
    if not all(measure in path.anchors and path.has(measure) for path in paths):
        return None
    return functools.reduce(Progress.either, (path.progress(measure) for path in paths))


def range_of(measure: Sum, paths: list[Path]) -> Range:
    return functools.reduce(Range.union, (path.range(measure) for path in paths))


def common_anchors(paths: list[Path]) -> dict[Sum, Anchor]:
    anchors = paths[0].anchors.items()
    return {m: anchor for m, anchor in anchors if all(w.anchors.get(m) is anchor for w in paths)}


def past(claim: Claim, types: dict[str, Type], paths: list[Path]) -> list[Path]:
    """What goes on from a label. Where a measure's variable is dead, its next value may be in
    another variable, of which a join would forget how it has moved. There a few paths stay apart.
    """
    path = _joined(claim, types, paths)
    if 1 < len(paths) <= _MOST_APART and not all(map(path.has, paths[0].anchors)):
        return [_joined(claim, types, [each]) for each in paths]
    return [path]


def _joined(claim: Claim, types: dict[str, Type], paths: list[Path]) -> Path:
    if len(paths) == 1:
        state = paths[0].state.copy()
        _assume(claim, state)
        return Path(state, paths[0].anchors)
    path, common = Path(state_at(claim, types, paths, frozenset()), {}), common_anchors(paths)
    for measure, anchor in paths[0].anchors.items():
        value = path.state.sum(measure) if path.has(measure) else None
        if measure in common and (value is None or not (value - anchor.value).terms):
            path.anchors[measure] = anchor
        elif value is not None and (progress := progress_of(measure, paths)):
            path.anchors[measure] = Anchor(value, progress)
    return path


def state_at(
    claim: Claim, types: dict[str, Type], paths: list[Path], changing: frozenset[str]
) -> State:
    """Of the variables that are `changing` on a back edge, just the claim is known."""
    state = claimed_state(claim, types)
    for term in terms_of(claim, types):
        if term.variable not in changing:
            first, *others = (path.state.term(term) for path in paths)
            if all((f.constant, f.terms) == (first.constant, first.terms) for f in others):
                old = state.values[term.variable]
                new = replace(old, offset=first) if isinstance(old, Ref) else first
                state.bind(term.variable, new)
            low, high = range_of(((1, term),), paths)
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
