"""Conversions (C11 6.3), as far as the safety of references permits.

A cast between pointers is written as it stands. `facade.tools.memory` makes it safe, once the whole
module is known.
"""

from collections.abc import Iterable
from dataclasses import replace

from pycparser import c_ast

from facade.core import limits, model
from facade.core.errors import Source
from facade.core.model import Const, Invoke, Operand, Role, Symbol, Variable
from facade.core.types import DATA, Does, FunctionType, InstanceType, Int
from facade.tools import casts
from facade.tools.body import Body, count
from facade.tools.c import ctypes
from facade.tools.c.context import Context, Program, Value
from facade.tools.c.ctypes import (
    Array,
    Class,
    CType,
    Function,
    Instance,
    Integer,
    Pointer,
    Record,
    Void,
)
from facade.tools.c.nodes import descendants
from facade.tools.c.source import Node, refuse, source_of

NOTHING = Value(Const(0, Int.U8), Void())
_ANY = count(limits.MAX_OBJECT_SIZE)
_CHIP = range(0x20, 0xFF00)  # outside it, a number is a mark, such as `(struct entry *)-1`
_NO_OBJECT = "this integer is the address of no object, and an extension cannot reach the chip"


def is_null(value: Value) -> bool:
    """Whether it is a null pointer constant."""
    is_zero = isinstance(value.operand, Const) and value.operand.value == 0
    return is_zero and isinstance(value.type, Integer | Pointer)


def integer_of(value: Value, node: Node) -> Integer:
    if not isinstance(value.type, Integer):
        raise refuse(node, f"an integer is needed here, not {value.type}")
    return value.type


def to_kind(context: Context, value: Value, kind: Int) -> Operand:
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
    is_pointer = isinstance(value.type, Pointer) and not ctypes.class_at(value.type)
    is_number = isinstance(value.type, Integer) and not is_null(value)
    if (is_pointer and isinstance(type, Integer) and not type.is_bool) or (
        is_number and isinstance(type, Pointer) and not ctypes.class_at(type)
    ):
        raise refuse(node, f"cannot convert {value.type} to {type} without a cast")
    match value.type, type:
        case Pointer(Function() as origin), Pointer(Function() as to) if not is_null(value):
            _check_pointer_cast(context, Pointer(replace(origin, does=to.does)), Pointer(to), node)
    return cast(context, value, type, node)


def cast(context: Context, value: Value, type: CType, node: Node) -> Operand:
    match value.type, type:
        case _, Void():
            return NOTHING.operand
        case _, Integer(is_bool=True):
            return truth(context, value, node)
        case Integer(), Integer(kind, width=width):
            return wrapped(context.body, to_kind(context, value, kind), kind, width)
        case _, Pointer() if is_null(value):
            return Const(0, context.value_type(type))
        case _ if ctypes.class_at(value.type) or ctypes.class_at(type):
            return _cast_instance(context, value, type, node)
        case Integer(), Pointer():
            return _integer_to_pointer(context, to_kind(context, value, Int.U16), type, node)
        case Pointer(target), Integer(kind) if not isinstance(target, Function):
            return pointer_to_integer(context, value, kind)
        case Pointer(Function() as origin), Pointer(Function() as to) if origin.does != to.does:
            _check_pointer_cast(context, Pointer(replace(origin, does=to.does)), type, node)
            return _adapter(context, value.operand, origin, to, node)
        case Pointer() as origin, Pointer():
            return _cast_pointer(context, value.operand, origin, type, node)
        case Record(), Record() if value.type == type:
            return value.operand
    raise refuse(node, f"cannot convert {value.type} to {type}")


def upcast(context: Context, instance: Operand, narrow: Class, wide: Class) -> Operand:
    if narrow is wide:
        return instance
    return context.body.invoke(InstanceType(wide.name), instance, "copy")


def _cast_instance(context: Context, value: Value, type: CType, node: Node) -> Operand:
    """Where either side points to an instance."""
    narrow, wide = ctypes.class_at(value.type), ctypes.class_at(type)
    if narrow and wide and wide in narrow.ancestry:
        return upcast(context, value.operand, narrow, wide)
    cause = "a pointer to an instance converts only to one to an ancestor"
    raise refuse(node, f"cannot convert {value.type} to {type}: {cause}")


