"""A bytecode routine at its three stages: operations, steps and instructions.

An operation names all that it reads and writes. A step has one operand and leaves the rest to the
accumulator. An instruction has slots in the place of virtual registers. A jump, a return or a trap
is the last of them in its block, before an `Exit` that only lists the targets.
"""

import dataclasses
from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Self

from avr_backend.machine import Origin
from avr_backend.routine import Op
from avr_backend.values import Reg, Word

WIDEST = 4

# The low bytes of their results depend on no higher byte of either operand.
_LOW_BYTES_FIRST = {"add", "subtract", "and", "or", "eor", "multiply"}


@dataclass(eq=False)
class Operation(Op):
    """`results, rest = a name b`. One with results is wanted for them alone, unless it calls."""

    name: str
    a: Word | None = None
    b: Word | None = None
    results: tuple[Reg, ...] = ()
    rest: tuple[Reg, ...] = ()  # what it leaves in B
    field: int | None = None

    def reads(self) -> Word:
        return (*(self.a or ()), *(self.b or ()))

    def writes(self) -> tuple[Reg, ...]:
        return (*self.results, *self.rest)

    def needed_part(self, live: Container[object]) -> Self | None:
        if not self.writes():
            return self
        results, rest = _up_to_last(self.results, live), _up_to_last(self.rest, live)
        if not results and not rest:
            return None
        a, b = self.a, self.b
        if a and (self.name in _LOW_BYTES_FIRST or self.name == "left"):
            a = a[: len(results)]
        if b and self.name in _LOW_BYTES_FIRST:
            b = b[: len(results)]
        return replace(self, a=a, b=b, results=results, rest=rest)


def _up_to_last(registers: tuple[Reg, ...], live: Container[object]) -> tuple[Reg, ...]:
    while registers and registers[-1] not in live:
        registers = registers[:-1]
    return registers


@dataclass(eq=False)
class Step(Op):
    """A `put` is kept whole or not at all, since it cuts the accumulator to its width."""

    name: str
    operand: Word | None = None
    targets: tuple[Reg, ...] = ()
    field: int | None = None

    def reads(self) -> Word:
        return self.operand or ()

    def writes(self) -> tuple[Reg, ...]:
        return self.targets

    def needed_part(self, live: Container[object]) -> Self | None:
        is_needed = not self.targets or any(target in live for target in self.targets)
        return self if is_needed else None


@dataclass(frozen=True, slots=True)
class Slot:
    offset: int
    width: int

    @property
    def offsets(self) -> range:
        return range(self.offset, self.offset + self.width)


@dataclass(frozen=True, slots=True)
class Instruction:
    """An operand that is a word is a constant, without zeros at the top, or a frame address."""

    name: str
    operand: Slot | Word | None = None
    fields: tuple[int, ...] = ()
    origin: Origin = dataclasses.field(default_factory=Origin)
