"""What is to happen in a run. With the same scenario, a run is the same."""

import dataclasses
import enum

from facade.core.errors import require

MIN_MEMBERS, MAX_MEMBERS = 4, 7
MAX_MESSAGES = 200
MAX_TICK = 10_000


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
        require(self.calm_from <= MAX_TICK, None, f"the last tick that can be named is {MAX_TICK}")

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
    def doomed(self) -> set[int]:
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
    def calm_from(self) -> int:
        """The tick after which nothing new goes wrong."""
        ends = [ticks.stop for ticks in self._spans] + [fault.start for fault in self.faults]
        return max(ends, default=0)

    @property
    def _spans(self) -> list[range]:
        return [outage.ticks for outage in self.partitions + self.cuts] + list(self.storms)
