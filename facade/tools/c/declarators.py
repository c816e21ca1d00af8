"""The type that a declaration gives its name: specifiers (C11 6.7.2) and declarators (6.7.6)."""

import itertools
from collections import Counter
from dataclasses import replace

from pycparser import c_ast

from facade.core import limits
from facade.core.model import Variable
from facade.core.types import Does, Int
from facade.tools.c import arrays, classes, constants, ctypes, marks, places, source
from facade.tools.c.context import Context, InVariable, TypeName, Value
from facade.tools.c.ctypes import (
    Array,
    BitField,
    CType,
    Definition,
    Function,
    Instance,
    Integer,
    Member,
    Pointer,
    Record,
    Unsupported,
    VariableArray,
    Void,
)
from facade.tools.c.marks import LimitedFunction
from facade.tools.c.nodes import EllipsisParameter, Typeof
from facade.tools.c.source import NO_FLOATS, Node, refuse

_SIZES = {"char": 1, "": 2, "short": 2, "long": 4, "long long": 8}
_MODIFIERS = ("signed", "unsigned", "int")
_MAX_PARAMETERS = limits.MAX_PARAMETERS - 1  # a struct is returned through one more


def usable_type(context: Context, node: Node) -> CType:
    """The type of a declaration or a type name, which the program goes on to use."""
    return ctypes.usable(type_of(context, node.type), node)


def type_of(context: Context, node: Node) -> CType:
    type: CType
    match node:
        case c_ast.TypeDecl() | c_ast.Typename():
            type = type_of(context, node.type)
        case c_ast.PtrDecl():
            type = Pointer(type_of(context, node.type))
            if isinstance(type.target, Array):
                ctypes.check_not_instance(type.target, node)
        case c_ast.ArrayDecl():
            type = _array_declarator(context, node)
        case c_ast.FuncDecl():
            type = _function_declarator(context, node)
        case c_ast.IdentifierType():
            type = _basic_or_typedef_name(context, node)
        case c_ast.Struct() | c_ast.Union():
            type = struct_or_union(context, node)
        case c_ast.Enum():
            type = _enum(context, node)
        case _:
            type = context.defined.get(node) or _typeof(context, node)
            # A declarator may hide a name that it mentions. Lengths go with discarded code.
            if context.is_evaluated or not arrays.is_variable(type):
                context.defined[node] = type
    if type.part_count > source.MAX_TYPE_PARTS:
        raise refuse(node, f"a type has at most {source.MAX_TYPE_PARTS} parts")
    is_qualified = isinstance(node, c_ast.TypeDecl | c_ast.PtrDecl)
    return qualified(type, node.quals or []) if is_qualified else type


def qualified(type: CType, words: list[str]) -> CType:
    return type.qualified("const" in words, "volatile" in words)


def _basic_or_typedef_name(context: Context, node: Node) -> CType:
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
    size = _SIZES.get(" ".join(word for word in words if word not in _MODIFIERS))
    counts = Counter(words)
    clashes = counts["signed"] + counts["unsigned"] > 1 or counts["char"] + counts["int"] > 1
    if size is None or clashes:
        raise refuse(node, f"{spelling} is not a type")
    variant = "char" if spelling == "char" else "short" if "short" in words else ""
    return Integer(Int.of(size, signed="unsigned" not in words), variant=variant)


def _array_declarator(context: Context, node: Node) -> CType:
    element, length = type_of(context, node.type), None
    has_rows = isinstance(element, VariableArray)
    if not (has_rows or ctypes.class_in(element)):
        ctypes.size_of(element, node)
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
            return (
                [] if isinstance(_basic_or_typedef_name(context, specifiers), Void) else parameters
            )
    return parameters


def _function_declarator(context: Context, node: Node) -> CType:
    result, nodes = type_of(context, node.type), parameters_of(context, node)
    if isinstance(result, Array | Function):
        raise refuse(node, f"a function cannot return {result}")
    ctypes.check_not_instance(result, node)
    if len(nodes) > _MAX_PARAMETERS:
        raise refuse(node, f"a function has at most {_MAX_PARAMETERS} parameters")
    parameters = []
    with context.parameters(node), context.discarding():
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
    ctypes.check_not_instance(type, node)
    return type


