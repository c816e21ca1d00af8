"""Structs, unions and enums, laid out as avr-gcc does."""

import itertools
from dataclasses import replace

from pycparser import c_ast

from facade.core import limits
from facade.core.model import Const
from facade.tools.body import count
from facade.tools.c import arrays, classes, constants, marks, usability
from facade.tools.c.context import Context, Value
from facade.tools.c.ctypes import (
    CHAR,
    INT,
    LLONG,
    LONG,
    UCHAR,
    UINT,
    ULLONG,
    ULONG,
    Array,
    BitField,
    CType,
    Definition,
    Instance,
    Integer,
    Member,
    Record,
    alignment_of,
    definition_of,
    depth_of,
    innermost,
)
from facade.tools.c.layouts import pointers_in
from facade.tools.c.limits import MAX_TYPE_PARTS
from facade.tools.c.source import Node, refuse


def record(context: Context, node: Node, is_new: bool = False) -> Record | Instance:
    """`is_new` says that the tag hides one of an outer scope, as in `struct tag;`."""
    is_union, has_members = isinstance(node, c_ast.Union), node.decls is not None
    known = context.tag(node.name, is_local=has_members or is_new)
    if isinstance(known, Instance) and not is_union:
        if has_members and node not in context.defined:
            context.defined[node], fields = known, Record(Definition(node.name, is_union))
            _define(context, fields, node)
            classes.define_fields(known.of, fields, node)
        return known
    type = known or context.defined.get(node) or Record(Definition(node.name, is_union))
    if not isinstance(type, Record) or type.definition.is_union != is_union:
        raise refuse(node, f"{node.name} is the tag of another kind of type")
    if known is None and node.name:
        context.declare_tag(node.name, type)
    if has_members and node not in context.defined:
        context.defined[node] = type
        _define(context, type, node)
        is_late = type.definition in context.program.layouts.taken_for_data
        if is_late and type.has_slots and not context.at_file_scope:
            raise refuse(node, f"{type} holds pointers, so define it before any pointer to it")
    return type


