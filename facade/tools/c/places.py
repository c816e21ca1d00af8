"""Lvalues: where they are, and how they are read, written and pointed to."""

from dataclasses import replace

from pycparser import c_ast

from facade.model import Const, Operand, Symbol
from facade.tools.c import ctypes, declarators, expressions, initialisers, literals, operators
from facade.tools.c.context import Context, Global, InMemory, InSticky, InVariable, Place, Value
from facade.tools.c.conversions import integer_of, resized
from facade.tools.c.ctypes import Array, CType, Function, Integer, Pointer, Record, Void
from facade.tools.c.layouts import pointers_in
from facade.tools.c.source import Node, refuse
from facade.types import DATA, Int

_NO_HEAP = ("malloc", "calloc", "realloc", "free", "alloca")
_VARIADIC = ("printf", "fprintf", "sprintf", "snprintf", "scanf", "sscanf")


def at(displacement: int) -> Const:
    return Const(displacement, Int.I16)


def count(number: int) -> Const:
    return Const(number, Int.U16)


def place_of(context: Context, node: Node, is_addressed: bool = False) -> Place | Value:
    """An expression that is no lvalue gives its value. `is_addressed` allows one past the end."""
    match node:
        case c_ast.ID():
            return _named(context, node)
        case c_ast.ArrayRef():
            return _element(context, node, is_addressed)
        case c_ast.StructRef():
            return _member(context, node)
        case c_ast.UnaryOp(op="*"):
            return pointee(expressions.value_of(context, node.expr), node)
        case c_ast.CompoundLiteral():
            return initialisers.compound_literal(context, node)
        case c_ast.Constant() if literals.is_string(node):
            text = literals.text_of(node) + b"\0"
            type = Array(ctypes.CHAR, len(text))
            return InMemory(context.program.constant(text), 0, type, type)
    return expressions.value_of(context, node)


def _named(context: Context, node: Node) -> Place | Value:
    entity = context.names.get(node.name)
    if isinstance(entity, InVariable | InMemory | Value):
        return entity
    if node.name in _NO_HEAP and not (isinstance(entity, Global) and entity.node):
        raise refuse(node, f"{node.name} is not supported: a card has no heap")
    if not isinstance(entity, Global):
        known = (
            f"{declarators.NO_VARIADICS}, and {node.name} is one"
            if node.name in _VARIADIC
            else None
        )
        raise refuse(node, known or f"{node.name} is not declared")
    declarators.usable(entity.type, node)
    entity.first_use = entity.first_use or node
    if entity.memory == "sticky":
        return InSticky(Symbol(entity.symbol), count(0), entity.type)
    return InMemory(Symbol(entity.symbol), 0, entity.type, entity.type)


def pointee(pointer: Value, node: Node) -> InMemory:
    if not isinstance(pointer.type, Pointer):
        raise refuse(node, f"a pointer is needed here, not {pointer.type}")
    return InMemory(pointer.operand, 0, pointer.type.target, pointer.type.target)


def _element(context: Context, node: Node, is_addressed: bool) -> Place:
    array = place_of(context, node.name, is_addressed)
    if isinstance(array, InSticky) and isinstance(array.type, Array):
        return _sticky_element(context, array, array.type, node)
    if (
        not (isinstance(array, InMemory) and isinstance(array.type, Array) and array.type.length)
        or is_addressed
    ):
        pointer, index = read(context, array, node), expressions.value_of(context, node.subscript)
        return pointee(operators.binary(context, pointer, "+", index, node), node)
    element, index = array.type.element, expressions.value_of(context, node.subscript)
    operators.check_below(context, index.operand, integer_of(index, node).kind, array.type.length)
    if isinstance(element, Integer) and not array.within.has_slots:
        # The index is checked, so a member array needs no reference of its own.
        whole = Value(array.reference, Pointer(element))
        return replace(
            array, reference=operators.moved(context, whole, index, element.size), type=element
        )
    first = read(context, array, node)
    return pointee(
        Value(operators.moved(context, first, index, element.size or 0), first.type), node
    )


def _sticky_element(context: Context, array: InSticky, type: Array, node: Node) -> InSticky:
    index = expressions.value_of(context, node.subscript)
    operators.check_below(context, index.operand, integer_of(index, node).kind, type.length or 0)
    cells = (type.element.size or 0) // (ctypes.innermost(type).size or 1)
    distance = context.body.invoke(Int.U16, resized(context, index, Int.U16), "*", count(cells))
    return InSticky(
        array.symbol, context.body.invoke(Int.U16, distance, "+", array.index), type.element
    )


def _member(context: Context, node: Node) -> InMemory:
    whole = place_of(context, node.name)
    if node.type == "->":
        whole = pointee(read(context, whole, node), node)
    elif isinstance(whole, Value):
        whole = InMemory(whole.operand, 0, whole.type, whole.type)
    return member(whole, node.field.name, node)


