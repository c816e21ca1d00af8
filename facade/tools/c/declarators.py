"""The type that a declaration gives its name."""

from collections import Counter

from pycparser import c_ast

from facade.core import limits
from facade.core.model import Variable
from facade.core.types import Does, Int
from facade.tools.c import arrays, ctypes, generics, marks, tags, usability
from facade.tools.c.context import Context, InVariable, TypeName
from facade.tools.c.ctypes import (
    Array,
    CType,
    Function,
    Integer,
    Pointer,
    Unsupported,
    Void,
)
from facade.tools.c.limits import MAX_TYPE_PARTS
from facade.tools.c.marks import LimitedFunction
from facade.tools.c.nodes import EllipsisParameter, Typeof
from facade.tools.c.source import NO_FLOATS, Node, refuse

_INTEGERS = {
    "char": ctypes.CHAR,
    "": ctypes.INT,
    "short": ctypes.INT,
    "long": ctypes.LONG,
    "long long": ctypes.LLONG,
}
_MODIFIERS = ("signed", "unsigned", "int")
_MAX_PARAMETERS = limits.MAX_PARAMETERS - 1  # a struct is returned through one more


def usable_type(context: Context, node: Node) -> CType:
    """The type of a declaration or a type name, which the program goes on to use."""
    return usability.usable(type_of(context, node.type), node)


def type_of(context: Context, node: Node) -> CType:
    type: CType
    match node:
        case c_ast.TypeDecl() | c_ast.Typename():
            type = type_of(context, node.type)
        case c_ast.PtrDecl():
            type = Pointer(type_of(context, node.type))
            if isinstance(type.target, Array):
                usability.check_not_instance(type.target, node)
        case c_ast.ArrayDecl():
            type = _array(context, node)
        case c_ast.FuncDecl():
            type = _function(context, node)
        case c_ast.IdentifierType():
            type = _specified(context, node)
        case c_ast.Struct() | c_ast.Union():
            type = tags.record(context, node)
        case c_ast.Enum():
            type = tags.enumeration(context, node)
        case Typeof():
            if node not in context.defined:  # a declarator may hide a name that it mentions
                context.defined[node] = generics.type_named_by(context, node)
            type = context.defined[node]
        case _:
            raise refuse(node, "this kind of type is not part of C99")
    if type.part_count > MAX_TYPE_PARTS:
        raise refuse(node, f"a type has at most {MAX_TYPE_PARTS} parts")
    is_qualified = isinstance(node, c_ast.TypeDecl | c_ast.PtrDecl)
    return qualified(type, node.quals or []) if is_qualified else type


def qualified(type: CType, words: list[str]) -> CType:
    return type.qualified("const" in words, "volatile" in words)


def _specified(context: Context, node: Node) -> CType:
    words, spelling = node.names, " ".join(node.names)
    if isinstance(named := context.names.get(spelling), TypeName):
        context.defined.setdefault(node, named.type)
    if node in context.defined:  # in `T T, U;` the first declarator hides the type of the second
        return context.defined[node]
    if spelling == "void":
        return Void((node.coord.file.rpartition("/")[2], node.coord.line, node.coord.column))
    if spelling == "_Bool":
        return ctypes.BOOL
    if {"float", "double"} & set(words):
        return Unsupported(spelling, NO_FLOATS)
    type = _INTEGERS.get(" ".join(word for word in words if word not in _MODIFIERS))
    counts = Counter(words)
    clashes = counts["signed"] + counts["unsigned"] > 1 or counts["char"] + counts["int"] > 1
    if type is None or clashes:
        raise refuse(node, f"{spelling} is not a type")
    variant = "char" if spelling == "char" else "short" if "short" in words else ""
    return Integer(Int.of(type.size, signed="unsigned" not in words), variant=variant)


def _array(context: Context, node: Node) -> CType:
    element, length = type_of(context, node.type), None
    has_rows = isinstance(element, ctypes.VariableArray)
    if not (has_rows or ctypes.class_in(element)):
        usability.size_of(element, node)
    if node.dim is not None:
        if has_rows or (length := arrays.fixed_length(context, node.dim)) is None:
            return arrays.type_of(context, element, node.dim).qualified_as(element)
        if length < 0:
            raise refuse(node, f"an array cannot have {length} elements")
    return Array(element, length).qualified_as(element)


def parameters_of(context: Context, node: Node) -> list[Node]:
    parameters = list(node.args.params) if node.args else []
    match parameters:
        case [c_ast.Typename(type=c_ast.TypeDecl(type=c_ast.IdentifierType() as specifiers))]:
            return [] if isinstance(_specified(context, specifiers), Void) else parameters
    return parameters


def _function(context: Context, node: Node) -> CType:
    result, nodes = type_of(context, node.type), parameters_of(context, node)
    if isinstance(result, Array | Function):
        raise refuse(node, f"a function cannot return {result}")
    usability.check_not_instance(result, node)
    if len(nodes) > _MAX_PARAMETERS:
        raise refuse(node, f"a function has at most {_MAX_PARAMETERS} parameters")
    parameters = []
    with context.parameters(node), context.aside():
        for parameter in nodes:
            parameters.append(parameter_type(context, parameter))
            context.names[parameter.name] = InVariable(Variable("parameter"), parameters[-1])
    does = node.does if isinstance(node, LimitedFunction) else Does.ALL
    function = Function(result, tuple(parameters), node.args is not None, does)
    if _function_depth(function) >= limits.MAX_TYPE_DEPTH:
        raise refuse(node, f"function types nest at most {limits.MAX_TYPE_DEPTH - 1} deep")
    return function


def _function_depth(type: CType) -> int:
    inner = max(map(_function_depth, type.parts), default=0)
    return inner + 1 if isinstance(type, Function) else inner


def parameter_type(context: Context, node: Node) -> CType:
    """An array is passed as a pointer, so its length, which may be a variable, is ignored."""
    if isinstance(node, EllipsisParameter):
        return context.rest
    if isinstance(node, c_ast.ID):
        raise refuse(node, f"the parameter {node.name} needs a type")
    marks.of(node, marks.OF_PARAMETERS)
    if isinstance(node, c_ast.Typedef) or set(getattr(node, "storage", ())) - {"register"}:
        raise refuse(node, "a parameter has no storage class but register")
    if isinstance(node.type, c_ast.ArrayDecl):
        return qualified(Pointer(type_of(context, node.type.type)), node.type.dim_quals or [])
    match type := type_of(context, node.type):
        case Array(element):
            return Pointer(element)
        case Function():
            return Pointer(type)
        case Void():
            raise refuse(node, "a parameter cannot be void")
    usability.check_not_instance(type, node)
    return type
