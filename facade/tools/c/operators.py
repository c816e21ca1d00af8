"""C's binary operators on values."""

from facade.arithmetic import COMPARISONS
from facade.model import Const, Operand
from facade.tools.c import conversions, ctypes
from facade.tools.c.context import Context, Value
from facade.tools.c.conversions import integer_of, resized
from facade.tools.c.ctypes import INT, CType, Function, Pointer, Void
from facade.tools.c.source import Node, refuse
from facade.types import Int

_FARTHEST = Int.I16.range.high


def as_int(context: Context, truth: Operand) -> Value:
    return Value(context.body.invoke(Int.I16, truth, "copy"), INT)


def binary(context: Context, a: Value, operator: str, b: Value, node: Node) -> Value:
    if isinstance(a.type, Pointer) or isinstance(b.type, Pointer):
        return _on_pointers(context, a, operator, b, node)
    a_type, b_type = integer_of(a, node), integer_of(b, node)
    if operator in ("<<", ">>"):
        type = ctypes.promoted(a_type)
        shifted = resized(context, a, type.kind)
        return Value(context.body.invoke(type.kind, shifted, operator, b.operand), type)
    type = ctypes.common_type(a_type, b_type)
    left, right = resized(context, a, type.kind), resized(context, b, type.kind)
    if operator in COMPARISONS:
        return as_int(context, context.body.invoke(Int.U8, left, operator, right))
    return Value(context.body.invoke(type.kind, left, operator, right), type)


def _on_pointers(context: Context, a: Value, operator: str, b: Value, node: Node) -> Value:
    both = isinstance(a.type, Pointer) and isinstance(b.type, Pointer)
    if operator in COMPARISONS:
        return as_int(context, _compare(context, a, operator, b, node))
    if operator == "+" and not both:
        return advance(context, *((a, b) if isinstance(a.type, Pointer) else (b, a)), node)
    if operator == "-" and isinstance(a.type, Pointer):
        if not both:
            return advance(context, a, b, node, backwards=True)
        other = conversions.cast(context, b, a.type, node)
        distance = context.body.invoke(Int.I16, a.operand, "-", other)
        size = Const(_stride(a.type, node), Int.I16)
        return Value(context.body.invoke(Int.I16, distance, "/", size), INT)
    raise refuse(node, f"{operator} does not apply to {a.type} and {b.type}")


def _compare(context: Context, a: Value, operator: str, b: Value, node: Node) -> Operand:
    type = b.type if conversions.is_null(a) and isinstance(b.type, Pointer) else a.type
    for side in (a, b):
        if not isinstance(side.type, Pointer) and not conversions.is_null(side):
            raise refuse(node, f"cannot compare {a.type} with {b.type}")
    if (
        isinstance(type, Pointer)
        and isinstance(type.target, Function)
        and operator not in ("==", "!=")
    ):
        raise refuse(node, "pointers to functions have no order")
    left, right = (conversions.cast(context, side, type, node) for side in (a, b))
    return context.body.invoke(Int.U8, left, operator, right)


def _stride(pointer: CType, node: Node) -> int:
    assert isinstance(pointer, Pointer)
    size = 1 if isinstance(pointer.target, Void) else pointer.target.size
    if not size or size > _FARTHEST:
        raise refuse(node, f"cannot count in {pointer.target}, whose size is not known")
    return size


def advance(
    context: Context, pointer: Value, index: Value, node: Node, backwards: bool = False
) -> Value:
    """The pointer may leave its object. An index whose distance would wrap traps at once."""
    assert isinstance(pointer.type, Pointer)
    size = _stride(pointer.type, node)
    if integer_of(index, node).size > 2 or size > 1:
        _guard(context, index, _FARTHEST // size, node)
    return Value(moved(context, pointer, index, size, backwards), pointer.type)


def moved(
    context: Context, pointer: Value, index: Value, size: int, backwards: bool = False
) -> Operand:
    assert isinstance(pointer.type, Pointer)
    body, element = context.body, ctypes.innermost(pointer.type.target)
    method, unit = ("step", element.size or 1) if element.has_slots else ("+", 1)
    is_unsigned = isinstance(index.type, ctypes.Integer) and not index.type.kind.signed
    kind = Int.U16 if is_unsigned and method == "+" and not backwards else Int.I16
    count = resized(context, index, kind)
    if size != unit:
        count = body.invoke(kind, count, "*", Const(size // unit, kind))
    if backwards:
        count = body.invoke(kind, Const(0, kind), "-", count)
    return body.invoke(context.value_type(pointer.type), pointer.operand, method, count)


def check_below(context: Context, index: Operand, kind: Int, limit: int) -> None:
    if isinstance(index, Const) and 0 <= index.value < limit:
        return
    if limit <= kind.range.high:
        context.body.perform(index, "below", Const(limit, kind))
    elif kind.signed:
        check_below(context, context.body.invoke(Int.U32, index, "copy"), Int.U32, limit)


def _guard(context: Context, index: Value, most: int, node: Node) -> None:
    kind = integer_of(index, node).kind
    if not kind.signed:
        check_below(context, index.operand, kind, most + 1)
    elif most <= kind.range.high:
        unsigned = Int.of(kind.size, signed=False)
        raised = context.body.invoke(
            unsigned, resized(context, index, unsigned), "+", Const(most, unsigned)
        )
        check_below(context, raised, unsigned, 2 * most + 1)
