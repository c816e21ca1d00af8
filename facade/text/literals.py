"""The type that a literal has when the text gives it none."""

from facade.core.model import Const, Invoke, Return, Statement, Variable
from facade.core.types import Int, Type


def implied_type(
    statement: Statement, position: int, variables: dict[str, Type], result: Type | None
) -> Type | None:
    """A receiver has the target's type, and an argument its integer receiver's, or else i16.

    The lengths and indexes that references, arrays and the card take are u16.
    """
    if isinstance(statement, Return):
        return result
    if not isinstance(statement, Invoke):
        return Int.U8
    if position == 0:
        return variables.get(statement.target or "")
    if (statement.method, position) in _COUNTS:
        return Int.U16
    match statement.receiver:
        case Variable(name):
            receiver = variables.get(name)
        case Const(_, type):
            receiver = type
        case _:
            receiver = None
    return receiver if isinstance(receiver, Int) or statement.method in ("==", "!=") else Int.I16


_PAGE_METHODS = ("take", "release", "taken")
_COUNTS = {(method, 1) for method in ("get", "set", "pick", *_PAGE_METHODS)} | {
    (method, 2) for method in ("slice", "move", "fill", "random", "debug", *_PAGE_METHODS)
}
