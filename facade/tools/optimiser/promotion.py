"""Keeps memory in variables: small local objects altogether, and statics for the length of a loop."""

from collections import defaultdict
from collections.abc import Collection

from facade.model import CARD, Const, Symbol
from facade.tools.optimiser.aliasing import Location, Roots, cannot_trap, location_of
from facade.tools.optimiser.counting import ranges_of
from facade.tools.optimiser.graph import Block, Graph, Node, Value, int_type
from facade.tools.optimiser.simplify import simplify
from facade.tools.optimiser.splitting import MOST_LOCAL_BYTES, split_accesses
from facade.tools.optimiser.structure import Loop, with_preheaders
from facade.types import Int, Kind, Type

_MOST_BYTES_IN_A_LOOP = 8
_TAKING_REFERENCES = ("load", "store", "move", "fill", "random", "debug")

_Fields = dict[Location, Type]


def _fields(graph: Graph, accesses: list[Node]) -> _Fields | None:
    """The parts of one object that are accessed, if no two overlap unless they are the same."""
    fields: _Fields = {}
    for node in accesses:
        value = node if node.method == "load" else node.operands[2]
        if isinstance(value, Symbol) or value.type is None or not cannot_trap(graph, node):
            return None
        fields.setdefault(location_of(node), value.type)
    ordered = sorted(fields, key=lambda location: location.start)
    return None if any(map(Location.overlaps, ordered, ordered[1:])) else fields


def _thread(
    blocks: Collection[Block], fields: _Fields, first: list[Value], entry: Block
) -> dict[Block, list[Value]]:
    """Turns the fields' accesses into values. Gives those at the end of each block."""
    at_end = {}
    for block in blocks:
        starts = (
            first if block is entry else [block.add_parameter(type) for type in fields.values()]
        )
        values: dict[Location, Value] = dict(zip(fields, starts, strict=True))
        for node in block.nodes:
            if node.method in ("load", "store") and (location := location_of(node)) in fields:
                if node.method == "load":
                    node.method, node.operands = "copy", [values[location]]
                else:
                    node.method, node.operands, node.type = (
                        "copy",
                        node.operands[2:],
                        fields[location],
                    )
                    values[location] = node
        at_end[block] = list(values.values())
        for edge in block.exit.edges:
            edge.arguments += at_end[block] if edge.target in blocks else []
    return at_end


def promote_locals(graph: Graph) -> None:
    if not graph.locals:
        return
    split_accesses(graph)
    simplify(graph)
    accesses: defaultdict[Value, list[Node]] = defaultdict(list)
    mentions: defaultdict[Value, int] = defaultdict(int)
    for block in graph.blocks:
        for value in block.uses():
            mentions[value] += 1
    for node in graph.nodes():
        if node.method in ("load", "store"):
            accesses[node.operands[0]].append(node)
    promoted: _Fields = {}
    for name, item in list(graph.locals.items()):
        direct = accesses[Symbol(name)]
        fields = _fields(graph, direct) if len(direct) == mentions[Symbol(name)] else None
        if fields is not None and (not direct or item.size <= MOST_LOCAL_BYTES):
            promoted |= fields
            del graph.locals[name]
    if promoted:
        zeros: list[Value] = [Const(0, type) for type in promoted.values()]
        _thread(dict.fromkeys(graph.blocks), promoted, zeros, graph.blocks[0])


def promote_in_loops(graph: Graph) -> None:
    """A trap discards statics anyway, so their stores can wait for the loop's end."""
    structure = with_preheaders(graph)
    roots = Roots(graph, ranges_of(structure))
    for loop in structure.loops:
        if loop.children or not (fields := _promotable(graph, loop, roots)):
            continue
        preheader, exits = loop.entries[0][0], loop.exits()
        loads = [
            preheader.append(type, at.base, "load", Const(at.start, Int.I16))
            for at, type in fields.items()
        ]
        loop.entries[0][1].arguments += loads
        at_end = _thread(loop.blocks, fields, [], preheader)
        for block, edge in exits:
            landing = graph.split(edge, block.exit.source)
            for at, value in zip(fields, at_end[block], strict=True):
                landing.append(None, at.base, "store", Const(at.start, Int.I16), value)
        return promote_in_loops(graph)
    return None


def _promotable(graph: Graph, loop: Loop, roots: Roots) -> _Fields:
    """The integers in RAM that the loop reads and writes, and never by any other route."""
    direct: defaultdict[Location, list[Node]] = defaultdict(list)
    others: list[Value] = []
    for node in loop.nodes():
        if node.method == "call":
            return {}
        if node.method in ("load", "store"):
            direct[location_of(node)].append(node)
        elif node.method in _TAKING_REFERENCES:
            others += [v for v in node.operands[:2] if not int_type(v) and v != CARD]
    chosen: _Fields = {}
    for at, accesses in direct.items():
        item = graph.object(at.base)
        if (
            item
            and item.kind is Kind.RAM
            and {node.method for node in accesses} == {"load", "store"}
            and not any(roots.may_alias(at.base, other) for other in others)
            and not any(roots.may_overlap(at, other) for other in direct if other != at)
        ):
            fields = _fields(graph, accesses) or {}
            chosen |= {place: type for place, type in fields.items() if isinstance(type, Int)}
    return chosen if sum(location.size for location in chosen) <= _MOST_BYTES_IN_A_LOOP else {}
