"""The bytes of a pointer in exposed memory, and the functions that make and read them.

    bytes 0, 1    its address, if short pointers name its region; or else its offset there
    bytes 2, 3    the offset of the end of what it reaches
    bytes 4 to 6  the number of its region, or with the top bit set, of a live local

If byte 6 is 0 it has only an address. So null is zeros, and a short pointer is bytes 0 and 1. A
pointer to code has two bytes, the number of its function.
"""

import struct
import zlib
from contextlib import nullcontext
from dataclasses import dataclass

from facade.core.model import Const, Link, Operand, Symbol, Variable
from facade.core.types import DATA, Int, Type
from facade.tools.body import Body, at, count
from facade.tools.casts import NO_OBJECT
from facade.tools.memory import frames
from facade.tools.memory.addresses import Addresses
from facade.tools.memory.helpers import (
    NULL,
    Helpers,
    Objects,
    distance,
    if_inside,
    last_byte,
    part_of,
    room_of,
    unless,
)
from facade.tools.memory.placement import ARENA

_OFFSET, _END, _NUMBER = 0, 2, 3  # the number is read with the byte below it, as a u32
FORM = 6  # the byte that is 0 if there is only an address
_OF_A_REGION = 1 << 16
_NUMBERS = range(0x100, 0x1E00)  # so that of a function is not near a virtual address


def _long(number: int) -> Const:
    return Const(number, Int.U32)


