"""FAÇADE's values as bytes of code, with whatever is proved of them turned into constants."""

from dataclasses import dataclass
from typing import ClassVar

from avr_backend.code import Condition
from avr_backend.values import Byte, Word, address_of, word
from facade.core.types import Range


@dataclass(frozen=True, slots=True)
class Reference:
    """The offset is `address - base`, and the length `limit - base`. Null is all zeros.

    Every object ends below 0x7FE0 in its memory, but for constants in the ROM. None starts in the
    first page, so the high byte of a limit is zero for null alone.
    """

    address: Word
    base: Word
    limit: Word
    tag: Byte

    @classmethod
    def of(cls, value: Word) -> "Reference":
        return cls(value[0:2], value[2:4], value[4:6], value[6])

    @property
    def bytes(self) -> Word:
        return (*self.address, *self.base, *self.limit, self.tag)


@dataclass(frozen=True, slots=True)
class Instance:
    """Null is all zeros. No object starts in the first page, so no other's address is that low."""

    SIZE: ClassVar[int] = 6

    table: Word  # the word address of its declaration's methods
    address: Word
    tag: Byte
    index: Byte  # in its declaration

    @classmethod
    def of(cls, value: Word) -> "Instance":
        return cls(value[0:2], value[2:4], value[4], value[5])

    @property
    def bytes(self) -> Word:
        return (*self.table, *self.address, self.tag, self.index)

    @property
    def place(self) -> Word:
        return (*self.address, self.tag)

    @property
    def exists(self) -> Condition:
        return Condition(self.address[1:], "!=", (0,))

    @property
    def is_named(self) -> bool:
        """Whether the code has it from a declaration, so that it is not null."""
        return address_of(self.table) is not None


@dataclass(frozen=True, slots=True)
class Value:
    bytes: Word
    condition: Condition | None = None  # what it is the truth of, so that a branch can use that


def within(value: Word, range: Range) -> Word:
    """The high bytes on which the ends of the range agree are those of every value in it."""
    if range.low < 0 <= range.high:
        return value
    known = word(range.low, len(value))
    unknown = ((range.low ^ range.high).bit_length() + 7) // 8
    return (*value[:unknown], *known[unknown:])


def width_of(range: Range) -> int:
    """The bytes that hold each value of the range, with a sign if any is negative."""
    if range.low >= 0:
        return max(1, (range.high.bit_length() + 7) // 8)
    return max((~range.low).bit_length(), max(range.high, 0).bit_length()) // 8 + 1
