"""What a routine does to the stack on the way in and out.

From Y + 1 up lie the spills, the objects, the saved registers, the return address, and the
arguments that did not fit in registers.
"""

from dataclasses import dataclass

from avr_backend.emit.machine import Instruction, Item, Origin, TrapIf, advance_pair
from avr_backend.instructions import SPH, SPL, Y, Z
from avr_backend.values import Address, AddressByte
from facade.types import Trap

RETURN_ADDRESS_SIZE = 2
_MOST_PUSHED = 4  # a frame up to this size is cheaper pushed than subtracted


def stack_floor_symbol(routine: str) -> str:
    """The lowest stack pointer with which the routine may start."""
    return f"<floor of {routine}>"


@dataclass(frozen=True)
class Frame:
    size: int
    has_pointer: bool
    saved: tuple[int, ...]

    def prologue(self, origin: Origin) -> list[Item]:
        items = [Instruction("push", (register,), origin=origin) for register in self.saved]
        pushes = self.size if self.size <= _MOST_PUSHED else 0
        items += [Instruction("push", (0,), origin=origin) for _ in range(pushes)]
        if not self.has_pointer:
            return [*items]
        items += _read_stack_pointer(Y, origin)
        return [*items, *_move_stack_pointer(pushes - self.size, origin)]

    def epilogue(self, origin: Origin) -> list[Item]:
        pops = self.size if self.size <= _MOST_PUSHED else 0
        restored = [*[0] * pops, *reversed(self.saved)]
        return [
            *_move_stack_pointer(self.size - pops, origin),
            *(Instruction("pop", (register,), origin=origin) for register in restored),
            Instruction("ret", origin=origin),
        ]


def stack_check(routine: str, origin: Origin) -> list[Item]:
    floor, origin = Address(stack_floor_symbol(routine)), Origin(origin.source, is_check=True)
    return [
        *_read_stack_pointer(Z, origin),
        Instruction("subi", (Z, AddressByte(floor, 0)), origin=origin),
        Instruction("sbci", (Z + 1, AddressByte(floor, 1)), origin=origin),
        TrapIf(Trap.STACK, "brcs", origin=origin),
    ]


def _read_stack_pointer(pair: int, origin: Origin) -> list[Instruction]:
    return [
        Instruction("in", (pair, SPL), origin=origin),
        Instruction("in", (pair + 1, SPH), origin=origin),
    ]


def _move_stack_pointer(distance: int, origin: Origin) -> list[Item]:
    """Moves Y, and the stack pointer with it. No interrupt may see half of the change."""
    if distance == 0:
        return []
    return [
        *advance_pair(Y, distance, origin),
        Instruction("cli", origin=origin),
        Instruction("out", (SPH, Y + 1), origin=origin),
        Instruction("out", (SPL, Y), origin=origin),
        Instruction("sei", origin=origin),
    ]
