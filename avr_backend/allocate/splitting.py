"""Cuts a unit's life where that is cheapest, so that each part can have a place of its own.

The life is a graph of atoms: each operation that names the unit, and each stretch of a block
between two of them. Atoms are merged along the costliest edges first, as long as sharing a place
costs them no more than a move between them would. A minimum cut then moves each boundary.
"""

import bisect
import heapq
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

from avr_backend import registers
from avr_backend.allocate.costs import Preferences, Unit
from avr_backend.allocate.places import ANY, MEMORY, REGISTERS, Costs, add_costs, cheapest, cost_in
from avr_backend.allocate.webs import Web
from avr_backend.routine import Block, Copy, Goto, Op

_NEVER = 1e9
_OWN_JUMP = 1.5  # moves on an edge with no other code need a jump as well


class Link(NamedTuple):
    """Control passes from one atom to another, with these halves live."""

    move: float  # the costs of a cut here
    load: float
    store: float
    source: int
    target: int
    halves: tuple[Web, ...]
    point: int  # its moves go before the operation there: after a `Goto` has read, if it is one


class Atoms:
    def __init__(self, unit: Unit, events: dict[Op, Costs], preferences: Preferences) -> None:
        timeline = preferences.timeline
        self._unit, self._preferences = unit, preferences
        intervals = [(half, s) for half, web in enumerate(unit.halves) for s in web.intervals()]
        cuts = {timeline.points[op].start for op in events}
        cuts.update([timeline.points[op].stop for op in events])
        starts = timeline.stops
        for _, (start, stop) in intervals:
            cuts.update(
                starts[bisect.bisect_left(starts, start) : bisect.bisect_left(starts, stop)]
            )
        bounds = [*sorted(cuts), len(timeline.reserved)]
        spans: dict[int, list[tuple[int, int, int]]] = {}
        for half, (start, stop) in intervals:
            index = bisect.bisect_right(bounds, start) - 1
            while bounds[index] < stop:
                span = half, max(start, bounds[index]), min(stop, bounds[index + 1])
                spans.setdefault(bounds[index], []).append(span)
                index += 1
        self.starts = sorted(spans)
        self.spans = [spans[start] for start in self.starts]  # each a half, a start and a stop
        at = {timeline.points[op].start: costs for op, costs in events.items()}
        self.costs = [at.get(start, {}) for start in self.starts]
        self.links = sorted(self._links(), key=self._urgency)

    def index_at(self, point: int) -> int:
        return bisect.bisect_right(self.starts, point) - 1

    def _urgency(self, link: Link) -> float:
        """Stretches without uses join first, so that a spill frees its register for long."""
        return -link.move * (1 if self.costs[link.source] or self.costs[link.target] else 1.001)

    def _links(self) -> list[Link]:
        timeline, links = self._preferences.timeline, []
        for index, point in enumerate(self.starts):
            if not (halves := tuple(web for web in self._unit.halves if web.is_live_at(point))):
                continue
            number = bisect.bisect_right(timeline.starts, point) - 1
            block = timeline.blocks[number]
            if point != timeline.starts[number]:
                links.append(self._link(block, index - 1, index, halves, point))
                continue
            for before in timeline.predecessors[block]:
                end = timeline.points[before.exit][-1]
                where, at = (before, end) if isinstance(before.exit, Goto) else (block, point)
                links.append(self._link(where, self.index_at(end), index, halves, at))
        return links

    def _link(
        self, block: Block, source: int, target: int, halves: tuple[Web, ...], point: int
    ) -> Link:
        preferences = self._preferences
        move, access = preferences.timeline.prices[block]
        if preferences.timeline.reserved[point] & registers.SCRATCH:  # moves may need r0 and r1
            return Link(_NEVER, _NEVER, _NEVER, source, target, halves, point)
        load = store = 0.0
        for web in halves:
            load += move if web in preferences.constants else access
            store += min(access, preferences.store_costs[web])
        is_edge = len(block.ops) <= 2 and isinstance(block.exit, Goto)
        if is_edge and (len(block.ops) == 1 or isinstance(block.ops[0], Copy)):
            move, load, store = _OWN_JUMP * move, _OWN_JUMP * load, _OWN_JUMP * store
        return Link(move, load, store, source, target, halves, point)


