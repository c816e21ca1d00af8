"""The checker's numbers: linear forms over unknown integers, with floor division.

Every result of the processor is such a form, exactly. A carry is a quotient, and so the bytes of a
sum add up to the sum of the words again.
"""

import itertools
import math
import operator
from collections.abc import Mapping
from typing import NamedTuple

_serials = itertools.count()


class Bounds(NamedTuple):
    """Of an atom. A fact is a form that is not negative, in which that atom is the newest."""

    low: int
    high: int
    below: tuple["Form", ...] = ()  # the facts that bound it from below
    above: tuple["Form", ...] = ()


class Atom:
    """An unknown integer."""

    height = 0  # of the tree of atoms that it is made of

    def __init__(self, low: int, high: int, meaning: object = None) -> None:
        self.low, self.high = low, high
        self.meaning = meaning  # what it is the address of, if it is one
        self.serial = next(_serials)
        self.form, self.bounds = Form(0, {self: 1}), Bounds(low, high)
        self.derived: dict[tuple[Form, int], Atom] = {}  # from the forms that it is newest in

    def define(self, *facts: "Form") -> None:
        """They hold on every path."""
        self.height = 1 + max(atom.height for fact in facts for atom in fact.terms)
        below = tuple(fact for fact in facts if fact.terms[self] > 0)
        self.bounds = Bounds(self.low, self.high, below, tuple(f for f in facts if f not in below))


