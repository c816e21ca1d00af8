"""Replaces a loop over bits that is linear over GF(2), such as a CRC, with shifts or a table.

Its result is the exclusive or of a function of each byte that goes in. Bytes with the same function
are joined first. A load from a table takes the same time for every index.
"""

import functools
import itertools
import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from facade.core.model import Const
from facade.core.types import Int
from facade.tools.optimiser import costs
from facade.tools.optimiser.affine import AffineMap, Bits, affine_map
from facade.tools.optimiser.costs import Cost, Estimate
from facade.tools.optimiser.evaluation import Loops, Total
from facade.tools.ssa.building import Builder
from facade.tools.ssa.graph import Block, Edge, Graph, Node, Value, goto, int_type
from facade.tools.ssa.program import Program
from facade.tools.ssa.simplify import simplify
from facade.tools.ssa.structure import Loop, Structure

_FEWEST_ITERATIONS = 4
_MOST_MIXES = 3
_SHIFT_COSTS = (0, 1, 2, 3, 2, 3, 4, 3)  # of a byte, by the count
_SPLITTING_COST = 4  # of a byte that is shifted into two

_Columns = tuple[int, ...]  # a linear function of a byte: the result for each bit alone
_Byte = tuple[Value, int]  # a value, and the lowest bit of the byte


@dataclass(frozen=True)
class _Form:
    """One way to compute a function of a byte."""

    cost: Cost
    make: Callable[[Builder, Value], Value]


_Plans = dict[Node, list[tuple[_Form, list[_Byte]]]]  # for each output, its terms


def tabulate(program: Program) -> None:
    candidates = {graph: Loops(graph) for graph in program if _has_pure_loop(graph)}
    estimate = Estimate.of(program) if candidates else None
    for graph, loops in candidates.items():
        assert estimate is not None
        for loop in filter(_is_pure, loops.structure.loops):
            _Replacement(program, estimate, loops, loop).consider()
        simplify(graph)


def _has_pure_loop(graph: Graph) -> bool:
    return not graph.is_compact and any(map(_is_pure, Structure(graph).loops))


def _is_pure(loop: Loop) -> bool:
    return not loop.children and all(node.is_pure for node in loop.nodes())


