"""The clock: it runs a scenario tick by tick, until the group has settled."""

import dataclasses
import functools
import itertools
import random

from camille.group import purse
from camille.group.frames import KEY_SIZE, MAX_PAYLOAD, TAG_SIZE, Frame
from camille.group.member import Member, Service, Status, blank_card
from camille.group.network import Network
from camille.group.record import Costs, Event, EventKind, History, Observer, Run
from camille.group.scenario import Behaviour, Scenario
from camille.group.traitors import Traitor
from emulator import Cut, PowerLostError

# A group that has not settled this long after the last fault never will.
_TIME_OUT, _TIME_OUT_PER_MESSAGE = 900, 120
# A cut waits this many ticks for a write to strike.
_CUT_TICKS = 4


@dataclasses.dataclass
class _Reader:
    """A card in its reader."""

    member: Member
    history: History
    observer: Observer
    unsent: list[bytes]
    is_on: bool = True
    cut_at: int | None = None


def run_group(scenario: Scenario, define: tuple[str, ...] = ()) -> Run:
    """`define` has macros for the build of the service."""
    return _Simulation(scenario, define).run()


class _Simulation:
    def __init__(self, scenario: Scenario, define: tuple[str, ...]) -> None:
        self._scenario, self._define = scenario, define
        self._rng = random.Random(scenario.seed)
        self._network = Network(scenario, self._rng)
        self._tick = 0
        self._events: list[Event] = []
        self._overheard: list[tuple[int, bytes]] = []
        self._all_readers: list[_Reader] = []
        self._readers = [self._seat(seat, is_founder=True) for seat in scenario.seats]
        self._keys: list[dict[int, bytes]] = [{} for _ in scenario.seats]
        self._uninstalled: list[tuple[int, int]] = []  # keys, by card and by the other seat
        for first, second in itertools.combinations(scenario.seats, 2):
            self._make_key(first, second)
        self._install_keys()
        self._traitors = {
            seat: Traitor(seat, self._keys[seat], self._rng) for seat in sorted(scenario.faulty)
        }
        self._awaited = set(scenario.newcomers)

    def run(self) -> Run:
        scenario = self._scenario
        members = [reader.member for reader in self._readers]
        cycles_before = sum(member.cycles for member in members)
        writes_before = sum(member.card.chip.writes for member in members)
        limit = scenario.stable_from + _TIME_OUT + _TIME_OUT_PER_MESSAGE * scenario.messages
        while self._tick < limit and not self._has_settled():
            self._step()
            self._tick += 1
        members = [reader.member for reader in self._all_readers]
        costs = Costs(
            frames=self._network.sent,
            lost=self._network.lost,
            duplicated=self._network.duplicated,
            rejected=sum(member.rejected for member in members),
            cycles=sum(member.cycles for member in members) - cycles_before,
            page_writes=(sum(member.card.chip.writes for member in members) - writes_before) // 2,
            peak_stack=max(member.peak_stack for member in members),
        )
        histories = [reader.history for reader in self._all_readers]
        return Run(scenario, self._tick, self._has_settled(), histories, self._events, costs)

    def _seat(self, seat: int, is_founder: bool) -> _Reader:
        scenario = self._scenario
        card = blank_card(len(self._all_readers), scenario.purse, self._define)
        if scenario.crash_tolerant:
            card.call("cobfit.swap", Service.BYZANTINE_MULTICAST, Service.CRASH_MULTICAST)
        member = Member(card, seat, scenario.members, is_founder)
        is_correct = seat not in scenario.faulty or not is_founder
        history = History(seat, is_correct, is_founder, member.checkpoints)
        observer = Observer(member, scenario.purse, functools.partial(self._note, seat))
        first = len(self._all_readers) * scenario.messages
        unsent = [self._payload(first + index) for index in range(scenario.messages)]
        self._all_readers.append(_Reader(member, history, observer, unsent))
        return self._all_readers[-1]

    def _payload(self, number: int) -> bytes:
        if self._scenario.purse:
            return purse.random_payment(number, self._rng)
        return number.to_bytes(2) + self._rng.randbytes(MAX_PAYLOAD - 2)

    def _make_key(self, first: int, second: int) -> None:
        """From the seed, as befits a simulation alone."""
        self._keys[first][second] = self._keys[second][first] = self._rng.randbytes(KEY_SIZE)
        self._uninstalled += [(first, second), (second, first)]

    def _install_keys(self) -> None:
        """A card that has no power gets its keys later."""
        for seat, other in list(self._uninstalled):
            if self._is_reachable(self._readers[seat]):
                self._readers[seat].member.set_key(other, self._keys[seat][other])
                self._uninstalled.remove((seat, other))

    def _note(self, seat: int, kind: EventKind, text: str) -> None:
        self._events.append(Event(self._tick, seat, kind, text))

    def _step(self) -> None:
        self._seat_newcomers()
        self._install_keys()
        arrivals = self._network.arrivals(self._tick)
        for seat, reader in enumerate(self._readers):
            self._switch_power(reader)
            if not reader.is_on:
                continue
            try:
                self._serve(reader, [frame for receiver, frame in arrivals if receiver == seat])
            except PowerLostError:
                self._power_off(reader, "loses power in the middle of a write")

    def _seat_newcomers(self) -> None:
        for seat in sorted(self._awaited):
            views = [
                each.member.latest.view
                for each in self._readers
                if each.history.is_correct and each.is_on
            ]
            is_vacant = views and not any(view >> seat & 1 for view in views)
            if is_vacant and self._behaviours(self._readers[seat]):
                self._awaited.remove(seat)
                self._readers[seat] = self._seat(seat, is_founder=False)
                self._note(seat, EventKind.POWER_ON, "is a new card, with new keys")
                for other in self._keys[seat]:
                    self._make_key(seat, other)

    def _behaviours(self, reader: _Reader) -> set[Behaviour]:
        history = reader.history
        return set() if history.is_correct else self._scenario.behaviours(history.seat, self._tick)

    def _switch_power(self, reader: _Reader) -> None:
        seat, chip = reader.member.seat, reader.member.card.chip
        if Behaviour.CRASH in self._behaviours(reader):
            if reader.is_on:
                self._power_off(reader, "crashes")
        elif not reader.is_on:
            if not self._is_cut(seat):
                reader.is_on = True
                reader.member.power_up()
                self._note(seat, EventKind.POWER_ON, "has power again")
        elif reader.cut_at is None:
            if self._is_cut(seat):
                reader.cut_at = self._tick + _CUT_TICKS
                chip.plan_cut(self._rng.randint(1, 6), self._rng.choice(list(Cut)))
        elif self._tick >= reader.cut_at:
            self._power_off(reader, "loses power")

    def _is_cut(self, seat: int) -> bool:
        return any(seat in cut.seats and self._tick in cut.ticks for cut in self._scenario.cuts)

    def _power_off(self, reader: _Reader, text: str) -> None:
        chip = reader.member.card.chip
        chip.power_off()
        chip.plan_cut(0, Cut.BEFORE)  # a write that is past, so no cut is left waiting
        reader.is_on, reader.cut_at = False, None
        self._note(reader.member.seat, EventKind.POWER_OFF, text)

    @staticmethod
    def _is_reachable(reader: _Reader) -> bool:
        """Its key holder makes no call of which a cut could hide the result."""
        return reader.is_on and reader.cut_at is None

    def _serve(self, reader: _Reader, arrivals: list[bytes]) -> None:
        member = reader.member
        for frame in arrivals:
            member.receive(frame)
        is_free = member.latest.view >> member.seat & 1 and Status.IS_SENDING not in member.status
        send = member.pay if self._scenario.purse else member.submit
        if reader.unsent and is_free and self._is_reachable(reader) and send(reader.unsent[0]):
            reader.history.submitted.append(reader.unsent.pop(0))
        for copies in member.tick():
            self._carry(reader, copies)
        reader.observer.see_card()
        if Behaviour.FORGE in self._behaviours(reader) and self._overheard:
            for receiver, frame in self._traitors[member.seat].forge(self._overheard):
                self._network.inject(self._tick, receiver, frame)

    def _carry(self, reader: _Reader, copies: list[bytes]) -> None:
        seat, behaviours = reader.member.seat, self._behaviours(reader)
        frame = Frame.from_bytes(copies[0][TAG_SIZE:])
        reader.history.frames.append(frame)
        reader.observer.see_frame(frame)
        for receiver in self._keys[seat]:
            data = copies[receiver]
            if behaviours:
                data = self._traitors[seat].rewrite(frame, receiver, behaviours)
            self._overheard.append((receiver, data))
            self._network.send(self._tick, seat, receiver, data)

    def _has_settled(self) -> bool:
        """The correct cards are idle at one checkpoint, with nothing to send or to remove."""
        scenario = self._scenario
        correct = [reader for reader in self._readers if reader.history.is_correct]
        view = correct[0].member.latest.view
        return (
            self._tick > scenario.stable_from
            and not self._awaited
            and len({reader.member.latest.rounds for reader in correct}) == 1
            and not any(view >> seat & 1 for seat in scenario.must_leave - set(scenario.newcomers))
            and all(
                self._is_reachable(reader)
                and view >> reader.member.seat & 1
                and not reader.unsent
                and not reader.member.status & (Status.IS_BUSY | Status.IS_SENDING)
                for reader in correct
            )
        )
