"""Narrows fields to the bytes that their values need, and drops the writes to RAM whose bytes are
overwritten, or end, before anything reads them."""

from facade.core.model import Const
from facade.core.types import Int, RefType
from facade.tools.inference import Access, Facts
from facade.tools.optimiser.narrowing import narrowest
from facade.tools.ssa.building import Builder
from facade.tools.ssa.graph import Block, ExitKind, Graph, Named, Node, Value, int_type
from facade.tools.ssa.pointers import NO_SPAN, OUTSIDE
from facade.tools.ssa.program import Program, callee_of

_EVERYTHING = -1


def narrow_memory(program: Program, facts: Facts) -> None:
    needed, narrow = facts.memory.escaped, {}
    for graph in program:
        uses = graph.use_counts()
        for node in graph.nodes():
            access = facts.reads.get(node)
            if access is None or (node.method == "load" and not uses[node]):
                continue
            type = narrowest(node, facts.interval(node)) if node.method == "load" else None
            if type and not node.is_volatile:
                narrow[node] = type
            needed |= access.part(0, narrow[node].size) if node in narrow else access.bytes
    for graph in program:
        uses, live = graph.use_counts(), _live_after_writes(graph, facts)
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
    return all(span.region.is_ram for span in access.pointer if span != NO_SPAN)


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
        span == NO_SPAN or (span.region.item and not span.region.owner) for span in pointer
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


def _live_after_writes(graph: Graph, facts: Facts) -> dict[Node, int]:
    """The mask of the bytes that may be read after each write. A trap discards all of RAM."""
    own = sum(region.bytes for region in facts.frame(graph) if region.is_single)
    effects = {
        block: [(n, _read(n, facts), _replaced(n, facts)) for n in reversed(block.nodes)]
        for block in graph.blocks
    }
    live_in: dict[Block, int] = dict.fromkeys(graph.blocks, 0)
    found, changed = {}, True
    while changed:
        changed = False
        for block in reversed(graph.blocks):
            live = ~own if block.exit.kind is ExitKind.RETURN else 0
            for edge in block.exit.edges:
                live |= live_in[edge.target]
            for node, read, replaced in effects[block]:
                if node in facts.writes:
                    found[node] = live
                if read or replaced:
                    live = live & ~replaced | read
            changed |= live != live_in[block]
            live_in[block] = live
    return found


def _read(node: Node, facts: Facts) -> int:
    if node.is_opaque:
        mask = facts.read_by.get(callee_of(node) or "", _EVERYTHING)
    else:
        mask = facts.reads[node].bytes if node in facts.reads else 0
    return mask | facts.memory.escaped if mask & OUTSIDE else mask


def _replaced(node: Node, facts: Facts) -> int:
    """The bytes that it is sure to write."""
    write = facts.writes.get(node)
    spans = [span for span in write.pointer if span != NO_SPAN] if write else []
    if write is None or len(spans) != 1 or write.sizes.stride:
        return 0
    is_one = spans[0].region.is_single and spans[0].region.is_ram
    return write.bytes if is_one and write.bytes.bit_count() == write.sizes.low else 0
