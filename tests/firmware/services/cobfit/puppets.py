"""One real card in seat 0, among seats whose every frame a test writes."""

from camille.group.frames import (
    NO_MESSAGE,
    TAG_SIZE,
    Checkpoint,
    Frame,
    Kind,
    Slot,
    as_message,
    tagged,
)
from camille.group.member import Member, blank_card

TICKS_PER_BEAT = 3
A, B, C = map(as_message, (b"a", b"b", b"c"))


def checkpoint(rounds, view=0b1111, state=b"state"):
    return Checkpoint(rounds, view, view, 0, state.ljust(12), (NO_MESSAGE,) * 7)


def key_of(seat):
    return bytes([seat]) * 32


class Puppets:
    def __init__(self, size=4, card=None):
        self.size = size
        self.member = Member(card or blank_card(0), 0, size)
        self.stamp = 0
        self.sent = []
        for seat in range(1, size):
            assert self.member.set_key(seat, key_of(seat))

    def frame(self, sender, kind=Kind.HEARTBEAT, **fields):
        self.stamp += 1
        return Frame(kind, sender, stamp=self.stamp, **fields)

    def deliver(self, frame):
        self.member.receive(tagged(frame.to_bytes(), key_of(frame.sender)))

    def say(self, senders, slot, seat=1, **fields):
        """Each sender's row has that one slot."""
        slots = [slot if each == seat else Slot() for each in range(self.size)]
        for sender in senders:
            self.deliver(self.frame(sender, **fields).with_slots(slots))

    def offer(self, senders, checkpoint):
        for sender in senders:
            body = checkpoint.to_bytes()
            self.deliver(self.frame(sender, Kind.CHECKPOINT, round=checkpoint.rounds, body=body))

    def beat(self, beats=1):
        """Gives the card's latest frame."""
        for _ in range(beats * TICKS_PER_BEAT):
            self.sent += [Frame.from_bytes(each[1][TAG_SIZE:]) for each in self.member.tick()]
        return self.sent[-1]

    def answer(self, seat=1, beats=1):
        return self.beat(beats).slots[seat]
