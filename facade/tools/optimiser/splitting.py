"""Cuts the accesses of a local object into pieces that match, so that it can be promoted."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator

from facade.core import limits
from facade.core.arithmetic import COMPARISONS
from facade.core.model import Const
from facade.core.types import Int, Range
from facade.tools.ssa.aliasing import Location, location_of, size_reached
from facade.tools.ssa.building import Builder
from facade.tools.ssa.counting import ranges_of
from facade.tools.ssa.graph import Graph, Named, Node, Value, constant, int_type
from facade.tools.ssa.structure import Structure

MOST_LOCAL_BYTES = 40
_MOST_MOVED_BYTES = 16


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


def uses_of_locals(graph: Graph) -> dict[Value, list[tuple[Node, Location]]]:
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
            elif node.method in ("move", "fill", "random", "debug"):
                size = constant(node.operands[-1]) or limits.MAX_OBJECT_SIZE
                found.append((node, Location(local, low, high - low + size)))
            elif node.method not in (*COMPARISONS, "-", "room"):
                return None
        return found

    reached = {local: reach(local, local, Range(0, 0)) for local in map(Named, graph.locals)}
    return {local: uses for local, uses in reached.items() if uses}


def split_accesses(graph: Graph) -> None:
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
