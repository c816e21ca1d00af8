"""Turns the choices of the units into what `emit` needs: places, spill slots, and moves."""

import heapq
from collections import defaultdict

from avr_backend import registers
from avr_backend.allocate.assignment import Assigner
from avr_backend.allocate.places import MEMORY, Constant, Place, Spill, cost_in
from avr_backend.allocate.splitting import Atoms
from avr_backend.allocate.webs import Web
from avr_backend.routine import Exit, Op
from avr_backend.values import Reg
from facade.flow.orders import reachable

Moves = list[tuple[Place, Place]]  # each a target and a value


class Assignment:
    """A web that is in memory for part of its life is stored wherever it goes there, or else after
    each write, whichever costs less."""

    def __init__(self, assigner: Assigner) -> None:
        preferences = assigner.preferences
        self.points = preferences.timeline.points
        self.busy = [state & 0xFFFF_FFFF for state in assigner.busy.at]
        self.moves: defaultdict[int, Moves] = defaultdict(list)  # by the point that they precede
        self.stores: defaultdict[Op, Moves] = defaultdict(list)  # that follow it
        self._assigner, self._webs = assigner, preferences.webs
        self._memory: dict[Web, Place] = {w: Constant(c) for w, c in preferences.constants.items()}
        self._whole: dict[Web, Place] = {}
        self._in_memory_too: dict[Web, tuple[Atoms, set[int]]] = {}
        self.spill_bytes = self._share_slots()
        self._writes = preferences.writes
        for candidate in assigner.candidates.values():
            for web in candidate.unit.halves:
                if candidate.atoms and len(candidate.choice.places) > 1:
                    self._join_parts(web, candidate.atoms, candidate.choice.places)
                else:
                    self._whole[web] = self._place(web, 0)

    def place(self, register: Reg, point: int) -> Place:
        web = self._webs[register]
        return self._whole[web] if web in self._whole else self._place(web, point)

    def copy_of(self, register: Reg, point: int) -> Spill | None:
        """The slot that has its value too, if the code further on relies on that."""
        atoms, current = self._in_memory_too.get(web := self._webs[register], (None, set()))
        slot = self._memory[web] if atoms and atoms.index_at(point) in current else None
        return slot if isinstance(slot, Spill) else None

    def is_low(self, register: Reg) -> bool:
        return bool(self._webs[register].partner) and not self.is_high(register)

    def is_high(self, register: Reg) -> bool:
        return self._webs[register].is_high

    def busy_after(self, exit: Exit) -> int:
        point = self.points[exit][-1]
        targets = (target for target, _ in self.moves.get(point, ()) if isinstance(target, int))
        return self.busy[point] | registers.mask(targets)

    def _place(self, web: Web, point: int) -> Place:
        place = self._assigner.place_of(web, point)
        return self._memory[web] if place == MEMORY else place.bit_length() - 1

    def _join_parts(self, web: Web, atoms: Atoms, places: list[int]) -> None:
        links = [link for link in atoms.links if web in link.halves]
        cuts = [link for link in links if places[link.source] != places[link.target]]
        storing = [link for link in cuts if places[link.target] == MEMORY]
        cuts = [link for link in cuts if places[link.target] != MEMORY]
        if storing and not isinstance(self._memory[web], Constant):
            writes = {atoms.index_at(self.points[op].start): op for op in self._writes[web]}
            in_registers = {atom for atom in writes if places[atom] != MEMORY}
            onward, back = defaultdict(list), defaultdict(list)  # through atoms in registers
            for link in links:
                if places[link.target] != MEMORY:
                    onward[link.source].append(link.target)
                if places[link.source] != MEMORY and link.target not in writes:
                    back[link.target].append(link.source)
            stale = reachable(in_registers, onward.__getitem__)
            relying = reachable({link.source for link in storing} - stale, back.__getitem__)
            storing = [link for link in storing if link.source in stale]
            stored = reachable((link.source for link in storing), back.__getitem__)
            last_writes = [op for atom, op in writes.items() if atom in stored]
            self._in_memory_too[web] = atoms, relying
            price_at = self._assigner.preferences.timeline.price_at
            after_writes = sum(price_at(self.points[op].start).access for op in last_writes)
            if after_writes < sum(price_at(link.point).access for link in storing):
                relying |= stored
                for op in last_writes:
                    place = self._place(web, self.points[op].start)
                    self.stores[op].append((self._memory[web], place))
            else:
                cuts += storing
        for cut in cuts:
            target, source = (self._place(web, atoms.starts[a]) for a in (cut.target, cut.source))
            self.moves[cut.point].append((target, source))

    def _share_slots(self) -> int:
        """Packs them in one scan. The busiest slot comes first, since that is the nearest to Y."""
        use = {
            web: cost_in(MEMORY, candidate.costs)
            for candidate in self._assigner.candidates.values()
            if MEMORY in candidate.choice.places
            for web in candidate.unit.halves
            if web not in self._memory
        }
        slots: list[list[Web]] = []
        free_from: list[tuple[int, int]] = []  # a heap of points, each with its slot
        for web in sorted(use, key=lambda web: web.life[0]):
            if free_from and free_from[0][0] <= web.life[0]:
                index = heapq.heappop(free_from)[1]
            else:
                index = len(slots)
                slots.append([])
            slots[index].append(web)
            heapq.heappush(free_from, (web.life[-1], index))
        slots.sort(key=lambda slot: -sum(use[web] for web in slot))
        for index, slot in enumerate(slots):
            self._memory |= dict.fromkeys(slot, Spill(index))
        return len(slots)
