"""Computes, compares and passes each integer in no more bytes than its values need.

The back end drops the upper bytes that the verifier knows. So it is enough to convert down and up
again where the whole program tells more than the prover will see.
"""

import functools
from collections import Counter

from facade.tools.optimiser.building import Builder
from facade.tools.optimiser.counting import ranges_of
from facade.tools.optimiser.graph import Block, Edge, Graph, Node, Value, Way, constant, int_type
from facade.tools.optimiser.inference import Facts
from facade.tools.optimiser.inference.contents import Content
from facade.tools.optimiser.intervals import Interval
from facade.tools.optimiser.program import Program
from facade.tools.optimiser.ranges import Ranges
from facade.tools.optimiser.simplify import simplify
from facade.tools.optimiser.structure import Structure
from facade.types import Int, Range

_MOST_HINTED = 30_000
_HALF = Int.U32
_MODULAR = ("+", "-", "*", "&", "|", "^", "<<")  # low bits of a result depend on low bits alone
_ON_WHOLE_VALUES = ("/", "%", "*", ">>", "==", "!=")


def narrow_variables(graph: Graph, facts: Facts) -> None:
    structure = Structure(graph)
    ranges, headers = ranges_of(structure), {loop.header for loop in structure.loops}
    passed: set[Value] = set()  # to a narrowed parameter, or to a check
    for block in structure.order:
        for index, parameter in enumerate(block.parameters):
            if type := _unseen_type(parameter, facts.interval(parameter), ranges):
                passed.update(edge.arguments[index] for _, edge in structure.ways_in[block])
                _narrow_parameter(graph, block, index, type, structure.ways_in[block], facts)
            if block in headers and (hint := _hint(facts.values.get(parameter))):
                graph.hints[block.parameters[index]] = hint
    passed.update(node.operands[0] for node in graph.nodes() if node.method == "below")
    ranges = ranges_of(Structure(graph))
    for block in structure.order:
        nodes, block.nodes = block.nodes, []
        for node in nodes:
            if node.method in _ON_WHOLE_VALUES and node in facts.operands:
                build = Builder.at_end(block, node.source)
                pairs = zip(node.operands, facts.operands[node], strict=True)
                node.operands = [_confined(value, values, ranges, build) for value, values in pairs]
            if node in passed and node.method in ("+", "-"):
                _narrow_result(node, facts.interval(node), ranges, block)
            block.nodes.append(node)
        exit, results = block.exit, facts.results.get(graph)
        if exit.way is Way.RETURN and exit.value and isinstance(results, Interval):
            exit.value = _confined(exit.value, results, ranges, Builder.at_end(block))


def _hint(content: Content) -> Range | None:
    """Its values or offsets, unless they were widened to the ends of a type. The prover's
    relations may then do better."""
    if isinstance(content, dict):
        content = functools.reduce(Interval.join, (place.offsets for place in content.values()))
    if not isinstance(content, Interval) or content.high == Int.U8.range.high:
        return None
    return content.range if Range(-_MOST_HINTED, _MOST_HINTED).covers(content.range) else None


def _narrow_result(node: Node, values: Interval | None, ranges: Ranges, block: Block) -> None:
    """Its other uses then share the narrow value. The node becomes the conversion back."""
    if type := _unseen_type(node, values, ranges):
        build = Builder.at_end(block, node.source)
        result = build.binary(node.operands[0], node.method, node.operands[1])
        node.method, node.operands = "copy", [build.convert(result, type)]


def _unseen_type(value: Value, values: Interval | None, ranges: Ranges) -> Int | None:
    """The narrowest type, unless the function's own code shows that the value fits it."""
    type = narrowest(value, values)
    return None if type is None or type.range.covers(ranges.of(value)) else type


def _confined(value: Value, values: Interval, ranges: Ranges, build: Builder) -> Value:
    type, own = _unseen_type(value, values, ranges), int_type(value)
    return build.convert(build.convert(value, type), own) if type and own else value


def _narrow_parameter(
    graph: Graph,
    block: Block,
    index: int,
    type: Int,
    ways_in: list[tuple[Block, Edge]],
    facts: Facts,
) -> None:
    """It becomes the conversion back from a new one. A function's own keeps its type."""
    old = block.parameters[index]
    new = Node(old.method, [], type if ways_in else old.type, old.source, old.name)
    block.parameters[index] = new
    for position, (before, edge) in enumerate(ways_in):
        values = facts.interval(edge.arguments[index])
        if len(before.exit.edges) > 1 and not (values and type.range.covers(values.range)):
            middle = graph.split(edge, before.exit.source)  # it fits only once the test has passed
            ways_in[position] = middle, middle.exit.edges[0]
    for before, edge in ways_in:
        edge.arguments[index] = Builder.at_end(before).convert(edge.arguments[index], type)
    narrow = Node("copy", [new], type, old.source)
    old.method, old.operands, old.name = "copy", [narrow], "t"
    block.nodes[:0] = narrow, old


def narrow(program: Program) -> None:
    """Computes in 32 bits what has 64, where only the lower half is used. The back end drops dead
    bytes by itself, but not those of a product that a helper makes."""
    for graph in program:
        if any(map(is_wide, graph.nodes())):
            _narrow(graph)
            simplify(graph)


def _narrow(graph: Graph) -> None:
    order = Structure(graph).order
    whole_uses: Counter[Value] = graph.use_counts()
    narrowed = set()
    for node in (node for block in reversed(order) for node in reversed(block.nodes)):
        if node.method == "copy" and int_type(node):
            if not (is_wide(node) and whole_uses[node]):
                whole_uses.subtract(node.operands)
        elif node.method in _MODULAR and is_wide(node) and (_masks(node) or not whole_uses[node]):
            narrowed.add(node)
            whole_uses.subtract(node.operands[:1] if node.method == "<<" else node.operands)
    for block in order:
        nodes, block.nodes = block.nodes, []
        for node in nodes:
            if node in narrowed:
                build, (a, b) = Builder.at_end(block, node.source), node.operands
                b = b if node.method == "<<" else build.convert(b, _HALF)
                half = build.binary(build.convert(a, _HALF), node.method, b)
                node.method, node.operands = "copy", [half]
            block.nodes.append(node)


def narrowest(value: Value, values: Interval | None) -> Int | None:
    """The smallest type that holds the values, if that is smaller than the value's own."""
    own = int_type(value)
    if own is None or values is None:
        return None
    fitting = (type for type in Int if type.size < own.size and type.range.covers(values.range))
    return next(fitting, None)


def is_wide(node: Node) -> bool:
    return isinstance(node.type, Int) and node.type.size > _HALF.size


def _masks(node: Node) -> bool:
    """Whether it clears the upper half."""
    mask = constant(node.operands[1])
    return node.method == "&" and mask is not None and _HALF.wrap(mask) == mask
