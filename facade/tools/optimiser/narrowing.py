"""Computes, compares and passes each integer in no more bytes than its values need.

The back end drops the upper bytes that the verifier knows. So it is enough to convert down and up
again where the whole program tells more than the prover will see.
"""

import functools
from collections import defaultdict

from facade.core.types import Int, Range
from facade.operations import MODULAR, names
from facade.operations.arithmetic import COMPARISONS
from facade.tools.inference import Facts
from facade.tools.inference.state import Content
from facade.tools.optimiser.widths import Widths
from facade.tools.ssa.building import Builder
from facade.tools.ssa.counting import ranges_of
from facade.tools.ssa.graph import Block, Edge, Graph, Node, Value, constant, int_type, unconverted
from facade.tools.ssa.intervals import Interval
from facade.tools.ssa.ranges import Ranges
from facade.tools.ssa.structure import Structure

_MOST_HINTED = 30_000
_MODULAR = set(names(MODULAR)) - {"copy"}
_ON_WHOLE_VALUES = ("/", "%", "*", ">>", "==", "!=")


def narrow_parameters(graph: Graph, facts: Facts) -> None:
    """Of the function and of its blocks."""
    structure = Structure(graph)
    ranges, headers = ranges_of(structure), {loop.header for loop in structure.loops}
    for block in structure.order:
        for index, parameter in enumerate(block.parameters):
            if type := _unseen_type(parameter, facts.interval(parameter), ranges):
                _narrow_parameter(graph, block, index, type, structure.edges_in[block], facts)
            if block in headers and (hint := _hint(facts.values.get(parameter))):
                graph.hints[block.parameters[index]] = hint


def narrow_operations(graph: Graph, facts: Facts) -> None:
    """Where the verifier cannot see that a sum fits, it loses the sum's relations. So a value that
    an address depends on is narrowed only if it is cut or checked anyway."""
    structure = Structure(graph)
    ranges, addressing = ranges_of(structure), _addressing(structure)
    cut = {
        node.operands[0]
        for node in graph.nodes()
        if node.method == "below" or (node.method == "copy" and _is_cut(node))
    }
    for block in structure.order:
        nodes, block.nodes = block.nodes, []
        for node in nodes:
            build, values = Builder.at_end(block, node.source), facts.interval(node)
            if node.method in _ON_WHOLE_VALUES and not _tests_call(node):
                node.operands = [
                    _confined(value, facts.operand(node, position), ranges, build)
                    for position, value in enumerate(node.operands)
                ]
            type = None
            if node.method in ("+", "-") and node in cut:
                type = narrowest(node, values)  # so that all its uses share the narrow sum
            elif node.method in _MODULAR and node not in addressing:
                type = _unseen_type(node, values, ranges)
            if type and int_type(node.operands[0]):
                result = build.binary(node.operands[0], node.method, node.operands[1])
                node.method, node.operands = "copy", [build.convert(result, type)]
            block.nodes.append(node)


def narrow_products(graph: Graph) -> None:
    """Multiplies in 32 bits where only the lower half of 64 is used. The back end drops dead bytes
    by itself, but not those of a product that a helper makes."""
    wide = {n for n in graph.nodes() if n.method == "*" and n.type in (Int.U64, Int.I64)}
    if not wide:
        return
    widths = Widths(graph, ranges_of(Structure(graph)))
    for block in graph.blocks:
        nodes, block.nodes = block.nodes, []
        for node in nodes:
            if node in wide and widths.of(node) <= Int.U32.size:
                build = Builder.at_end(block, node.source)
                a, b = (build.convert(operand, Int.U32) for operand in node.operands)
                node.method, node.operands = "copy", [build.binary(a, "*", b)]
            block.nodes.append(node)


def _tests_call(node: Node) -> bool:
    """A security policy follows a result to such a test, but not through a narrowing copy."""
    tested = unconverted(node.operands[0])
    is_equality = node.method in ("==", "!=") and constant(node.operands[1]) is not None
    return is_equality and isinstance(tested, Node) and tested.is_opaque


def _is_cut(conversion: Node) -> bool:
    source, target = int_type(conversion.operands[0]), int_type(conversion)
    return source is not None and target is not None and target.size < source.size


def _addressing(structure: Structure) -> set[Value]:
    """The values that an address, a size or a call depends on, or that such are compared with."""
    links: defaultdict[Value, list[Value]] = defaultdict(list)
    waiting: list[Value] = []
    for block in structure.order:
        for index, parameter in enumerate(block.parameters):
            links[parameter] += (edge.arguments[index] for _, edge in structure.edges_in[block])
        for node in block.nodes:
            if node.method in COMPARISONS:
                for side in node.operands:
                    links[side] += node.operands if isinstance(side, Node) else ()
            elif int_type(node.operands[0]) and node.type:
                links[node] += node.operands
                if node.method in ("copy", "+", "-") and isinstance(node.operands[0], Node):
                    links[node.operands[0]].append(node)
            elif node.method != "store":
                waiting += node.operands
    found = set()
    while waiting:
        if (value := waiting.pop()) not in found:
            found.add(value)
            waiting += links[value]
    return found


def _hint(content: Content) -> Range | None:
    """Its values or offsets, unless they were widened to the ends of a type. The prover's
    relations may then do better."""
    if isinstance(content, dict):
        content = functools.reduce(Interval.join, (place.offsets for place in content.values()))
    if not isinstance(content, Interval) or content.high == Int.U8.range.high:
        return None
    return content.range if Range(-_MOST_HINTED, _MOST_HINTED).covers(content.range) else None


def _unseen_type(value: Value, values: Interval | None, ranges: Ranges) -> Int | None:
    """The narrowest type, unless the function's own code shows that the value fits it."""
    type = narrowest(value, values)
    return None if type is None or type.range.covers(ranges.of(value)) else type


def _confined(value: Value, values: Interval | None, ranges: Ranges, build: Builder) -> Value:
    type, own = _unseen_type(value, values, ranges), int_type(value)
    return build.convert(build.convert(value, type), own) if type and own else value


def _narrow_parameter(
    graph: Graph,
    block: Block,
    index: int,
    type: Int,
    edges_in: list[tuple[Block, Edge]],
    facts: Facts,
) -> None:
    """It becomes the conversion back from a new one. A function's own keeps its type."""
    old = block.parameters[index]
    new = Node(old.method, [], type if edges_in else old.type, old.source, old.name)
    block.parameters[index] = new
    for position, (before, edge) in enumerate(edges_in):
        values = facts.interval(edge.arguments[index])
        if len(before.exit.edges) > 1 and not (values and type.range.covers(values.range)):
            middle = graph.split(edge, before.exit.source)  # it fits only once the test has passed
            edges_in[position] = middle, middle.exit.edges[0]
    for before, edge in edges_in:
        edge.arguments[index] = Builder.at_end(before).convert(edge.arguments[index], type)
    narrow = Node("copy", [new], type, old.source)
    old.method, old.operands, old.name = "copy", [narrow], "t"
    block.nodes[:0] = narrow, old


def narrowest(value: Value, values: Interval | None) -> Int | None:
    """The smallest type that holds the values, if that is smaller than the value's own."""
    own = int_type(value)
    smaller = (type for type in Int if own and type.size < own.size)
    return values and next((type for type in smaller if type.range.covers(values.range)), None)
