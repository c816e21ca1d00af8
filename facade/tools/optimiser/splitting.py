"""Cuts the accesses of a local object into pieces that match, so that it can be promoted."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator

from facade.model import Const, Symbol
from facade.tools.optimiser.aliasing import Location, location_of
from facade.tools.optimiser.graph import Block, Graph, Node, Value, constant, int_type
from facade.types import Int

MOST_LOCAL_BYTES = 40
_MOST_MOVED_BYTES = 12


def _span(reference: Value, size: int) -> Location:
    match reference:
        case Node("+", [base, Const(start)]):
            return Location(base, start, size)
        case Node("slice", [base, Const(start), Const(length)]) if size <= length:
            return Location(base, start, size)
    return Location(reference, 0, size)


def _spans(node: Node) -> list[Location]:
    if node.method in ("load", "store"):
        return [location_of(node)]
    size = constant(node.operands[-1]) if node.method in ("move", "fill") else None
    if not size or (node.method == "move" and size > _MOST_MOVED_BYTES):
        return []
    return [_span(operand, size) for operand in node.operands[:2] if not int_type(operand)]


def split_accesses(graph: Graph) -> None:
    cuts = _cuts(graph)
    for block in graph.blocks:
        nodes, block.nodes = block.nodes, []
        for node in nodes:
            spans = _spans(node)
            inner = {
                cut - s.start
                for s in spans
                for cut in cuts.get(s.base, ())
                if s.start < cut < s.start + s.size
            }
            is_block = node.method in ("move", "fill") and any(span.base in cuts for span in spans)
            if not (inner or is_block):
                block.nodes.append(node)
                continue
            start = len(block.nodes)
            _rewrite(block, node, list(_pieces(sorted({0, *inner, spans[0].size}))))
            for piece in block.nodes[start:]:
                piece.source = node.source


def _cuts(graph: Graph) -> dict[Value, set[int]]:
    """Where accesses start and end, in each small local that is only ever reached at constants."""
    mentions = Counter(value for block in graph.blocks for value in block.uses())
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
    symbols = (Symbol(name) for name, item in graph.locals.items() if item.size <= MOST_LOCAL_BYTES)
    return {symbol: cuts[symbol] for symbol in symbols if accounted[symbol] == mentions[symbol]}


def _pieces(cuts: list[int]) -> Iterator[tuple[int, Int]]:
    for start, end in itertools.pairwise(cuts):
        while start < end:
            type = Int.of(next(size for size in (4, 2, 1) if size <= end - start), signed=False)
            yield start, type
            start += type.size


def _rewrite(block: Block, node: Node, pieces: list[tuple[int, Int]]) -> None:
    """Every load comes before any store, as overlapping copies need."""
    target = node.operands[0]
    shift = constant(node.operands[1]) or 0 if node.method in ("load", "store") else 0

    def load(reference: Value, start: int, type: Int) -> Node:
        return block.append(type, reference, "load", Const(shift + start, Int.I16))

    def moved(value: Value, method: str, start: int) -> Node:
        return block.append(int_type(value), value, method, Const(8 * start, Int.U8))

    values: list[Value]
    match node.method:
        case "load":
            assert isinstance(node.type, Int)
            whole: Value = Const(0, node.type)
            for start, type in pieces:
                part = block.append(node.type, load(target, start, type), "copy")
                whole = block.append(node.type, whole, "|", moved(part, "<<", start))
            node.replacement = whole
            return
        case "store":
            values = [
                block.append(t, moved(node.operands[2], ">>", at), "copy") for at, t in pieces
            ]
        case "move":
            values = [load(node.operands[1], start, type) for start, type in pieces]
        case _:
            values = [
                block.append(
                    t, block.append(t, node.operands[1], "copy"), "*", Const(t.range.high // 255, t)
                )
                for _, t in pieces
            ]
    for (start, _), value in zip(pieces, values, strict=True):
        block.append(None, target, "store", Const(shift + start, Int.I16), value)