@dataclass(frozen=True)
class Cell:
    """The bytes of one pointer."""

    base: Operand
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
        """Any other virtual address may differ after an upgrade, which these bytes can outlast."""
        return self._addresses.virtual[region] if self._addresses.is_short(region) else 0

    def address(self, link: Link) -> int:
        """Of one that names a region."""
        base = self._base_of(link.symbol)
        return Int.U16.wrap(base + link.start + link.offset)

    def image(self, link: Link) -> bytes:
        number = 0 if link.symbol == NO_OBJECT else _OF_A_REGION | self.number_of(link.symbol)
        fields = self.address(link), link.start + link.length, number
        return struct.pack("<HHI", *fields)[: DATA.size]

    def load(self, body: Body, cell: Cell, objects: Objects) -> Operand:
        """It never traps on what the bytes hold: the use of a pointer that has no object does."""
        place = _passed(body, part_of(body, cell.base, cell.start, DATA.size), cell)
        return self._helpers.call(body, DATA, self._decode, objects, place, is_large=True)

    def store(self, body: Body, cell: Cell, value: Operand, objects: Objects) -> None:
        bytes = part_of(body, cell.base, cell.start, DATA.size)
        if not cell.is_in_arena:  # it may be constant, and the trap must name this line
            body.perform(bytes, "store", at(0), Const(0, Int.U8))
        place = _passed(body, bytes, cell)
        self._helpers.call(body, None, self._encode, objects, place, (value, DATA), is_large=True)

    def code_number(self, body: Body, code: Operand, type: Type, among: tuple[str, ...]) -> Operand:
        if isinstance(code, Symbol | Const):
            return count(self.number_of(code.name) if isinstance(code, Symbol) else 0)
        return self._helpers.call(body, Int.U16, self._encode_code, among, (code, type))

    def code(self, body: Body, number: Operand, type: Type, among: tuple[str, ...]) -> Operand:
        return self._helpers.call(body, type, self._decode_code, (among, type), (number, Int.U16))

    def _decode(self, body: Body, objects: Objects, place: Variable) -> None:
        cell = _received(body, place)
        fields = (_NUMBER, Int.U32), (_END, Int.U16), (_OFFSET, Int.U16)
        raised, end, offset = (body.invoke(type, cell, "load", at(start)) for start, type in fields)
        kind, bare = Int.U32 if objects.has_locals else Int.U16, body.new_label()
        number = body.invoke(kind, body.invoke(Int.U32, raised, ">>", _long(8)), "copy")
        if self._meets_short or objects.is_single:
            form = body.invoke(Int.U8, cell, "load", at(FORM))
            body.jump_when(form, "==", Const(0, Int.U8), bare)

        def return_in(whole: Operand, base: int = 0) -> None:
            body.jump_when(end, ">", room_of(body, whole), bare)
            reach = body.invoke(DATA, whole, "slice", at(0), end)
            index = body.invoke(Int.U16, offset, "-", count(base))
            body.return_(body.invoke(DATA, reach, "+", index))

        for name in objects.statics:
            own = Const(kind.wrap(_OF_A_REGION | self.number_of(name)), kind)
            with nullcontext() if objects.is_single else unless(body, number, "!=", own):
                return_in(Symbol(name), self._base_of(name))
        if objects.has_locals:
            body.jump_when(number, "<", _long(frames.FIRST_NUMBER), bare)
            with frames.each_local(body) as (local, entry), unless(body, number, "!=", entry):
                return_in(local)
            body.return_(body.invoke(DATA, frames.expired(body), "+", offset))
        body.label(bare)
        reach = self._addresses.reach(objects.statics if self._meets_short else (), is_whole=False)
        body.return_(self._addresses.widened(body, offset, reach))

    def _encode(self, body: Body, objects: Objects, place: Variable, pointer: Operand) -> None:
        last, done = last_byte(body, pointer), body.new_label()
        number, index, base = body.variable(Int.U32), body.variable(Int.U16), body.variable(Int.U16)
        body.assign(base, count(0))

        def found(own_index: Operand, own_number: Operand, own_base: int = 0) -> None:
            body.assign(index, own_index)
            body.assign(number, own_number)
            body.assign(base, count(own_base))
            body.jump(done)

        for name in objects.statics:
            own = _long(_OF_A_REGION | self.number_of(name)), self._base_of(name)
            if objects.is_single:  # it is there unless it has no object, and so ends at null
                with unless(body, body.invoke(DATA, last, "+", at(1)), "==", NULL):
                    found(distance(body, last, Symbol(name)), *own)
            else:
                with if_inside(body, last, Symbol(name)) as inside:
                    found(inside, *own)
        if objects.has_locals:
            with frames.each_local(body) as (local, entry), if_inside(body, last, local) as inside:
                found(inside, entry)
        body.assign(number, _long(0))
        body.assign(index, distance(body, last, NULL))
        body.label(done)
        cell, end = _received(body, place), body.invoke(Int.U16, index, "+", count(1))
        offset = body.invoke(Int.U16, end, "-", room_of(body, pointer))
        body.perform(cell, "store", at(_NUMBER), body.invoke(Int.U32, number, "<<", _long(8)))
        body.perform(cell, "store", at(_END), end)
        body.perform(cell, "store", at(_OFFSET), body.invoke(Int.U16, offset, "+", base))
        body.return_()

    def _encode_code(self, body: Body, among: tuple[str, ...], code: Operand) -> None:
        for name in among:
            with unless(body, code, "!=", Symbol(name)):
                body.return_(count(self.number_of(name)))
        body.return_(count(0))

    def _decode_code(self, body: Body, case: tuple[tuple[str, ...], Type], number: Operand) -> None:
        among, type = case
        for name in among:
            with unless(body, number, "!=", count(self.number_of(name))):
                body.return_(Symbol(name))
        body.return_(Const(0, type))


def _passed(body: Body, bytes: Operand, cell: Cell) -> tuple[Operand, Type]:
    """An offset into the arena is two bytes, and keeps the kind of memory known."""
    return (distance(body, bytes, Symbol(ARENA)), Int.U16) if cell.is_in_arena else (bytes, DATA)


def _received(body: Body, place: Variable) -> Operand:
    if body.variables[place.name] == DATA:
        return place
    return part_of(body, body.invoke(DATA, Symbol(ARENA), "+", place), 0, DATA.size)