def _typeof(context: Context, node: Typeof) -> CType:
    if node.operand is None:
        if node.inferred is None or isinstance(node.inferred, c_ast.InitList):
            raise refuse(
                node, "__auto_type declares one variable, with an expression for its value"
            )
        type = type_of_value(context, node.inferred)
        if arrays.is_variable(type) and context.is_evaluated:  # it may compute its lengths
            context.saved_values[node.inferred] = value = context.value_of(node.inferred)
            return value.type
        return type
    if isinstance(node.operand, c_ast.Typename):
        return type_of(context, node.operand)
    with context.discarding():
        place = context.place_of(node.operand)
    if arrays.is_variable(place.type):  # C evaluates it then
        place = context.place_of(node.operand)
    if isinstance(place.type, BitField):
        raise refuse(node, "typeof does not apply to a bit-field")
    return ctypes.unqualified(place.type) if isinstance(place, Value) else place.type


def type_of_value(context: Context, node: Node) -> CType:
    with context.discarding():
        place = context.place_of(node)
        return ctypes.unqualified(places.read(context, place, node).type)


# Structs, unions and enums, laid out as avr-gcc does


def struct_or_union(context: Context, node: Node, is_new: bool = False) -> Record | Instance:
    """`is_new` says that the tag hides one of an outer scope, as in `struct tag;`."""
    is_union, has_members = isinstance(node, c_ast.Union), node.decls is not None
    known = context.tag(node.name, is_local=has_members or is_new)
    if isinstance(known, Instance) and not is_union:
        if has_members and node not in context.defined:
            context.defined[node], fields = known, Record(Definition(node.name, is_union))
            _lay_out(context, fields, node)
            classes.define_fields(known.of, fields, node)
        return known
    type = known or context.defined.get(node) or Record(Definition(node.name, is_union))
    if not isinstance(type, Record) or type.definition.is_union != is_union:
        raise refuse(node, f"{node.name} is the tag of another kind of type")
    if known is None and node.name:
        context.declare_tag(node.name, type)
    if has_members and node not in context.defined:
        context.defined[node] = type
        _lay_out(context, type, node)
        is_late = type.definition in context.program.layouts.used_incomplete
        if is_late and type.has_slots and not context.at_file_scope:
            raise refuse(node, f"{type} holds pointers, so define it before any pointer to it")
    return type


