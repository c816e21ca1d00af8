"""Arrays of variable length. A frame has one size, so they lie on a stack of their own, in RAM.

Each starts at the end of the last that is in scope, or where the stack stood when its function was
called. So only a return has to give any back.
"""

from pycparser import c_ast

from facade.core import limits, model
from facade.core.model import Const, Operand, Symbol, Variable
from facade.core.types import DATA, Int, Kind
from facade.tools import casts
from facade.tools.body import at, count
from facade.tools.c import constants, conversions, ctypes, operators
from facade.tools.c.context import Context, InMemory, Value
from facade.tools.c.ctypes import Array, CType, Pointer, VariableArray
from facade.tools.c.source import Node, refuse

STACK, _TOP = Symbol("__arrays"), Symbol("__arrays_top")
ROOM = "__camille_array_bytes"  # the prelude's name for CAMILLE_ARRAY_BYTES
_LAST_END = "end of the last array"  # a name in scope that no program can spell


def is_variable(type: CType) -> bool:
    """Whether it is such an array, or is made from one."""
    is_derived = isinstance(type, Pointer | Array) and is_variable(type.parts[0])
    return is_derived or isinstance(type, VariableArray)


def size_of(type: CType) -> Operand:
    return type.extent if isinstance(type, VariableArray) else count(type.size or 0)


def fixed_length(context: Context, dimension: Node) -> int | None:
    value = None if _is_unspecified(dimension) else constants.folded(context, dimension)
    return value.operand.value if value and isinstance(value.operand, Const) else None


def _is_unspecified(dimension: Node) -> bool:
    """`[*]`, in a prototype."""
    return isinstance(dimension, c_ast.ID) and dimension.name == "*"


def type_of(context: Context, element: CType, dimension: Node) -> VariableArray:
    """Computes the length, which traps if it is negative or too large for any object."""
    body, limit = context.body, limits.MAX_OBJECT_SIZE + 1
    if _is_unspecified(dimension):
        return VariableArray(element, None, count(0), count(0))
    value = context.value_of(dimension)
    operators.check_below(
        context, value.operand, conversions.integer_of(value, dimension).kind, limit
    )
    length = body.invoke(Int.U16, value.operand, "copy")
    factors = (body.invoke(Int.U32, item, "copy") for item in (length, size_of(element)))
    size = body.invoke(Int.U32, next(factors), "*", next(factors))
    operators.check_below(context, size, Int.U32, limit)
    extent = body.invoke(Int.U16, size, "copy")
    context.array_values += [(body, length), (body, extent)]
    return VariableArray(element, None, length, extent)


def check_is_fixed(type: CType, node: Node) -> None:
    if is_variable(type):
        raise refuse(node, "only a local or a parameter can have an array of variable length")


def check_index(context: Context, index: Value, type: VariableArray, node: Node) -> None:
    """One of more than 16 bits has its high ones checked as any distance."""
    conversions.integer_of(index, node)
    context.body.perform(conversions.to_kind(context, index, Int.U16), "below", type.count)


def allocate(context: Context, type: VariableArray, node: Node) -> InMemory:
    """It starts as zeros, as any local does."""
    if node.init is not None and getattr(node.init, "exprs", None) != []:
        raise refuse(node, "an array of variable length has no initialiser")
    body, last = context.body, context.names.get(_LAST_END)
    start = last.operand if isinstance(last, Value) else _base(context)
    array = body.invoke(DATA, body.invoke(DATA, STACK, "+", start), "slice", at(0), type.extent)
    body.perform(array, "fill", Const(0, Int.U8), type.extent)
    end = body.invoke(Int.U16, start, "+", type.extent)
    body.perform(_TOP, "store", at(0), end)
    context.names[_LAST_END] = Value(end, ctypes.UINT)
    _declare_stack(context, node)
    lifetime = context.local_object(node.name, ctypes.UCHAR).reference
    bytes = body.invoke(DATA, lifetime, casts.STANDS_FOR, array)
    array = conversions.from_bytes(context, bytes, Pointer(type))
    context.array_values += [(body, item) for item in (bytes, array, end)]
    return InMemory.whole(array, type)


def _base(context: Context) -> Operand:
    context.array_base = context.array_base or context.body.variable(Int.U16)
    return context.array_base


def _declare_stack(context: Context, node: Node) -> None:
    """Its size is 0 until the other statics are known, unless the program has chosen it."""
    program, room = context.program, context.names.get(ROOM)
    size = room.operand.value if isinstance(room, Value) and isinstance(room.operand, Const) else 0
    if room and not 0 < size <= limits.MAX_OBJECT_SIZE:
        raise refuse(node, f"CAMILLE_ARRAY_BYTES is from 1 to {limits.MAX_OBJECT_SIZE}")
    for symbol, bytes in ((STACK, size), (_TOP, Int.U16.size)):
        program.objects[symbol.name] = model.Object(symbol.name, Kind.RAM, bytes)
        program.origins[symbol.name] = node


def variables_of(context: Context) -> list[Variable]:
    """Those that a jump into the scope of such an array finds unwritten."""
    values, context.array_values = context.array_values, []
    return [item for body, item in values if body is context.body and isinstance(item, Variable)]


def release_at_returns(context: Context) -> None:
    """For a function whose code is whole."""
    base, context.array_base = context.array_base, None
    if base is None:
        return
    body = context.body
    code = body.take_from(0)
    body.assign(base, body.invoke(Int.U16, _TOP, "load", at(0)))
    for statement in code:
        if isinstance(statement, model.Return):
            body.perform(_TOP, "store", at(0), base)
        body.code.append(statement)
