"""Keeps small local objects in variables."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

from immutables import Map

from facade import limits
from facade.model import Const
from facade.tools.liveness import Accesses
from facade.tools.optimiser.aliasing import Location, Roots, location_of
from facade.tools.optimiser.counting import ranges_of
from facade.tools.optimiser.graph import Block, Graph, Named, Node, Value, constant
from facade.tools.optimiser.simplify import simplify
from facade.tools.optimiser.splitting import MOST_LOCAL_BYTES, split_accesses
from facade.tools.optimiser.ssa import rename
from facade.tools.optimiser.structure import Structure
from facade.tools.optimiser.traps import cannot_trap
from facade.types import DATA, RefType, Type

_BLOCK_METHODS = ("move", "fill", "random", "debug")

_Fields = dict[Location, Type]
_Values = Map[Location, Value]


class _Accesses:
    """How some nodes reach memory."""

    def __init__(self, graph: Graph, nodes: Iterable[Node], roots: Roots) -> None:
        self.graph, self.roots = graph, roots
        self.single: defaultdict[Location, list[Node]] = defaultdict(list)
        blocks: list[Location] = []
        for node in nodes:
            if node.method in ("load", "store"):
                self.single[location_of(node)].append(node)
            elif node.method in _BLOCK_METHODS:
                size = constant(node.operands[-1]) or limits.MAX_OBJECT_SIZE
                references = (value for value in node.operands if value.type == DATA)
                blocks += [Location(reference, 0, size) for reference in references]
        # A block operation needs the bytes in memory, even if it reaches just one field.
        self._reached: defaultdict[Value, list[Location]] = defaultdict(list)
        for location in map(roots.widened, (*self.single, *blocks)):
            self._reached[location.base].append(location)
        vague = roots.of_all(base for base in self._reached if not isinstance(base, Named))
        self._reached_anywhere = {root for root in vague if isinstance(root, Named)}
        self._unknown = [root for root in vague if isinstance(root, Node)]
        self._at_constants: defaultdict[Value, list[Location]] = defaultdict(list)
        for location in self.single:
            self._at_constants[location.base].append(location)

    def lone_fields(self, name: str) -> _Fields:
        """The parts of an object that are only ever reached whole, and at a constant place."""
        item = Named(name)
        if item in self._reached_anywhere or any(
            self.roots.may_alias(item, root) for root in self._unknown
        ):
            return {}
        apart, fields = _overlapping_no_other(self._reached[item]), {}
        for at in filter(apart.__contains__, self._at_constants[item]):
            nodes = self.single[at]
            type = (nodes[0] if nodes[0].method == "load" else nodes[0].operands[2]).type
            if type and all(cannot_trap(self.graph, node) for node in nodes):
                fields[at] = type
        return fields


def _overlapping_no_other(locations: list[Location]) -> set[Location]:
    ordered = sorted(locations, key=lambda location: location.start)
    apart, end = set(), -math.inf
    for location, following in itertools.zip_longest(ordered, ordered[1:]):
        stop = location.start + location.size
        if end <= location.start and (following is None or stop <= following.start):
            apart.add(location)
        end = max(end, stop)
    return apart


def _field_accesses(block: Block, fields: _Fields) -> Iterator[tuple[Node, Location]]:
    for node in block.nodes:
        if node.method in ("load", "store") and (location := location_of(node)) in fields:
            yield node, location


def _into_copies(block: Block, fields: _Fields, values: _Values) -> _Values:
    """Given the fields' values at the start of the block, gives those at its end."""
    for node, location in _field_accesses(block, fields):
        if node.method == "load":
            node.operands = [values[location]]
        else:
            node.operands, node.type = node.operands[2:], fields[location]
            values = values.set(location, node)
        node.method = "copy"
    return values


def _into_variables(graph: Graph, fields: _Fields) -> None:
    """Each starts as zero."""
    order = {at: number for number, at in enumerate(fields)}

    def add_parameters(block: Block, meeting: list[Location]) -> dict[Location, Node]:
        return {
            at: block.add_parameter(fields[at]) for at in sorted(meeting, key=order.__getitem__)
        }

    accesses = {
        block: Accesses.of(
            ([at], []) if node.method == "load" else ([], [at])
            for node, at in _field_accesses(block, fields)
        )
        for block in graph.blocks
    }
    zeros = {at: Const(0, type) for at, type in fields.items()}
    rename(
        Structure(graph),
        accesses,
        zeros,
        add_parameters,
        lambda block, values: _into_copies(block, fields, values),
    )


def promote_locals(graph: Graph) -> None:
    if not graph.locals:
        return
    split_accesses(graph)
    simplify(graph)
    roots = Roots(graph, ranges_of(Structure(graph)))
    accesses, escaping = _Accesses(graph, graph.nodes(), roots), _escaping(graph, roots)
    promoted: _Fields = {}
    for name in (name for name in graph.locals if Named(name) not in escaping):
        fields = accesses.lone_fields(name)
        # A slot holds a counted instance until it is overwritten, and a variable does not.
        fields = {at: type for at, type in fields.items() if not graph.is_counted(type)}
        if sum(at.size for at in fields) <= MOST_LOCAL_BYTES:
            promoted |= fields
    if promoted:
        _into_variables(graph, promoted)
        simplify(graph)
    mentioned = graph.use_counts()
    graph.locals = {name: item for name, item in graph.locals.items() if Named(name) in mentioned}


def _escaping(graph: Graph, roots: Roots) -> set[Value]:
    """The roots of the references that are passed, stored or returned."""
    leaving = [block.exit.value for block in graph.blocks if block.exit.value]
    for node in graph.nodes():
        if node.is_opaque:
            leaving += node.operands
        elif node.method == "store":
            leaving.append(node.operands[2])
    return roots.of_all(value for value in leaving if isinstance(value.type, RefType))
