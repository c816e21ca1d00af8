"""The bytes of a pointer in exposed memory, and the functions that make and read them.

    bytes 0, 1    its address, if short pointers name its region; or else its offset there
    bytes 2, 3    the offset of the end of what it reaches
    bytes 4 to 6  the number of its region, or with the top bit set, of a live local

If byte 6 is 0 it has only an address. So null is zeros, and a short pointer is bytes 0 and 1. A
pointer to code has two bytes, the number of its function.
"""

import struct
import zlib
from dataclasses import dataclass

from facade.core.model import Const, Link, Operand, Symbol, Variable
from facade.core.types import DATA, Int, Type
from facade.tools.body import Body, at, count
from facade.tools.casts import NO_OBJECT
from facade.tools.memory import frames
from facade.tools.memory.addresses import Addresses
from facade.tools.memory.arena import ARENA
from facade.tools.memory.helpers import (
    NULL,
    Helpers,
    Objects,
    distance,
    give,
    index_in,
    last_byte,
    room_of,
)

_OFFSET, _END, _NUMBER = 0, 2, 3  # the number is read with the byte below it, as a u32
FORM = 6  # the byte that is 0 if there is only an address
_OF_A_REGION = 1 << 16
_NUMBERS = range(0x100, 0x1E00)  # so that of a function is not near a made-up address


def _long(number: int) -> Const:
    return Const(number, Int.U32)


@dataclass(frozen=True)
class Cell:
    """The bytes of one pointer."""

    holder: Operand
    start: int
    is_in_arena: bool


