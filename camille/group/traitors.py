"""What a faulty seat makes of its own card's frames. It has that seat's keys, and no others."""

import dataclasses
import random
from collections.abc import Mapping, Sequence

from camille.group.frames import (
    MAX_SEATS,
    TAG_SIZE,
    Checkpoint,
    Frame,
    Kind,
    Slot,
    Vote,
    as_message,
    tagged,
)
from camille.group.scenario import Behaviour

_FORGED = as_message(b"forged")
_FALSE_STATE = b"\xee" * 12


class Traitor:
    def __init__(self, seat: int, keys: Mapping[int, bytes], rng: random.Random) -> None:
        self._seat = seat
        self._keys = keys
        self._rng = rng
        self._misled_by_round: dict[int, list[int]] = {}

    def rewrite(self, frame: Frame, receiver: int, behaviours: set[Behaviour]) -> bytes:
        """Gives what the receiver is to get, with a true tag."""
        if Behaviour.EQUIVOCATE in behaviours:
            frame = self._equivocate(frame, receiver in self._misled(frame.round))
        if Behaviour.SLANDER in behaviours:
            frame = self._slander(frame)
        if Behaviour.SHUN in behaviours:
            frame = self._shun(frame, receiver)
        if Behaviour.STALL in behaviours:
            frame = dataclasses.replace(frame, kind=Kind.HEARTBEAT, is_asking=False, body=b"")
        data = frame.to_bytes()
        if Behaviour.GARBLE in behaviours:
            data = self._garble(data, frame)
        return tagged(data, self._keys[receiver])

    def forge(self, overheard: Sequence[tuple[int, bytes]]) -> list[tuple[int, bytes]]:
        """Out of the frames that have been on the network so far, each with its receiver."""
        receiver, recent = self._rng.choice(overheard[-50:])
        tampered = bytearray(recent)
        tampered[self._rng.randrange(len(recent))] ^= 1 << self._rng.randrange(8)
        misdirected = self._rng.choice(list(self._keys)), recent
        forgeries = [(receiver, bytes(tampered)), misdirected, self._rng.choice(overheard)]
        if receiver != self._seat:
            forgeries.append((receiver, self._impersonate(receiver, recent)))
        return forgeries

    def _misled(self, round: int) -> list[int]:
        """Those who get the second story in this round: some, but not all."""
        if round not in self._misled_by_round:
            others = list(self._keys)
            self._misled_by_round[round] = self._rng.sample(
                others, self._rng.randrange(1, len(others))
            )
        return self._misled_by_round[round]

    def _equivocate(self, frame: Frame, is_misled: bool) -> Frame:
        """It tells all that its own slot is settled, and contradicts the rest to those misled."""
        if frame.kind == Kind.CHECKPOINT:
            false = dataclasses.replace(Checkpoint.from_bytes(frame.body), state=_FALSE_STATE)
            return dataclasses.replace(frame, body=false.to_bytes())
        if frame.kind != Kind.ROW:
            return frame
        slots = frame.slots
        own = slots[self._seat]
        if is_misled:
            slots = [_contrary(slot) for slot in slots]
            own = dataclasses.replace(own, message=_twin(own.message))
        slots[self._seat] = dataclasses.replace(own, backs_in=own.phase, vote=Vote.IN)
        return frame.with_slots(slots)

    def _slander(self, frame: Frame) -> Frame:
        """It reports every other seat, and backs its removal."""
        frame = dataclasses.replace(frame, suspects=sum(1 << seat for seat in self._keys))
        if frame.kind != Kind.ROW:
            return frame
        return frame.with_slots(
            [
                dataclasses.replace(slot, backs_out=slot.phase + 1, vote=Vote.OUT)
                if seat != self._seat
                else slot
                for seat, slot in enumerate(frame.slots)
            ]
        )

    def _shun(self, frame: Frame, receiver: int) -> Frame:
        """It helps the rest to leave one card behind, and keeps that from catching up."""
        victim = min(self._keys)
        if receiver != victim:
            return dataclasses.replace(frame, suspects=frame.suspects | 1 << victim)
        rounds = frame.round + self._rng.randrange(2)
        false = Checkpoint(rounds, 0, 0, 0, _FALSE_STATE, (_FORGED,) * MAX_SEATS)
        return Frame(
            Kind.CHECKPOINT, self._seat, round=rounds, stamp=frame.stamp, body=false.to_bytes()
        )

    def _garble(self, data: bytes, frame: Frame) -> bytes:
        """It spares the stamp, with which it would only silence itself."""
        stamp_end = len(data) - len(frame.body)
        places = [*range(stamp_end - 4), *range(stamp_end, len(data))]
        garbled = bytearray(data)
        for place in self._rng.choices(places, k=self._rng.choice([0, 1, 3, 20])):
            garbled[place] = self._rng.choice([0, 1, 2, 3, 9, 255, self._rng.randrange(256)])
        return bytes(garbled)

    def _impersonate(self, receiver: int, overheard: bytes) -> bytes:
        """Its sender seems ready for a forged message in each slot, under the traitor's own key."""
        slots = [Slot(_FORGED, backs_in=1, vote=Vote.IN)] * (len(self._keys) + 1)
        frame = Frame.from_bytes(overheard[TAG_SIZE:]).with_slots(slots)
        victims = [seat for seat in self._keys if seat != receiver]
        frame = dataclasses.replace(frame, sender=self._rng.choice(victims))
        return tagged(frame.to_bytes(), self._keys[receiver])


def _twin(message: bytes) -> bytes:
    """Another message that is as well formed: to the purse, another amount."""
    if not 2 <= message[0] < len(message):
        return as_message(b"twin")
    return message[:2] + bytes([message[2] ^ 0x40]) + message[3:]


def _contrary(slot: Slot) -> Slot:
    vote = Vote.IN if slot.vote == Vote.OUT else Vote.OUT
    return Slot(_twin(slot.message), slot.phase + 1, slot.phase + 1, slot.phase, vote, vote)
