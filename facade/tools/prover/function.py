"""Finds the claims of one function, as a fixpoint over its labels.

A label where paths meet claims what they all prove. A loop's head starts from its entries and is
loosened until the back edges prove it too. Then all are tightened again, as far as they will go.
"""

import enum
import heapq
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from facade.core.model import Function, Label, Variable
from facade.core.proof import Claim, Sum
from facade.core.scope import Scope
from facade.tools.prover import claims, relations, widening
from facade.tools.prover.guesses import differences, strides
from facade.tools.prover.joins import Joins
from facade.tools.prover.regions import Outcome, run_region
from facade.verifier.state import State

_ENTRY = -1
_PATIENCE = 8  # widenings of a loop with thresholds, each time that it is entered anew
_MOST_RESTARTS = 24
_MOST_CHANGES = 400
_NARROWINGS = 2


class Detail(enum.Enum):
    """What claims say of numbers."""

    NOTHING = enum.auto()
    RANGES = enum.auto()
    RELATIONS = enum.auto()


@dataclass(frozen=True)
class Proof:
    function: Function
    calls: list[tuple[str, State]]  # each callee, and the state in its names
    returns: list[State]
    breaks_rules: bool


def prove_function(scope: Scope, detail: Detail) -> Proof:
    return _Prover(scope, detail).run()


class _Prover:
    def __init__(self, scope: Scope, detail: Detail) -> None:
        self.scope = scope
        self.detail = detail
        self.types = scope.variables
        self.joins = Joins(scope.function)
        self.related = relations.address_variables(scope.function)
        self.claims: dict[int, Claim | None] = {_ENTRY: scope.function.entry_claim}
        self.outcomes: defaultdict[int, Outcome] = defaultdict(Outcome)  # of each label's region
        self.predecessors: defaultdict[int, dict[int, None]] = defaultdict(
            dict
        )  # regions, by label
        self.entered: set[int] = set()  # loops that a region before them has just led to
        self.restarts: Counter[int] = Counter()
        self.widenings: Counter[int] = Counter()
        self.changes: Counter[int] = Counter()
        self.is_settled = False  # the loops have stopped growing

    def run(self) -> Proof:
        self._ascend(self._run_region(_ENTRY))
        if self.joins.loops:
            self.is_settled = True
            stale = set(self.joins.live)
            for _ in range(_NARROWINGS):
                self._narrow(stale)
            self._ascend(set(self.joins.loops))
        function, outcomes = self.scope.function, self.outcomes.values()
        code = tuple(
            replace(statement, claim=self.claims.get(at))
            if isinstance(statement, Label)
            else statement
            for at, statement in enumerate(function.code)
        )
        return Proof(
            replace(function, code=code),
            [call for outcome in outcomes for call in outcome.calls],
            [state for outcome in outcomes for state in outcome.returns],
            any(outcome.breaks_rules for outcome in outcomes),
        )

    def _ascend(self, waiting: set[int]) -> None:
        queue = sorted(waiting)
        while queue:
            label = heapq.heappop(queue)
            waiting.remove(label)
            claim = self._at_head(label) if label in self.joins.loops else self._at_meeting(label)
            if claim != self.claims.get(label):
                self.claims[label] = claim
                for target in self._run_region(label) - waiting:
                    waiting.add(target)
                    heapq.heappush(queue, target)

    def _narrow(self, stale: set[int]) -> None:
        for label in filter(stale.__contains__, self.joins.live):
            stale.remove(label)
            old = self.claims.get(label)
            guesses = claims.relations_of(old) if label in self.joins.loops else self._around(label)
            self.claims[label] = self._joined(label, self._states(label), guesses)
            if self.claims[label] != old:
                stale |= self._run_region(label)

    def _run_region(self, label: int) -> set[int]:
        """Gives the labels whose predecessors have changed."""
        claim, before = self.claims[label], self.outcomes[label]
        now = run_region(self.scope, self.joins, label + 1, claim) if claim else Outcome()
        self.outcomes[label] = now
        for target in now.arrivals:
            self.predecessors[target][label] = None
        touched = {*before.arrivals, *now.arrivals}
        self.entered |= {target for target in touched if target > label}
        return touched

    def _states(self, label: int, forward_only: bool = False) -> list[State]:
        regions = (
            region for region in self.predecessors[label] if region < label or not forward_only
        )
        return [s for region in regions for s in self.outcomes[region].arrivals.get(label, ())]

    def _joined(self, label: int, states: list[State], guesses: list[Sum]) -> Claim | None:
        if not states:
            return None
        if self.detail is Detail.NOTHING:
            return claims.unbounded(self.joins.live[label], states)
        if self.detail is Detail.RANGES:
            return claims.joined(self.joins.live[label], self.types, states, ())
        claim = claims.joined(self.joins.live[label], self.types, states, self.related, guesses)
        return claims.without_implied(claim, self.types) if self.is_settled else claim

    def _around(self, label: int) -> list[Sum]:
        """The relations of the loop around the label, which must last through each iteration."""
        head = self.joins.enclosing.get(label)
        return [] if head is None else claims.relations_of(self.claims.get(head))

    def _at_meeting(self, label: int) -> Claim | None:
        return self._joined(label, self._states(label), self._around(label))

    def _at_head(self, label: int) -> Claim | None:
        old, forward = self.claims.get(label), self._states(label, forward_only=True)
        is_entered = label in self.entered and not self.is_settled
        self.entered.discard(label)
        if old is None or (is_entered and forward and self.restarts[label] < _MOST_RESTARTS):
            self.restarts[label] += 1
            self.widenings[label] = 0
            new = self._restarted(label, old, forward or self._states(label))
            if new != old:
                return new
        if old is None or not (states := self._states(label)):
            return old
        self.widenings[label] += 1
        thresholds = self._thresholds(label) if self.widenings[label] <= _PATIENCE else []
        # What the loop does not change grows only as often as the loops around it do.
        self.changes[label] += 1
        changed = self.joins.changed_in(label)
        steady = (
            set(self.joins.live[label]) - changed if self.changes[label] < _MOST_CHANGES else ()
        )
        return widening.loosened(old, self.types, states, thresholds, steady)

    def _restarted(self, head: int, old: Claim | None, states: list[State]) -> Claim | None:
        """What the entries prove. What the loop changes keeps the room that it needed before."""
        body, live = self.joins.body(head), self.joins.live[head]
        guesses = strides(body, live, self.types)
        guesses += differences(body, self.related.intersection(live), self.types)
        new = self._joined(head, states, guesses + self._around(head))
        label = self.scope.function.code[head]
        if new and isinstance(label, Label) and label.claim:
            new = widening.with_hints(new, label.claim)
        if new is None or old is None:
            return new
        return widening.with_ranges_of(old, new, self.joins.changed_in(head))

    def _thresholds(self, head: int) -> list[int]:
        """Around the ends of what the loop compares with and does not change."""
        loop, changed = self.joins.loops[head], set(map(Variable, self.joins.changed_in(head)))
        regions = (self.outcomes[label] for label in self.joins.labels_in(head))
        ends = {
            end
            for outcome in regions
            for position, operand, found in outcome.compared
            if position in loop and operand not in changed
            for end in found
        }
        return sorted({-1, 0, 1, 255} | {end + nudge for end in ends for nudge in (-1, 0, 1)})
