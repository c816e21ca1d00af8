"""Drops, within a block, the moves and reloads that bring what is already there."""

from collections.abc import Hashable

from avr_backend import registers
from avr_backend.isa.instructions import Y
from avr_backend.machine import Instruction, Item


def drop_redundant_moves(items: list[Item]) -> list[Item]:
    """`ldd Y` and `std Y` are those of spills, which nothing else can reach."""
    held: list[Hashable] = [object() for _ in range(32)]
    held[registers.ZERO] = 0
    slots: dict[Hashable, Hashable] = {}
    kept = []
    for item in items:
        new: dict[int, Hashable] = {}
        match item:
            case Instruction("mov", (int(target), int(value)), False):
                new = {target: held[value]}
            case Instruction("movw", (int(target), int(value))):
                new = {target: held[value], target + 1: held[value + 1]}
            case Instruction("ldi", (int(target), constant), False):
                new = {target: constant}
            case Instruction("ldd Y", (int(target), slot)):
                new = {target: slots.setdefault(slot, object())}
                if new[target] in held:
                    item = Instruction("mov", (target, held.index(new[target])), origin=item.origin)
            case Instruction("std Y", (slot, int(value))):
                if slots.get(slot) == held[value]:
                    continue
                slots[slot] = held[value]
        if new and all(held[register] == value for register, value in new.items()):
            continue
        writes = item.registers()[1]
        for register in registers.members(writes):
            held[register] = new.get(register, object())
        if writes & 3 << Y:
            slots.clear()
        kept.append(item)
    return kept


def join_moves(items: list[Item]) -> list[Item]:
    """Two moves in a row that make up a word become one."""
    joined: list[Item] = []
    for item in items:
        match joined[-1:], item:
            case (
                [Instruction("mov", (int(target), int(value)), False)],
                Instruction("mov", operands, False),
            ) if target % 2 == value % 2 and operands == (target ^ 1, value ^ 1):
                joined[-1] = Instruction("movw", (target & ~1, value & ~1), origin=item.origin)
            case _:
                joined.append(item)
    return joined


def live_after(items: list[Item], live_out: int) -> list[int]:
    """For each item, the registers whose values are wanted after it."""
    masks = []
    for item in reversed(items):
        masks.append(live_out)
        reads, writes = item.registers()
        live_out = live_out & ~writes | reads
    return masks[::-1]
