"""The labels that need a claim, and the loops among them. A label goes by its position."""

from collections import Counter

from facade.model import Function, Invoke, Label, Statement, labels_of
from facade.tools.control import runs_of


class Joins:
    def __init__(self, function: Function) -> None:
        self._code = function.code
        self.positions = {s.name: i for i, s in enumerate(self._code) if isinstance(s, Label)}
        self.loops = self._find_loops()  # from each head to its last jump back
        self.live = self._find_live(function)  # at each label that needs a claim, in order
        self.enclosing = self._find_enclosing()  # the head of the innermost loop around a label

    def body(self, head: int) -> tuple[Statement, ...]:
        return self._code[head : self.loops[head].stop]

    def changed_in(self, head: int) -> set[str]:
        return {s.target for s in self.body(head) if isinstance(s, Invoke) and s.target}

    def _find_loops(self) -> dict[int, range]:
        return {
            head: range(head, position + 1)
            for position, statement in enumerate(self._code)
            for head in map(self.positions.__getitem__, labels_of(statement))
            if head <= position
        }

    def _find_live(self, function: Function) -> dict[int, list[str]]:
        runs = runs_of(function)
        order = {name: index for index, name in enumerate(function.variable_types())}
        ways_in = Counter(successor for run in runs for successor in run.successors)
        return {
            run.start: sorted(run.live, key=order.__getitem__)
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
