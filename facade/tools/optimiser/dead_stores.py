"""Finds the writes to RAM whose bytes are overwritten, or end, before anything reads them."""

from facade.tools.inference import Facts
from facade.tools.ssa.graph import Block, ExitKind, Graph, Node
from facade.tools.ssa.pointers import NO_SPAN, OUTSIDE
from facade.tools.ssa.program import callee_of

_EVERYTHING = -1


def live_after_writes(graph: Graph, facts: Facts) -> dict[Node, int]:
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
