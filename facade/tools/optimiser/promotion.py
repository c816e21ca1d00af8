"""Scalar replacement: keeps small local objects in variables. The accesses of each are first cut
into pieces that match."""

import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator

from immutables import Map

from facade.core import limits
from facade.core.model import Const
from facade.core.types import Int, Range, Type
from facade.flow.liveness import Accesses
from facade.operations import names
from facade.operations.arithmetic import COMPARISONS
from facade.operations.traps import Check
from facade.tools.ssa.aliasing import Location, location_of, size_reached
from facade.tools.ssa.building import Builder
from facade.tools.ssa.counting import ranges_of
from facade.tools.ssa.graph import Block, Graph, Named, Node, Value, constant, int_type
from facade.tools.ssa.renaming import rename
from facade.tools.ssa.simplify import simplify
from facade.tools.ssa.structure import Structure
from facade.tools.ssa.traps import cannot_trap

Fields = dict[Location, Type]
_Values = Map[Location, Value]

# Those that reach as many bytes as their last operand says.
BLOCK_METHODS = names(
    lambda row: row.takes[-1:] == (Int.U16,) and Check.END in row.checks and not row.gives
)
MOST_LOCAL_BYTES = 40
_MOST_MOVED_BYTES = 16


def promote_locals(graph: Graph) -> None:
    if not graph.locals:
        return
    _split_accesses(graph)
    simplify(graph)
    if promoted := _lone_fields(graph):
        _into_variables(graph, promoted)
        simplify(graph)
    mentioned = graph.use_counts()
    graph.locals = {name: item for name, item in graph.locals.items() if Named(name) in mentioned}


def _lone_fields(graph: Graph) -> Fields:
    """The parts of locals that are only ever reached whole, at a constant place and by name.

    The other members of the same object may be indexed or passed on: a slice reaches no further
    than its own bytes.
    """
    promoted: Fields = {}
    for uses in _uses_of_locals(graph).values():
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


def _field_accesses(block: Block, fields: Fields) -> Iterator[tuple[Node, Location]]:
    for node in block.nodes:
        if node.method in ("load", "store") and (location := location_of(node)) in fields:
            yield node, location


def into_copies(block: Block, fields: Fields, values: _Values) -> _Values:
    """Given the fields' values at the start of the block, gives those at its end."""
    for node, location in _field_accesses(block, fields):
        if node.method == "load":
            node.operands = [values[location]]
        else:
            node.operands, node.type = node.operands[2:], fields[location]
            values = values.set(location, node)
        node.method = "copy"
    return values


def _into_variables(graph: Graph, fields: Fields) -> None:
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
        lambda block, values: into_copies(block, fields, values),
    )


def _span(reference: Value, size: int) -> Location:
    match reference:
        case Node("+", [base, Const(start)]):
            return Location(base, start, size)
        case Node("slice", [base, Const(start), Const(length)]) if size <= length:
            return Location(base, start, size)
    return Location(reference, 0, size)


def _spans(node: Node) -> list[Location]:
    if node.is_volatile:
        return []  # it cannot be cut, and so keeps its local whole
    if node.method in ("load", "store"):
        return [location_of(node)]
    size = constant(node.operands[-1]) if node.method in ("move", "fill") else None
    if not size or (node.method == "move" and size > _MOST_MOVED_BYTES):
        return []
    return [_span(operand, size) for operand in node.operands[:2] if not int_type(operand)]