def split(
    atoms: Atoms, free: list[int], costs: list[Costs], choose: Callable[[int], int]
) -> tuple[float, list[int]]:
    """The cost, and a place for each atom among its `free` ones. `choose` breaks ties."""
    places = _Parts(list(free), list(costs)).run(atoms.links, choose)
    cuts = [link for link in atoms.links if places[link.source] != places[link.target]]
    if cuts:
        pairs = (sorted((places[cut.source], places[cut.target])) for cut in cuts)
        for low, high in dict.fromkeys(map(tuple, pairs)):
            _move_boundary(atoms, free, costs, places, high, low)
        cuts = [link for link in atoms.links if places[link.source] != places[link.target]]
    total = sum([cost_in(place, own) for place, own in zip(places, costs, strict=True) if own])
    return total + sum(_cut_cost(c, places[c.source], places[c.target]) for c in cuts), places


def _move_boundary(
    atoms: Atoms, free: list[int], costs: list[Costs], places: list[int], a: int, b: int
) -> None:
    """Shares out the atoms that are in either place, by a minimum cut."""
    excess: dict[int, float] = {}  # what each would pay in b, above what it would in a
    for atom, place in enumerate(places):
        if place not in (a, b):
            continue
        if not free[atom] & (a | b) & ~place:
            excess[atom] = math.inf if place == a else -math.inf
        else:
            excess[atom] = cost_in(b, costs[atom]) - cost_in(a, costs[atom]) if costs[atom] else 0
    room: dict[int, dict[int, float]] = {atom: {} for atom in excess}
    for link in atoms.links:
        source, target = link.source, link.target
        if source in excess and target in excess:
            room[source][target] = room[source].get(target, 0) + _cut_cost(link, a, b)
            room[target][source] = room[target].get(source, 0) + _cut_cost(link, b, a)
        elif source in excess:
            excess[source] += _cut_cost(link, b, places[target]) - _cut_cost(
                link, a, places[target]
            )
        elif target in excess:
            excess[target] += _cut_cost(link, places[source], b) - _cut_cost(
                link, places[source], a
            )
    settled: set[int] = set()  # no flow leaves them
    for start in excess:
        while excess[start] > 1e-6 and start not in settled:
            came_from, queue = {start: start}, [start]
            for atom in queue:
                if excess[atom] < -1e-6:
                    _augment(atom, came_from, excess, room)
                    break
                for other, capacity in room[atom].items():
                    if capacity > 1e-6 and other not in came_from and other not in settled:
                        came_from[other] = atom
                        queue.append(other)
            else:
                settled.update(queue)
    for atom in excess:
        places[atom] = a if atom in settled else b


def _augment(
    end: int, came_from: dict[int, int], excess: dict[int, float], room: dict[int, dict[int, float]]
) -> None:
    path = [end]
    while came_from[path[-1]] != path[-1]:
        path.append(came_from[path[-1]])
    steps = list(itertools.pairwise(path))
    flow = min(excess[path[-1]], -excess[end], *(room[before][atom] for atom, before in steps))
    excess[path[-1]] -= flow
    excess[end] += flow
    for atom, before in steps:
        room[before][atom] -= flow
        room[atom][before] += flow


def _cut_cost(link: Link, source: int, target: int) -> float:
    if source == target:
        return 0
    return link.load if source == MEMORY else link.store if target == MEMORY else link.move


