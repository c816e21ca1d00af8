"""Rewrites within a block, ahead of allocation. A branch uses the flags that are already set, and
an operation in place does without the copy before it where it can."""

from collections.abc import Container
from typing import TypeGuard

from avr_backend.allocate.liveness import LiveOut
from avr_backend.routine import AddWord, Bit, Block, Branch, Compute, Copy, Flag, Op, Routine
from avr_backend.values import Reg, word

_SHIFTED_OUT = {"lsl": 7, "rol": 7, "lsr": 0, "ror": 0, "asr": 0}
_SET_ZERO_FROM_RESULT = ("add", "sub", "and", "or", "eor", "com", "neg", "lsl", "lsr", "asr")
_COMMUTATIVE = ("add", "adc", "and", "or", "eor")
_LONGEST_CHAIN = 12  # of copies, from an operand round a loop and back to it


def reuse_flags(routine: Routine) -> None:
    for block in routine.blocks:
        match block.exit:
            case Branch(Bit() as bit) as branch:
                _branch_on_carry(block, branch, bit)
            case Branch("breq" | "brne"):
                _drop_test_for_zero(block)


def _flag_setters(block: Block) -> list[Op]:
    """The operations before the exit, the last first, without those that leave the flags alone."""
    return [op for op in block.ops[-2::-1] if not isinstance(op, Copy)][:3]


def _branch_on_carry(block: Block, branch: Branch, bit: Bit) -> None:
    """The bit that has just been shifted out of a copy of the register is in the carry."""
    match _flag_setters(block):
        case [Compute(mnemonic, Reg() as shifted, None, None) as shift, *_]:
            earlier = [op for op in block.ops if shifted in op.writes() and op is not shift]
        case _:
            return
    match earlier:
        case [Copy(targets, values)] if _SHIFTED_OUT.get(mnemonic) == bit.index:
            if values[targets.index(shifted)] is bit.register:
                branch.test = "brcs" if bit.is_set else "brcc"


def _drop_test_for_zero(block: Block) -> None:
    match _flag_setters(block):
        case [Compute("cp", tested, 0) as test, Compute(mnemonic, result, _, None), *_]:
            if tested is result and mnemonic in _SET_ZERO_FROM_RESULT:
                block.ops.remove(test)
        case [Compute("cpc", high, 0), Compute("cp", low, 0), AddWord(pair) as add, *_] as last:
            if pair == (low, high):
                block.ops = [op for op in block.ops if op not in last[:2]]
                at, negated = block.ops.index(add), word(-add.amount)
                block.ops[at : at + 1] = [
                    Compute("sub", low, negated[0], source=add.source),
                    Compute("sbc", high, negated[1], source=add.source),
                ]


def use_counting_instructions(routine: Routine) -> None:
    """`inc` and `dec` work on any register, and serve wherever the carry is not wanted."""
    for block in routine.blocks:
        carry_is_live = False
        for op in reversed(block.ops):
            match op:
                case Compute("sub", _, 1 | 0xFF, None) if not carry_is_live:
                    op.mnemonic, op.operand = "dec" if op.operand == 1 else "inc", None
            carry_is_live = Flag.CARRY in op.reads() or (
                carry_is_live and Flag.CARRY not in op.writes()
            )


def choose_operands(routine: Routine, live_out: LiveOut) -> None:
    """What is left dead is for `remove_dead_code` to drop."""
    onward: dict[object, list[Reg]] = {}  # what each value is copied to
    for op in routine.ops():
        if type(op) is Copy:
            for target, value in zip(op.targets, op.values, strict=True):
                if type(value) is Reg:
                    onward.setdefault(value, []).append(target)
    for block in routine.blocks:
        if len(block.ops) > 2:
            _rewrite(block, live_out[block], onward)


def _rewrite(block: Block, live_out: Container[object], onward: dict[object, list[Reg]]) -> None:
    last_read = {place: index for index, op in enumerate(block.ops) for place in op.reads()}
    last_write = {place: index for index, op in enumerate(block.ops) for place in op.writes()}
    copied: dict[object, Reg] = {}  # the source of each copy that nothing has named since
    carry: tuple[Reg, int] | None = None  # the bit that it holds
    ops: list[Op] = []

    def outlasts(place: Reg, index: int) -> bool:
        return last_read[place] > index or place in live_out

    for index, op in enumerate(block.ops):
        bit = None
        if isinstance(op, Compute) and not op.when and (source := copied.get(op.target)):
            target, operand = op.target, op.operand
            assert isinstance(target, Reg)
            if op.mnemonic in _SHIFTED_OUT:
                bit = source, _SHIFTED_OUT[op.mnemonic]
                if bit == carry and not outlasts(target, index) and _is_for_carry(block, index):
                    continue
            elif op.mnemonic in _COMMUTATIVE and _is_variable(operand) and operand is not target:
                is_spent = not outlasts(operand, index) and operand is not source
                if is_spent and (outlasts(source, index) or _flows_into(target, operand, onward)):
                    ops.append(Copy((target,), (operand,)))
                    ops[-1].take_origin(op)
                    op.operand, last_read[source] = source, max(last_read[source], index)
        if Flag.CARRY in op.writes() or not isinstance(op, Compute | Copy):
            carry = bit
        for place in (*op.reads(), *op.writes()):
            copied.pop(place, None)
        if isinstance(op, Copy):
            for target, value in zip(op.targets, op.values, strict=True):
                if _is_variable(value) and last_write.get(value, -1) < index:
                    copied[target] = value
        ops.append(op)
    block.ops = ops


def _is_variable(place: object) -> TypeGuard[Reg]:
    return type(place) is Reg and place.fixed is None and place.constant is None


def _is_for_carry(block: Block, index: int) -> bool:
    """Whether the next operation on flags takes the carry, and sets all of them anew."""
    match [op for op in block.ops[index + 1 : index + 4] if not isinstance(op, Copy)]:
        case [Compute("rol" | "ror" | "adc", _, _, None), *_]:
            return True
    return False


def _flows_into(result: Reg, operand: object, onward: dict[object, list[Reg]]) -> bool:
    """As a sum does, which the next iteration adds to."""
    reached = [result]
    for value in reached:
        reached += [t for t in onward.get(value, [])[:_LONGEST_CHAIN] if t not in reached]
        if len(reached) > _LONGEST_CHAIN:
            break
    return operand in reached
