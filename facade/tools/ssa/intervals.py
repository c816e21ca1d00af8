"""Ranges with a stride, which tell the fields of an array's elements apart."""

import functools
import math
from typing import NamedTuple

from facade.core.types import Int, Range
from facade.operations import DIVISIONS, evaluate, interval

_CEILINGS = (0xFF, 0xFFFF, 0xFFFFFFFF, Int.U64.range.high)
_SIGNED_CEILINGS = (0x7F, 0x7FFF, 0x7FFFFFFF, Int.U64.range.high)
_FLOORS = (0, -1, -0x80, -0x8000, -0x80000000, Int.I64.range.low)


class Interval(NamedTuple):
    """Every `stride`th number from `low` to `high`. A constant has the stride 0.

    `floor` and `ceiling` are no claims. They are the ends that the tests so far would let it grow
    to, and so where to widen it to. Without such a test they equal `low` and `high`.
    """

    low: int
    high: int
    stride: int
    floor: int
    ceiling: int

    @staticmethod
    def of(low: int, high: int, stride: int = 1) -> "Interval":
        return Interval(low, high, stride if low < high else 0, low, high)

    @staticmethod
    @functools.lru_cache(maxsize=1024)
    def exactly(number: int) -> "Interval":
        return Interval(number, number, 0, number, number)

    @property
    def range(self) -> Range:
        return Range(self.low, self.high)

    def covers(self, other: "Interval") -> bool:
        if self.low > other.low or self.high < other.high:
            return False
        return self.stride == math.gcd(self.stride, other.stride, other.low - self.low)

    def join(self, other: "Interval") -> "Interval":
        return Interval(
            min(self.low, other.low),
            max(self.high, other.high),
            math.gcd(self.stride, other.stride, self.low - other.low),
            min(self.floor, other.floor),
            max(self.ceiling, other.ceiling),
        )

    def widened(self, other: "Interval", pressure: int) -> "Interval":
        """The join, with room to grow. With more pressure it goes further."""
        low, high, stride, *_ = self.join(other)
        floor, ceiling = min(other.floor, low), max(other.ceiling, high)
        trusts_tests, is_patient = pressure < 6, pressure < 2
        if high > self.high and not (trusts_tests and (ceiling > high or is_patient)):
            ceiling = next(n for n in (_CEILINGS if low >= 0 else _SIGNED_CEILINGS) if n >= high)
        if low < self.low and not (trusts_tests and (floor < low or is_patient)):
            floor = next(n for n in _FLOORS if n <= low)
        if high > self.high:
            high += (ceiling - high) // stride * stride
        if low < self.low:
            low -= (low - floor) // stride * stride
        return Interval(low, high, stride, floor, ceiling)

    @functools.lru_cache(maxsize=1 << 12)  # noqa: B019 (a value, which holds on to nothing)
    def within(self, low: int, high: int) -> "Interval | None":
        """Its numbers from `low` to `high`, if there are any."""
        step = self.stride or 1
        first = self.low if low <= self.low else low + (self.low - low) % step
        last = self.high if high >= self.high else high - (high - self.high) % step
        if first > last:
            return None
        floor = low if self.floor == self.low else max(self.floor, low)
        ceiling = high if self.ceiling == self.high else min(self.ceiling, high)
        stride = self.stride if first < last else 0
        return Interval(first, last, stride, min(floor, first), max(ceiling, last))

    def where(self, operator: str, other: "Interval") -> "Interval | None":
        """Its numbers that compare so with one of the other's."""
        low, high = other.range if operator == "==" else (self.floor, self.ceiling)
        if operator in ("<", "<="):
            high = other.high - (operator == "<")
        elif operator in (">", ">="):
            low = other.low + (operator == ">")
        elif operator == "!=" and not other.stride:
            if other.low >= self.high:
                high = other.low - 1
            if other.low <= self.low:
                low = other.low + 1
        return self.within(low, high)

    def plus(self, other: "Interval") -> "Interval":
        return Interval(
            self.low + other.low,
            self.high + other.high,
            math.gcd(self.stride, other.stride),
            self.floor + other.floor,
            self.ceiling + other.ceiling,
        )

    def shifted(self, amount: int) -> "Interval":
        low, high, stride, floor, ceiling = self
        return Interval(low + amount, high + amount, stride, floor + amount, ceiling + amount)

    def times(self, factor: int) -> "Interval":
        low, high, stride, floor, ceiling = (part * factor for part in self)
        if factor < 0:
            return Interval(high, low, -stride, ceiling, floor)
        return Interval(low, high, stride, floor, ceiling)

    def wrapped(self, type: Int) -> "Interval":
        least, most = type.range
        if least <= self.floor and self.ceiling <= most:
            return self
        moved = self.shifted(type.wrap(self.low) - self.low)
        if moved.high <= most:
            return moved._replace(floor=max(moved.floor, least), ceiling=min(moved.ceiling, most))
        stride = math.gcd(self.stride, 1 << type.bits)
        low = least + (self.low - least) % stride
        return Interval.of(low, most - (most - low) % stride, stride)


ZERO = Interval.exactly(0)
ANY = {type: Interval.of(*type.range) for type in Int}


@functools.lru_cache(maxsize=1 << 14)
def result_of(method: str, type: Int, *operands: Interval) -> Interval:
    """Of an operation on integers, whose result has that type. The table of operations gives the
    ends. Only what is linear keeps a stride, and room to grow."""
    a, b = operands[0], operands[-1]
    if method == "copy":
        return a.wrapped(type)
    if method == "+":
        return a.plus(b if b.stride else b.wrapped(Int.of(type.size, signed=True))).wrapped(type)
    if method == "-":
        return a.plus(b.times(-1)).wrapped(type)
    if not b.stride and (method == "*" or (method == "<<" and 0 <= b.low < type.bits)):
        return a.times(b.low if method == "*" else 1 << b.low).wrapped(type)
    if not any(item.stride for item in operands) and (b.low or method not in DIVISIONS):
        return Interval.exactly(evaluate(method, type, *(item.low for item in operands)))
    low, high = interval(method, type, *(item.range for item in operands))
    stride = b.low & -b.low if method == "&" and not b.stride and b.low > 0 else 1
    return Interval.of(low, high // stride * stride, stride).wrapped(type)


@functools.lru_cache(maxsize=1024)
def spread(mask: int, count: int, stride: int) -> int:
    """The union of `count` copies of a set of bits, each `stride` above the one before."""
    done = 1
    while done < count:
        more = min(done, count - done)
        mask |= mask << more * stride
        done += more
    return mask


def spread_over(mask: int, distances: Interval) -> int:
    """The set of bits, moved up by each of the distances, none of which is negative."""
    if distances.stride:
        mask = spread(
            mask, (distances.high - distances.low) // distances.stride + 1, distances.stride
        )
    return mask << distances.low
