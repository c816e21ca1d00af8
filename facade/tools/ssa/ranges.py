"""A quick bound on each integer, from how it is computed. The prover later finds finer ones."""

from collections.abc import Iterator

from facade.core.arithmetic import COMPARISONS, MIRRORED, NEGATED, quotient
from facade.core.model import Const
from facade.core.types import DATA, Int, Range
from facade.tools.ssa.graph import Block, Edge, ExitKind, Node, Value, int_type
from facade.tools.ssa.structure import Structure

Test = tuple[Value, str, Value]

_MOST_TESTS = 8


class Ranges:
    """Nodes are noted in order, each with the tests that hold where it is computed."""

    def __init__(self) -> None:
        self.known: dict[Node, Range] = {}
        self.tests: list[Test] = []
        self.counted: set[Node] = set()  # loops' parameters whose count shows that they never wrap
        self._exact: set[Node] = set()

    def of(self, value: Value) -> Range:
        if isinstance(value, Const):
            return Range(value.value, value.value)
        assert isinstance(value, Node) and isinstance(value.type, Int)
        return self.known.get(value) or value.type.range

    def here(self, value: Value) -> Range:
        return self.given(value, self.tests)

    def note(self, node: Node) -> None:
        if node.method == "within":  # only its result is checked, so that accesses use that
            self.known[node] = Range(0, max(self.of(node.operands[1]).high - 1, 0))
        elif node.method == "below":
            index, limit = node.operands
            zero = Const(0, int_type(index) or Int.U8)
            self.tests = [(index, "<", limit), (index, ">=", zero), *self.tests[:_MOST_TESTS]]
        elif node.method == "+" and node.type == DATA:
            self.known[node] = self.here(node.operands[1])  # of the distance
        elif isinstance(node.type, Int):
            found = self._unwrapped(node)
            if found is not None and node.type.range.covers(found):
                self.known[node] = found
                self._exact.add(node)

    def is_exact(self, node: Value) -> bool:
        """Whether the result is what arithmetic without a width would give."""
        return node in self._exact

    def unwidened(self, value: Value) -> Value:
        """The value before any conversion that does not change it."""
        while isinstance(value, Node) and value.method == "copy" and self.is_exact(value):
            value = value.operands[0]
        return value

    def _unwrapped(self, node: Node) -> Range | None:
        if node.method in COMPARISONS:
            return Range(0, 1)
        if not node.operands or not all(map(int_type, node.operands)):
            return None
        return unwrapped(node, self.here(node.operands[0]), self.here(node.operands[-1]))

    def decide(self, a: Value, operator: str, b: Value, tests: list[Test]) -> bool | None:
        """The comparison's result, if the ranges and the tests that hold give it."""
        for x, known, y in tests:
            if (x, y) in ((a, b), (b, a)):
                known = known if x == a else MIRRORED[known]
                if operator in _IMPLIED[known] or NEGATED[operator] in _IMPLIED[known]:
                    return operator in _IMPLIED[known]
        return compared(self.given(a, tests), operator, self.given(b, tests))

    def given(self, value: Value, tests: list[Test]) -> Range:
        found = whole = self.of(value)
        for a, operator, b in tests if whole.low < whole.high else ():
            if value is a:
                found = restricted(found, operator, self.of(b))
            elif value is b:
                found = restricted(found, MIRRORED[operator], self.of(a))
        return found if found.low <= found.high else whole


def unwrapped(node: Node, a: Range, b: Range) -> Range | None:
    """What the node gives in arithmetic without a width, for operands in those ranges."""
    match node.method:
        case "copy":
            return a
        case "+":
            # Adding a large unsigned constant is how a small one is subtracted.
            if isinstance(node.type, Int) and isinstance(node.operands[1], Const):
                amount = signed_amount(b.low, node.type)
                return Range(a.low + amount, a.high + amount)
            return Range(a.low + b.low, a.high + b.high)
        case "-":
            return Range(a.low - b.high, a.high - b.low)
        case "*":
            return _spanning(x * y for x in a for y in b)
        case "<<" if 0 <= b.low <= b.high < Int.U64.bits:
            return _spanning(x << y for x in a for y in b)
        case ">>" if 0 <= b.low <= b.high < Int.U64.bits:
            return _spanning(x >> y for x in a for y in b)
        case ">>":
            return Range(min(a.low, 0), max(a.high, 0))
        case "&" if a.low >= 0 or b.low >= 0:
            return Range(0, min(side.high for side in (a, b) if side.low >= 0))
        case "|" | "^" if a.low >= 0 and b.low >= 0:
            return Range(0, min((1 << max(a.high, b.high).bit_length()) - 1, a.high + b.high))
        case "&" | "|" | "^":
            bits = max((~end if end < 0 else end).bit_length() for end in (*a, *b))
            return Range.of_bits(bits + 1, signed=True)
        case "/" if b.low >= 0 and b.high > 0:
            return _spanning(quotient(Int.I64, x, max(y, 1)) for x in a for y in b)
        case "%" if b.low >= 0 and b.high > 0:
            return Range(max(min(a.low, 0), 1 - b.high), min(max(a.high, 0), b.high - 1))
    return None


def compared(a: Range, operator: str, b: Range) -> bool | None:
    """The comparison's result, if it is the same for all values in the ranges."""
    differences = [a.low - b.high, a.high - b.low]
    if differences[0] < 0 < differences[1]:
        differences.append(0)
    results = {COMPARISONS[operator](difference, 0) for difference in differences}
    return results.pop() if len(results) == 1 else None


def restricted(values: Range, operator: str, other: Range) -> Range:
    """Those that compare so with some value of the other range. There may be none."""
    low, high = values
    if operator in ("<", "<=", "=="):
        high = min(high, other.high - (operator == "<"))
    if operator in (">", ">=", "=="):
        low = max(low, other.low + (operator == ">"))
    if operator == "!=" and other.low == other.high:
        low, high = low + (other.low == low), high - (other.low == high)
    return Range(low, high)


_IMPLIED = {
    "<": ("<", "<=", "!="),
    ">": (">", ">=", "!="),
    "==": ("==", "<=", ">="),
    **{operator: (operator,) for operator in ("<=", ">=", "!=")},
}


def signed_amount(amount: int, type: Int) -> int:
    return Int.of(type.size, signed=True).wrap(amount)


def _spanning(values: Iterator[int]) -> Range:
    ordered = sorted(values)
    return Range(ordered[0], ordered[-1])


def tests_at(block: Block, structure: Structure) -> list[Test]:
    """The nearest comparisons of integers that have held on every way to the block."""
    return [test for before, edge in structure.guards[block] for test in test_on(before, edge)]


def test_on(block: Block, edge: Edge) -> list[Test]:
    """The comparison that holds on an edge, if there is one."""
    exit, test = block.exit, block.exit.value
    if (
        exit.kind is not ExitKind.BRANCH
        or not isinstance(test, Node)
        or test.method not in COMPARISONS
    ):
        return []
    a, b = test.operands
    operator = test.method if edge is exit.edges[0] else NEGATED[test.method]
    return [(a, operator, b)] if isinstance(a.type, Int) else []
