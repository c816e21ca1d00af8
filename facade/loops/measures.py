"""Sums that may be monotonic in a loop, and the number of iterations that follows if one is."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from facade.core.proof import Claim, Part, Sum, Term
from facade.core.types import Int, Range, RefType, Type
from facade.verifier.linear import Form, Knowledge

_DIVISORS = (2, 4, 8, 10, 16, 256)
_MOST_PAIRED = 5


class Progress(NamedTuple):
    """From an earlier value to a later. The ratios serve only if the earlier is not negative."""

    change: Range = Range(0, 0)
    shrinks: int = 1  # earlier >= shrinks * later, unless this is 0
    grows: int = 1  # later >= grows * earlier, unless this is 0

    @classmethod
    def between(cls, earlier: Form, later: Form, knowledge: Knowledge) -> "Progress":
        difference = later - earlier
        change = knowledge.range(difference, 2)
        shrinks, grows = int(change.high <= 0), int(change.low >= 0)
        if difference.terms:
            for divisor in _DIVISORS:
                if not knowledge.proves(earlier - later * divisor):
                    break
                shrinks = divisor
            grows = 2 if grows and knowledge.proves(later - earlier * 2) else grows
        return cls(change, shrinks, grows)

    def then(self, other: "Progress") -> "Progress":
        change = Range(self.change.low + other.change.low, self.change.high + other.change.high)
        return Progress(change, self.shrinks * other.shrinks, self.grows * other.grows)

    def either(self, other: "Progress") -> "Progress":
        shrinks, grows = min(self.shrinks, other.shrinks), min(self.grows, other.grows)
        return Progress(self.change.union(other.change), shrinks, grows)

    def repeated(self, most: int) -> "Progress":
        """Any number of times up to that, or none."""
        change = Range(min(self.change.low, 0) * most, max(self.change.high, 0) * most)
        return Progress(change, int(change.high <= 0), int(change.low >= 0))


def terms_of(claim: Claim, types: Mapping[str, Type]) -> Iterator[Term]:
    for known in claim.variables:
        if isinstance(types[known.name], Int):
            yield Term(known.name)
        elif isinstance(types[known.name], RefType):
            yield Term(known.name, Part.OFFSET)


def candidates(claim: Claim, types: Mapping[str, Type], assigned: frozenset[str]) -> list[Sum]:
    """Each term that the loop assigns, the gaps between a few, and the sums that it claims."""
    terms = [term for term in terms_of(claim, types) if term.variable in assigned]
    found: list[Sum] = [((1, term),) for term in terms]
    pairs = itertools.permutations(terms, 2) if len(terms) <= _MOST_PAIRED else ()
    found += [((1, a), (-1, b)) for a, b in pairs if types[a.variable] == types[b.variable]]
    loose = (bound.sum for bound in claim.bounds if bound.low != bound.high)
    found += [sum_ for sum_ in loose if any(term.variable in assigned for _, term in sum_)]
    return list(dict.fromkeys(found))


def iterations_by(progress: Progress, first: Range, later: Range) -> Iterator[int]:
    """Bounds on the passes of the head, for a measure with these ranges at the first and others."""
    low, high = progress.change
    if high < 0:
        yield 1 + max(first.high - later.low, 0) // -high
    if low > 0:
        yield 1 + max(later.high - first.low, 0) // low
    if min(first.low, later.low) < 0:
        return
    if progress.shrinks > 1 and (later.low > 0 or high < 0):
        yield _powers_up_to(first.high, progress.shrinks) + (later.low == 0)
    if progress.grows > 1 and (first.low > 0 or low > 0):
        yield _powers_up_to(later.high, progress.grows) + (first.low == 0)


def iterations_modulo(
    moves: Iterable[tuple[int, int]], type: Int, first: Range, later: Range
) -> Iterator[int]:
    """For a variable that each iteration multiplies and adds to, wrapping, by `moves`."""
    (factor, addend), *others = set(moves)
    if not others and factor == 1 and addend % 2 and not later.covers(type.range):
        yield later.high - later.low + 2  # it would take every value before it took one again
    if not others and factor == 1 and addend and first.low == first.high:
        steps = max(later.high - first.low, 0) // addend + 1
        if not later.low <= type.wrap(first.low + steps * addend) <= later.high:
            yield steps  # it would then have a value that it never has at the head
    if not others and factor % 2 == 0 and addend == 0 and not later.covers(Range(0, 0)):
        yield type.bits


def falling_sum(first: int, fall: int, count: int, step: int, most: int) -> int:
    """The steps that fit in each of `count` distances, each shorter than the last, to a limit."""
    distances = range(first, max(first - count * fall, 0), -fall)
    return sum(min(distance // step, most) for distance in distances)


def _powers_up_to(limit: int, base: int) -> int:
    return next(exponent for exponent in itertools.count(1) if base**exponent > limit)
