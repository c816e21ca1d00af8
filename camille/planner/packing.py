"""Places the statics, so that those of extensions which are ever resident together lie apart.

The best packing is NP-hard to find, so the search has a budget. It lifts some extensions out,
fewest first, and puts them back in each order.
"""

import itertools
import random
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

_ORDERS_TRIED = 2000  # of each of the two sorts

Offsets = dict[str, int]


@dataclass(frozen=True)
class Group:
    """An application's residents, and the offset by which their statics must end."""

    members: Sequence[str]
    limit: int


class Packing:
    """If it is tidy, no extension could lie lower. If not, none moves just to close a gap.

    The `pinned` never move.
    """

    def __init__(
        self,
        sizes: Mapping[str, int],
        groups: Sequence[Group],
        is_tidy: bool = True,
        pinned: Set[str] = frozenset(),
    ) -> None:
        self._pinned = pinned
        self._is_tidy = is_tidy
        self._sizes = sizes
        self._groups = groups
        self._rivals: dict[str, set[str]] = {name: set() for name in sizes}
        for group in groups:
            for a, b in itertools.permutations(filter(sizes.get, group.members), 2):
                self._rivals[a].add(b)

    def end_of(self, group: Group, offsets: Offsets) -> int:
        return max(offsets[name] + self._sizes[name] for name in group.members)

    def best(self, present: Offsets, effort: Callable[[str], int] = lambda name: 0) -> Offsets:
        """It overruns the limits least. Then it moves fewest, with the least effort, and then it
        leaves the most stack."""

        def cost(offsets: Offsets) -> tuple[int, ...]:
            ends = [(self.end_of(group, offsets), group.limit) for group in self._groups]
            moved = [name for name, offset in present.items() if offsets[name] != offset]
            overrun = sum(max(0, end - limit) for end, limit in ends)
            return overrun, len(moved), sum(map(effort, moved)), sum(end for end, _ in ends)

        contested = [name for name, rivals in self._rivals.items() if rivals or present.get(name)]
        settled = [name for name in contested if name in present and name not in self._pinned]
        new = [name for name in contested if name not in present]
        best = self._repacked(present, new)
        least = cost(best)
        for count, lifted in _orders(settled, new):
            overrun, moves, *_ = least
            if overrun == 0 and moves < count:
                break
            offsets = self._repacked(present, lifted)
            if (price := cost(offsets)) < least:
                best, least = offsets, price
        return best

    def _repacked(self, present: Offsets, lifted: Sequence[str]) -> Offsets:
        """The second pass parts any that still overlap, and closes the gaps."""
        staying = {name: offset for name, offset in present.items() if name not in lifted}
        rough = self._first_fit(dict.fromkeys(lifted, 0), staying)
        order = [name for name in sorted(rough, key=rough.__getitem__) if name not in self._pinned]
        lowest = {name: 0 if self._is_tidy else rough[name] for name in order}
        return self._first_fit(lowest, {name: present[name] for name in self._pinned})

    def _first_fit(self, lowest: Offsets, fixed: Offsets) -> Offsets:
        """Places each in turn, at its `lowest` offset or above."""
        placed = dict(fixed)
        for name, offset in lowest.items():
            for rival in sorted(self._rivals[name] & placed.keys(), key=placed.__getitem__):
                if placed[rival] < offset + self._sizes[name]:
                    offset = max(offset, placed[rival] + self._sizes[rival])
            placed[name] = offset
        return dict.fromkeys(self._sizes, 0) | placed


def _orders(settled: list[str], new: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Each with the number of settled extensions that it lifts."""
    systematic = (
        (count, list(order))
        for count in range(len(settled) + 1)
        for movers in itertools.combinations(settled, count)
        for order in itertools.permutations([*movers, *new])
    )
    yield from itertools.islice(systematic, _ORDERS_TRIED)
    if next(systematic, None):
        names, chance = [*settled, *new], random.Random(0)
        for _ in range(_ORDERS_TRIED):
            yield len(settled), chance.sample(names, len(names))
