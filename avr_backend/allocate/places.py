"""Sets of places for a byte or a pair, as masks, and the costs that go with them.

Bit n stands for register n, or for the pair that starts there. No value is given r0, so bit 0
stands for memory: a spill slot, or nothing at all for a constant.
"""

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
