"""What an operation on integers may give."""

from facade.core.arithmetic import COMPARISONS
from facade.core.operations import evaluate
from facade.core.types import Int
from facade.tools.ssa.graph import Node
from facade.tools.ssa.intervals import ANY, Interval
from facade.tools.ssa.ranges import compared, unwrapped

_TRUTH = Interval.of(0, 1)


def result_of(node: Node, type: Int, a: Interval, b: Interval) -> Interval:
    """Of an operation on integers, whose result has that type."""
    method = node.method
    if method == "copy":
        return a.wrapped(type)
    if method in COMPARISONS:
        truth = compared(a.range, method, b.range)
        return _TRUTH if truth is None else Interval.exactly(int(truth))
    if not (a.stride or b.stride) and node.is_pure:
        return Interval.exactly(evaluate(method, type, a.low, b.low))
    if method == "+":
        return a.plus(b.wrapped(Int.of(type.size, signed=True)) if not b.stride else b).wrapped(
            type
        )
    if method == "-":
        return a.plus(b.times(-1)).wrapped(type)
    if not b.stride and (method == "*" or (method == "<<" and 0 <= b.low < type.bits)):
        return a.times(b.low if method == "*" else 1 << b.low).wrapped(type)
    found = unwrapped(node, a.range, b.range)
    if found is None:
        return ANY[type]
    if method == "&" and not b.stride and b.low > 0:
        stride = b.low & -b.low
        return Interval.of(0, found.high // stride * stride, stride)
    return Interval.of(*found).wrapped(type)
