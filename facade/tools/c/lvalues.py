"""Lvalues: the place that an expression designates."""

from dataclasses import replace

from pycparser import c_ast

from facade.core.model import Symbol
from facade.core.types import Int
from facade.tools.body import count
from facade.tools.c import (
    arrays,
    conversions,
    ctypes,
    generics,
    instances,
    library,
    literals,
    objects,
    operators,
    places,
    signatures,
    usability,
)
from facade.tools.c.context import (
    Context,
    Global,
    InInstance,
    InMemory,
    InSticky,
    InVariable,
    Place,
    Value,
)
from facade.tools.c.ctypes import (
    Array,
    Integer,
    Pointer,
)
from facade.tools.c.nodes import GenericSelection
from facade.tools.c.source import Node

_FUNCTION_NAMES = ("__func__", "__FUNCTION__", "__PRETTY_FUNCTION__")


def place_of(context: Context, node: Node, is_addressed: bool = False) -> Place | Value:
    """An expression that is no lvalue gives its value. `is_addressed` allows one past the end."""
    match node:
        case c_ast.ID(name=name) if name in _FUNCTION_NAMES:
            return _string(context, context.function_name.encode(), ctypes.PLAIN_CHAR, node)
        case c_ast.ID():
            return _named(context, node)
        case c_ast.ArrayRef():
            return _element(context, node, is_addressed)
        case c_ast.StructRef():
            return _member(context, node)
        case c_ast.UnaryOp(op="*"):
            return places.pointee(context.value_of(node.expr), node)
        case GenericSelection():
            return place_of(context, generics.selected(context, node), is_addressed)
        case c_ast.CompoundLiteral():
            return objects.compound_literal(context, node)
        case c_ast.Constant() if literals.is_string(node):
            return _string(context, literals.text_of(node), literals.element_of(node), node)
    return context.value_of(node)


def _string(context: Context, text: bytes, element: Integer, node: Node) -> InMemory:
    type = Array(element, len(text) // element.size + 1)
    usability.size_of(type, node)
    symbol = context.program.constant(text + bytes(element.size))
    context.program.texts.add(symbol.name)
    return InMemory.whole(symbol, type)


def _named(context: Context, node: Node) -> Place | Value:
    entity = context.names.get(node.name)
    if isinstance(entity, InVariable | InMemory | Value):
        return entity
    if not isinstance(entity, Global):
        raise library.missing(node, "is not declared")
    usability.usable(entity.type, node)
    if context.is_evaluated:
        context.program.use(entity, node)
    if ctypes.class_in(entity.type):
        return instances.named(context, entity)
    if entity.method or entity.is_foreign:
        return InMemory.whole(
            Symbol(signatures.wrapper_name(entity)), signatures.wrapper_type(entity)
        )
    if entity.memory == "sticky":
        return InSticky(Symbol(entity.symbol), count(0), entity.type)
    return InMemory(Symbol(entity.symbol), 0, entity.type, entity.type, constant=entity.constant)


def _element(context: Context, node: Node, is_addressed: bool) -> Place:
    """An index into an array is checked against its length, and one on a pointer by the access."""
    array = place_of(context, node.name, is_addressed)
    if isinstance(array.type, Array):
        if isinstance(array, InInstance):
            return instances.element(context, array, array.type, node)
        if isinstance(array, InSticky):
            return _sticky_element(context, array, array.type, node)
        if isinstance(array, InMemory) and array.type.size and not is_addressed:
            return _array_element(context, array, array.type, node)
    pointer, index = places.read(context, array, node), context.value_of(node.subscript)
    if isinstance(array.type, ctypes.VariableArray) and not is_addressed:
        arrays.check_index(context, index, array.type, node)
    return places.pointee(operators.binary(context, pointer, "+", index, node), node)


def _checked_index(context: Context, type: Array, node: Node) -> Value:
    usability.size_of(type, node)
    index = context.value_of(node.subscript)
    kind = conversions.integer_of(index, node).kind
    operators.check_below(context, index.operand, kind, type.length or 0)
    return index


def _array_element(context: Context, array: InMemory, type: Array, node: Node) -> InMemory:
    element, index = type.element, _checked_index(context, type, node)
    if isinstance(element, Integer) and not array.within.has_slots:
        # The index is checked, so a member array needs no reference of its own.
        whole = Value(array.reference, Pointer(element))
        reference = operators.moved(context, whole, index, element.size)
        return replace(array, reference=reference, type=element)
    first = places.read(context, array, node)
    return InMemory.whole(operators.moved(context, first, index, element.size or 0), element)


def _sticky_element(context: Context, array: InSticky, type: Array, node: Node) -> InSticky:
    body = context.body
    index = conversions.resized(context, _checked_index(context, type, node), Int.U16)
    cells = (type.element.size or 0) // (ctypes.innermost(type).size or 1)
    distance = body.invoke(Int.U16, index, "*", count(cells))
    return InSticky(array.symbol, body.invoke(Int.U16, distance, "+", array.index), type.element)


def _member(context: Context, node: Node) -> InMemory:
    whole = place_of(context, node.name)
    if node.type == "->":
        whole = places.pointee(places.read(context, whole, node), node)
    elif isinstance(whole, Value):
        whole = InMemory.whole(whole.operand, whole.type)
    if isinstance(whole, InInstance):
        return instances.field(context, whole, node.field.name, node)
    return places.member(whole, node.field.name, node)
