"""Puts a callee's body in the place of a call, and its locals in the caller's frame."""

import itertools
from dataclasses import replace

from facade.core.model import Const, Object
from facade.core.types import Int, Layout, RefType
from facade.tools.ssa.building import Builder
from facade.tools.ssa.graph import (
    Block,
    Edge,
    ExitKind,
    Graph,
    Named,
    Node,
    Value,
    copy_blocks,
    goto,
)

_PIECES = (Int.U32, Int.U16, Int.U8)


def add_local(graph: Graph, item: Object) -> Object:
    """Gives it with a name that is new there."""
    stem = item.name.partition(".local")[0][:100]
    names = (f"{stem}.local{number}" for number in itertools.count(1))
    name = next(name for name in names if name not in graph.locals)
    graph.locals[name] = replace(item, name=name)
    return graph.locals[name]


def adopt_locals(caller: Graph, callee: Graph) -> dict[str, Object]:
    """Gives the caller's new object for each. Calls that follow each other can share them."""
    return {name: add_local(caller, item) for name, item in callee.locals.items()}


def clear(build: Builder, item: Object, layout: Layout) -> None:
    """Makes it zeros and nulls, as a new frame has it."""
    whole = Named(item.name, RefType(item.layout))
    if not layout.slots:
        build.invoke(None, whole, "fill", Const(0, Int.U8), Const(item.size, Int.U16))
        return
    start = 0
    for slot in (*layout.slots, None):
        end = slot.offset if slot else layout.size
        while start < end:
            type = next(type for type in _PIECES if start + type.size <= end)
            build.store(whole, start, Const(0, type))
            start += type.size
        if slot:
            build.store(whole, start, Const(0, slot.type))
            start += slot.type.size


def splice(
    graph: Graph, block: Block, call: Node, callee: Graph, adopted: dict[str, Object]
) -> None:
    """The block keeps what comes before the call, and ends by a jump to the callee's body."""
    at = block.nodes.index(call)
    after = Block(block.exit, nodes=block.nodes[at + 1 :])
    values: dict[Value, Value] = {
        Named(name): Named(item.name, RefType(item.layout)) for name, item in adopted.items()
    }
    copies = list(copy_blocks(callee.blocks, values).values())
    graph.kinds |= {values[v]: kinds for v, kinds in callee.kinds.items() if v in values}
    block.nodes = block.nodes[:at]
    _keep_held(graph, block, call.operands[1:])
    block.exit = goto(Edge(copies[0], call.operands[1:]), call.source)
    if call.type is not None:
        call.replacement = after.add_parameter(call.type, call.name)
    for copy in copies:
        for node in (*copy.parameters, *copy.nodes):
            node.source = node.source.inlined_at(call.source)
        copy.exit.source = copy.exit.source.inlined_at(call.source)
        if copy.exit.kind is ExitKind.RETURN:
            _keep_held(graph, copy, [copy.exit.value] if copy.exit.value else [])
            results = [copy.exit.value] if call.type and copy.exit.value else []
            copy.exit = goto(Edge(after, results), copy.exit.source)
    graph.blocks += [*copies, after]


def _keep_held(graph: Graph, block: Block, values: list[Value]) -> None:
    """Passing or returning a counted instance is a use of it, though the other side ignores it."""
    for value in values:
        if value.type and graph.is_counted(value.type):
            Builder.at_end(block).binary(value, "==", Const(0, value.type))
