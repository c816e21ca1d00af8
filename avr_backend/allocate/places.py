"""Sets of places for a byte or a pair, the costs that go with them, and which are taken.

A set is a mask. Bit n stands for register n, or for the pair that starts there. No value is given
r0, so bit 0 stands for memory: a spill slot, or nothing at all for a constant.
"""

import functools
from dataclasses import dataclass

from avr_backend import registers
from avr_backend.isa.instructions import X, Y, Z
from avr_backend.values import AddressByte

MEMORY = 1
LOWER = registers.mask(range(3, 16))
UPPER = registers.mask(range(16, 32))
REGISTERS = LOWER | UPPER
PAIRS = registers.mask(range(4, 32, 2))
POINTERS = registers.mask((X, Y, Z))
POINTING = 3 * POINTERS  # either half
ANY = REGISTERS | MEMORY

Costs = dict[int, float]  # each is paid in any place of its mask
NEEDS_UPPER, NEEDS_POINTER, NEEDS_Z = 1 << 32, 1 << 33, 1 << 34


@dataclass(frozen=True, slots=True)
class Spill:
    index: int


@dataclass(frozen=True, slots=True)
class Constant:
    value: int | AddressByte


Place = int | Spill | Constant


def add_costs(total: Costs, costs: Costs) -> None:
    for mask, cost in costs.items():
        total[mask] = total.get(mask, 0) + cost


def cost_in(place: int, costs: Costs) -> float:
    """The place is a mask of one."""
    return sum([cost for mask, cost in costs.items() if mask & place])


def cheapest(places: int, costs: Costs) -> tuple[float, int]:
    """The least cost among the places, and those that have it."""
    free = places
    for mask in costs:
        free &= ~mask
    if free:
        return 0, free
    parts = [(0.0, places)]
    for mask, cost in costs.items():
        for index in range(len(parts)):
            total, part = parts[index]
            if inside := part & mask:
                parts[index] = total + cost, inside
                if inside != part:
                    parts.append((total, part ^ inside))
    least, best = min(parts)
    for total, part in parts:
        if total <= least + 1e-6:
            best |= part
    return least, best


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
    """Which real registers are taken at each point, and by what.

    An operation may borrow a register for an operand that is in the wrong place. Such a demand is a
    bit above those of the registers, and keeps the last one that could meet it from being taken.
    """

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
