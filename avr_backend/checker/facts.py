"""What is known on a path, and what follows from it, by Fourier-Motzkin elimination.

A fact is a form that is not negative, filed under its newest atom. So a proof takes atoms away from
the newest to the oldest, and ends. Each question has a fixed amount of work.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

from immutables import Map

from avr_backend.checker.forms import Atom, Bounds, Form, Named, Product, Quotient, serial_of

_FACTS_PER_SIDE = 12
_STEPS_TO_ASSUME = 40
_STEPS_TO_BOUND = 40
_STEPS_TO_PROVE = 200
_DEPTHS = (1, 2, 5)  # how many facts of the path a proof may use
_WRAPS_KEPT, _WRAPS_TRIED = 40, 4
_UNREACHED = 1 << 256


class Facts:
    """Those of its parent, and one more. Nothing is worked out until there is a question."""

    def __init__(self, parent: "Facts | None" = None, new: Form | None = None) -> None:
        self.parent, self._new = parent, new
        self.depth: int = parent.depth + 1 if parent else 0
        self._known: Map[Atom, Bounds] = Map()
        self._wraps: tuple[Quotient, ...] = ()  # the latest quotients whose remainders are bounded
        self._tried: Map[Atom, object] = Map()  # all that was known as each was last looked into
        self._absurd = False
        self._simple: dict[Atom, Form] = {}
        self._values: dict[Atom, Form] = {}  # of named forms, simplified
        self._steps = 0
        self._may_go_deeper = False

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

    def divides(self, factor: int, form: Form) -> bool:
        if form.is_multiple_of(factor) or self.is_absurd:
            return True
        low, high = self.range(form)
        return low == high and low % factor == 0

    def range(self, form: Form) -> tuple[int, int]:
        low = self.least(form)
        return low, -self.least(-form, -low)

    def least(self, form: Form, enough: int = _UNREACHED, depth: int = 2) -> int:
        """A lower bound. The search ends at one that is high enough."""
        self._settle()
        best, self._may_go_deeper = self._by_ranges(form), True
        for level in range(1, depth + 1):
            if best < enough and self._may_go_deeper:
                self._steps, self._may_go_deeper = _STEPS_TO_BOUND, False
                best = max(best, self._least(form, enough, level))
        return best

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
        for is_first in (True, False):
            terms = {atom: factor for atom, factor in form.terms.items() if factor % modulus}
            if is_first or terms != form.terms:
                form = self.simplified(Form(form.constant, terms))
                low, high = self._quotients(form, modulus)
                if low >= high:
                    return form - low * modulus
        return self.simplified(form % modulus)

    def _quotients(self, form: Form, divisor: int) -> tuple[int, int]:
        """Their range. Each search ends as soon as just one is left."""
        low = self.least(form, -self._by_ranges(-form) // divisor * divisor) // divisor
        return low, -self.least(-form, 1 - (low + 1) * divisor) // divisor

    def _simplify(self, atom: Atom) -> Form:
        low, high, _, _ = self._of(atom)
        if low < high and isinstance(atom, Quotient):
            dividend = self.simplified(atom.dividend)
            if dividend != atom.dividend:
                return self.simplified(dividend // atom.divisor)
            grounds = [*map(self._of, dividend.terms), *self._wraps_like(atom)]
            if grounds == self._tried.get(atom):
                return atom.form
            if form := self._by_earlier_wrap(atom):
                return form
            self._tried = self._tried.set(atom, grounds)
            low, high = self._narrow(atom, *self._quotients(dividend, atom.divisor))
        elif isinstance(atom, Named):
            value = self._values[atom] = self.simplified(atom.value)
            if value != atom.value or self.depth:
                low, high = self._narrow(atom, *self.range(value))
        elif isinstance(atom, Product):
            a, b = (self.range(self.simplified(factor)) for factor in atom.factors)
            corners = [x * y for x in a for y in b]
            low, high = self._narrow(atom, min(corners), max(corners))
        return Form(low) if low >= high and atom.meaning is None else atom.form

    def _by_earlier_wrap(self, atom: Quotient) -> Form | None:
        """A sum wraps as often as an earlier one, if that has been tested and they are close."""
        for wrap, times in self._wraps_like(atom) if atom not in self._wraps else ():
            rest = atom.dividend.plus(-times * wrap.divisor, wrap.form)
            low, high = self._quotients(rest, atom.divisor)
            if low >= high:
                return self.simplified(wrap.form) * (times * wrap.divisor // atom.divisor) + low
        return None

    def _wraps_like(self, atom: Quotient) -> Iterator[tuple[Quotient, int]]:
        wider = (wrap for wrap in self._wraps if wrap.divisor % atom.divisor == 0)
        alike = ((wrap, times) for wrap in wider if (times := atom.likeness(wrap)))
        return itertools.islice(alike, _WRAPS_TRIED)

    def _of(self, atom: Atom) -> Bounds:
        return self._known.get(atom) or atom.bounds

    def _narrow(self, atom: Atom, low: int, high: int) -> tuple[int, int]:
        old = self._of(atom)
        low, high = max(low, old.low), min(high, old.high)
        self._known = self._known.set(atom, Bounds(low, high, old.below, old.above))
        return low, high

    def _by_ranges(self, form: Form) -> int:
        least, find = form.constant, self._known.get
        for atom, coefficient in form.terms.items():
            ends = find(atom) or atom
            least += coefficient * (ends.low if coefficient > 0 else ends.high)
        return least

    def _least(self, form: Form, enough: int, depth: int) -> int:
        """The facts that an atom was made with take nothing from the depth."""
        best = self._by_ranges(form)
        if best >= enough or self._steps <= 0 or not form.terms:
            return best
        if (common := math.gcd(*form.terms.values())) > 1:
            odd = form.constant % common
            lowered = self._least(form.lowered(common), -((odd - enough) // common), depth)
            return lowered * common + odd
        terms, constant = dict(form.terms), form.constant
        for atom in sorted(terms, key=serial_of, reverse=True):
            known, is_added = self._of(atom), terms[atom] > 0
            own = atom.bounds.below if is_added else atom.bounds.above
            facts = known.below if is_added else known.above
            self._may_go_deeper |= not depth and facts != own
            if self._steps > 0 and (usable := facts if depth else own):
                for rest, scale, fact in _eliminated(Form(constant, terms), atom, usable):
                    self._steps -= 1
                    scaled = self._least(rest, (enough - 1) * scale + 1, depth - (fact not in own))
                    if (best := max(best, -(-scaled // scale))) >= enough:
                        return best
            constant += terms.pop(atom) * (known.low if is_added else known.high)
        return best

    def _settle(self) -> None:
        waiting, facts = [], self
        while facts._new is not None and facts.parent is not None:
            waiting.append((facts, facts.parent, facts._new))
            facts = facts.parent
        for facts, parent, new in reversed(waiting):
            facts._extend(parent, new)

    def _extend(self, parent: "Facts", new: Form) -> None:
        # A test of a word is one of its high byte, less the borrow of the rest.
        forms = [parent.simplified(new)]
        while nested := forms[-1].unnested():
            forms.append(parent.simplified(nested[0]))
        terms = forms[-1].terms
        wraps = [a for a in terms if isinstance(a, Quotient) and terms[a] % a.divisor == 0]
        for atom in wraps:
            part = atom.form * terms[atom]
            forms.insert(0, part - parent.least(part - forms[-1]))
        self._new, self._known, self._absurd = None, parent._known, parent._absurd
        self._wraps, self._tried = (*wraps, *parent._wraps)[:_WRAPS_KEPT], parent._tried
        self._assume_each(*reversed(forms), new)
        for atom in wraps:
            for earlier, times in parent._wraps_like(atom):
                times *= earlier.divisor // atom.divisor
                low, high = self.range(difference := atom.form.plus(-times, earlier.form))
                if low == high:
                    self._assume_each(difference - low, high - difference)

    def _assume_each(self, *forms: Form) -> None:
        for form in forms:
            self._steps = _STEPS_TO_ASSUME
            self._assume(form)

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
        coefficient, (low, high, below, above) = form.terms[atom], self._of(atom)
        same, opposite = (below, above) if coefficient > 0 else (above, below)
        if len(form.terms) == 1:
            end = -form.constant * coefficient
            self._narrow(atom, *((end, high) if coefficient > 0 else (low, end)))
        elif any(old.terms == form.terms and old.constant <= form.constant for old in same):
            return
        else:
            others = [old for old in same if old.terms != form.terms]
            same = (form, *others[: _FACTS_PER_SIDE - 2], *others[_FACTS_PER_SIDE - 2 :][-1:])
            sides = (same, opposite) if coefficient > 0 else (opposite, same)
            self._known = self._known.set(atom, Bounds(low, high, *sides))
            # No term can fall short of its best by more than the slack.
            for other, (low, high, _, _) in [(other, self._of(other)) for other in form.terms]:
                if (distance := slack // abs(factor := form.terms[other])) < high - low:
                    self._assume((other.form - high if factor > 0 else low - other.form) + distance)
            best = self._of(atom).high if coefficient > 0 else self._of(atom).low
            self._assume(form.plus(-coefficient, atom.form) + coefficient * best)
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
