"""Which real registers hold something, at each point of a routine."""

import functools
import operator
from collections.abc import Iterable

_STRETCH = 32  # points that are also kept as one, so that a long life is quick to ask about


class Occupancy:
    def __init__(self, reserved: Iterable[int]) -> None:
        self.at = list(reserved)
        starts = range(0, len(self.at), _STRETCH)
        self._stretches = [_union(self.at[start : start + _STRETCH]) for start in starts]

    def during(self, lives: Iterable[range]) -> int:
        taken = 0
        for life in lives:
            first, last = -(-life.start // _STRETCH), life.stop // _STRETCH
            if first < last:
                edges = (
                    self.at[life.start : first * _STRETCH] + self.at[last * _STRETCH : life.stop]
                )
                taken |= _union(edges + self._stretches[first:last])
            else:
                taken |= _union(self.at[life.start : life.stop])
        return taken

    def take(self, register: int, points: Iterable[int]) -> None:
        for point in points:
            self.at[point] |= 1 << register
            self._stretches[point // _STRETCH] |= 1 << register


def _union(masks: Iterable[int]) -> int:
    return functools.reduce(operator.or_, masks, 0)
