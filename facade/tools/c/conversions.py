"""Turns a value of one type into another, as C allows and the safety of references permits."""

from facade.model import Const, Operand
from facade.tools.c.context import Context, Value
from facade.tools.c.ctypes import CType, Function, Integer, Pointer, Record, Void
from facade.tools.c.source import Node, refuse
from facade.types import Int


def is_null(value: Value) -> bool:
    """Whether it is a null pointer constant."""
    return (
        isinstance(value.operand, Const)
        and value.operand.value == 0
        and not isinstance(value.type, Void)
    )


def integer_of(value: Value, node: Node) -> Integer:
    if not isinstance(value.type, Integer):
        raise refuse(node, f"an integer is needed here, not {value.type}")
    return value.type


def resized(context: Context, value: Value, kind: Int) -> Operand:
    if isinstance(value.type, Integer) and value.type.kind == kind:
        return value.operand
    return context.body.invoke(kind, value.operand, "copy")


def truth(context: Context, value: Value, node: Node, operator: str = "!=") -> Operand:
    """1 or 0, as the value compares with zero."""
    if not isinstance(value.type, Integer | Pointer):
        raise refuse(node, f"a number or a pointer is needed here, not {value.type}")
    if isinstance(value.operand, Const):
        return Const(int((value.operand.value != 0) == (operator == "!=")), Int.U8)
    zero = Const(0, context.value_type(value.type))
    return context.body.invoke(Int.U8, value.operand, operator, zero)


def assignable(context: Context, value: Value, type: CType, node: Node) -> Operand:
    """The conversion of an assignment, an argument or a result."""
    if isinstance(value.type, Pointer) and isinstance(type, Integer) and not type.is_bool:
        raise refuse(node, f"cannot convert {value.type} to {type} without a cast")
    return cast(context, value, type, node)


def cast(context: Context, value: Value, type: CType, node: Node) -> Operand:
    match value.type, type:
        case _, Void():
            return Const(0, Int.U8)
        case Integer() | Pointer(), Integer(is_bool=True):
            return truth(context, value, node)
        case Integer(), Integer(kind):
            return resized(context, value, kind)
        case Integer() | Pointer(), Pointer() if is_null(value):
            return Const(0, context.value_type(type))
        case Integer(), Pointer():
            raise refuse(node, "integer-to-pointer casts are not supported")
        case Pointer(target), Integer(kind) if not isinstance(target, Function):
            null = Const(0, context.value_type(value.type))
            address = context.body.invoke(Int.I16, value.operand, "-", null)
            return context.body.invoke(kind, context.body.invoke(Int.U16, address, "copy"), "copy")
        case Pointer(a), Pointer(b):
            if context.value_type(value.type) == context.value_type(type):
                return value.operand
            if a.has_slots or b.has_slots:
                cause = "pointers in memory cannot be reached as another type"
                raise refuse(node, f"cannot convert {value.type} to {type}: {cause}")
        case Record(), Record() if value.type == type:
            return value.operand
    raise refuse(node, f"cannot convert {value.type} to {type}")
