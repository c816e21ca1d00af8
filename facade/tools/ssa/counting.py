"""Loops that count: their induction variables, and how many times they run."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

from facade.core.model import Const
from facade.core.types import DATA, Int, Range
from facade.operations.arithmetic import COMPARISONS, MIRRORED, NEGATED
from facade.tools.ssa.building import Builder
from facade.tools.ssa.graph import Block, Edge, ExitKind, Node, Value, resolve, unconverted
from facade.tools.ssa.ranges import Ranges, Test, signed_amount, test_on, tests_at
from facade.tools.ssa.structure import Loop, Structure
from facade.tools.ssa.sums import Sum, sum_of


@dataclass(frozen=True)
class Induction:
    parameter: Node
    first: Value
    step: int


@dataclass(frozen=True)
class Count:
    """The variable starts short of `beyond` past the limit, and goes on while it is."""

    variable: Induction
    limit: Value
    beyond: int
    values: Range  # of the variable in the loop
    iterations: Range


def inductions(loop: Loop) -> dict[Node, Induction]:
    """The integer parameters that gain a constant with each iteration."""
    found = {}
    if len(loop.entries) == len(loop.latches) == 1:
        entry, back = loop.entries[0][1], loop.latches[0][1]
        for parameter, first, following in zip(
            loop.header.parameters, entry.arguments, back.arguments, strict=True
        ):
            step = _distance(following, parameter)
            if step and isinstance(parameter.type, Int):
                found[parameter] = Induction(parameter, resolve(first), step)
    return found


def step_of(total: Sum, variables: Mapping[Value, Induction]) -> int:
    """What a sum of them and of invariants gains with each iteration."""
    return Int.I16.wrap(
        sum(k * variables[v].step for v, k in total.terms.items() if v in variables)
    )


def at_first(total: Sum, variables: Mapping[Value, Induction], ranges: Ranges) -> Sum:
    """The sum in the first iteration."""
    first = Sum({}, total.constant)
    for value, factor in total.terms.items():
        start = variables[value].first if value in variables else value
        first = first.plus(factor, sum_of(start, ranges, is_whole=lambda _: True))
    return first


def _distance(value: Value, parameter: Node) -> int | None:
    match resolve(value):
        case Node("+", [base, Const(amount)], Int() as type) if resolve(base) is parameter:
            return signed_amount(amount, type)
    return 0 if resolve(value) is parameter else None


class _Path:
    """What is known along an edge."""

    def __init__(self, before: Block, edge: Edge, structure: Structure, ranges: Ranges) -> None:
        self.ranges = ranges
        self.tests = test_on(before, edge) + tests_at(before, structure)

    def implies(self, a: Value, operator: str, b: Value) -> bool:
        plain = self.ranges.unwidened
        tests = [(plain(x), known, plain(y)) for x, known, y in self.tests] + self.tests
        return bool(self.ranges.decide(plain(resolve(a)), operator, plain(resolve(b)), tests))


def count_of(loop: Loop, structure: Structure, ranges: Ranges) -> Count | None:
    """For a loop whose one latch compares an induction variable with an invariant."""
    latch, back = loop.latches[0]
    test = resolve(latch.exit.value) if latch.exit.value else None
    is_last = (
        latch.exit.kind is ExitKind.BRANCH
        and sum(e.target in loop.blocks for e in latch.exit.edges) == 1
    )
    if not (is_last and isinstance(test, Node) and test.method in COMPARISONS):
        return None
    operator = test.method if back is latch.exit.edges[0] else NEGATED[test.method]
    a, b = map(resolve, test.operands)
    for variable in inductions(loop).values():
        for tested, comparison, limit in ((a, operator, b), (b, MIRRORED[operator], a)):
            ahead = _distance(unconverted(tested), variable.parameter)
            if ahead is not None and structure.is_invariant(limit, loop):
                entry = _Path(*loop.entries[0], structure, ranges)
                count = _counted(variable, ahead, comparison, limit, entry)
                return count if count and _is_kept(tested, count, ahead) else None
    return None


def _is_kept(tested: Value, count: Count, ahead: int) -> bool:
    """Whether no conversion on its way to the test changes the counter."""
    values = Range(count.values.low + ahead, count.values.high + ahead)
    while isinstance(tested, Node) and tested.method == "copy":
        if not (isinstance(tested.type, Int) and tested.type.range.covers(values)):
            return False
        tested = tested.operands[0]
    return True


def _counted(
    variable: Induction,
    ahead: int,
    operator: str,
    limit: Value,
    entry: _Path,
) -> Count | None:
    """The reasoning is for counting up. Counting down is the same with every number negated."""
    type, sign = variable.parameter.type, 1 if variable.step > 0 else -1
    assert isinstance(type, Int)
    step = abs(variable.step)
    strict, loose = ("<", "<=") if sign > 0 else (">", ">=")

    def upwards(range: Range) -> Range:
        return range if sign > 0 else Range(-range.high, -range.low)

    first, end = (
        upwards(_range_given(v, entry.tests, entry.ranges)) for v in (variable.first, limit)
    )
    ahead *= sign
    beyond = (operator == loose) + step - ahead
    is_hit = step == 1 or (
        first.constant is not None
        and end.constant is not None
        and (end.low + beyond - first.low) % step == 0
    )
    if not (operator in (strict, loose) or (operator == "!=" and is_hit)):
        return None
    starts_short = first.high < end.low + beyond or (
        beyond >= 0 and entry.implies(variable.first, loose if beyond else strict, limit)
    )
    last = end.high + beyond - 1
    if first.constant is not None:
        last -= (last - first.low) % step
    tested = Range(first.low + min(ahead, 0), last + max(ahead, 0))
    if not starts_short or last < first.low or not upwards(type.range).covers(tested):
        return None
    fewest = max(1, -((first.high - end.low - beyond) // step))
    iterations = Range(fewest, (last - first.low) // step + 1)
    return Count(variable, limit, beyond, upwards(Range(first.low, last)), iterations)


def _range_given(value: Value, tests: list[Test], ranges: Ranges) -> Range:
    """The tests may be of what it was computed from, before they were made."""
    found = ranges.given(value, tests)
    match value:
        case Node("+", [inner, Const(amount)], Int() as type):
            low, high = (
                end + signed_amount(amount, type) for end in _range_given(inner, tests, ranges)
            )
        case Node("copy", [inner]):
            low, high = _range_given(inner, tests, ranges)
        case _:
            return found
    assert isinstance(value.type, Int)
    return found.meet(Range(low, high)) if value.type.range.covers(Range(low, high)) else found


def trip_count(count: Count, ranges: Ranges, build: Builder) -> Value | None:
    if count.iterations.high > Int.U16.range.high:
        return None
    if count.iterations.constant is not None:
        return Const(count.iterations.constant, Int.U16)
    step = abs(count.variable.step)
    if step.bit_count() > 1 or count.values.high - count.values.low + step > Int.U16.range.high:
        return None
    ends = [sum_of(end, ranges) for end in (count.limit, count.variable.first)]
    far, near = ends if count.variable.step > 0 else ends[::-1]
    distance = build.number(far.plus(-1, near).plus(1, Sum({}, count.beyond + step - 1)))
    return distance if step == 1 else build.binary(distance, "/", step)


def note_parameters(block: Block, structure: Structure, ranges: Ranges) -> None:
    """Enters a block: notes what the edges in, or the count of its loop, say of its parameters."""
    ranges.tests = tests_at(block, structure)
    edges_in, loop = structure.edges_in[block], structure.loop_of.get(block)
    if block.parameters and edges_in:
        # What comes round a loop is not noted yet, so only the tests on its way say anything.
        tests = [test_on(before, edge) + tests_at(before, structure) for before, edge in edges_in]
        for index, parameter in enumerate(block.parameters):
            if isinstance(parameter.type, Int):
                arguments = (resolve(edge.arguments[index]) for _, edge in edges_in)
                given = map(ranges.given, arguments, tests)
                ranges.known[parameter] = functools.reduce(Range.union, given)
    if loop and loop.header is block and (count := count_of(loop, structure, ranges)):
        for parameter, variable in inductions(loop).items():
            first, travel = ranges.of(variable.first), variable.step * (count.iterations.high - 1)
            values = Range(first.low + min(travel, 0), first.high + max(travel, 0))
            values = count.values if variable == count.variable else values
            if isinstance(parameter.type, Int) and parameter.type.range.covers(values):
                ranges.known[parameter] = values
                ranges.counted.add(parameter)


def ranges_of(structure: Structure) -> Ranges:
    ranges = Ranges()
    for block in structure.order:
        note_parameters(block, structure, ranges)
        for node in block.nodes:
            ranges.note(node)
    return ranges


def stride_of(loop: Loop, index: int) -> int:
    """Of a parameter that is a walking pointer, or else 0."""
    pointer = loop.header.parameters[index]
    match [edge.arguments[index] for _, edge in loop.latches]:
        case [Node("+", [base, Const(amount)])] if base is pointer and pointer.type == DATA:
            return amount
    return 0


def strides(loop: Loop, structure: Structure) -> set[Value]:
    """The values that gain a constant with each iteration, and the comparisons of them."""
    found: set[Value] = set()
    for index, parameter in enumerate(loop.header.parameters):
        match [edge.arguments[index] for _, edge in loop.latches]:
            case [Node("+" | "step", [base, Const()])] if base is parameter:
                found.add(parameter)
    for node in loop.nodes():
        is_scaled = node.method in ("*", "<<") and isinstance(node.operands[1], Const)
        is_linear = is_scaled or node.method in ("copy", "+", "-", "step", *COMPARISONS)
        varying = [value for value in node.operands if not structure.is_invariant(value, loop)]
        if is_linear and varying and found.issuperset(varying):
            found.add(node)
    return found
