"""Keeps small local objects in variables."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator

from immutables import Map

from facade.core.model import Const
from facade.core.types import Type
from facade.flow.liveness import Accesses
from facade.tools.optimiser.splitting import MOST_LOCAL_BYTES, split_accesses, uses_of_locals
from facade.tools.ssa.aliasing import Location, location_of
from facade.tools.ssa.graph import Block, Graph, Named, Node, Value
from facade.tools.ssa.renaming import rename
from facade.tools.ssa.simplify import simplify
from facade.tools.ssa.structure import Structure
from facade.tools.ssa.traps import cannot_trap

_Fields = dict[Location, Type]
_Values = Map[Location, Value]


def promote_locals(graph: Graph) -> None:
    if not graph.locals:
        return
    split_accesses(graph)
    simplify(graph)
    if promoted := _lone_fields(graph):
        _into_variables(graph, promoted)
        simplify(graph)
    mentioned = graph.use_counts()
    graph.locals = {name: item for name, item in graph.locals.items() if Named(name) in mentioned}


def _lone_fields(graph: Graph) -> _Fields:
    """The parts of locals that are only ever reached whole, at a constant place and by name.

    The other members of the same object may be indexed or passed on: a slice reaches no further
    than its own bytes.
    """
    promoted: _Fields = {}
    for uses in uses_of_locals(graph).values():
        accesses: defaultdict[Location, list[Node]] = defaultdict(list)
        others = []
        for node, location in uses:
            if node.method in ("load", "store") and cannot_trap(graph, node):
                accesses[location].append(node)
            else:
                others.append(location)
        fields = {}
        for at in filter(_overlapping_no_other([*accesses, *others]).__contains__, accesses):
            type = type_accessed(accesses[at][0])
            # A slot holds a counted instance until it is overwritten, and a variable does not.
            if at not in others and not graph.is_counted(type):
                fields[at] = type
        if sum(at.size for at in fields) <= MOST_LOCAL_BYTES:
            promoted |= fields
    return promoted


def type_accessed(access: Node) -> Type:
    type = (access if access.method == "load" else access.operands[2]).type
    assert type is not None
    return type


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
