"""The bytes that operations work on: virtual registers, numbers and parts of addresses."""

import operator
from dataclasses import dataclass

from avr_backend.isa.instructions import Y
from avr_backend.isa.relocatable import Address

BITWISE = {"and": operator.and_, "or": operator.or_, "eor": operator.xor}
FRAME = "<frame>"  # an address in it is a distance from the frame pointer, Y


class Reg:
    """A virtual register. One that is `fixed` is that real register."""

    __slots__ = ("constant", "fixed", "high")

    def __init__(self, fixed: int | None = None, constant: "int | AddressByte | None" = None):
        self.fixed = fixed
        self.constant = constant  # all that it ever holds, so it need not be spilled
        self.high: Reg | None = None  # if it was made as the low byte of a pair, the other


@dataclass(frozen=True, slots=True)
class AddressByte:
    address: Address
    index: int

    def resolve(self, value: int) -> int:
        return self.address.resolve(value) >> 8 * self.index & 0xFF


Byte = Reg | int | AddressByte
Word = tuple[Byte, ...]  # of any width, the low byte first


@dataclass(frozen=True)
class Page:
    """The 256 bytes of a section whose addresses have one high byte."""

    high: Byte
    origin: int  # the low byte of the section's address


PRODUCT = (Reg(fixed=0), Reg(fixed=1))
FRAME_POINTER = (Reg(fixed=Y), Reg(fixed=Y + 1))


def word(value: int | Address, size: int = 2) -> Word:
    if isinstance(value, Address):
        return (AddressByte(value, 0), AddressByte(value, 1))[:size]
    return tuple(value >> 8 * index & 0xFF for index in range(size))


def number_of(value: Word) -> int | None:
    if all(isinstance(byte, int) for byte in value):
        return sum(byte << 8 * index for index, byte in enumerate(value) if isinstance(byte, int))
    return None


def address_of(value: Word) -> Address | None:
    first = value[0] if value else None
    if isinstance(first, AddressByte) and value == word(first.address):
        return first.address
    return None


def constant_of(value: Word) -> int | Address | None:
    return address_of(value) or number_of(value)


def sum_of(a: int | Address, b: int | Address) -> int | Address | None:
    """If the linker can state it."""
    if isinstance(b, int):
        return a + b
    if isinstance(a, int):
        return b + a
    if a.symbol != b.symbol or a.negated == b.negated:
        return None
    return b.offset - a.offset if a.negated else a.offset - b.offset


def fresh(size: int) -> tuple[Reg, ...]:
    made = tuple([Reg() for _ in range(size)])
    for low, high in zip(made[::2], made[1::2], strict=False):
        low.high = high
    return made


def widened(value: Word, size: int) -> Word:
    """Cut, or filled with zeros."""
    return (*value, *(0,) * size)[:size]


def significant(value: Word) -> Word:
    """Without the zeros at the top."""
    while value and value[-1] == 0:
        value = value[:-1]
    return value
