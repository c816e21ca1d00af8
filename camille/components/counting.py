"""The reference counts of counted instances, as helpers that each extension has a copy of.

Persistent slots are counted in the instance itself, and all other holders in RAM. So each count
rolls back, or starts afresh, together with what it counts.
"""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence

from avr_backend.code import Code, Condition
from avr_backend.routine import Block, Unit
from avr_backend.values import Byte, Word, widened, word
from camille.binding.extents import Extent
from camille.binding.values import Instance
from camille.components.kernel import call_kernel
from camille.linker.shapes import COUNT_SIZE
from camille.linker.tables import COUNTED_FIELDS_AT, COUNTS_AT, SIZE_AT
from facade.core.types import Trap
from firmware import abi

_MORE, _FEWER = 1, 0xFF
_MOST_LAPS = 1 << 16


@contextlib.contextmanager
def holding(code: Code, instances: Sequence[Word]) -> Iterator[None]:
    """Counts these copies for as long as the code that is added meanwhile runs."""
    for instance in instances:
        _count(code, instance, int(abi.Tag.FRAME), _MORE)
    yield
    for instance in instances:
        _count(code, instance, int(abi.Tag.FRAME), _FEWER)


def replace(code: Code, old: Instance, new: Instance, slot_tag: Byte) -> None:
    _count(code, old.bytes, slot_tag, _FEWER)
    _count(code, new.bytes, slot_tag, _MORE)


def release_slots(code: Code, first: Word, stride: int, count: int) -> None:
    """Of a local array that is about to end."""
    with code.at(Extent(cells=count, loads_flash=False, stores_flash=False)):
        code.call_helper("release", _release_slots, first, word(stride), word(count))


def reclaim(code: Code, instance: Instance) -> Condition:
    """Wipes the instance if nothing refers to it, and tells whether it has."""
    return Condition(code.call_helper("reclaim", _reclaim, instance.bytes), "!=", (0,))


def allocate(code: Code, first: Instance, count: int) -> Word:
    """The first instance of a pool that can be reclaimed, or null."""
    return code.call_helper("allocate", _allocate, first.bytes, (count,))


def _count(code: Code, instance: Word, holder_tag: Byte, change: int) -> None:
    code.call_helper("count", _change_count, instance, (holder_tag,), (change,))


def _described(code: Code, instance: Instance, at: int) -> Word:
    """The address of a word before its table."""
    return code.add_constant(code.shift_left(instance.table, 1), at)


def _count_in_ram(code: Code, instance: Instance) -> Word:
    counts = code.load(_described(code, instance, COUNTS_AT), 0, 2, flash=True)
    return code.add(counts, widened((instance.index,), 2))


def _change_count(code: Code, arguments: list[Word]) -> Word:
    instance, holder_tag, change = Instance.of(arguments[0]), arguments[1], arguments[2]
    exists, in_ram, persistent, has_wrapped, done = Block(), Block(), Block(), Block(), Block()
    code.branch(instance.exists, exists, done)
    code.start(exists)
    code.branch(Condition(holder_tag, "==", (int(abi.Tag.PERSISTENT),)), persistent, in_ram)
    code.start(persistent)
    count = code.load_any(instance.address, instance.tag, COUNT_SIZE)
    changed = code.add(count, code.resize(change, COUNT_SIZE, signed=True))
    code.store_any(instance.address, instance.tag, changed)
    code.goto(done)
    code.start(in_ram)
    address = _count_in_ram(code, instance)
    changed = code.add(code.load(address, 0, 1, flash=False), change)
    code.store(address, 0, changed)
    code.branch(Condition(changed, "==", (0,)), has_wrapped, done)
    code.start(has_wrapped)
    code.check(Condition(change, "!=", (_MORE,)), Trap.COUNT)
    code.start(done)
    return ()


def _release_slots(code: Code, arguments: list[Word]) -> Word:
    slot, stride, left = code.copy(arguments[0]), arguments[1], code.copy(arguments[2])
    loop, done = code.loop_head(Unit.CELLS, _MOST_LAPS), Block()
    code.start(loop)
    _count(code, code.load(slot, 0, Instance.SIZE, flash=False), int(abi.Tag.FRAME), _FEWER)
    code.assign(slot, code.add(slot, stride))
    code.assign(left, code.add_constant(left, -1))
    code.branch(Condition(left, "!=", word(0)), loop, done)
    code.start(done)
    return ()


def _reclaim(code: Code, arguments: list[Word]) -> Word:
    instance = Instance.of(arguments[0])
    in_ram = code.load(_count_in_ram(code, instance), 0, 1, flash=False)
    counts = (*in_ram, *code.load_any(instance.address, instance.tag, COUNT_SIZE))
    is_reclaimed = code.copy((0,))
    cursor = code.copy(_described(code, instance, COUNTED_FIELDS_AT))
    loop, release, wipe, done = code.loop_head(Unit.FIELDS, _MOST_LAPS), Block(), Block(), Block()
    code.branch(Condition(counts, "==", word(0, len(counts))), loop, done)
    code.start(loop)
    offset = code.load(cursor, 0, 2, flash=True)
    code.branch(Condition(offset, "!=", word(0)), release, wipe)
    code.start(release)
    held = code.load_any(code.add(instance.address, offset), instance.tag, Instance.SIZE)
    _count(code, held, instance.tag, _FEWER)
    code.assign(cursor, code.add_constant(cursor, -2))
    code.goto(loop)
    code.start(wipe)
    size = code.load(_described(code, instance, SIZE_AT), 0, 2, flash=True)
    call_kernel(code, abi.Entry.FILL, instance.address, size, (instance.tag,), (0,))
    code.assign(is_reclaimed, (1,))
    code.start(done)
    return is_reclaimed


def _allocate(code: Code, arguments: list[Word]) -> Word:
    first, count = Instance.of(arguments[0]), arguments[1]
    address, index = code.copy(first.address), code.copy((0,))
    candidate = dataclasses.replace(first, address=address, index=index[0])
    result = code.copy(word(0, Instance.SIZE))
    loop, following, found, done = code.loop_head(Unit.CELLS, _MOST_LAPS), Block(), Block(), Block()
    code.start(loop)
    code.branch(reclaim(code, candidate), found, following)
    code.start(following)
    size = code.load(_described(code, first, SIZE_AT), 0, 2, flash=True)
    code.assign(address, code.add(address, size))
    code.assign(index, code.add_constant(index, 1))
    code.branch(Condition(index, "<", count), loop, done)
    code.start(found)
    code.assign(result, candidate.bytes)
    code.start(done)
    return result
