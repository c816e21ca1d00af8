"""Replaces a load with the value that every path to it has already loaded or stored.

The paths may come round a loop: what one iteration leaves at `p + 2`, the next finds at `p`.
"""

from dataclasses import dataclass

from facade.core.types import Int
from facade.tools.ssa.aliasing import Roots, size_reached, written_reference
from facade.tools.ssa.building import Builder
from facade.tools.ssa.counting import ranges_of
from facade.tools.ssa.graph import Block, Edge, Graph, Node, Value, int_type, resolve
from facade.tools.ssa.structure import with_preheaders
from facade.tools.ssa.sums import Sum, address_of, sum_of
from facade.tools.ssa.traps import may_overtake

_MOST_BLOCKS = 8
_MOST_NODES = 200  # of one block
_MOST_IN_A_BLOCK = 2  # each holds a register for longer


@dataclass(frozen=True)
class _Choice:
    """The value depends on the edge into the block."""

    block: Block
    cases: list["_Found"]


@dataclass(frozen=True)
class _Fetch:
    """The value is to be loaded once, before a loop."""

    block: Block
    address: Sum


_Found = Value | _Choice | _Fetch


def carry_loads(graph: Graph) -> None:
    if len(graph.blocks) == 1:
        return
    carrier = _Carrier(graph)
    for block in carrier.structure.order:
        carried = 0
        for index, node in enumerate(block.nodes[:_MOST_NODES]):
            if node.method == "load" and isinstance(node.type, Int) and carried < _MOST_IN_A_BLOCK:
                carried += carrier.carry(node, node.type, block, index)
    for block in graph.blocks:
        block.nodes = [node for node in block.nodes if node.replacement is None]


class _Carrier:
    def __init__(self, graph: Graph) -> None:
        self.structure = with_preheaders(graph)
        self.ranges = ranges_of(self.structure)
        self.roots = Roots(graph, self.ranges)
        self.budget = 0  # of blocks to look through

    def carry(self, load: Node, type: Int, block: Block, index: int) -> bool:
        if load.is_volatile or self.roots.may_be_secret(load.operands[0]):
            return False
        self.budget = _MOST_BLOCKS
        may_fetch = all(may_overtake(load, other, self.roots) for other in block.nodes[:index])
        found = self._find(address_of(load, self.ranges), type.size, block, index, may_fetch)
        if isinstance(found, _Choice):
            load.replacement = self._make(found, type, Builder.at_end(block, load.source))
        return isinstance(found, _Choice)

    def _find(
        self, address: Sum, size: int, block: Block, end: int, may_fetch: bool = False
    ) -> _Found | None:
        """Looks back from a place in the block."""
        for node in reversed(block.nodes[max(end - _MOST_NODES, 0) : end]):
            if (value := self._value_at(address, size, node)) is not None:
                return value
            if node in address.terms or self._may_change(address, size, node):
                return None
        edges_in, loop = self.structure.edges_in[block], self.structure.loop_of.get(block)
        self.budget -= 1
        if not edges_in or self.budget < 0 or end > _MOST_NODES:
            return None
        cases: list[_Found] = []
        for before, edge in edges_in:
            there = self._along(address, block, edge)
            found = self._find(there, size, before, len(before.nodes))
            is_entry = loop is not None and loop.header is block and before not in loop.blocks
            if found is None and not (is_entry and may_fetch):
                return None
            cases.append(found or _Fetch(before, there))
        return _Choice(block, cases)

    def _along(self, address: Sum, block: Block, edge: Edge) -> Sum:
        """The address, in terms of what is known before the edge."""
        given: dict[Value, Value] = dict(zip(block.parameters, edge.arguments, strict=True))
        there = Sum({}, address.constant)
        for value, factor in address.terms.items():
            term = sum_of(given[value], self.ranges) if value in given else Sum({value: 1})
            there = there.plus(factor, term)
        return there

    def _value_at(self, address: Sum, size: int, node: Node) -> Value | None:
        if node.method not in ("load", "store"):
            return None
        value = node if node.method == "load" else node.operands[2]
        if not int_type(value) or size_reached(node) != size:
            return None
        return resolve(value) if address_of(node, self.ranges) == address else None

    def _may_change(self, address: Sum, size: int, node: Node) -> bool:
        if node.method == "store" and (own := address_of(node, self.ranges)).terms == address.terms:
            return -(size_reached(node) or 0) < Int.I16.wrap(own.constant - address.constant) < size
        written = written_reference(node)
        return node.is_opaque or (
            written is not None and self.roots.may_alias(written, address.reference)
        )

    def _make(self, found: _Found, type: Int, build: Builder) -> Value:
        """`build` is at the end of the block that the value is wanted in."""
        if isinstance(found, _Fetch):
            return build.load(type, build.address(found.address), 0)
        if not isinstance(found, _Choice):
            return build.convert(found, type)
        edges = self.structure.edges_in[found.block]
        values = [
            self._make(case, type, Builder.at_end(before, build.source))
            for (before, _), case in zip(edges, found.cases, strict=True)
        ]
        for (_, edge), value in zip(edges, values, strict=True):
            edge.arguments.append(value)
        return found.block.add_parameter(type)
