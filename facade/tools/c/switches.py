"""The jump from a switch's value to its case."""

import itertools
from dataclasses import dataclass, field

from facade.core import limits, model
from facade.core.model import Const, Operand
from facade.core.types import Int
from facade.tools.body import Body
from facade.tools.c.ctypes import Integer
from facade.tools.c.source import Node, refuse

REPEATED_CASE = "the switch has this case twice"

_FEWEST_LISTED_CASES = 6
_MOST_GAPS_PER_CASE = 2


@dataclass(frozen=True)
class Case:
    first: int
    last: int
    label: str
    node: Node


@dataclass
class Switch:
    selector: Operand
    type: Integer
    cases: list[Case] = field(default_factory=list)
    default: str | None = None

    def dispatch(self, body: Body, done: str) -> None:
        cases = sorted((c for c in self.cases if c.first <= c.last), key=lambda case: case.first)
        for lower, upper in itertools.pairwise(cases):
            if upper.first <= lower.last:
                raise refuse(max(lower, upper, key=self.cases.index).node, REPEATED_CASE)
        self._choose(body, cases, self.default or done)

    def _choose(self, body: Body, cases: list[Case], default: str) -> None:
        """Few cases are compared in turn, close ones are listed, and the rest are halved."""
        selector, kind = self.selector, self.type.kind
        span = cases[-1].last - cases[0].first + 1 if cases else 0
        if len(cases) < _FEWEST_LISTED_CASES:
            for case in cases:
                self._compare(body, case)
        elif span <= min((1 + _MOST_GAPS_PER_CASE) * len(cases), limits.MAX_JUMP_LIST):
            start = cases[0].first
            index = body.invoke(kind, selector, "-", Const(start, kind))
            listed = {at: case.label for case in cases for at in range(case.first, case.last + 1)}
            labels = tuple(listed.get(value, default) for value in range(start, start + span))
            body.code.append(model.JumpList(index, labels, body.source))
        else:
            half, upper = len(cases) // 2, body.new_label()
            body.jump_when(selector, ">=", Const(cases[half].first, kind), upper)
            self._choose(body, cases[:half], default)
            body.label(upper)
            self._choose(body, cases[half:], default)
        body.jump(default)

    def _compare(self, body: Body, case: Case) -> None:
        kind = self.type.kind
        if case.first == case.last:
            body.jump_when(self.selector, "==", Const(case.first, kind), case.label)
            return
        unsigned = Int.of(kind.size, signed=False)
        distance = body.invoke(kind, self.selector, "-", Const(case.first, kind))
        distance = body.invoke(unsigned, distance, "copy")
        body.jump_when(distance, "<=", Const(case.last - case.first, unsigned), case.label)
