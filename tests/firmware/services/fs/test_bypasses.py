"""Bypassing the access rules: learning a file by updating it, and standing in for one."""

import pytest

from tests.firmware.services.fs import apdus
from tests.firmware.services.fs.apdus import new_card, run, select, status

KEY, KEYS, NOTES, PIN = 1, 2, 3, b"1234"
WRITE_ONLY, RECORDS_READ_WITH_PIN = "0300FF", "07000011"


@pytest.fixture(scope="module")
def prepared():
    return new_card(
        *(apdus.set_secret(0x11, b"puk"), apdus.set_secret(1, PIN)),
        *(apdus.create_binary(KEY, 8, rules=WRITE_ONLY), apdus.update(0, b"K\0KKKKKK")),
        apdus.create_records(KEYS, apdus.FIXED, 2, 2, rules=RECORDS_READ_WITH_PIN),
        apdus.append(b"KK"),
        # The second record's length is the last byte of a page.
        apdus.create_records(NOTES, apdus.VARIABLE, 254, 2, rules=RECORDS_READ_WITH_PIN),
        *(apdus.append(b"first"), apdus.append(b"K")),
    )


@pytest.mark.parametrize(
    ("before", "right", "wrong"),
    [
        (select(KEY), apdus.update(0, b"K"), apdus.update(0, b"J")),
        (select(KEY), apdus.erase(1, 2), apdus.erase(0, 1)),
        (select(KEYS), apdus.update_record(1, b"KK"), apdus.update_record(1, b"KJ")),
        (select(NOTES), apdus.update_record(2, b"J"), apdus.update_record(2, b"JJ")),
        (apdus.verify(1, PIN), apdus.set_secret(0x11, b"puk"), apdus.set_secret(0x11, b"pun")),
    ],
)
def test_a_right_guess_writes_as_much_as_a_wrong_one(prepared, before, right, wrong):
    """Or else a reader would cut the power whenever the answer is late, and guess again."""

    def writes(command):
        card = prepared.copy()
        run(card, before)
        start = card.chip.writes
        run(card, command)
        return card.chip.writes - start

    assert writes(right) == writes(wrong)


@pytest.mark.parametrize("mode", range(4))
def test_seeking_a_first_byte_needs_the_right_to_read(prepared, mode):
    card = prepared.copy()
    guesses = [apdus.update_record(first, b"too long", mode) for first in b"JK"]
    run(card, select(KEYS))
    assert [status(card, guess) for guess in guesses] == [0x6982, 0x6982]
    run(card, apdus.update_record(0, b"KK", mode), select(KEYS), apdus.verify(1, PIN))
    assert [status(card, guess) for guess in guesses] == [0x6A83, 0x6700]


def test_no_new_file_takes_the_sfi_of_one_that_is_in_use():
    fixed = [apdus.create_binary(1, 4, rules="030000"), apdus.update(0, b"true")]
    card = new_card(apdus.create_df(0x5000), *fixed, apdus.ACTIVATE)
    run(card, select(0x5000))
    assert status(card, apdus.create_binary(2, 4, sfi=1)) == 0x6A89
    run(card, apdus.create_binary(0x21, 4), apdus.create_binary(2, 4, sfi=3))
    assert run(card, apdus.apdu(0xB0, 0x81, le=4)) == b"true"
