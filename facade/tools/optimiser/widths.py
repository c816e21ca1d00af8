"""How many bytes of each integer the machine will compute. C widens far more than it needs."""

from facade.core.types import Int
from facade.operations import MODULAR, names
from facade.operations.arithmetic import COMPARISONS
from facade.tools.optimiser import costs
from facade.tools.optimiser.costs import Cost
from facade.tools.ssa.aliasing import size_reached
from facade.tools.ssa.graph import Graph, Named, Node, Value, constant, int_type, unconverted
from facade.tools.ssa.ranges import Ranges
from facade.tools.ssa.structure import Loop, Structure

_LOW_FROM_LOW = names(MODULAR)
_REGISTERS = 23  # that a loop can fill, and still have some left to compute with
_CALLEE_REGISTERS = 12


class Widths:
    def __init__(self, graph: Graph, ranges: Ranges) -> None:
        self.ranges, self._statics = ranges, graph.statics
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

    def free_registers(self, loop: Loop, structure: Structure) -> int:
        """The bytes that could be live all through the loop, beside those that are."""
        used = (value for block in loop.blocks for value in block.uses() if isinstance(value, Node))
        held = {unconverted(value) for value in used if structure.is_invariant(value, loop)}
        carried = [*loop.header.parameters, *(value for value in held if isinstance(value, Node))]
        inner = max((sum(map(self.of, c.header.parameters)) for c in loop.children), default=0)
        calling = _CALLEE_REGISTERS * any(node.is_opaque for node in loop.nodes())
        return _REGISTERS - sum(map(self.of, carried)) - max(inner, calling)

    def cost_of(self, node: Node, operands: list[Value] | None = None) -> Cost:
        """With these operands in place of its own, if they are given."""
        operands = operands or node.operands
        type = int_type(operands[0])
        if node.method in ("load", "store"):
            width = size_reached(node) or 0
            is_absolute = isinstance(operands[0], Named) and operands[0].name in self._statics
            return Cost(width * (2 if is_absolute else 1), 2 * width)
        size, time = costs.cost_of_node(Node(node.method, operands, node.type, node.source))
        if type is None or not node.is_pure:
            return Cost(size, time)
        width = max(map(self.of, node.operands)) if node.method in COMPARISONS else self.of(node)
        share = (width / type.size) ** (2 if node.method == "*" else 1)
        return Cost(size * share, time * share)
