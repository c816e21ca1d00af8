"""Casts of pointers: to other types, to and from integers, and from a member to its container.

`facade.tools.memory` makes them safe, once the whole module is known.
"""

from pycparser import c_ast

from facade.core import limits
from facade.core.model import Const, Operand
from facade.core.types import DATA, Int
from facade.tools import casts
from facade.tools.body import count
from facade.tools.c.context import Context, Program, Value
from facade.tools.c.ctypes import Array, CType, Function, Pointer, Record, Void
from facade.tools.c.source import Node, descendants, refuse

_ANY = count(limits.MAX_OBJECT_SIZE)
_CHIP = range(0x20, 0xFF00)  # outside it, a number is a mark, such as `(struct entry *)-1`
_NO_OBJECT = "this integer is the address of no object, and an extension cannot reach the chip"


def cast(context: Context, pointer: Operand, origin: Pointer, to: Pointer, node: Node) -> Operand:
    between_functions = all(isinstance(item.target, Function) for item in (origin, to))
    check_cast(context, origin, to, node, may_differ=between_functions)
    type = context.value_type(to)
    size = count((to.target.size or 0) if isinstance(to.target, Record) else 0)
    if _is_to_container(origin, to, node):
        return context.body.invoke(type, pointer, casts.CAST, size, _ANY)
    may_be_first_member = isinstance(origin.target, Void) and size.value and type == DATA
    if context.value_type(origin) != type or may_be_first_member:
        return context.body.invoke(type, pointer, casts.CAST, size, count(0))
    return pointer


def check_cast(
    context: Context, origin: Pointer, to: Pointer, node: Node, may_differ: bool = False
) -> None:
    """Functions of unlike types `may_differ`: a call at the wrong one then traps."""
    voids, types = context.program.voids, [context.value_type(item) for item in (origin, to)]
    voids.meet(origin, to)
    if types[0] == types[1]:
        return
    voids.doubt(origin, to)
    has_void = any(isinstance(item.target, Void) for item in (origin, to))
    if casts.erased(types[0]) != casts.erased(types[1]) and not (has_void or may_differ):
        cause = "a function can only be reached as its own type"
        raise refuse(node, f"cannot convert {origin} to {to}: {cause}")


def from_bytes(context: Context, reference: Operand, type: Pointer) -> Operand:
    own = context.value_type(type)
    return (
        reference
        if own == DATA
        else context.body.invoke(own, reference, casts.CAST, count(0), _ANY)
    )


def address(context: Context, pointer: Value, kind: Int) -> Operand:
    body, null = context.body, Const(0, context.value_type(pointer.type))
    if isinstance(pointer.operand, Const):
        return Const(0, kind)
    context.program.takes_addresses = True
    return body.invoke(kind, body.invoke(Int.I16, pointer.operand, "-", null), "copy")


def from_integer(context: Context, number: Operand, type: Pointer, node: Node) -> Operand:
    """A `void *` may carry any number."""
    if isinstance(type.target, Function):
        raise refuse(node, "an integer cannot be cast to a pointer to a function")
    if context.is_evaluated and not isinstance(type.target, Void):
        if not isinstance(number, Const):
            context.program.first_address_used = context.program.first_address_used or node
        elif number.value in _CHIP:
            raise refuse(node, _NO_OBJECT)
    return context.body.invoke(context.value_type(type), number, casts.FROM_ADDRESS)


def check_addresses(program: Program) -> None:
    if program.first_address_used and not program.takes_addresses:
        raise refuse(program.first_address_used, _NO_OBJECT)


def _is_to_container(origin: Pointer, to: Pointer, node: Node) -> bool:
    """`(struct s *)first_member`, or `(struct s *)(bytes - offset)`."""
    while isinstance(node, c_ast.Cast):
        node = node.expr
    goes_back = isinstance(node, c_ast.BinaryOp) and node.op == "-" and origin.target != to.target
    return isinstance(to.target, Record) and (goes_back or _starts_with(to.target, origin.target))


def _starts_with(whole: CType, part: CType) -> bool:
    match whole:
        case Record(definition):
            firsts = [member.type for member in definition.members if member.offset == 0]
        case Array(element):
            firsts = [element]
        case _:
            return False
    return any(first == part or _starts_with(first, part) for first in firsts)


def before_subtraction(context: Context, left: Value, node: Node) -> Value:
    """`bytes - offsetof(...)` and `(char *)link - offset` lead to a container, of whatever type."""
    if not isinstance(left.type, Pointer) or context.value_type(left.type) != DATA:
        return left
    names = (item.name for item in descendants(node.right) if isinstance(item, c_ast.ID))
    match isinstance(node.left, c_ast.Cast) and context.type_of(node.left.expr):
        case Pointer(Record()) if left.type.target.size == 1:
            pass
        case _ if "offsetof" not in names:
            return left
    whole = context.body.invoke(DATA, left.operand, casts.CAST, _ANY, _ANY)
    return Value(whole, left.type)
