"""One more pass over a verified function, which follows each loop's measures from head to head."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from facade.core.errors import Source
from facade.core.model import Invoke, Jump, JumpIf, JumpList
from facade.core.proof import Sum, Term
from facade.core.types import Int, Range
from facade.loops.measures import (
    Progress,
    candidates,
    falling_sum,
    iterations_by,
    iterations_modulo,
)
from facade.loops.nests import Block, Nest, blocks_of, nest_of
from facade.loops.paths import Anchor, Path, common_anchors, past, progress_of, range_of, state_at
from facade.loops.values import Evaluator
from facade.operations.statements import labels_of
from facade.verifier.findings import VerifiedFunction
from facade.verifier.linear import Form
from facade.verifier.state import State, claimed_state
from facade.verifier.transfer import exits

_ENDLESS = 1 << 80  # iterations enough to take any measure out of its range
_MOST_SUMMED = 1 << 10

_Paths = defaultdict[str, list[Path]]  # by the label that they lead to


@dataclass(frozen=True)
class Loop:
    source: Source
    depth: int  # 1 for an outermost one
    iterations: int | None  # the most passes of its head, each time that it is entered
    # If it is shorter in some iterations of the loop around it: that one's head, and the most
    # back edges taken here in all of those together.
    share: tuple[str, int] | None = None


def loops_of(function: VerifiedFunction, has_constants: bool = True) -> dict[str, Loop]:
    """By the labels of their heads. Another extension's body comes without its constants."""
    blocks = blocks_of(function)
    nest, counter = nest_of(blocks), _Counter(function, blocks, has_constants)
    if any(isinstance(part, Nest) for part in nest.parts):
        scope = function.scope
        counter.walk(nest, Path(claimed_state(scope.function.entry_claim, scope.variables), {}))
    return counter.loops


@dataclass(frozen=True)
class _Walked:
    """A loop that has been walked once."""

    entries: list[Path]
    head: Path
    back: list[Path]
    own: list[Sum]  # the measures that may count it. The others are for the loop around it.
    moves: dict[Sum, Progress | None]  # in one iteration

    def ranges(self, measure: Sum) -> tuple[Range, Range]:
        """At the first pass of the head, and at the others."""
        claimed = self.head.range(measure)
        first, later = range_of(measure, self.entries), range_of(measure, self.back)
        return first.meet(claimed), later.meet(claimed)

    def strides(self) -> Iterator[tuple[Sum, int, int]]:
        """The measures that are monotonic, with the sign that makes each fall, and its step."""
        for measure in self.own:
            if (move := self.moves[measure]) and move.change.high < 0:
                yield measure, 1, -move.change.high
            elif move and move.change.low > 0:
                yield measure, -1, move.change.low


