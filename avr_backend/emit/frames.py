"""What a routine does to the stack on the way in and out.

From Y + 1 up lie the spills, the objects, the saved registers, the return address, and the
arguments that did not fit in registers.
"""

from dataclasses import dataclass, replace

from avr_backend.compiled import CompiledRoutine
from avr_backend.isa.instructions import GPIOR1, GPIOR2, SPH, SPL, Y, Z
from avr_backend.isa.relocatable import Address, stack_depth_symbol, stack_floor_symbol
from avr_backend.machine import (
    CallTo,
    Instruction,
    Item,
    JumpTo,
    Label,
    Mark,
    Origin,
    TrapIf,
    advance_pair,
    trap_symbol,
)
from avr_backend.routine import Routine, StackCheck
from avr_backend.values import AddressByte
from facade.core.errors import Source
from facade.operations.traps import Trap

_MOST_PUSHED = 4  # a frame up to this size is cheaper pushed than subtracted


@dataclass(frozen=True)
class Frame:
    size: int
    has_pointer: bool
    saved: tuple[int, ...]

    @property
    def depth(self) -> int:
        return len(self.saved) + self.size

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


def stack_check(routine: Routine) -> list[Item]:
    """It changes r0, r1, Z and the flags."""
    origin = Origin(routine.source, is_check=True)
    match routine.stack_check:
        case StackCheck.FLOOR:
            test, fails = _stack_pointer_less(stack_floor_symbol(routine.name), origin), "brcs"
        case StackCheck.FENCE:
            test, fails = _compare_with_fence(routine.name, origin), "brlt"
        case None:
            return []
    return [*test, TrapIf(Trap.STACK, fails, origin=origin)]


def checked_entry(symbol: str, routine: str, origin: Origin) -> list[Item]:
    """Checks the stack against the fence, and goes on into whatever follows."""
    overflow = Label()
    return [
        Mark(overflow),
        CallTo(trap_symbol(Trap.STACK), origin=origin),
        Mark(symbol),
        *_compare_with_fence(routine, origin),
        JumpTo(overflow, "brlt", origin=origin),
    ]


def _compare_with_fence(routine: str, origin: Origin) -> list[Item]:
    """As signed numbers, since a depth beyond the stack pointer leaves a negative one."""
    return [
        *_stack_pointer_less(stack_depth_symbol(routine), origin),
        Instruction("in", (0, GPIOR1), origin=origin),
        Instruction("in", (1, GPIOR2), origin=origin),
        Instruction("cp", (Z, 0), origin=origin),
        Instruction("cpc", (Z + 1, 1), origin=origin),
    ]


def _stack_pointer_less(symbol: str, origin: Origin) -> list[Item]:
    return [
        *_read_stack_pointer(Z, origin),
        Instruction("subi", (Z, AddressByte(Address(symbol), 0)), origin=origin),
        Instruction("sbci", (Z + 1, AddressByte(Address(symbol), 1)), origin=origin),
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


def with_checked_entry(
    routine: CompiledRoutine, symbol: str, source: Source | None
) -> CompiledRoutine:
    """With a second entry, which first checks the stack against the fence."""
    prefix = checked_entry(symbol, routine.name, Origin(source, is_check=True))
    callees = tuple(dict.fromkeys((*routine.callees, trap_symbol(Trap.STACK))))
    return replace(routine, items=[*prefix, *routine.items], callees=callees)