def _define(context: Context, whole: Record, node: Node) -> None:
    """A bit-field starts at the next free bit, and anything else at the next free byte that is
    aligned for it."""
    definition, is_union = whole.definition, whole.definition.is_union
    members, end = [], 0  # in bits
    is_packed = any(isinstance(item, c_ast.Attribute) for item in node.attributes)
    strictest = _asked_alignment(
        context, [a for a in node.attributes if isinstance(a, c_ast.Alignas)]
    )
    for declaration in node.decls:
        if not isinstance(declaration, c_ast.Decl):
            constants.check_assertion(context, declaration)
            continue
        type, start = _member_type(context, declaration), 0 if is_union else end
        if declaration.name or _is_anonymous(declaration) or declaration.bitsize is not None:
            natural = 1 if is_packed else alignment_of(type)
            alignment = max(natural, _asked_alignment(context, declaration.align))
            start += -start % (8 * alignment) if alignment > 1 else 0
            strictest = max(strictest, alignment)
        if declaration.bitsize is not None:
            type = field = _bit_field(context, declaration, type, start % 8)
            offset, end = start // 8, max(end, start + (field.width or -start % 8))
        elif declaration.name or _is_anonymous(declaration):
            is_flexible = isinstance(type, Array) and declaration is node.decls[-1]
            size = 0 if is_flexible and not type.size else usability.size_of(type, declaration)
            offset = (start + 7) // 8
            end = max(end, 8 * (offset + size))
        if declaration.name or _is_anonymous(declaration):
            members.append(Member(declaration.name, type, offset, alignment))
    if whole.size is not None:
        raise refuse(node, f"{whole} is defined twice")
    definition.alignment = strictest
    _complete(whole, members, (end + -end % (8 * strictest)) // 8, node)


def note_alignment(context: Context, symbol: str, type: CType, declaration: Node) -> None:
    """Of a variable. It shows only where a pointer becomes an integer."""
    if (alignment := max(alignment_of(type), _of_declaration(context, declaration))) > 1:
        context.program.alignments[symbol] = alignment


def declare_alignment(context: Context, declaration: Node) -> None:
    """It has the variable's scope, under a name that no program can spell."""
    name, alignment = f"alignment of {declaration.name}", _of_declaration(context, declaration)
    if alignment > 1 or (name in context.names and name not in context.names.maps[0]):
        context.names[name] = Value(count(alignment), UINT)


def alignment_asked_for(context: Context, expression: Node) -> int:
    """By the declaration of the variable or the member that it names."""
    match expression:
        case c_ast.ID(name=name):
            found = context.names.get(f"alignment of {name}")
            if isinstance(found, Value) and isinstance(found.operand, Const):
                return found.operand.value
        case c_ast.StructRef():
            whole = context.type_of(expression.name)
            whole = whole.parts[0] if expression.type == "->" else whole
            for index in definition_of(whole).paths[expression.field.name]:
                member = definition_of(whole).members[index]
                whole = member.type
            return member.alignment
    return 1


def _of_declaration(context: Context, declaration: Node) -> int:
    asked = [a for a in getattr(declaration, "align", None) or () if not marks.read(a.alignment)]
    return _asked_alignment(context, asked)


def _asked_alignment(context: Context, specifiers: list[Node]) -> int:
    strictest = 1
    for operand in (item.alignment for item in specifiers):
        if isinstance(operand, c_ast.Typename):
            alignment = alignment_of(context.declared_type(operand))
        else:
            alignment = constants.integer(context, operand, "an alignment must be a constant")
        if alignment < 0 or alignment.bit_count() > 1:
            raise refuse(operand, f"an alignment is a power of 2, and not {alignment}")
        strictest = max(strictest, alignment)
    return strictest


def _is_anonymous(declaration: Node) -> bool:
    inner = declaration.type
    return isinstance(inner, c_ast.Struct | c_ast.Union) and inner.name is None


def _member_type(context: Context, declaration: Node) -> CType:
    marks.of(declaration)
    type = context.declared_type(declaration.type)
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
    elements = (innermost(member.type) for member in members)
    inner = (item.definition.holds_pointers for item in elements if isinstance(item, Record))
    definition.holds_pointers = has_pointers or any(inner)
    definition.holds_volatile = any(member.type.holds_volatile for member in members)
    definition.depth = 1 + max((depth_of(member.type) for member in members), default=0)
    if definition.depth > MAX_TYPE_PARTS:
        raise refuse(node, f"structs nest at most {MAX_TYPE_PARTS} deep")
    definition.shape = tuple((item.name, item.offset, str(item.type)) for item in members)
    for index, member in enumerate(members):
        paths = {member.name: ()} if member.name else definition_of(member.type).paths
        for name, rest in paths.items():
            if name in definition.paths:
                raise refuse(node, f"the member {name} is declared twice")
            definition.paths[name] = (index, *rest)
    usability.size_of(type, node)
    if next(itertools.islice(pointers_in(type), limits.MAX_SLOTS, None), None):
        raise refuse(node, f"a struct holds at most {limits.MAX_SLOTS} pointers")


def enumeration(context: Context, node: Node) -> CType:
    """As in gcc, the type is unsigned unless a value is negative, and as wide as they need."""
    known = context.tag(node.name, is_local=node.values is not None)
    if isinstance(known, Record | Instance):
        raise refuse(node, f"{node.name} is the tag of another kind of type")
    if node.values is None or node in context.defined:
        return context.defined.get(node) or known or UINT
    if known:
        raise refuse(node, f"enum {node.name} is defined twice")
    values = _enumerators(context, node)
    narrow = (UCHAR, CHAR) if node.attributes else ()  # the parser leaves none but `packed`
    whole = _holding(list(values.values()), (*narrow, UINT, INT, ULONG, LONG, ULLONG, LLONG), node)
    whole = replace(whole, variant=f"enum {node.name or node.coord}")
    for name, value in values.items():
        if INT.kind.wrap(value) != value:
            context.names[name] = Value(Const(value, whole.kind), whole)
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
        type = _holding([value], (INT, UINT, LONG, ULONG, LLONG, ULLONG), enumerator)
        context.declare(enumerator, Value(Const(value, type.kind), type))
        values[enumerator.name] = value
    return values


def _holding(values: list[int], types: tuple[Integer, ...], node: Node) -> Integer:
    for type in types:
        if all(type.kind.wrap(value) == value for value in values):
            return type
    raise refuse(node, "no integer type holds the values of this enum")
