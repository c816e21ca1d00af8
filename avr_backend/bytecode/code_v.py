"""`CodeV`, the bytecode that a component's `bind` adds to."""

from typing import Self

from avr_backend.bytecode.format import Format
from avr_backend.bytecode.long_words import LongWords
from avr_backend.bytecode.operations import WIDEST, Operation
from avr_backend.bytecode.pipeline import compile_bytecode
from avr_backend.code import Condition, Library
from avr_backend.compiled import CompiledRoutine
from avr_backend.isa.relocatable import Address
from avr_backend.routine import Block, Exit, Routine
from avr_backend.values import FRAME, Byte, Reg, Word, constant_of, number_of, word
from facade.operations.traps import Trap

_TESTS = {"==": "eq", "!=": "ne", "<": "lt", ">=": "ge", ">": "gt", "<=": "le"}


class CodeV(LongWords):
    """Operations on words, each an instruction or a few of the kernel's interpreter."""

    helper_suffix = " in bytecode"

    def __init__(self, routine: Routine, library: Library, format: Format) -> None:
        super().__init__(routine, library)
        self._format = format

    def finish(self) -> CompiledRoutine:
        return compile_bytecode(self.routine, self._format)

    def _for_helper(self, routine: Routine) -> Self:
        return type(self)(routine, self._library, self._format)

    def _end(self, operation: Operation, *targets: Block) -> None:
        self.emit(operation)
        self.emit(Exit(targets=targets))

    def branch(self, condition: Condition, if_true: Block, if_false: Block) -> None:
        condition = self._narrow(condition)
        if not (condition.signed and len(condition.a) == 2):
            condition = self._unsigned(condition)
        name = f"jump_{_TESTS[condition.operator]}{'_signed' if condition.signed else ''}"
        self._end(Operation(name, condition.a, condition.b), if_true, if_false)

    def switch(self, index: Word, targets: tuple[Block, ...]) -> None:
        self._end(Operation("switch", index, word(len(targets))), *targets)

    def leave(self, results: Word) -> None:
        assert len(results) <= 2 * WIDEST
        if len(results) <= WIDEST:
            self._end(Operation("return", results))
        else:
            self._end(Operation("return_wide", results[:WIDEST], results[WIDEST:]))

    def fail(self, trap: Trap) -> None:
        self._end(Operation("fail", b=(self._format.trap_number(trap.name),)))

    def check(self, condition: Condition, trap: Trap, null_if_zero: Byte = 1) -> None:
        trap = Trap.NULL if null_if_zero == 0 else trap
        witness = null_if_zero if isinstance(null_if_zero, Reg) else None
        a, b = condition.a, condition.b
        is_below = condition.operator == "<" and not condition.signed and trap is Trap.BOUNDS
        with self.checking():
            if is_below and len(a) <= WIDEST and (witness is None or b[1:] == (witness,)):
                self.emit(Operation("below_limit" if witness else "below", a, b))
                return
            passed, failed = Block(), Block()
            self.branch(condition, passed, failed)
            self.start(failed)
            if witness:
                assert trap is Trap.BOUNDS
                self._end(Operation("fail_bounds", b=(witness,)))
            else:
                self.fail(trap)
            self.start(passed)

    def check_start(self, first: Word, base: Word, null_if_zero: Byte) -> None:
        offset = self.subtract(first, base)
        self.check(Condition(offset, ">=", word(0), signed=True), Trap.BOUNDS, null_if_zero)

    def check_before(self, last: Word, limit: Word, null_if_zero: Byte) -> None:
        excess = self.subtract(last, limit)
        self.check(Condition(excess, "<", word(0), signed=True), Trap.BOUNDS, null_if_zero)

    def check_room(self, first: Word, size: Word, limit: Word, null_if_zero: Byte) -> None:
        room = self.subtract(limit, first)
        self.check(Condition(room, ">=", word(0), signed=True), Trap.BOUNDS, null_if_zero)
        self.check(Condition(size, "<=", room), Trap.BOUNDS, null_if_zero)

    def check_sum(self, a: Word, b: Word) -> None:
        total = self.add(*(self.resize(value, WIDEST, signed=True) for value in (a, b)))
        biased = self.add_constant(total, 0x8000)
        self.check(Condition(biased, "<", word(0x10000, WIDEST)), Trap.BOUNDS)

    def frame_address(self, offset: int) -> Word:
        return word(Address(FRAME, offset))

    def frame_tag(self, top: int, shift: int) -> Word:
        """From the byte below the objects, where a native routine's frame pointer is at most."""
        depth = self.subtract(word(top + 1), self.frame_address(0))
        return self.shift_right(depth, shift, signed=False)[:1]

    def load(self, address: Word | Address, displacement: int, size: int, flash: bool) -> Word:
        loaded: Word = ()
        for start, width in _pieces(size):
            base, distance = self._locate(address, displacement + start)
            loaded += self._compute("flash" if flash else "index", base, word(distance), width)
        return loaded

    def store(self, address: Word | Address, displacement: int, value: Word) -> None:
        for start, width in _pieces(len(value)):
            base, distance = self._locate(address, displacement + start)
            piece = value[start : start + width]
            if 0 < distance < 256:
                self.emit(Operation(f"store_at{width}", piece, base, field=distance))
            else:
                self.emit(Operation(f"store{width}", piece, self.add_constant(base, distance)))

    def _locate(self, address: Word | Address, displacement: int) -> tuple[Word, int]:
        base = word(address) if isinstance(address, Address) else address
        if constant_of(base) is None:
            return base, displacement
        return self.add_constant(base, displacement), 0

    def load_any(self, address: Word, tag: Byte, size: int) -> Word:
        loaded: Word = ()
        for start, width in _pieces(size):
            loaded += self._compute("load_any", self.add_constant(address, start), (tag,), width)
        return loaded

    def store_any(self, address: Word, tag: Byte, value: Word) -> None:
        for start, width in _pieces(len(value)):
            self.emit(Operation("push", b=self.add_constant(address, start)))
            self.emit(Operation("store_any", value[start : start + width], (tag,), field=width))

    def fill(self, target: Word, byte: Byte, count: Word) -> None:
        if (known := number_of(count)) in (1, 2, 4) and isinstance(byte, int):
            self.store(target, 0, (byte,) * known)
        else:
            self.emit(Operation("push", b=target))
            self.emit(Operation("fill", (byte,), count))

    def move(self, target: Word, source: Word, count: Word, flash: bool, apart: bool) -> None:
        self.emit(Operation("push", b=target))
        self.emit(Operation("move_flash" if flash else "move", source, count))


def _pieces(size: int) -> list[tuple[int, int]]:
    """Their starts and widths. References and instances are made of addresses."""
    step = 2 if size % WIDEST else WIDEST
    return [(start, min(step, size - start)) for start in range(0, size, step)]
