"""Runs the verifier's rules over a region: the code that one claim covers."""

from collections import defaultdict
from dataclasses import dataclass, field

from facade.core.errors import RefusedError
from facade.core.model import Invoke, Label, Operand, Return, Symbol
from facade.core.proof import RESULT, Claim
from facade.core.scope import Scope
from facade.core.types import Range
from facade.operations.arithmetic import COMPARISONS
from facade.operations.statements import labels_of
from facade.tools.prover.joins import Joins
from facade.verifier.state import Ref, State, arguments_state, claimed_state
from facade.verifier.transfer import Step, apply, exits


@dataclass
class Outcome:
    arrivals: defaultdict[int, list[State]] = field(default_factory=lambda: defaultdict(list))
    calls: list[tuple[str, State]] = field(default_factory=list)  # in the callee's names
    returns: list[State] = field(default_factory=list)
    compared: list[tuple[int, Operand, Range]] = field(default_factory=list)  # with positions
    breaks_rules: bool = False  # which is for the verifier to report


def run_region(scope: Scope, joins: Joins, start: int, claim: Claim) -> Outcome:
    outcome = Outcome()
    waiting = [(start, claimed_state(claim, scope.variables))]
    while waiting:
        position, state = waiting.pop()
        if position in joins.live:
            outcome.arrivals[position].append(state)
            continue
        try:
            waiting += reversed(_successors(scope, joins, position, state, outcome))
        except RefusedError:
            outcome.breaks_rules = True
    return outcome


def _successors(
    scope: Scope, joins: Joins, position: int, state: State, outcome: Outcome
) -> list[tuple[int, State]]:
    match statement := scope.function.code[position]:
        case Label():
            return [(position + 1, state)]
        case Invoke():
            step = Step(statement, scope, state)
            _note(position, step, outcome)
            apply(step)
            return [] if state.knowledge.is_absurd else [(position + 1, state)]
        case Return(operand, source):
            value = state.value_of(operand, scope, source) if operand else None
            outcome.returns.append(State({RESULT: value}, state.knowledge))
            return []
    places = [*(joins.positions[label] for label in labels_of(statement)), position + 1]
    edges = zip(places, exits(statement, scope, state), strict=True)
    return [(place, there) for place, there in edges if there is not None]


def _note(position: int, step: Step, outcome: Outcome) -> None:
    invoke = step.invoke
    if invoke.method in COMPARISONS or invoke.method == "below":
        for operand, value in zip(invoke.operands, step.values, strict=True):
            if form := value.offset if isinstance(value, Ref) else value:
                outcome.compared.append((position, operand, step.knowledge.range(form, 0)))
    elif invoke.method == "call" and isinstance(invoke.receiver, Symbol):
        callee = step.scope.symbols.functions[invoke.receiver.name]
        arguments = arguments_state(callee, step.values[1:], step.knowledge.copy())
        outcome.calls.append((callee.name, arguments))
