"""Makes each operand one that an instruction can name: a constant, a frame address or a slot.

A slot's bytes lie side by side, so its registers are linked into a run, which moves as one. A word
that fits no run is first copied into one of its own.
"""

import itertools
from collections.abc import Sequence

from avr_backend.bytecode.operations import Operation
from avr_backend.isa.relocatable import Address
from avr_backend.routine import Copy, Entry, Op, Routine
from avr_backend.values import (
    FRAME,
    AddressByte,
    Byte,
    Reg,
    Word,
    address_of,
    fresh,
    significant,
    word,
)

_LONGEST_RUN = 8
PAST_OBJECTS = 32  # how far a frame address may lie beyond them, and still be an operand

Runs = dict[Reg, tuple[Reg, ...]]  # a register that is not here is a run by itself


def frame_offset(value: Word) -> int | None:
    address = address_of(value)
    return address.offset if address and address.symbol == FRAME and not address.negated else None


def legalise_operands(routine: Routine) -> Runs:
    legaliser = _Legaliser(routine.object_bytes, routine.entry.writes()[:1])
    for op in routine.ops():
        if isinstance(op, Operation):
            legaliser.add_run(op.results)
            legaliser.add_run(op.rest)
        elif isinstance(op, Entry):
            legaliser.add_run(op.writes())
    for block in routine.blocks:
        block.ops = [part for op in block.ops for part in legaliser.legalise(op)]
    return legaliser.runs


class _Legaliser:
    def __init__(self, object_bytes: int, first: Sequence[object]) -> None:
        self.runs: Runs = {}
        self._frame = range(object_bytes + PAST_OBJECTS)
        self._first = first  # the parameter that the interpreter puts in the very first slot
        self._before: list[Op] = []

    def add_run(self, run: tuple[Reg, ...]) -> None:
        self.runs.update(dict.fromkeys(run, run))

    def legalise(self, op: Op) -> list[Op]:
        self._before = []
        if isinstance(op, Operation):
            op.a, op.b = op.a and self._operand(op.a), op.b and self._operand(op.b)
        elif isinstance(op, Copy):
            op.values = self._without_frame(op.values)
        for part in self._before:
            part.take_origin(op)
        return [*self._before, op]

    def _operand(self, value: Word) -> Word:
        offset = frame_offset(significant(value))
        if offset is not None and offset in self._frame:
            return value
        value = self._without_frame(value)
        part = significant(value)
        if not any(isinstance(byte, Reg) for byte in part):
            return value
        if all(itertools.starmap(self._link, itertools.pairwise(part))):
            return value
        gathered = self._fresh(len(part))
        self._before.append(Copy(gathered, part))
        return (*gathered, *value[len(part) :])

    def _link(self, low: Byte, high: Byte) -> bool:
        if not isinstance(low, Reg) or not isinstance(high, Reg) or high in self._first:
            return False
        left, right = self.runs.get(low, (low,)), self.runs.get(high, (high,))
        if low in right:
            return right.index(high) == right.index(low) + 1
        if left[-1] is not low or right[0] is not high or len(left + right) > _LONGEST_RUN:
            return False
        self.add_run(left + right)
        return True

    def _without_frame(self, value: Word) -> Word:
        """The linker knows no address in the frame, so the interpreter works it out."""
        addresses = (byte.address for byte in value if isinstance(byte, AddressByte))
        computed = {at: self._compute(at) for at in dict.fromkeys(addresses) if at.symbol == FRAME}
        return tuple(
            computed[byte.address][byte.index]
            if isinstance(byte, AddressByte) and byte.address in computed
            else byte
            for byte in value
        )

    def _compute(self, address: Address) -> Word:
        start = address.offset if address.offset in self._frame else 0
        base, result = word(Address(FRAME, start)), self._fresh(2)
        if address.negated:
            self._before.append(Operation("subtract", word(start - address.offset), base, result))
        else:
            self._before.append(Operation("add", base, word(address.offset - start), result))
        return result

    def _fresh(self, size: int) -> tuple[Reg, ...]:
        run = fresh(size)
        self.add_run(run)
        return run
