"""One more pass over a verified function, which follows each loop's measures from head to head."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from facade.core.errors import Source
from facade.core.model import Invoke, Jump, JumpIf, JumpList, Label, labels_of
from facade.core.proof import Sum, Term
from facade.core.types import Int, Range
from facade.loops.measures import Progress, candidates, falling_sum, laps_by, laps_modulo
from facade.loops.nests import Nest, Passage, nest_of, passages_of
from facade.loops.values import Evaluator
from facade.loops.ways import Anchor, Way, common_anchors, past, progress_of, range_of, state_at
from facade.verifier.findings import VerifiedFunction
from facade.verifier.linear import Form
from facade.verifier.state import State, claimed_state
from facade.verifier.transfer import exits

_ENDLESS = 1 << 80  # laps enough to take any measure out of its range
_MOST_SUMMED = 1 << 10

_Ways = defaultdict[str, list[Way]]  # by the label that they lead to


@dataclass(frozen=True)
class Loop:
    source: Source
    depth: int  # 1 for an outermost one
    laps: int | None  # the most passes of its head, each time that it is entered
    # If it goes round less often in some laps of the loop around it: that one's head, and the most
    # jumps back here in all of that one's laps together.
    share: tuple[str, int] | None = None


def loops_of(function: VerifiedFunction, has_constants: bool = True) -> dict[str, Loop]:
    """By the labels of their heads. Another extension's body comes without its constants."""
    passages = passages_of(function)
    nest, counter = nest_of(passages), _Counter(function, passages, has_constants)
    if any(isinstance(part, Nest) for part in nest.parts):
        scope = function.scope
        counter.walk(nest, Way(claimed_state(scope.function.entry_claim, scope.variables), {}))
    return counter.loops


@dataclass(frozen=True)
class _Round:
    """A loop that has been walked once."""

    entries: list[Way]
    head: Way
    back: list[Way]
    own: list[Sum]  # the measures that may count it. The others are for the loop around it.
    moves: dict[Sum, Progress | None]  # in one lap

    def ranges(self, measure: Sum) -> tuple[Range, Range]:
        """At the first pass of the head, and at the others."""
        claimed = self.head.range(measure)
        first, later = range_of(measure, self.entries), range_of(measure, self.back)
        return first.meet(claimed), later.meet(claimed)

    def strides(self) -> Iterator[tuple[Sum, int, int]]:
        """The measures that move one way, with the sign that makes each fall, and its step."""
        for measure in self.own:
            if (lap := self.moves[measure]) and lap.change.high < 0:
                yield measure, 1, -lap.change.high
            elif lap and lap.change.low > 0:
                yield measure, -1, lap.change.low


