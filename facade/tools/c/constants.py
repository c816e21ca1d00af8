"""Constant expressions (C11 6.6): their translation leaves no code, or only takes addresses."""

from dataclasses import replace

from facade.core.model import Const, Invoke, Link, Operand, Symbol, Variable
from facade.core.types import Int, RefType
from facade.tools import casts
from facade.tools.c import conversions, lexer
from facade.tools.c.context import Context, Value
from facade.tools.c.ctypes import CType, Integer
from facade.tools.c.nodes import ConstantRange
from facade.tools.c.source import Node, refuse

NOT_CONSTANT = "the initialiser of a static object must be a constant"
WHOLE = -1  # the length of a link to all of an object, whose size may not be known yet


def folded(context: Context, node: Node) -> Value | None:
    """The expression's value, if it is a number that is known now."""
    with context.discarding() as body:
        value = context.value_of(node)
    is_number = isinstance(value.operand, Const) and isinstance(value.type, Integer)
    return value if is_number and not body.code else None


def integer(context: Context, node: Node, cause: str) -> int:
    value = folded(context, node)
    if value is None:
        raise refuse(node, cause)
    conversions.integer_of(value, node)
    assert isinstance(value.operand, Const)
    return value.operand.value


def bounds(context: Context, node: Node, cause: str) -> tuple[int, int]:
    """The first and the last of a range, or one integer as both."""
    if isinstance(node, ConstantRange):
        return integer(context, node.first, cause), integer(context, node.last, cause)
    value = integer(context, node, cause)
    return value, value


def scalar(context: Context, node: Node, type: CType) -> int | Link:
    """An initialiser's value. A link has yet to be given its slot."""
    with context.discarding(is_evaluated=True) as body:
        operand = conversions.assignable(context, context.value_of(node), type, node)
    locals = {item.name for item in body.objects + context.body.objects}
    links: dict[Operand, Link] = {}

    def link_of(item: Operand) -> Link:
        if isinstance(item, Symbol) and item.name not in locals:
            return Link(0, item.name, length=WHOLE)
        if item not in links:
            raise refuse(node, NOT_CONSTANT)
        return links[item]

    for statement in body.code:
        match statement:
            case Invoke(str(target), receiver, "+" | "step" as method, (Const(distance),)):
                link, reference = link_of(receiver), body.variables[target]
                assert isinstance(reference, RefType)
                unit = context.program.layouts.size_of(reference.layout) if method == "step" else 1
                link = replace(link, offset=Int.I16.wrap(link.offset + distance * unit))
            case Invoke(str(target), receiver, "slice", (Const(displacement), Const(length))):
                link = link_of(receiver)
                link = Link(0, link.symbol, link.start + link.offset + displacement, length)
            case Invoke(str(target), Symbol(name), "pick", (Const(index),)):
                link = Link(0, name, index)
            case Invoke(str(target), receiver, "copy") if receiver in links:  # it widens
                link = links[receiver]
            case Invoke(str(target), receiver, casts.CAST):
                link = link_of(receiver)
            case Invoke(str(target), Const(address), casts.FROM_ADDRESS):
                link = Link(0, casts.NO_OBJECT, offset=Int.I16.wrap(address))
            case _:
                raise refuse(node, NOT_CONSTANT)
        links[Variable(target)] = link
    return operand.value if isinstance(operand, Const) else link_of(operand)


def of_variable(context: Context, type: CType, initialiser: Node) -> Const | None:
    """A const integer stands for its first value, even as an array's length."""
    if not (isinstance(type, Integer) and type.is_const and initialiser):
        return None
    if type.is_volatile:
        return None
    if hasattr(initialiser, "exprs") or (value := folded(context, initialiser)) is None:
        return None
    operand = conversions.cast(context, value, type, initialiser)
    assert isinstance(operand, Const)
    return operand


def check_assertion(context: Context, node: Node) -> None:
    if not integer(context, node.cond, "a static assertion must be a constant"):
        message = lexer.text_of(node.message) if node.message else b""
        raise refuse(node, f"static assertion failed: {message.decode(errors='replace')!r}")
