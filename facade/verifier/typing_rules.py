"""The rules for types, for operands, and for what each instruction takes."""

from facade.core import limits
from facade.core.errors import Source, require, require_at_most
from facade.core.model import (
    CARD,
    Const,
    Invoke,
    JumpIf,
    JumpList,
    Operand,
    Return,
    Role,
    Statement,
    Symbol,
    operands_of,
)
from facade.core.scope import Scope, Symbols
from facade.core.types import FunctionType, InstanceType, Int, RefType, Type, parts_of
from facade.verifier.methods import check_invoke


def check_type(type: Type, symbols: Symbols, source: Source | None) -> None:
    for count, (part, depth) in enumerate(parts_of(type), 1):
        require_at_most(depth, limits.MAX_TYPE_DEPTH, "levels in a type", source)
        require_at_most(count, limits.MAX_TYPE_PARTS, "parts in a type", source)
        if isinstance(part, RefType):
            require(part.layout in symbols.layouts, source, f"unknown layout {part.layout}")
        elif isinstance(part, InstanceType):
            require(part.name in symbols.classes, source, f"unknown class {part.name}")
        elif isinstance(part, FunctionType):
            require_at_most(len(part.parameters), limits.MAX_PARAMETERS, "parameters", source)


def check_statement(statement: Statement, scope: Scope) -> None:
    source = statement.source
    require_at_most(len(operands_of(statement)) - 1, limits.MAX_PARAMETERS, "arguments", source)
    for position, operand in enumerate(operands_of(statement)):
        is_receiver = position == 0 and isinstance(statement, Invoke)
        if not (is_receiver and _is_built_in(operand, scope)):
            _check_value(operand, scope, statement)
        if isinstance(operand, Symbol) and operand.name in scope.symbols.functions:
            is_called = is_receiver and isinstance(statement, Invoke) and statement.method == "call"
            check_mention(operand.name, is_called, scope.symbols, source)
    match statement:
        case Invoke():
            check_invoke(statement, scope)
        case JumpIf(condition):
            require(isinstance(scope.type_of(condition), Int), source, "jumpif needs an integer")
        case JumpList(index, labels):
            require(isinstance(scope.type_of(index), Int), source, "jumplist needs an integer")
            cause = f"jumplist takes 1 to {limits.MAX_JUMP_LIST} labels"
            require(0 < len(labels) <= limits.MAX_JUMP_LIST, source, cause)
        case Return(value):
            given, wanted = scope.type_of(value) if value else None, scope.function.result
            require(given == wanted, source, f"returns {given or 'void'}, not {wanted or 'void'}")


def check_mention(name: str, is_called: bool, symbols: Symbols, source: Source | None) -> None:
    """An address would carry a function past its policy, to callers that it has never seen."""
    is_method = symbols.functions[name].role is Role.METHOD
    require(not is_method, source, f"{name} is a method, which only an instance leads to")
    cause = f"{name} is another extension's, so it can only be called by name"
    require(is_called or name not in symbols.origins, source, cause)


def _is_built_in(operand: Operand, scope: Scope) -> bool:
    name = operand.name if isinstance(operand, Symbol) else None
    return operand == CARD or name in scope.symbols.stickies or name in scope.symbols.instances


def _check_value(operand: Operand, scope: Scope, statement: Statement) -> None:
    if isinstance(operand, Const):
        value, type = operand.value, operand.type
        check_type(type, scope.symbols, statement.source)
        fits = value == (type.wrap(value) if isinstance(type, Int) else 0)
        require(fits, statement.source, f"{value} is no value of {type}")
    else:
        require(scope.type_of(operand), statement.source, f"{operand.name!r} names no value")
