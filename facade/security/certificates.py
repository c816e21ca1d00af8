"""Goes through a function once, beside an automaton: to check a certificate, or to make one."""

import itertools
from collections import Counter
from dataclasses import dataclass
from typing import Protocol

from immutables import Map

from facade.core.errors import Source, require, require_at_most
from facade.core.model import (
    Const,
    Function,
    Invoke,
    JumpIf,
    Label,
    Module,
    Return,
    Variable,
)
from facade.core.proof import START, Behaviour, Outcome
from facade.core.scope import Scope
from facade.core.types import Int, Range
from facade.operations.statements import labels_of
from facade.security.summary import Occurrence, Step
from facade.verifier.findings import Site, VerifiedFunction

MAX_CERTIFICATE_LINES = 200_000  # of a module, and the highest number of a state
_RESULTS = Int.I64.range.union(Int.U64.range)


class Automaton(Protocol):
    def state_at(self, label: str | None) -> int:
        """Of a label where paths meet, or with None of the function's end."""

    def skip(self, start: int, end: int, source: Source) -> None: ...

    def step(
        self, starts: tuple[int, ...], occurrence: Occurrence, site: int
    ) -> tuple[int, Outcome | None]:
        """From any of those states."""


@dataclass(frozen=True)
class _Position:
    """After a call the run is in one of two states, until the code branches on the result."""

    state: int
    outcome: Outcome | None = None
    results: Map[str, None] = Map()  # noqa: RUF009 (it is frozen) Variables that hold the result.
    tests: Map[str, bool] = Map()  # noqa: RUF009 Those that are 1 or 0 as it is the outcome's, or not.

    @property
    def states(self) -> tuple[int, ...]:
        return (self.state,) if self.outcome is None else (self.state, self.outcome.state)


def walk(
    function: VerifiedFunction, effects: dict[int, list[Occurrence]], automaton: Automaton
) -> None:
    scope = function.scope
    joins = _joins(function)
    inherited: dict[str, _Position] = {}
    position: _Position | None = _Position(START)

    def arrive(label: str | None, position: _Position, source: Source) -> None:
        if label is None or label in joins:
            for state in position.states:
                automaton.skip(state, automaton.state_at(label), source)
        else:
            inherited[label] = position

    for index, site in enumerate(function.sites):
        statement = site.statement
        if isinstance(statement, Label):
            if position is not None:
                arrive(statement.name, position, statement.source)
            if statement.name in joins:
                position = _Position(automaton.state_at(statement.name))
            else:
                position = inherited.pop(statement.name)
        assert position is not None
        for occurrence in effects.get(index, ()):
            position = _Position(*automaton.step(position.states, occurrence, index))
        if isinstance(statement, Invoke) and position.outcome and statement.target:
            position = _tracked(position, statement, scope, is_the_call=index in effects)
        taken, position = _branches(position, site)
        for label, is_taken in zip(labels_of(statement), site.jumps, strict=True):
            if is_taken:
                arrive(label, taken, statement.source)
        if isinstance(statement, Return):
            arrive(None, position, statement.source)
        position = position if site.goes_on else None


def _joins(function: VerifiedFunction) -> set[str]:
    """All labels but those with just one edge in, from above."""
    edges: Counter[str] = Counter()
    from_above: dict[str, int] = {}
    goes_on = True
    for site in function.sites:
        if isinstance(site.statement, Label):
            edges[site.statement.name] += goes_on
            from_above[site.statement.name] = edges[site.statement.name]
        edges.update(itertools.compress(labels_of(site.statement), site.jumps))
        goes_on = site.goes_on
    return {label for label, above in from_above.items() if not above == edges[label] == 1}


def _tracked(position: _Position, invoke: Invoke, scope: Scope, is_the_call: bool) -> _Position:
    """Follows the result through copies that keep its value, and through comparisons."""
    assert invoke.target is not None and position.outcome is not None
    target = invoke.target
    name = invoke.receiver.name if isinstance(invoke.receiver, Variable) else ""
    is_result, is_test = name in position.results, name in position.tests
    results = position.results.delete(target) if target in position.results else position.results
    tests = position.tests.delete(target) if target in position.tests else position.tests
    old, new = scope.type_of(invoke.receiver), scope.variables[target]
    is_widened = isinstance(old, Int) and isinstance(new, Int) and new.range.covers(old.range)
    match invoke.method, invoke.arguments:
        case _ if is_the_call:
            results = results.set(target, None)
        case "copy", () if is_result and is_widened:
            results = results.set(target, None)
        case "copy", () if is_test:
            tests = tests.set(target, position.tests[name])
        case "==" | "!=", (Const(value),) if is_result and value == position.outcome.value:
            tests = tests.set(target, invoke.method == "==")
        case "==" | "!=", (Const(0),) if is_test:
            tests = tests.set(target, position.tests[name] == (invoke.method == "!="))
    return _Position(position.state, position.outcome, results, tests)


