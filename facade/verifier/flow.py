"""The pass over a function's code: each statement once, in order, with no fixpoint."""

from facade.core import model
from facade.core.errors import Source, require
from facade.core.model import Invoke, Label, Return
from facade.core.proof import RESULT, Claim
from facade.core.scope import Scope
from facade.operations.statements import labels_of
from facade.operations.traps import Check
from facade.verifier.findings import Facts, Site, VerifiedFunction
from facade.verifier.state import Ref, State, claimed_state, outside_call
from facade.verifier.transfer import Step, apply, exits


def check_flow(scope: Scope) -> VerifiedFunction:
    function = scope.function
    if function.role is not model.Role.PRIVATE:
        where = f"call of {function.name} by the card"
        outside_call(function).check_claim(function.entry_claim, function.source, where)
    claims = {item.name: item.claim for item in function.code if isinstance(item, Label)}
    inherited: dict[str, State | None] = {}  # by a label without a claim; None once it is passed

    def arrive(label: str, state: State, source: Source) -> None:
        if claim := claims[label]:
            state.check_claim(claim, source, f"at {label}")
        else:
            cause = f"{label} needs a claim, since it is reached twice or from below"
            require(label not in inherited, source, cause)
            inherited[label] = state

    entry = claimed_state(function.entry_claim, scope.variables)
    parameters, sites = _claimed_facts(function.entry_claim, entry, scope), []
    state: State | None = entry
    for statement in function.code:
        match statement:
            case Label(name, claim, source):
                if state is not None:
                    arrive(name, state, source)
                state = claimed_state(claim, scope.variables) if claim else inherited.get(name)
                inherited[name] = None
                if state is not None:
                    sites.append(Site(statement, _claimed_facts(claim or Claim(), state, scope)))
            case _ if state is None:
                pass
            case Invoke():
                sites.append(_invoke(statement, state, scope))
                state = state if sites[-1].goes_on else None
            case Return():
                sites.append(_return(statement, state, scope))
                state = None
            case _:
                operands = _operand_facts(statement, state, scope)
                *taken, state = exits(statement, scope, state)
                for label, there in zip(labels_of(statement), taken, strict=True):
                    if there is not None:
                        arrive(label, there, statement.source)
                jumps = tuple(there is not None for there in taken)
                sites.append(Site(statement, operands, jumps=jumps, goes_on=state is not None))
    return VerifiedFunction(scope, parameters, tuple(sites))


def _invoke(invoke: Invoke, state: State, scope: Scope) -> Site:
    step = Step(invoke, scope, state)
    operands = tuple(map(state.facts, step.values, map(scope.type_of, invoke.operands)))
    result = apply(step)
    if state.knowledge.is_absurd:
        return Site(invoke, operands, None, frozenset(step.checks), goes_on=False)
    return Site(invoke, operands, state.facts(result, step.target), frozenset(step.checks))


def _return(statement: Return, state: State, scope: Scope) -> Site:
    function, source, checks = scope.function, statement.source, frozenset[Check]()
    if statement.value is not None:
        if isinstance(value := state.value_of(statement.value, scope, source), Ref):
            cause = "returns the address of a local, which ends with the call"
            require(not value.is_local(scope), source, cause)
            if function.objects and not value.outlives_frames(scope):
                checks = frozenset([Check.LIFETIME])
        State({RESULT: value}, state.knowledge).check_claim(function.exit_claim, source, "return")
    return Site(statement, _operand_facts(statement, state, scope), checks=checks, goes_on=False)


def _operand_facts(statement: model.Statement, state: State, scope: Scope) -> tuple[Facts, ...]:
    operands, source = model.operands_of(statement), statement.source
    return tuple(state.facts(state.value_of(x, scope, source), scope.type_of(x)) for x in operands)


def _claimed_facts(claim: Claim, state: State, scope: Scope) -> tuple[Facts, ...]:
    names = (known.name for known in claim.variables)
    return tuple(state.facts(state.values[name], scope.variables[name]) for name in names)
