"""Takes the loading of constants out of loops."""

import itertools

from avr_backend.isa.instructions import WITH_IMMEDIATE
from avr_backend.routine import Access, Block, Compute, Copy, Routine
from avr_backend.values import Byte, Reg
from facade.flow.loops import loop_spans

_MOST_HOISTED = 16


def hoist_constants(routine: Routine) -> None:
    """Such a register is never spilled: where there is no room, the constant is loaded again."""
    predecessors, end = routine.predecessors(), 0
    for loop in loop_spans(routine.blocks, lambda block: block.exit.targets).values():
        if loop.start < end:
            continue
        body, end = dict.fromkeys(routine.blocks[loop.start : loop.stop]), loop.stop
        hoisted = _replace_constants(sorted(body, key=lambda block: -block.weight))
        entries = {before: None for block in body for before in predecessors[block]}
        for entry in entries:
            if hoisted and entry not in body:
                copy = Copy(tuple(hoisted.values()), tuple(hoisted), source=entry.exit.source)
                entry.ops.insert(-1, copy)


def _replace_constants(body: list[Block]) -> dict[Byte, Reg]:
    hoisted: dict[Byte, Reg] = {}

    def in_register(byte: Byte) -> Byte:
        constant = byte.constant if isinstance(byte, Reg) else byte
        if not constant:
            return byte
        if len(hoisted) < _MOST_HOISTED:
            return hoisted.setdefault(constant, Reg(constant=constant))
        return hoisted.get(constant, byte)

    for op in itertools.chain.from_iterable(block.ops for block in body):
        match op:
            case Compute(mnemonic, target, operand) if mnemonic not in ("bst", "bld"):
                op.target = in_register(target)
                if operand is not None and mnemonic not in WITH_IMMEDIATE:
                    op.operand = in_register(operand)
            case Access(value, mnemonic="st"):
                op.value = in_register(value)
    return hoisted
