"""Goes through a function once, beside an automaton: to check a certificate, or to make one."""

import itertools
from collections import Counter
from dataclasses import dataclass
from typing import Protocol

from immutables import Map

from facade.core.certificate import START, Outcome
from facade.core.conduct import Deed
from facade.core.errors import Source
from facade.core.model import Const, Invoke, JumpIf, Label, Return, Variable, labels_of
from facade.core.scope import Scope
from facade.core.types import Int
from facade.verifier.findings import Site, VerifiedFunction


class Automaton(Protocol):
    def state_at(self, label: str | None) -> int:
        """Of a label where ways meet, or with None of the function's end."""

    def skip(self, start: int, end: int, source: Source) -> None: ...

    def step(self, starts: tuple[int, ...], deed: Deed, site: int) -> tuple[int, Outcome | None]:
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


def walk(function: VerifiedFunction, deeds: dict[int, list[Deed]], automaton: Automaton) -> None:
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
        for deed in deeds.get(index, ()):
            position = _Position(*automaton.step(position.states, deed, index))
        if isinstance(statement, Invoke) and position.outcome and statement.target:
            position = _tracked(position, statement, scope, is_the_call=index in deeds)
        taken, position = _branches(position, site)
        for label, is_taken in zip(labels_of(statement), site.jumps, strict=True):
            if is_taken:
                arrive(label, taken, statement.source)
        if isinstance(statement, Return):
            arrive(None, position, statement.source)
        position = position if site.goes_on else None


def _joins(function: VerifiedFunction) -> set[str]:
    """All labels but those with just one way in, from above."""
    ways: Counter[str] = Counter()
    from_above: dict[str, int] = {}
    goes_on = True
    for site in function.sites:
        if isinstance(site.statement, Label):
            ways[site.statement.name] += goes_on
            from_above[site.statement.name] = ways[site.statement.name]
        ways.update(itertools.compress(labels_of(site.statement), site.jumps))
        goes_on = site.goes_on
    return {label for label, above in from_above.items() if not above == ways[label] == 1}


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
