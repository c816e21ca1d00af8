"""Saves the copies that come before operations in place, where a block can do without them."""

from collections.abc import Container
from typing import TypeGuard

from avr_backend.allocate.liveness import LiveOut
from avr_backend.routine import Block, Compute, Copy, Flag, Op, Routine
from avr_backend.values import Reg

_COMMUTATIVE = ("add", "adc", "and", "or", "eor")
_SHIFTED_OUT = {"lsl": 7, "rol": 7, "lsr": 0, "ror": 0, "asr": 0}
_LONGEST_CHAIN = 12  # of copies, from an operand round a loop and back to it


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
