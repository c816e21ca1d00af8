"""How many bytes of each integer the machine will compute. C widens far more than it needs."""

from facade.arithmetic import COMPARISONS
from facade.tools.optimiser import costs
from facade.tools.optimiser.graph import Graph, Node, Value, constant, int_type
from facade.tools.optimiser.ranges import Ranges
from facade.types import Int

_LOW_FROM_LOW = ("copy", "+", "-", "*", "&", "|", "^", "<<")


class Widths:
    def __init__(self, graph: Graph, ranges: Ranges) -> None:
        self.ranges = ranges
        self._demanded: dict[Value, int] = {}
        for block in reversed(graph.blocks):
            for value in (block.exit.value, *(a for e in block.exit.edges for a in e.arguments)):
                self._demand(value, Int.U64.size)
            for node in reversed(block.nodes):
                for position, operand in enumerate(node.operands):
                    self._demand(operand, self._demanded_by(node, position))

    def _demand(self, value: Value | None, size: int) -> None:
        if isinstance(value, Node) and size > self._demanded.get(value, 0):
            self._demanded[value] = size

    def _demanded_by(self, node: Node, position: int) -> int:
        if not int_type(node) or (position == 1 and node.method == "<<"):
            return Int.U64.size
        count = constant(node.operands[-1])
        if node.method == ">>" and count is not None:
            return self.of(node) + (count + 7) // 8
        return self.of(node) if node.method in _LOW_FROM_LOW else Int.U64.size

    def of(self, value: Value) -> int:
        """Of a reference, those of its address."""
        type = int_type(value)
        if type is None:
            return Int.U16.size
        low, high = self.ranges.of(value)
        significant = max(1, (high.bit_length() + 7) // 8) if low >= 0 else type.size
        return min(significant, self._demanded.get(value, type.size))

    def share(self, node: Node) -> float:
        """Of the cost that its type suggests."""
        if node.method in COMPARISONS and (type := int_type(node.operands[0])):
            return max(map(self.of, node.operands)) / type.size
        if not (node.is_pure and (type := int_type(node))):
            return 1
        return (self.of(node) / type.size) ** (2 if node.method == "*" else 1)

    def size_of(self, node: Node) -> float:
        return costs.size_of_node(node) * self.share(node)
