"""What each instruction demands of the state before it, and does to it."""

import functools
import operator
from collections.abc import Callable

from avr_backend.check import idioms
from avr_backend.check.access import RETURN_ADDRESS, Access
from avr_backend.check.bytecode import check_bytecode
from avr_backend.check.decoding import CALLS, JUMPS, Instruction, name_of
from avr_backend.check.faults import Report, Rule
from avr_backend.check.program import Program, Routine
from avr_backend.check.terms import Signature, State
from avr_backend.isa.instructions import FLAGS, FORMS, POINTER_NAMES, REGISTERS, Y, Z

_CALL_SIZE = 4
_ZERO = 1 << 2
_Y = 3 << Y
_MOST_DEPTH = 0x7FFF


class Walker:
    """Goes through blocks of one routine. After a fault it goes on as best it can."""

    def __init__(self, program: Program, routine: Routine, report: Report) -> None:
        self.access = Access(program, routine, report)
        self._program = program
        self._routine = routine
        self._report = report
        self._has_frame = routine.has_frame
        self._kept = REGISTERS & ~routine.signature.changes & ~_ZERO
        self._objects = _object_slots(routine)
        self._numbers = [0] * 32  # of the registers in `_known`
        self._enter(self.entry)

    @property
    def entry(self) -> State:
        return State(self._routine.signature.arguments & REGISTERS | _ZERO, self._kept)

    def run(self, address: int, state: State) -> State:
        """The state at the end of the block there."""
        self._enter(state)
        for step in self._routine.steps[address]:
            _RULES.get(step.name, Walker._plain)(self, step)
        return State(
            self._written, self._intact, self._depth, self._frame, self._slots, self._saved
        )

    def _enter(self, state: State) -> None:
        self._written, self._intact, self._depth, self._frame, self._slots, self._saved = state
        self._known = _ZERO  # numbers are followed within a block

    # Registers and flags

    def _plain(self, step: Instruction) -> None:
        if step.reads & ~self._written:
            self._read(step, step.reads)
        self._write(step, step.writes)

    def _read(self, step: Instruction, places: int, how: str = "reads") -> None:
        if missing := places & ~self._written:
            rule = Rule.REGISTER if missing & REGISTERS else Rule.FLAG
            self._report(rule, step.address, f"{how} {name_of(missing)} before it is written")

    def _write(self, step: Instruction, places: int) -> None:
        self._written |= places
        self._intact &= ~places
        self._known &= ~places
        if places & _Y:
            self._frame = None
        if places & _ZERO:
            self._report(Rule.ZERO, step.address, "writes r2, which must stay zero")

    def _load_number(self, step: Instruction) -> None:
        self._plain(step)
        register, self._numbers[step.operands[0]] = step.operands
        self._known |= 1 << register

    def _move(self, step: Instruction) -> None:
        (target, source), known = step.operands, self._known & step.reads
        self._plain(step)
        if known:
            size = step.reads.bit_count()
            self._numbers[target : target + size] = self._numbers[source : source + size]
            self._known |= known >> source << target

    def _number_in(self, pair: int) -> int | None:
        if self._known >> pair & 3 != 3:
            return None
        return self._numbers[pair] + 256 * self._numbers[pair + 1]

    def _moving(self, step: Instruction, pair: int, amount: int) -> None:
        """An instruction that adds to a pointer, of which as much stays known as was."""
        number, frame = self._number_in(pair), self._frame
        self._plain(step)
        if pair == Y and frame is not None:
            self._frame = frame - amount
        if number is not None:
            self._numbers[pair + 1], self._numbers[pair] = divmod((number + amount) % 0x10000, 256)
            self._known |= 3 << pair

    def _advance(self, step: Instruction) -> None:
        self._moving(step, *step.operands)
        if step.name == idioms.ADVANCE_QUIETLY:
            self.access.note_depth(self._depth + 1)

    def _privileged(self, step: Instruction) -> None:
        self._report(Rule.PRIVILEGE, step.address, f"has `{step}` outside the sanctioned idioms")
        self._write(step, step.writes)

    def _test_stack(self, step: Instruction) -> None:
        if step.address != self._routine.outline.start:
            self._report(Rule.PRIVILEGE, step.address, "tests the stack other than as it starts")
        self._plain(step)

    # The stack

    def _set_depth(self, depth: int) -> None:
        """Whatever lies below the stack pointer is lost to the next interrupt."""
        if depth < self._depth:
            self._slots &= (2 << depth) - 1
            self._saved = frozenset(item for item in self._saved if item[0] <= depth)
        self._depth = depth
        self.access.note_depth(depth)

    def _push(self, step: Instruction) -> None:
        """It alone may read what is not written, which then is not written in its slot either."""
        (register,) = step.operands
        self._set_depth(self._depth + 1)
        self._slots |= (self._written >> register & 1) << self._depth
        if self._intact >> register & 1:
            self._saved |= {(self._depth, register)}

    def _pop(self, step: Instruction) -> None:
        (register,), slot = step.operands, self._depth
        self._write(step, step.writes)
        if slot == 0:
            self._report(Rule.BALANCE, step.address, "pops its return address")
            return
        if not self._slots >> slot & 1:
            self._written &= ~step.writes
        if (slot, register) in self._saved:
            self._intact |= step.writes
        self._set_depth(slot - 1)

    def _read_stack(self, step: Instruction) -> None:
        self._plain(step)
        self._frame = self._depth

    def _set_stack(self, step: Instruction) -> None:
        if self._frame is None or not 0 <= self._frame <= _MOST_DEPTH:
            self._report(Rule.BALANCE, step.address, "moves the stack pointer out of its frame")
        else:
            self._set_depth(self._frame)

    # Memory

    def _direct(self, step: Instruction) -> None:
        address = step.operands[1 if step.name == "lds" else 0]
        self.access.touch_by_operand(step.address, address, 1, step.address + 2)
        self._plain(step)

    def _indirect(self, step: Instruction) -> None:
        pair, moves, is_store = _MODES[step.name]
        has_displacement = len(step.operands) == 2
        distance = step.operands[0 if is_store else 1] if has_displacement else min(moves, 0)
        if pair == Y and self._has_frame:
            self._in_frame(step, distance, is_store)
        elif (number := self._number_in(pair)) is not None:
            address = (number + distance) % 0x10000
            self.access.touch(step.address, address, 1, in_flash=step.name.startswith("lpm"))
        if moves:
            self._moving(step, pair, moves)
        else:
            self._plain(step)

    def _in_frame(self, step: Instruction, distance: int, is_store: bool) -> None:
        if self._frame is None:
            self._report(Rule.FRAME, step.address, "uses Y when it does not point to the frame")
            return
        slot = self._frame - distance + 1
        is_argument = 0 <= -slot - RETURN_ADDRESS < self._routine.signature.stacked
        if not 1 <= slot <= self._depth:
            if is_store or not is_argument:
                self._report(Rule.FRAME, step.address, "reaches outside its frame")
        elif is_store:
            self._slots |= 1 << slot
            if self._saved:
                self._saved = frozenset(item for item in self._saved if item[0] != slot)
        elif not self._slots >> slot & 1 and slot not in self._objects:
            self._report(Rule.SLOT, step.address, "reads a byte of its frame before it is written")

    # Calls

    def _call(self, step: Instruction) -> None:
        bytecode = self._routine.outline.bytecode
        if bytecode and step.end == bytecode.start:
            self._interpret(step, self._depth)
            self._return(step)
        elif bytecode and step.target == bytecode.start - _CALL_SIZE:
            self._interpret(step, self._depth + RETURN_ADDRESS)
        else:
            self._call_at(step, self._depth)

    def _jump(self, step: Instruction) -> None:
        """One that leaves the routine is for a trap, and a call but for the return address."""
        if step.target in self._program.last_calls:
            self._call_at(step, self._depth - RETURN_ADDRESS)

    def _call_at(self, step: Instruction, depth: int) -> None:
        self._pass(step, self.access.call(step.address, step.target, depth, step.address + 2))

    def _interpret(self, step: Instruction, depth: int) -> None:
        changes = check_bytecode(self.access, depth)
        self._pass(step, self._routine.signature._replace(changes=changes, stacked=0))

    def _call_pointer(self, step: Instruction) -> None:
        """Any type that the function calls will do, if its arguments are there."""
        self._read(step, step.reads)
        number = self._number_in(Z)
        signatures = self.access.call_pointer(step.address, number and 2 * number, self._depth)
        fitting = list(filter(self._has_arguments, signatures)) or signatures
        results = functools.reduce(operator.or_, (item.results for item in fitting), 0)
        self._pass(step, fitting[0]._replace(results=results) if fitting else None)

    def _has_arguments(self, signature: Signature) -> bool:
        return not signature.arguments & ~self._written and self._has_stacked(signature.stacked)

    def _has_stacked(self, count: int) -> bool:
        return count <= self._depth and self._slots >> self._depth - count + 1 == (1 << count) - 1

    def _pass(self, step: Instruction, signature: Signature | None) -> None:
        if signature is None:  # it has been refused, and no more faults should follow from that
            self._written |= REGISTERS
            return
        self._read(step, signature.arguments, "passes")
        if not self._has_stacked(signature.stacked):
            self._report(Rule.SLOT, step.address, "passes bytes on the stack that are not written")
        self._write(step, signature.changes & ~_ZERO)
        self._written = self._written & ~(signature.changes & ~_ZERO | FLAGS) | signature.results

    def _return(self, step: Instruction) -> None:
        signature = self._routine.signature
        self._read(step, signature.results, "returns")
        if not signature.returns:
            self._report(Rule.ANNOTATION, step.address, "returns, though it is said never to")
        if self._depth:
            cause = f"returns with {self._depth} bytes left on the stack"
            self._report(Rule.BALANCE, step.address, cause)
        elif changed := self._kept & ~self._intact:
            cause = f"returns with {name_of(changed)} changed, which its callers rely on"
            self._report(Rule.KEPT, step.address, cause)


