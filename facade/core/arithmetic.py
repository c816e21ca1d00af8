"""The one defined result of each integer operation."""

import operator
from collections.abc import Callable

from facade.core.types import Int

NULL_PAGE = 256  # `within` takes an address below this for null

COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
NEGATED = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
SHIFTS = ("<<", ">>", "rotate")


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda a, b: a - b * _quotient(a, b),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}


def shift_count(count: int, type: Int) -> int:
    """A negative or oversized count shifts every bit out."""
    return count if 0 <= count < type.bits else type.bits


def evaluate(method: str, type: Int, a: int, b: int) -> int:
    """`a method b`, where a has `type`. Raises ZeroDivisionError where the card traps."""
    if method in COMPARISONS:
        return int(COMPARISONS[method](a, b))
    if method == "<<":
        return type.wrap(a << shift_count(b, type))
    if method == ">>":
        return a >> shift_count(b, type)
    if method == "rotate":
        bits, count = a % (1 << type.bits), b % type.bits
        return type.wrap(bits << count | bits >> type.bits - count)
    return type.wrap(OPERATORS[method](a, b))
