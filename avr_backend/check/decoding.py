"""Bytes as instructions, each with all that it reads and writes."""

import functools
from typing import NamedTuple

from avr_backend.check.faults import Report, Rule
from avr_backend.isa import instructions
from avr_backend.isa.instructions import CARRY, SIGNS, TRANSFER, ZERO_FLAG

UNKNOWN = ".word"
CALLS = ("call", "rcall")
JUMPS = ("jmp", "rjmp")
_LONG = {0x9000, 0x9200}  # lds and sts, without their register


class Instruction(NamedTuple):
    address: int
    name: str  # as in the table, or UNKNOWN
    operands: tuple[int, ...]
    size: int
    cycles: int  # if it neither branches nor skips
    reads: int
    writes: int

    @property
    def end(self) -> int:
        return self.address + self.size

    @property
    def target(self) -> int:
        """The byte address that a direct jump, branch or call leads to."""
        return 2 * self.operands[0] + (0 if self.name in ("jmp", "call") else self.end)

    def __str__(self) -> str:
        form = instructions.FORMS.get(self.name)
        return form.format(self.operands) if form else self.name


def decode(code: bytes, start: int, report: Report) -> list[Instruction]:
    """All of `code`, which lies at `start`."""
    decoded, offset = [], 0
    while offset < len(code):
        word = int.from_bytes(code[offset : offset + 2], "little")
        size = 4 if word & 0xFE0F in _LONG or word & 0xFE0C == 0x940C else 2
        instruction = Instruction(start + offset, *meaning_of(code[offset : offset + size]))
        if instruction.name == UNKNOWN:
            report(Rule.INSTRUCTION, start + offset, f"has the forbidden instruction {word:04X}")
        decoded.append(instruction)
        offset += instruction.size
    return decoded


@functools.lru_cache(maxsize=1 << 16)
def meaning_of(code: bytes) -> tuple[str, tuple[int, ...], int, int, int, int]:
    found = instructions.decode(code)
    if found is None or _is_undefined(found[0].name, found[1]):
        return UNKNOWN, (), len(code), 1, 0, 0
    form, operands = found
    return form.name, tuple(operands), form.size, form.cycles, *form.places(operands)


def _is_undefined(name: str, operands: list[int]) -> bool:
    """An access that moves its pointer cannot also load or store a half of it."""
    if "+" not in name and "-" not in name:
        return False
    return instructions.POINTER_NAMES.get(operands[0] & ~1, "none") in name


def name_of(places: int) -> str:
    """Of the first of them."""
    first = places & -places
    flags = {CARRY: "C", ZERO_FLAG: "Z", SIGNS: "N, V or S", TRANSFER: "T"}
    return f"flag {flags[first]}" if first in flags else f"r{first.bit_length() - 1}"