def _branches(position: _Position, site: Site) -> tuple[_Position, _Position]:
    """Where the run is if the statement jumps, and if it does not."""
    match site.statement, position.outcome:
        case JumpIf(Variable(name)), Outcome(value, state):
            equal, other = _Position(state), _Position(position.state)
            if name in position.tests:
                return (equal, other) if position.tests[name] else (other, equal)
            if name in position.results and value == 0:
                return other, equal
    return position, position


class Checker:
    """A function without a certificate has one state, in which its effects come in any order."""

    def __init__(self, function: VerifiedFunction) -> None:
        self._function = function
        self._behaviour = behaviour = function.scope.function.behaviour
        self._name = function.scope.function.name
        self._labels = dict(behaviour.labels) if behaviour else {}
        self._skips = set(behaviour.skips) if behaviour else set()
        self._steps: list[Step] = []

    def state_at(self, label: str | None) -> int:
        if label is None:
            return self._behaviour.end if self._behaviour else START
        return self._labels.get(label, START)

    def skip(self, start: int, end: int, source: Source) -> None:
        cause = f"the certificate of {self._name} has no way from state {start} to {end}"
        require(start == end or (start, end) in self._skips, source, cause)

    def step(
        self, starts: tuple[int, ...], occurrence: Occurrence, site: int
    ) -> tuple[int, Outcome | None]:
        if self._behaviour is None:
            self._steps.append(Step(START, occurrence, START, None))
            return START, None
        claimed = self._behaviour.transitions[len(self._steps) : len(self._steps) + 1]
        cause = f"the certificate of {self._name} leaves out `{occurrence.effect}`"
        require(claimed and claimed[0].effect == occurrence.effect, occurrence.source, cause)
        (transition,) = claimed
        has_result = occurrence.callee and isinstance(self._function.sites[site].result, Range)
        cause = f"`{occurrence.effect}` has no integer result to branch on"
        require(has_result or transition.outcome is None, occurrence.source, cause)
        for start in starts:
            self.skip(start, transition.start, occurrence.source)
        self._steps.append(Step(transition.start, occurrence, transition.end, transition.outcome))
        return transition.end, transition.outcome

    def all_steps(self, source: Source) -> tuple[Step, ...]:
        claimed = len(self._behaviour.transitions) if self._behaviour else len(self._steps)
        cause = f"the certificate of {self._name} has effects that its code has not"
        require(claimed == len(self._steps), source, cause)
        return tuple(dict.fromkeys(self._steps))


def check_form(module: Module) -> None:
    found = [(item, item.behaviour) for item in module.functions if item.behaviour]
    count = sum(len(b.transitions) + len(b.skips) + len(b.labels) for _, b in found)
    require_at_most(count, MAX_CERTIFICATE_LINES, "lines of certificates", None)
    for function, behaviour in found:
        _check_behaviour(function, behaviour)


def _check_behaviour(function: Function, behaviour: Behaviour) -> None:
    source, whose = function.source, f"the certificate of {function.name}"
    outcomes = [item.outcome for item in behaviour.transitions if item.outcome]
    states = [behaviour.end, *(state for skip in behaviour.skips for state in skip)]
    states += [state for item in behaviour.transitions for state in (item.start, item.end)]
    states += [state for _, state in behaviour.labels] + [item.state for item in outcomes]
    most = MAX_CERTIFICATE_LINES
    are_numbered = all(0 <= state <= most for state in states)
    require(are_numbered, source, f"{whose} must number its states from 0 to {most}")
    are_results = all(_RESULTS.low <= item.value <= _RESULTS.high for item in outcomes)
    require(are_results, source, f"{whose} branches on a result that no integer has")
    claimed = {item.name for item in function.code if isinstance(item, Label) and item.claim}
    named = {label for label, _ in behaviour.labels}
    are_labels = named <= claimed and len(named) == len(behaviour.labels)
    require(are_labels, source, f"{whose} may give one state to each label with a claim")
