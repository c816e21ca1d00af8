"""Puts a callee's body in the place of a call, and its locals in the caller's frame. They may join
that frame if no trap is lost, and no stack is added."""

import itertools
from dataclasses import replace

from facade.core.model import Const, Object
from facade.core.types import InstanceType, Int, Layout, RefType
from facade.operations.statements import inlined_at
from facade.tools.optimiser.promotion import MOST_LOCAL_BYTES
from facade.tools.ssa.aliasing import Roots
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
from facade.tools.ssa.program import Program, callee_of

_PIECES = (Int.U32, Int.U16, Int.U8)
_CALL_BYTES = 6  # about what a call takes beside its locals: the return address, and registers
_UNKNOWN_DEPTH = 10_000  # of a recursion, or of code that is not seen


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
    after = block.split_at(call)
    values: dict[Value, Value] = {
        Named(name): Named(item.name, RefType(item.layout)) for name, item in adopted.items()
    }
    copies = list(copy_blocks(callee.blocks, values).values())
    graph.kinds |= {values[v]: kinds for v, kinds in callee.kinds.items() if v in values}
    _keep_held(graph, block, call.operands[1:])
    block.exit = goto(Edge(copies[0], call.operands[1:]), call.source)
    for copy in copies:
        for node in (*copy.parameters, *copy.nodes):
            node.source = inlined_at(node.source, call.source)
        copy.exit.source = inlined_at(copy.exit.source, call.source)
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


def _frame_size(graph: Graph) -> int:
    return sum(item.size for item in graph.locals.values())


class Frames:
    def __init__(self, program: Program) -> None:
        self._program, self._recursive = program, program.recursive()
        self._callees: dict[Graph, set[Graph]] = {}
        self._depths: dict[Graph, int] = {}
        self._open: set[Graph] = set()  # those under which the stack may get any depth
        self._storing: set[Graph] = set()  # the functions that may store a reference
        self._adopted: dict[Graph, dict[Graph, int]] = {graph: {} for graph in program}
        for cycle in reversed(program.cycles()):
            for graph in cycle:
                names = filter(None, map(callee_of, graph.nodes()))
                self._callees[graph] = callees = {program.graphs[name] for name in names}
                below = max((self._depths.get(callee, 0) for callee in callees), default=0)
                if graph.name in self._recursive or any(map(_is_unseen, graph.nodes())):
                    self._open.add(graph)
                    below = max(below, _UNKNOWN_DEPTH)
                self._depths[graph] = _CALL_BYTES + _frame_size(graph) + below
            if any(
                self._storing & self._callees[graph]
                or any(map(_may_store_reference, graph.nodes()))
                for graph in cycle
            ):
                self._storing.update(cycle)

    def may_merge(self, caller: Graph, callee: Graph) -> bool:
        """A reference to the callee's locals traps if it is returned, or stored in the caller's."""
        if not callee.locals:
            return True
        if caller.name in self._recursive or caller.is_compact:
            return False
        for item in callee.locals.values():
            layout = self._program.layouts[item.layout]
            if layout.slots and not layout.size == item.size <= MOST_LOCAL_BYTES:
                return False  # it would take too long to clear
            if any(isinstance(slot.type, InstanceType) for slot in layout.slots):
                return False
        has_slots = any(self._program.layouts[item.layout].slots for item in caller.locals.values())
        return not (has_slots and callee in self._storing) and not _may_return_local(callee)

    def reserve(self, caller: Graph, callee: Graph) -> bool:
        """Makes room for the callee's locals, unless that deepens the stack under another call."""
        if not callee.locals:
            return True
        adopted = self._adopted[caller] | {callee: _frame_size(callee)}
        below = max(self._depths[item] - adopted.get(item, 0) for item in self._callees[caller])
        below = max(below, _UNKNOWN_DEPTH * (caller in self._open))
        depth = _frame_size(caller) + sum(adopted.values()) + below
        if fits := depth <= self._depths[caller]:
            self._adopted[caller] = adopted
        return fits


def _may_store_reference(node: Node) -> bool:
    if node.method == "store":
        return isinstance(node.operands[2].type, RefType)
    return _is_unseen(node)


def _is_unseen(node: Node) -> bool:
    return node.is_opaque and not callee_of(node)


def _may_return_local(graph: Graph) -> bool:
    if not isinstance(graph.result, RefType):
        return False
    exits = (block.exit for block in graph.blocks if block.exit.kind is ExitKind.RETURN)
    return any(
        root.name in graph.locals
        if isinstance(root, Named)
        else isinstance(root, Node) and root not in graph.parameters
        for root in Roots(graph).of_all(exit.value for exit in exits if exit.value)
    )
