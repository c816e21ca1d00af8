"""What looks like a call, and is translated in place: the functions that FAÇADE itself provides,
`offsetof`, and variable arguments.

Those are an array of records in the caller's frame. A variadic function has one more parameter,
which points to that array, and a `va_list` points to the next record. Each record says its kind,
which `va_arg` checks, and a last one is of no kind. prelude.h has the record and the macros.
"""

import enum
from collections.abc import Callable
from dataclasses import replace

from pycparser import c_ast

from facade.core.model import CARD, Const, Operand, Symbol
from facade.core.types import DATA, FunctionType, Int
from facade.tools import casts
from facade.tools.body import Body, at, count
from facade.tools.c import constants, conversions, ctypes, operators, places
from facade.tools.c.context import Context, InMemory, Value
from facade.tools.c.ctypes import Array, CType, Function, Integer, Pointer, Record, Void
from facade.tools.c.nodes import EllipsisParameter
from facade.tools.c.source import Node, refuse

_LARGEST_NUMBER = 4  # the bytes of one that lies in the record; a larger one is pointed to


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
    size, unit = (
        conversions.assignable(context, values[2], ctypes.UINT, node),
        count(element.size or 1),
    )
    if size == unit:
        places.copy_object(context, target, source, element)
    else:
        as_bytes = (casts.MOVE_AS_BYTES, source) if source else (casts.CLEAR_AS_BYTES,)
        size = body.invoke(Int.U16, target, *as_bytes, size)
        operators.check_below(context, body.invoke(Int.U16, size, "%", unit), Int.U16, 1)
        places.copy_elements(
            context, target, source, element, body.invoke(Int.U16, size, "/", unit)
        )
    return Value(target, values[0].type)


def without_cast(context: Context, argument: Node) -> Node:
    """`memset((char *)&record, ...)` is as good as `memset(&record, ...)`."""
    match argument:
        case c_ast.Cast(to_type=c_ast.Typename(type=c_ast.PtrDecl()), expr=inner):
            match context.type_of(inner):
                case Pointer(target) | Array(target) if target.has_slots:
                    return inner
    return argument


def read_flash(context: Context, node: Node, may_be_number: bool) -> Value:
    """`pgm_read_word` or `pgm_read_ptr`. On an AVR a pointer is a word, so either reads one."""
    voids, address = context.program.voids, context.value_of(node)
    if isinstance(address.type, Pointer):
        target = voids.meaning(address.type.target)
        if isinstance(target, Void) and not voids.is_settled:
            voids.has_doubts = True  # the second translation knows which it is
            return Value(count(0), ctypes.UINT)
        match next(ctypes.pointers_in(target), None):
            case 0, pointer:
                return places.read(context, InMemory(address.operand, 0, pointer, target), node)
    if not may_be_number:
        raise refuse(node, f"pgm_read_ptr needs the address of a pointer, not {address.type}")
    reference = conversions.cast(context, address, Pointer(ctypes.UINT), node)
    return places.read(context, InMemory.whole(reference, ctypes.UINT), node)


# offsetof


def offset_from_null(context: Context, designator: Node) -> Value | None:
    """`&((T *)0)->member`, as programs define offsetof for themselves."""
    root = designator
    while isinstance(root, c_ast.ArrayRef) or getattr(root, "type", None) == ".":
        root = root.name
    match root:
        case c_ast.StructRef(name=c_ast.Cast(expr=c_ast.Constant(value="0")) as null):
            whole = places.pointee(context.value_of(null), null).type
            return offset_of(context, whole, designator)
    return None


def offset_of(context: Context, whole: CType, designator: Node) -> Value:
    place = _designated(context, InMemory.whole(CARD, whole), designator)
    return Value(count(Int.U16.wrap(place.displacement)), ctypes.UINT)


def _designated(context: Context, whole: InMemory, node: Node) -> InMemory:
    match node:
        case c_ast.ID():
            return places.member(whole, node.name, node)
        case c_ast.StructRef():
            return places.member(_designated(context, whole, node.name), node.field.name, node)
        case c_ast.ArrayRef():
            array = _designated(context, whole, node.name)
            if not isinstance(array.type, Array):
                raise refuse(node, f"{array.type} is not an array")
            index = constants.integer(context, node.subscript, "offsetof needs a constant index")
            element = array.type.element
            return places.part(array, index * (element.size or 0), element)
    return whole


