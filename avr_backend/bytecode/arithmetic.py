"""The part of `CodeV` that computes on numbers of up to four bytes."""

from avr_backend.bytecode.operations import WIDEST, Operation
from avr_backend.code import Code, Condition
from avr_backend.isa.relocatable import Address
from avr_backend.values import (
    BITWISE,
    Page,
    Word,
    constant_of,
    fresh,
    number_of,
    significant,
    widened,
    word,
)

_BITS = 8 * WIDEST
_TRUTHS = {"<": "is_less", ">": "is_greater", "!=": "is_unequal"}


class Arithmetic(Code):
    def _compute(self, name: str, a: Word, b: Word | None, size: int) -> Word:
        assert max(len(a), len(b or ()), size) <= WIDEST
        results = fresh(size)
        self.emit(Operation(name, a, b, results))
        return results

    def resize(self, value: Word, size: int, signed: bool) -> Word:
        top = value[-1]
        if size <= len(value) or not signed:
            return widened(value, size)
        if isinstance(top, int):
            return (*value, *(0xFF * (top >> 7),) * (size - len(value)))
        if len(value) == 3:
            return self.shift_right(self.shift_left((*value, 0), 8), 8, signed=True)
        return self._compute(f"extend{len(value)}", value, None, size)

    def add_constant(self, value: Word, amount: int | Address) -> Word:
        size, known = len(value), constant_of(value)
        if isinstance(amount, int) and known is not None:
            return word(known + amount, size)
        if isinstance(known, int):
            return word(amount + known, size)
        if isinstance(amount, Address) and amount.negated:
            return self._compute("subtract", value, word(-amount, size), size)
        addend = word(amount, size)
        return self._compute("add", value, addend, size) if significant(addend) else value

    def add(self, a: Word, b: Word) -> Word:
        for value, other in ((a, b), (b, a)):
            if (amount := constant_of(other)) is not None:
                return self.add_constant(value, amount)
        return self._compute("add", a, b, len(a))

    def add_within_page(self, table: Address, index: Word, page: Page) -> Word:
        return self.add_constant(index, table)

    def subtract(self, a: Word, b: Word) -> Word:
        if (amount := number_of(b)) is not None:
            return self.add_constant(a, -amount)
        return self._compute("subtract", a, b, len(a))

    def bitwise(self, mnemonic: str, a: Word, b: Word) -> Word:
        x, y = number_of(a), number_of(b)
        if x is not None and y is not None:
            return word(BITWISE[mnemonic](x, y), len(a))
        if mnemonic == "and" and set(significant(b)) <= {0xFF}:
            return widened(a[: len(significant(b))], len(a))
        sizes = len(significant(a)), len(significant(b))
        size = max(1, min(sizes) if mnemonic == "and" else max(sizes))
        return widened(self._compute(mnemonic, a[:size], b[:size], size), len(a))

    def multiply(self, a: Word, b: Word, size: int) -> Word:
        a, b = widened(a, size), widened(b, size)
        if (factor := number_of(b)) and factor.bit_count() == 1:
            return self.shift_left(a, factor.bit_length() - 1)
        return self._compute("multiply", a, b, size)

    def multiply_signed(self, a: Word, b: Word, signs: tuple[bool, bool], size: int) -> Word:
        return self.multiply(self.resize(a, size, signs[0]), self.resize(b, size, signs[1]), size)

    def divide(self, a: Word, b: Word, signed: bool) -> tuple[Word, Word]:
        size, divisor = len(a), number_of(b)
        if not signed and divisor and divisor.bit_count() == 1:
            quotient = self.shift_right(a, divisor.bit_length() - 1, signed)
            return quotient, self.bitwise("and", a, word(divisor - 1, size))
        if signed:
            name, width = "divide_signed", WIDEST
        else:
            width = 2 if max(len(significant(a)), len(significant(b))) <= 2 else WIDEST
            name = f"divide{width}"
        a, b = self.resize(a, width, signed), self.resize(b, width, signed)
        results, rest = fresh(min(size, width)), fresh(min(size, width))
        self.emit(Operation(name, a, b, results, rest))
        return widened(results, size), widened(rest, size)

    def shift_left(self, value: Word, count: int) -> Word:
        if (known := number_of(value)) is not None or count >= 8 * len(value):
            return word((known or 0) << count, len(value))
        return self._compute("left", value, (count,), len(value)) if count else value

    def shift_right(self, value: Word, count: int, signed: bool) -> Word:
        if signed:
            return self._shift(">>", value, (min(count, _BITS - 1),), signed) if count else value
        if count % 8 == 0 or count >= 8 * len(significant(value)):
            return widened(value[-(-count // 8) :], len(value))
        return self._shift(">>", value, (count,), signed)

    def rotate_left(self, value: Word, count: int) -> Word:
        count %= 8 * len(value)
        if len(value) == 1:
            return self.multiply(value, word(0x101 << count), 2)[1:]
        return self._shift("rotate", value, (count,), signed=False)

    def shift_by(self, direction: str, value: Word, count: Word, most: int, signed: bool) -> Word:
        """The interpreter looks at five bits of the count."""
        if most < _BITS or direction == "rotate":
            return self._shift(direction, value, count[:1], signed)
        fits = self.truth(Condition(count, "<", word(_BITS, len(count))))
        if signed and direction == ">>":
            count = self.bitwise("or", self.add_constant(fits, -1), count[:1])
            return self._shift(direction, value, count, signed)
        return self.multiply(self._shift(direction, value, count[:1], signed), fits, len(value))

    def _shift(self, direction: str, value: Word, count: Word, signed: bool) -> Word:
        size = len(value)
        if direction == "<<":
            return self._compute("left", value, count, size)
        if direction == "rotate":
            copies = sum(1 << 8 * start for start in range(0, WIDEST, size))
            return self._compute("rotate", self.multiply(value, word(copies, 4), 4), count, size)
        if signed:
            return self._compute("right_signed", self.resize(value, WIDEST, signed), count, size)
        return self._compute("right", value, count, size)

    def truth(self, condition: Condition) -> Word:
        condition = self._unsigned(self._narrow(condition))
        if condition.operator not in _TRUTHS:
            return self.bitwise("eor", self.truth(~condition), (1,))
        return self._compute(_TRUTHS[condition.operator], condition.a, condition.b, 1)

    def _narrow(self, condition: Condition) -> Condition:
        """On four bytes at most, and unsigned if it tests for equality."""
        a, b = condition.a, condition.b
        if condition.operator not in ("==", "!="):
            return condition
        if len(a) > WIDEST:
            differences = self.bitwise("eor", a[:2], b[:2])
            for start in range(2, len(a), 2):
                more = self.bitwise("eor", widened(a[start:], 2), widened(b[start:], 2))
                differences = self.bitwise("or", differences, more)
            a, b = differences, word(0)
        return Condition(a, condition.operator, b)

    def _unsigned(self, condition: Condition) -> Condition:
        a, operator, b = condition.a, condition.operator, condition.b
        if not condition.signed:
            return condition
        if operator in ("<", ">=") and number_of(b) == 0:
            return ~Condition(a[-1:], operator, (0x80,))
        sign = word(1 << 8 * len(a) - 1, len(a))
        return Condition(self.bitwise("eor", a, sign), operator, self.bitwise("eor", b, sign))