def common_ancestor(a: CType, b: CType) -> CType:
    """A pointer to their nearest common ancestor, if they point to instances that have one."""
    ours, theirs = ctypes.class_at(a), ctypes.class_at(b)
    shared = (item for item in ours.ancestry if item in theirs.ancestry) if ours and theirs else ()
    return next((Pointer(Instance(item)) for item in shared), a)


# Pointers: to other types, to and from integers, and from a member to its container


def _cast_pointer(
    context: Context, pointer: Operand, origin: Pointer, to: Pointer, node: Node
) -> Operand:
    between_functions = all(isinstance(item.target, Function) for item in (origin, to))
    _check_pointer_cast(context, origin, to, node, may_differ=between_functions)
    type = context.value_type(to)
    size = count((to.target.size or 0) if isinstance(to.target, Record) else 0)
    if _is_to_container(origin, to, node):
        return context.body.invoke(type, pointer, casts.CAST, size, _ANY)
    may_be_first_member = isinstance(origin.target, Void) and size.value and type == DATA
    if context.value_type(origin) != type or may_be_first_member:
        return context.body.invoke(type, pointer, casts.CAST, size, count(0))
    return pointer


def _check_pointer_cast(
    context: Context, origin: Pointer, to: Pointer, node: Node, may_differ: bool = False
) -> None:
    """Functions of unlike types `may_differ`: a call at the wrong one then traps."""
    voids, types = context.program.voids, [context.value_type(item) for item in (origin, to)]
    voids.unify(origin, to)
    if types[0] == types[1]:
        return
    voids.demote(origin, to)
    has_void = any(isinstance(item.target, Void) for item in (origin, to))
    if casts.erased(types[0]) != casts.erased(types[1]) and not (has_void or may_differ):
        cause = "a function can only be reached as its own type"
        raise refuse(node, f"cannot convert {origin} to {to}: {cause}")


def from_bytes(context: Context, reference: Operand, type: Pointer) -> Operand:
    if (own := context.value_type(type)) == DATA:
        return reference
    return context.body.invoke(own, reference, casts.CAST, count(0), _ANY)


def pointer_to_integer(context: Context, pointer: Value, kind: Int) -> Operand:
    body, null = context.body, Const(0, context.value_type(pointer.type))
    if isinstance(pointer.operand, Const):
        return Const(0, kind)
    context.program.takes_addresses = True
    return body.invoke(kind, body.invoke(Int.I16, pointer.operand, "-", null), "copy")


def _integer_to_pointer(context: Context, number: Operand, type: Pointer, node: Node) -> Operand:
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


# Pointers to functions that differ in CAMILLE_DOES


def _adapter(
    context: Context, code: Operand, origin: Function, to: Function, node: Node
) -> Operand:
    """FAÇADE's types must match, so a function gets another through one that calls it."""
    program = context.program
    if not isinstance(code, Symbol):
        cause = "a pointer in a variable converts only to one with the same CAMILLE_DOES"
        raise refuse(node, f"cannot convert {origin} to {to}: {cause}")
    if code.name in program.externals and Does.CALL not in to.does:
        cause = f"{code.name} is an export, so declare it with CAMILLE_DOES({to.does.words})"
        raise refuse(node, f"cannot convert {origin} to {to}: {cause}")
    if (code, to.does) not in program.adapters:
        name = program.symbols.fresh(f"{code.name}_pointer")
        bare = heading(name, program.layouts.function_type(to), source_of(node))
        program.adapters[code, to.does] = forwarding(bare, code, "call", bare.parameters)
    return Symbol(program.adapters[code, to.does].name)


def heading(name: str, type: FunctionType, source: Source) -> model.Function:
    parameters = tuple(model.Parameter(f"p{at}", item) for at, item in enumerate(type.parameters))
    bare = model.Function(name, Role.PRIVATE, parameters, type.result, (), (), (), source)
    return replace(bare, does=type.does)


def forwarding(
    bare: model.Function, receiver: Operand, method: str, passed: Iterable[model.Parameter]
) -> model.Function:
    """Gives a heading the code of one call."""
    target, arguments = "result" if bare.result else None, (Variable(p.name) for p in passed)
    code = (
        Invoke(target, receiver, method, tuple(arguments), bare.source),
        model.Return(Variable(target) if target else None, bare.source),
    )
    variables = (model.Declaration("result", bare.result),) if bare.result else ()
    return replace(bare, variables=variables, code=code)
