"""Calls: of the program's functions, and of those that the headers declare and FAÇADE provides."""

from collections.abc import Callable

from pycparser import c_ast

from facade.model import CARD, Const, Operand
from facade.tools.c import (
    constants,
    conversions,
    ctypes,
    declarators,
    expressions,
    operators,
    places,
)
from facade.tools.c.context import Context, Global, InMemory, Value
from facade.tools.c.ctypes import UINT, VOID, Function, Pointer, Record, Void
from facade.tools.c.places import at, count
from facade.tools.c.source import Node, refuse
from facade.types import DATA, FunctionType, Int

_NOTHING = Value(Const(0, Int.U8), VOID)


def call(context: Context, node: Node) -> Value:
    nodes = node.args.exprs if node.args else []
    name = node.name.name if isinstance(node.name, c_ast.ID) else None
    if name == "offsetof":
        return _offset_of(context, node, nodes)
    entity = context.names.get(name or "")
    is_provided = isinstance(entity, Global) and entity.node is None and name in _PROVIDED
    callee = (
        Value(CARD, Pointer(entity.type))
        if is_provided and entity
        else expressions.value_of(context, node.name)
    )
    if not (
        isinstance(callee.type, Pointer) and isinstance(function := callee.type.target, Function)
    ):
        raise refuse(node, f"{callee.type} cannot be called")
    if len(nodes) != len(function.parameters):
        cause = (
            f"{name or 'the function'} takes {len(function.parameters)} arguments, not {len(nodes)}"
        )
        raise refuse(node, cause)
    values = [expressions.value_of(context, argument) for argument in nodes]
    if is_provided and name in ("memcpy", "memmove", "memset") and _reaches_pointers(values):
        return _copy_records(context, name, values, node)
    arguments = [
        conversions.assignable(context, value, type, node)
        for value, type in zip(values, function.parameters, strict=True)
    ]
    if is_provided and name:
        if context.value_type(callee.type) != _PROVIDED[name][0]:
            raise refuse(node, f"{name} is declared with the wrong type")
        return Value(_PROVIDED[name][1](context, *arguments), function.result)
    return _call(context, callee.operand, function, arguments)


def _call(context: Context, callee: Operand, function: Function, arguments: list[Operand]) -> Value:
    if isinstance(function.result, Void):
        context.body.perform(callee, "call", *arguments)
        return _NOTHING
    if isinstance(function.result, Record):
        result = context.local_object("result", function.result).reference
        context.body.perform(callee, "call", result, *arguments)
    else:
        result = context.body.invoke(
            context.value_type(function.result), callee, "call", *arguments
        )
    return Value(result, function.result)


def _offset_of(context: Context, node: Node, arguments: list[Node]) -> Value:
    def walk(designator: Node) -> tuple[int, ctypes.CType]:
        if isinstance(designator, c_ast.ArrayRef):
            offset, array = walk(designator.name)
            if not isinstance(array, ctypes.Array):
                raise refuse(node, f"{array} is not an array")
            index = constants.integer(
                context, designator.subscript, "offsetof needs a constant index"
            )
            return offset + index * (array.element.size or 0), array.element
        is_nested = isinstance(designator, c_ast.StructRef)
        offset, whole = (
            walk(designator.name)
            if is_nested
            else (0, declarators.type_of(context, arguments[0], node))
        )
        member = places.member(
            InMemory(CARD, offset, whole, whole),
            (designator.field if is_nested else designator).name,
            node,
        )
        return member.displacement, member.type

    return Value(count(Int.U16.wrap(walk(arguments[1])[0])), UINT)


def _reaches_pointers(values: list[Value]) -> bool:
    return isinstance(values[0].type, Pointer) and values[0].type.target.has_slots


def _copy_records(context: Context, name: str, values: list[Value], node: Node) -> Value:
    """What holds pointers is copied or cleared as whole elements of its own type, or not at all."""
    target, source, size = values
    assert isinstance(target.type, Pointer)
    element = ctypes.innermost(target.type.target)
    if name == "memset" and not conversions.is_null(source):
        raise refuse(
            node, f"memset can only fill {element}, which holds pointers, with the constant 0"
        )
    origin = (
        None if name == "memset" else conversions.assignable(context, source, target.type, node)
    )
    body, unit = context.body, count(declarators.size_of(element, node))
    total = conversions.assignable(context, size, UINT, node)
    if total == unit:
        places.copy_object(context, target.operand, origin, element)
    else:
        operators.check_below(context, body.invoke(Int.U16, total, "%", unit), Int.U16, 1)
        places.copy_elements(
            context, target.operand, origin, element, body.invoke(Int.U16, total, "/", unit)
        )
    return target


