"""Calls, and what the parser gives as one: `offsetof` and the headers' own operators."""

from pycparser import c_ast

from facade.core.model import CARD, Operand, Symbol
from facade.core.types import Int
from facade.tools.body import count
from facade.tools.c import (
    constants,
    conversions,
    declarators,
    generics,
    instances,
    intrinsics,
    layouts,
    library,
    places,
    usability,
    variadics,
)
from facade.tools.c.context import Context, Global, InMemory, Value
from facade.tools.c.ctypes import UINT, VOID, Array, CType, Function, Pointer, Record, Void
from facade.tools.c.nodes import GenericSelection
from facade.tools.c.source import Node, refuse


def call(context: Context, node: Node) -> Value:
    nodes = node.args.exprs
    if isinstance(node.name, GenericSelection):
        chosen = generics.selected(context, node.name)
        return call(context, c_ast.FuncCall(chosen, node.args, node.coord))
    name = node.name.name if isinstance(node.name, c_ast.ID) else ""
    if name == "offsetof":
        return _offset(context, declarators.usable_type(context, nodes[0]), nodes[1])
    match name, nodes:
        case "__camille_new", [pool]:
            return instances.new(context, pool)
        case "__camille_free", [pointer]:
            return instances.free(context, pointer)
        case "__camille_read_word" | "__camille_read_pointer", [address]:
            return _read_flash(context, address, may_be_number=name == "__camille_read_word")
        case "__camille_va_arg", [list_, c_ast.Cast() as null]:
            (type,) = declarators.usable_type(context, null.to_type).parts
            return variadics.argument(context, context.value_of(list_), type, node)
        case "__camille_super", _:
            raise refuse(node, "CAMILLE_SUPER belongs around the first argument of a method")
    entity = context.names.get(name)
    if isinstance(entity, Global) and isinstance(entity.type, Function) and entity.is_shared:
        return _call_shared(context, entity, entity.type, nodes, node)
    is_undefined = isinstance(entity, Global) and entity.node is None
    is_intrinsic = is_undefined and name in intrinsics.NAMES
    if is_undefined and library.is_left_out(name):
        raise library.missing(node.name, "is not supported")
    with context.aside() if is_intrinsic else context.line_of(node):
        callee = context.value_of(node.name)
    if not (isinstance(callee.type, Pointer) and isinstance(callee.type.target, Function)):
        raise refuse(node, f"{callee.type} cannot be called")
    function = _on_data(callee.type.target) if is_undefined else callee.type.target
    _check_count(name or "the function", function, nodes, node)
    if is_intrinsic and name in intrinsics.ON_RECORDS:
        nodes = [_without_cast(context, argument) for argument in nodes]
    values = _values_of(context, nodes)
    if is_intrinsic:
        return intrinsics.call(context, name, function, values, node)
    if function.is_variadic:
        fixed = len(function.parameters) - 1
        values[fixed:] = [variadics.packed(context, values[fixed:], nodes[fixed:], node)]
        nodes = [*nodes[:fixed], node]
    arguments = _converted(context, values, function.parameters, nodes)
    return _call(context, callee.operand, "call", function.result, arguments, node)


def _read_flash(context: Context, node: Node, may_be_number: bool) -> Value:
    """`pgm_read_word` or `pgm_read_ptr`. On an AVR a pointer is a word, so either reads one."""
    voids, address = context.program.voids, context.value_of(node)
    if isinstance(address.type, Pointer):
        target = voids.meaning(address.type.target)
        if isinstance(target, Void) and not voids.is_settled:
            voids.has_doubts = True  # the second translation knows which it is
            return Value(count(0), UINT)
        match next(layouts.pointers_in(target), None):
            case 0, pointer:
                return places.read(context, InMemory(address.operand, 0, pointer, target), node)
    if not may_be_number:
        raise refuse(node, f"pgm_read_ptr needs the address of a pointer, not {address.type}")
    reference = conversions.cast(context, address, Pointer(UINT), node)
    return places.read(context, InMemory.whole(reference, UINT), node)


def _call_shared(
    context: Context, entity: Global, function: Function, nodes: list[Node], node: Node
) -> Value:
    """A public function or a method, whose name as a value may stand for a wrapper."""
    _check_count(node.name.name, function, nodes, node)
    if context.is_evaluated:
        context.program.use(entity, node.name)
    if entity.method is None:
        function = _on_data(function) if entity.is_foreign else function
        arguments = _converted(context, _values_of(context, nodes), function.parameters, nodes)
        return _call(context, Symbol(entity.symbol), "call", function.result, arguments, node)
    inner = instances.under_super(nodes[0])
    first, *values = _values_of(context, [nodes[0] if inner is None else inner, *nodes[1:]])
    receiver, method = instances.receiver(context, first, entity.method, inner is not None, node)
    arguments = _converted(context, values, function.parameters[1:], nodes[1:])
    return _call(context, receiver, method, function.result, arguments, node)


def _check_count(name: str, function: Function, nodes: list[Node], node: Node) -> None:
    is_variadic = function.is_variadic
    number = len(function.parameters) - is_variadic
    if len(nodes) < number or (len(nodes) > number and not is_variadic):
        wanted = "1 argument" if number == 1 else f"{number} arguments"
        raise refuse(node, f"{name} takes {'at least ' * is_variadic}{wanted}, not {len(nodes)}")


def _values_of(context: Context, nodes: list[Node]) -> list[Value]:
    """From right to left, as avr-gcc goes."""
    return [context.value_of(argument) for argument in reversed(nodes)][::-1]


def _converted(
    context: Context, values: list[Value], types: tuple[CType, ...], nodes: list[Node]
) -> list[Operand]:
    return [
        conversions.assignable(context, value, type, argument)
        for value, type, argument in zip(values, types, nodes, strict=True)
    ]


def _without_cast(context: Context, argument: Node) -> Node:
    """`memset((char *)&record, ...)` is as good as `memset(&record, ...)`."""
    match argument:
        case c_ast.Cast(to_type=c_ast.Typename(type=c_ast.PtrDecl()), expr=inner):
            match context.type_of(inner):
                case Pointer(target) | Array(target) if target.has_slots:
                    return inner
    return argument


def _on_data(function: Function) -> Function:
    """Each `void *` of the library or of another extension points to integer data."""
    result, *parameters = (Pointer(VOID) if t == Pointer(VOID) else t for t in function.parts)
    return Function(result, tuple(parameters), does=function.does)


def _call(
    context: Context,
    callee: Operand,
    method: str,
    type: CType,
    arguments: list[Operand],
    node: Node,
) -> Value:
    body = context.body
    if isinstance(type, Void):
        body.perform(callee, method, *arguments)
        return conversions.NOTHING
    usability.size_of(type, node)
    if isinstance(type, Record):
        result = context.result_object(type).reference
        body.perform(callee, method, result, *arguments)
        return Value(result, type)
    return Value(body.invoke(context.value_type(type), callee, method, *arguments), type)


def offset_from_null(context: Context, designator: Node) -> Value | None:
    """`&((T *)0)->member`, as programs define offsetof for themselves."""
    root = designator
    while isinstance(root, c_ast.ArrayRef) or getattr(root, "type", None) == ".":
        root = root.name
    match root:
        case c_ast.StructRef(name=c_ast.Cast(expr=c_ast.Constant(value="0")) as null):
            whole = places.pointee(context.value_of(null), null).type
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
