"""Guesses how often each block runs."""

from avr_backend.routine import Routine
from facade.flow.frequencies import frequencies_by_shape


def weigh_blocks(routine: Routine) -> None:
    counts = frequencies_by_shape(
        routine.blocks[0], lambda block: block.exit.targets, lambda block: block.iterations
    )
    for block in routine.blocks:
        block.weight = counts[block]