class _Replacement:
    def __init__(self, program: Program, estimate: Estimate, loops: Loops, loop: Loop) -> None:
        self.program, self.estimate, self.loops, self.loop = program, estimate, loops, loop
        self.runs = estimate.counts[loop.entries[0][0]]
        own_time = sum(estimate.counts[block] * costs.time_of(block) for block in loop.blocks)
        self.other_time = max(estimate.time - own_time, 1)

    def _merit(self, cost: Cost | Total) -> float:
        """In ratios, since a table can change the whole module's time and size severalfold."""
        time, size = self.estimate.time, self.estimate.size
        speedup = time / (self.other_time + self.runs * cost.time)
        return self.estimate.gain(time * math.log(speedup), size * math.log1p(cost.size / size))

    def consider(self) -> None:
        evaluation = self.loops.evaluate(self.loop)
        if evaluation is None or evaluation.trip_counts[self.loop] < _FEWEST_ITERATIONS:
            return
        count, ranges = evaluation.trip_counts[self.loop], self.loops.widths.ranges
        found = affine_map(self.loop, count, self._outputs(), ranges)
        if found is None:
            return
        total = Total()
        plans: _Plans = {}
        for output, bits in found.outputs.items():
            plans[output] = []
            for columns, joined in _functions(found, bits).items():
                form = max(self._forms(columns, len(bits) // 8), key=lambda f: self._merit(f.cost))
                plans[output].append((form, joined))
                total.size += form.cost.size + len(joined) - 1
                total.time += form.cost.time + len(joined) - 1
        if self._merit(total) > max(map(self._merit, (evaluation.rolled, evaluation.unrolled))):
            self._replace(found, plans)

    def _outputs(self) -> list[Node]:
        outside = (block for block in self.loops.graph.blocks if block not in self.loop.blocks)
        used = [value for block in outside for value in block.uses()]
        used += self.loop.exits()[0][1].arguments
        homes = self.loops.structure.homes
        inner = (v for v in used if isinstance(v, Node) and homes.get(v) in self.loop.blocks)
        return list(dict.fromkeys(inner))

    def _replace(self, found: AffineMap, plans: _Plans) -> None:
        (last, leaving), entry = self.loop.exits()[0], self.loop.entries[0][1]
        block = Block(goto(Edge(leaving.target, leaving.arguments), last.exit.source))
        build = Builder.at_end(block)
        entry.target, entry.arguments = block, []
        self.loops.graph.blocks.append(block)
        for output, plan in plans.items():
            type = int_type(output)
            assert type is not None
            constant = sum((bit & 1) << at for at, bit in enumerate(found.outputs[output]))
            result: Value = Const(constant, Int.of(type.size, signed=False))
            for form, joined in plan:
                parts = (build.convert(build.binary(v, ">>", at), Int.U8) for v, at in joined)
                byte = functools.reduce(lambda a, b: build.binary(a, "^", b), parts)
                result = build.binary(result, "^", form.make(build, byte))
            output.replacement = build.convert(result, type)

    def _forms(self, columns: _Columns, size: int) -> Iterator[_Form]:
        type = Int.of(size, signed=False)
        yield min(_by_shifts(columns, type), key=lambda form: form.cost.time)
        yield self._by_nibbles(columns, type)
        yield self._by_table(columns, type)

    def _by_nibbles(self, columns: _Columns, type: Int) -> _Form:
        scale = type.size.bit_length() - 1

        def make(build: Builder, byte: Value) -> Value:
            halves = []
            for first in (0, 4):
                entries = (_applied(columns, nibble << first) for nibble in range(16))
                data = b"".join(entry.to_bytes(type.size, "little") for entry in entries)
                moved = build.binary(byte, ">>" if first else "<<", abs(first - scale))
                index = build.binary(moved, "&", 15 << scale)
                halves.append(
                    build.load(type, build.advance(self.program.add_table(data), index), 0)
                )
            return build.binary(halves[0], "^", halves[1])

        return _Form(Cost(12 + (4 + 16) * type.size, 12 + 8 * type.size), make)

    def _by_table(self, columns: _Columns, type: Int) -> _Form:
        """A table for each byte of the result, so that the index needs no scaling."""
        entries = [_applied(columns, byte) for byte in range(256)]
        planes = {at: bytes(e >> at & 0xFF for e in entries) for at in range(0, type.bits, 8)}
        planes = {at: plane for at, plane in planes.items() if any(plane)}

        def make(build: Builder, byte: Value) -> Value:
            result: Value = Const(0, type)
            for at, plane in planes.items():
                part = build.load(Int.U8, build.advance(self.program.add_table(plane), byte), 0)
                result = build.binary(result, "|", _moved(build, part, at, 0xFF, type))
            return result

        return _Form(Cost(1 + (3 + 128) * len(planes), 1 + 5 * len(planes)), make)


def _functions(found: AffineMap, bits: Bits) -> dict[_Columns, list[_Byte]]:
    """The functions that make up an output, each with the bytes that it is applied to."""
    functions: defaultdict[_Columns, list[_Byte]] = defaultdict(list)
    for value, first in found.inputs.items():
        for start in range(0, 8 * (value.type.size if value.type else 0), 8):
            positions = range(first + start, first + start + 8)
            columns = tuple(sum((b >> p & 1) << at for at, b in enumerate(bits)) for p in positions)
            if any(columns):
                functions[columns].append((value, start))
    return functions


def _applied(columns: _Columns, byte: int) -> int:
    return functools.reduce(operator.xor, (c for at, c in enumerate(columns) if byte >> at & 1), 0)


def _by_shifts(columns: _Columns, type: Int) -> Iterator[_Form]:
    """The byte is mixed with shifts of itself, which gives a CRC's quotient. The result is then
    a few shifts of that, one for each term of the polynomial."""
    for count, direction in itertools.product(range(_MOST_MIXES + 1), (1, -1)):
        for mixes in itertools.combinations(range(direction, 8 * direction, direction), count):
            terms = _diagonals(functools.reduce(_after_mixing, mixes, columns))
            size = sum(2 + _SHIFT_COSTS[abs(distance)] for distance in mixes)
            size += sum(itertools.starmap(_cost_of_term, terms.items()))
            yield _Form(Cost(size, size), functools.partial(_make_shifts, mixes, terms, type))


def _make_shifts(
    mixes: tuple[int, ...], terms: dict[int, int], type: Int, build: Builder, byte: Value
) -> Value:
    for distance in mixes:
        byte = build.binary(byte, "^", _moved(build, byte, distance, 0xFF, Int.U8))
    parts = (_moved(build, byte, distance, mask, type) for distance, mask in terms.items())
    return functools.reduce(lambda a, b: build.binary(a, "^", b), parts)


def _after_mixing(columns: _Columns, distance: int) -> _Columns:
    """The same function, of `x ^ x << distance` in place of x."""
    mixed = list(columns)
    for at in range(7 - distance, -1, -1) if distance > 0 else range(-distance, 8):
        mixed[at] ^= mixed[at + distance]
    return tuple(mixed)


def _diagonals(columns: _Columns) -> dict[int, int]:
    """For each distance by which bits move to the left, the mask of those bits."""
    masks: defaultdict[int, int] = defaultdict(int)
    for at, column in enumerate(columns):
        while column:
            masks[column.bit_length() - 1 - at] |= 1 << at
            column ^= 1 << column.bit_length() - 1
    return masks


def _cost_of_term(distance: int, mask: int) -> int:
    count = distance % 8
    low, high = mask << count & 0xFF, mask << count >> 8
    if low and high:
        return _SPLITTING_COST + 2 + (mask != 0xFF)
    whole = 0xFF >> 8 - count if high else 0xFF << count & 0xFF
    shifting = _SHIFT_COSTS[8 - count if high else count]
    return 1 + (count > 0) + shifting + ((low or high) != whole)


def _moved(build: Builder, byte: Value, distance: int, mask: int, type: Int) -> Value:
    """Those bits of the byte, shifted to the left, or by a negative distance to the right."""
    whole, count = divmod(distance, 8)
    low, high = mask << count & 0xFF, mask << count >> 8
    if low and high and 0 <= whole < type.size - 1:
        return build.binary(build.convert(build.binary(byte, "&", mask), type), "<<", distance)
    if low and whole >= 0:
        part = build.binary(build.binary(byte, "<<", count), "&", low | (1 << count) - 1)
    else:
        kept = high | 0xFF << count
        part, whole = build.binary(build.binary(byte, ">>", 8 - count), "&", kept), whole + 1
    return build.binary(build.convert(part, type), "<<", 8 * whole)
