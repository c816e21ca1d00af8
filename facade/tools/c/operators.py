"""The arithmetic, bitwise and relational operators, on values (C11 6.5.5 to 6.5.12)."""

from facade.core.model import Const, Operand
from facade.core.types import Int
from facade.operations.arithmetic import COMPARISONS
from facade.tools.c import conversions, ctypes
from facade.tools.c.context import Context, Value
from facade.tools.c.ctypes import CType, Function, Integer, Pointer, VariableArray, Void
from facade.tools.c.source import Node, refuse

_FARTHEST = Int.I16.range.high


def as_int(context: Context, truth: Operand) -> Value:
    return Value(context.body.invoke(Int.I16, truth, "copy"), ctypes.INT, truth)


def binary(
    context: Context, a: Value, operator: str, b: Value, node: Node, may_wrap: bool = False
) -> Value:
    if isinstance(a.type, Pointer) or isinstance(b.type, Pointer):
        return _pointer_operation(context, a, operator, b, node, may_wrap)
    a_type, b_type = conversions.integer_of(a, node), conversions.integer_of(b, node)
    if operator in ("<<", ">>"):
        type = ctypes.promoted(a_type)
        left, right = conversions.to_kind(context, a, type.kind), b.operand
    else:
        type = ctypes.common_type(a_type, b_type)
        left, right = (conversions.cast(context, side, type, node) for side in (a, b))
    if operator in COMPARISONS:
        return as_int(context, context.body.invoke(Int.U8, left, operator, right))
    result = context.body.invoke(type.kind, left, operator, right)
    return Value(conversions.wrapped(context.body, result, type.kind, type.width), type)