class Codec:
    def __init__(self, helpers: Helpers, addresses: Addresses, meets_short: bool) -> None:
        """`meets_short` tells whether a load may find the bytes of a short pointer."""
        self._helpers, self._addresses, self._meets_short = helpers, addresses, meets_short
        self._numbers: dict[str, int] = {}

    def number_of(self, symbol: str) -> int:
        """It comes of the name, so that one in persistent memory holds after an upgrade."""
        if symbol not in self._numbers:
            index = zlib.crc32(symbol.encode())
            while (number := _NUMBERS[index % len(_NUMBERS)]) in self._numbers.values():
                index += 1
            self._numbers[symbol] = number
        return self._numbers[symbol]

    def _base_of(self, region: str) -> int:
        """Any other made-up address may differ after an upgrade, which these bytes can outlast."""
        return self._addresses.made_up[region] if self._addresses.is_short(region) else 0

    def address(self, link: Link) -> int:
        """Of one that names a region."""
        base = self._base_of(link.symbol)
        return Int.U16.wrap(base + link.start + link.offset)

    def image(self, link: Link) -> bytes:
        number = 0 if link.symbol == NO_OBJECT else _OF_A_REGION | self.number_of(link.symbol)
        return struct.pack("<HHI", self.address(link), link.start + link.length, number)[
            : DATA.size
        ]

    def load(self, body: Body, cell: Cell, objects: Objects) -> Operand:
        """It never traps on what the bytes hold: the use of a pointer that has no object does."""
        place, type = _passed(body, _checked(body, cell), cell)
        decode = self._helpers.get(body, self._decode, objects, [type], DATA, is_large=True)
        return body.invoke(DATA, decode, "call", place)

    def store(self, body: Body, cell: Cell, value: Operand, objects: Objects) -> None:
        bytes = _checked(body, cell)
        if not cell.is_in_arena:  # it may be constant, and the trap must name this line
            body.perform(bytes, "store", at(0), Const(0, Int.U8))
        place, type = _passed(body, bytes, cell)
        encode = self._helpers.get(body, self._encode, objects, [type, DATA], None, is_large=True)
        body.perform(encode, "call", place, value)

    def code_number(self, body: Body, code: Operand, type: Type, among: tuple[str, ...]) -> Operand:
        if isinstance(code, Symbol | Const):
            return count(self.number_of(code.name) if isinstance(code, Symbol) else 0)
        encode = self._helpers.get(body, self._encode_code, among, [type], Int.U16)
        return body.invoke(Int.U16, encode, "call", code)

    def code(self, body: Body, number: Operand, type: Type, among: tuple[str, ...]) -> Operand:
        decode = self._helpers.get(body, self._decode_code, (among, type), [Int.U16], type)
        return body.invoke(type, decode, "call", number)

    def _decode(self, body: Body, objects: Objects, place: Variable) -> None:
        cell = _received(body, place)
        fields = (_NUMBER, Int.U32), (_END, Int.U16), (_OFFSET, Int.U16)
        raised, end, offset = (body.invoke(type, cell, "load", at(start)) for start, type in fields)
        kind, bare = Int.U32 if objects.has_locals else Int.U16, body.new_label()
        number = body.invoke(kind, body.invoke(Int.U32, raised, ">>", _long(8)), "copy")
        if self._meets_short or objects.is_single:
            form = body.invoke(Int.U8, cell, "load", at(FORM))
            body.jump_when(form, "==", Const(0, Int.U8), bare)

        def give_in(whole: Operand, base: int = 0) -> None:
            body.jump_when(end, ">", room_of(body, whole), bare)
            reach = body.invoke(DATA, whole, "slice", at(0), end)
            index = body.invoke(Int.U16, offset, "-", count(base))
            give(body, body.invoke(DATA, reach, "+", index))

        for name in objects.statics:
            other = body.new_label()
            numbered = Const(kind.wrap(_OF_A_REGION | self.number_of(name)), kind)
            if not objects.is_single:
                body.jump_when(number, "!=", numbered, other)
            give_in(Symbol(name), self._base_of(name))
            body.label(other)
        if objects.has_locals:
            body.jump_when(number, "<", _long(frames.FIRST_NUMBER), bare)
            with frames.each_local(body) as (local, own_number, other):
                body.jump_when(number, "!=", own_number, other)
                give_in(local)
            give(body, body.invoke(DATA, frames.expired(body), "+", offset))
        body.label(bare)
        reach = self._addresses.reach(objects.statics if self._meets_short else (), is_whole=False)
        give(body, self._addresses.widened(body, offset, reach))

    def _encode(self, body: Body, objects: Objects, place: Variable, pointer: Operand) -> None:
        last, done = last_byte(body, pointer), body.new_label()
        number, index, base = body.variable(Int.U32), body.variable(Int.U16), body.variable(Int.U16)
        body.assign(base, count(0))

        def try_in(whole: Operand, own_number: Operand, other: str, own_base: int = 0) -> None:
            if objects.is_single:  # it is there unless it has no object, and so ends at null
                body.jump_when(body.invoke(DATA, last, "+", at(1)), "==", NULL, other)
                body.assign(index, distance(body, last, whole))
            else:
                body.assign(index, index_in(body, last, whole, other))
            body.assign(number, own_number)
            body.assign(base, count(own_base))
            body.jump(done)

        for name in objects.statics:
            numbered, other = _long(_OF_A_REGION | self.number_of(name)), body.new_label()
            try_in(Symbol(name), numbered, other, self._base_of(name))
            body.label(other)
        if objects.has_locals:
            with frames.each_local(body) as (local, own_number, other):
                try_in(local, own_number, other)
        body.assign(number, _long(0))
        body.assign(index, distance(body, last, NULL))
        body.label(done)
        cell, end = _received(body, place), body.invoke(Int.U16, index, "+", count(1))
        offset = body.invoke(Int.U16, end, "-", room_of(body, pointer))
        body.perform(cell, "store", at(_NUMBER), body.invoke(Int.U32, number, "<<", _long(8)))
        body.perform(cell, "store", at(_END), end)
        body.perform(cell, "store", at(_OFFSET), body.invoke(Int.U16, offset, "+", base))
        give(body, None)

    def _encode_code(self, body: Body, among: tuple[str, ...], code: Operand) -> None:
        for name in among:
            body.jump_when(code, "!=", Symbol(name), other := body.new_label())
            give(body, count(self.number_of(name)))
            body.label(other)
        give(body, count(0))

    def _decode_code(self, body: Body, case: tuple[tuple[str, ...], Type], number: Operand) -> None:
        among, type = case
        for name in among:
            body.jump_when(number, "!=", count(self.number_of(name)), other := body.new_label())
            give(body, Symbol(name))
            body.label(other)
        give(body, Const(0, type))


def _checked(body: Body, cell: Cell) -> Operand:
    return body.invoke(DATA, cell.holder, "slice", at(cell.start), count(DATA.size))


def _passed(body: Body, bytes: Operand, cell: Cell) -> tuple[Operand, Type]:
    """An offset into the arena is two bytes, and keeps the kind of memory known."""
    return (distance(body, bytes, Symbol(ARENA)), Int.U16) if cell.is_in_arena else (bytes, DATA)


def _received(body: Body, place: Variable) -> Operand:
    if body.variables[place.name] == DATA:
        return place
    start = body.invoke(DATA, Symbol(ARENA), "+", place)
    return body.invoke(DATA, start, "slice", at(0), count(DATA.size))
