"""A pointer that can name nothing exposes nothing, and no code runs after it is followed.

A library has casts for features that a program never uses. Each would otherwise expose all that
meets its type, and keep the code of the feature.
"""

from dataclasses import replace

from facade.core.model import Const, Declaration, Function, Invoke, Module, Operand, Variable
from facade.core.scope import Scope, Symbols
from facade.core.types import DATA, Int, RefType
from facade.tools import casts
from facade.tools.body import Body
from facade.tools.memory.helpers import give, trap_as_null
from facade.tools.points_to import PointsTo


def without_empty_casts(module: Module, points_to: PointsTo) -> Module:
    symbols = Symbols(module)
    functions = (_function(scope, points_to) for scope in map(symbols.scope, module.functions))
    return replace(module, functions=tuple(functions))


def _function(scope: Scope, points_to: PointsTo) -> Function:
    function, body = scope.function, Body(scope.function.source, within="empty")

    def is_empty(pointer: Operand) -> bool:
        name = function.name
        return not (points_to.targets(name, pointer) or points_to.may_be_number(name, pointer))

    def is_empty_data(pointer: Operand) -> bool:
        return isinstance(scope.type_of(pointer), RefType) and is_empty(pointer)

    def convert(pointer: Operand, target: Variable) -> None:
        """Only overwritten bytes give one that is not null. It stays so, and reaches nothing."""
        type, origin = scope.variables[target.name], scope.type_of(pointer) or DATA
        is_set = body.invoke(Int.U8, pointer, "!=", Const(0, origin))
        steps = body.invoke(Int.I16, is_set, "copy")
        body.assign(target, body.invoke(type, Const(0, type), "step", steps))

    for statement in function.code:
        body.source = statement.source
        match statement:
            case Invoke(str(name), pointer, casts.CAST) if all(
                map(is_empty_data, (pointer, Variable(name)))
            ):
                convert(pointer, Variable(name))
            case Invoke(_, Variable() as pointer, "load" | "store" | "call") if is_empty(pointer):
                trap_as_null(body)
                give(body, Const(0, function.result) if function.result else None)
            case _:
                body.code.append(statement)
    variables = (*function.variables, *(Declaration(*item) for item in body.variables.items()))
    return replace(function, variables=variables, code=tuple(body.code))
