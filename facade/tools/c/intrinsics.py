"""The functions that the headers declare and FAÇADE itself provides."""

from collections.abc import Callable

from facade.core.model import CARD, Const, Operand
from facade.core.types import DATA, FunctionType, Int
from facade.tools import casts
from facade.tools.body import Body, at, count
from facade.tools.c import conversions, copies, ctypes, operators
from facade.tools.c.context import Context, Value
from facade.tools.c.ctypes import UINT, CType, Function, Pointer
from facade.tools.c.source import Node, refuse


def _move(body: Body, target: Operand, source: Operand, size: Operand) -> Operand:
    body.perform(target, "move", source, size)
    return target


def _fill(body: Body, target: Operand, byte: Operand, size: Operand) -> Operand:
    body.perform(target, "fill", body.invoke(Int.U8, byte, "copy"), size)
    return target


def _slice(body: Body, data: Operand, size: Operand) -> Operand:
    body.assign(length := body.variable(Int.U16), size)  # a literal would make it a member
    return body.invoke(DATA, data, "slice", at(0), length)


def _length(body: Body, data: Operand) -> Operand:
    _slice(body, data, count(0))  # traps if the pointer has left its object
    return body.invoke(Int.U16, body.invoke(Int.I16, data, "room"), "copy")


def _on_card(method: str) -> Callable[..., Operand]:
    def provide(body: Body, *arguments: Operand) -> Operand:
        body.perform(CARD, method, *arguments)
        return conversions.NOTHING.operand

    return provide


def _on_pages(method: str, result: Int | None) -> tuple[FunctionType, Callable[..., Operand]]:
    def provide(body: Body, paged: Operand, *pages: Operand) -> Operand:
        if result:
            return body.invoke(result, paged, method, *pages)
        body.perform(paged, method, *pages)
        return conversions.NOTHING.operand

    return FunctionType((DATA, Int.U16, Int.U16), result), provide


def _free_pages(body: Body) -> Operand:
    return body.invoke(Int.U16, CARD, "free_pages")


_ON_PAGES = {
    "camille_take": _on_pages("take", Int.U8),
    "camille_release": _on_pages("release", None),
    "camille_taken": _on_pages("taken", Int.U16),
}
_INTRINSICS: dict[str, tuple[FunctionType, Callable[..., Operand]]] = {
    "memcpy": (FunctionType((DATA, DATA, Int.U16), DATA), _move),
    "memmove": (FunctionType((DATA, DATA, Int.U16), DATA), _move),
    "memset": (FunctionType((DATA, Int.I16, Int.U16), DATA), _fill),
    "abort": (FunctionType((), None), _on_card("fail")),
    "trap": (FunctionType((), None), _on_card("fail")),
    "camille_fail": (FunctionType((), None), _on_card("fail")),
    "camille_random": (FunctionType((DATA, Int.U16), None), _on_card("random")),
    "camille_debug": (FunctionType((DATA, Int.U16), None), _on_card("debug")),
    "camille_slice": (FunctionType((DATA, Int.U16), DATA), _slice),
    "camille_length": (FunctionType((DATA,), Int.U16), _length),
    "camille_free_pages": (FunctionType((), Int.U16), _free_pages),
    **_ON_PAGES,
}
NAMES = {*_INTRINSICS, *(f"__builtin_{name}" for name in _INTRINSICS)} - {"trap"}
ON_RECORDS = {name for name in NAMES if name.endswith(("memcpy", "memmove", "memset"))}


def call(context: Context, name: str, function: Function, values: list[Value], node: Node) -> Value:
    type, provide = _INTRINSICS[name.removeprefix("__builtin_")]
    if context.value_type(Pointer(function)) != type:
        raise refuse(node, f"{name} is declared with the wrong type")
    if name in _ON_PAGES and values[0].operand not in context.program.paged:
        raise refuse(node, f"{name} needs the name of a CAMILLE_PAGED variable")
    if name in ON_RECORDS and (record := _whole_records(context, provide is _move, values)):
        return _on_records(context, name, record, values, node)
    arguments = [
        conversions.assignable(context, value, parameter, node)
        for value, parameter in zip(values, function.parameters, strict=True)
    ]
    return Value(provide(context.body, *arguments), function.result)


def _record_at(context: Context, value: Value) -> CType | None:
    """What the value points to, if that holds pointers."""
    if not isinstance(value.type, Pointer):
        return None
    element = ctypes.innermost(context.program.voids.meaning(value.type.target))
    return element if element.has_slots else None


def _whole_records(context: Context, is_move: bool, values: list[Value]) -> CType | None:
    """Their type, if the call copies or clears whole elements of one that holds pointers."""
    pointers, size = values[:2] if is_move else values[:1], values[2].operand
    element = next(filter(None, (_record_at(context, value) for value in pointers)), None)
    if element is None or not (is_move or conversions.is_null(values[1])):
        return None
    if isinstance(size, Const) and size.value % (element.size or 1):
        return None
    types = {context.value_type(item.type) for item in pointers if not conversions.is_null(item)}
    return element if len(types) == 1 or not context.program.voids.is_settled else None


def _on_records(
    context: Context, name: str, element: CType, values: list[Value], node: Node
) -> Value:
    """Element by element, unless something else turns out to have made bytes of them."""
    body, pointer = context.body, Pointer(element)
    target, source = conversions.assignable(context, values[0], pointer, node), None
    if not name.endswith("memset"):
        source = conversions.assignable(context, values[1], pointer, node)
    size, unit = conversions.assignable(context, values[2], UINT, node), count(element.size or 1)
    if size == unit:
        copies.copy_object(context, target, source, element)
    else:
        as_bytes = (casts.MOVE_AS_BYTES, source) if source else (casts.CLEAR_AS_BYTES,)
        size = body.invoke(Int.U16, target, *as_bytes, size)
        operators.check_below(context, body.invoke(Int.U16, size, "%", unit), Int.U16, 1)
        copies.copy_elements(
            context, target, source, element, body.invoke(Int.U16, size, "/", unit)
        )
    return Value(target, values[0].type)
