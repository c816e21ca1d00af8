"""Keeps memory in variables for the length of a loop.

A trap discards RAM anyway, so the stores can wait for the loop's end.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable

from immutables import Map

from facade.core import limits
from facade.core.types import DATA, Int
from facade.tools.optimiser import costs
from facade.tools.optimiser.promotion import BLOCK_METHODS, Fields, into_copies
from facade.tools.optimiser.widths import Widths
from facade.tools.ssa.aliasing import Location, Roots, location_of
from facade.tools.ssa.building import Builder
from facade.tools.ssa.counting import ranges_of
from facade.tools.ssa.graph import Graph, Node, constant, int_type
from facade.tools.ssa.simplify import simplify
from facade.tools.ssa.structure import Loop, Structure, with_preheaders
from facade.tools.ssa.traps import cannot_trap


def locations_reached(node: Node) -> list[Location]:
    """By anything but a call."""
    if node.method in ("load", "store"):
        return [location_of(node)]
    if node.method not in BLOCK_METHODS:
        return []
    size = constant(node.operands[-1]) or limits.MAX_OBJECT_SIZE
    return [Location(value, 0, size) for value in node.operands if value.type == DATA]


def promote_in_loops(graph: Graph) -> None:
    """From the inside out: what an inner loop leaves around it, the next may keep too."""
    structure = with_preheaders(graph)
    analysis = None
    for level in range(1, max((loop.levels for loop in structure.loops), default=0) + 1):
        chosen = []
        for loop in (loop for loop in structure.loops if loop.levels == level):
            if _may_have_fields(loop, structure):
                analysis = analysis or _Analysis(graph, structure)
                chosen.append((loop, analysis.fields(loop)))
        if chosen := [(loop, fields) for loop, fields in chosen if fields]:
            for loop, fields in chosen:
                _promote(graph, loop, fields)
            simplify(graph)
            structure, analysis = with_preheaders(graph), None


def _may_have_fields(loop: Loop, structure: Structure) -> bool:
    stores = (node for node in loop.nodes() if node.method == "store")
    return any(structure.is_invariant(store.operands[0], loop) for store in stores)


class _Analysis:
    def __init__(self, graph: Graph, structure: Structure) -> None:
        self.graph, self.structure = graph, structure
        ranges = ranges_of(structure)
        self.roots, self.widths = Roots(graph, ranges), Widths(graph, ranges)
        self.counts = costs.block_counts(graph)

    def fields(self, loop: Loop) -> Fields:
        """The integers that the loop reads and writes, those first that it reaches most."""
        accesses: defaultdict[Location, list[Node]] = defaultdict(list)
        for node in loop.nodes():
            for location in locations_reached(node):
                accesses[location].append(node)
        calls = [node for node in loop.nodes() if node.is_opaque]
        entered, exits = self.counts[loop.entries[0][0]], len(loop.exits())
        runs = {
            at: sum(self.counts[self.structure.homes[node]] for node in nodes)
            for at, nodes in accesses.items()
            if len(nodes) >= exits and self._is_field(at, nodes, loop)
        }
        room, chosen = self.widths.free_registers(loop, self.structure), Fields()
        for at in sorted(runs, key=runs.__getitem__, reverse=True):
            if runs[at] > 3 * entered and at.size <= room and self._is_alone(at, accesses, calls):
                chosen[at] = Int.of(at.size, signed=False)
                room -= at.size
        return chosen

    def _is_field(self, at: Location, nodes: list[Node], loop: Loop) -> bool:
        return (
            self.structure.is_invariant(at.base, loop)
            and {node.method for node in nodes} == {"load", "store"}
            and all(cannot_trap(self.graph, node) for node in nodes)
            and all(int_type(n if n.method == "load" else n.operands[2]) for n in nodes)
        )

    def _is_alone(self, at: Location, reached: Iterable[Location], calls: list[Node]) -> bool:
        roots = self.roots
        for call, is_written in itertools.product(calls, (False, True)):
            if roots.bytes_of_call(call, is_written) & roots.bytes_of(at):
                return False
        return not any(other != at and roots.may_overlap(at, other) for other in reached)


def _promote(graph: Graph, loop: Loop, fields: Fields) -> None:
    (preheader, entry), exits = loop.entries[0], loop.exits()
    before = Builder.at_end(preheader)
    entry.arguments += [before.load(type, at.base, at.start) for at, type in fields.items()]
    at_end = {}
    for block in loop.blocks:
        parameters = {at: block.add_parameter(type) for at, type in fields.items()}
        at_end[block] = into_copies(block, fields, Map(parameters))
        for edge in block.exit.edges:
            if edge.target in loop.blocks:
                edge.arguments += [at_end[block][at] for at in fields]
    for block, edge in exits:
        after = Builder.at_end(graph.split(edge, block.exit.source))
        for at in fields:
            after.store(at.base, at.start, at_end[block][at])
