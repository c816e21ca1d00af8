"""Multiplication, in a time that does not depend on the data."""

import itertools
from collections import Counter

from avr_backend.routine import Bit
from avr_backend.select import bits as provenance
from avr_backend.select.arithmetic import bitwise, resize, subtract
from avr_backend.select.builder import CALL_CYCLES, Builder
from avr_backend.select.shifts import shift_left
from avr_backend.values import PRODUCT, Byte, Word, number_of, significant, widened

_MOST_COLD_PARTS, _MOST_HOT_PARTS = 6, 24  # that are inline
_SHARED_WORDS = 2  # that a helper saves on each part, if it has about two callers
_SHORT_CARRY = 4  # bytes


def multiply(code: Builder, a: Word, b: Word, size: int) -> Word:
    """The low `size` bytes of the product of two unsigned words."""
    for value, other in ((a, b), (b, a)):
        factor = number_of(other)
        if factor and factor.bit_count() == 1:
            return shift_left(code, widened(value, size), factor.bit_length() - 1)
        if factor and provenance.as_one_bit(code, value):
            mask = subtract(code, (0,), value[:1])
            return bitwise(code, "and", mask * size, widened(other, size))
    if _is_inline(code, a, b, size):
        return _product(code, a, b, size)

    def body(helper: Builder, factors: list[Word]) -> Word:
        return _product(helper, factors[0], factors[1], size)

    factors = sorted((widened(x, helper_size(x)) for x in (a, b)), key=len, reverse=True)
    return code.call_helper(f"{8 * size}-bit product", body, *factors, is_pure=True)


def _is_inline(code: Builder, a: Word, b: Word, size: int) -> bool:
    count = sum(1 not in factors for _, *factors in _parts(a, b, size))
    is_hot = count <= _MOST_HOT_PARTS and code.affords(_SHARED_WORDS * count, CALL_CYCLES)
    return count <= _MOST_COLD_PARTS or is_hot


def _parts(a: Word, b: Word, size: int) -> list[tuple[int, Byte, Byte]]:
    """The pairs of bytes to be multiplied, each with the position of its product."""
    return [
        (i + j, x, y) for i, x in enumerate(a) for j, y in enumerate(b) if i + j < size and x and y
    ]


def _product(code: Builder, a: Word, b: Word, size: int) -> Word:
    """Even positions first are plain copies. In a long product carries cost more than that saves,
    so it goes column by column, where none gets past three bytes."""
    parts = sorted(_parts(a, b, size), key=lambda part: part[0])
    if size <= _SHORT_CARRY:
        parts.sort(key=lambda part: part[0] % 2)
    total: list[Byte] = [0] * size
    most = 0
    factors = Counter(byte for _, x, y in parts for byte in (x, y) if 1 not in (x, y))
    held = {byte: code.shared(byte) for byte, uses in factors.items() if uses > 1}
    for position, x, y in parts:
        part = provenance.largest(code, (x,)) * provenance.largest(code, (y,))
        most += part << 8 * position
        addend: Word = PRODUCT[: 1 + (part > 0xFF)]
        if 1 in (x, y):
            addend = (y if x == 1 else x,)
        else:
            code.compute("mul", held.get(x, x), held.get(y, y))
        end = min(size, max(position + len(addend), (most.bit_length() + 7) // 8))
        _accumulate(code, total, addend[: end - position], position, end)
    return tuple(total)


def _accumulate(code: Builder, total: list[Byte], addend: Word, position: int, end: int) -> None:
    """No carry goes as far as `end`."""
    fresh_count = next((i for i in range(len(addend)) if total[position + i] != 0), len(addend))
    total[position : position + fresh_count] = code.copy(addend[:fresh_count])
    position, addend = position + fresh_count, addend[fresh_count:]
    if addend:
        total[position:end] = [code.register(byte) for byte in total[position:end]]
        code.chain("add", "adc", tuple(total[position:end]), widened(addend, end - position))


def multiply_signed(code: Builder, a: Word, b: Word, signs: tuple[bool, bool], size: int) -> Word:
    """The product of narrow words. A negative one is its unsigned self less a power of 256."""
    if _is_inline(code, a, b, size):
        return _signed_product(code, a, b, signs, size)

    def body(helper: Builder, factors: list[Word]) -> Word:
        return _signed_product(helper, factors[0], factors[1], signs, size)

    kinds = " by ".join("signed" if is_signed else "unsigned" for is_signed in signs)
    return code.call_helper(f"{8 * size}-bit product, {kinds}", body, a, b, is_pure=True)


def _short_signed_product(code: Builder, a: Word, b: Word, signs: tuple[bool, bool]) -> Word:
    """The top byte of a signed word is multiplied as signed. Such a part leaves its sign in the
    carry, which is taken from the bytes above it."""
    total: list[Byte] = [0] * (len(a) + len(b))
    pairs = itertools.product(range(len(a)), range(len(b)))
    top = len(total) - 2
    for i, j in sorted(pairs, key=lambda pair: (sum(pair) != top, sum(pair))):
        factors = [(signs[0] and i == len(a) - 1, a[i]), (signs[1] and j == len(b) - 1, b[j])]
        (is_signed, x), (is_other_signed, y) = sorted(factors, key=lambda factor: not factor[0])
        if (x == 0 or y == 0) and i + j != top:
            continue
        code.compute("muls" if is_other_signed else "mulsu" if is_signed else "mul", x, y)
        for byte in total[i + j + 2 :] if is_signed else ():
            code.compute("sbc", byte, 0)
        _accumulate(code, total, PRODUCT, i + j, len(total))
    return tuple(total)


def _signed_product(code: Builder, a: Word, b: Word, signs: tuple[bool, bool], size: int) -> Word:
    exact = min(size, len(a) + len(b))
    if max(len(a), len(b)) <= 2:
        return resize(code, _short_signed_product(code, a, b, signs)[:exact], size, any(signs))
    total = code.copy(_product(code, a, b, exact))
    for value, other, is_signed in ((a, b, signs[0]), (b, a, signs[1])):
        if is_signed and len(value) < exact:
            upper = total[len(value) :]
            when = Bit(code.register(value[-1]), 7)
            code.chain("sub", "sbc", upper, widened(other, len(upper)), when)
    return resize(code, total, size, any(signs))


def helper_size(*values: Word) -> int:
    return next(size for size in (1, 2, 4, 8) if all(len(significant(v)) <= size for v in values))


def high_product(code: Builder, a: Word, b: Word) -> Word:
    def body(builder: Builder, factors: list[Word]) -> Word:
        return _product(builder, factors[0], factors[1], 2 * len(a))[len(a) :]

    if len(a) <= 2:
        return body(code, [a, b])
    return code.call_helper("high product", body, a, b, is_pure=True)