def _lay_out(context: Context, whole: Record, node: Node) -> None:
    """A bit-field starts at the next free bit, and anything else at the next free byte that is
    aligned for it."""
    definition, members, end = whole.definition, [], 0  # in bits
    is_packed = any(isinstance(item, c_ast.Attribute) for item in node.attributes)
    strictest = asked_alignment(context, node.attributes)
    for declaration in node.decls:
        if not isinstance(declaration, c_ast.Decl):
            constants.check_assertion(context, declaration)
            continue
        type, start = _member_type(context, declaration), 0 if definition.is_union else end
        is_member = declaration.name or _is_anonymous(declaration)
        if not is_member and declaration.bitsize is None:  # it declares a tag or enumerators
            continue
        natural = 1 if is_packed else ctypes.alignment_of(type)
        alignment = max(natural, asked_alignment(context, declaration.align))
        strictest = max(strictest, alignment)
        if alignment > 1 or declaration.bitsize is None:
            start += -start % (8 * alignment)
        if declaration.bitsize is not None:
            type = _bit_field(context, declaration, type, start % 8)
            end = max(end, start + (type.width or -start % 8))
        else:
            is_flexible = isinstance(type, Array) and declaration is node.decls[-1]
            size = 0 if is_flexible and not type.size else ctypes.size_of(type, declaration)
            end = max(end, start + 8 * size)
        if is_member:
            members.append(Member(declaration.name, type, start // 8, alignment))
    if whole.size is not None:
        raise refuse(node, f"{whole} is defined twice")
    definition.alignment, definition.origin = strictest, (context, node)
    _complete(whole, members, (end + -end % (8 * strictest)) // 8, node)


def _is_anonymous(declaration: Node) -> bool:
    inner = declaration.type
    return isinstance(inner, c_ast.Struct | c_ast.Union) and inner.name is None


def _member_type(context: Context, declaration: Node) -> CType:
    marks.of(declaration)
    type = type_of(context, declaration.type)
    if _is_anonymous(declaration):
        type = type.qualified("const" in declaration.quals, "volatile" in declaration.quals)
    arrays.check_is_fixed(type, declaration)
    return type


def _bit_field(context: Context, declaration: Node, type: CType, shift: int) -> BitField:
    if not isinstance(type, Integer):
        raise refuse(declaration, f"a bit-field is an integer, not {type}")
    width = constants.integer(context, declaration.bitsize, "a width must be a constant")
    least, most = 1 if declaration.name else 0, 1 if type.is_bool else type.kind.bits
    if not least <= width <= most:
        raise refuse(declaration, f"a bit-field of {type} has {least} to {most} bits, not {width}")
    return BitField(type, shift, width).qualified_as(type)


def _complete(type: Record, members: list[Member], size: int, node: Node) -> None:
    definition = type.definition
    definition.members, definition.size = members, size
    # No layout describes a union or a flexible array, so their pointers lie among plain bytes.
    is_open = any(isinstance(item.type, Array) and not item.type.size for item in members)
    has_pointers = any(member.type.has_slots for member in members)
    definition.has_slots = has_pointers and not (is_open or definition.is_union)
    elements = (ctypes.innermost(member.type) for member in members)
    inner = (item.definition.holds_pointers for item in elements if isinstance(item, Record))
    definition.holds_pointers = has_pointers or any(inner)
    definition.holds_volatile = any(member.type.holds_volatile for member in members)
    definition.depth = 1 + max((ctypes.depth_of(member.type) for member in members), default=0)
    if definition.depth > source.MAX_TYPE_PARTS:
        raise refuse(node, f"structs nest at most {source.MAX_TYPE_PARTS} deep")
    definition.shape = tuple((item.name, item.offset, str(item.type)) for item in members)
    for index, member in enumerate(members):
        paths = {member.name: ()} if member.name else ctypes.definition_of(member.type).paths
        for name, rest in paths.items():
            if name in definition.paths:
                raise refuse(node, f"the member {name} is declared twice")
            definition.paths[name] = (index, *rest)
    ctypes.size_of(type, node)
    if next(itertools.islice(ctypes.pointers_in(type), limits.MAX_SLOTS, None), None):
        raise refuse(node, f"a struct holds at most {limits.MAX_SLOTS} pointers")


def _enum(context: Context, node: Node) -> CType:
    """As in gcc, the type is unsigned unless a value is negative, and as wide as they need."""
    known = context.tag(node.name, is_local=node.values is not None)
    if isinstance(known, Record | Instance):
        raise refuse(node, f"{node.name} is the tag of another kind of type")
    if node.values is None or node in context.defined:
        return context.defined.get(node) or known or ctypes.UINT
    if known:
        raise refuse(node, f"enum {node.name} is defined twice")
    values = _enumerators(context, node)
    narrow = (
        (ctypes.UCHAR, ctypes.CHAR) if node.attributes else ()
    )  # the parser leaves none but `packed`
    whole = _first_that_holds(
        list(values.values()),
        (*narrow, ctypes.UINT, ctypes.INT, ctypes.ULONG, ctypes.LONG, ctypes.ULLONG, ctypes.LLONG),
        node,
    )
    whole = replace(whole, variant=f"enum {node.name or node.coord}")
    for name, value in values.items():
        if ctypes.INT.kind.wrap(value) != value:
            context.names[name] = Value.of(value, whole)
    context.defined[node] = whole
    if node.name:
        context.declare_tag(node.name, whole)
    return whole


def _enumerators(context: Context, node: Node) -> dict[str, int]:
    values, value = {}, -1
    for enumerator in node.values.enumerators:
        value += 1
        if enumerator.value is not None:
            value = constants.integer(context, enumerator.value, "an enumerator must be a constant")
        type = _first_that_holds(
            [value],
            (ctypes.INT, ctypes.UINT, ctypes.LONG, ctypes.ULONG, ctypes.LLONG, ctypes.ULLONG),
            enumerator,
        )
        context.declare(enumerator, Value.of(value, type))
        values[enumerator.name] = value
    return values


def _first_that_holds(values: list[int], types: tuple[Integer, ...], node: Node) -> Integer:
    for type in types:
        if all(type.kind.wrap(value) == value for value in values):
            return type
    raise refuse(node, "no integer type holds the values of this enum")


def asked_alignment(context: Context, specifiers: list[Node]) -> int:
    """By the `_Alignas` among them that are no marks of camille.h (C11 6.7.5)."""
    strictest = 1
    operands = (item.alignment for item in specifiers if isinstance(item, c_ast.Alignas))
    for operand in (item for item in operands if not marks.read(item)):
        if isinstance(operand, c_ast.Typename):
            alignment = ctypes.alignment_of(type_of(context, operand))
        else:
            alignment = constants.integer(context, operand, "an alignment must be a constant")
        if alignment < 0 or alignment.bit_count() > 1:
            raise refuse(operand, f"an alignment is a power of 2, and not {alignment}")
        strictest = max(strictest, alignment)
    return strictest
