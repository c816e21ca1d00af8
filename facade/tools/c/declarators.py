"""The type that a declaration gives its name."""

from pycparser import c_ast

from facade import limits
from facade.model import Const
from facade.tools.c import constants, ctypes
from facade.tools.c.context import Context, TypeName, Value
from facade.tools.c.ctypes import (
    Array,
    CType,
    Definition,
    Function,
    Integer,
    Member,
    Pointer,
    Record,
    Unsupported,
    Void,
)
from facade.tools.c.literals import NO_FLOATS, NO_LONG_LONG
from facade.tools.c.source import Node, refuse
from facade.types import Int

NO_VARIADICS = "variadic functions are not supported"

_MEMORIES = {"__camille_persistent": "persistent", "__camille_sticky": "sticky"}
_SPECIFIERS = {
    "void": ctypes.VOID,
    "_Bool": ctypes.BOOL,
    "char": ctypes.CHAR,
    "": ctypes.INT,
    "short": ctypes.INT,
    "long": ctypes.LONG,
    "long long": Unsupported(NO_LONG_LONG),
}


def memory_of(declaration: Node) -> str:
    """camille.h marks a variable with an `_Alignas`, the one specifier that takes any name."""
    marks = (getattr(align.alignment, "name", None) for align in declaration.align or ())
    return next((_MEMORIES[mark] for mark in marks if mark in _MEMORIES), "")


def usable_type(context: Context, node: Node) -> CType:
    """The type of a declaration or a type name, which the program goes on to use."""
    return usable(type_of(context, node.type, node), node)


def usable(type: CType, node: Node) -> CType:
    match type:
        case Unsupported(cause):
            raise refuse(node, cause)
        case Pointer(part) | Array(part):
            usable(part, node)
        case Function(result, parameters):
            for part in (result, *parameters):
                usable(part, node)
    return type


def size_of(type: CType, node: Node) -> int:
    if type.size is None:
        raise refuse(node, f"the size of {type} is not known")
    if type.size > limits.MAX_OBJECT_SIZE:
        raise refuse(
            node, f"{type} has {type.size} bytes, where the limit is {limits.MAX_OBJECT_SIZE}"
        )
    return type.size


def type_of(context: Context, node: Node, declaration: Node) -> CType:
    """`declaration` is where an error is reported, since not every part has a place."""
    type: CType
    match node:
        case c_ast.TypeDecl():
            type = type_of(context, node.type, declaration)
        case c_ast.PtrDecl():
            type = Pointer(type_of(context, node.type, declaration))
        case c_ast.ArrayDecl():
            return _array(context, node, declaration)
        case c_ast.FuncDecl():
            return _function(context, node, declaration)
        case c_ast.IdentifierType():
            return _specified(context, node.names, declaration)
        case c_ast.Struct() | c_ast.Union():
            return _record(context, node)
        case c_ast.Enum():
            return _enumeration(context, node)
        case c_ast.Typename():
            return type_of(context, node.type, declaration)
        case _:
            raise refuse(declaration, "this kind of type is not part of C99")
    return type.as_const() if "const" in (node.quals or ()) else type


def _specified(context: Context, words: list[str], node: Node) -> CType:
    if isinstance(named := context.names.get(words[0]), TypeName) and len(words) == 1:
        return named.type
    if {"float", "double", "_Complex"} & set(words):
        return Unsupported(NO_FLOATS)
    type = _SPECIFIERS.get(" ".join(w for w in words if w not in ("signed", "unsigned", "int")))
    if type is None:
        raise refuse(node, f"{' '.join(words)} is not a type")
    if "unsigned" in words and isinstance(type, Integer):
        return Integer(Int.of(type.size, signed=False))
    return type


def _array(context: Context, node: Node, declaration: Node) -> CType:
    element = type_of(context, node.type, declaration)
    if isinstance(element, Unsupported):
        return element
    size_of(element, declaration)
    if node.dim is None:
        return Array(element, None, is_const=element.is_const)
    length = constants.integer(context, node.dim, "arrays of variable length are not supported")
    if length < 0:
        raise refuse(declaration, f"an array cannot have {length} elements")
    return Array(element, length, is_const=element.is_const)


def parameters_of(node: Node) -> list[Node]:
    parameters = list(node.args.params) if node.args else []
    match parameters:
        case [c_ast.Typename(type=c_ast.TypeDecl(type=c_ast.IdentifierType(names=["void"])))]:
            return []
    return parameters


