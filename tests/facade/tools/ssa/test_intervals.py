"""Each operation on intervals holds every result of the numbers in them."""

from hypothesis import given, settings
from hypothesis import strategies as st

from facade.core.types import Int
from facade.operations import OPERATORS, SHIFTS, evaluate
from facade.operations.arithmetic import COMPARISONS
from facade.tools.ssa.intervals import Interval, result_of

TYPES = st.sampled_from([Int.U8, Int.I8])


@st.composite
def intervals(draw, type):
    low, stride = draw(st.integers(*type.range)), draw(st.integers(1, 9))
    steps = draw(st.integers(0, min(12, (type.range.high - low) // stride)))
    return Interval.of(low, low + steps * stride, stride)


def numbers(interval):
    return set(range(interval.low, interval.high + 1, interval.stride or 1)) if interval else set()


@settings(max_examples=40)
@given(st.data(), TYPES)
def test_results_lie_in_the_interval(data, type):
    a, b = data.draw(intervals(type)), data.draw(intervals(type))
    for method in (*OPERATORS, *SHIFTS, *COMPARISONS):
        divisors = numbers(b) - {0} if method in ("/", "%") else numbers(b)
        results = {evaluate(method, type, x, y) for x in numbers(a) for y in divisors}
        assert results <= numbers(result_of(method, type, a, b)), method


@given(st.data(), TYPES)
def test_a_test_keeps_the_numbers_that_pass_it(data, type):
    a, b = data.draw(intervals(type)), data.draw(intervals(type))
    for operator, holds in COMPARISONS.items():
        passing = {x for x in numbers(a) if any(holds(x, y) for y in numbers(b))}
        assert passing <= numbers(a.where(operator, b)) <= numbers(a)


@given(st.data(), TYPES, st.integers(0, 7))
def test_joining_and_widening_lose_nothing(data, type, pressure):
    a, b = data.draw(intervals(type)), data.draw(intervals(type))
    both = numbers(a) | numbers(b)
    assert both <= numbers(a.join(b))
    assert both <= numbers(a.widened(b, pressure))
    assert a.covers(b) == (numbers(b) <= numbers(a))
