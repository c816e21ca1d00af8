"""Restates a claim about FAÇADE's variables as one about the registers that hold them.

Much of a variable is in no register: the bounds of most references, and a counter that only a
dropped check has read. What the claim says by way of those is kept, by eliminating them.
"""

import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from avr_backend.checker import claims
from avr_backend.checker.claims import Locations, Sum, end_of
from camille.generator.caution import unbounded
from camille.linker.grants import layout_on_card, on_card
from camille.linker.links import Links
from camille.linker.storage import TAGS
from facade.core import limits
from facade.core.proof import Claim, Known, Part, Place, Term
from facade.core.scope import Scope
from facade.core.types import FunctionType, InstanceType, Int, Kind, Range, RefType, Type
from facade.linking.peers import Peer
from facade.verifier.findings import Facts, RefFacts
from facade.verifier.state import claimed_state

Located = Sequence[int | None]  # each byte of a variable

_MOST_BOUNDS = 64
_ADDRESSES = 0x10000
_IDLE = _ADDRESSES + limits.MAX_OBJECT_SIZE


def owner_of(variable: str) -> str:
    """Beside a reference into a counted instance goes that instance, so that it can be held."""
    return f"{variable} owner"


@dataclass(frozen=True)
class Statement:
    """A claim of a function, with all that is needed to restate it."""

    links: Links
    peer: Peer
    scope: Scope
    claim: Claim
    types: Mapping[str, Type]
    facts: Sequence[Facts]  # of each of the claim's variables
    wanted: Collection[str] | None  # the integers that an address may depend on; None for all
    borrowers: Set[str] = frozenset()

    def without_bounds(self) -> "Statement":
        """For code that has every check."""
        claim = replace(self.claim, bounds=())
        return replace(self, claim=claim, facts=tuple(map(unbounded, self.facts)))

    def restated(
        self, located: Mapping[str, Located], place: Callable[[Place], Sum]
    ) -> claims.Claim:
        return _Translator(self, located, place).run()


def _name(name: str) -> Sum:
    return Sum(0, ((1, name),))


def _plus(total: Sum, factor: int, other: Sum) -> Sum:
    terms = {name: coefficient for coefficient, name in total.terms}
    for coefficient, name in other.terms:
        terms[name] = terms.get(name, 0) + factor * coefficient
    kept = tuple((coefficient, name) for name, coefficient in sorted(terms.items()) if coefficient)
    return Sum(total.constant + factor * other.constant, kept)


def _shifted(total: Sum, amount: int) -> Sum:
    return total._replace(constant=total.constant + amount)


def _low_bytes(located: Located) -> Locations:
    return tuple(itertools.takewhile(lambda at: at is not None, located))  # type: ignore[arg-type]


def _whole(located: Located) -> Locations:
    return found if len(found := _low_bytes(located)) == len(located) else ()