def _pointer_operation(
    context: Context, a: Value, operator: str, b: Value, node: Node, may_wrap: bool
) -> Value:
    """A pointer may leave its object. A distance that would wrap around to it traps at once."""
    match a.type, operator, b.type:
        case _ if operator in COMPARISONS:
            return as_int(context, _compare(context, a, operator, b, node))
        case Pointer(), "-", Pointer():
            return _difference(context, a, b, node)
        case Pointer(), "+" | "-", Integer():
            pointer, index = a, b
        case Integer(), "+", Pointer():
            pointer, index = b, a
        case _:
            raise refuse(node, f"{operator} does not apply to {a.type} and {b.type}")
    if isinstance(rows := pointer.type.parts[0], VariableArray):
        return _advanced_by_rows(context, pointer, operator, index, rows, node)
    size = _stride(context, pointer.type, node)
    if (conversions.integer_of(index, node).size > 2 or size > 1) and not may_wrap:
        _check_distance(context, index, _FARTHEST // size, node)
    return Value(advanced(context, pointer, index, size, backwards=operator == "-"), pointer.type)


def _advanced_by_rows(
    context: Context, pointer: Value, operator: str, index: Value, row: VariableArray, node: Node
) -> Value:
    _check_distance(context, index, _FARTHEST, node)
    cell = ctypes.innermost(row)
    cells = context.body.invoke(Int.U16, row.extent, "/", Const(cell.size or 1, Int.U16))
    wide = Value(conversions.to_kind(context, index, Int.I32), ctypes.LONG)
    distance = binary(context, wide, "*", Value(cells, ctypes.UINT), node)
    first = Value(pointer.operand, Pointer(cell))
    return Value(binary(context, first, operator, distance, node).operand, pointer.type)


def _difference(context: Context, a: Value, b: Value, node: Node) -> Value:
    if isinstance(row := a.type.parts[0], VariableArray):
        other = conversions.cast(context, b, a.type, node)
        distance = context.body.invoke(Int.I16, a.operand, "-", other)
        extent = context.body.invoke(Int.I16, row.extent, "copy")
        return Value(context.body.invoke(Int.I16, distance, "/", extent), ctypes.INT)
    body, size = context.body, _stride(context, a.type, node)
    if _stride(context, b.type, node) != size:
        raise refuse(node, f"cannot subtract {b.type} from {a.type}")
    distance = body.invoke(Int.I16, a.operand, "-", conversions.cast(context, b, a.type, node))
    if size.bit_count() > 1:
        return Value(body.invoke(Int.I16, distance, "/", Const(size, Int.I16)), ctypes.INT)
    # The division is exact, so a shift does it.
    return Value(
        body.invoke(Int.I16, distance, ">>", Const(size.bit_length() - 1, Int.I16)), ctypes.INT
    )


def _compare(context: Context, a: Value, operator: str, b: Value, node: Node) -> Operand:
    type = b.type if conversions.is_null(a) and isinstance(b.type, Pointer) else a.type
    for side in (a, b):
        if not isinstance(side.type, Pointer) and not conversions.is_null(side):
            raise refuse(node, f"cannot compare {a.type} with {b.type}")
    assert isinstance(type, Pointer)
    if isinstance(type.target, Function) and operator not in ("==", "!="):
        raise refuse(node, "pointers to functions have no order")
    if ctypes.class_at(type) and operator not in ("==", "!="):
        raise refuse(node, "pointers to instances have no order")
    type = conversions.common_ancestor(type, b.type)
    if conversions.is_null(a) and conversions.is_null(b):
        return Const(int(COMPARISONS[operator](0, 0)), Int.U8)
    left, right = (conversions.cast(context, side, type, node) for side in (a, b))
    return context.body.invoke(Int.U8, left, operator, right)


def _stride(context: Context, pointer: CType, node: Node) -> int:
    assert isinstance(pointer, Pointer)
    if ctypes.class_at(pointer):
        raise refuse(
            node, "a pointer to an instance has no arithmetic; index the array by its name"
        )
    if context.program.voids.inferred(pointer.target) is not pointer.target:
        context.program.voids.demote(pointer.target)
    size = 1 if isinstance(pointer.target, Void) else pointer.target.size
    if not size or size > _FARTHEST:
        raise refuse(node, f"cannot count in {pointer.target}, whose size is not known")
    return size


def advanced(
    context: Context, pointer: Value, index: Value, size: int, backwards: bool = False
) -> Operand:
    """The pointer plus `index` times `size` bytes, in 16 bits."""
    assert isinstance(pointer.type, Pointer)
    body, element = context.body, ctypes.innermost(pointer.type.target)
    method, unit = ("step", element.size or 1) if element.has_slots else ("+", 1)
    is_unsigned = isinstance(index.type, Integer) and not index.type.kind.signed
    kind = Int.U16 if is_unsigned and method == "+" and not backwards else Int.I16
    count = conversions.to_kind(context, index, kind)
    if size != unit:
        count = body.invoke(kind, count, "*", Const(size // unit, kind))
    if backwards:
        count = body.invoke(kind, Const(0, kind), "-", count)
    return body.invoke(context.value_type(pointer.type), pointer.operand, method, count)


def check_below(context: Context, index: Operand, kind: Int, limit: int) -> None:
    """Traps unless 0 <= index < limit."""
    if isinstance(index, Const) and 0 <= index.value < limit:
        return
    if limit <= kind.range.high:
        context.body.perform(index, "below", Const(limit, kind))
    elif kind.signed:
        check_below(context, context.body.invoke(Int.U32, index, "copy"), Int.U32, limit)


def _check_distance(context: Context, index: Value, most: int, node: Node) -> None:
    """Traps unless -most <= index <= most."""
    kind = conversions.integer_of(index, node).kind
    if not kind.signed:
        check_below(context, index.operand, kind, most + 1)
    elif most <= kind.range.high:
        unsigned = Int.of(kind.size, signed=False)
        wrapped = conversions.to_kind(context, index, unsigned)
        raised = context.body.invoke(unsigned, wrapped, "+", Const(most, unsigned))
        check_below(context, raised, unsigned, 2 * most + 1)