class _Counter:
    def __init__(
        self, function: VerifiedFunction, blocks: dict[str, Block], has_constants: bool
    ) -> None:
        self.loops: dict[str, Loop] = {}
        self._scope = function.scope
        self._blocks = blocks
        self._evaluator = Evaluator(function.scope, has_constants)
        self._walked: dict[str, _Walked] = {}

    def walk(self, nest: Nest, start: Path) -> _Paths:
        """Gives the paths out of the nest, and those back to its head."""
        paths: _Paths = defaultdict(list)
        self._pass(nest.head, start, paths)
        for part in nest.parts[1:]:
            if isinstance(part, Nest):
                self._loop(part, paths.pop(part.head, []), paths)
            elif arriving := paths.pop(part, []):
                claim = self._blocks[part].label.claim
                for path in past(claim, self._scope.variables, arriving) if claim else arriving:
                    self._pass(part, path, paths)
        return paths

    def _pass(self, name: str, path: Path, paths: _Paths) -> None:
        block, state = self._blocks[name], path.state.copy()
        for site in block.sites:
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
                            paths[label].append(Path(there.copy(), path.anchors))
            if after is None or after.knowledge.is_absurd or not site.goes_on:
                return
            state = after
        if block.following is not None:
            paths[block.following].append(Path(state, path.anchors))

    def _loop(self, nest: Nest, entries: list[Path], paths: _Paths) -> None:
        if not entries:
            self._never_entered(nest)
            return
        claim, types = self._blocks[nest.head].label.claim, self._scope.variables
        assert claim is not None
        head = Path(state_at(claim, types, entries, nest.assigned), {})
        own = candidates(claim, types, nest.assigned)
        for measure in filter(head.has, (*own, *entries[0].anchors)):
            head.anchors[measure] = Anchor(head.state.sum(measure))
        onward = self.walk(nest, head)
        back = onward.pop(nest.head, [])
        moves = {m: progress_of(m, back) if back else Progress() for m in head.anchors}
        loop = self._walked[nest.head] = _Walked(entries, head, back, own, moves)
        iterations = min(self._iterations(loop), default=None) if back else 1
        self._note(nest, iterations)
        for inner in nest.parts if iterations and iterations <= _MOST_SUMMED else ():
            if isinstance(inner, Nest) and inner.head in self._walked:
                self._share(nest.head, inner.head)
        _leave(loop, iterations or _ENDLESS, onward, paths)

    def _note(self, nest: Nest, iterations: int | None) -> None:
        source = nest.source or self._blocks[nest.head].label.source
        self.loops[nest.head] = Loop(source, nest.depth, iterations)

    def _never_entered(self, nest: Nest) -> None:
        self._note(nest, 1)
        for part in nest.parts:
            if isinstance(part, Nest):
                self._never_entered(part)

    def _iterations(self, loop: _Walked) -> Iterator[int]:
        for measure in loop.own:
            if (move := loop.moves[measure]) is None or move.change == (0, 0):
                continue
            yield from iterations_by(move, *loop.ranges(measure))
            match measure:
                case [(1, term)] if isinstance(type := self._scope.variables[term.variable], Int):
                    yield from self._wrapping(loop, term, type)

    def _wrapping(self, loop: _Walked, term: Term, own: Int) -> Iterator[int]:
        """Its next value may be computed in a narrower type that holds all its values."""
        first, later = loop.ranges(((1, term),))
        for type in Int:
            if type is own or (type.size < own.size and type.range.covers(later)):
                moves = [self._move_of(term, type, loop.head, path) for path in loop.back]
                if all(moves):
                    yield from iterations_modulo(filter(None, moves), type, first, later)

    def _move_of(self, term: Term, type: Int, head: Path, path: Path) -> tuple[int, int] | None:
        """The factor and the addend that give the variable's next value, but for wrapping."""
        old, new = head.state.term(term), self._evaluator.unwrapped(path.state.term(term), type)
        if len(old.terms) != 1 or old.terms.keys() != new.terms.keys():
            return None
        (factor,) = new.terms.values()
        return factor, new.constant % (1 << type.bits)

    def _share(self, outer: str, inner: str) -> None:
        """For a loop whose distance to go follows a measure of the one around it, as in a sort."""
        count, loop = self.loops[outer].iterations, self.loops[inner]
        if count is None or loop.iterations is None:
            return
        pairs = _distances(self._walked[outer], self._walked[inner])
        sums = (
            falling_sum(first, fall, count, step, loop.iterations - 1)
            for first, fall, step in pairs
        )
        whole = count * (loop.iterations - 1)
        if (least := min(sums, default=whole)) < whole:
            self.loops[inner] = replace(loop, share=(outer, least))


def _distances(outer: _Walked, inner: _Walked) -> Iterator[tuple[int, int, int]]:
    """The farthest that an inner measure has to go, by how much less in each other iteration of
    the outer loop, and its step. No two of those start with one value of an outer stride."""
    for measure, sign, step in inner.strides():
        end = min(sign * value for value in inner.ranges(measure)[1])
        for guide, _, fall in outer.strides():
            for factor in (1, -1):
                top = max(factor * value for span in outer.ranges(guide) for value in span)
                at_head = outer.head.state.sum(guide) * factor
                leads = (
                    _most(path.state.sum(measure) * sign - at_head, path) for path in inner.entries
                )
                yield top + max(leads) - end, fall, step


def _most(form: Form, path: Path) -> int:
    return -path.state.knowledge.least(-form, 2)


def _leave(loop: _Walked, iterations: int, onward: _Paths, paths: _Paths) -> None:
    """The loop around this one needs to know how far its own measures have moved meanwhile."""
    untouched = {m: a for m, a in common_anchors(loop.entries).items() if m not in loop.moves}
    before = {
        measure: entry.then(move.repeated(iterations - 1))
        for measure, move in loop.moves.items()
        if move and (entry := progress_of(measure, loop.entries))
    }
    for name, leaving in onward.items():
        for path in leaving:
            moved = ((m, anchor) for m, anchor in path.anchors.items() if m in before)
            anchors = {m: Anchor(a.value, before[m].then(a.progress)) for m, a in moved}
            paths[name].append(Path(path.state, untouched | anchors))
