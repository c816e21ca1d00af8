import zlib

import pytest

import camille
from tests.camille.commands import EXAMPLES, card_with, cli

COUNTER = "F0434F554E54"
RIGHT_PIN, WRONG_PIN = "0020000004 31323334", "0020000004 31323335"


@pytest.fixture(scope="module")
def counter():
    return camille.build(EXAMPLES / "counter.c")


def test_counter_script(folder):
    card_with(EXAMPLES / "counter.c")
    cli("call", "card", "counter.set_pin", "31323334")
    exchanges = cli("send", "card", "--script", EXAMPLES / "counter.apdu", "--json").json
    assert [exchange["data"] + exchange["sw"] for exchange in exchanges] == [
        *("9000", "6982", "63C2", "9000", "000000019000"),
        *("9000", "000000019000", "6982"),
    ]


def test_counter_blocks_after_three_wrong_pins_across_resets(card, counter):
    card.load(counter)
    card.call("counter.set_pin", b"1234")
    answers = []
    for apdu in (WRONG_PIN, WRONG_PIN, WRONG_PIN, RIGHT_PIN):
        card.reset()
        card.select(COUNTER)
        answers.append(card.transmit(apdu).sw)
    assert answers == [0x63C2, 0x63C1, 0x63C0, 0x6983]


def test_counter_has_no_pin_until_it_is_given_one(card, counter):
    card.load(counter)
    assert card.call("counter.set_pin", b"12345").trap.kind is camille.Trap.ASSERTION
    card.select(COUNTER)
    assert card.transmit("0020000004 00000000").sw == 0x6983


def test_crc32(card):
    card.load(EXAMPLES / "crc32.c")
    assert card.call("crc32.crc32", b"123456789").result == zlib.crc32(b"123456789")
    assert card.call("crc32.crc32_bytes", b"123456789").result == bytes.fromhex("2639F4CB")


def test_challenge(card):
    card.load(EXAMPLES / "challenge.c")
    first, second = card.transmit("0084000010"), card.transmit("0084000010")
    assert (len(first.data), first.sw) == (16, 0x9000)
    assert first.data != second.data
    declined = card.transmit("00B00000")
    assert (declined.sw, declined.debug) == (0x6D00, b"not GET CHALLENGE\n")
