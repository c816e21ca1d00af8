"""A quick bound on each integer, from how it is computed. The prover later finds finer ones."""

from facade.core.model import Const
from facade.core.types import Int, Range
from facade.operations import interval
from facade.operations.arithmetic import COMPARISONS, MIRRORED, NEGATED
from facade.tools.ssa.graph import Block, Edge, ExitKind, Node, Value, int_type
from facade.tools.ssa.structure import Structure

Test = tuple[Value, str, Value]

_MOST_TESTS = 8
_TRUTHS = Range(0, 1)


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
        method, operands, type = node.method, node.operands, node.type
        if method == "below":
            index, limit = operands
            zero = Const(0, int_type(index) or Int.U8)
            self.tests = [(index, "<", limit), (index, ">=", zero), *self.tests[:_MOST_TESTS]]
        elif method in COMPARISONS:
            self.known[node] = _TRUTHS
            self._exact.add(node)
        elif isinstance(type, Int) and isinstance(operands[0].type, Int):
            if found := exact_range(node, type, list(map(self.here, operands))):
                self.known[node] = found
                self._exact.add(node)
        elif method == "+":
            self.known[node] = self.here(operands[1])  # of a reference, its distance

    def is_exact(self, node: Value) -> bool:
        """Whether the result is what arithmetic without a width would give."""
        return node in self._exact

    def unwidened(self, value: Value) -> Value:
        """The value before any conversion that does not change it."""
        while isinstance(value, Node) and value.method == "copy" and self.is_exact(value):
            value = value.operands[0]
        return value

    def decide(self, a: Value, operator: str, b: Value, tests: list[Test]) -> bool | None:
        """The comparison's result, if the ranges and the tests that hold give it."""
        for x, known, y in tests:
            if (x, y) in ((a, b), (b, a)):
                known = known if x == a else MIRRORED[known]
                if operator in _IMPLIED[known] or NEGATED[operator] in _IMPLIED[known]:
                    return operator in _IMPLIED[known]
        truth = interval(operator, Int.U8, self.given(a, tests), self.given(b, tests)).constant
        return None if truth is None else bool(truth)

    def given(self, value: Value, tests: list[Test]) -> Range:
        found = whole = self.of(value)
        for a, operator, b in tests if whole.low < whole.high else ():
            if value is a:
                found = restricted(found, operator, self.of(b))
            elif value is b:
                found = restricted(found, MIRRORED[operator], self.of(a))
        return found if found.low <= found.high else whole


def exact_range(node: Node, type: Int, operands: list[Range]) -> Range | None:
    """Of an operation on integers in those ranges, unless it may wrap."""
    if node.method == "+" and isinstance(amount := node.operands[1], Const):
        operands = [operands[0], Range.hull(signed_amount(amount.value, type))]
    found = interval(node.method, type, *operands)
    return found if type.range.covers(found) else None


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
    """Adding a large unsigned constant is how a small one is subtracted."""
    return Int.of(type.size, signed=True).wrap(amount)


def tests_at(block: Block, structure: Structure) -> list[Test]:
    """The nearest comparisons of integers that have held on every path to the block."""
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
