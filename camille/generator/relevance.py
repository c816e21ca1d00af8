"""Finds the integers that an address may depend on. The checker is told nothing of the others."""

from collections import defaultdict
from collections.abc import Iterator

from facade.core.model import Invoke, JumpList, Label, Module, Operand, Return, Symbol, Variable
from facade.core.proof import RESULT, Claim
from facade.core.scope import Component, Scope
from facade.core.types import Int
from facade.flow.orders import reachable
from facade.operations.arithmetic import COMPARISONS
from facade.verifier.findings import VerifiedModule

_Value = tuple[str, str]  # a function, and a variable of it or its result
_ADDRESS: _Value = ("", "")


def relevant_integers(verified: VerifiedModule, interface: Module) -> dict[str, set[str]]:
    """By function."""
    needs = defaultdict[_Value, list[_Value]](list)
    # Another extension may index by a result whose range it is promised.
    needs[_ADDRESS] += [(item.name, RESULT) for item in interface.functions if item.ensures.bounds]
    for function in verified.functions.values():
        for user, used in _dependences(function.scope):
            needs[user].append(used)
    found: dict[str, set[str]] = {name: set() for name in verified.functions}
    for function_name, variable in reachable([_ADDRESS], needs.__getitem__) - {_ADDRESS}:
        found.setdefault(function_name, set()).add(variable)
    return found


def _dependences(scope: Scope) -> Iterator[tuple[_Value, _Value]]:
    function = scope.function

    def integers(*operands: Operand | None) -> list[_Value]:
        names = (operand.name for operand in operands if isinstance(operand, Variable))
        return [(function.name, name) for name in names if isinstance(scope.variables[name], Int)]

    def related(claim: Claim) -> Iterator[tuple[_Value, _Value]]:
        for bound in claim.bounds:
            ring = [
                (function.name, term.variable) if term.part.value == "value" else _ADDRESS
                for _, term in bound.sum
            ]
            yield from zip(ring, (*ring[1:], ring[0]), strict=True)

    yield from related(function.requires)
    for statement in function.code:
        match statement:
            case Label(claim=Claim() as claim):
                yield from related(claim)
            case JumpList(index):
                yield from ((_ADDRESS, value) for value in integers(index))
            case Return(value):
                yield from (((function.name, RESULT), used) for used in integers(value))
            case Invoke(target, Symbol(name), "call", arguments) if (
                name in scope.symbols.functions.keys() - scope.symbols.origins
            ):
                callee = scope.symbols.functions[name]
                for parameter, argument in zip(callee.parameters, arguments, strict=True):
                    yield from (((name, parameter.name), used) for used in integers(argument))
                yield (function.name, target or ""), (name, RESULT)
            case Invoke(target, receiver, method, arguments):
                component, used = scope.component_of(receiver), integers(receiver, *arguments)
                if component is Component.INTEGER:
                    yield from (((function.name, target or ""), value) for value in used)
                    if method in (*COMPARISONS, "below", "within"):
                        yield from zip(used[:2], used[:2][::-1], strict=True)
                elif method not in ("store", "set"):
                    yield from ((_ADDRESS, value) for value in used)
                elif method == "set":
                    yield from ((_ADDRESS, value) for value in integers(arguments[0]))