class _Parts:
    """A union-find over the atoms. The lists hold what is known of each part at its root."""

    def __init__(self, free: list[int], costs: list[Costs]) -> None:
        self.parent = list(range(len(free)))
        self.free = free
        self.costs = costs
        self.least = [0.0] * len(free)
        self.best = list(free)
        self.cuts: dict[int, list[Link]] = {}
        for index, own in enumerate(costs):
            if own:
                self.least[index], self.best[index] = cheapest(free[index], own)
                costs[index] = dict(own)

    def find(self, atom: int) -> int:
        parent = self.parent
        while parent[atom] != atom:
            parent[atom] = atom = parent[parent[atom]]
        return atom

    def run(self, links: list[Link], choose: Callable[[int], int]) -> list[int]:
        """A merge that costs something waits for the free ones of about its weight."""
        waiting: list[tuple[float, int, Link]] = []
        cuts, best, order = [], self.best, itertools.count()
        for link in links:
            while waiting and -waiting[0][0] > 2 * link.move:
                self._merge_if_worth(heapq.heappop(waiting)[-1])
            a, b = self.find(link.source), self.find(link.target)
            if a == b:
                continue
            common = best[a] & best[b]
            if common and (common != MEMORY or MEMORY in (best[a], best[b])):
                self._merge(a, b, self.least[a] + self.least[b], common)
            else:
                heapq.heappush(waiting, (-link.move, next(order), link))
                cuts.append(link)
                self.cuts.setdefault(a, []).append(link)
                self.cuts.setdefault(b, []).append(link)
        for link in cuts:
            self._merge_if_worth(link)
        return self._place(cuts, choose)

    def _merge(self, a: int, b: int, least: float, best: int) -> None:
        if len(self.costs[a]) < len(self.costs[b]):
            a, b = b, a
        self.parent[b] = a
        self.free[a] &= self.free[b]
        self.least[a], self.best[a] = least, best
        if self.costs[b]:
            add_costs(self.costs[a], self.costs[b])
        if b in self.cuts:
            few, many = sorted((self.cuts.pop(b), self.cuts.get(a, [])), key=len)
            many += few
            self.cuts[a] = many

    def _merge_if_worth(self, link: Link) -> None:
        a, b = self.find(link.source), self.find(link.target)
        if a == b or not (free := self.free[a] & self.free[b] or MEMORY * (link.move == _NEVER)):
            return
        apart = self.least[a] + self.least[b]
        for cut in min(self.cuts[a], self.cuts[b], key=len):
            source, target = self.find(cut.source), self.find(cut.target)
            if (source, target) in ((a, b), (b, a)):
                from_memory, to_memory = self.best[source] == MEMORY, self.best[target] == MEMORY
                apart += cut.load if from_memory else cut.store if to_memory else cut.move
        costs = dict(self.costs[a])
        add_costs(costs, self.costs[b])
        least, best = cheapest(free, costs)
        if best == MEMORY and not (self.best[a] | self.best[b] == MEMORY or costs):
            least += link.load * (MEMORY not in (self.best[a], self.best[b])) * 2
        if least <= apart + 1e-6:
            self.free[a] = self.free[b] = free
            self._merge(a, b, least, best)

    def _place(self, cuts: list[Link], choose: Callable[[int], int]) -> list[int]:
        """Each part chooses in turn, knowing what its neighbours have, and then once more."""
        roots = [self.find(atom) for atom in range(len(self.parent))]
        cuts = [link for link in cuts if roots[link.source] != roots[link.target]]
        around: dict[int, list[tuple[int, float, float, float]]] = {root: [] for root in roots}
        for link in cuts:
            source, target = roots[link.source], roots[link.target]
            around[source].append((target, link.move, link.load, link.store))
            around[target].append((source, link.move, link.store, link.load))
        places: dict[int, int] = {}
        order = sorted(around, key=lambda root: self.best[root].bit_count())
        for root in order * 2 if cuts else order:
            costs = dict(self.costs[root])
            for other, move, if_in_memory, if_other_is in around[root]:
                if (place := places.get(other)) == MEMORY:
                    add_costs(costs, {REGISTERS: if_other_is})
                elif place:
                    add_costs(costs, {REGISTERS & ~place: move, MEMORY: if_in_memory})
            best = cheapest(self.free[root] & ANY, costs)[1]
            if not best & places.get(root, 0):
                places[root] = choose(best)
        return [places[root] for root in roots]
