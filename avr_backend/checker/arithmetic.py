"""Bytes as forms, and what the processor's arithmetic makes of them."""

from collections.abc import Sequence
from typing import NamedTuple

from avr_backend.checker.forms import ZERO, Atom, Form, Product, named, unknown

_MOST_TERMS, _MOST_HEIGHT = 12, 24  # of a byte. With more it is data, and no address.
_MOST_RUNS = 3  # of ones in a mask that is followed exactly


class Byte(NamedTuple):
    form: Form  # from 0 to 255
    mask: int  # the bits that may be set
    entry: int | None = None  # the register that held it as the routine started

    @property
    def number(self) -> int | None:
        return None if self.form.terms else self.form.constant


NUMBERS = [Byte(Form(number), number) for number in range(256)]


def ones(most: int) -> int:
    """The bits of all numbers up to that."""
    return (1 << most.bit_length()) - 1


def byte(form: Form, mask: int = 0xFF) -> Byte:
    if not form.terms:
        return NUMBERS[form.constant % 256]  # it is out of range only where no run goes
    if len(form.terms) > _MOST_TERMS or any(atom.height > _MOST_HEIGHT for atom in form.terms):
        return any_byte(mask)
    mask &= ones(form.range()[1])
    return Byte(form, mask) if mask else NUMBERS[0]


def any_byte(mask: int = 0xFF) -> Byte:
    return Byte(unknown(0, mask), mask)


def tight(value: Byte) -> Form:
    """For an operation on bits, which would tangle the quotients of a sum."""
    return named(value.form, value.mask)


def word(value: Sequence[Byte]) -> Form:
    total = value[0].form
    for index in range(1, len(value)):
        total = total.plus(256**index, value[index].form)
    return total


def split(form: Form, size: int) -> list[Byte]:
    """Its low bytes."""
    parts = [form, *(form // 256**index for index in range(1, size + 1))]
    return [byte(parts[index].plus(-256, parts[index + 1])) for index in range(size)]


def signed(form: Form, size: int = 1) -> Form:
    half = 1 << 8 * size - 1
    return (form + half) % (1 << 8 * size) - half


def bit(value: Byte, index: int) -> Byte:
    if index == 7 and value.mask >> 7:  # in this form it cancels, where it extends a sign
        return byte((value.form + 128) // 256, 1)
    return shifted(masked(value, 1 << index), index)


def shifted(value: Byte, count: int) -> Byte:
    """To the right."""
    return byte(tight(value) // (1 << count), value.mask >> count)


def add(a: Byte, b: Byte, carry: Byte = NUMBERS[0]) -> tuple[Byte, Byte]:
    """The sum and its carry."""
    total, most = a.form + b.form + carry.form, a.mask + b.mask + carry.mask
    out, either = byte(total // 256, 1) if most > 0xFF else NUMBERS[0], a.mask | b.mask | carry.mask
    mask = most if a is b or most == either else ones(most) & -(either & -either)
    return byte(total.plus(-256, out.form), mask & 0xFF), out


def subtract(a: Byte, b: Byte, borrow: Byte = NUMBERS[0]) -> tuple[Byte, Byte]:
    """The difference and its borrow."""
    total = a.form - b.form - borrow.form
    if a.form == b.form:
        out = borrow
    elif a.mask == borrow.mask == 0 and b.mask == 1:
        out = b
    else:
        out = byte(-(total // 256), 1)
    return byte(total.plus(256, out.form)), out


def masked(value: Byte, mask: int) -> Byte:
    wanted, total = mask & value.mask, ZERO
    if wanted == value.mask:
        return Byte(value.form, wanted)
    if value.number is not None:
        return NUMBERS[value.number & mask]
    edges = [index for index in range(9) if (wanted ^ wanted << 1) >> index & 1]
    if len(edges) > 2 * _MOST_RUNS:
        return any_byte(wanted)
    for start, stop in zip(edges[::2], edges[1::2], strict=True):
        field, size = tight(value) // (1 << start), 1 << stop - start
        total = total.plus(1 << start, named(field % size, size - 1))
    return byte(total, wanted)


def bitwise(name: str, a: Byte, b: Byte) -> Byte:
    """`and`, `or` or `eor`. Each is a sum of the operands and of the bits that they share."""
    a, b = (b, a) if a.number is not None else (a, b)
    mask = a.mask & b.mask if name == "and" else a.mask | b.mask
    if b.number is not None or not a.mask & b.mask:
        shared = masked(a, b.mask).form
    elif a.form == b.form:
        shared = a.form
    else:
        atom = Atom(0, mask)
        result = atom.form
        limits = (a.form, b.form) if name == "and" else (a.form + b.form,)
        floors = (result - a.form, result - b.form) if name == "or" else ()
        atom.define(*(limit - result for limit in limits), *floors)
        return Byte(result, mask)
    if name == "and":
        return byte(shared, mask)
    total = (a.form + b.form).plus(-1 if name == "or" else -2, shared)
    return byte(named(total, mask) if shared.terms else total, mask)


def product(a: Form, b: Form, low: int, high: int) -> Form:
    """It is known to lie between those two."""
    if a.terms and b.terms:
        return Product(a, b, low, high).form
    return a * b.constant if a.terms else b * a.constant
