"""Makes nodes, with the types that follow from their operands."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from facade.core.errors import Source
from facade.core.model import CARD, Const
from facade.core.types import DATA, Int, Type
from facade.operations import SHIFTS
from facade.operations.arithmetic import COMPARISONS
from facade.tools.ssa.graph import Block, Named, Node, Value, int_type
from facade.tools.ssa.sums import Sum


@dataclass
class Builder:
    """`add` puts a node in its place, and gives it or a value that stands for it."""

    add: Callable[[Node], Value]
    source: Source

    @classmethod
    def at_end(cls, block: Block, source: Source | None = None) -> Self:
        def add(node: Node) -> Node:
            block.nodes.append(node)
            return node

        return cls(add, source or block.exit.source)

    def invoke(self, type: Type | None, receiver: Value, method: str, *arguments: Value) -> Value:
        return self.add(Node(method, [receiver, *arguments], type, self.source))

    def convert(self, value: Value, type: Int) -> Value:
        return self.invoke(type, value, "copy")

    def binary(self, a: Value, method: str, b: Value | int) -> Value:
        """A number takes the receiver's type, or a shift count's."""
        type = int_type(a)
        if isinstance(b, int):
            kind = Int.U8 if method in SHIFTS and 0 <= b < 256 else type or Int.I16
            b = Const(kind.wrap(b), kind)
        return self.invoke(Int.U8 if method in COMPARISONS else type, a, method, b)

    def advance(self, reference: Value, distance: Value | int) -> Value:
        distance = displacement(distance) if isinstance(distance, int) else distance
        return self.invoke(DATA, reference, "+", distance)

    def address(self, total: Sum) -> Value:
        reference = total.reference
        for value, factor in total.terms.items():
            if int_type(value):
                reference = self.advance(reference, self._scaled(value, factor))
        return self.advance(reference, total.constant)

    def number(self, total: Sum) -> Value:
        """As a u16. All is added before anything is subtracted, so that no step need wrap."""
        result: Value = Const(0, Int.U16)
        parts = [(self.convert(value, Int.U16), factor) for value, factor in total.terms.items()]
        parts.append((Const(1, Int.U16), total.constant))
        for value, factor in sorted(parts, key=lambda part: part[1] < 0):
            scaled = self.binary(value, "*", abs(factor))
            result = self.binary(result, "-" if factor < 0 else "+", scaled)
        return result

    def _scaled(self, value: Value, factor: int) -> Value:
        if factor < 0:
            return self.binary(
                displacement(0), "-", self.convert(self._scaled(value, -factor), Int.I16)
            )
        return value if factor == 1 else self.binary(self.convert(value, Int.I16), "*", factor)

    def check_present(self, condition: Value) -> None:
        """Traps as an access through null does, unless it holds."""
        self.invoke(None, Named(CARD.name), "nonnull", condition)

    def load(self, type: Type, reference: Value, start: int) -> Value:
        return self.invoke(type, reference, "load", displacement(start))

    def store(self, reference: Value, start: int, value: Value) -> Value:
        return self.invoke(None, reference, "store", displacement(start), value)


def displacement(distance: int) -> Const:
    return Const(Int.I16.wrap(distance), Int.I16)
