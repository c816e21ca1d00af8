"""The key holder's encrypted channel to the kernel. kernel/channel.c is its other end."""

import secrets
from collections.abc import Callable

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESCCM

from camille.loader.errors import CallTrappedError, CardRefusedError, CardSilentError, WornError
from firmware import abi

_DONE, _DENIED, _MEMORY_FAILURE = b"\x90\x00", b"\x69\x82", b"\x65\x81"
_NONCE_SIZE = 13
_LAST_NUMBER = 0xF000  # which leaves enough numbers for the longest load or reading

_REFUSALS: dict[int, str] = {
    abi.Outcome.MALFORMED: "the card does not understand the request",
    abi.Outcome.STALE: "the card has been used since the change was planned",
    abi.Outcome.OWNED: "the card refuses to write over what it holds",
}


class Channel:
    def __init__(self, transmit: Callable[[bytes], bytes], key: bytes) -> None:
        self._transmit = transmit
        challenge = secrets.token_bytes(abi.CHALLENGE_SIZE)
        answer = self._send(abi.Phase.OPEN, challenge)
        if answer == _MEMORY_FAILURE:
            raise CardSilentError("the card answers 6581: the root of its memory is damaged")
        if len(answer) != abi.CHALLENGE_SIZE + 2 or not answer.endswith(_DONE):
            raise CardSilentError("the card does not open a session")
        one_block = Cipher(algorithms.AES(key), modes.ECB()).encryptor()
        self.session_key = one_block.update(challenge + answer[:-2])
        self._cipher = AESCCM(self.session_key, abi.MAC_SIZE)
        self.number = 1  # of the next message. Its answer has the number after that.
        self._has_failed = False

    @property
    def is_spent(self) -> bool:
        """After any failure it is not known what the card has done, so nothing more is sent."""
        return self._has_failed or self.number > _LAST_NUMBER

    def request(self, request: abi.Request, body: bytes = b"") -> bytes:
        self._has_failed = True
        outcome, answer = self._exchange(bytes([request]) + body)
        if outcome not in (abi.Outcome.DONE, abi.Outcome.TRAPPED, abi.Outcome.WORN):
            raise CardRefusedError(_REFUSALS.get(outcome, "the card refuses the request"))
        self._has_failed = False
        if outcome == abi.Outcome.WORN:
            raise WornError("the card's memory is worn out: it no longer takes a write")
        if outcome == abi.Outcome.TRAPPED:
            raise CallTrappedError
        return answer

    def _exchange(self, message: bytes) -> tuple[int, bytes]:
        number, self.number = self.number, self.number + 2
        answer = self._send(abi.Phase.MESSAGE, self._cipher.encrypt(_nonce(number), message, None))
        if answer == _DENIED:
            raise CardRefusedError("the card refuses the key, or a message was changed on its way")
        try:
            opened = self._cipher.decrypt(_nonce(number + 1), answer[:-2], None)
        except InvalidTag:
            raise CardSilentError("the card's answer is not authentic") from None
        return opened[0], opened[1:]

    def _send(self, phase: abi.Phase, data: bytes) -> bytes:
        header = bytes([abi.MANAGE_CLA, abi.MANAGE_INS, phase, 0, len(data)])
        return self._transmit(header + data + b"\0")


def _nonce(number: int) -> bytes:
    return number.to_bytes(_NONCE_SIZE, "little")
