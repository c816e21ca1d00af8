"""Joins the virtual registers that copies link, and pairs the halves of words.

It joins whatever it can, since `splitting` can cut the result anywhere.
"""

import bisect
import functools
import operator
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from avr_backend.allocate.timeline import Life, Timeline
from avr_backend.registers import Position
from avr_backend.routine import Access, AddWord, Call, Copy, Entry, Leave, Switch
from avr_backend.values import Byte, Reg, Word

_BY_WEIGHT = operator.itemgetter(0)
_BRIEF = 24  # points
_MOST_COMPARED = 400  # virtual registers
_IF_SPLIT = 0.01  # what a pair is worth to a word that is never copied, unless its life is cut


@dataclass(eq=False, slots=True)
class Web:
    """Virtual registers that hold the same wherever two of them are live."""

    members: list[Reg]
    life: Life
    partner: "Web | None" = None  # the other half of its register pair
    is_high: bool = False

    @property
    def length(self) -> int:
        return sum(self.life[1::2]) - sum(self.life[::2])

    def intervals(self) -> list[tuple[int, int]]:
        return list(zip(self.life[::2], self.life[1::2], strict=True))

    def is_live_at(self, point: int) -> bool:
        return bisect.bisect_right(self.life, point) % 2 == 1


Webs = dict[object, Web]  # by virtual register. Any other operand may be looked up in vain.


class _Lane(NamedTuple):
    """One byte of a copy."""

    weight: float
    target: Reg
    value: Byte
    is_of_word: bool


def find_webs(timeline: Timeline, parameters: tuple[Position, ...]) -> Webs:
    """Addresses are paired first, then copies joined, and then other words paired."""
    webs: Webs = {register: Web([register], life) for register, life in timeline.lives.items()}
    addresses: list[tuple[float, Word]] = []
    words: list[tuple[float, Word, Word]] = []  # each with what it is copied to or from
    lanes: list[_Lane] = []
    for block in timeline.blocks:
        weight = timeline.prices[block].move
        for op in block.ops:
            match op:
                case Copy(targets, values):
                    halves: set[Reg] = set()
                    for at in range(len(targets) - 1):
                        to, copied = targets[at : at + 2], values[at : at + 2]
                        if to[0].high is to[1] and all(type(byte) is Reg for byte in copied):
                            words += [(weight, to, copied), (weight, copied, to)]
                            halves.update(to)
                    for target, value in zip(targets, values, strict=True):
                        if target in webs and value in webs:
                            lanes.append(_Lane(weight, target, value, target in halves))
                case Access(base=tuple(base)):
                    addresses.append((weight, base))
                case AddWord(pair):
                    words.append((weight / 2, pair, ()))
                case Call(callee, convention, arguments, results):
                    words += [(weight, w, ()) for w in _words(arguments, convention.arguments)]
                    words += [(weight, w, ()) for w in _words(results, convention.results)]
                    if not isinstance(callee, str):
                        words.append((weight, callee, ()))
                case Entry(arriving):
                    words += [(weight, w, ()) for w in _words(arriving, parameters)]
                case Switch(word) | Leave(word):
                    words.append((weight, word, ()))
    addresses.sort(key=_BY_WEIGHT, reverse=True)
    pairs = [(low, high) for _, (low, high) in addresses if low in webs and high in webs]
    for low, high in pairs:
        is_natural = isinstance(low, Reg) and low.high is high
        if is_natural or webs[low].length <= _BRIEF // 2:
            _pair(webs[low], webs[high])
    _coalesce(sorted(lanes, key=_BY_WEIGHT, reverse=True), webs, timeline)
    for low, high in dict.fromkeys(pairs):  # of two values, one of which has other uses
        shorter, longer = sorted((webs[low].length, webs[high].length))
        if longer <= max(_BRIEF, 3 * shorter):
            _pair(webs[low], webs[high])
    _pair_words(words, webs)
    return webs


