"""Which real registers are taken at each point, and by what.

An operation may borrow a register for an operand that is in the wrong place. Such a demand is a
bit above those of the registers, and keeps the last one that could meet it from being taken.
"""

import functools

from avr_backend.allocate.places import UPPER
from avr_backend.isa.instructions import X, Y, Z

NEEDS_UPPER, NEEDS_POINTER, NEEDS_Z = 1 << 32, 1 << 33, 1 << 34


@functools.lru_cache(maxsize=1 << 14)
def _unavailable(state: int) -> int:
    taken = state
    if state & NEEDS_Z:
        taken |= 3 << Z
    if state & NEEDS_POINTER:
        free = [3 << pair for pair in (X, Y, Z) if not state >> pair & 3]
        taken |= free[0] if len(free) == 1 else 0
    if state & NEEDS_UPPER and (UPPER & ~taken).bit_count() == 1:
        taken |= UPPER
    return taken


class Occupancy:
    def __init__(self, reserved: list[int]) -> None:
        self.at = reserved
        self._owners: list[list[object]] = [[] for _ in range(32)]

    def during(self, start: int, stop: int) -> int:
        taken = 0
        for state in set(self.at[start:stop]):
            taken |= _unavailable(state) if state >= NEEDS_UPPER else state
        return taken

    def owners(self, register: int, start: int, stop: int) -> list[object]:
        return self._owners[register][start:stop]

    def assign(self, register: int, start: int, stop: int, owner: object) -> None:
        """To the owner, or with None to nothing."""
        bit, owners = 1 << register, self._owners[register]
        if not owners:
            owners += [None] * len(self.at)
        assert not (owner and any(owners[start:stop])), "a register is given twice"
        owners[start:stop] = [owner] * (stop - start)
        if owner:
            self.at[start:stop] = [state | bit for state in self.at[start:stop]]
        else:
            self.at[start:stop] = [state & ~bit for state in self.at[start:stop]]
