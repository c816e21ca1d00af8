"""What is to happen in a run, and its form on the command line. A scenario always runs alike."""

import dataclasses
import enum
import re

from facade.core.errors import RefusedError, require

MIN_MEMBERS, MAX_MEMBERS = 4, 7
MAX_MESSAGES = 200
MAX_TICK = 10_000

_NUMBER = "[0-9]{1,9}"
_TICKS = f"({_NUMBER})-({_NUMBER})"


class Behaviour(enum.StrEnum):
    CRASH = "crash"
    STALL = "stall"
    EQUIVOCATE = "equivocate"
    SLANDER = "slander"
    FORGE = "forge"
    GARBLE = "garble"
    SHUN = "shun"


@dataclasses.dataclass(frozen=True)
class Fault:
    seat: int
    behaviour: Behaviour
    start: int = 0


@dataclasses.dataclass(frozen=True)
class Outage:
    """These seats are cut off from the others, or from their power, during these ticks."""

    seats: tuple[int, ...]
    ticks: range


@dataclasses.dataclass(frozen=True)
class Scenario:
    members: int = 4
    messages: int = 3
    loss: float = 0.1
    seed: int = 1
    faults: tuple[Fault, ...] = ()
    partitions: tuple[Outage, ...] = ()
    cuts: tuple[Outage, ...] = ()
    storms: tuple[range, ...] = ()
    newcomers: tuple[int, ...] = ()  # seats that a new card is to take, once theirs has crashed
    purse: bool = False
    crash_tolerant: bool = False

    def __post_init__(self) -> None:
        members = f"a group has {MIN_MEMBERS} to {MAX_MEMBERS} members, not {self.members}"
        require(MIN_MEMBERS <= self.members <= MAX_MEMBERS, None, members)
        messages = f"a member sends 0 to {MAX_MESSAGES} messages, not {self.messages}"
        require(0 <= self.messages <= MAX_MESSAGES, None, messages)
        require(0 <= self.loss < 1, None, f"the loss is from 0 to below 1, not {self.loss}")
        outages = [seat for outage in self.partitions + self.cuts for seat in outage.seats]
        for seat in (*self.faulty, *outages, *self.newcomers):
            cause = f"there is no seat {seat}: they are 0 to {self.members - 1}"
            require(seat in self.seats, None, cause)
        cause = f"a group of {self.members} tolerates faults in {self.tolerated} of its seats"
        require(len(self.faulty) <= self.tolerated, None, f"{cause}, not {len(self.faulty)}")
        for seat in self.newcomers:
            cause = (
                f"a new card can take seat {seat} only if that has the fault crash, and no other"
            )
            require(self.behaviours(seat) == {Behaviour.CRASH}, None, cause)
        for ticks in self._spans:
            cause = f"the ticks {ticks.start}-{ticks.stop} do not end after they start"
            require(0 <= ticks.start < ticks.stop, None, cause)
        require(
            self.stable_from <= MAX_TICK, None, f"the last tick that can be named is {MAX_TICK}"
        )

    @property
    def seats(self) -> range:
        return range(self.members)

    @property
    def tolerated(self) -> int:
        return (self.members - 1) // 3

    @property
    def faulty(self) -> set[int]:
        return {fault.seat for fault in self.faults}

    def behaviours(self, seat: int, tick: int = MAX_TICK) -> set[Behaviour]:
        """Those that the seat has taken up by that tick."""
        return {each.behaviour for each in self.faults if each.seat == seat and each.start <= tick}

    @property
    def must_leave(self) -> set[int]:
        """Those that the group must remove. One that stalls later may never have a slot to fill."""
        return {
            seat
            for seat in self.seats
            if Behaviour.CRASH in self.behaviours(seat)
            or Behaviour.STALL in self.behaviours(seat, 0)
        }

    @property
    def timely(self) -> set[int]:
        """The correct seats that are never kept waiting past a time-out."""
        troubled = self.faulty.union(*(cut.seats for cut in self.cuts))
        if self.partitions or self.storms or len(troubled) > self.tolerated:
            return set()
        return set(self.seats) - troubled

    @property
    def stable_from(self) -> int:
        """The tick after which nothing new goes wrong."""
        ends = [ticks.stop for ticks in self._spans] + [fault.start for fault in self.faults]
        return max(ends, default=0)

    @property
    def _spans(self) -> list[range]:
        return [outage.ticks for outage in self.partitions + self.cuts] + list(self.storms)


def read_fault(word: str) -> Fault:
    kinds = "|".join(Behaviour)
    form = f"SEAT:KIND or SEAT:KIND@TICK, where KIND is one of {', '.join(Behaviour)}"
    seat, kind, start = _parts(f"({_NUMBER}):({kinds})(?:@({_NUMBER}))?", word, form)
    return Fault(int(seat), Behaviour(kind), int(start))


def read_outage(word: str) -> Outage:
    pattern = f"({_NUMBER}(?:,{_NUMBER})*)@{_TICKS}"
    seats, start, end = _parts(pattern, word, "SEATS@FROM-TO, such as 0,1@10-90")
    return Outage(tuple(sorted(set(map(int, seats.split(","))))), range(int(start), int(end)))


def read_ticks(word: str) -> range:
    start, end = _parts(_TICKS, word, "FROM-TO, such as 10-90")
    return range(int(start), int(end))


def _parts(pattern: str, word: str, form: str) -> tuple[str, ...]:
    match = re.fullmatch(pattern, "".join(word.lower().split()))
    if not match:
        raise RefusedError(f"{word!r} is not {form}")
    return match.groups("0")


def command_for(scenario: Scenario) -> str:
    words = [
        f"camille group --members {scenario.members} --messages {scenario.messages}",
        f"--loss {scenario.loss} --seed {scenario.seed}",
        *(f"--fault {each.seat}:{each.behaviour}@{each.start}" for each in scenario.faults),
        *(f"--partition {_outage(each)}" for each in scenario.partitions),
        *(f"--cut {_outage(each)}" for each in scenario.cuts),
        *(f"--storm {ticks.start}-{ticks.stop}" for ticks in scenario.storms),
        *(f"--newcomer {seat}" for seat in scenario.newcomers),
        *["--purse"] * scenario.purse,
        *["--crash-tolerant"] * scenario.crash_tolerant,
    ]
    return " ".join(word.removesuffix("@0") for word in words)


def _outage(outage: Outage) -> str:
    return f"{','.join(map(str, outage.seats))}@{outage.ticks.start}-{outage.ticks.stop}"
