"""Finds the claims of one function, as a fixpoint over its labels."""

import contextlib
import heapq
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from facade.arithmetic import COMPARISONS
from facade.errors import RefusedError
from facade.model import (
    Function,
    Invoke,
    Label,
    Operand,
    Return,
    Symbol,
    Variable,
    labels_of,
    variables_read,
)
from facade.proof import RESULT, Bound, Claim, Sum
from facade.scope import Scope
from facade.tools.control import runs_of
from facade.tools.prover import claims, relations
from facade.types import Range
from facade.verifier.calls import arguments_state
from facade.verifier.declarations import entry_claim
from facade.verifier.flow import apply, exits
from facade.verifier.state import Ref, State, claimed_state, is_range
from facade.verifier.step import Step

_ENTRY = -1
_PATIENCE = 8  # widenings of a loop with thresholds, each time that it is entered anew
_MOST_RESTARTS = 24


@dataclass(frozen=True)
class Proof:
    function: Function
    calls: list[tuple[str, State]]  # each callee, and the state in its names
    returns: list[State]


def prove_function(scope: Scope) -> Proof:
    return _Prover(scope).run()


class _Prover:
    """A region is the code that a claimed label reaches before any other. Labels go by position."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.code = scope.function.code
        self.positions = {s.name: i for i, s in enumerate(self.code) if isinstance(s, Label)}
        self.related = relations.address_variables(scope.function)
        self.live: dict[int, list[str]] = {}  # at each label that needs a claim
        self.loop_ends: dict[int, int] = {}
        self.enclosing: dict[int, int] = {}  # the head of the innermost loop around a label
        self._find_joins()
        self.claims: dict[int, Claim] = {_ENTRY: entry_claim(scope.function)}
        self.edges: defaultdict[int, dict[int, list[State]]] = defaultdict(
            dict
        )  # by target, region
        self.targets: defaultdict[int, set[int]] = defaultdict(set)
        self.calls: dict[int, list[tuple[str, State]]] = {}
        self.returns: dict[int, list[State]] = {}
        self.compared: dict[int, dict[Operand, Range]] = {}  # by position
        self.is_settled = False  # the loops have stopped growing
        self.restarts: Counter[int] = Counter()
        self.widenings: Counter[int] = Counter()
        self.entered: set[int] = set()  # loops that a region before them has just led to

    def run(self) -> Proof:
        self._ascend({_ENTRY})
        if self.loop_ends:
            self.is_settled = True
            self._narrow()
            self.restarts.update(dict.fromkeys(self.loop_ends, _MOST_RESTARTS))
            self._ascend({head for head in self.loop_ends if head in self.claims})
        code = tuple(
            replace(s, claim=self.claims.get(i)) if isinstance(s, Label) else s
            for i, s in enumerate(self.code)
        )
        calls = [call for region in self.calls.values() for call in region]
        returns = [state for region in self.returns.values() for state in region]
        return Proof(replace(self.scope.function, code=code), calls, returns)

    def _find_joins(self) -> None:
        runs = runs_of(self.scope.function)
        order = {name: index for index, name in enumerate(self.scope.variables)}
        ways_in: Counter[int] = Counter()
        for run in runs:
            for successor in run.successors:
                ways_in[id(successor)] += 1
            for name in labels_of(run.statements[-1]) if run.statements else ():
                if self.positions[name] <= run.start:
                    self.loop_ends[self.positions[name]] = run.start + len(run.statements)
        for run in runs:
            is_label = run.statements and isinstance(run.statements[0], Label)
            if is_label and (ways_in[id(run)] > 1 or run.start in self.loop_ends):
                self.live[run.start] = sorted(run.live, key=order.__getitem__)
        heads: list[int] = []
        for label in self.live:
            while heads and self.loop_ends[heads[-1]] <= label:
                heads.pop()
            self.enclosing |= {label: heads[-1]} if heads else {}
            heads += [label] if label in self.loop_ends else []

    def _ascend(self, start: set[int]) -> None:
        queue, waiting = sorted(start), set(start)
        while queue:
            label = heapq.heappop(queue)
            waiting.remove(label)
            if label != _ENTRY:
                claim = self._claim_at(label)
                if claim == self.claims.get(label):
                    continue
                self._set_claim(label, claim)
            for target in self._run_region(label) - waiting:
                waiting.add(target)
                heapq.heappush(queue, target)

    def _narrow(self) -> None:
        """Widening overshoots. One pass with the plain join takes most of that back."""
        for label in sorted(self.live):
            states = self._states(label)
            if label in self.loop_ends and states:
                self._set_claim(label, self._tightened(label))
            else:
                self._set_claim(label, self._claim_at(label))
            self._run_region(label)

    def _set_claim(self, label: int, claim: Claim | None) -> None:
        if claim is None:
            self.claims.pop(label, None)
        else:
            self.claims[label] = claim

    def _states(self, label: int, forward_only: bool = False) -> list[State]:
        edges = self.edges[label].items()
        return [
            state
            for region, states in edges
            if region < label or not forward_only
            for state in states
        ]

    def _claim_at(self, label: int) -> Claim | None:
        types, states, old = self.scope.variables, self._states(label), self.claims.get(label)
        if not states:
            return old if label in self.loop_ends else None
        if label not in self.loop_ends:
            guesses = self._around(label)
            claim = claims.joined(self.live[label], types, states, self.related, guesses)
            return claims.without_implied(claim, types) if self.is_settled else claim
        forward = self._states(label, forward_only=True)
        is_entered = label in self.entered and self.restarts[label] < _MOST_RESTARTS
        self.entered.discard(label)
        if old is None or (is_entered and forward):
            self.restarts[label] += 1
            self.widenings[label] = 0
            if (new := self._restarted(label, old, forward or states)) != old:
                return new
            assert old is not None
        self.widenings[label] += 1
        thresholds = self._thresholds(label) if self.widenings[label] <= _PATIENCE else []
        return claims.loosened(old, types, states, thresholds)

    def _restarted(self, label: int, old: Claim | None, states: list[State]) -> Claim:
        """What the ways in prove. What the loop changes keeps the room that it needed before."""
        loop, types = self.code[label : self.loop_ends[label]], self.scope.variables
        guesses = relations.induction_relations(loop, self.live[label], types) + self._tests(label)
        guesses += self._around(label)
        new = claims.joined(self.live[label], types, states, self.related, guesses)
        if old is None:
            return new
        changed = {s.target for s in loop if isinstance(s, Invoke)}
        before = {bound.sum: bound for bound in old.bounds}
        bounds = []
        for bound in new.bounds:
            if is_range(bound) and bound.sum[0][1].variable in changed:
                earlier = before.get(bound.sum)
                if earlier is None:
                    continue
                bound = Bound(bound.sum, *claims.range_of(bound).union(claims.range_of(earlier)))
            bounds.append(bound)
        return replace(new, bounds=tuple(bounds))

    def _around(self, label: int) -> list[Sum]:
        """The relations of the loop around the label, which must last the whole way round."""
        head = self.enclosing.get(label)
        claim = None if head is None else self.claims.get(head)
        return [bound.sum for bound in claim.bounds if not is_range(bound)] if claim else []

    def _tests(self, label: int) -> list[Sum]:
        """The differences of the variables that the loop compares with each other."""
        found = []
        for statement in self.code[label : self.loop_ends[label]]:
            if isinstance(statement, Invoke) and statement.method in COMPARISONS:
                names = [
                    name
                    for name in variables_read(statement)
                    if name in self.live[label] and name in self.related
                ]
                terms = [
                    term
                    for name in names
                    for term in relations.terms_of([name], self.scope.variables)[:1]
                ]
                if len(set(terms)) == 2:
                    found.append(relations.normalised(zip((1, -1), terms, strict=True)))
        return list(dict.fromkeys(found))

    def _tightened(self, label: int) -> Claim:
        old = self.claims[label]
        guesses = [bound.sum for bound in old.bounds if not is_range(bound)]
        new = claims.joined(
            self.live[label], self.scope.variables, self._states(label), self.related, guesses
        )
        return claims.without_implied(new, self.scope.variables)

    def _thresholds(self, label: int) -> list[int]:
        """Around the ends of what the loop compares with and does not change."""
        positions = range(label, self.loop_ends[label])
        changed = {
            Variable(s.target)
            for s in self.code[label : positions.stop]
            if isinstance(s, Invoke) and s.target
        }
        compared = (entry for at in positions for entry in self.compared.get(at, {}).items())
        ends = {end for operand, found in compared if operand not in changed for end in found}
        return sorted({-1, 0, 1, 255} | {end + nudge for end in ends for nudge in (-1, 0, 1)})

    def _run_region(self, label: int) -> set[int]:
        """Gives the labels whose ways in have changed."""
        touched = self.targets.pop(label, set())
        for target in touched:
            del self.edges[target][label]
        self.calls[label], self.returns[label] = [], []
        if label in self.claims:
            waiting = [(label + 1, claimed_state(self.claims[label], self.scope.variables))]
            while waiting:
                # What breaks a rule is left for the verifier to report.
                with contextlib.suppress(RefusedError):
                    self._follow(label, *waiting.pop(), waiting)
        touched |= self.targets[label]
        self.entered |= {target for target in touched if target > label}
        return touched

    def _follow(
        self, region: int, position: int, state: State, waiting: list[tuple[int, State]]
    ) -> None:
        while position not in self.live:
            statement = self.code[position]
            position += 1
            if isinstance(statement, Invoke):
                self._invoke(region, position - 1, Step(statement, self.scope, state))
                if state.knowledge.is_absurd:
                    return
            elif isinstance(statement, Return):
                returned, source = statement.value, statement.source
                value = state.value_of(returned, self.scope, source) if returned else None
                self.returns[region].append(State({RESULT: value}, state.knowledge))
                return
            elif not isinstance(statement, Label):
                places = [*(self.positions[label] for label in labels_of(statement)), position]
                ways = zip(places, exits(statement, self.scope, state), strict=True)
                waiting += [(place, there) for place, there in ways if there is not None][::-1]
                return
        self.edges[position].setdefault(region, []).append(state)
        self.targets[region].add(position)

    def _invoke(self, region: int, position: int, step: Step) -> None:
        invoke = step.invoke
        if invoke.method in COMPARISONS or invoke.method == "below":
            forms = [value.offset if isinstance(value, Ref) else value for value in step.values]
            self.compared[position] = {
                operand: step.knowledge.range(form, 0)
                for operand, form in zip(invoke.operands, forms, strict=True)
                if form is not None
            }
        elif invoke.method == "call" and isinstance(invoke.receiver, Symbol):
            callee = self.scope.symbols.functions[invoke.receiver.name]
            self.calls[region].append(
                (callee.name, arguments_state(callee, step.values[1:], step.knowledge.copy()))
            )
        apply(step)
