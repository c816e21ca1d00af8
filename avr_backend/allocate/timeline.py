"""A routine as a line of points, and the points at which each virtual register is live.

An operation reads at its first point and writes at its last. A call has one more between them, at
which only what outlasts it is live.
"""

import bisect
import functools
from collections import defaultdict
from typing import NamedTuple

from avr_backend import registers
from avr_backend.allocate.liveness import LiveOut, OpenLives
from avr_backend.isa.instructions import Z
from avr_backend.routine import Block, Call, Copy, Goto, Op, Routine, Switch
from avr_backend.values import Reg
from facade.flow.frequencies import frequencies_by_shape

_STRIDE = 48  # points
_DEAREST_CYCLE = 10_000

Life = list[int]  # in order: the first point of an interval, the point after it, and so on


def split_critical_edges(routine: Routine) -> None:
    """Afterwards each edge has a block of its own at one end, where moves can go."""
    predecessors, blocks = routine.predecessors(), []
    for block in routine.blocks:
        blocks.append(block)
        if isinstance(exit := block.exit, Goto):
            continue
        edges = {}
        for target in dict.fromkeys(exit.targets):
            if any(other is not block for other in predecessors[target]):
                edges[target] = Block([Goto(targets=(target,))])
                edges[target].exit.take_origin(exit)
        exit.targets = tuple(edges.get(target, target) for target in exit.targets)
        blocks += edges.values()
    routine.blocks = blocks


def changed_by(call: Call) -> int:
    places = (*call.convention.arguments, *call.convention.results)
    return call.convention.changes | registers.mask(p for p in places if isinstance(p, int))


class Price(NamedTuple):
    """Of one instruction in a block, in words of code."""

    move: float  # one word and one cycle
    access: float  # one word and two cycles

    @classmethod
    def of(cls, block: Block, routine: Routine) -> "Price":
        cycle = min(block.weight / routine.tradeoff.cycles_per_word, _DEAREST_CYCLE)
        return cls(1 + cycle, 1 + 2 * cycle)


class Timeline:
    def __init__(self, routine: Routine, live_out: LiveOut) -> None:
        self.name, self.blocks = routine.name, routine.blocks
        self.budget, self.source = routine.budget, routine.source
        self.is_literal = routine.is_literal
        self.predecessors = routine.predecessors()
        self.prices = {block: Price.of(block, routine) for block in routine.blocks}
        self.points: dict[Op, range] = {}
        self.starts: list[int] = []  # of the blocks
        self.calls: dict[int, Call] = {}  # by the point in the middle of each
        self.reserved: list[int] = []  # the real registers that hold something, by point
        self.lives: dict[Reg, Life] = {}  # in an order that is the same in every run
        for block in routine.blocks:
            self.starts.append(len(self.reserved))
            for op in block.ops:
                start = len(self.reserved)
                if isinstance(op, Call):
                    self.calls[start + 1] = op
                    self.reserved.append(0)
                self.reserved += (0, 3 << Z) if isinstance(op, Switch) else (0, 0)
                self.points[op] = range(start, len(self.reserved))
        if routine.invariants:
            self.reserved = [taken | routine.invariants for taken in self.reserved]
        self.is_exact = self._find_lives(live_out)
        for register in [register for register in self.lives if register.fixed is not None]:
            life = self.lives.pop(register)
            for start, stop in zip(life[::2], life[1::2], strict=True):
                for point in range(start, stop):
                    self.reserved[point] |= 1 << (register.fixed or 0)

    @functools.cached_property
    def stops(self) -> list[int]:
        """Where any life may be cut: at the start of a block, and now and then in a long one."""
        found = []
        for block, start in zip(self.blocks, self.starts, strict=True):
            found.append(start)
            for op in block.ops[1:-1]:
                point = self.points[op].start
                if point >= found[-1] + _STRIDE and not self.reserved[point] & registers.SCRATCH:
                    found.append(point)
        return found

    @functools.cached_property
    def writes(self) -> dict[object, list[tuple[int, object]]]:
        """The points at which each register is written, with the value if that is a copy."""
        found: dict[object, list[tuple[int, object]]] = defaultdict(list)
        for op, points in self.points.items():
            targets = op.writes()
            values = op.values if type(op) is Copy else (None,) * len(targets)
            for target, value in zip(targets, values, strict=True):
                found[target].append((points[-1], value))
        return found

    def price_at(self, point: int) -> Price:
        return self.prices[self.blocks[bisect.bisect_right(self.starts, point) - 1]]

    def _find_lives(self, live_out: LiveOut) -> bool:
        """Whether none is longer than it need be."""
        lives: defaultdict[Reg, Life] = defaultdict(list)
        open_lives = OpenLives(live_out)
        ends, in_order = open_lives.ends, list[Reg]()
        for block in reversed(self.blocks):
            below = self.points[block.exit].stop
            for register, end in open_lives.enter(block, below):
                lives[register] += (end, below)
            for op in reversed(block.ops):
                points = self.points[op]
                start, stop = points.start, points.stop
                reads = op.reads()
                for written in op.writes():
                    if type(written) is Reg:
                        in_order.append(written)
                        if stop - start > 2 or written not in reads:
                            lives[written] += (ends.pop(written, stop), stop - 1)
                        elif written not in ends:
                            ends[written] = stop
                for read in reads:
                    if type(read) is Reg and read not in ends:
                        ends[read] = start + 1
        for register, end in ends.items():
            lives[register] += (end, 0)
        for life in lives.values():
            life.reverse()
        self.lives = {register: lives[register] for register in reversed(in_order)}
        return open_lives.is_exact


def weigh_blocks(routine: Routine) -> None:
    """Guesses how often each runs."""
    counts = frequencies_by_shape(
        routine.blocks[0], Block.successors, lambda block: block.iterations
    )
    for block in routine.blocks:
        block.weight = counts[block]
