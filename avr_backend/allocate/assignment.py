"""Gives each unit its places.

No place is wrong: `emit.rewrite` makes any choice work, at a cost. Units choose in order of what
they gain for their length, and one that finds no register for its whole life is split. Then each
that has come off badly tries the registers of others, which choose again. Such a trial stands if
the sum of their costs has fallen. The trials get a fixed multiple of the first round's work.
"""

import bisect
import itertools
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from avr_backend import registers
from avr_backend.allocate.costs import Preferences, Unit
from avr_backend.allocate.places import (
    MEMORY,
    PAIRS,
    POINTING,
    REGISTERS,
    Costs,
    Occupancy,
    add_costs,
    cheapest,
    cost_in,
)
from avr_backend.allocate.splitting import Atoms, split
from avr_backend.allocate.timeline import changed_by
from avr_backend.allocate.webs import Web
from avr_backend.isa.instructions import X, Y, Z
from avr_backend.routine import Op

_EFFORT = 2  # of the trials, against that of the first round
_LEAST_EFFORT = 2000
_PATIENCE = 400  # work, for each word that a unit has lost
_ROUNDS = 6
_TRIED = 6  # registers, for each unit in each round
_NO_FRAME = 1e6  # the cost of memory, where there is to be none
_ROOM = 25  # live bytes that pay no rent
_RENT = 0.02  # of a load, for each point
_FULL_RENT = 8  # bytes above the room

# Registers that take immediates and addresses are left for those who need them.
_ORDER = [
    1 << n for n in (3, *range(4, 16), *range(18, 26), 16, 17, X, X + 1, Z, Z + 1, Y, Y + 1, 0)
]

_Span = tuple[int, int, int]  # a register, and the points from and up to which it is taken


class Choice(NamedTuple):
    """From each of the points on, the unit has that place."""

    cost: float
    points: list[int]
    places: list[int]
    spans: list[_Span]

    def place_at(self, point: int) -> int:
        return self.places[bisect.bisect_right(self.points, point) - 1]


@dataclass(eq=False, slots=True)
class Candidate:
    """A unit, with what depends on whether the routine has a frame."""

    unit: Unit
    events: dict[Op, Costs]
    costs: Costs
    allowed: int
    intervals: list[tuple[int, int, int]]  # each a half, a start and a stop
    length: int
    ideal: float
    atoms: Atoms | None = None
    choice: Choice = field(default=Choice(0, [], [], []))


