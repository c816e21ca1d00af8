"""Reads and writes bit-fields, a byte at a time, since one may lie across nine."""

from facade.core.model import Const, Operand
from facade.core.types import Int
from facade.tools.body import Body, at
from facade.tools.c import conversions
from facade.tools.c.context import Context, InMemory, Value
from facade.tools.c.ctypes import BitField


def read(context: Context, place: InMemory, field: BitField) -> Value:
    body, kind = context.body, _unsigned(field)
    bits: Operand = Const(0, kind)
    for index in range(field.size):
        byte = body.invoke(Int.U8, place.reference, "load", at(place.displacement + index))
        piece = _shifted(body, body.invoke(kind, byte, "copy"), kind, 8 * index - field.shift)
        bits = body.invoke(kind, bits, "|", piece) if index else piece
    return _narrowed(body, bits, field)


def write(context: Context, place: InMemory, field: BitField, value: Operand) -> Value:
    """`value` has the field's declared type. Gives what the field then holds."""
    body, kind = context.body, _unsigned(field)
    bits = conversions.resized(context, Value(value, field.declared), kind)
    for index, mask in enumerate(mask_of(field).to_bytes(field.size, "little")):
        where = at(place.displacement + index)
        byte = body.invoke(Int.U8, _shifted(body, bits, kind, field.shift - 8 * index), "copy")
        if mask != 0xFF:
            old = body.invoke(Int.U8, place.reference, "load", where)
            others = body.invoke(Int.U8, old, "&", Const(mask ^ 0xFF, Int.U8))
            byte = body.invoke(Int.U8, byte, "&", Const(mask, Int.U8))
            byte = body.invoke(Int.U8, others, "|", byte)
        body.perform(place.reference, "store", where, byte)
    return _narrowed(body, bits, field)


def mask_of(field: BitField) -> int:
    return (1 << field.width) - 1 << field.shift


def _unsigned(field: BitField) -> Int:
    return Int.of(field.promoted.size, signed=False)


def _shifted(body: Body, bits: Operand, kind: Int, left: int) -> Operand:
    if left == 0:
        return bits
    return body.invoke(kind, bits, "<<" if left > 0 else ">>", Const(abs(left), Int.U8))


def _narrowed(body: Body, bits: Operand, field: BitField) -> Value:
    """The field's value, from the low bits."""
    own = Int.of(field.promoted.size, field.declared.kind.signed)
    number = conversions.wrapped(body, bits, own, field.width)
    return Value(body.invoke(field.promoted.kind, number, "copy"), field.promoted)
