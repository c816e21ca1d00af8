"""Joins the virtual registers that copies link, and pairs the halves of words.

It joins whatever it can, since `splitting` can cut the result anywhere.
"""

import bisect
import operator
from collections import defaultdict
from dataclasses import dataclass

from avr_backend.allocate.timeline import Life, Timeline
from avr_backend.registers import Position
from avr_backend.routine import Access, AddWord, Call, Copy, Entry, Leave, Switch
from avr_backend.values import Byte, Reg, Word

_BY_WEIGHT = operator.itemgetter(0)
_IF_SPLIT = 0.01  # what a pair is worth to a word that is never copied, unless its life is cut


@dataclass(eq=False, slots=True)
class Web:
    """Virtual registers of which only one is live at a time."""

    members: list[Reg]
    life: Life
    partner: "Web | None" = None  # the other half of its register pair
    is_high: bool = False

    def stretches(self) -> list[tuple[int, int]]:
        return list(zip(self.life[::2], self.life[1::2], strict=True))

    def is_live_at(self, point: int) -> bool:
        return bisect.bisect_right(self.life, point) % 2 == 1


Webs = dict[object, Web]  # by virtual register. Any other operand may be looked up in vain.


def find_webs(timeline: Timeline, parameters: tuple[Position, ...]) -> Webs:
    """Addresses are paired first, then copies joined, and then other words paired."""
    webs: Webs = {register: Web([register], life) for register, life in timeline.lives.items()}
    addresses: list[tuple[float, Word]] = []
    words: list[tuple[float, Word, Word]] = []  # each with what it is copied to or from
    copies: list[tuple[float, Reg, Byte]] = []
    for block in timeline.blocks:
        weight = timeline.prices[block].move
        for op in block.ops:
            match op:
                case Copy(targets, values):
                    lanes = zip(targets, values, strict=True)
                    copies += [(weight, t, v) for t, v in lanes if v in webs and t in webs]
                    for at in range(len(targets) - 1):
                        if targets[at].high is targets[at + 1]:
                            to, copied = targets[at : at + 2], values[at : at + 2]
                            words += [(weight, to, copied), (weight, copied, to)]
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
                case Switch(value) | Leave(value):
                    words.append((weight, value, ()))
    for _, (low, high) in sorted(addresses, key=_BY_WEIGHT, reverse=True):
        if low in webs and high in webs:
            _pair(webs[low], webs[high])
    clashing: set[tuple[Web, Web]] = set()  # as they still do when they have grown
    for _, target, source in sorted(copies, key=_BY_WEIGHT, reverse=True):
        ends = webs[target], webs[source]
        if ends[0] is not ends[1] and ends not in clashing and not _join(*ends, webs):
            clashing.add(ends)
    _pair_words(words, webs)
    return webs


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


def _join(a: Web, b: Web, webs: Webs) -> bool:
    if _clash(a.life, b.life):
        return False
    if a.partner and b.partner:
        if a.is_high != b.is_high or _clash(a.partner.life, b.partner.life):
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


def _clash(a: Life, b: Life) -> bool:
    if len(a) > len(b):
        a, b = b, a
    for index in range(0, len(a), 2):
        at = bisect.bisect_right(b, a[index])
        if at % 2 or (at < len(b) and b[at] < a[index + 1]):
            return True
    return False


def _merge(large: Web, small: Web, webs: Webs) -> Web:
    if len(large.life) + len(large.members) < len(small.life) + len(small.members):
        large, small = small, large
    life = large.life
    for point in small.life:  # where one stretch ends and another starts, the two become one
        at = bisect.bisect_left(life, point)
        if at < len(life) and life[at] == point:
            del life[at]
        else:
            life.insert(at, point)
    large.members += small.members
    for member in small.members:
        webs[member] = large
    return large