# Variable arguments


class _ArgumentKind(enum.IntEnum):
    """That of an integer is its size, so a signed and an unsigned one are of one kind."""

    END = 0
    POINTER = 3
    RECORD = 5


def pack_arguments(context: Context, values: list[Value], nodes: list[Node], call: Node) -> Value:
    """The last argument of a call. The others have been evaluated, so no call comes between."""
    type = context.rest
    array = _argument_array(context, type.target, len(values) + 1)

    def record(index: int, kind: int) -> InMemory:
        reference = context.body.invoke(context.value_type(type), array, "step", at(index))
        whole = InMemory.whole(reference, type.target)
        places.assign(
            context, places.member(whole, "kind", call), Value(count(kind), ctypes.UINT), call
        )
        return whole

    for index, (value, node) in enumerate(zip(values, nodes, strict=True)):
        passed = ctypes.promoted(value.type) if isinstance(value.type, Integer) else value.type
        _write_argument(context, record(index, _kind_of(passed, node)), passed, value, node)
    record(len(values), _ArgumentKind.END)
    return Value(array, type)


def _argument_array(context: Context, record: CType, length: int) -> Operand:
    """All the calls in a function share one, which is as long as any needs."""
    objects, type = context.body.objects, Array(record, length)
    for index, item in enumerate(objects):
        if item.name.startswith(EllipsisParameter.name):
            objects[index] = replace(item, size=max(item.size, type.size or 0))
            return Symbol(item.name)
    return context.local_object(EllipsisParameter.name, type).reference


def _kind_of(type: CType, node: Node) -> int:
    match type:
        case Integer():
            return type.size
        case Pointer() if not ctypes.class_at(type):
            return _ArgumentKind.POINTER
        case Record():
            return _ArgumentKind.RECORD
    raise refuse(node, f"{type} cannot be a variable argument")


def _is_pointed_to(type: CType) -> bool:
    return isinstance(type, Record) or (isinstance(type, Integer) and type.size > _LARGEST_NUMBER)


def _number(record: InMemory, type: CType, node: Node) -> InMemory:
    return replace(places.member(record, "number", node), type=type)


def _write_argument(
    context: Context, record: InMemory, type: CType, value: Value, node: Node
) -> None:
    if isinstance(type, Record):
        size = Value(count(ctypes.size_of(type, node)), ctypes.UINT)
        places.assign(context, _number(record, ctypes.UINT, node), size, node)
    if _is_pointed_to(type):
        copy = context.result_object(type)
        places.assign(context, copy, value, node)
        value = Value(copy.reference, Pointer(type))
    if isinstance(value.type, Pointer):
        places.assign(context, places.member(record, "pointer", node), value, node)
    else:
        places.assign(context, _number(record, type, node), value, node)


def va_arg(context: Context, list_: Value, type: CType, node: Node) -> Value:
    """What `va_arg` gives, of the record that the list pointed to."""
    if list_.type != Pointer(context.rest.target):
        raise refuse(node, f"va_arg needs a va_list, not {list_.type}")
    record = InMemory.whole(list_.operand, list_.type.parts[0])
    _check_member(context, places.member(record, "kind", node), _kind_of(type, node), node)
    if isinstance(type, Record):
        _check_member(context, _number(record, ctypes.UINT, node), ctypes.size_of(type, node), node)
    if isinstance(type, Integer) and not _is_pointed_to(type):
        return places.read(context, _number(record, type, node), node)
    pointer = places.read(context, places.member(record, "pointer", node), node)
    if isinstance(type, Pointer):
        return Value(conversions.cast(context, pointer, type, node), type)
    copy = conversions.cast(context, pointer, Pointer(type), node)
    return places.read(context, InMemory.whole(copy, type), node)


def _check_member(context: Context, member: InMemory, expected: int, node: Node) -> None:
    kind = context.value_type(member.type)
    assert isinstance(kind, Int)
    found = places.read(context, member, node).operand
    operators.check_below(
        context, context.body.invoke(kind, found, "-", Const(expected, kind)), kind, 1
    )
