"""Constant expressions: those whose translation leaves no code, or only takes addresses."""

from dataclasses import replace

from facade.model import Const, Invoke, Link, Symbol, Variable
from facade.tools.c import conversions, expressions
from facade.tools.c.context import Context
from facade.tools.c.ctypes import CType, Integer
from facade.tools.c.source import Node, refuse
from facade.types import Int, RefType


def integer(context: Context, node: Node, cause: str) -> int:
    with context.aside() as body:
        value = expressions.value_of(context, node)
    if body.code or not isinstance(value.operand, Const) or not isinstance(value.type, Integer):
        raise refuse(node, cause)
    return value.operand.value


def scalar(context: Context, node: Node, type: CType) -> int | Link:
    """An initialiser's value. A link has yet to be given its slot, and a length of -1 is "all"."""
    with context.aside() as body:
        operand = conversions.assignable(context, expressions.value_of(context, node), type, node)
    links: dict[Variable | Symbol | Const, Link] = {}

    def link_of(item: Variable | Symbol | Const) -> Link:
        if isinstance(item, Symbol) and all(
            item.name != local.name for local in body.objects + context.body.objects
        ):
            return Link(0, item.name, length=-1)
        if item not in links:
            raise refuse(node, "the initialiser of a static object must be a constant")
        return links[item]

    for statement in body.code:
        match statement:
            case Invoke(str(target), receiver, "+", (Const(distance),)):
                link = link_of(receiver)
                link = replace(link, offset=Int.I16.wrap(link.offset + distance))
            case Invoke(str(target), receiver, "step", (Const(count),)):
                link, reference = link_of(receiver), body.variables[target]
                assert isinstance(reference, RefType)
                size = context.program.layouts.size_of(reference.layout)
                link = replace(link, offset=link.offset + count * size)
            case Invoke(str(target), receiver, "slice", (Const(displacement), Const(length))):
                link = link_of(receiver)
                link = Link(0, link.symbol, link.start + link.offset + displacement, length)
            case _:
                raise refuse(node, "the initialiser of a static object must be a constant")
        links[Variable(target)] = link
    return operand.value if isinstance(operand, Const) else link_of(operand)
