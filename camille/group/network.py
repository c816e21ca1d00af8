"""A seeded network that loses, delays, reorders and duplicates frames."""

import collections
import random

from camille.group.scenario import Scenario

# These keep a link within the cards' time-outs, whatever the loss.
MOST_LOST_IN_A_ROW = 2
LONGEST_DELAY = 2

_DUPLICATION = 0.05
_DELAY_TICKS = range(10, 120)  # for which a link in a storm keeps its delay
_STORM_DELAYS = (0, 0, 0, 5, 20, 60, None)  # with None it loses all

_Link = tuple[int, int]


class Network:
    def __init__(self, scenario: Scenario, rng: random.Random) -> None:
        self._scenario = scenario
        self._rng = rng
        self._due: dict[int, list[tuple[int, bytes]]] = collections.defaultdict(list)
        self._lost_in_a_row: collections.Counter[_Link] = collections.Counter()
        self._delays: dict[_Link, tuple[int, int | None]] = {}
        self.sent = self.lost = self.duplicated = 0

    def send(self, tick: int, sender: int, receiver: int, frame: bytes) -> None:
        link = sender, receiver
        self.sent += 1
        delay = self._extra_delay(tick, link)
        if delay is None or self._loses(link):
            self.lost += 1
            return
        self.inject(tick + delay, receiver, frame)
        if self._rng.random() < _DUPLICATION:
            self.duplicated += 1
            self.inject(tick + delay + self._rng.randrange(10), receiver, frame)

    def inject(self, tick: int, receiver: int, frame: bytes) -> None:
        self._due[tick + self._rng.randint(1, LONGEST_DELAY)].append((receiver, frame))

    def arrivals(self, tick: int) -> list[tuple[int, bytes]]:
        """Each receiver with its frame, in any order."""
        frames = self._due.pop(tick, [])
        self._rng.shuffle(frames)
        return frames

    def _loses(self, link: _Link) -> bool:
        in_a_row = self._lost_in_a_row[link]
        is_lost = in_a_row < MOST_LOST_IN_A_ROW and self._rng.random() < self._scenario.loss
        self._lost_in_a_row[link] = in_a_row + 1 if is_lost else 0
        return is_lost

    def _extra_delay(self, tick: int, link: _Link) -> int | None:
        """The ticks that a partition or a storm adds, or None if the link is down."""
        sender, receiver = link
        for partition in self._scenario.partitions:
            is_across = (sender in partition.seats) != (receiver in partition.seats)
            if is_across and tick in partition.ticks:
                return None
        if not any(tick in storm for storm in self._scenario.storms):
            return 0
        if link not in self._delays or self._delays[link][0] <= tick:
            end = tick + self._rng.choice(_DELAY_TICKS)
            self._delays[link] = end, self._rng.choice(_STORM_DELAYS)
        return self._delays[link][1]
