"""What was seen of a run: what was read from the cards, and what they put on the network."""

import dataclasses
import enum
import itertools
from collections.abc import Callable

from camille.group import purse
from camille.group.frames import Checkpoint, Frame, seats_in
from camille.group.member import Member, Status
from camille.group.scenario import Scenario


class EventKind(enum.StrEnum):
    DELIVERY = "delivers"
    VIEW = "installs a view"
    TRANSFER = "gets the state"
    REPORT = "suspects"
    GOSSIP = "asks to join"
    SWAP = "swaps its multicast"
    POWER_OFF = "stops"
    POWER_ON = "starts"


@dataclasses.dataclass(frozen=True)
class Event:
    tick: int
    seat: int
    kind: EventKind
    text: str


@dataclasses.dataclass
class History:
    """Of one card. A seat that a newcomer takes has two."""

    seat: int
    is_correct: bool
    is_founder: bool
    checkpoints: list[Checkpoint]
    submitted: list[bytes] = dataclasses.field(default_factory=list)
    frames: list[Frame] = dataclasses.field(default_factory=list)

    @property
    def delivered(self) -> list[tuple[int, bytes]]:
        return [message for checkpoint in self.checkpoints for message in checkpoint.delivered]

    @property
    def views(self) -> list[tuple[int, ...]]:
        known = self.checkpoints if self.is_founder else self.checkpoints[1:]
        masks = [mask for each in known for mask in (each.old_view, each.view)]
        return [seats_in(mask) for mask, _ in itertools.groupby(masks[self.is_founder :])]


@dataclasses.dataclass(frozen=True)
class Costs:
    """Of all the cards together, from the first tick on."""

    frames: int  # one for each receiver
    lost: int
    duplicated: int
    rejected: int  # as not authentic
    cycles: int
    page_writes: int
    peak_stack: int  # of any one card


@dataclasses.dataclass(frozen=True)
class Run:
    scenario: Scenario
    ticks: int
    has_settled: bool
    histories: list[History]
    events: list[Event]
    costs: Costs

    @property
    def correct(self) -> list[History]:
        return [history for history in self.histories if history.is_correct]

    @property
    def checkpoints(self) -> list[Checkpoint]:
        """One for each round that a correct card has finished."""
        found = {each.rounds: each for history in self.correct for each in history.checkpoints}
        return [found[rounds] for rounds in sorted(found)]

    @property
    def delivered(self) -> list[tuple[int, bytes]]:
        return [message for checkpoint in self.checkpoints for message in checkpoint.delivered]


def _listed(mask: int) -> str:
    return ", ".join(map(str, seats_in(mask))) or "nobody"


class Observer:
    """Turns the changes in what a card shows and sends into events."""

    def __init__(
        self, member: Member, has_purse: bool, note: Callable[[EventKind, str], None]
    ) -> None:
        self._member, self._has_purse, self._note = member, has_purse, note
        self._seen = len(member.checkpoints)
        self._status = member.status
        self._suspects = 0
        self._is_asking = False

    def see_frame(self, frame: Frame) -> None:
        if frame.suspects & ~self._suspects:
            self._note(EventKind.REPORT, f"suspects {_listed(frame.suspects)}")
        if frame.is_asking and not self._is_asking:
            self._note(EventKind.GOSSIP, "asks to join")
        self._suspects, self._is_asking = frame.suspects, frame.is_asking

    def see_card(self) -> None:
        checkpoints, status = self._member.checkpoints, self._member.status
        for index in range(self._seen, len(checkpoints)):
            self._see_checkpoint(checkpoints[index - 1], checkpoints[index])
        if Status.IS_BYZANTINE in status & ~self._status:
            self._note(EventKind.SWAP, "swaps to the Byzantine-tolerant multicast")
        self._seen, self._status = len(checkpoints), status

    def _see_checkpoint(self, old: Checkpoint, new: Checkpoint) -> None:
        if new.rounds > old.rounds + 1:
            self._note(EventKind.TRANSFER, f"gets the state as of round {new.rounds - 1}")
        if new.delivered:
            show = purse.describe if self._has_purse else lambda data: data.hex().upper()
            messages = " ".join(f"{seat}:{show(payload)}" for seat, payload in new.delivered)
            self._note(EventKind.DELIVERY, f"delivers {messages}")
        if new.view != old.view or new.view != new.old_view:
            self._note(EventKind.VIEW, f"installs the view {_listed(new.view)}")
