"""What any kind of `Code` gives in the end."""

from dataclasses import dataclass, replace
from typing import Self

from avr_backend.emit.frames import checked_entry
from avr_backend.machine import Item, Label, Origin, trap_symbol
from avr_backend.registers import Convention
from avr_backend.tradeoff import Tradeoff
from facade.core.errors import Source
from facade.operations.traps import Trap


@dataclass(frozen=True)
class CompiledRoutine:
    name: str
    items: list[Item]
    convention: Convention
    stack_bytes: int  # the most that it uses itself, its return address and its callees aside
    callees: tuple[str | None, ...]  # None stands for a call through a pointer
    checks_stack: bool
    bytecode: tuple[Label, Label] | None = None  # marks its header, and its end
    tradeoff: Tradeoff | None = None  # if its items have weights
    frame_depth: int = 0  # of the stack, where the tag of its objects is taken
    objects_depth: int = 0  # of their first byte

    def with_checked_entry(self, symbol: str, source: Source | None) -> Self:
        """With a second way in, which first checks the stack against the fence."""
        prefix = checked_entry(symbol, self.name, Origin(source, is_check=True))
        callees = tuple(dict.fromkeys((*self.callees, trap_symbol(Trap.STACK))))
        return replace(self, items=[*prefix, *self.items], callees=callees)
