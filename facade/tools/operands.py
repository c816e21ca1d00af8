"""Rewrites the operands of a statement."""

from collections.abc import Callable
from dataclasses import replace

from facade.core.model import Invoke, Operand, Return, Statement


def with_operands(statement: Statement, change: Callable[[Operand], Operand]) -> Statement:
    """Those that can be pointers, in the order of `operands_of`."""
    match statement:
        case Invoke():
            receiver, *arguments = map(change, statement.operands)
            return replace(statement, receiver=receiver, arguments=tuple(arguments))
        case Return(value) if value is not None:
            return replace(statement, value=change(value))
    return statement
