"""Lets a branch use the flags that the operations before it have already set."""

from avr_backend.routine import AddWord, Bit, Block, Branch, Compute, Copy, Flag, Op, Routine
from avr_backend.values import Reg, word

_SHIFTED_OUT = {"lsl": 7, "rol": 7, "lsr": 0, "ror": 0, "asr": 0}
_SET_ZERO_FROM_RESULT = ("add", "sub", "and", "or", "eor", "com", "neg", "lsl", "lsr", "asr")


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
