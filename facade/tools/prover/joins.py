"""The labels that need a claim, and the loops among them. A label goes by its position."""

import itertools
from collections import Counter

from facade.core.model import Function, Invoke, Label, Statement, labels_of
from facade.tools.control import liveness_of, runs_of

_MOST_READINGS = 16  # of a statement, on average, as part of the loops around it


class Joins:
    def __init__(self, function: Function) -> None:
        self._code = function.code
        self.positions = {s.name: i for i, s in enumerate(self._code) if isinstance(s, Label)}
        self.loops = self._find_loops()  # from each head to its last jump back
        self.live = self._find_live(function)  # at each label that needs a claim, in order
        self.enclosing = self._find_enclosing()  # the head of the innermost loop around a label
        self.studied = self._shortest_loops()

    def body(self, head: int) -> tuple[Statement, ...]:
        """Nothing is guessed from that of a loop which is not studied."""
        return self._code[head : self.loops[head].stop] if head in self.studied else ()

    def changed_in(self, head: int) -> set[str]:
        if head not in self.studied:
            return set(self.live[head])
        return {s.target for s in self.body(head) if isinstance(s, Invoke) and s.target}

    def labels_in(self, head: int) -> list[int]:
        """Those with a claim, if the loop is studied."""
        return [at for at in range(head, head + len(self.body(head))) if at in self.live]

    def _shortest_loops(self) -> set[int]:
        """All, unless they lie so deep in each other that reading each would not be linear."""
        heads = sorted(self.loops, key=lambda head: len(self.loops[head]))
        read = itertools.accumulate(len(self.loops[head]) for head in heads)
        most = _MOST_READINGS * len(self._code)
        return {head for head, count in zip(heads, read, strict=True) if count <= most}

    def _find_loops(self) -> dict[int, range]:
        return {
            head: range(head, position + 1)
            for position, statement in enumerate(self._code)
            for head in map(self.positions.__getitem__, labels_of(statement))
            if head <= position
        }

    def _find_live(self, function: Function) -> dict[int, list[str]]:
        runs = runs_of(function)
        liveness = liveness_of(runs)
        order = {name: index for index, name in enumerate(function.variable_types())}
        entered = {runs[0], *(successor for run in runs for successor in run.successors)}
        ways_in = Counter(successor for run in entered for successor in run.successors)
        return {
            run.start: sorted(liveness.members(liveness.live_in[run]), key=order.__getitem__)
            for run in runs
            if run.statements and (ways_in[run] > 1 or run.start in self.loops)
        }

    def _find_enclosing(self) -> dict[int, int]:
        enclosing = {}
        heads: list[int] = []
        for label in self.live:
            while heads and label not in self.loops[heads[-1]]:
                heads.pop()
            if heads:
                enclosing[label] = heads[-1]
            if label in self.loops:
                heads.append(label)
        return enclosing
