"""Turns a value of one type into another, as C allows and the safety of references permits."""

from dataclasses import replace

from facade.core.model import Const, Operand
from facade.core.types import InstanceType, Int
from facade.tools.body import Body
from facade.tools.c import effects, pointers
from facade.tools.c.context import Context, Value
from facade.tools.c.ctypes import (
    Class,
    CType,
    Function,
    Instance,
    Integer,
    Pointer,
    Record,
    Void,
    class_at,
)
from facade.tools.c.source import Node, refuse

NOTHING = Value(Const(0, Int.U8), Void())


def is_null(value: Value) -> bool:
    """Whether it is a null pointer constant."""
    is_zero = isinstance(value.operand, Const) and value.operand.value == 0
    return is_zero and isinstance(value.type, Integer | Pointer)


def integer_of(value: Value, node: Node) -> Integer:
    if not isinstance(value.type, Integer):
        raise refuse(node, f"an integer is needed here, not {value.type}")
    return value.type


def resized(context: Context, value: Value, kind: Int) -> Operand:
    if isinstance(value.type, Integer) and value.type.kind == kind:
        return value.operand
    return context.body.invoke(kind, value.operand, "copy")


def wrapped(body: Body, number: Operand, kind: Int, width: int | None) -> Operand:
    """The low `width` bits of a number, with their sign if `kind` has one. None keeps all."""
    if width is None:
        return number
    unsigned = Int.of(kind.size, signed=False)
    bits = body.invoke(unsigned, number, "copy")
    bits = body.invoke(unsigned, bits, "&", Const((1 << width) - 1, unsigned))
    if kind.signed:
        sign = Const(1 << width - 1, unsigned)
        bits = body.invoke(unsigned, body.invoke(unsigned, bits, "^", sign), "-", sign)
    return body.invoke(kind, bits, "copy")


def truth(context: Context, value: Value, node: Node, operator: str = "!=") -> Operand:
    """1 or 0, as the value compares with zero."""
    if not isinstance(value.type, Integer | Pointer):
        raise refuse(node, f"a number or a pointer is needed here, not {value.type}")
    if isinstance(value.operand, Const):
        return Const(int((value.operand.value != 0) == (operator == "!=")), Int.U8)
    is_bool = isinstance(value.type, Integer) and value.type.is_bool
    if operator == "!=" and (is_bool or value.truth):
        return value.truth or value.operand
    zero = Const(0, context.value_type(value.type))
    return context.body.invoke(Int.U8, value.operand, operator, zero)


def assignable(context: Context, value: Value, type: CType, node: Node) -> Operand:
    """The conversion of an assignment, an argument or a result."""
    is_pointer = isinstance(value.type, Pointer) and not class_at(value.type)
    is_number = isinstance(value.type, Integer) and not is_null(value)
    if (is_pointer and isinstance(type, Integer) and not type.is_bool) or (
        is_number and isinstance(type, Pointer) and not class_at(type)
    ):
        raise refuse(node, f"cannot convert {value.type} to {type} without a cast")
    match value.type, type:
        case Pointer(Function() as origin), Pointer(Function() as to) if not is_null(value):
            pointers.check_cast(context, Pointer(replace(origin, does=to.does)), Pointer(to), node)
    return cast(context, value, type, node)


def cast(context: Context, value: Value, type: CType, node: Node) -> Operand:
    match value.type, type:
        case _, Void():
            return NOTHING.operand
        case _, Integer(is_bool=True):
            return truth(context, value, node)
        case Integer(), Integer(kind, width=width):
            return wrapped(context.body, resized(context, value, kind), kind, width)
        case _, Pointer() if is_null(value):
            return Const(0, context.value_type(type))
        case _ if class_at(value.type) or class_at(type):
            return _cast_instance(context, value, type, node)
        case Integer(), Pointer():
            return pointers.from_integer(context, resized(context, value, Int.U16), type, node)
        case Pointer(target), Integer(kind) if not isinstance(target, Function):
            return pointers.address(context, value, kind)
        case Pointer(Function() as origin), Pointer(Function() as to) if origin.does != to.does:
            pointers.check_cast(context, Pointer(replace(origin, does=to.does)), type, node)
            return effects.adapted(context, value.operand, origin, to, node)
        case Pointer() as origin, Pointer():
            return pointers.cast(context, value.operand, origin, type, node)
        case Record(), Record() if value.type == type:
            return value.operand
    raise refuse(node, f"cannot convert {value.type} to {type}")


def widened(context: Context, instance: Operand, narrow: Class, wide: Class) -> Operand:
    if narrow is wide:
        return instance
    return context.body.invoke(InstanceType(wide.name), instance, "copy")


def _cast_instance(context: Context, value: Value, type: CType, node: Node) -> Operand:
    """Where either side points to an instance."""
    narrow, wide = class_at(value.type), class_at(type)
    if narrow and wide and wide in narrow.lineage:
        return widened(context, value.operand, narrow, wide)
    cause = "a pointer to an instance converts only to one to an ancestor"
    raise refuse(node, f"cannot convert {value.type} to {type}: {cause}")


def common_ancestor(a: CType, b: CType) -> CType:
    """A pointer to their nearest common ancestor, if they point to instances that have one."""
    ours, theirs = class_at(a), class_at(b)
    shared = (item for item in ours.lineage if item in theirs.lineage) if ours and theirs else ()
    return next((Pointer(Instance(item)) for item in shared), a)
