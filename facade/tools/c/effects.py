"""CAMILLE_DOES: between the declarations of one function, down a class, and in conversions."""

from dataclasses import replace

from facade.core.model import Operand, Symbol
from facade.core.types import Does
from facade.tools.c import signatures
from facade.tools.c.context import Context, Global
from facade.tools.c.ctypes import Function
from facade.tools.c.source import Node, refuse, source_of


def agreed(context: Context, node: Node, type: Function) -> Function:
    """Any one declaration may have the mark, so a definition need not repeat its header's."""
    known = context.names.maps[-1].get(node.name)
    if known is None and "static" not in node.storage:
        known = context.program.externals.get(node.name)
    if not (isinstance(known, Global) and isinstance(known.type, Function)):
        return type
    if known.type.does is Does.ALL:
        known.type = replace(known.type, does=type.does)
    return replace(type, does=known.type.does) if type.does is Does.ALL else type


def inherit(override: Global, inherited: Global) -> None:
    assert isinstance(override.type, Function) and isinstance(inherited.type, Function)
    allowed = inherited.type.does
    if override.type.does is Does.ALL:
        override.type = replace(override.type, does=allowed)
    elif more := override.type.does & ~allowed:
        cause = f"{override.symbol} cannot {more.words}, since it overrides {inherited.symbol},"
        cause += f" which has CAMILLE_DOES({allowed.words})"
        raise refuse(override.node or override.declaration, cause)


def adapted(context: Context, code: Operand, origin: Function, to: Function, node: Node) -> Operand:
    """FAÇADE's types must match, so a function gets another through one that calls it."""
    program = context.program
    if not isinstance(code, Symbol):
        cause = "a pointer in a variable converts only to one with the same CAMILLE_DOES"
        raise refuse(node, f"cannot convert {origin} to {to}: {cause}")
    if code.name in program.externals and Does.CALL not in to.does:
        cause = f"{code.name} is an export, so declare it with CAMILLE_DOES({to.does.words})"
        raise refuse(node, f"cannot convert {origin} to {to}: {cause}")
    if (code, to.does) not in program.adapters:
        name = program.symbols.fresh(f"{code.name}_pointer")
        heading = signatures.heading(name, program.layouts.function_type(to), source_of(node))
        program.adapters[code, to.does] = signatures.forwarding(
            heading, code, "call", heading.parameters
        )
    return Symbol(program.adapters[code, to.does].name)
