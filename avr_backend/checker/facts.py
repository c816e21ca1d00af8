"""What is known on a path, and what follows from it, by Fourier-Motzkin elimination.

A fact is a form that is not negative, filed under its newest atom. So a proof takes atoms away from
the newest to the oldest, and ends. Each question has a fixed amount of work.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from immutables import Map

from avr_backend.checker.forms import Atom, Form, Named, Product, Quotient, serial_of

_FACTS_PER_SIDE = 12
_STEPS_TO_ASSUME = 40
_STEPS_TO_BOUND = 40
_STEPS_TO_PROVE = 200
_DEPTHS = (1, 2, 5)  # how many facts of the path a proof may use
_WRAPS = 6
_UNREACHED = 1 << 256


class _Known(NamedTuple):
    """Of one atom."""

    low: int
    high: int
    below: tuple[Form, ...]  # the facts that bound it from below
    above: tuple[Form, ...]


class Facts:
    """Those of its parent, and one more. Nothing is worked out until there is a question."""

    __slots__ = (
        "_absurd",
        "_known",
        "_new",
        "_simple",
        "_steps",
        "_values",
        "_wraps",
        "depth",
        "parent",
    )

    def __init__(self, parent: "Facts | None" = None, new: Form | None = None) -> None:
        self.parent, self._new = parent, new
        self.depth: int = parent.depth + 1 if parent else 0
        self._known: Map[Atom, _Known] = Map()
        self._wraps: tuple[Quotient, ...] = ()  # the latest quotients whose remainders are bounded
        self._absurd = False
        self._simple: dict[Atom, Form] = {}
        self._values: dict[Atom, Form] = {}  # of named forms, simplified
        self._steps = 0

    def given(self, form: Form) -> "Facts":
        return self if form.range()[0] >= 0 else Facts(self, form)

    def common(self, other: "Facts") -> "Facts":
        a, b = self, other
        while a is not b:
            a, b = (a, b) if a.depth >= b.depth else (b, a)
            assert a.parent is not None
            a = a.parent
        return a

    @property
    def is_absurd(self) -> bool:
        """Whether no run can get here."""
        self._settle()
        return self._absurd

    def proves(self, form: Form) -> bool:
        """Whether form >= 0."""
        if form.range()[0] >= 0 or self.is_absurd:
            return True
        for depth, goal in itertools.product(_DEPTHS, dict.fromkeys((self.simplified(form), form))):
            self._steps = _STEPS_TO_PROVE
            if self._least(goal, 0, depth) >= 0:
                return True
        return self.given(-1 - form).is_absurd

    def are_equal(self, a: Form, b: Form) -> bool:
        return a == b or self.range(self.simplified(a - b)) == (0, 0) or self._absurd

    def range(self, form: Form) -> tuple[int, int]:
        self._settle()
        low, high = -_UNREACHED, _UNREACHED
        for depth in _DEPTHS[:2]:
            self._steps = _STEPS_TO_BOUND
            low = max(low, self._least(form, high, depth))
            self._steps = _STEPS_TO_BOUND
            high = min(high, -self._least(-form, -low, depth))
        return low, high

    def least_by_ranges(self, form: Form) -> int:
        self._settle()
        return self._by_ranges(form)

    def simplified(self, form: Form) -> Form:
        """The same number, without the atoms whose values are known here."""
        self._settle()
        result, names = form, []
        for atom, coefficient in form.terms.items():
            if (simple := self._simple.get(atom)) is None:
                self._simple[atom] = atom.form  # in case the search comes back to it
                simple = self._simple[atom] = self._simplify(atom)
            if atom not in simple.terms:
                result = result.plus(coefficient, simple - atom.form)
            elif isinstance(atom, Named):
                names.append((self._values.get(atom, atom.value) - atom.form) * coefficient)
        # A name gives way to its value where that leaves fewer quotients.
        for change in (sum(names, Form(0)), *names) if names else ():
            if _complexity(result + change) < _complexity(result):
                return self.simplified(result + change)
        return result

    def wrapped(self, form: Form, modulus: int) -> Form:
        """The remainder."""
        for _ in range(2):
            terms = {atom: factor for atom, factor in form.terms.items() if factor % modulus}
            form = self.simplified(Form(form.constant, terms))
        low, high = form.range()
        if low // modulus != high // modulus:
            low, high = self.range(form)
        if low // modulus == high // modulus:
            return form - low // modulus * modulus
        return self.simplified(form % modulus)

    def _simplify(self, atom: Atom) -> Form:
        low, high = self._of(atom)[:2]
        if low < high and isinstance(atom, Quotient):
            dividend = self.simplified(atom.dividend)
            if dividend != atom.dividend:
                return self.simplified(dividend // atom.divisor)
            if form := self._by_earlier_wrap(atom):
                return form
            low, high = self._narrow(atom, *(end // atom.divisor for end in self.range(dividend)))
        elif isinstance(atom, Named):
            value = self._values[atom] = self.simplified(atom.value)
            low, high = (
                self._narrow(atom, *self.range(value))
                if value != atom.value or self.depth
                else (low, high)
            )
        elif isinstance(atom, Product):
            a, b = (self.range(self.simplified(factor)) for factor in atom.factors)
            corners = [x * y for x in a for y in b]
            low, high = self._narrow(atom, min(corners), max(corners))
        return Form(low) if low >= high and atom.meaning is None else atom.form

    def _by_earlier_wrap(self, atom: Quotient) -> Form | None:
        """A sum wraps as often as an earlier one, if that has been tested and they are close."""
        for wrap in self._wraps if atom not in self._wraps else ():
            if (sign := atom.likeness(wrap)) and wrap.divisor % atom.divisor == 0:
                low, high = self.range(atom.dividend.plus(-sign * wrap.divisor, wrap.form))
                if low // atom.divisor == high // atom.divisor:
                    return (
                        self.simplified(wrap.form) * (sign * wrap.divisor // atom.divisor)
                        + low // atom.divisor
                    )
        return None

    def _of(self, atom: Atom) -> _Known:
        if known := self._known.get(atom):
            return known
        if not atom.facts:
            return _Known(atom.low, atom.high, (), ())
        below = tuple(fact for fact in atom.facts if fact.terms[atom] > 0)
        return _Known(atom.low, atom.high, below, tuple(f for f in atom.facts if f.terms[atom] < 0))

    def _narrow(self, atom: Atom, low: int, high: int) -> tuple[int, int]:
        old = self._of(atom)
        low, high = max(low, old.low), min(high, old.high)
        self._known = self._known.set(atom, _Known(low, high, old.below, old.above))
        return low, high

    def _by_ranges(self, form: Form) -> int:
        least, find = form.constant, self._known.get
        for atom, coefficient in form.terms.items():
            ends = find(atom) or atom
            least += coefficient * (ends.low if coefficient > 0 else ends.high)
        return least

    def _least(self, form: Form, enough: int, depth: int) -> int:
        """A lower bound. The search ends at one that is high enough."""
        best = self._by_ranges(form)
        if best >= enough or self._steps <= 0 or not form.terms:
            return best
        if (common := math.gcd(*form.terms.values())) > 1:
            odd = form.constant % common
            return (
                self._least(form.lowered(common), -((odd - enough) // common), depth) * common + odd
            )
        terms, constant = dict(form.terms), form.constant
        for atom in sorted(terms, key=serial_of, reverse=True):
            coefficient, known = terms[atom], self._of(atom)
            facts = known.below if coefficient > 0 else known.above
            usable = (
                facts
                if depth
                else [fact for fact in atom.facts if fact.terms[atom] * coefficient > 0]
            )
            for rest, scale, fact in (
                _eliminated(Form(constant, terms), atom, usable) if usable else ()
            ):
                self._steps -= 1
                best = max(
                    best,
                    -(
                        -self._least(
                            rest,
                            (enough - 1) * scale + 1,
                            depth - all(fact is not own for own in atom.facts),
                        )
                        // scale
                    ),
                )
                if best >= enough:
                    return best
            constant += terms.pop(atom) * (known.low if coefficient > 0 else known.high)
        return best

    def _settle(self) -> None:
        waiting, facts = [], self
        while facts._new is not None and facts.parent is not None:
            waiting.append((facts, facts.parent, facts._new))
            facts = facts.parent
        for facts, parent, new in reversed(waiting):
            # A test of a word is one of its high byte, less the borrow of the rest.
            forms = [parent.simplified(new)]
            while nested := forms[-1].unnested():
                forms.append(parent.simplified(nested[0]))
            wraps = [(a, c) for a, c in forms[-1].terms.items() if isinstance(a, Quotient)]
            wraps = [(atom, factor) for atom, factor in wraps if factor % atom.divisor == 0]
            for atom, factor in wraps:
                most = parent.range(forms[-1].plus(-factor, atom.form))[1]
                forms.insert(0, atom.form * factor + most)
            facts._new, facts._known, facts._absurd = None, parent._known, parent._absurd
            facts._wraps = (*(atom for atom, _ in wraps), *parent._wraps)[:_WRAPS]
            for form in reversed(forms):
                facts._steps = _STEPS_TO_ASSUME
                facts._assume(form)
            for (atom, _), earlier in itertools.product(wraps, parent._wraps):
                if atom.divisor == earlier.divisor and (sign := atom.likeness(earlier)):
                    low, high = facts.range(difference := atom.form.plus(-sign, earlier.form))
                    for form in (difference - low, high - difference) if low == high else ():
                        facts._steps = _STEPS_TO_ASSUME
                        facts._assume(form)

    def _assume(self, form: Form) -> None:
        """Files it, and all that follows from it and the opposite bounds of its newest atom."""
        self._steps -= 1
        if self._steps < 0 or self._absurd or self._by_ranges(form) >= 0:
            return
        form = form.lowered(math.gcd(*form.terms.values()) or 1)
        if (slack := -self._by_ranges(-form)) < 0:
            self._absurd = True
            return
        atom = form.newest()
        coefficient, known = form.terms[atom], self._of(atom)
        same, opposite = (known.below, known.above)[:: 1 if coefficient > 0 else -1]
        if len(form.terms) == 1:
            end = -form.constant * coefficient
            self._narrow(atom, *((end, known.high) if coefficient > 0 else (known.low, end)))
        elif any(old.terms == form.terms and old.constant <= form.constant for old in same):
            return
        else:
            others = [old for old in same if old.terms != form.terms]
            same = (form, *others[: _FACTS_PER_SIDE - 2], *others[_FACTS_PER_SIDE - 2 :][-1:])
            sides = (same, opposite) if coefficient > 0 else (opposite, same)
            self._known = self._known.set(atom, _Known(known.low, known.high, *sides))
            ends = [(other, factor, self._of(other)) for other, factor in form.terms.items()]
            for other, factor, (low, high, _, _) in ends:
                if (distance := slack // abs(factor)) < high - low:
                    is_lower = factor > 0
                    bound = (
                        other.form - (high - distance) if is_lower else low + distance - other.form
                    )
                    self._assume(bound)
            end = self._of(atom).high if coefficient > 0 else self._of(atom).low
            self._assume(form.plus(-coefficient, atom.form) + coefficient * end)
        for fact in opposite:
            self._assume((form * abs(fact.terms[atom])).plus(abs(coefficient), fact))


def _complexity(form: Form) -> int:
    return sum(isinstance(atom, Quotient | Named) for atom in form.terms)


def _eliminated(form: Form, atom: Atom, facts: Sequence[Form]) -> list[tuple[Form, int, Form]]:
    """For each fact, a form without the atom that is at most so many times this one."""
    choices = []
    for fact in facts:
        scale = abs(fact.terms[atom])
        scaled = form if scale == 1 else form * scale
        choices.append((scaled.plus(-abs(form.terms[atom]), fact), scale, fact))
    return sorted(choices, key=lambda choice: len(choice[0].terms))
