"""Packs what is spilled into as few bytes of the frame as one scan can."""

import heapq

from avr_backend.allocate.needs import Needs
from avr_backend.values import Reg


def share_slots(families: list[list[Reg]], needs: Needs) -> list[list[Reg]]:
    """The registers of each slot, the busiest slot first, since that is the nearest to Y."""

    def extent(family: list[Reg]) -> tuple[int, int]:
        lives = [life for register in family for life in needs.wishes[register].lives]
        return min(life.start for life in lives), max(life.stop for life in lives)

    slots: list[list[Reg]] = []
    free_from: list[tuple[int, int]] = []  # a heap of points, each with its slot
    for family in sorted(families, key=extent):
        start, stop = extent(family)
        if free_from and free_from[0][0] <= start:
            index = heapq.heappop(free_from)[1]
        else:
            index = len(slots)
            slots.append([])
        slots[index] += family
        heapq.heappush(free_from, (stop, index))
    return sorted(slots, key=lambda slot: -sum(needs.wishes[reg].in_memory for reg in slot))
