"""Uses what the whole program tells: folds constant values and impossible branches, narrows fields
to the bytes that they need, and drops what is written and never read."""

from collections import Counter

from facade.core.arithmetic import COMPARISONS
from facade.core.model import Const
from facade.core.types import DATA, Int, RefType
from facade.tools.inference import Access, Facts, infer
from facade.tools.optimiser import narrowing
from facade.tools.optimiser.bounding import check_indexes
from facade.tools.optimiser.dead_stores import live_after_writes
from facade.tools.ssa import pointers
from facade.tools.ssa.building import Builder, displacement
from facade.tools.ssa.graph import (
    Block,
    Edge,
    ExitKind,
    Graph,
    Named,
    Node,
    Value,
    constant,
    goto,
    int_type,
)
from facade.tools.ssa.intervals import Interval
from facade.tools.ssa.program import Program
from facade.tools.ssa.simplify import simplify
from facade.tools.ssa.structure import Structure


def fold_program(program: Program) -> None:
    """For as long as functions may still be inlined or cloned, so it leaves no fact behind."""
    if facts := infer(program):
        _fold(program, facts)
        _simplify(program)


def fold_with_reach(program: Program, is_last: bool = False) -> None:
    """Also tells later passes what each function can reach. Variables are narrowed last, since
    the passes on loops want their counters as they are."""
    if (facts := infer(program)) is None:
        return
    _fold(program, facts)
    results = {name: found for name, found in facts.results.items() if isinstance(found, dict)}
    for graph in program:
        graph.reach = pointers.Reach(
            {node: found for node in graph.parameters if (found := facts.pointer(graph, node))},
            results,
            facts.memory.held,
            facts.regions[graph.name],
            facts.read_by,
            facts.written_by,
            facts.memory.escaped,
            program.layouts,
        )
        if is_last:
            narrowing.narrow_parameters(graph, facts)
            check_indexes(graph, facts)
            narrowing.narrow_operations(graph, facts)
    _simplify(program)


def _fold(program: Program, facts: Facts) -> None:
    for graph in program:
        guards = _loop_guards(graph)
        _fold_values(graph, facts, {block.exit.value for block in guards})
        for block in graph.blocks:
            if block not in guards:
                _fold_exit(block, facts)
    _narrow_memory(program, facts)


def _simplify(program: Program) -> None:
    for graph in program:
        simplify(graph)
    program.drop_unused()


def _loop_guards(graph: Graph) -> set[Block]:
    """The tests before loops. They stay, since counting a loop and proving it both need them."""
    structure, guards = Structure(graph), set()
    for loop in structure.loops:
        for before, _ in loop.entries:
            edges_in = structure.edges_in[before]
            is_preheader = before.exit.kind is ExitKind.GOTO and len(edges_in) == 1
            guards.add(edges_in[0][0] if is_preheader else before)
    return {block for block in guards if _orders_integers(block.exit.value)}


def _orders_integers(test: Value | None) -> bool:
    match test:
        case Node(method, [a, b]) if method in COMPARISONS and int_type(a):
            return method not in ("==", "!=") or constant(b) in (0, None)
    return False


def _fold_values(graph: Graph, facts: Facts, kept: set[Value | None]) -> None:
    """A node that may trap stays, unused."""
    known: dict[Value, Value] = {}
    uses = graph.use_counts()
    for block in graph.blocks:
        nodes, block.nodes = block.nodes, []
        for node in (*block.parameters, *nodes):
            if _is_idle_check(node, facts, uses):
                continue
            if node.operands:
                block.nodes.append(node)
            if node not in kept:
                _fold_operands(node, facts)
            values, type = facts.interval(node), int_type(node)
            if values and type and not values.stride and node not in kept:
                known[node] = Const(values.low, type)
            elif node.method == "load" and (named := _only_target(graph, node, block, facts)):
                known[node] = named
    for block in graph.blocks if known else ():
        block.substitute(known)


def _is_idle_check(node: Node, facts: Facts, uses: Counter[Value]) -> bool:
    """One that always passes still tells the prover of its index, if that has another use."""
    if node.method != "below" or uses[node.operands[0]] > 1:
        return False
    index, limit = facts.operand(node, 0), facts.operand(node, 1)
    return bool(index and limit and 0 <= index.low <= index.high < limit.low)


def _fold_operands(node: Node, facts: Facts) -> None:
    """By what is known where the node runs, which may be more than where they were computed."""
    if node not in facts.operands or node.is_opaque or node.method == "store":
        return
    for position, operand in enumerate(node.operands):
        values, type = facts.operand(node, position), int_type(operand)
        if values and type and not values.stride:
            node.operands[position] = Const(values.low, type)
    first, last = facts.operand(node, 0), facts.operand(node, -1)
    if node.method in ("nonnull", "when") and last and last.low > 0:
        node.operands[1] = Const(1, Int.U8)
    if node.method == "step" and node.type == DATA and last and _cannot_overflow(node, last, facts):
        node.method = "+"
    is_power = last and not last.stride and last.low > 0 and last.low.bit_count() == 1
    if node.method in ("/", "%") and first and last and is_power and first.low >= 0:
        by = Const(last.low.bit_length() - 1, Int.U8)
        by = by if node.method == "/" else Const(last.low - 1, int_type(node) or Int.U8)
        node.method, node.operands[1] = ">>" if node.method == "/" else "&", by
        facts.operands[node][1] = Interval.exactly(by.value)