class _Translator:
    def __init__(
        self, statement: Statement, located: Mapping[str, Located], place: Callable[[Place], Sum]
    ) -> None:
        self._statement, self._located, self._place = statement, located, place
        self._instances: list[claims.Instance] = []
        self._references: list[claims.Reference] = []
        self._code: list[claims.Code] = []
        self._words: list[claims.Word] = []
        self._bounds: list[Sum] = []
        self._ghosts: list[str] = []  # the names of what is in no location
        self._values: dict[Term, Sum] = {}

    def run(self) -> claims.Claim:
        statement, groups = self._statement, dict[str, list[tuple[Known, RefFacts]]]()
        leaders, classes = dict[str, str](), dict[str, str]()
        for known, facts in zip(statement.claim.variables, statement.facts, strict=True):
            type = on_card(statement.links, statement.peer, statement.types[known.name])
            located = self._located[known.name]
            if isinstance(facts, RefFacts):
                leader = leaders[known.name] = leaders[known.like] if known.like else known.name
                groups.setdefault(leader, []).append((known, facts))
            elif isinstance(type, Int) and isinstance(facts, Range):
                if statement.wanted is None or known.name in statement.wanted:
                    self._integer(known.name, located, facts)
            elif isinstance(type, InstanceType):
                classes[known.name] = type.name
            elif isinstance(type, FunctionType) and _whole(located):
                self._code.append(claims.Code(type, _whole(located)))
        # Of two variables in the same registers, the checker keeps what it is told of the first.
        for name in sorted(classes, key=self._precision, reverse=True):
            self._instance(name, classes[name])
        for name in sorted(statement.borrowers & leaders.keys()):
            self._instance(owner_of(name), claims.COUNTED)
        for members in groups.values():
            self._reference(members)
        for bound in statement.claim.bounds:
            if not bound.is_range and all(term in self._values for _, term in bound.sum):
                total = Sum()
                for factor, term in bound.sum:
                    total = _plus(total, factor, self._values[term])
                self._between(total, bound.low, bound.high)
        parts = self._instances, self._references, self._code, self._words, self._eliminated()
        return claims.Claim(*map(tuple, parts))  # type: ignore[arg-type]

    def _precision(self, name: str) -> tuple[int, bool]:
        statement, type = self._statement, self._statement.types[name]
        assert isinstance(type, InstanceType)
        own, class_ = statement.scope.own_instance, statement.peer.member(type.name)
        return len(statement.links.peers.lineage(class_)), own is not None and own.name == name

    def _between(self, total: Sum, low: int | None, high: int | None) -> None:
        self._bounds += [] if low is None else [_shifted(total, -low)]
        self._bounds += [] if high is None else [_shifted(-total, high)]

    def _ghost(self, name: str) -> Sum:
        self._ghosts.append(name)
        return _name(name)

    def _word(
        self, name: str, located: Located, origin: Sum, range: Range, stride: int = 1
    ) -> Sum | None:
        """A number in that range from the origin, if its locations are enough to tell it."""
        low, locations = -(-range.low // stride) * stride, _low_bytes(located)
        if not locations or not 0 <= range.high - low < 256 ** len(locations):
            return None
        count = (range.high - low) // stride
        self._words.append(claims.Word(name, locations, _shifted(origin, low), count, stride))
        return _name(name)

    def _integer(self, name: str, located: Located, range: Range) -> None:
        if (value := self._word(name, located, Sum(), range)) is None:
            self._between(value := self._ghost(name), *range)
        self._values[Term(name)] = value

    def _instance(self, name: str, class_: str) -> None:
        own = self._statement.scope.own_instance
        if any(at is not None for at in self._located[name]):
            may_be_null = own is None or own.name != name
            self._instances.append(
                claims.Instance(name, class_, tuple(self._located[name]), may_be_null)
            )

    def _reference(self, members: list[tuple[Known, RefFacts]]) -> None:
        """All that are like the first have its bounds."""
        statement, (leader, facts) = self._statement, members[0]
        name, type = leader.name, statement.types[leader.name]
        assert isinstance(type, RefType)
        layout = statement.scope.symbols.layouts[type.layout]
        stride, own = layout.size if layout.slots else 1, self._located[name]
        base_at, limit_at = _whole(own[2:4]), _whole(own[4:6])
        pointers = (_whole(self._located[known.name][:2]) for known, _ in members)
        pointer = base_at or next(filter(None, pointers), limit_at)
        if facts.kinds is Kind.NONE:
            start = base = limit = Sum()
            self._known_parts(name, start, 0)
            self._word(f"{name} limit", own[4:6], start, Range(0, 0))
        elif not (facts.place or pointer):
            return
        elif facts.place:
            start = base = self._place(facts.place)
            item = statement.scope.object(facts.place.symbol)
            assert item is not None
            is_local = facts.place.symbol in statement.scope.frame
            self._known_parts(name, start, None if is_local else TAGS[item.kind])
            length = facts.length.meet(Range(0, item.size - facts.place.start))
            found = self._word(f"{name} limit", own[4:6], base, length, stride)
            limit = found or self._ghost(f"{name} limit")
            if found is None:
                self._between(_plus(limit, -1, base), *length)
        else:
            start, end = _name(name), _name(end_of(name))
            base = start if base_at else self._ghost(f"{name} base")
            limit = end if limit_at else self._ghost(f"{name} limit")
            self._bounds += [_plus(base, -1, start), _plus(end, -1, limit)]
            most = facts.length.high if facts.length.high < limits.MAX_OBJECT_SIZE else None
            self._between(_plus(limit, -1, base), facts.length.low, most)
            access = max(known.access for known, _ in members)
            named = layout_on_card(statement.peer, type.layout)
            ends = pointer, base_at, limit_at, _whole(own[6:])
            owner = self._owner(members)
            self._references.append(
                claims.Reference(name, named, facts.kinds, access, *ends, owner=owner)
            )
        # Where the base is in no location, the array that the checker finds may start before it.
        slack = 0 if base is start else limits.MAX_OBJECT_SIZE - facts.length.low
        named_before: list[str] = []
        for known, own_facts in members:
            offset, word = own_facts.offset, f"{known.name} address"
            located = self._located[known.name][:2]
            address = self._word(
                word, located, start, Range(offset.low, offset.high + slack), stride
            )
            is_implied = address is not None and not slack
            for other in named_before if address is None and _low_bytes(located) else ():
                distance = self._distance(known.name, other)
                address = address or self._word(
                    word, located, _name(f"{other} address"), distance, stride
                )
            named_before += [known.name] * (address is not None)
            self._values[Term(known.name, Part.OFFSET)] = _plus(
                address or self._ghost(word), -1, base
            )
            self._values[Term(known.name, Part.LENGTH)] = _plus(limit, -1, base)
            if not is_implied and (address or offset != Int.I16.range):
                self._between(self._values[Term(known.name, Part.OFFSET)], *offset)

    def _known_parts(self, name: str, base: Sum, tag: int | None) -> None:
        """A caller that knows no more than the type relies on them."""
        self._word(f"{name} base", self._located[name][2:4], base, Range(0, 0))
        if tag is not None:
            self._word(f"{name} tag", self._located[name][6:], Sum(), Range(tag, tag))

    def _owner(self, members: list[tuple[Known, RefFacts]]) -> str | None:
        borrowers = [known.name for known, _ in members if known.name in self._statement.borrowers]
        return owner_of(borrowers[0]) if borrowers else None

    def _distance(self, name: str, origin: str) -> Range:
        state = claimed_state(self._statement.claim, dict(self._statement.types))
        offsets = [state.term(Term(variable, Part.OFFSET)) for variable in (name, origin)]
        return state.knowledge.range(offsets[0] - offsets[1], 2)

    def _eliminated(self) -> list[Sum]:
        """By Fourier and Motzkin. Of bounds that differ only in their constants, one is kept."""
        bounds = _tightest(self._bounds)
        for ghost in reversed(self._ghosts):
            signs = [
                (sum(c for c, name in bound.terms if name == ghost), bound) for bound in bounds
            ]
            lower, upper = [s for s in signs if s[0] > 0], [s for s in signs if s[0] < 0]
            pairs = [(x, y) for x in lower for y in upper]
            if equal := next(((x, y) for x, y in pairs if x[1] == -y[1]), None):
                pairs = [(equal[0], y) for y in upper] + [(x, equal[1]) for x in lower]
            combined = (_plus(_plus(Sum(), -b, x), a, y) for (a, x), (b, y) in pairs)
            bounds = _tightest([*(bound for sign, bound in signs if not sign), *combined])
        kept: list[Sum] = []
        for bound in bounds:
            differences = (bound, *(_plus(bound, -1, other) for other in kept))
            is_idle = _IDLE < bound.constant < 8 * _ADDRESSES  # the prover has widened it that far
            if not (is_idle or any(map(self._follows, differences))):
                kept.append(bound)
        return kept

    def _follows(self, bound: Sum) -> bool:
        """From the ranges of the words alone."""
        for word in reversed(self._words):
            if factor := sum(factor for factor, name in bound.terms if name == word.name):
                worst = _shifted(word.anchor, word.steps * word.stride * (factor < 0))
                bound = _plus(_plus(bound, -factor, _name(word.name)), factor, worst)
        return not bound.terms and bound.constant >= 0


def _tightest(bounds: Sequence[Sum]) -> list[Sum]:
    least: dict[tuple[tuple[int, str], ...], int] = {}
    for constant, terms in bounds:
        if common := math.gcd(*(factor for factor, _ in terms)):
            lowered = tuple((factor // common, name) for factor, name in terms)
            least[lowered] = min(constant // common, least.get(lowered, constant // common))
    shortest = sorted(least, key=len)[:_MOST_BOUNDS]
    return [Sum(least[terms], terms) for terms in shortest]
