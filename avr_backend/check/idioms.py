"""The only places for `in`, `out`, `cli` and `sei`. Each idiom lies within one block, and is
replaced by one instruction that says what it does."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from avr_backend.check.decoding import CALLS, JUMPS, Instruction
from avr_backend.check.flow import Graph
from avr_backend.isa.instructions import ARITHMETIC, GPIOR1, GPIOR2, SPH, SPL, SREG, X, Y, Z

ADVANCE = "advance"  # adds a number to a pair
ADVANCE_QUIETLY = "advance quietly"  # Y, with the flags saved in r0 and that on the stack
READ_STACK = "read the stack pointer"  # into Y
SET_STACK = "set the stack pointer"  # from Y, with no interrupt between its halves
TEST_STACK = "test the stack pointer"  # against a floor, or a depth above the fence

_Spelling = list[tuple[str, tuple[int, ...]]]

_READ_INTO_Y: _Spelling = [("in", (Y, SPL)), ("in", (Y + 1, SPH))]
_READ_INTO_Z: _Spelling = [("in", (Z, SPL)), ("in", (Z + 1, SPH))]
_SET: _Spelling = [("cli", ()), ("out", (SPH, Y + 1)), ("out", (SPL, Y)), ("sei", ())]
_SAVE_FLAGS: _Spelling = [("push", (0,)), ("in", (0, SREG))]
_RESTORE_FLAGS: _Spelling = [("out", (SREG, 0)), ("pop", (0,))]
_AGAINST_FENCE: _Spelling = [
    ("in", (0, GPIOR1)),
    ("in", (1, GPIOR2)),
    ("cp", (Z, 0)),
    ("cpc", (Z + 1, 1)),
]
_OPENERS = {"in", "cli", "push", "subi", "adiw", "sbiw"}
_LONGEST = 8


class StackCheck(NamedTuple):
    """Traps if the stack pointer is below `number`, or with `is_fenced` below the fence plus it."""

    number: int
    is_fenced: bool
    passed: int  # the address that it goes on at


def fused(code: Sequence[Instruction]) -> list[Instruction]:
    result, index = [], 0
    while index < len(code):
        instruction, count = code[index], 1
        if instruction.name in _OPENERS:
            instruction, count = _idiom(code[index : index + _LONGEST]) or (instruction, 1)
        result.append(instruction)
        index += count
    return result


def _idiom(code: Sequence[Instruction]) -> tuple[Instruction, int] | None:
    """The one that the code starts with, and how many instructions it takes."""

    def made(
        name: str, count: int, reads: int, writes: int, *operands: int
    ) -> tuple[Instruction, int]:
        size, cycles = code[count - 1].end - code[0].address, sum(i.cycles for i in code[:count])
        return Instruction(code[0].address, name, operands, size, cycles, reads, writes), count

    if advance := _advance(code):
        pair, amount, count = advance
        return made(ADVANCE, count, 3 << pair, 3 << pair | ARITHMETIC, pair, amount)
    if _spells(code, _READ_INTO_Y):
        return made(READ_STACK, 2, 0, 3 << Y)
    if _spells(code, _SET):
        return made(SET_STACK, 4, 3 << Y, 0)
    if _spells(code, _SAVE_FLAGS) and (advance := _advance(code[2:])):
        pair, amount, count = advance
        if pair == Y and _spells(code[2 + count :], _RESTORE_FLAGS):
            return made(ADVANCE_QUIETLY, 4 + count, 3 << Y, 3 << Y, Y, amount)
    if _spells(code, _READ_INTO_Z) and (advance := _advance(code[2:])) and advance[::2] == (Z, 2):
        number = -advance[1] % 0x10000
        if _spells(code[4:], _AGAINST_FENCE):
            return made(TEST_STACK, 8, 0, 3 << Z | 3 | ARITHMETIC, number, True)
        return made(TEST_STACK, 4, 0, 3 << Z | ARITHMETIC, number, False)
    return None


def _spells(code: Sequence[Instruction], spelling: _Spelling) -> bool:
    if len(code) < len(spelling) or code[0].name != spelling[0][0]:
        return False
    return [(item.name, item.operands) for item in code[: len(spelling)]] == spelling


def _advance(code: Sequence[Instruction]) -> tuple[int, int, int] | None:
    """The pointer, the signed amount that is added to it, and the number of instructions."""
    if not code or code[0].name not in ("adiw", "sbiw", "subi"):
        return None
    name, (pair, amount) = code[0].name, code[0].operands
    if pair not in (X, Y, Z):
        return None
    if name != "subi":
        return pair, amount if name == "adiw" else -amount, 1
    if len(code) < 2 or (code[1].name, code[1].operands[:1]) != ("sbci", (pair + 1,)):
        return None
    return pair, (0x8000 - amount - 256 * code[1].operands[1]) % 0x10000 - 0x8000, 2


def stack_check_at(graph: Graph, address: int, traps: Container[int]) -> StackCheck | None:
    """A block that only tests the stack and branches, where too little leads to a trap."""
    block = graph.blocks.get(address)
    if block is None or block.instructions[0].name != "in" or len(block.edges) != 2:
        return None
    test, *rest = fused(block.instructions)
    if test.name != TEST_STACK or len(rest) != 1:
        return None
    number, is_fenced = test.operands
    branches = ("brge", "brlt") if is_fenced else ("brcc", "brcs")
    if rest[0].name not in branches:
        return None
    failing = branches.index(rest[0].name)
    first = graph.blocks[block.edges[failing].target].instructions[0]
    if first.name in JUMPS and first.target in graph.blocks:
        first = graph.blocks[first.target].instructions[0]
    if first.name not in CALLS or first.target not in traps:
        return None
    return StackCheck(number, bool(is_fenced), block.edges[1 - failing].target)
