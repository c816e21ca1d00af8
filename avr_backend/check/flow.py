"""A routine's instructions as blocks and edges. A call that returns does not end its block."""

import itertools
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from avr_backend.check.decoding import CALLS, JUMPS, Instruction
from avr_backend.check.faults import Report, Rule
from avr_backend.isa.instructions import FORMS, SKIPS, Z

_BRANCHES = {name for name in FORMS if name.startswith("br")}
_CONTROL = {*_BRANCHES, *SKIPS, *JUMPS, *CALLS, "ijmp", "ret"}
_DOUBLING = [("add", (Z, Z)), ("adc", (Z + 1, Z + 1))]


class Edge(NamedTuple):
    target: int
    cycles: int = 0  # what it adds to those of the block's instructions


@dataclass(frozen=True, slots=True)
class Block:
    """One without edges returns or traps. A branch or a skip has its plain way on first."""

    instructions: Sequence[Instruction]
    edges: tuple[Edge, ...]


@dataclass(frozen=True)
class Graph:
    blocks: dict[int, Block]  # those that can be reached, by address, in reverse postorder
    loop_heads: frozenset[int]  # every edge that goes back in that order leads to one of these


def graph_of(
    code: Sequence[Instruction],
    entries: Sequence[int],
    table_sizes: Sequence[int],
    dead_ends: Container[int],
    report: Report,
) -> Graph:
    """`table_sizes` counts the jumps after each `ijmp` in turn. No call of a dead end returns."""
    index_of = {instruction.address: index for index, instruction in enumerate(code)}
    sizes = iter(table_sizes)
    exits: dict[int, tuple[Edge, ...]] = {}  # by the index of the instruction that ends a block
    for index, instruction in enumerate(code):
        if instruction.name == "ijmp":
            exits[index] = _table_edges(code, index, next(sizes, 0), report)
        elif instruction.name in _CONTROL:
            edges = _edges(instruction, code[index + 1 : index + 2], dead_ends)
            if edges is not None:
                exits[index] = edges
    targets = {*entries, *(edge.target for edges in exits.values() for edge in edges)}
    cuts = {index_of[target] for target in targets if target in index_of}
    cuts |= {0, len(code), *(index + 1 for index in exits)}
    blocks = {
        code[first].address: Block(
            code[first:stop], exits.get(stop - 1, (Edge(code[stop - 1].end),))
        )
        for first, stop in itertools.pairwise(sorted(cuts))
    }
    graph = _reachable(blocks, entries, report)
    for block in graph.blocks.values():
        if block.instructions[-1].name == "ijmp" and not _indexes_its_table(block):
            report(Rule.JUMP_TABLE, block.instructions[-1].address, "jumps to a computed address")
    return graph


def _edges(
    instruction: Instruction, following: Sequence[Instruction], dead_ends: Container[int]
) -> tuple[Edge, ...] | None:
    name = instruction.name
    if name in _BRANCHES:
        return Edge(instruction.end), Edge(instruction.target, 1)
    if name in SKIPS:
        return Edge(instruction.end), *(Edge(item.end, item.size // 2) for item in following)
    if name == "ret" or instruction.target in dead_ends:
        return ()
    return (Edge(instruction.target),) if name in JUMPS else None


def _table_edges(
    code: Sequence[Instruction], index: int, size: int, report: Report
) -> tuple[Edge, ...]:
    table = code[index + 1 : index + 1 + size]
    names = {jump.name for jump in table}
    if len(table) < size or names not in ({"rjmp"}, {"jmp"}):
        report(Rule.JUMP_TABLE, code[index].address, "has a table that is not all jumps of a size")
    return tuple(Edge(jump.address) for jump in table if jump.name in JUMPS)


def _indexes_its_table(block: Block) -> bool:
    """Z is an index, doubled if the jumps are long, plus the address just after the `ijmp`."""
    table = block.instructions[-1].end
    high, low = divmod(-(table // 2) % 0x10000, 256)
    idiom = [("subi", (Z, low)), ("sbci", (Z + 1, high)), ("ijmp", ())]
    if len(block.edges) > 1 and block.edges[1].target == table + 4:
        idiom = _DOUBLING + idiom
    return [(item.name, item.operands) for item in block.instructions[-len(idiom) :]] == idiom


def _reachable(blocks: dict[int, Block], entries: Sequence[int], report: Report) -> Graph:
    """Depth first. An edge that leads to no block is reported, and left out."""
    finished: dict[int, Block] = {}
    heads: set[int] = set()
    path: dict[int, Iterator[Edge]] = {}

    def enter(address: int) -> None:
        block = blocks[address]
        if strays := [edge.target for edge in block.edges if edge.target not in blocks]:
            cause = f"goes on at {strays[0]:04X}, which is no instruction of its routine"
            report(Rule.JUMP, block.instructions[-1].address, cause)
            edges = tuple(edge for edge in block.edges if edge.target in blocks)
            block = blocks[address] = Block(block.instructions, edges)
        path[address] = reversed(block.edges)

    for entry in entries:
        if entry not in blocks:
            report(Rule.ANNOTATION, entry, "has an entry that is no instruction of its routine")
        elif entry not in finished:
            enter(entry)
        while path:
            address = next(reversed(path))
            if (edge := next(path[address], None)) is None:
                path.popitem()
                finished[address] = blocks[address]
            elif edge.target in path:
                heads.add(edge.target)
            elif edge.target not in finished:
                enter(edge.target)
    return Graph(dict(reversed(finished.items())), frozenset(heads))
