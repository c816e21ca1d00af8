import hashlib
import random
from pathlib import Path

import pytest

import camille
from firmware import SERVICES_FOLDER

pytestmark = pytest.mark.slow

KAT_KEY = bytes(range(32))


@pytest.fixture(scope="module")
def digest():
    card = camille.Card.new()
    card.load(camille.build(Path(__file__).with_name("digest.c"), include=[SERVICES_FOLDER]))

    def run(message, key=None):
        if key:
            card.call("digest.set_key", key)
        soiled = message.ljust(256, b"\xaa")
        card.call("digest.put", 0, soiled[:128])
        card.call("digest.put", 128, soiled[128:])
        return card.call("digest.run", len(message), bool(key)).result

    return run


def test_the_hash_gives_the_vector_of_rfc_7693(digest):
    expected = "508c5e8c327c14e2e1a72ba34eeb452f37458b209ed63a294d999b4c86675982"
    assert digest(b"abc").hex() == expected


@pytest.mark.parametrize(
    ("length", "expected"),
    [
        (1, "40d15fee7c328830166ac3f918650f807e7e01e177258cdc0a39b11f598066f1"),
        (2, "6bb71300644cd3991b26ccd4d274acd1adeab8b1d7914546c1198bbe9fc9d803"),
        (3, "1d220dbe2ee134661fdf6d9e74b41704710556f2f6e5a091b227697445dbea6b"),
        (64, "8975b0577fd35566d750b362b0897a26c399136df07bababbde6203ff2954ed4"),
        (255, "3fb735061abc519dfe979e54c1ee5bfad0a9d858b3315bad34bde999efd724dd"),
    ],
)
def test_the_mac_gives_the_vectors_of_blake2s_kat(digest, length, expected):
    assert digest(bytes(range(length)), KAT_KEY).hex() == expected


@pytest.mark.parametrize("length", [0, 13, 63, 65, 82, 125, 128, 129])
def test_both_match_hashlib(digest, length):
    rng = random.Random(length)
    message, key = rng.randbytes(length), rng.randbytes(32)
    assert digest(message) == hashlib.blake2s(message).digest()
    assert digest(message + b"x", key) == hashlib.blake2s(message + b"x", key=key).digest()
