"""Calls, and `offsetof`, which the parser gives as one."""

from pycparser import c_ast

from facade.model import CARD, Operand
from facade.tools.c import (
    constants,
    conversions,
    declarators,
    expressions,
    intrinsics,
    library,
    places,
)
from facade.tools.c.body import count
from facade.tools.c.context import Context, Global, InMemory, Value
from facade.tools.c.ctypes import UINT, VOID, Array, CType, Function, Pointer, Record, Void
from facade.tools.c.source import Node, refuse
from facade.types import Int


def call(context: Context, node: Node) -> Value:
    nodes = node.args.exprs if node.args else []
    name = node.name.name if isinstance(node.name, c_ast.ID) else ""
    if name == "offsetof":
        return _offset(context, declarators.usable_type(context, nodes[0]), nodes[1])
    entity = context.names.get(name)
    is_undefined = isinstance(entity, Global) and entity.node is None
    is_intrinsic = is_undefined and name in intrinsics.NAMES
    if is_undefined and library.is_left_out(name):
        raise library.missing(node.name, "is not supported")
    with context.aside() if is_intrinsic else context.line_of(node):
        callee = expressions.value_of(context, node.name)
    if not (isinstance(callee.type, Pointer) and isinstance(callee.type.target, Function)):
        raise refuse(node, f"{callee.type} cannot be called")
    function = _on_data(callee.type.target) if is_undefined else callee.type.target
    if len(nodes) != len(function.parameters):
        wanted = f"{len(function.parameters)} argument{'s' * (len(function.parameters) != 1)}"
        raise refuse(node, f"{name or 'the function'} takes {wanted}, not {len(nodes)}")
    if is_intrinsic and name in intrinsics.ON_RECORDS:
        nodes = [_without_cast(context, argument) for argument in nodes]
    # From right to left, as avr-gcc goes.
    values = [expressions.value_of(context, argument) for argument in reversed(nodes)][::-1]
    if is_intrinsic:
        return intrinsics.call(context, name, function, values, node)
    arguments = [
        conversions.assignable(context, value, type, argument)
        for value, type, argument in zip(values, function.parameters, nodes, strict=True)
    ]
    return _call(context, callee.operand, function, arguments, node)


def _without_cast(context: Context, argument: Node) -> Node:
    """`memset((char *)&record, ...)` is as good as `memset(&record, ...)`."""
    match argument:
        case c_ast.Cast(to_type=c_ast.Typename(type=c_ast.PtrDecl()), expr=inner):
            match expressions.type_of(context, inner):
                case Pointer(target) | Array(target) if target.has_slots:
                    return inner
    return argument


def _on_data(function: Function) -> Function:
    """Each `void *` of the library points to integer data, whatever its callers pass."""
    result, *parameters = (Pointer(VOID) if t == Pointer(VOID) else t for t in function.parts)
    return Function(result, tuple(parameters))


def _call(
    context: Context, callee: Operand, function: Function, arguments: list[Operand], node: Node
) -> Value:
    body, type = context.body, function.result
    if isinstance(type, Void):
        body.perform(callee, "call", *arguments)
        return conversions.NOTHING
    declarators.size_of(type, node)
    if isinstance(type, Record):
        result = context.result_object(type).reference
        body.perform(callee, "call", result, *arguments)
        return Value(result, type)
    return Value(body.invoke(context.value_type(type), callee, "call", *arguments), type)


def offset_from_null(context: Context, designator: Node) -> Value | None:
    """`&((T *)0)->member`, as programs define offsetof for themselves."""
    root = designator
    while isinstance(root, c_ast.ArrayRef) or getattr(root, "type", None) == ".":
        root = root.name
    match root:
        case c_ast.StructRef(name=c_ast.Cast(expr=c_ast.Constant(value="0")) as null):
            whole = places.pointee(expressions.value_of(context, null), null).type
            return _offset(context, whole, designator)
    return None


def _offset(context: Context, whole: CType, designator: Node) -> Value:
    place = _designated(context, InMemory.whole(CARD, whole), designator)
    return Value(count(Int.U16.wrap(place.displacement)), UINT)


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
