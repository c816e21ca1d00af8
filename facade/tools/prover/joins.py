"""The labels that need a claim, and the loops among them. A label goes by its position."""

import itertools
from collections import Counter

from facade.core.model import Function, Invoke, Label, Statement
from facade.flow.loops import loop_spans
from facade.operations.statements import labels_of
from facade.tools.control import blocks_of, liveness_of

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
        def targets(position: int) -> list[int]:
            return [self.positions[label] for label in labels_of(self._code[position])]

        return loop_spans(range(len(self._code)), targets)

    def _find_live(self, function: Function) -> dict[int, list[str]]:
        blocks = blocks_of(function)
        liveness = liveness_of(blocks)
        order = {name: index for index, name in enumerate(function.variable_types())}
        entered = {blocks[0], *(successor for block in blocks for successor in block.successors)}
        edges_in = Counter(successor for block in entered for successor in block.successors)
        return {
            block.start: sorted(liveness.members(liveness.live_in[block]), key=order.__getitem__)
            for block in blocks
            if block.statements and (edges_in[block] > 1 or block.start in self.loops)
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