def _cannot_overflow(step: Node, distance: Interval, facts: Facts) -> bool:
    origin = facts.operands[step][0]
    assert isinstance(origin, dict)
    return all(Int.I16.range.covers(at.offsets.plus(distance).range) for at in origin.values())


def _only_target(graph: Graph, load: Node, block: Block, facts: Facts) -> Value | None:
    """The one reference that the load can give, made anew from its object's name."""
    pointer = facts.values.get(load)
    if not isinstance(pointer, dict) or len(pointer) != 1 or not isinstance(load.type, RefType):
        return None
    ((span, (starts, offsets)),) = pointer.items()
    item = span.region.item
    if not (item and span.is_exact and span.region.is_single) or starts.stride or offsets.stride:
        return None
    visible = facts.regions[graph.name].get(item.name)
    whole = Named(item.name, RefType(item.layout))
    if visible is not span.region or (offsets.low and load.type != DATA):
        return None
    build = Builder.at_end(block, load.source)
    found: Value = whole
    if span.length < item.size or whole.type != load.type:
        if whole.type != DATA:
            return None
        length = Const(span.length, Int.U16)
        found = build.invoke(DATA, whole, "slice", displacement(starts.low), length)
    return build.advance(found, offsets.low) if offsets.low else found


def _fold_exit(block: Block, facts: Facts) -> None:
    exit = block.exit
    taken = [edge for edge in exit.edges if edge in facts.arguments]
    if len(taken) == 1 and exit.kind is not ExitKind.GOTO:
        block.exit = goto(taken[0], exit.source)
    elif taken:
        last = taken[-1]
        exit.edges = [
            edge if edge in facts.arguments else Edge(last.target, list(last.arguments))
            for edge in exit.edges
        ]


def _narrow_memory(program: Program, facts: Facts) -> None:
    needed, narrow = facts.memory.escaped, {}
    for graph in program:
        uses = graph.use_counts()
        for node in graph.nodes():
            access = facts.reads.get(node)
            if access is None or (node.method == "load" and not uses[node]):
                continue
            type = (
                narrowing.narrowest(node, facts.interval(node)) if node.method == "load" else None
            )
            if type and not node.is_volatile:
                narrow[node] = type
            needed |= access.part(0, narrow[node].size) if node in narrow else access.bytes
    for graph in program:
        uses, live = graph.use_counts(), live_after_writes(graph, facts)
        for block in graph.blocks:
            nodes, block.nodes = block.nodes, []
            for node in nodes:
                build = Builder.at_end(block, node.source)
                if node in narrow:
                    _narrow_load(node, narrow[node], facts.reads[node], needed, build)
                elif _is_needless(node, facts, needed & live.get(node, needed)) and not uses[node]:
                    continue
                elif node.method == "store" and node in facts.writes:
                    _narrow_store(node, facts.writes[node], needed, build)
                block.nodes.append(node)


def _is_plain(access: Access) -> bool:
    return all(span.region.is_ram for span in access.pointer if span != pointers.NO_SPAN)


def _is_needless(node: Node, facts: Facts, needed: int) -> bool:
    """Whether it is an access that cannot trap, and writes nothing that is read."""
    read, write = facts.reads.get(node), facts.writes.get(node)
    if node.is_volatile or node.method not in ("load", "store", "move", "fill"):
        return False
    if read and not (read.is_inside and all(span.region.is_followed for span in read.pointer)):
        return False
    if write is None:
        return node.method == "load" and read is not None
    if node.method == "store" and not _is_lasting(node.operands[2], facts):
        return False
    return write.is_inside and _is_plain(write) and not write.bytes & needed


def _is_lasting(value: Value, facts: Facts) -> bool:
    """Whether storing it in RAM can neither trap nor count an instance."""
    if isinstance(value, Const) or not isinstance(value.type, RefType):
        return isinstance(value.type, Int | RefType)
    if isinstance(value, Named):
        return value.name in facts.memory.statics
    pointer = facts.values.get(value)
    return isinstance(pointer, dict) and all(
        span == pointers.NO_SPAN or (span.region.item and not span.region.owner) for span in pointer
    )


def _narrow_load(node: Node, type: Int, access: Access, needed: int, build: Builder) -> None:
    """The node becomes the conversion back. Where the upper bytes stay in use, so does its width,
    by which a later pass knows it for the same field."""
    wide = int_type(node) or type
    is_alone = not access.part(type.size, wide.size - type.size) & needed
    loaded = type if is_alone and access.traps_alike_with(type.size) else wide
    value = build.convert(build.invoke(loaded, node.operands[0], "load", node.operands[1]), type)
    node.method, node.operands = "copy", [value]


def _narrow_store(node: Node, access: Access, needed: int, build: Builder) -> None:
    wide = int_type(node.operands[2])
    if wide is None or node.is_volatile or not _is_plain(access):
        return
    for type in (Int.U8, Int.U16, Int.U32):
        is_enough = (
            type.size < wide.size and not access.part(type.size, wide.size - type.size) & needed
        )
        if is_enough and access.traps_alike_with(type.size):
            node.operands[2] = build.convert(node.operands[2], type)
            return
