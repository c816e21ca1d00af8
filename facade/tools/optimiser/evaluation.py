"""Partial evaluation of a loop: its trip count, and what would be left of it if it were unrolled.

Constants are followed exactly, through tables and branches too, so the trip count is certain.
Any other value is only numbered, which serves to estimate the cost.
"""

import functools
import operator
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from facade.core.model import Const
from facade.core.types import DATA, Int, Kind, Range
from facade.operations import evaluate
from facade.operations.arithmetic import COMPARISONS
from facade.tools.optimiser.costs import Cost
from facade.tools.optimiser.widths import Widths
from facade.tools.ssa.aliasing import Roots, size_reached, written_reference
from facade.tools.ssa.counting import ranges_of, strides
from facade.tools.ssa.graph import Block, Edge, ExitKind, Graph, Named, Node, Value, int_type
from facade.tools.ssa.integer_rules import is_identity
from facade.tools.ssa.ranges import signed_amount
from facade.tools.ssa.structure import Loop, Structure, with_preheaders

_MOST_ITERATIONS = 64
_MOST_STEPS = 6000
_LARGEST = 600
_FREE = Cost(0, 0)
_BRANCH = Cost(1, 1.5)
_COUNTING = Cost(2, 1.5)  # beside the branch
_POINTER = Cost(2, 2)  # setting one up for a loop
_INDEXING = Cost(4, 4)  # adding an index to an address, in a pointer register
_CHECK = Cost(2, 2)
_TABLE_TIME = 1  # more than a load from RAM takes


class _Term(NamedTuple):
    """An unknown value plus a constant. The unknown is a value, a number that stands for a computed
    one, or None."""

    unknown: Hashable
    constant: int = 0


@dataclass
class Total:
    size: float = 0
    time: float = 0

    def add(self, cost: Cost, frequency: float) -> None:
        self.size += cost.size
        self.time += cost.time * frequency


@dataclass
class Evaluation:
    """Of one pass through a loop and all that are in it."""

    rolled: Total = field(default_factory=Total)
    unrolled: Total = field(default_factory=Total)
    trip_counts: dict[Loop, int] = field(default_factory=dict)
    # The accesses that stay, by the reference that they are at a constant distance from.
    accesses: defaultdict[Value, Total] = field(default_factory=lambda: defaultdict(Total))
    reached: defaultdict[Value, set[int]] = field(default_factory=lambda: defaultdict(set))
    indexed: set[Value] = field(default_factory=set)  # references of the accesses that are not
    tables: set[str] = field(default_factory=set)  # the constants that it no longer reads


class _AbandonedError(Exception):
    pass