def _memmove(context: Context, target: Operand, source: Operand, size: Operand) -> Operand:
    context.body.perform(target, "move", source, size)
    return target


def _memset(context: Context, target: Operand, byte: Operand, size: Operand) -> Operand:
    context.body.perform(target, "fill", context.body.invoke(Int.U8, byte, "copy"), size)
    return target


def _memcmp(context: Context, a: Operand, b: Operand, size: Operand) -> Operand:
    """All `size` bytes of both must exist, wherever the first difference is."""
    body = context.body
    spans = [body.invoke(DATA, side, "slice", at(0), size) for side in (a, b)]
    result, index = body.variable(Int.I16), body.variable(Int.U16)
    loop, done = body.new_label(), body.new_label()
    body.assign(result, at(0))
    body.assign(index, count(0))
    body.jump_if(body.invoke(Int.U8, size, "==", count(0)), done)
    body.label(loop)
    x, y = (
        body.invoke(Int.U8, body.invoke(DATA, span, "+", index), "load", at(0)) for span in spans
    )
    body.assign(
        result,
        body.invoke(Int.I16, body.invoke(Int.I16, x, "copy"), "-", body.invoke(Int.I16, y, "copy")),
    )
    body.jump_if(body.invoke(Int.U8, x, "!=", y), done)
    body.assign(index, body.invoke(Int.U16, index, "+", count(1)))
    body.jump_if(body.invoke(Int.U8, index, "<", size), loop)
    body.label(done)
    return result


def _strlen(context: Context, text: Operand) -> Operand:
    body = context.body
    cursor, loop = body.variable(DATA), body.new_label()
    body.assign(cursor, text)
    body.label(loop)
    character = body.invoke(Int.U8, cursor, "load", at(0))
    body.assign(cursor, body.invoke(DATA, cursor, "+", at(1)))
    body.jump_if(character, loop)
    return body.invoke(
        Int.U16, body.invoke(Int.I16, body.invoke(Int.I16, cursor, "-", text), "-", at(1)), "copy"
    )


def _on_card(method: str) -> Callable[..., Operand]:
    def provide(context: Context, *arguments: Operand) -> Operand:
        context.body.perform(CARD, method, *arguments)
        return _NOTHING.operand

    return provide


def _print(context: Context, text: Operand) -> Operand:
    return _on_card("debug")(context, text, _strlen(context, text))


def _slice(context: Context, data: Operand, size: Operand) -> Operand:
    return context.body.invoke(DATA, data, "slice", at(0), size)


def _length(context: Context, data: Operand) -> Operand:
    context.body.invoke(DATA, data, "slice", at(0), count(0))
    return context.body.invoke(Int.U16, context.body.invoke(Int.I16, data, "room"), "copy")


_PROVIDED: dict[str, tuple[FunctionType, Callable[..., Operand]]] = {
    "memcpy": (FunctionType((DATA, DATA, Int.U16), DATA), _memmove),
    "memmove": (FunctionType((DATA, DATA, Int.U16), DATA), _memmove),
    "memset": (FunctionType((DATA, Int.I16, Int.U16), DATA), _memset),
    "memcmp": (FunctionType((DATA, DATA, Int.U16), Int.I16), _memcmp),
    "strlen": (FunctionType((DATA,), Int.U16), _strlen),
    "camille_random": (FunctionType((DATA, Int.U16), None), _on_card("random")),
    "camille_debug": (FunctionType((DATA, Int.U16), None), _on_card("debug")),
    "camille_print": (FunctionType((DATA,), None), _print),
    "camille_fail": (FunctionType((), None), _on_card("fail")),
    "camille_slice": (FunctionType((DATA, Int.U16), DATA), _slice),
    "camille_length": (FunctionType((DATA,), Int.U16), _length),
}
