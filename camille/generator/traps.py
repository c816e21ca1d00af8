"""The routines that a failed check calls. Its return address tells the host the line."""

from typing import NamedTuple

from avr_backend import registers
from avr_backend.machine import Instruction, Item, JumpTo, trap_symbol
from camille.components.kernel import entry_symbol
from facade.operations.traps import Trap
from firmware import abi

KIND = 24  # the register in which the kernel takes it


class TrapRoutine(NamedTuple):
    trap: Trap
    may_be_null: bool

    @property
    def items(self) -> list[Item]:
        own = Instruction("ldi", (KIND, int(abi.Trap[self.trap.name])))
        null = Instruction("ldi", (KIND, int(abi.Trap.NULL)))
        choice = [null, Instruction("cpse", (0, registers.ZERO))] if self.may_be_null else []
        return [*choice, own, JumpTo(entry_symbol(abi.Entry.TRAP))]

    @property
    def size(self) -> int:
        return 2 * len(self.items) + 2


TRAP_ROUTINES = {
    trap_symbol(trap, may_be_null): TrapRoutine(trap, may_be_null)
    for trap in Trap
    for may_be_null in (False, True)
}
