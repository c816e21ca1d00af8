"""The slots of bytecode, where many values live long."""

import tracemalloc

from avr_backend.allocate.liveness import remove_dead_code
from avr_backend.bytecode.operations import Step
from avr_backend.bytecode.slots import assign_slots
from avr_backend.routine import Block, Entry, Exit, Linkage, Routine
from avr_backend.values import Reg, fresh


def assigned(lasting, passing):
    """The offsets and the peak of memory, where each passing value dies before the next is put."""
    ops = [Entry(()), *(Step("put", targets=(register,)) for register in lasting)]
    for register in passing:
        ops += [Step("put", targets=(register,)), Step("get", (register,))]
    ops += [*(Step("get", (register,)) for register in lasting), Exit()]
    routine = Routine("f", Linkage.PRIVATE, (), 0, [Block(ops)])
    live_out = remove_dead_code(routine)
    tracemalloc.start()
    try:
        return assign_slots(routine, {}, live_out), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_only_values_that_never_meet_share_a_slot():
    lasting, passing = fresh(5), fresh(5)
    offsets, _ = assigned(lasting, passing)
    assert len({offsets[register] for register in passing}) == 1
    assert len(set(offsets.values())) == len(lasting) + 1


def test_memory_does_not_grow_with_live_values_times_writes():
    _, with_one = assigned([Reg()], fresh(1000))
    _, with_many = assigned(fresh(200), fresh(1000))
    assert with_many < 2 * with_one
