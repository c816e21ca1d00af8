"""Shorter spellings of neighbouring instructions, where the registers and dead flags allow them."""

import dataclasses

from avr_backend import registers
from avr_backend.emit.assembler import Real
from avr_backend.emit.flow import COMPUTING, Blocks, Liveness, places_of
from avr_backend.emit.machine import Instruction, Item
from avr_backend.instructions import CARRY, FORMS, SIGNS

_WORD_PAIRS = FORMS["adiw"].fields[0].values
_FURTHEST_RENAMED = 12  # instructions


def combine(blocks: Blocks, liveness: Liveness) -> None:
    for block, items in blocks.items():
        result: list[Item] = []
        for item, live in zip(items, liveness.after_each(block), strict=True):
            first = result[-1] if result else None
            if isinstance(first, Instruction) and isinstance(item, Instruction):
                joined = None if first.is_conditional else _joined(first, item, live)
                if joined:
                    result[-1] = Instruction(*joined, origin=first.origin)
                    continue
            result.append(item)
        blocks[block] = result


def _joined(first: Instruction, second: Instruction, live: int) -> Real | None:
    a, b = first.operands[:1], second.operands[:1]
    low, high = _immediate(first), _immediate(second)
    match first.name.removesuffix("i"), second.name.removesuffix("i"), *a, *b:
        case ("sub", "sbc", int(pair), int(upper)) | ("cp", "cpc", int(pair), int(upper)):
            if low is None or high is None:
                return None
            amount, is_comparison = low + 256 * high, second.name == "cpc"
            if is_comparison and amount == 0 and not live & (CARRY | SIGNS):
                for target, other in ((pair, upper), (upper, pair)):
                    if target != registers.ZERO and not live >> target & 1:
                        return "or", (target, other)
            may_change = not is_comparison or amount == 0 or not live & 3 << pair
            if pair in _WORD_PAIRS and upper == pair + 1 and may_change:
                if amount < 64:
                    return "sbiw", (pair, amount)
                if amount > 0x10000 - 64 and not live & CARRY:
                    return "adiw", (pair, 0x10000 - amount)
    return None


def _immediate(instruction: Instruction) -> int | None:
    last = instruction.operands[-1] if instruction.operands else None
    if instruction.name.endswith("i"):
        return last if isinstance(last, int) else None
    return 0 if last == registers.ZERO else None


def work_in_product(blocks: Blocks, liveness: Liveness) -> bool:
    """A product that is used up at once need not be copied out of r1:r0 first. Tells whether that
    has left any copy dead."""
    has_changed = False
    for block, items in blocks.items():
        live = None
        for index, item in enumerate(items):
            match item:
                case Instruction("mov" | "movw", (int(target), 0 | 1 as source), False):
                    live = live or liveness.after_each(block)
                    size = 1 + (item.name == "movw")
                    if _rename(items, index, live, target, source, size):
                        live, has_changed = None, True
    return has_changed


def _rename(
    items: list[Item], copy: int, live: list[int], target: int, source: int, size: int
) -> bool:
    """Lets the instructions after a copy work on its source, up to the end of its target's life."""
    old, new = ((1 << size) - 1 << number for number in (target, source))
    if live[copy] & new or not live[copy] & old:
        return False
    renamed = []
    for index in range(copy + 1, min(copy + 1 + _FURTHEST_RENAMED, len(items))):
        item = items[index]
        reads, writes = places_of(item)
        if (reads | writes) & new:
            return False
        if (reads | writes) & old:
            if not isinstance(item, Instruction) or not _may_rename(item, old, size):
                return False
            fields = zip(FORMS[item.name].fields, item.operands, strict=True)
            operands = tuple(
                operand + source - target
                if (field.reads or field.writes) and isinstance(operand, int) and old >> operand & 1
                else operand
                for field, operand in fields
            )
            item = dataclasses.replace(item, operands=operands)
            if places_of(item)[0] & old or places_of(item)[1] & old:  # as a pointer
                return False
        renamed.append(item)
        if not live[index] & old:
            items[copy + 1 : index + 1] = renamed
            return True
    return False


def _may_rename(instruction: Instruction, old: int, size: int) -> bool:
    if instruction.name not in COMPUTING and not instruction.name.startswith(("st", "sb")):
        return False
    for field, operand in zip(FORMS[instruction.name].fields, instruction.operands, strict=True):
        width = max(field.reads, field.writes)
        is_renamed = width and isinstance(operand, int) and (1 << width) - 1 << operand & old
        if is_renamed and (0 not in field.values or width > size):
            return False
    return True
