"""The messages and the state of firmware/services/group_purse.c, and what they should come to."""

import random
import struct
from collections.abc import Iterable
from typing import NamedTuple

PAYMENT = struct.Struct("<cHH")
CREDIT, DEBIT = b"C", b"D"


class Account(NamedTuple):
    balance: int
    accepted: int
    refused: int


def account_in(state: bytes) -> Account:
    return Account(*struct.unpack("<III", state))


def random_payment(reference: int, rng: random.Random) -> bytes:
    return PAYMENT.pack(rng.choice([CREDIT, DEBIT]), rng.randint(1, 100), reference)


def describe(payload: bytes) -> str:
    kind, amount = _read(payload)
    return {CREDIT: f"+{amount}", DEBIT: f"-{amount}"}.get(kind, "no payment")


def audit(payloads: Iterable[bytes]) -> Account:
    balance = accepted = refused = 0
    for kind, amount in map(_read, payloads):
        if kind == CREDIT or (kind == DEBIT and amount <= balance):
            balance += amount if kind == CREDIT else -amount
            accepted += 1
        else:
            refused += 1
    return Account(balance, accepted, refused)


def _read(payload: bytes) -> tuple[bytes, int]:
    kind, amount, _ = PAYMENT.unpack(payload) if len(payload) == PAYMENT.size else (b"", 0, 0)
    return kind, amount