class Assigner:
    """The first use of a `costly` register is paid for with a push and a pop."""

    def __init__(
        self, preferences: Preferences, has_frame: bool, costly: int, saving_cost: float
    ) -> None:
        timeline = preferences.timeline
        self.preferences = preferences
        self.has_frame = has_frame
        self.busy = Occupancy([mask | (3 << Y if has_frame else 0) for mask in timeline.reserved])
        self._costly, self._saving_cost = costly, saving_cost
        self._used = 0
        self._work = 0
        self._rents: list[float] = []
        for point, call in timeline.calls.items():
            self._used |= changed_by(call) if call.callee != timeline.name else 0
            if has_frame:  # without one, a push and a pop save what the call would change
                self.busy.at[point] |= changed_by(call)
        self._costly &= ~self._used
        self._calls = [] if has_frame else list(timeline.calls)
        self._lasting_demands: defaultdict[int, int] = defaultdict(int)
        for point, kind in preferences.demands:
            self.busy.at[point] |= kind
            self._lasting_demands[point] |= kind
        self.candidates = {
            unit: self._candidate(unit) for unit in dict.fromkeys(preferences.units.values())
        }

    def _candidate(self, unit: Unit) -> Candidate:
        events, costs = unit.events, unit.costs
        if self._calls and (saving := self.preferences.saving_costs(unit, self._calls)):
            events, costs = dict(events), dict(costs)
            for call, own in saving.items():
                add_costs(costs, own)
                add_costs(own, events.get(call, {}))
                events[call] = own
        allowed = unit.places & (PAIRS if len(unit.halves) == 2 else REGISTERS)
        allowed &= ~(3 << Y) if self.has_frame else allowed
        allowed |= MEMORY * (self.has_frame or unit.is_constant)
        intervals = [(half, *s) for half, web in enumerate(unit.halves) for s in web.intervals()]
        for demand in unit.demands:
            self.busy.at[demand.point] |= demand.kind
        length = sum(stop - start for _, start, stop in intervals)
        return Candidate(
            unit, events, costs, allowed, intervals, length, cheapest(allowed, costs)[0]
        )

    def run(self) -> None:
        order = sorted(self.candidates.values(), key=self._priority)
        self._rents = self._find_rents()
        for candidate in order:
            self._place(candidate)
        tenants = [c for c in order if self._rents and self._rent(c.intervals)]
        self._rents = []
        for candidate in tenants:
            self._release(candidate)
            self._place(candidate)
        limit = (1 + _EFFORT) * self._work + _LEAST_EFFORT
        for _ in range(_ROUNDS):
            losers = [c for c in order if c.choice.cost > c.ideal + 0.3]
            losers.sort(key=lambda c: c.ideal - c.choice.cost)
            improved = [
                c for c in losers if self._work < limit and self._may_split and self._improve(c)
            ]
            if not improved:
                break

    @property
    def cost(self) -> float:
        return sum(candidate.choice.cost for candidate in self.candidates.values())

    @property
    def needs_frame(self) -> bool:
        return any(
            MEMORY in candidate.choice.places and not candidate.unit.is_constant
            for candidate in self.candidates.values()
        )

    def cost_of_saving(self) -> float:
        """Registers around calls, in a routine with no frame."""
        timeline = self.preferences.timeline
        return sum(
            (self.busy.at[point] & changed_by(call)).bit_count()
            * 2
            * timeline.price_at(point).access
            for point, call in timeline.calls.items()
        )

    def place_of(self, web: Web, point: int) -> int:
        """As a mask, which is empty if its unit has no place yet."""
        choice = self.candidates[self.preferences.units[web]].choice
        place = choice.place_at(point) if choice.places else 0
        return place << 1 if web.is_high and place != MEMORY else place

    @property
    def _may_split(self) -> bool:
        return self.preferences.may_split and self.preferences.timeline.budget.has_steps_to_spare

    def _count(self, work: int) -> None:
        self._work += work
        self.preferences.timeline.budget.add_steps(work // 2, self.preferences.timeline.source)

    def _priority(self, candidate: Candidate) -> tuple[int, float]:
        gain = cost_in(MEMORY, candidate.costs) / candidate.length**0.5
        return not candidate.unit.is_pointer, -gain

    def _find_rents(self) -> list[float]:
        """Where more is live than fits, a register costs rent in the first round. So a unit keeps
        one only up to a use that comes soon, as in Belady's rule. Sums from the first point on."""
        timeline, pressure = self.preferences.timeline, self.preferences.pressure
        if not (self.has_frame and self.preferences.may_split) or max(pressure) <= _ROOM:
            return []
        rents: list[float] = []
        for block, start in zip(timeline.blocks, timeline.starts, strict=True):
            rate = _RENT * timeline.prices[block].access / _FULL_RENT
            excess = [live - _ROOM for live in pressure[start : timeline.points[block.exit].stop]]
            rents += [rate * (0 if n < 0 else n if n < _FULL_RENT else _FULL_RENT) for n in excess]
        return [0, *itertools.accumulate(rents)]

    def _rent(self, intervals: list[tuple[int, int, int]]) -> float:
        return sum([self._rents[stop] - self._rents[start] for _, start, stop in intervals])

    # One unit

    def _place(self, candidate: Candidate) -> None:
        for demand in candidate.unit.demands:
            self.busy.at[demand.point] &= ~demand.kind | self._lasting_demands.get(demand.point, 0)
        self._take(candidate, self._best_choice(candidate))

    def _best_choice(self, candidate: Candidate) -> Choice:
        self._count(10 + candidate.length // 16)
        taken = 0
        for half, start, stop in candidate.intervals:
            taken |= self.busy.during(start, stop) >> half
        copies, costs = self._copy_costs(candidate), candidate.costs
        if copies or self._costly or self._rents:
            costs = dict(costs)
            if self._rents and (rent := self._rent(candidate.intervals)):
                add_costs(costs, {REGISTERS: rent})
            for own in copies.values():
                add_costs(costs, own)
            if self._costly:
                add_costs(costs, {self._costly: self._saving_cost * len(candidate.unit.halves)})
        cost, best = _NO_FRAME * 1000, MEMORY
        if free := candidate.allowed & (~taken | MEMORY):
            cost, best = cheapest(free, costs)
        place = self._choose(best, taken)
        if cost > 1.5 and len(candidate.events) > 1 and self._may_split:
            parts = self._split(candidate, copies)
            if parts.cost < cost - 0.01:
                return parts
        number = place.bit_length() - 1
        spans = [(number + half, start, stop) for half, start, stop in candidate.intervals]
        if free:
            cost = sum(cost_in(place, own) for own in (candidate.costs, *copies.values()))
        return Choice(cost, [0], [place], spans if number else [])

    def _copy_costs(self, candidate: Candidate) -> dict[int, Costs]:
        """By point. A copy is free within one register, and each of its ends counts half."""
        found: dict[int, Costs] = {}
        for copy, half, other, cost in candidate.unit.copies:
            point = self.preferences.timeline.points[copy].start
            is_free_to_share = other.is_live_at(point) != other.is_live_at(point + 1)
            place = is_free_to_share and self.place_of(other, point) >> half
            if place & candidate.allowed & REGISTERS:
                add_costs(found.setdefault(point, {}), {REGISTERS & ~place: cost / 2})
        return found

    def _choose(self, places: int, taken: int = 0) -> int:
        """Among places of one cost. Callers keep what a routine leaves alone."""
        beside_taken = (taken & PAIRS) << 1 | taken >> 1 & PAIRS
        for preferred in (
            REGISTERS,
            ~self._costly,
            ~POINTING,
            self._used & 0xFFFF,
            0xFFFF,
            self._used,
            beside_taken,
        ):
            places = places & preferred or places
        return next(place for place in _ORDER if place & places)

    def _split(self, candidate: Candidate, copies: dict[int, Costs]) -> Choice:
        if not (atoms := candidate.atoms):
            atoms = candidate.atoms = Atoms(candidate.unit, candidate.events, self.preferences)
        self._count(4 * len(atoms.starts))
        free, costs, during = [], list(atoms.costs), self.busy.during
        for spans in atoms.spans:
            taken = 0
            for half, start, stop in spans:
                taken |= during(start, stop) >> half
            free.append(candidate.allowed & (~taken | MEMORY) or MEMORY)
        for index, spans in enumerate(atoms.spans if self._rents else ()):
            if not costs[index] and (rent := self._rent(spans)):
                costs[index] = {REGISTERS: rent}
        for point, own in copies.items():
            index = atoms.index_at(point)
            costs[index] = dict(costs[index])
            add_costs(costs[index], own)
        cost, places = split(atoms, free, costs, self._choose)
        if not candidate.allowed & MEMORY:
            cost += _NO_FRAME * places.count(MEMORY)
        for place in set(places):
            cost += self._saving_cost * len(candidate.unit.halves) * bool(place & self._costly)
        return Choice(cost, atoms.starts, places, _taken(atoms, places))

    def _take(self, candidate: Candidate, choice: Choice) -> None:
        candidate.choice = choice
        for register, start, stop in choice.spans:
            self.busy.assign(register, start, stop, candidate)
            self._used |= 1 << register
        self._costly &= ~self._used
        at = self.busy.at
        for point, kind, places in candidate.unit.demands:
            if choice.place_at(point) & places:
                at[point] &= ~kind | self._lasting_demands.get(point, 0)
            else:
                at[point] |= kind

    def _release(self, candidate: Candidate) -> None:
        for register, start, stop in candidate.choice.spans:
            self.busy.assign(register, start, stop, None)
        for demand in candidate.unit.demands:
            self.busy.at[demand.point] |= demand.kind
        candidate.choice = Choice(0, [], [], [])

    # Trials

    def _improve(self, loser: Candidate) -> bool:
        """The more it has lost, the more work it may take."""
        limit = self._work + _PATIENCE * (loser.choice.cost - loser.ideal)
        if loser.choice.cost <= loser.ideal + 0.3:
            return False
        trials = self._rivals(loser)[:_TRIED]
        return any(self._work < limit and self._try(loser, rivals) for rivals in trials)

    def _rivals(self, loser: Candidate) -> list[list[Candidate]]:
        """For each place that would be better, who has it. The most promising first."""
        places, calls = loser.allowed & REGISTERS, self.preferences.timeline.calls
        if self.has_frame:
            for point, call in calls.items():
                if any(web.is_live_at(point) for web in loser.unit.halves):
                    places &= ~changed_by(call)
        if not places:
            return []
        found = []
        self._count(10 + loser.length // 16 + len(calls) // 8)
        for number in registers.members(cheapest(places, loser.costs)[1]):
            owners: dict[object, None] = {}
            for half, start, stop in loser.intervals:
                owners |= dict.fromkeys(self.busy.owners(number + half, start, stop))
            rivals = [o for o in owners if isinstance(o, Candidate) and o is not loser]
            fixed = sum(cost_in(MEMORY, r.costs) / r.length + 1 for r in rivals)
            found.append((fixed, number, rivals))
        found.sort(key=lambda entry: entry[:2])
        return [rivals for _, _, rivals in found]

    def _try(self, loser: Candidate, rivals: list[Candidate]) -> bool:
        before = {candidate: candidate.choice for candidate in (loser, *rivals)}
        costly = self._costly
        for candidate in before:
            self._release(candidate)
        self._place(loser)
        gain = before[loser].cost - loser.choice.cost
        hope = sum(before[rival].cost - rival.ideal for rival in rivals)
        for rival in sorted(rivals, key=self._priority):
            if gain + (hope if gain > 0.01 else 0) <= 0.01:
                gain = 0
                break
            self._place(rival)
            gain += before[rival].cost - rival.choice.cost
            hope -= before[rival].cost - rival.ideal
        if gain > 0.01:
            return True
        for candidate in before:
            self._release(candidate)
        for candidate, choice in before.items():
            self._take(candidate, choice)
        self._costly = costly
        return False


def _taken(atoms: Atoms, places: list[int]) -> list[_Span]:
    found: list[_Span] = []
    latest: dict[int, int] = {}  # the index of each register's last span
    for place, spans in zip(places, atoms.spans, strict=True):
        for half, start, stop in spans if place != MEMORY else ():
            number = place.bit_length() - 1 + half
            if number in latest and found[latest[number]][2] == start:
                found[latest[number]] = number, found[latest[number]][1], stop
            else:
                latest[number] = len(found)
                found.append((number, start, stop))
    return found