def _object_slots(routine: Routine) -> range:
    """Local objects are reached through pointers too, so which of their bytes are written is not
    known. They lie just below the registers that the routine starts by saving."""
    first = routine.check.passed if routine.check else routine.outline.start
    steps = routine.steps.get(first, [])
    saves = [step.name == "push" and step.operands != (0,) for step in steps]  # r0 only makes room
    saved = saves.index(False) if False in saves else 0
    return range(saved + 1, saved + 1 + routine.permit.object_bytes)


# For each access through a pointer: the pair, what it adds to that, and whether it is a store.
_MODES = {
    name: (pair, ("+" in name) - ("-" in name), name.startswith("st"))
    for name in FORMS
    for pair, letter in POINTER_NAMES.items()
    if letter in name
}
_RULES: dict[str, Callable[[Walker, Instruction], None]] = {
    **dict.fromkeys(_MODES, Walker._indirect),
    **dict.fromkeys(("lds", "sts"), Walker._direct),
    **dict.fromkeys(("mov", "movw"), Walker._move),
    **dict.fromkeys(("in", "out", "cli", "sei"), Walker._privileged),
    **dict.fromkeys(CALLS, Walker._call),
    **dict.fromkeys(JUMPS, Walker._jump),
    **dict.fromkeys((idioms.ADVANCE, idioms.ADVANCE_QUIETLY), Walker._advance),
    idioms.READ_STACK: Walker._read_stack,
    idioms.SET_STACK: Walker._set_stack,
    idioms.TEST_STACK: Walker._test_stack,
    "ldi": Walker._load_number,
    "push": Walker._push,
    "pop": Walker._pop,
    "icall": Walker._call_pointer,
    "ret": Walker._return,
}