def _coalesce(lanes: list[_Lane], webs: Webs, timeline: Timeline) -> None:
    """A byte that lives long stays out of an address that is made of it. As half of a pair it
    could have only every other register."""
    clashing: dict[tuple[Web, Web], _Lane] = {}  # as they still do when they have grown
    into_addresses = []
    for lane in lanes:
        a, b = webs[lane.target], webs[lane.value]
        if a is b or (a, b) in clashing:
            continue
        if not lane.is_of_word and bool(a.partner) != bool(b.partner):
            into_addresses.append(lane)
        elif not _join(a, b, webs, _overlap):
            clashing[a, b] = lane
    for lane in into_addresses:
        a, b = webs[lane.target], webs[lane.value]
        if a is not b and (a if b.partner else b).length <= _BRIEF:
            _join(a, b, webs, _overlap)
    if clashing and timeline.is_exact:
        differ = functools.partial(_differ, webs, timeline)
        for lane in clashing.values():
            a, b = webs[lane.target], webs[lane.value]
            if a is not b and (lane.is_of_word or bool(a.partner) == bool(b.partner)):
                _join(a, b, webs, differ)


def _words(values: tuple[Byte | None, ...], places: tuple[Position, ...]) -> list[Word]:
    held = {at: v for at, v in zip(places, values, strict=True) if isinstance(at, int) and v}
    return [(value, held[at + 1]) for at, value in held.items() if at % 2 == 0 and at + 1 in held]


def _pair_words(words: list[tuple[float, Word, Word]], webs: Webs) -> None:
    gains: defaultdict[tuple[Web, Web], float] = defaultdict(float)
    for weight, word, other in words:
        for index in range(0, len(word) - 1, 2):
            low, high = webs.get(word[index]), webs.get(word[index + 1])
            ends = other[index : index + 2]
            if low and high and all(isinstance(end, Reg) for end in ends):
                is_free = bool(ends) and (webs.get(ends[0]) is low or webs.get(ends[1]) is high)
                gains[low, high] += weight * (_IF_SPLIT if is_free else 1)
    for low, high in sorted(gains, key=gains.__getitem__, reverse=True):
        _pair(low, high)


def _pair(low: Web, high: Web) -> None:
    if low is not high and not low.partner and not high.partner:
        low.partner, high.partner, high.is_high = high, low, True


def _join(a: Web, b: Web, webs: Webs, clash: Callable[[Web, Web], bool]) -> bool:
    if clash(a, b):
        return False
    if a.partner and b.partner:
        if a.is_high != b.is_high or clash(a.partner, b.partner):
            return False
        partner: Web | None = _merge(a.partner, b.partner, webs)
    else:
        partner = a.partner or b.partner
    is_high = a.is_high or b.is_high
    joined = _merge(a, b, webs)
    joined.partner, joined.is_high = partner, is_high
    if partner:
        partner.partner = joined
    return True


def _differ(webs: Webs, timeline: Timeline, a: Web, b: Web) -> bool:
    """Whether one is written while the other is live, and not with what that one holds."""
    if len(a.members) + len(b.members) > _MOST_COMPARED:
        return True
    return any(
        other.is_live_at(point) and webs.get(value) not in (own, other)
        for own, other in ((a, b), (b, a))
        for member in own.members
        for point, value in timeline.writes[member]
    )


def _overlap(one: Web, other: Web) -> bool:
    a, b = sorted((one.life, other.life), key=len)
    for index in range(0, len(a), 2):
        at = bisect.bisect_right(b, a[index])
        if at % 2 or (at < len(b) and b[at] < a[index + 1]):
            return True
    return False


def _merge(large: Web, small: Web, webs: Webs) -> Web:
    if len(large.life) + len(large.members) < len(small.life) + len(small.members):
        large, small = small, large
    life = large.life
    for start, stop in small.intervals():
        first, last = bisect.bisect_left(life, start), bisect.bisect_right(life, stop)
        life[first:last] = [start] * (first % 2 == 0) + [stop] * (last % 2 == 0)
    large.members += small.members
    for member in small.members:
        webs[member] = large
    return large