class Quotient(Atom):
    def __init__(self, dividend: "Form", divisor: int) -> None:
        low, high = dividend.range()
        super().__init__(low // divisor, high // divisor)
        self.dividend, self.divisor = dividend, divisor
        self.is_carry = False  # out of a byte, so that it is part of a sum of words
        remainder = dividend.plus(-divisor, self.form)
        self.define(remainder, divisor - 1 - remainder)

    def likeness(self, other: "Quotient") -> int:
        """How many times the other's dividend its own may be, by an atom that they share, or 0."""
        theirs = other.dividend.terms
        terms = (term for term in self.dividend.terms.items() if not term[0].meaning)
        shared = ((coefficient, theirs[atom]) for atom, coefficient in terms if atom in theirs)
        return next((a // b if a % b == 0 else 1 if a * b > 0 else -1 for a, b in shared), 0)


class Named(Atom):
    """A form whose terms cancel, so that its range cannot be told from theirs."""

    def __init__(self, value: "Form", high: int) -> None:
        super().__init__(0, high)
        self.value = value
        self.define(value - self.form, self.form - value)


class Product(Atom):
    def __init__(self, a: "Form", b: "Form", low: int, high: int) -> None:
        super().__init__(low, high)
        self.factors, self.height = (a, b), 1 + max(atom.height for atom in (*a.terms, *b.terms))


class Form:
    __slots__ = ("constant", "terms")

    def __init__(self, constant: int, terms: Mapping[Atom, int] = {}) -> None:
        self.constant = constant
        self.terms = terms

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Form):
            return NotImplemented
        return self.constant == other.constant and self.terms == other.terms

    def __hash__(self) -> int:
        return hash((self.constant, frozenset(self.terms.items())))

    def plus(self, factor: int, other: "Form") -> "Form":
        terms = dict(self.terms)
        for atom, coefficient in other.terms.items():
            if total := terms.get(atom, 0) + factor * coefficient:
                terms[atom] = total
            else:
                terms.pop(atom, None)
        return Form(self.constant + factor * other.constant, terms)

    def __add__(self, other: "Form | int") -> "Form":
        if isinstance(other, int):
            return Form(self.constant + other, self.terms)
        return self.plus(1, other)

    def __sub__(self, other: "Form | int") -> "Form":
        return self + -other if isinstance(other, int) else self.plus(-1, other)

    def __rsub__(self, number: int) -> "Form":
        return Form(number).plus(-1, self)

    def __mul__(self, factor: int) -> "Form":
        terms = {atom: coefficient * factor for atom, coefficient in self.terms.items() if factor}
        return Form(self.constant * factor, terms)

    def __neg__(self) -> "Form":
        return self * -1

    def __floordiv__(self, divisor: int) -> "Form":
        """Equal quotients are one atom, as far as a few rules can tell."""
        low, high = self.range()
        if low // divisor == high // divisor:
            return Form(low // divisor)
        whole, rest = {}, {}
        for atom, coefficient in self.terms.items():
            # A coefficient that is close to the divisor stands for a negative one.
            is_large = 8 * abs(coefficient) > 7 * divisor
            if multiple := is_large * ((coefficient + divisor // 2) // divisor):
                whole[atom] = multiple
            if coefficient != multiple * divisor:
                rest[atom] = coefficient - multiple * divisor
        outer = Form(self.constant // divisor, whole)
        if not rest:
            return outer
        common = math.gcd(divisor, *rest.values())
        inner = Form(self.constant % divisor, rest).lowered(common)
        return outer + _quotient(inner, divisor // common, divisor >= 256)

    def __mod__(self, divisor: int) -> "Form":
        return self.plus(-divisor, self // divisor)

    def lowered(self, factor: int) -> "Form":
        """Divided by a common factor of its coefficients, and rounded down."""
        if factor == 1:
            return self
        return Form(self.constant // factor, {a: c // factor for a, c in self.terms.items()})

    def is_multiple_of(self, factor: int) -> bool:
        return math.gcd(self.constant, *self.terms.values()) % factor == 0

    def range(self) -> tuple[int, int]:
        """By the ranges that its atoms were made with."""
        low = high = self.constant
        for atom, coefficient in self.terms.items():
            low += coefficient * (atom.low if coefficient > 0 else atom.high)
            high += coefficient * (atom.high if coefficient > 0 else atom.low)
        return low, high

    def newest(self) -> Atom:
        return max(self.terms, key=serial_of)

    def unnested(self) -> "tuple[Form, int] | None":
        """A form and a divisor whose quotient this is, if a quotient is simply added to it."""
        quotients = (a for a, c in self.terms.items() if abs(c) == 1 and isinstance(a, Quotient))
        if not (added := [atom for atom in quotients if atom.is_carry or len(self.terms) == 1]):
            return None
        atom = max(added, key=serial_of)
        sign = self.terms[atom]
        dividend = atom.dividend if sign > 0 else atom.divisor - 1 - atom.dividend
        return dividend.plus(atom.divisor, self.plus(-sign, atom.form)), atom.divisor


ZERO = Form(0)
serial_of = operator.attrgetter("serial")


def unknown(low: int, high: int, meaning: object = None) -> Form:
    return Form(low) if low == high and meaning is None else Atom(low, high, meaning).form


def named(form: Form, high: int) -> Form:
    """A form that is known to lie from 0 to `high`, as one whose range shows that."""
    least, most = form.range()
    if least >= 0 and most <= high:
        return form
    common, names = math.gcd(form.constant, *form.terms.values()), form.newest().derived
    if (atom := names.get((form, -high))) is None:
        atom = names[form, -high] = Named(form.lowered(common), high // common)
    return atom.form * common


def _quotient(dividend: Form, divisor: int, is_carry: bool) -> Form:
    low, high = dividend.range()
    if low // divisor == high // divisor:
        return Form(low // divisor)
    newest = dividend.newest()
    if len(dividend.terms) == 1 == newest.high - newest.low:  # any function of a bit is linear
        ends = low // divisor, high // divisor
        first, second = ends if dividend.terms[newest] > 0 else ends[::-1]
        return (newest.form - newest.low) * (second - first) + first
    if nested := dividend.unnested():
        return nested[0] // (nested[1] * divisor)
    if (atom := newest.derived.get((dividend, divisor))) is None:
        atom = newest.derived[dividend, divisor] = Quotient(dividend, divisor)
    assert isinstance(atom, Quotient)
    atom.is_carry |= is_carry
    return atom.form
