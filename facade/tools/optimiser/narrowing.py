"""Computes in 32 bits what has 64, where only the lower half is ever used.

The back end drops dead bytes by itself, but not those of a product that a helper makes.
"""

from collections import Counter

from facade.tools.optimiser.building import Builder
from facade.tools.optimiser.graph import Graph, Node, Value, constant, int_type
from facade.tools.optimiser.intervals import Interval
from facade.tools.optimiser.program import Program
from facade.tools.optimiser.simplify import simplify
from facade.tools.optimiser.structure import Structure
from facade.types import Int

_HALF = Int.U32
_MODULAR = ("+", "-", "*", "&", "|", "^", "<<")  # low bits of a result depend on low bits alone


def narrow(program: Program) -> None:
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