def member(whole: Place, name: str, node: Node) -> InMemory:
    if not (isinstance(whole, InMemory) and isinstance(whole.type, Record)):
        raise refuse(node, f"the member {name} needs a struct or a union, not {whole.type}")
    path = whole.type.definition.path_to(name)
    if path is None:
        raise refuse(node, f"{whole.type} has no member {name}")
    for index in path:
        found = (ctypes.definition_of(whole.type).members or [])[index]
        whole = part(
            whole, found.offset, found.type.as_const() if whole.type.is_const else found.type
        )
    return whole


def part(whole: InMemory, offset: int, type: CType) -> InMemory:
    return replace(whole, displacement=whole.displacement + offset, type=type, is_member=True)


def address_of(context: Context, place: Place | Value, node: Node) -> Value:
    """A pointer to a member reaches that member alone, unless it is a struct that starts another,
    or an array of no fixed length that ends one."""
    if isinstance(place, InSticky):
        raise refuse(node, "a sticky variable has no address; index it, or copy its value")
    if not isinstance(place, InMemory):
        raise refuse(node, "only an object or a function has an address")
    type, reference = Pointer(place.type), place.reference
    is_open = not place.type.size or (isinstance(place.type, Record) and place.displacement == 0)
    if place.is_member and (place.within.has_slots or not is_open):
        size = count(place.type.size or 0)
        reference = context.body.invoke(
            context.value_type(type), reference, "slice", at(place.displacement), size
        )
    elif place.displacement:
        reference = context.body.invoke(DATA, reference, "+", at(place.displacement))
    return Value(reference, type)


def read(context: Context, place: Place | Value, node: Node) -> Value:
    """An array or a function becomes a pointer to it."""
    match place, place.type:
        case Value(), _:
            return place
        case InVariable(variable), type:
            return Value(variable, type)
        case _, Array(element):
            return Value(address_of(context, place, node).operand, Pointer(element))
        case InMemory(reference), Function():
            return Value(reference, Pointer(place.type))
        case _, Record() | Void() as type:
            return Value(address_of(context, place, node).operand, type)
        case InMemory(reference, displacement), type:
            return Value(
                context.body.invoke(context.value_type(type), reference, "load", at(displacement)),
                type,
            )
    assert isinstance(place, InSticky)
    return Value(
        context.body.invoke(context.value_type(place.type), place.symbol, "get", place.index),
        place.type,
    )


def write(context: Context, place: Place, value: Operand, node: Node) -> None:
    match place:
        case InVariable(variable):
            context.body.assign(variable, value)
        case InSticky(symbol, index):
            context.body.perform(symbol, "set", index, value)
        case InMemory(type=Record()):
            declarators.size_of(place.type, node)
            copy_object(context, address_of(context, place, node).operand, value, place.type)
        case InMemory(reference, displacement):
            context.body.perform(reference, "store", at(displacement), value)


def copy_object(context: Context, target: Operand, source: Operand | None, type: CType) -> None:
    """With no source, clears the target. Pointers go one by one, and the data between in runs."""
    body = context.body

    def run(start: int, end: int) -> None:
        if start == end:
            return
        size = count(end - start)
        to = body.invoke(DATA, target, "slice", at(start), size)
        if source is None:
            body.perform(to, "fill", Const(0, Int.U8), size)
        else:
            body.perform(to, "move", body.invoke(DATA, source, "slice", at(start), size), size)

    done = 0
    for offset, pointer in pointers_in(type):
        run(done, offset)
        slot = context.value_type(pointer)
        value = Const(0, slot) if source is None else body.invoke(slot, source, "load", at(offset))
        body.perform(target, "store", at(offset), value)
        done = offset + pointer.size
    run(done, type.size or 0)


def clear(context: Context, target: InMemory, node: Node) -> None:
    element = ctypes.innermost(target.type)
    first = address_of(context, target, node).operand
    if not element.has_slots or element is target.type:
        copy_object(context, first, None, target.type)
        return
    copy_elements(
        context, first, None, element, count((target.type.size or 0) // (element.size or 1))
    )


def copy_elements(
    context: Context, target: Operand, source: Operand | None, element: CType, number: Operand
) -> None:
    """In the order that is right if the two overlap."""
    body, type = context.body, context.value_type(Pointer(element))
    index, step, left = body.variable(Int.I16), body.variable(Int.I16), body.variable(Int.U16)
    loop, done = body.new_label(), body.new_label()
    body.assign(left, number)
    body.assign(index, at(0))
    body.assign(step, at(1))
    body.jump_if(body.invoke(Int.U8, left, "==", count(0)), done)
    if source is not None:
        body.jump_if(body.invoke(Int.U8, target, "<=", source), loop)
        body.assign(index, body.invoke(Int.U16, left, "-", count(1)))
        body.assign(step, at(-1))
    body.label(loop)
    origin = source and body.invoke(type, source, "step", index)
    copy_object(context, body.invoke(type, target, "step", index), origin, element)
    body.assign(index, body.invoke(Int.I16, index, "+", step))
    body.assign(left, body.invoke(Int.U16, left, "-", count(1)))
    body.jump_if(left, loop)
    body.label(done)