class Loops:
    """A function's loops. It holds until the function changes."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.structure = graph, with_preheaders(graph)

    @functools.cached_property
    def widths(self) -> Widths:
        return Widths(self.graph, ranges_of(self.structure))

    @functools.cached_property
    def roots(self) -> Roots:
        return Roots(self.graph, self.widths.ranges)

    def evaluate(self, loop: Loop, largest: float = _LARGEST) -> Evaluation | None:
        """None if a trip count is not constant, or too much would be left."""
        return _Evaluator(self).whole(loop, min(largest, _LARGEST))

    def evaluate_outermost(self) -> list[tuple[Loop, Evaluation]]:
        """Of the loops that could be unrolled wholly."""
        found, waiting = [], [loop for loop in self.structure.loops if loop.parent is None]
        while waiting:
            loop = waiting.pop()
            if evaluation := self.evaluate(loop):
                found.append((loop, evaluation))
            else:
                waiting += loop.children
        return found


def _outside(value: Value, known: dict[Node, _Term]) -> _Term:
    match value:
        case Const(number, Int()):
            return _Term(None, number)
        case Node() if value in known:
            return known[value]
        case Node("+", [base, Const(amount)]) if value.type == DATA:
            unknown, constant = _outside(base, known)
            return _Term(unknown, constant + amount)
    return _Term(value)


def _is_unrollable(loop: Loop, structure: Structure) -> bool:
    """It has one exit, which each iteration passes."""
    match loop.entries, loop.latches, loop.exits():
        case [_], [(latch, _)], [(block, _)]:
            is_own = structure.loop_of[block] is loop and structure.loop_of[latch] is loop
            return (
                is_own and block.exit.kind is ExitKind.BRANCH and structure.dominates(block, latch)
            )
    return False


_Arrival = tuple[float, list[_Term]]  # how often an edge is taken, and its arguments


class _Evaluator:
    def __init__(self, loops: Loops) -> None:
        self.structure, self.roots, self.widths = loops.structure, loops.roots, loops.widths
        self.known: dict[Node, _Term] = {}
        self.result = Evaluation()
        self.numbers: dict[Hashable, int] = {}
        self.memory: dict[_Term, tuple[Value, _Term]] = {}  # with the reference that reached it
        self.rolled_times: dict[Node, float] = {}
        self.setup_times: dict[Loop, float] = {}
        self.kinds = functools.cache(self.roots.kinds)
        self.may_alias = functools.cache(self.roots.may_alias)
        self.steps, self.largest = 0, 0.0

    def whole(self, loop: Loop, largest: float) -> Evaluation | None:
        nest = [loop]
        for outer in nest:
            nest += outer.children
        if not all(_is_unrollable(member, self.structure) for member in nest):
            return None
        self.largest = largest
        for member in nest:
            self._price(member)
        try:
            self._loop(loop, (1, self._terms(loop.entries[0][1].arguments)))
        except _AbandonedError:
            return None
        return self.result

    def _price(self, loop: Loop) -> None:
        """What moves by a stride will be an induction variable or a walking pointer."""
        striding = strides(loop, self.structure)
        own = [block for block in loop.blocks if self.structure.loop_of[block] is loop]
        pointers = set()
        for node in (node for block in own for node in block.nodes):
            cost = _FREE if node in striding else self._cost_of(node, node.operands)
            if node.method in ("load", "store") and node.operands[0] in striding:
                pointers.add(node.operands[0])
                cost = Cost(size_reached(node) or 0, cost.time)
            self.rolled_times[node] = cost.time
            self.result.rolled.size += cost.size
        branches = sum(len(block.exit.edges) > 1 for block in own)
        self.result.rolled.size += _COUNTING.size + _BRANCH.size * branches
        self.result.rolled.size += _POINTER.size * len(pointers)
        self.setup_times[loop] = _POINTER.time * len(pointers)

    def _cost_of(self, node: Node, operands: list[Value]) -> Cost:
        match node:
            case Node("+", [base, index]) if node.type == DATA:
                if isinstance(operands[1], Const):
                    return _FREE
                item, indexes = self.roots.graph.object(base), self.widths.ranges.of(index)
                is_safe = item and Range(0, item.size - 1).covers(indexes)
                return _INDEXING if is_safe else Cost(*map(operator.add, _INDEXING, _CHECK))
        return self.widths.cost_of(node, operands)

    def _terms(self, values: Iterable[Value]) -> list[_Term]:
        return [_outside(value, self.known) for value in values]

    def _loop(self, loop: Loop, arrival: _Arrival) -> tuple[Edge, _Arrival]:
        """Gives the edge by which it is left."""
        loop_of, (leaving_block, leaving) = self.structure.loop_of, loop.exits()[0]
        members = [
            block
            for block in loop.blocks
            if (inner := loop_of[block]) is loop or (inner.parent is loop and inner.header is block)
        ]
        self.result.rolled.time += self.setup_times[loop] * arrival[0]
        for count in range(1, _MOST_ITERATIONS + 1):
            arrivals = {loop.header: [arrival]}
            self.result.rolled.time += _COUNTING.time * arrival[0]
            for block in members:
                if block not in arrivals:
                    continue
                met = self._meet(arrivals.pop(block))
                inner = loop_of[block]
                taken = self._block(block, met) if inner is loop else [self._loop(inner, met)]
                if block is leaving_block and len(taken) > 1:
                    raise _AbandonedError
                for edge, onward in taken:
                    if edge is leaving:
                        if self.result.trip_counts.setdefault(loop, count) != count:
                            raise _AbandonedError
                        return edge, onward
                    arrivals.setdefault(edge.target, []).append(onward)
            if set(arrivals) != {loop.header}:  # a cycle with two entries
                raise _AbandonedError
            (arrival,) = arrivals[loop.header]
        raise _AbandonedError

    def _meet(self, arrivals: list[_Arrival]) -> _Arrival:
        columns = zip(*(arguments for _, arguments in arrivals), strict=True)
        met = [terms[0] if len(set(terms)) == 1 else _Term(object()) for terms in columns]
        return sum(frequency for frequency, _ in arrivals), met

    def _block(self, block: Block, arrival: _Arrival) -> list[tuple[Edge, _Arrival]]:
        frequency, arguments = arrival
        self.known.update(zip(block.parameters, arguments, strict=True))
        for node in block.nodes:
            self.result.rolled.time += frequency * self.rolled_times[node]
            self.known[node] = self._node(node, self._terms(node.operands), frequency)
        self.steps += len(block.nodes) + 1
        if self.steps > _MOST_STEPS or self.result.unrolled.size > self.largest:
            raise _AbandonedError
        edges = block.exit.edges
        if block.exit.value is not None:
            self.result.rolled.time += frequency * _BRANCH.time
            unknown, choice = _outside(block.exit.value, self.known)
            if unknown is None:
                edges = [block.exit.edge_for(choice)]
            else:
                self.result.unrolled.add(_BRANCH, frequency)
        return [(edge, (frequency / len(edges), self._terms(edge.arguments))) for edge in edges]

    def _node(self, node: Node, operands: list[_Term], frequency: float) -> _Term:
        if node.method in ("load", "store") and not node.is_volatile:
            return self._access(node, operands, frequency)
        if (term := self._folded(node, operands)) is not None:
            return term
        written = written_reference(node)
        if node.is_opaque or written is not None:
            self._forget(written)
        key = (node.method, node.type, *operands) if node.is_pure else object()
        if key not in self.numbers:
            self.numbers[key] = len(self.numbers)
            self.result.unrolled.add(self._cost_of(node, _as_known(node, operands)), frequency)
        return _Term(self.numbers[key])

    def _folded(self, node: Node, operands: list[_Term]) -> _Term | None:
        a, b, type = operands[0], operands[-1], int_type(node.operands[0])
        if node.method == "copy":
            target = int_type(node)
            return _Term(None, target.wrap(a.constant)) if target and a.unknown is None else a
        if type and a.unknown is b.unknown is None and len(operands) == 2:
            if node.is_pure:
                return _Term(None, evaluate(node.method, type, a.constant, b.constant))
            return a if node.method == "below" and 0 <= a.constant < b.constant else None
        if node.method == "+" and None in (a.unknown, b.unknown):
            total = a.constant + b.constant
            unknown = b.unknown if a.unknown is None else a.unknown
            return _Term(unknown, signed_amount(total, type or Int.I16))
        if node.method == "slice" and isinstance(a.unknown, Named):
            return _Term(a.unknown, a.constant + operands[1].constant)
        if node.method in COMPARISONS and not type and isinstance(a.unknown, Named | Node):
            is_same = a.unknown == b.unknown and node.operands[0].type == DATA
            holds = COMPARISONS[node.method](a.constant, b.constant)
            return _Term(None, int(holds)) if is_same else None
        if node.method == "+" and (a.constant or b.constant):
            bare = self._node(node, [_Term(a.unknown), _Term(b.unknown)], 1)
            return _Term(bare.unknown, a.constant + b.constant)
        if type and b.unknown is None and is_identity(node.method, Const(b.constant, type)):
            return a
        return _Term(None) if node.method in ("&", "*") and _Term(None) in operands else None

    def _access(self, node: Node, operands: list[_Term], frequency: float) -> _Term:
        base, start = operands[0].unknown, operands[0].constant + operands[1].constant
        reference, size, type = node.operands[0], size_reached(node) or 0, int_type(node)
        item = self.roots.graph.object(base) if isinstance(base, Named) else None
        if is_table := self.kinds(reference) is Kind.CONSTANT:
            self.result.rolled.time += frequency * size * _TABLE_TIME
        is_inside = item and item.kind is Kind.CONSTANT and 0 <= start <= item.size - size
        if item and type and is_inside and not item.is_secret:
            self.result.tables.add(item.name)
            number = int.from_bytes(item.data[start : start + size], "little")
            return _Term(None, type.wrap(number))
        address = _Term(base, start)
        if node.method == "load" and address in self.memory:
            return self.memory[address][1]
        place = [base, *node.operands[1:]] if isinstance(base, Named) else node.operands
        cost = self.widths.cost_of(node, place)
        if is_table:
            cost = Cost(cost.size, cost.time + size * _TABLE_TIME)
        self.result.unrolled.add(cost, frequency)
        if isinstance(base, Named | Node):
            self.result.accesses[base].add(cost, frequency)
            self.result.reached[base].update(range(start, start + size))
        else:
            self.result.indexed.add(reference)
        if node.method == "store":
            self._forget(reference, base)
        # Never a constant: the trip count must not rest on this rough picture of memory.
        self.memory[address] = reference, _Term(object())
        return self.memory[address][1]

    def _forget(self, written: Value | None, spared: Hashable = None) -> None:
        self.memory = {
            at: held
            for at, held in self.memory.items()
            if at.unknown == spared or not (written is None or self.may_alias(written, held[0]))
        }


def _as_known(node: Node, operands: list[_Term]) -> list[Value]:
    known = list(node.operands)
    for position, (unknown, constant) in enumerate(operands):
        if unknown is None and (type := int_type(known[position])):
            known[position] = Const(constant, type)
    return known
