"""Variable arguments, as an array of records in the caller's frame.

A variadic function has one more parameter, which points to that array, and a `va_list` points to
the next record. Each record says its kind, which `va_arg` checks, and a last one is of no kind.
prelude.h has the record and the macros. FAÇADE knows nothing of this.
"""

import enum
from dataclasses import replace

from facade.core.model import Const, Operand, Symbol
from facade.core.types import Int
from facade.tools.body import at, count
from facade.tools.c import conversions, ctypes, operators, places, usability
from facade.tools.c.context import Context, InMemory, Value
from facade.tools.c.ctypes import UINT, Array, CType, Integer, Pointer, Record
from facade.tools.c.nodes import EllipsisParameter
from facade.tools.c.source import Node, refuse

_LARGEST_NUMBER = 4  # the bytes of one that lies in the record; a larger one is pointed to


class _Kind(enum.IntEnum):
    """That of an integer is its size, so a signed and an unsigned one are of one kind."""

    END = 0
    POINTER = 3
    RECORD = 5


def packed(context: Context, values: list[Value], nodes: list[Node], call: Node) -> Value:
    """The last argument of a call. The others have been evaluated, so no call comes between."""
    type = context.rest
    array = _array(context, type.target, len(values) + 1)

    def record(index: int, kind: int) -> InMemory:
        reference = context.body.invoke(context.value_type(type), array, "step", at(index))
        whole = InMemory.whole(reference, type.target)
        places.assign(context, places.member(whole, "kind", call), Value(count(kind), UINT), call)
        return whole

    for index, (value, node) in enumerate(zip(values, nodes, strict=True)):
        passed = ctypes.promoted(value.type) if isinstance(value.type, Integer) else value.type
        _write(context, record(index, _kind_of(passed, node)), passed, value, node)
    record(len(values), _Kind.END)
    return Value(array, type)


def _array(context: Context, record: CType, length: int) -> Operand:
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
            return _Kind.POINTER
        case Record():
            return _Kind.RECORD
    raise refuse(node, f"{type} cannot be a variable argument")


def _is_pointed_to(type: CType) -> bool:
    return isinstance(type, Record) or (isinstance(type, Integer) and type.size > _LARGEST_NUMBER)


def _number(record: InMemory, type: CType, node: Node) -> InMemory:
    return replace(places.member(record, "number", node), type=type)


def _write(context: Context, record: InMemory, type: CType, value: Value, node: Node) -> None:
    if isinstance(type, Record):
        size = Value(count(usability.size_of(type, node)), UINT)
        places.assign(context, _number(record, UINT, node), size, node)
    if _is_pointed_to(type):
        copy = context.result_object(type)
        places.assign(context, copy, value, node)
        value = Value(copy.reference, Pointer(type))
    if isinstance(value.type, Pointer):
        places.assign(context, places.member(record, "pointer", node), value, node)
    else:
        places.assign(context, _number(record, type, node), value, node)


def argument(context: Context, list_: Value, type: CType, node: Node) -> Value:
    """What `va_arg` gives, of the record that the list pointed to."""
    if list_.type != Pointer(context.rest.target):
        raise refuse(node, f"va_arg needs a va_list, not {list_.type}")
    record = InMemory.whole(list_.operand, list_.type.parts[0])
    _check(context, places.member(record, "kind", node), _kind_of(type, node), node)
    if isinstance(type, Record):
        _check(context, _number(record, UINT, node), usability.size_of(type, node), node)
    if isinstance(type, Integer) and not _is_pointed_to(type):
        return places.read(context, _number(record, type, node), node)
    pointer = places.read(context, places.member(record, "pointer", node), node)
    if isinstance(type, Pointer):
        return Value(conversions.cast(context, pointer, type, node), type)
    copy = conversions.cast(context, pointer, Pointer(type), node)
    return places.read(context, InMemory.whole(copy, type), node)


def _check(context: Context, member: InMemory, expected: int, node: Node) -> None:
    kind = context.value_type(member.type)
    assert isinstance(kind, Int)
    found = places.read(context, member, node).operand
    operators.check_below(
        context, context.body.invoke(kind, found, "-", Const(expected, kind)), kind, 1
    )
