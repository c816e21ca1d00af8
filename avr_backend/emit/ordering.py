"""Orders the routines of a large module so that most calls can be an `rcall`."""

import itertools
import math
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from avr_backend.compiled import CompiledRoutine
from avr_backend.emit.flow import words_of
from avr_backend.isa.instructions import FORMS
from avr_backend.machine import CallTo

_REACH = FORMS["rcall"].fields[0].values.stop
_SLACK = 0.5 * _REACH  # a call over less than this pulls on nothing
_STRIDE = 1.5
_ROUNDS = 20
_END = ""


class _Call(NamedTuple):
    caller: str
    offset: int  # in words
    callee: str


def order_routines(
    routines: Sequence[CompiledRoutine], at_end: Container[object]
) -> list[CompiledRoutine]:
    """Each round moves a routine towards those that it calls, or is called by, from afar. The
    symbols `at_end` follow all routines."""
    by_name = {routine.name: routine for routine in routines}
    sizes = {routine.name: sum(map(words_of, routine.items)) for routine in routines}
    if sum(sizes.values()) < _REACH or any(routine.bytecode for routine in routines):
        return list(routines)
    calls = [
        _Call(routine.name, offset, _END if item.symbol in at_end else str(item.symbol))
        for routine in routines
        for offset, item in zip(_offsets(map(words_of, routine.items)), routine.items, strict=False)
        if isinstance(item, CallTo) and (item.symbol in by_name or item.symbol in at_end)
    ]
    order, tried = list(by_name), []
    for _ in range(_ROUNDS):
        starts = dict(zip([*order, _END], _offsets(sizes[name] for name in order), strict=True))
        pulls: defaultdict[str, list[float]] = defaultdict(list)
        far = 0
        for caller, offset, callee in calls:
            distance = starts[callee] - starts[caller] - offset
            far += abs(distance) >= _REACH
            pull = math.copysign(max(abs(distance) - _SLACK, 0), distance)
            pulls[caller].append(pull)
            pulls[callee].append(-pull)
        tried.append((far, order))
        preferences = {
            n: starts[n] + sizes[n] / 2 + _STRIDE * fmean(pulls[n] or [0]) for n in order
        }
        order = sorted(order, key=preferences.__getitem__)
    return [by_name[name] for name in min(tried, key=lambda pair: pair[0])[1]]


def _offsets(sizes: Iterable[int]) -> Iterator[int]:
    return itertools.accumulate(sizes, initial=0)
