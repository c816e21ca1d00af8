"""Which slots of an object may be read before they are written.

Every slot starts as null. Yet most are set before anything looks, and then need no null test.
"""

import functools
from typing import NamedTuple

from facade.core.model import Const
from facade.core.types import DATA
from facade.tools.packing.records import Holder, Records, displacement_of, is_reference
from facade.tools.ssa.graph import Block, Graph, Named, Node, Value
from facade.tools.ssa.program import callee_of
from facade.tools.ssa.structure import Structure

_ALL = -1
_DEEPEST_CALL = 16
_MOST_NODES = 200_000  # that are looked at, for all objects together


class _Summary(NamedTuple):
    """What a function does through one reference. Bit n is for a slot n bytes on from that."""

    read_first: int
    written: int  # on every path to a return


_UNKNOWN = _Summary(_ALL, 0)


class FirstValues:
    def __init__(self, records: Records) -> None:
        self._records, self._program = records, records.program
        self._linked = {link.symbol for item in records.objects.values() for link in item.links}
        self._summaries: dict[tuple[Graph, Value], _Summary] = {}
        self._structure = functools.cache(Structure)
        self._depth = self._nodes = 0

    def read_in(self, holder: Holder) -> int:
        """A mask of the offsets of those slots."""
        owner, name = holder
        if owner:
            return self._summary(self._program.graphs[owner], Named(name)).read_first
        read = _ALL if name in self._linked else 0
        for graph in self._program:
            if graph.name not in self._records.closed:
                read |= self._summary(graph, Named(name)).read_first
        return read

    def _summary(self, graph: Graph, root: Value) -> _Summary:
        if (graph, root) not in self._summaries:
            if self._depth == _DEEPEST_CALL or self._nodes > _MOST_NODES:
                return _UNKNOWN
            self._summaries[graph, root] = _UNKNOWN  # for a recursive call
            self._depth += 1
            self._summaries[graph, root] = self._walk(graph, root)
            self._depth -= 1
        return self._summaries[graph, root]

    def _walk(self, graph: Graph, root: Value) -> _Summary:
        structure = self._structure(graph)
        is_static = isinstance(root, Named) and root.name not in graph.locals
        windows = {root: (0, _ALL)}  # where each derived reference points, and what it can reach
        written_after: dict[Block, int] = {}
        read_first, at_return = 0, _ALL
        for block in structure.order:
            written = _ALL if structure.edges_in[block] else 0
            for before, _ in structure.edges_in[block]:
                if not structure.dominates(block, before):
                    written &= written_after.get(before, written_after[structure.dominator[block]])
            self._nodes += len(block.nodes)
            for node in block.nodes:
                callee = self._program.graphs.get(callee_of(node) or "")
                effects = [self._summary(callee, root)] if callee and is_static else []
                for position, operand in enumerate(node.operands):
                    if operand in windows:
                        effects.append(self._effect(node, position, callee, windows))
                for effect in effects:
                    read_first |= effect.read_first & ~written
                for effect in effects:
                    written |= effect.written
            written_after[block] = written
            for value in (block.exit.value, *(v for e in block.exit.edges for v in e.arguments)):
                if value in windows:
                    read_first |= windows[value][1] & ~written
            if not block.exit.edges:
                at_return &= written
        return _Summary(read_first, at_return)

    def _effect(
        self, node: Node, position: int, callee: Graph | None, windows: dict[Value, tuple[int, int]]
    ) -> _Summary:
        """Of one use of a derived reference. One that is not followed may read all that it can."""
        start, reach = windows[node.operands[position]]
        record = self._records.of_receiver(node)
        match node.method, node.operands[1:]:
            case "call", _ if callee:
                inner = self._summary(callee, callee.parameters[position - 1])
                read = reach if inner.read_first < 0 else inner.read_first << start
                return _Summary(read & reach, inner.written << start & reach)
            case "load", _:
                return _Summary(is_reference(node) << start + displacement_of(node), 0)
            case "store", _ if position == 0:
                return _Summary(0, 1 << start + displacement_of(node))
            case "slice", [Const(first), Const(size)]:
                if node.type != DATA:
                    windows[node] = start + first, (1 << size) - 1 << start + first
            case "step", [Const(count)] if record and 0 <= count < 1 << 8:
                windows[node] = start + count * record.layout.size, reach
            case (("==" | "!="), _):
                pass
            case _:
                return _Summary(reach, 0)
        return _Summary(0, 0)
