"""Linear arithmetic over unknown integers, with a fixed amount of work for each question."""

from collections.abc import Mapping

from immutables import Map

from facade.core.types import Range

_FACTS_PER_ATOM, _FACTS_PER_FORM = 10, 20


class Atom:
    """An unknown integer. It never changes, so nothing that is learnt of it goes stale."""

    __slots__ = ("range", "test")

    def __init__(self, range: Range, test: "tuple[str, Form] | None" = None) -> None:
        self.range = range
        self.test = test  # for a comparison's result: it is 1 just if `form operator 0`


class Form:
    """A sum of multiples of atoms, and a constant."""

    __slots__ = ("constant", "terms")

    def __init__(self, constant: int, terms: Mapping[Atom, int] = {}) -> None:
        self.constant, self.terms = constant, terms

    @staticmethod
    def unknown(range: Range, test: "tuple[str, Form] | None" = None) -> "Form":
        return Form(range.low) if range.low == range.high else Form(0, {Atom(range, test): 1})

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

    def __mul__(self, factor: int) -> "Form":
        if factor in (0, 1):
            return self if factor else Form(0)
        return Form(self.constant * factor, {a: c * factor for a, c in self.terms.items()})

    def __neg__(self) -> "Form":
        return Form(-self.constant, {a: -c for a, c in self.terms.items()})

    def as_test(self) -> "tuple[str, Form]":
        """How some form compares with 0 just if this one is not zero."""
        is_atom = self.constant == 0 and list(self.terms.values()) == [1]
        return (is_atom and next(iter(self.terms)).test) or ("!=", self)


class Knowledge:
    """Narrowed ranges of atoms, and forms that are not negative, filed under their atoms.

    The maps are persistent, so a branch costs the same however much is known.
    """

    __slots__ = ("facts", "is_absurd", "ranges")

    def __init__(self) -> None:
        self.ranges: Map[Atom, Range] = Map()
        self.facts: Map[Atom, tuple[Form, ...]] = Map()
        self.is_absurd = False  # no run gets here

    def copy(self) -> "Knowledge":
        other = Knowledge()
        other.ranges, other.facts, other.is_absurd = self.ranges, self.facts, self.is_absurd
        return other

    def least(self, form: Form, depth: int = 1) -> int:
        """A lower bound: by ranges, after taking away up to `depth` facts that cancel an atom."""
        plain, terms, ranges = form.constant, form.terms, self.ranges
        for atom, coefficient in terms.items():
            plain += coefficient * ranges.get(atom, atom.range)[coefficient < 0]
        if depth == 0 or not self.facts:
            return plain
        cancelling = [  # the facts in which an atom has the same sign, with its size in each
            (fact, abs(fact.terms[atom]), abs(coefficient))
            for atom, coefficient in terms.items()
            for fact in self.facts.get(atom, ())
            if (fact.terms[atom] > 0) == (coefficient > 0)
        ]
        best = plain
        for fact, scale, factor in dict.fromkeys(cancelling[:_FACTS_PER_FORM]):
            # Since fact >= 0, scale * form >= rest, which differs only in the fact's atoms.
            rest, count = scale * plain - factor * fact.constant, 0
            for atom, coefficient in fact.terms.items():
                old, ends = scale * terms.get(atom, 0), ranges.get(atom, atom.range)
                new = old - factor * coefficient
                rest += new * ends[new < 0] - old * ends[old < 0]
                count += (new != 0) - (old != 0)
            if count <= 1:
                if depth > 1:
                    rest = self.least((form * scale).plus(-factor, fact), depth - 1)
                best = max(best, -(-rest // scale))
        return best

    def range(self, form: Form, depth: int = 1) -> Range:
        low = high = form.constant
        for atom, coefficient in form.terms.items():
            if depth and atom in self.facts:
                return Range(self.least(form, depth), -self.least(-form, depth))
            ends = self.ranges.get(atom, atom.range)
            low += coefficient * ends[coefficient < 0]
            high += coefficient * ends[coefficient > 0]
        return Range(low, high)

    def proves(self, form: Form) -> bool:
        """Whether form >= 0."""
        return self.least(form, 0) >= 0 or self.least(form, 1) >= 0 or self.least(form, 2) >= 0

    def record(self, form: Form) -> None:
        """Takes form >= 0 as a fact, and draws no conclusion yet."""
        for atom in form.terms:
            newest = (form, *self.facts.get(atom, ()))[:_FACTS_PER_ATOM]
            self.facts = self.facts.set(atom, newest)

    def assume(self, form: Form) -> None:
        """Takes form >= 0 as a fact."""
        if self.least(-form) > 0:
            self.is_absurd = True
            return
        for atom, coefficient in form.terms.items():
            others = Form(form.constant, {a: c for a, c in form.terms.items() if a is not atom})
            slack = -self.least(-others) // abs(coefficient)
            low, high = self.ranges.get(atom, atom.range)
            low, high = (max(low, -slack), high) if coefficient > 0 else (low, min(high, slack))
            self.ranges = self.ranges.set(atom, Range(low, high))
            self.is_absurd |= low > high
        if len(form.terms) > 1:
            self.record(form)

    def assume_test(self, operator: str, form: Form) -> None:
        """Takes `form operator 0` as a fact."""
        if operator == "!=":
            if self.least(form, 2) >= 0:
                self.assume(form - 1)
            elif self.least(-form, 2) >= 0:
                self.assume(-form - 1)
        if operator in (">", ">=", "=="):
            self.assume(form - 1 if operator == ">" else form)
        if operator in ("<", "<=", "=="):
            self.assume(-form - 1 if operator == "<" else -form)