class _Counter:
    def __init__(
        self, function: VerifiedFunction, passages: dict[str, Passage], has_constants: bool
    ) -> None:
        self.loops: dict[str, Loop] = {}
        self._scope = function.scope
        self._passages = passages
        self._evaluator = Evaluator(function.scope, has_constants)
        self._rounds: dict[str, _Round] = {}

    def walk(self, nest: Nest, start: Way) -> _Ways:
        """Gives the ways out of the nest, and those back to its head."""
        ways: _Ways = defaultdict(list)
        self._pass(nest.head, start, ways)
        for part in nest.parts[1:]:
            if isinstance(part, Nest):
                self._loop(part, ways.pop(part.head, []), ways)
            elif arriving := ways.pop(part, []):
                claim = self._label(part).claim
                for way in past(claim, self._scope.variables, arriving) if claim else arriving:
                    self._pass(part, way, ways)
        return ways

    def _label(self, name: str) -> Label:
        label = self._passages[name].label
        assert label is not None
        return label

    def _pass(self, name: str, way: Way, ways: _Ways) -> None:
        passage, state = self._passages[name], way.state.copy()
        for site in passage.sites:
            after: State | None = state
            match site.statement:
                case Invoke() as invoke:
                    self._evaluator.run(invoke, state)
                case Jump() | JumpIf() | JumpList() as jump:
                    *taken, after = exits(jump, self._scope, state)
                    for outcome in filter(None, (*taken, after)):
                        self._evaluator.after_test(outcome)
                    for label, there, may in zip(labels_of(jump), taken, site.jumps, strict=True):
                        if there is not None and may:
                            ways[label].append(Way(there.copy(), way.anchors))
            if after is None or after.knowledge.is_absurd or not site.goes_on:
                return
            state = after
        if passage.following is not None:
            ways[passage.following].append(Way(state, way.anchors))

    def _loop(self, nest: Nest, entries: list[Way], ways: _Ways) -> None:
        if not entries:
            self._never_entered(nest)
            return
        claim, types = self._label(nest.head).claim, self._scope.variables
        assert claim is not None
        head = Way(state_at(claim, types, entries, nest.assigned), {})
        own = candidates(claim, types, nest.assigned)
        for measure in filter(head.has, (*own, *entries[0].anchors)):
            head.anchors[measure] = Anchor(head.state.sum(measure))
        onward = self.walk(nest, head)
        back = onward.pop(nest.head, [])
        moves = {m: progress_of(m, back) if back else Progress() for m in head.anchors}
        round = self._rounds[nest.head] = _Round(entries, head, back, own, moves)
        laps = min(self._laps(round), default=None) if back else 1
        self._note(nest, laps)
        for inner in nest.parts if laps and laps <= _MOST_SUMMED else ():
            if isinstance(inner, Nest) and inner.head in self._rounds:
                self._share_out(nest.head, inner.head)
        _leave(round, laps or _ENDLESS, onward, ways)

    def _note(self, nest: Nest, laps: int | None) -> None:
        source = nest.source or self._label(nest.head).source
        self.loops[nest.head] = Loop(source, nest.depth, laps)

    def _never_entered(self, nest: Nest) -> None:
        self._note(nest, 1)
        for part in nest.parts:
            if isinstance(part, Nest):
                self._never_entered(part)

    def _laps(self, round: _Round) -> Iterator[int]:
        for measure in round.own:
            if (lap := round.moves[measure]) is None or lap.change == (0, 0):
                continue
            yield from laps_by(lap, *round.ranges(measure))
            match measure:
                case [(1, term)] if isinstance(type := self._scope.variables[term.variable], Int):
                    yield from self._laps_wrapping(round, term, type)

    def _laps_wrapping(self, round: _Round, term: Term, own: Int) -> Iterator[int]:
        """Its next value may be computed in a narrower type that holds all its values."""
        first, later = round.ranges(((1, term),))
        for type in Int:
            if type is own or (type.size < own.size and type.range.covers(later)):
                moves = [self._move_of(term, type, round.head, way) for way in round.back]
                if all(moves):
                    yield from laps_modulo(filter(None, moves), type, first, later)

    def _move_of(self, term: Term, type: Int, head: Way, way: Way) -> tuple[int, int] | None:
        """The factor and the addend that give the variable's next value, but for wrapping."""
        old, new = head.state.term(term), self._evaluator.unwrapped(way.state.term(term), type)
        if len(old.terms) != 1 or old.terms.keys() != new.terms.keys():
            return None
        (factor,) = new.terms.values()
        return factor, new.constant % (1 << type.bits)

    def _share_out(self, outer: str, inner: str) -> None:
        """For a loop whose distance to go follows a measure of the one around it, as in a sort."""
        count, loop = self.loops[outer].laps, self.loops[inner]
        if count is None or loop.laps is None:
            return
        pairs = _distances(self._rounds[outer], self._rounds[inner])
        sums = (falling_sum(first, fall, count, step, loop.laps - 1) for first, fall, step in pairs)
        whole = count * (loop.laps - 1)
        if (least := min(sums, default=whole)) < whole:
            self.loops[inner] = replace(loop, share=(outer, least))


def _distances(outer: _Round, inner: _Round) -> Iterator[tuple[int, int, int]]:
    """The farthest that an inner measure has to go, by how much less in each other lap of the
    outer loop, and its step. No two of those laps start with one value of an outer stride."""
    for measure, sign, step in inner.strides():
        end = min(sign * value for value in inner.ranges(measure)[1])
        for guide, _, fall in outer.strides():
            for factor in (1, -1):
                top = max(factor * value for span in outer.ranges(guide) for value in span)
                at_head = outer.head.state.sum(guide) * factor
                leads = (
                    _most(way.state.sum(measure) * sign - at_head, way) for way in inner.entries
                )
                yield top + max(leads) - end, fall, step


def _most(form: Form, way: Way) -> int:
    return -way.state.knowledge.least(-form, 2)


def _leave(round: _Round, laps: int, onward: _Ways, ways: _Ways) -> None:
    """The loop around this one needs to know how far its own measures have moved meanwhile."""
    untouched = {m: a for m, a in common_anchors(round.entries).items() if m not in round.moves}
    before = {
        measure: entry.then(lap.repeated(laps - 1))
        for measure, lap in round.moves.items()
        if lap and (entry := progress_of(measure, round.entries))
    }
    for name, leaving in onward.items():
        for way in leaving:
            moved = ((m, anchor) for m, anchor in way.anchors.items() if m in before)
            anchors = {m: Anchor(a.value, before[m].then(a.progress)) for m, a in moved}
            ways[name].append(Way(way.state, untouched | anchors))
