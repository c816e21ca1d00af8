"""An address as a reference plus multiples of integers, so that addresses can be compared."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from facade.core.model import Const
from facade.core.types import DATA, Int
from facade.tools.ssa.graph import Node, Value, int_type
from facade.tools.ssa.ranges import Ranges, signed_amount

_MOST_LEVELS = 10  # of operations in a sum: the work can double with each


@dataclass(frozen=True)
class Sum:
    """Multiples of values, and a constant. In an address, one of the values is the reference."""

    terms: Mapping[Value, int]
    constant: int = 0

    def plus(self, factor: int, other: "Sum") -> "Sum":
        terms = Counter(self.terms)
        terms.update({value: factor * count for value, count in other.terms.items()})
        kept = {value: count for value, count in terms.items() if count}
        return Sum(kept, Int.I16.wrap(self.constant + factor * other.constant))

    @property
    def reference(self) -> Value:
        return next(value for value in self.terms if not int_type(value))


def sum_of(
    value: Value,
    ranges: Ranges,
    is_whole: Callable[[Value], bool] = lambda _: False,
    levels: int = _MOST_LEVELS,
) -> Sum:
    """Equal to the value in the low 16 bits at least. What `is_whole` is not taken apart."""
    type = int_type(value)
    if isinstance(value, Const) and type:
        return Sum({}, Int.I16.wrap(value.value))
    is_linear = (type.size > 1 or ranges.is_exact(value)) if type else value.type == DATA
    if not (isinstance(value, Node) and is_linear and levels) or is_whole(value):
        return Sum({value: 1})

    def part(operand: Value) -> Sum:
        return sum_of(operand, ranges, is_whole, levels - 1)

    match value.method, value.operands:
        case "copy", [a]:
            return part(a)
        case "+", [a, Const(amount)] if type:
            return part(a).plus(1, Sum({}, signed_amount(amount, type)))
        case "+", [a, b]:
            return part(a).plus(1, part(b))
        case "-", [a, b] if int_type(a):
            return part(a).plus(-1, part(b))
        case "*", [a, Const(factor)]:
            return Sum({}).plus(factor, part(a))
        case "<<", [a, Const(count)] if 0 <= count < 16:
            return Sum({}).plus(1 << count, part(a))
    return Sum({value: 1})


def address_of(
    access: Node, ranges: Ranges, is_whole: Callable[[Value], bool] = lambda _: False
) -> Sum:
    """Of a load or a store."""
    reference, displacement = (sum_of(operand, ranges, is_whole) for operand in access.operands[:2])
    return reference.plus(1, displacement)
