"""One card of a group, as its key holder and the network reach it."""

import enum
import functools

from camille.card.card import Card
from camille.generator.extension import Extension
from camille.group import purse
from camille.group.frames import TAG_SIZE, Checkpoint
from camille.loader.errors import CardSilentError
from camille.program import build

AID = b"\xf0COBFIT"

_TICK, _POLL, _RECEIVE, _READ = 0x20, 0x22, 0x24, 0x26
_DONE, _DENIED = 0x9000, 0x6982


class Service(enum.IntEnum):
    """The places in the constructor's repository."""

    CONSTRUCTOR = 0
    DETECTOR = 1
    ORDERING = 2
    MEMBERSHIP = 3
    TRANSFER = 4
    CRASH_MULTICAST = 5
    BYZANTINE_MULTICAST = 6
    GOSSIP = 7
    HEARTBEAT = 8


class Status(enum.IntFlag):
    HAS_MORE = 1
    IS_BUSY = 2
    IS_SENDING = 4
    IS_BYZANTINE = 8


@functools.cache
def _bound(define: tuple[str, ...]) -> Extension:
    return Card.new().bind(build("cobfit", define=define))


@functools.cache
def _template(serial: int, has_purse: bool, define: tuple[str, ...]) -> Card:
    """Loading takes longer than a short run, so runs share these. Each has a key of its own."""
    if has_purse:
        card = _template(serial, False, define).copy()
        card.load("group_purse")
        card.call("group_purse.attach")
    else:
        card = Card.new(seed=serial)
        card.load(_bound(define))
    return card


def blank_card(serial: int, has_purse: bool = False, define: tuple[str, ...] = ()) -> Card:
    """It has the service, and no seat yet."""
    return _template(serial, has_purse, define).copy(serial)


class Member:
    def __init__(self, card: Card, seat: int, size: int, is_founder: bool = True) -> None:
        self.card, self.seat, self.size = card, seat, size
        self.status = Status(0)
        self.checkpoints: list[Checkpoint] = []  # each that the card has had
        self.cycles = self.rejected = self.peak_stack = 0
        self.call("cobfit.take_seat", seat, size, is_founder)
        self.power_up()

    def power_up(self) -> None:
        self.card.reset()
        self.card.select(AID)
        self._read()

    @property
    def latest(self) -> Checkpoint:
        return self.checkpoints[-1]

    def call(self, function: str, *arguments: int | bytes) -> int | bytes | None:
        """As the key holder, in an encrypted session."""
        result = self.card.call(function, *arguments)
        if result.trap:
            raise CardSilentError(f"card {self.seat} traps in {function}: {result.trap}")
        self.cycles += result.cycles
        if not function.startswith("cobfit."):
            self.card.select(AID)
        return result.result

    def set_key(self, seat: int, key: bytes) -> bool:
        return bool(self.call("cobfit.set_key", seat, key))

    def submit(self, payload: bytes) -> bool:
        return bool(self.call("cobfit.submit", payload))

    def pay(self, payment: bytes) -> bool:
        kind, amount, reference = purse.PAYMENT.unpack(payment)
        function = "group_purse.credit" if kind == purse.CREDIT else "group_purse.debit"
        return bool(self.call(function, amount, reference))

    def tick(self) -> list[list[bytes]]:
        """Gives each frame that the card sends, as each seat is to get it."""
        answers = [self._command(_TICK)]
        while Status.HAS_MORE in self.status:
            answers.append(self._command(_POLL))
        end = self.size * TAG_SIZE
        return [
            [answer[at : at + TAG_SIZE] + answer[end:] for at in range(0, end, TAG_SIZE)]
            for answer in answers
            if answer
        ]

    def receive(self, frame: bytes) -> None:
        self._command(_RECEIVE, bytes([len(frame)]) + frame)

    def _read(self) -> None:
        checkpoint = Checkpoint.from_bytes(self._command(_READ))
        if [checkpoint] != self.checkpoints[-1:]:
            self.checkpoints.append(checkpoint)

    def _command(self, instruction: int, data: bytes = b"") -> bytes:
        response = self.card.transmit(bytes([0x80, instruction, 0, 0]) + data + b"\0")
        self.cycles += response.cycles
        self.peak_stack = max(self.peak_stack, self.card.chip.peak_stack)
        if response.sw == _DENIED:
            self.rejected += 1
            return b""
        if response.sw != _DONE:
            cause = self.card.last_trap() or f"it answers {response.sw:04X}"
            raise CardSilentError(f"card {self.seat} fails: {cause}")
        self.status = Status(response.data[0])
        if instruction != _READ and response.data[1] != self.latest.rounds % 256:
            self._read()
        return response.data[2:]