def _uses_of_locals(graph: Graph) -> dict[Value, list[tuple[Node, Location]]]:
    """For each local of which no whole reference gets away, the nodes that reach into it, each
    with the bytes that it may reach."""
    users: defaultdict[Value, list[Node]] = defaultdict(list)
    for node in graph.nodes():
        users[node.operands[0]].append(node)
        if node.method in ("move", "random", "debug"):
            users[node.operands[1]].append(node)
    mentions = graph.use_counts()
    distances = functools.cache(lambda: ranges_of(Structure(graph)).known)

    def reach(local: Named, reference: Value, offsets: Range) -> list[tuple[Node, Location]] | None:
        if len(users[reference]) < mentions[reference] or not Int.I16.range.covers(offsets):
            return None
        found = []
        for node in users[reference]:
            low, high = offsets
            if node.method == "+":
                fixed = constant(node.operands[1])
                distance = Range(fixed, fixed) if fixed else distances().get(node, Int.I32.range)
                onward = reach(local, node, Range(low + distance.low, high + distance.high))
                if onward is None:
                    return None
                found += onward
            elif node.method in ("load", "store", "slice"):
                start, size = constant(node.operands[1]) or 0, size_reached(node)
                size = limits.MAX_OBJECT_SIZE if size is None else size
                found.append((node, Location(local, low + start, high - low + size)))
            elif node.method in BLOCK_METHODS:
                size = constant(node.operands[-1]) or limits.MAX_OBJECT_SIZE
                found.append((node, Location(local, low, high - low + size)))
            elif node.method not in (*COMPARISONS, "-", "room"):
                return None
        return found

    reached = {local: reach(local, local, Range(0, 0)) for local in map(Named, graph.locals)}
    return {local: uses for local, uses in reached.items() if uses}


def _split_accesses(graph: Graph) -> None:
    cuts = _cuts(graph)
    for block in graph.blocks:
        nodes, block.nodes = block.nodes, []
        for node in nodes:
            spans = _spans(node)
            inner = {
                cut - span.start
                for span in spans
                for cut in cuts.get(span.base, ())
                if span.start < cut < span.start + span.size
            }
            is_block = node.method in ("move", "fill") and any(span.base in cuts for span in spans)
            if not (inner or is_block):
                block.nodes.append(node)
                continue
            pieces = list(_pieces(sorted({0, *inner, spans[0].size})))
            _rewrite(Builder.at_end(block, node.source), node, pieces)


def _cuts(graph: Graph) -> dict[Value, set[int]]:
    """Where accesses start and end, in each small local that is only ever reached at constants."""
    mentions = graph.use_counts()
    cuts: defaultdict[Value, set[int]] = defaultdict(set)
    accounted: Counter[Value] = Counter()
    for node in graph.nodes():
        for reference, span in zip(node.operands, _spans(node), strict=False):
            item = graph.object(span.base)
            if item and 0 <= span.start <= item.size - span.size:
                cuts[span.base] |= {span.start, span.start + span.size}
                accounted[reference] += 1
    for node in graph.nodes():
        if node.method in ("+", "slice") and 0 < accounted[node] == mentions[node]:
            accounted[node.operands[0]] += 1
    symbols = (Named(name) for name, item in graph.locals.items() if item.size <= MOST_LOCAL_BYTES)
    return {symbol: cuts[symbol] for symbol in symbols if accounted[symbol] == mentions[symbol]}


def _pieces(cuts: list[int]) -> Iterator[tuple[int, Int]]:
    for start, end in itertools.pairwise(cuts):
        while start < end:
            type = Int.of(next(size for size in (8, 4, 2, 1) if size <= end - start), signed=False)
            yield start, type
            start += type.size


def _rewrite(build: Builder, node: Node, pieces: list[tuple[int, Int]]) -> None:
    """Every load comes before any store, as overlapping copies need."""
    target, first, value = node.operands[0], 0, node.operands[-1]
    if node.method in ("load", "store"):
        target, first, _ = location_of(node)
    match node.method, node.type:
        case "load", Int() as whole:
            value = Const(0, whole)
            for start, type in pieces:
                part = build.convert(build.load(type, target, first + start), whole)
                value = build.binary(value, "|", build.binary(part, "<<", 8 * start))
            node.replacement = value
            return
        case "store", _:
            values = [build.convert(build.binary(value, ">>", 8 * at), t) for at, t in pieces]
        case "move", _:
            values = [build.load(type, node.operands[1], start) for start, type in pieces]
        case _:
            bytes_as = (build.convert(node.operands[1], type) for _, type in pieces)
            values = [build.binary(byte, "*", 0x0101010101010101) for byte in bytes_as]
    for (start, _), value in zip(pieces, values, strict=True):
        build.store(target, first + start, value)
