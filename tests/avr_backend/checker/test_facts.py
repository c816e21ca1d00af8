"""Whatever the checker concludes on a path holds in a run that takes that path."""

import operator
import random

import pytest

from avr_backend.checker import arithmetic
from avr_backend.checker.facts import Facts
from avr_backend.checker.forms import unknown
from tests.avr_backend.checker.valuations import Valuation

_EDGES = (0, 1, 2, 7, 8, 127, 128, 254, 255)
_BITWISE = {"and": operator.and_, "or": operator.or_, "eor": operator.xor}


class Path:
    """Random arithmetic on bytes, with their true values beside them, and tests that they pass."""

    def __init__(self, seed):
        self.rng, self.values, self.facts = random.Random(seed), Valuation(), Facts()
        self.words = [self._input() for _ in range(3)]

    def _number(self):
        return self.rng.choice([self.rng.choice(_EDGES), self.rng.randrange(256)])

    def _input(self):
        number = self._number() + 256 * self.rng.choice([0, 0, 2, self._number()])
        if self.rng.random() < 0.5:
            return self._checked([arithmetic.any_byte(), arithmetic.any_byte()], number)
        low, high = (self.rng.choice([0, 3, 300, 0xFFFF]) for _ in range(2))
        form = unknown(max(number - low, 0), min(number + high, 0xFFFF))
        assert self.values.agrees(form, number)
        return self._checked(arithmetic.split(form, 2), number)

    def _checked(self, word, number):
        for index, byte in enumerate(word):
            assert self.values.agrees_on_byte(byte, number >> 8 * index & 0xFF)
        return word

    def _value(self, word):
        return self.values.of(arithmetic.word(word))

    def _operand(self):
        if self.rng.random() < 0.3:
            near = self._value(self.rng.choice(self.words)) + self.rng.randint(-2, 2)
            number = self.rng.choice([near % 0x10000, self._number()])
            return [arithmetic.NUMBERS[byte] for byte in number.to_bytes(2, "little")]
        low, high = self.rng.choice(self.words[-4:])
        return self.rng.choice([[low, high]] * 3 + [[low, arithmetic.NUMBERS[0]], [high, low]])

    def _chain(self, step, sign, a, b):
        low, carry = step(a[0], b[0])
        exact = self._value(a[:1]) + sign * self._value(b[:1])
        assert self.values.agrees_on_byte(carry, abs(exact >> 8))
        high, carry = step(a[1], b[1], carry)
        exact = self._value(a) + sign * self._value(b)
        assert self.values.agrees_on_byte(carry, abs(exact >> 16))
        return self._checked([low, high], exact), carry

    def compute(self):
        a, b, choice = self._operand(), self._operand(), self.rng.randrange(7)
        x, y = self._value(a), self._value(b)
        if choice < 2:
            result, _ = self._chain(arithmetic.add, 1, a, self.rng.choice([a, b, b]))
        elif choice < 4:
            result, _ = self._chain(arithmetic.subtract, -1, a, b)
        elif choice == 4:
            name = self.rng.choice(list(_BITWISE))
            bytes_ = [arithmetic.bitwise(name, *pair) for pair in zip(a, b, strict=True)]
            result = self._checked(bytes_, _BITWISE[name](x, y))
        elif choice == 5:
            count = self.rng.randrange(8)
            bytes_ = [arithmetic.shifted(a[0], count), arithmetic.bit(a[1], count)]
            result = self._checked(bytes_, (x & 0xFF) >> count | x >> count & 0x100)
        else:
            form = arithmetic.product(a[0].form, b[0].form, 0, 255 * 255)
            result = self._checked(arithmetic.split(form, 2), (x & 0xFF) * (y & 0xFF))
        self.words.append(result)

    def branch(self):
        difference, borrow = self._chain(arithmetic.subtract, -1, self._operand(), self._operand())
        flag = self.rng.choice([borrow, borrow, arithmetic.bit(difference[1], 7)]).form
        flag = self.rng.choice([flag, flag, flag, arithmetic.word(difference)])
        self.facts = self.facts.given(flag - 1 if self.values.of(flag) else -flag)

    def ask(self):
        a, b = (arithmetic.word(self._operand()) for _ in range(2))
        form = self.rng.choice([a, a - b, a + b, a * 2 - b, arithmetic.signed(a, 2) - b, a % 7])
        value = self.values.of(form)
        low, high = self.facts.range(form)
        assert not self.facts.is_absurd
        assert low <= value <= high
        assert self.values.of(self.facts.simplified(form)) == value
        assert not self.facts.proves(form - (value + 1))
        assert not self.facts.proves(value - 1 - form)
        return (low, high) != form.range()


def walk(seed):
    """Gives how many of its questions the facts had a say in."""
    path, narrowed = Path(seed), 0
    for _ in range(8):
        path.rng.choice([path.compute, path.branch])()
        narrowed += path.ask()
    return narrowed


@pytest.mark.parametrize("first", [0, 1000])
def test_nothing_false_is_proved(first):
    assert sum(map(walk, range(first, first + 60))) > 60
