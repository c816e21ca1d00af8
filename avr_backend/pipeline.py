"""The passes from a routine on virtual registers to real instructions."""

import itertools
from typing import NamedTuple

from avr_backend import registers
from avr_backend.allocate import flags
from avr_backend.allocate.assignment import assign
from avr_backend.allocate.constants import hoist_constants
from avr_backend.allocate.crowding import split_crowded_blocks
from avr_backend.allocate.liveness import LiveOut, remove_dead_code
from avr_backend.allocate.needs import Needs
from avr_backend.allocate.weights import weigh_blocks
from avr_backend.compiled import CompiledRoutine
from avr_backend.emit.addressing import choose_addressing
from avr_backend.emit.far_slots import NEAR, SAVED_FLAGS_SIZE, reach_far_slots
from avr_backend.emit.frames import RETURN_ADDRESS_SIZE, Frame, stack_check
from avr_backend.emit.layout import lay_out
from avr_backend.emit.machine import Instruction, Item, Mark, Origin, callees_of, written_by
from avr_backend.emit.redundancy import drop_redundant_moves, join_moves
from avr_backend.emit.rewrite import Rewriter
from avr_backend.instructions import FORMS, Y
from avr_backend.registers import Convention, OnStack, Position
from avr_backend.routine import Access, Block, Call, Compute, Guard, Linkage, Op, Routine


def compile_routine(routine: Routine) -> CompiledRoutine:
    remove_dead_code(routine)
    routine.budget.check_room(2 * sum(map(_takes_a_word, routine.ops())), routine.source)
    flags.reuse_flags(routine)
    flags.use_counting_instructions(routine)
    weigh_blocks(routine)
    hoist_constants(routine)
    live_out = remove_dead_code(routine)
    parameters = routine.parameter_positions()
    allocation = _allocate(routine, live_out, parameters)
    if split_crowded_blocks(routine, live_out):  # which helps most routines, and harms some
        split = _allocate(routine, remove_dead_code(routine), parameters)
        if split.size < allocation.size and split.time <= allocation.time:
            allocation = split
    blocks, frame, most_pushed = allocation

    items = [Mark(routine.name), *lay_out(blocks, frame, routine.tradeoff)]
    routine.budget.add_code(2 * sum(not isinstance(item, Mark) for item in items), routine.source)
    changes = written_by(items) & ~registers.mask(frame.saved) | registers.SCRATCH
    return CompiledRoutine(
        routine.name,
        items,
        Convention(parameters, registers.result_registers(routine.result_size), changes),
        len(frame.saved) + frame.size + most_pushed,
        callees_of(items),
        routine.stack_check is not None,
    )


def _takes_a_word(op: Op) -> bool:
    """Whether it becomes an instruction, whichever registers it gets."""
    if isinstance(op, Compute):
        return op.mnemonic not in ("mov", "cp", "cpc")
    return isinstance(op, Access | Call | Guard)


class _Allocation(NamedTuple):
    blocks: dict[Block, list[Item]]
    frame: Frame
    most_pushed: int

    @property
    def size(self) -> int:
        return sum(map(len, self.blocks.values()))

    @property
    def time(self) -> float:
        """Jumps and calls aside, which any allocation has."""
        return sum(
            block.weight * FORMS[item.name].cycles
            for block, items in self.blocks.items()
            for item in items
            if isinstance(item, Instruction)
        )


def _allocate(routine: Routine, live_out: LiveOut, parameters: tuple[Position, ...]) -> _Allocation:
    """Y is a register like any other, unless the routine turns out to need a frame."""
    needs = Needs(routine, live_out, parameters)
    kept = registers.KEPT if routine.linkage is Linkage.STANDARD else 0
    has_frame = routine.object_bytes > 0 or any(isinstance(at, OnStack) for at in parameters)
    assignment = assign(needs, 3 << Y if has_frame else 0, kept)
    if assignment.spill_bytes and not has_frame:
        has_frame, assignment = True, assign(needs, 3 << Y, kept)
    size = assignment.spill_bytes + routine.object_bytes

    # Where the stacked arguments lie depends on how many registers are saved, and a different
    # distance can only change the use of r0, r1 and Y, which are never saved.
    saved: tuple[int, ...] = ()
    for _ in range(2 if kept else 1):
        arguments_at = size + len(saved) + RETURN_ADDRESS_SIZE
        rewriter = Rewriter(needs, assignment, has_frame, parameters, arguments_at)
        blocks = {block: rewriter.block(block) for block in routine.blocks}
        written = written_by(itertools.chain.from_iterable(blocks.values()))
        saved = tuple(registers.members(written & kept))

    is_far = has_frame and arguments_at + len(parameters) > NEAR
    for block, items in blocks.items():
        busy = assignment.busy[needs.points[block.exit][-1]]
        items = choose_addressing(join_moves(drop_redundant_moves(items)), busy)
        blocks[block] = reach_far_slots(items) if is_far else items
    frame, first = Frame(size, has_frame, saved), routine.blocks[0]
    origin = Origin(routine.source)
    check = stack_check(routine)
    blocks[first] = [*check, *frame.prologue(origin), *blocks[first]]
    most_pushed = rewriter.most_pushed + (SAVED_FLAGS_SIZE if is_far else 0)
    return _Allocation(blocks, frame, most_pushed)
