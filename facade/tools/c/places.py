"""How the object that an lvalue designates is read, written and pointed to (C11 6.3.2.1)."""

from facade.core.model import Const, Operand
from facade.core.types import DATA, Int
from facade.tools.body import Body, at, count
from facade.tools.c import conversions, ctypes
from facade.tools.c.context import Context, InInstance, InMemory, InSticky, InVariable, Place, Value
from facade.tools.c.ctypes import (
    Array,
    BitField,
    CType,
    Function,
    Instance,
    Integer,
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
    ctypes.size_of(whole.type, node)
    if name not in whole.type.definition.paths:
        raise refuse(node, f"{whole.type} has no member {name}")
    for index in whole.type.definition.paths[name]:
        found = ctypes.definition_of(whole.type).members[index]
        whole = part(whole, found.offset, ctypes.usable(found.type, node), found.alignment)
    return whole


def part(whole: InMemory, offset: int, type: CType, alignment: int = 1) -> InMemory:
    start, type = whole.displacement + offset, type.qualified_as(whole.type)
    return InMemory(whole.reference, start, type, whole.within, is_member=True, alignment=alignment)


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
        reference = conversions.from_bytes(context, reference, type)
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
            ctypes.check_not_instance(type, node)
        case InVariable(constant=Const() as value) | InMemory(constant=Const() as value), type:
            return Value(value, type)
        case InVariable(variable), type:
            return Value(variable, type)
        case _, Array(element):
            return Value(address_of(context, place, node).operand, Pointer(element))
        case _, Record() | Void() as type:
            # Unless it is volatile it is left where it lies, to be read later, in part, or never.
            whole = Value(address_of(context, place, node).operand, type)
            return snapshot(context, whole) if type.holds_volatile else whole
        case InMemory(reference), Function():
            return Value(reference, Pointer(place.type))
        case InMemory(), BitField() as field:
            return _read_bit_field(context, place, field)
        case InMemory(reference, offset), type:
            return Value(body.invoke(context.value_type(type), reference, "load", at(offset)), type)
    assert isinstance(place, InSticky)
    cell = body.invoke(context.value_type(place.type), place.symbol, "get", place.index)
    return Value(cell, place.type)


def assign(context: Context, place: Place, value: Value, node: Node) -> Value:
    """Converts the value and stores it. Gives what the place then holds."""
    ctypes.check_not_instance(place.type, node)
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
            return _write_bit_field(context, place, field, operand)
        case InMemory(type=Record()):
            ctypes.size_of(type, node)
            target = address_of(context, place, node).operand
            copy_object(context, target, operand, type)
            if not place.type.holds_volatile:  # a call may change the source before this is used
                return Value(target, type)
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


def snapshot(context: Context, value: Value) -> Value:
    """A value that later assignments to its object leave alone."""
    type, copy = value.type, value.operand
    if isinstance(type, Record) and type.size:
        if (copy := context.result_object(type).reference) != value.operand:
            copy_object(context, copy, value.operand, type)
    elif isinstance(type, Integer | Pointer):
        copy = context.body.invoke(context.value_type(type), value.operand, "copy")
    return Value(copy, type)


# Bit-fields go a byte at a time, since one may lie across nine


def _read_bit_field(context: Context, place: InMemory, field: BitField) -> Value:
    body, kind = context.body, _unsigned(field)
    bits: Operand = Const(0, kind)
    for index in range(field.size):
        byte = body.invoke(Int.U8, place.reference, "load", at(place.displacement + index))
        piece = _shifted(body, body.invoke(kind, byte, "copy"), kind, 8 * index - field.shift)
        bits = body.invoke(kind, bits, "|", piece) if index else piece
    return _bit_field_value(body, bits, field)


def _write_bit_field(context: Context, place: InMemory, field: BitField, value: Operand) -> Value:
    """`value` has the field's declared type. Gives what the field then holds."""
    body, kind = context.body, _unsigned(field)
    bits = conversions.to_kind(context, Value(value, field.declared), kind)
    for index, mask in enumerate(mask_of(field).to_bytes(field.size, "little")):
        where = at(place.displacement + index)
        byte = body.invoke(Int.U8, _shifted(body, bits, kind, field.shift - 8 * index), "copy")
        if mask != 0xFF:
            old = body.invoke(Int.U8, place.reference, "load", where)
            others = body.invoke(Int.U8, old, "&", Const(mask ^ 0xFF, Int.U8))
            byte = body.invoke(Int.U8, byte, "&", Const(mask, Int.U8))
            byte = body.invoke(Int.U8, others, "|", byte)
        body.perform(place.reference, "store", where, byte)
    return _bit_field_value(body, bits, field)


def mask_of(field: BitField) -> int:
    return (1 << field.width) - 1 << field.shift


def _unsigned(field: BitField) -> Int:
    return Int.of(field.promoted.size, signed=False)


def _shifted(body: Body, bits: Operand, kind: Int, left: int) -> Operand:
    if left == 0:
        return bits
    return body.invoke(kind, bits, "<<" if left > 0 else ">>", Const(abs(left), Int.U8))


def _bit_field_value(body: Body, bits: Operand, field: BitField) -> Value:
    """The field's value, from the low bits."""
    own = Int.of(field.promoted.size, field.declared.kind.signed)
    number = conversions.wrapped(body, bits, own, field.width)
    return Value(body.invoke(field.promoted.kind, number, "copy"), field.promoted)


# Whole objects: pointers go one by one, and the data between them in runs


def clear(context: Context, target: Operand, type: CType) -> None:
    element = ctypes.innermost(type)
    if element.has_slots and element is not type:
        number = (type.size or 0) // (element.size or 1)
        copy_elements(context, target, None, element, count(number))
    else:
        copy_object(context, target, None, type)


def copy_object(context: Context, target: Operand, source: Operand | None, type: CType) -> None:
    """With no source, clears the target."""
    body, done = context.body, 0
    for offset, pointer in ctypes.pointers_in(type):
        _copy_data(context, target, source, done, offset)
        slot = context.value_type(pointer)
        value = Const(0, slot) if source is None else body.invoke(slot, source, "load", at(offset))
        body.perform(target, "store", at(offset), value)
        done = offset + pointer.size
    _copy_data(context, target, source, done, type.size or 0)


def _copy_data(
    context: Context, target: Operand, source: Operand | None, start: int, end: int
) -> None:
    if start == end:
        return
    body, size = context.body, count(end - start)
    run = body.invoke(DATA, target, "slice", at(start), size)
    if source is None:
        body.perform(run, "fill", Const(0, Int.U8), size)
    else:
        body.perform(run, "move", body.invoke(DATA, source, "slice", at(start), size), size)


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
    body.jump_when(left, "==", count(0), done)
    if source is not None:
        body.jump_when(target, "<=", source, loop)
        body.assign(index, body.invoke(Int.U16, left, "-", count(1)))
        body.assign(step, at(-1))
    body.label(loop)
    origin = source and body.invoke(type, source, "step", index)
    copy_object(context, body.invoke(type, target, "step", index), origin, element)
    body.assign(index, body.invoke(Int.I16, index, "+", step))
    body.assign(left, body.invoke(Int.U16, left, "-", count(1)))
    body.jump_if(left, loop)
    body.label(done)
