"""How a place is read, written and pointed to."""

from dataclasses import replace

from facade.core.model import Const
from facade.core.types import DATA
from facade.tools.body import at, count
from facade.tools.c import bitfields, conversions, copies, ctypes, pointers, usability
from facade.tools.c.context import (
    Context,
    InInstance,
    InMemory,
    InSticky,
    InVariable,
    Place,
    Value,
)
from facade.tools.c.ctypes import (
    Array,
    BitField,
    CType,
    Function,
    Instance,
    Pointer,
    Record,
    Void,
)
from facade.tools.c.source import Node, refuse


def pointee(pointer: Value, node: Node) -> InMemory | InInstance:
    if not isinstance(pointer.type, Pointer):
        raise refuse(node, f"a pointer is needed here, not {pointer.type}")
    if isinstance(pointer.type.target, Instance):
        return InInstance(pointer.operand, pointer.type.target)
    return InMemory.whole(pointer.operand, pointer.type.target)


def member(whole: Place, name: str, node: Node) -> InMemory:
    if not (isinstance(whole, InMemory) and isinstance(whole.type, Record)):
        hint = "; write ->" if isinstance(whole.type, Pointer) else ""
        raise refuse(node, f"the member {name} needs a struct or a union, not {whole.type}{hint}")
    usability.size_of(whole.type, node)
    if name not in whole.type.definition.paths:
        raise refuse(node, f"{whole.type} has no member {name}")
    for index in whole.type.definition.paths[name]:
        found = ctypes.definition_of(whole.type).members[index]
        whole = part(whole, found.offset, usability.usable(found.type, node))
    return whole


def part(whole: InMemory, offset: int, type: CType) -> InMemory:
    type = type.qualified_as(whole.type)
    return replace(whole, displacement=whole.displacement + offset, type=type, is_member=True)


def address_of(context: Context, place: Place | Value, node: Node) -> Value:
    """A pointer to a member reaches that member alone, unless it is a struct that starts another,
    or an array of no fixed length that ends one."""
    if isinstance(place, InSticky):
        raise refuse(node, "a sticky variable has no address; index it, or copy its value")
    if isinstance(place, InInstance):
        if isinstance(place.type, Array):
            raise refuse(node, "an array of instances has no address; take one's, as in &array[0]")
        return Value(place.operand, Pointer(place.type))
    if isinstance(place.type, BitField):
        raise refuse(node, "a bit-field has no address")
    if not isinstance(place, InMemory):
        raise refuse(node, "only an object or a function has an address")
    body, type, reference = context.body, Pointer(place.type), place.reference
    is_open = not place.type.size or (isinstance(place.type, Record) and place.displacement == 0)
    if place.is_member and (place.within.has_slots or not is_open):
        start, size = at(place.displacement), count(place.type.size or 0)
        reference = body.invoke(context.value_type(type), reference, "slice", start, size)
    elif place.is_member:
        if place.displacement:
            reference = body.invoke(DATA, reference, "+", at(place.displacement))
        reference = pointers.from_bytes(context, reference, type)
    return Value(reference, type)


def read(context: Context, place: Place | Value, node: Node) -> Value:
    """An array or a function becomes a pointer to it."""
    with context.body.accessing(place.type.holds_volatile):
        return _read(context, place, node)


def _read(context: Context, place: Place | Value, node: Node) -> Value:
    body = context.body
    match place, place.type:
        case Value(), _:
            return place
        case InInstance(), Instance() as type:
            usability.check_not_instance(type, node)
        case InVariable(constant=Const() as value) | InMemory(constant=Const() as value), type:
            return Value(value, type)
        case InVariable(variable), type:
            return Value(variable, type)
        case _, Array(element):
            return Value(address_of(context, place, node).operand, Pointer(element))
        case _, Record() as type if type.holds_volatile and type.size:
            # Any other struct is left where it lies, to be read later, in part, or never.
            copy = context.result_object(type).reference
            copies.copy_object(context, copy, address_of(context, place, node).operand, type)
            return Value(copy, type)
        case _, Record() | Void() as type:
            return Value(address_of(context, place, node).operand, type)
        case InMemory(reference), Function():
            return Value(reference, Pointer(place.type))
        case InMemory() as whole, BitField() as field:
            return bitfields.read(context, whole, field)
        case InMemory(reference, offset), type:
            return Value(body.invoke(context.value_type(type), reference, "load", at(offset)), type)
    assert isinstance(place, InSticky)
    cell = body.invoke(context.value_type(place.type), place.symbol, "get", place.index)
    return Value(cell, place.type)


def assign(context: Context, place: Place, value: Value, node: Node) -> Value:
    """Converts the value and stores it. Gives what the place then holds."""
    usability.check_not_instance(place.type, node)
    type = place.type.declared if isinstance(place.type, BitField) else place.type
    operand = conversions.assignable(context, value, type, node)
    with context.body.accessing(place.type.holds_volatile):
        return _write(context, place, Value(operand, type), node)


def _write(context: Context, place: Place, value: Value, node: Node) -> Value:
    operand, type = value.operand, value.type
    match place:
        case InVariable(variable):
            context.body.assign(variable, operand)
        case InSticky(symbol, index):
            context.body.perform(symbol, "set", index, operand)
        case InMemory(type=BitField() as field):
            return bitfields.write(context, place, field, operand)
        case InMemory(type=Record()):
            usability.size_of(type, node)
            copies.copy_object(context, address_of(context, place, node).operand, operand, type)
        case InMemory(reference, displacement):
            context.body.perform(reference, "store", at(displacement), operand)
    return value


def modifiable(context: Context, node: Node) -> Place:
    place = context.place_of(node)
    if isinstance(place.type, Array | Function | Void):
        raise refuse(node, f"cannot assign to {place.type}")
    if isinstance(place, Value):
        raise refuse(node, "cannot assign to a value that is not an object")
    if place.type.is_const:
        raise refuse(node, "cannot assign to what is const")
    return place
