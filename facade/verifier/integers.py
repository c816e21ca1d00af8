"""What is known of the result of each method of an integer."""

from collections.abc import Callable

from facade.core.arithmetic import COMPARISONS, quotient, shift_count
from facade.core.operations import evaluate
from facade.core.types import Int, Range
from facade.verifier.findings import Check
from facade.verifier.linear import Form
from facade.verifier.step import Step


def _type(step: Step) -> Int:
    assert isinstance(step.target, Int)
    return step.target


def _ranges(step: Step) -> tuple[Range, Range]:
    """A form is known to fit its type, even where its range does not show it."""
    ranges = []
    for position, operand in enumerate(step.invoke.operands):
        type, found = step.scope.type_of(operand), step.knowledge.range(step.integer(position))
        assert isinstance(type, Int)
        ranges.append(found.meet(type.range))
    return ranges[0], ranges[1]


def _within(step: Step, *values: int) -> Form:
    """Some value between the least and the greatest of these, as the result's type holds it."""
    return step.wrapped(Form.unknown(Range(min(values), max(values))), _type(step))


def _convert(step: Step) -> Form:
    source = step.scope.type_of(step.invoke.receiver)
    assert isinstance(source, Int)
    if _type(step).range.covers(source.range):
        return step.integer(0)
    return step.wrapped(step.integer(0), _type(step))


def _add(step: Step) -> Form:
    return step.wrapped(step.integer(0) + step.integer(1), _type(step))


def _subtract(step: Step) -> Form:
    return step.wrapped(step.integer(0) - step.integer(1), _type(step))


def _multiply(step: Step) -> Form:
    a, b = _ranges(step)
    if b.constant is not None:
        return step.wrapped(step.integer(0) * b.constant, _type(step))
    if a.constant is not None:
        return step.wrapped(step.integer(1) * a.constant, _type(step))
    return _within(step, *(x * y for x in a for y in b))


def _multiply_add(step: Step) -> Form:
    return step.wrapped(_multiply(step) + step.integer(2), _type(step))


def _rounded_down(step: Step, a: Range, divisor: int) -> Form:
    """The receiver divided by a positive constant."""
    result = _within(step, a.low // divisor, a.high // divisor)
    if _type(step).size <= 2 and result.terms:
        remainder = step.integer(0) - result * divisor
        step.knowledge.record(remainder)
        step.knowledge.record(-remainder + (divisor - 1))
    return result


def _demand_divisor(step: Step) -> tuple[Range, Range]:
    a, b = _ranges(step)
    if b.low <= 0 <= b.high:
        step.checks.add(Check.DIVISOR)
        step.knowledge.assume_test("!=", step.integer(1))
    return a, b


def _divide(step: Step) -> Form:
    a, b = _demand_divisor(step)
    if a.low >= 0 and b.low == b.high > 0:
        return _rounded_down(step, a, b.low)
    if b.low >= 0:
        divisors = (max(b.low, 1), max(b.high, 1))
        return _within(step, *(quotient(x, y) for x in a for y in divisors))
    return _within(step, *a, -a.low, -a.high)


def _remainder(step: Step) -> Form:
    a, b = _demand_divisor(step)
    largest = max(abs(b.low), abs(b.high), 1) - 1
    result = _within(step, max(min(a.low, 0), -largest), min(max(a.high, 0), largest))
    if b.low >= 0 and b.constant is None:
        step.knowledge.record(step.integer(1) - result - 1)
    return result


def _spanned(a: Range, b: Range) -> Range:
    """The values that have no more bits than the widest in either range."""
    bits = max((~end if end < 0 else end).bit_length() for end in (*a, *b))
    return Range(-(1 << bits) if min(a.low, b.low) < 0 else 0, (1 << bits) - 1)


def _and(step: Step) -> Form:
    a, b = _ranges(step)
    masks = [operand.high for operand in (a, b) if operand.low >= 0]
    return _within(step, 0, min(masks)) if masks else _within(step, *_spanned(a, b))


def _or(step: Step) -> Form:
    a, b = _ranges(step)
    if a.low >= 0 and b.low >= 0:
        least = max(a.low, b.low) if step.invoke.method == "|" else 0
        return _within(step, least, min(_spanned(a, b).high, a.high + b.high))
    return _within(step, *_spanned(a, b))


def _counts(step: Step, count: Range) -> Range:
    type = _type(step)
    if count.low < 0 <= count.high:
        return Range(0, type.bits)
    return Range(shift_count(count.low, type), shift_count(count.high, type))


def _shift_left(step: Step) -> Form:
    a, count = _ranges(step)
    counts = _counts(step, count)
    if counts.constant is not None:
        return step.wrapped(step.integer(0) * (1 << counts.constant), _type(step))
    return _within(step, *(x << n for x in a for n in counts))


def _shift_right(step: Step) -> Form:
    a, count = _ranges(step)
    counts = _counts(step, count)
    if counts.constant is not None:
        return _rounded_down(step, a, 1 << counts.constant)
    return _within(step, *(x >> n for x in a for n in counts))


def _rotate(step: Step) -> Form:
    return Form.unknown(_type(step).range)


def _compare(step: Step) -> Form:
    return step.truth(step.invoke.method, step.integer(0) - step.integer(1))


def _below(step: Step) -> None:
    step.demand(Check.INDEX, step.integer(0), step.integer(1) - step.integer(0) - 1)


def _checked(step: Step) -> Form:
    _below(step)
    return step.integer(0)


def _folding(rule: Callable[[Step], Form]) -> Callable[[Step], Form]:
    """The rule, made exact for constants."""

    def folded(step: Step) -> Form:
        a, b = step.integer(0), step.integer(1)
        if a.terms or b.terms or b.constant == 0:
            return rule(step)
        return Form(evaluate(step.invoke.method, _type(step), a.constant, b.constant))

    return folded


METHODS: dict[str, Callable[[Step], Form | None]] = {
    "copy": _convert,
    "+": _add,
    "-": _subtract,
    "*": _multiply,
    "muladd": _multiply_add,
    "/": _folding(_divide),
    "%": _folding(_remainder),
    "&": _folding(_and),
    "|": _folding(_or),
    "^": _folding(_or),
    "<<": _shift_left,
    ">>": _shift_right,
    "rotate": _folding(_rotate),
    "below": _below,
    "within": _checked,
    **dict.fromkeys(COMPARISONS, _compare),
}
