"""Keeps what rarely happens out of the way: a branch that is not taken is the cheap one.

A failing check branches to a stub, whose return address names the site. A branch whose target is
far goes by way of a jump. Both lie in the nearest gap of the code, after a jump or a return, and
serve all that can reach them. Where no gap is within reach, the common path branches over them.
"""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from avr_backend.emit.flow import never_goes_on, words_of
from avr_backend.isa.instructions import OPPOSITE
from avr_backend.machine import CallTo, Instruction, Item, JumpTo, Label, Mark, TrapIf, trap_symbol

_REACH = 61  # words, a little short of a branch's, since some jumps will grow
_EVEN_CHANCE = 0.5


class _Island(NamedTuple):
    at: int  # the index of the item that it lies beside
    label: Label


def add_islands(items: list[Item]) -> list[Item]:
    return _Islands(items).added()


class _Islands:
    def __init__(self, items: list[Item]) -> None:
        self._items = items
        self._words = [0, *itertools.accumulate(map(_most_words, items))]
        self._gaps = [index for index, item in enumerate(items) if never_goes_on(item)]
        self._expanded = [[item] for item in items]
        self._grown: defaultdict[int, int] = defaultdict(int)  # words, by gap
        self._islands: defaultdict[Hashable, list[_Island]] = defaultdict(list)  # each in order
        self._marks = {item.target: at for at, item in enumerate(items) if isinstance(item, Mark)}

    def added(self) -> list[Item]:
        for index in self._gaps:
            match item := self._items[index]:
                case JumpTo(target):
                    self._settle(target, index, [item], is_instead=True)
                case TrapIf():
                    self._settle(_site_of(item), index, _stub(item), is_instead=True)
        for index, item in enumerate(self._items):
            match item:
                case TrapIf(_, str(branch)):
                    self._detour(index, branch, _site_of(item), _stub(item))
                case JumpTo(target, str(branch)) if not self._reaches(index, self._marks[target]):
                    jump = JumpTo(target, origin=item.origin, weight=item.weight * item.chance)
                    self._detour(index, branch, target, [jump], item.chance)
        return list(itertools.chain.from_iterable(self._expanded))

    def _reaches(self, index: int, other: int) -> bool:
        low, high = sorted((index, other))
        distance = self._words[high + 1] - self._words[low + 1]
        if distance >= _REACH:
            return False
        gaps = self._gaps[bisect.bisect_left(self._gaps, low) : bisect.bisect(self._gaps, high)]
        return distance + sum(self._grown[gap] for gap in gaps) < _REACH

    def _settle(self, key: Hashable, index: int, code: list[Item], is_instead: bool) -> Label:
        label = Label()
        if is_instead:
            self._expanded[index] = [Mark(label), *code]
        else:
            self._expanded[index] += [Mark(label), *code]
            self._grown[index] += len(code)
        bisect.insort(self._islands[key], _Island(index, label), key=_index_of)
        return label

    def _detour(
        self, index: int, branch: str, key: Hashable, code: list[Item], chance: float = 0
    ) -> None:
        item, islands = self._items[index], self._islands[key]
        if chance <= _EVEN_CHANCE:
            at = bisect.bisect(islands, index, key=_index_of)
            near = (i.label for i in islands[max(at - 1, 0) : at + 1] if self._reaches(index, i.at))
            at = bisect.bisect(self._gaps, index)
            gaps = (
                gap
                for gap in self._gaps[max(at - 1, 0) : at + 1][::-1]
                if self._reaches(index, gap)
            )
            label = next(near, None)
            if not label and chance < _EVEN_CHANCE and (gap := next(gaps, None)) is not None:
                label = self._settle(key, gap, code, is_instead=False)
            if label:
                self._expanded[index] = [
                    JumpTo(label, branch, origin=item.origin, weight=item.weight)
                ]
                return
        after = Label()
        self._settle(key, index, code, is_instead=True)
        over = JumpTo(after, OPPOSITE[branch], origin=item.origin, weight=item.weight)
        self._expanded[index] = [over, *self._expanded[index], Mark(after)]


def _index_of(island: _Island) -> int:
    return island.at


def _site_of(check: TrapIf) -> Hashable:
    return check.trap, check.witness, check.origin.source and check.origin.source.chain


def _most_words(item: Item) -> int:
    is_far = isinstance(item, CallTo) and str(item.symbol).startswith("<kernel")
    return words_of(item) + is_far


def _stub(check: TrapIf) -> list[Item]:
    call = CallTo(trap_symbol(check.trap, check.witness is not None), origin=check.origin, weight=0)
    if not check.witness:
        return [call]
    return [Instruction("mov", (0, check.witness), origin=check.origin, weight=0), call]
