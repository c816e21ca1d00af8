"""Strings a routine's blocks together with as few jumps as it can."""

from collections import Counter

from avr_backend import registers
from avr_backend.emit.frames import Frame
from avr_backend.emit.machine import (
    CallTo,
    Epilogue,
    Instruction,
    Item,
    JumpTable,
    JumpTo,
    Label,
    Mark,
    TrapIf,
    trap_symbol,
)
from avr_backend.instructions import FORMS, OPPOSITE
from avr_backend.routine import Block
from facade.types import Trap

_STUB_REACH = 48  # items, most of them one word


def lay_out(blocks: dict[Block, list[Item]], frame: Frame) -> list[Item]:
    items = [item for block, own in blocks.items() for item in (Mark(block), *own)]
    items = _expand_epilogues(items, frame)
    items = _drop_needless_jumps(items)
    items = _skip_instead_of_jump(_drop_unused_marks(items))
    return _add_trap_stubs(items)


def _expand_epilogues(items: list[Item], frame: Frame) -> list[Item]:
    """A long epilogue stands once, in the place of the last one."""
    epilogues = [item for item in items if isinstance(item, Epilogue)]
    shared = Label()
    result: list[Item] = []
    for item in items:
        if not isinstance(item, Epilogue):
            result.append(item)
        elif item is epilogues[-1]:
            result += [Mark(shared), *frame.epilogue(item.origin)]
        else:
            own = frame.epilogue(item.origin)
            result += own if len(own) <= 2 else [JumpTo(shared, origin=item.origin)]
    return result


def _opposite(condition: str | Instruction) -> str | Instruction:
    if isinstance(condition, str):
        return OPPOSITE[condition]
    return Instruction(OPPOSITE[condition.name], condition.operands)


def _drop_needless_jumps(items: list[Item]) -> list[Item]:
    result: list[Item] = []
    for item in items:
        match result[-2:], item:
            case [*_, JumpTo(target)], Mark(here) if target is here:
                result.pop()
            case [JumpTo(target, condition) as first, JumpTo(other, None)], Mark(here) if (
                condition and target is here
            ):
                result[-2:] = [JumpTo(other, _opposite(condition), origin=first.origin)]
        result.append(item)
    return result


def _drop_unused_marks(items: list[Item]) -> list[Item]:
    used = Counter(item.target for item in items if isinstance(item, JumpTo))
    used.update(target for item in items if isinstance(item, JumpTable) for target in item.targets)
    return [item for item in items if not isinstance(item, Mark) or used[item.target]]


def _skip_instead_of_jump(items: list[Item]) -> list[Item]:
    """A jump on a bit over one instruction becomes a skip of it.

    simavr 1.6 skips too far over some forms of adiw and sbiw, so those are never skipped.
    """
    result: list[Item] = []
    for item in items:
        match result[-2:], item:
            case [JumpTo(target, Instruction() as skip) as jump, Instruction(name)], Mark(here) if (
                target is here and FORMS[name].size == 2 and name not in ("adiw", "sbiw")
            ):
                result[-2] = Instruction(OPPOSITE[skip.name], skip.operands, origin=jump.origin)
        result.append(item)
    return result


def _add_trap_stubs(items: list[Item]) -> list[Item]:
    """A check that passes falls through its branch, to a stub in the next gap of the code.

    If no gap is near, it branches over the stub. The stub's return address names the site.
    """
    gaps = [index for index, item in enumerate(items) if _never_goes_on(items, index)]
    waiting: dict[tuple[object, ...], tuple[Label, TrapIf]] = {}
    result: list[Item] = []
    passed = 0
    for index, item in enumerate(items):
        if not isinstance(item, TrapIf):
            result.append(item)
        elif item.condition is None:
            result += _stub(item)
        elif gaps[passed] - index + len(waiting) > _STUB_REACH:
            after = Label()
            result += [JumpTo(after, OPPOSITE[item.condition], origin=item.origin), *_stub(item)]
            result.append(Mark(after))
        else:
            key = (item.trap, item.witness, item.origin)
            label, _ = waiting.setdefault(key, (Label(), item))
            result.append(JumpTo(label, item.condition, origin=item.origin))
        if index == gaps[passed]:
            passed += 1
            for label, check in waiting.values():
                result += [Mark(label), *_stub(check)]
            waiting.clear()
    return result


def _never_goes_on(items: list[Item], index: int) -> bool:
    match items[index]:
        case JumpTo(_, None) | JumpTable() | TrapIf(_, None):
            return True
        case Instruction("ret"):
            before = items[index - 1]
            return not (isinstance(before, Instruction) and before.name in ("sbrc", "sbrs"))
    return False


def _stub(check: TrapIf) -> list[Item]:
    call = CallTo(trap_symbol(check.trap), origin=check.origin)
    if check.witness is None:
        return [call]
    skip = Instruction("cpse", (check.witness, registers.ZERO), origin=check.origin)
    return [skip, call, CallTo(trap_symbol(Trap.NULL), origin=check.origin)]
