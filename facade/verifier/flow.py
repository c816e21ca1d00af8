"""The pass over a function's code: each statement once, in order, with no fixpoint."""

from collections import defaultdict
from dataclasses import replace

from facade.core import limits, model
from facade.core.errors import require, require_at_most
from facade.core.model import Invoke, Jump, JumpIf, JumpList, Label, Operand, Return, Variable
from facade.core.operations import DERIVING
from facade.core.proof import RESULT
from facade.core.scope import Scope
from facade.core.types import Check, Int
from facade.verifier.findings import Facts, RefFacts, Site, VerifiedFunction
from facade.verifier.state import LENGTHS, OFFSETS, Ref, State, Value, claimed_state, outside_call
from facade.verifier.transfer import Step, apply, exits


def check_flow(scope: Scope) -> VerifiedFunction:
    function = scope.function
    if function.role is not model.Role.PRIVATE:
        where = f"call of {function.name} by the card"
        outside_call(function).check_claim(function.entry_claim, function.source, where)
    return _with_held(_Pass(scope).run())


class _Pass:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.claims = {s.name: s.claim for s in scope.function.code if isinstance(s, Label)}
        self.inherited: dict[str, State] = {}
        self.passed: set[str] = set()
        self.state: State | None = None

    def run(self) -> VerifiedFunction:
        function = self.scope.function
        self.state = entry = claimed_state(function.entry_claim, self.scope.variables)
        parameters = tuple(self._variable_facts(entry, item.name) for item in function.parameters)
        sites = []
        for statement in function.code:
            if isinstance(statement, Label):
                self._enter(statement)
            if self.state is None:
                continue
            match statement:
                case Label():
                    sites.append(self._label(statement, self.state))
                case Invoke():
                    sites.append(self._invoke(statement, self.state))
                case Return():
                    sites.append(self._return(statement, self.state))
                case _:
                    sites.append(self._jump(statement, self.state))
        return VerifiedFunction(self.scope, parameters, tuple(sites))

    def _arrive(
        self, label: str, state: State, statement: Jump | JumpIf | JumpList | Label
    ) -> None:
        if claim := self.claims[label]:
            state.check_claim(claim, statement.source, f"at {label}")
            return
        is_only_edge = label not in self.inherited and label not in self.passed
        cause = f"{label} needs a claim, since it is reached twice or from below"
        require(is_only_edge, statement.source, cause)
        self.inherited[label] = state

    def _enter(self, label: Label) -> None:
        if self.state is not None:
            self._arrive(label.name, self.state, label)
        self.passed.add(label.name)
        if label.claim:
            self.state = claimed_state(label.claim, self.scope.variables)
        else:
            self.state = self.inherited.pop(label.name, None)

    def _label(self, label: Label, state: State) -> Site:
        variables = label.claim.variables if label.claim else ()
        return Site(label, tuple(self._variable_facts(state, known.name) for known in variables))

    def _invoke(self, invoke: Invoke, state: State) -> Site:
        step = Step(invoke, self.scope, state)
        operands = tuple(
            self._facts(state, value, operand)
            for value, operand in zip(step.values, invoke.operands, strict=True)
        )
        apply(step)
        if state.knowledge.is_absurd:
            self.state = None
            return Site(invoke, operands, None, frozenset(step.checks), goes_on=False)
        result = None if invoke.target is None else self._variable_facts(state, invoke.target)
        return Site(invoke, operands, result, frozenset(step.checks))

    def _jump(self, jump: Jump | JumpIf | JumpList, state: State) -> Site:
        operands = tuple(
            self._facts(state, state.value_of(operand, self.scope, jump.source), operand)
            for operand in model.operands_of(jump)
        )
        *taken, self.state = exits(jump, self.scope, state)
        for label, there in zip(model.labels_of(jump), taken, strict=True):
            if there is not None:
                self._arrive(label, there, jump)
        jumps = tuple(there is not None for there in taken)
        return Site(jump, operands, jumps=jumps, goes_on=self.state is not None)

    def _return(self, statement: Return, state: State) -> Site:
        self.state = None
        if statement.value is None:
            return Site(statement, goes_on=False)
        function, source = self.scope.function, statement.source
        value = state.value_of(statement.value, self.scope, source)
        checks = set()
        if isinstance(value, Ref):
            cause = "returns the address of a local, which ends with the call"
            require(not value.is_local(self.scope), source, cause)
            if function.objects and not value.outlives_frames(self.scope):
                checks.add(Check.LIFETIME)
        State({RESULT: value}, state.knowledge).check_claim(function.exit_claim, source, "return")
        facts = self._facts(state, value, statement.value)
        return Site(statement, (facts,), checks=frozenset(checks), goes_on=False)

    def _variable_facts(self, state: State, name: str) -> Facts:
        return self._facts(state, state.values[name], Variable(name))

    def _facts(self, state: State, value: Value, operand: Operand) -> Facts:
        range_of = state.knowledge.range
        if isinstance(value, Ref):
            span = value.span
            offset, length = range_of(value.offset), range_of(span.length)
            return RefFacts(
                span.kinds, span.place, offset.meet(OFFSETS), length.meet(LENGTHS), span
            )
        type = self.scope.type_of(operand)
        return range_of(value).meet(type.range) if value and isinstance(type, Int) else None


def _with_held(function: VerifiedFunction) -> VerifiedFunction:
    """A variable holds a counted instance, or the one that it points into, from its write to its
    last use. Only `new`, `free` and calls can tell, so only their sites list such variables. One
    pass from the bottom up finds them, since a label that is reached from below has a claim."""
    scope = function.scope
    counted = {name for name, type in scope.variables.items() if scope.symbols.is_counted(type)}
    if not counted:
        return function
    borrowers = _borrowers(scope)
    watched = counted | borrowers
    live_at = {
        label.name: watched.intersection(known.name for known in label.claim.variables)
        for label in scope.function.code
        if isinstance(label, Label) and label.claim
    }
    live: set[str] = set()
    sites = []
    for site in reversed(function.sites):
        statement = site.statement
        live = set(live) if site.goes_on else set()
        if isinstance(statement, Label):
            live = live_at.setdefault(statement.name, live)
        for label, is_taken in zip(model.labels_of(statement), site.jumps, strict=True):
            if is_taken:
                live |= live_at[label]
        read = watched.intersection(model.variables_read(statement))
        if isinstance(statement, Invoke):
            live.discard(statement.target or "")
            if statement.is_call or statement.method in ("new", "free"):
                site = replace(site, held=tuple(sorted(live | (read & borrowers))))
        live |= read
        what = "variables that hold counted instances at once"
        require_at_most(len(live), limits.MAX_LIVE_VARIABLES, what, statement.source)
        sites.append(site)
    return replace(function, sites=tuple(reversed(sites)), borrowers=frozenset(borrowers))


def _borrowers(scope: Scope) -> set[str]:
    waiting: list[str] = []
    derived = defaultdict(list)
    for statement in scope.function.code:
        match statement:
            case Invoke(str(target), receiver, "fields") if scope.class_of(receiver).is_counted:
                waiting.append(target)
            case Invoke(str(target), Variable(name), method) if method in DERIVING:
                derived[name].append(target)
    found = set()
    while waiting:
        name = waiting.pop()
        found.add(name)
        waiting += derived.pop(name, [])
    return found