def _function(context: Context, node: Node, declaration: Node) -> CType:
    result = type_of(context, node.type, declaration)
    if isinstance(result, Array | Function):
        raise refuse(declaration, f"a function cannot return {result}")
    parameters = []
    for parameter in parameters_of(node):
        if isinstance(parameter, c_ast.EllipsisParam):
            return Function(Unsupported(NO_VARIADICS), ())
        if isinstance(parameter, c_ast.ID):
            raise refuse(declaration, f"the parameter {parameter.name} needs a type")
        parameters.append(_parameter(context, parameter, declaration))
    if len(parameters) >= limits.MAX_PARAMETERS:
        raise refuse(declaration, f"a function has at most {limits.MAX_PARAMETERS - 1} parameters")
    return Function(result, tuple(parameters), has_prototype=node.args is not None)


def _parameter(context: Context, node: Node, declaration: Node) -> CType:
    """An array is passed as a pointer, so its length, which may be a variable, is ignored."""
    if isinstance(node.type, c_ast.ArrayDecl):
        return Pointer(type_of(context, node.type.type, declaration))
    match type := type_of(context, node.type, declaration):
        case Array(element):
            return Pointer(element)
        case Function():
            return Pointer(type)
        case Void():
            raise refuse(declaration, "a parameter cannot be void")
    return type


def _record(context: Context, node: Node) -> CType:
    is_union = isinstance(node, c_ast.Union)
    known = (context.tags if node.decls is None else context.tags.maps[0]).get(node.name)
    record = known or context.defined.get(node) or Record(Definition(node.name, is_union))
    if not isinstance(record, Record) or record.definition.is_union != is_union:
        raise refuse(node, f"{node.name} is the tag of another kind of type")
    if known is None and node.name:
        context.tags[node.name] = record
        if context.at_file_scope:
            context.program.definitions.append(record.definition)
    if node.decls is not None and node not in context.defined:
        if record.size is not None:
            raise refuse(node, f"{record} is defined twice")
        context.defined[node] = record
        _lay_out(context, node, record.definition)
    return record


def _lay_out(context: Context, node: Node, definition: Definition) -> None:
    members: list[Member] = []
    size = 0
    for declaration in node.decls:
        if not isinstance(declaration, c_ast.Decl):
            continue
        if declaration.bitsize is not None:
            raise refuse(
                node if declaration.coord is None else declaration, "bit-fields are not supported"
            )
        type = usable_type(context, declaration)
        if declaration.name and any(member.name == declaration.name for member in members):
            raise refuse(declaration, f"{declaration.name} is declared twice")
        if definition.is_union and type.has_slots:
            raise refuse(
                declaration, "a union cannot hold a pointer, whose bytes must stay out of reach"
            )
        is_flexible = isinstance(type, Array) and not type.length and declaration is node.decls[-1]
        offset = 0 if definition.is_union else size
        members.append(Member(declaration.name, type, offset))
        size = max(size, offset + (0 if is_flexible else size_of(type, declaration)))
    definition.members, definition.size = members, size
    definition.has_slots = any(member.type.has_slots for member in members)


def _enumeration(context: Context, node: Node) -> CType:
    """As in gcc, the type is unsigned unless a value is negative, and as wide as they need."""
    if node.values is None or node in context.defined:
        return context.defined.get(node) or context.tags.get(node.name, ctypes.UINT)
    values: list[int] = []
    for enumerator in node.values.enumerators:
        value = values[-1] + 1 if values else 0
        if enumerator.value is not None:
            value = constants.integer(context, enumerator.value, "an enumerator must be a constant")
        if enumerator.name in context.names.maps[0]:
            raise refuse(enumerator, f"{enumerator.name} is declared twice")
        values.append(value)
        type = _holding([value], (ctypes.INT, ctypes.UINT, ctypes.LONG, ctypes.ULONG), node)
        context.names[enumerator.name] = Value(Const(value, type.kind), type)
    whole = _holding(values, (ctypes.UINT, ctypes.INT, ctypes.ULONG, ctypes.LONG), node)
    for enumerator, value in zip(node.values.enumerators, values, strict=True):
        if Int.I16.wrap(value) != value:
            context.names[enumerator.name] = Value(Const(value, whole.kind), whole)
    context.defined[node] = whole
    if node.name:
        context.tags[node.name] = whole
    return whole


def _holding(values: list[int], types: tuple[Integer, ...], node: Node) -> Integer:
    for type in types:
        if all(type.kind.wrap(value) == value for value in values):
            return type
    raise refuse(node, NO_LONG_LONG)
