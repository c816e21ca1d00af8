"""The pass over a function's code: each statement once, in order, with no fixpoint."""

from collections.abc import Callable, Mapping

from facade.core.errors import require
from facade.core.model import (
    Invoke,
    Jump,
    JumpIf,
    JumpList,
    Label,
    Operand,
    Return,
    Role,
    Variable,
    labels_of,
    operands_of,
)
from facade.core.operations import Component
from facade.core.proof import RESULT
from facade.core.scope import Scope
from facade.core.types import Int, Range
from facade.verifier import calls, instances, integers, references
from facade.verifier.declarations import entry_claim, exit_claim
from facade.verifier.findings import Check, Facts, RefFacts, Site, VerifiedFunction
from facade.verifier.holders import with_holders
from facade.verifier.linear import Form
from facade.verifier.state import LENGTHS, OFFSETS, Ref, State, Value, claimed_state
from facade.verifier.step import Step

_METHODS: dict[Component, Mapping[str, Callable[[Step], Value]]] = {
    Component.INTEGER: integers.METHODS,
    Component.REFERENCE: references.METHODS,
    Component.CODE: calls.CODE_METHODS,
    Component.STICKY: calls.STICKY_METHODS,
    Component.CARD: calls.CARD_METHODS,
    Component.INSTANCE: instances.INSTANCE_METHODS,
    Component.INSTANCES: instances.DECLARATION_METHODS,
}


def apply(step: Step) -> Value:
    """Moves the step's state past its invoke."""
    if step.invoke.selector is None:
        result = _METHODS[step.scope.component_of(step.invoke.receiver)][step.invoke.method](step)
    else:
        result = instances.call_method(step)
    if step.invoke.target is not None:
        step.state.bind(step.invoke.target, result)
    return result


def exits(statement: Jump | JumpIf | JumpList, scope: Scope, state: State) -> list[State | None]:
    """The state at each label of the statement and then after it, or None where no run goes."""
    if isinstance(statement, Jump):
        return [state, None]
    operand = statement.condition if isinstance(statement, JumpIf) else statement.index
    value = state.value_of(operand, scope, statement.source)
    assert isinstance(value, Form)
    if isinstance(statement, JumpIf):
        return list(state.split(value))
    type = scope.type_of(operand)
    assert isinstance(type, Int)
    cases, index = range(len(statement.labels)), state.knowledge.range(value).meet(type.range)
    at_labels = [
        state.given("==", value - case) if index.low <= case <= index.high else None
        for case in cases
    ]
    return [*at_labels, None if Range(0, cases[-1]).covers(index) else state]


def check_flow(scope: Scope) -> VerifiedFunction:
    function = scope.function
    if function.role is not Role.PRIVATE:
        where = f"call of {function.name} by the card"
        calls.outside_call(function).check_claim(entry_claim(function), function.source, where)
    return with_holders(_Pass(scope).run())


class _Pass:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.claims = {s.name: s.claim for s in scope.function.code if isinstance(s, Label)}
        self.inherited: dict[str, State] = {}
        self.passed: set[str] = set()
        self.state: State | None = None

    def run(self) -> VerifiedFunction:
        function = self.scope.function
        self.state = entry = claimed_state(entry_claim(function), self.scope.variables)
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
        is_only_way = label not in self.inherited and label not in self.passed
        cause = f"{label} needs a claim, since it is reached twice or from below"
        require(is_only_way, statement.source, cause)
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
            for operand in operands_of(jump)
        )
        *taken, self.state = exits(jump, self.scope, state)
        for label, there in zip(labels_of(jump), taken, strict=True):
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
            require(not references.is_local(value, self.scope), source, cause)
            if function.objects and not references.outlives_frames(value, self.scope):
                checks.add(Check.LIFETIME)
        State({RESULT: value}, state.knowledge).check_claim(exit_claim(function), source, "return")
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
