"""Appends operations to a routine. A word's bytes never change once it has been handed out."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Protocol

from avr_backend.registers import Convention
from avr_backend.routine import Bit, Block, Call, Compute, Copy, Entry, Exit, Goto, Op, Routine
from avr_backend.values import Byte, Reg, Word, fresh
from facade.errors import Source


class Library(Protocol):
    def helper(
        self, name: str, sizes: tuple[int, ...], body: Callable[["Builder", list[Word]], Word]
    ) -> Convention:
        """Compiles a routine that is shared by its users, unless that has been done."""


class Builder:
    def __init__(self, routine: Routine, library: Library) -> None:
        self.routine = routine
        self.source: Source | None = None
        self.masked: dict[Byte, tuple[Reg, int]] = {}  # results of `and` with a number
        self.sums: dict[Word, tuple[Word, Word]] = {}  # whose top byte is just their carry
        self.divisions: dict[object, tuple[Word, Word]] = {}  # done in the present block
        self._library = library
        self._is_check = False
        self.parameters: list[Word] = [fresh(size) for size in routine.parameter_sizes]
        self.start(Block())
        self.emit(Entry(tuple(b for value in self.parameters for b in value if isinstance(b, Reg))))

    def start(self, block: Block) -> None:
        """Places a block next. The one before it goes on to it, unless it has an exit."""
        if self.routine.blocks and self.is_open:
            self.goto(block)
        self.routine.blocks.append(block)
        self.divisions = {}

    @property
    def is_open(self) -> bool:
        ops = self.routine.blocks[-1].ops
        return not ops or not isinstance(ops[-1], Exit)

    def emit(self, op: Op) -> None:
        op.source, op.is_check = self.source, self._is_check
        self.routine.blocks[-1].ops.append(op)

    @contextlib.contextmanager
    def checking(self) -> Iterator[None]:
        """Marks what is emitted as the cost of a run-time check."""
        before, self._is_check = self._is_check, True
        yield
        self._is_check = before

    def goto(self, block: Block) -> None:
        self.emit(Goto(targets=(block,)))

    def compute(
        self, mnemonic: str, target: Byte, operand: Byte | None = None, when: Bit | None = None
    ) -> None:
        self.emit(Compute(mnemonic, target, operand, when))

    def chain(
        self, first: str, rest: str, targets: Word, operands: Word, when: Bit | None = None
    ) -> None:
        """An operation whose carry goes from byte to byte."""
        for index, (target, operand) in enumerate(zip(targets, operands, strict=True)):
            self.compute(rest if index else first, target, operand, when)

    def copy(self, value: Word) -> tuple[Reg, ...]:
        """New registers, which may be changed in place."""
        targets = fresh(len(value))
        self.assign(targets, value)
        return targets

    def assign(self, targets: tuple[Reg, ...], value: Word) -> None:
        if targets:
            self.emit(Copy(targets, value))

    def register(self, byte: Byte) -> Reg:
        return byte if isinstance(byte, Reg) else self.copy((byte,))[0]

    def shared(self, byte: Byte) -> Reg:
        """A register for a byte that is only read. A constant's may be hoisted or dropped."""
        if isinstance(byte, Reg):
            return byte
        register = Reg(constant=byte)
        self.assign((register,), (byte,))
        return register

    def carry_mask(self) -> Reg:
        result = Reg()
        self.compute("mask", result)
        return result

    def call(self, callee: str | Word, convention: Convention, *arguments: Word) -> Word:
        results = fresh(len(convention.results))
        self.emit(Call(callee, convention, tuple(b for value in arguments for b in value), results))
        return results

    def call_helper(
        self, name: str, body: Callable[["Builder", list[Word]], Word], *arguments: Word
    ) -> Word:
        sizes = tuple(len(argument) for argument in arguments)
        symbol = f"<{name}{''.join(f' {8 * size}' for size in sizes)}>"
        return self.call(symbol, self._library.helper(symbol, sizes, body), *arguments)
