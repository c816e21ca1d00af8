"""PINs, PUKs, personalisation and access rules."""

import pytest

from firmware.abi import PAGE_SIZE
from tests.firmware.services.fs import apdus
from tests.firmware.services.fs.apdus import (
    ACTIVATE,
    change,
    new_card,
    run,
    select,
    set_secret,
    status,
    unblock,
    verify,
)

PIN, PUK = b"1234", b"12345678"


@pytest.fixture
def card():
    return new_card(set_secret(0x11, PUK), set_secret(1, PIN))


def block(card):
    assert [status(card, verify(1, b"no")) for _ in range(3)] == [0x63C2, 0x63C1, 0x63C0]


def test_three_wrong_values_block_a_pin_for_good(card):
    block(card)
    card.reset()
    assert status(card, verify(1, PIN)) == status(card, change(1, PIN, PIN)) == 0x6983


def test_a_right_value_refills_the_counter(card):
    assert status(card, verify(1, b"no")) == 0x63C2
    run(card, verify(1, PIN))
    block(card)


@pytest.mark.parametrize("guess", [b"123", b"12345", b"1234\0", b"1235", b"0234"])
def test_a_near_miss_is_wrong_and_ends_the_verification(card, guess):
    run(card, verify(1, PIN))
    assert status(card, verify(1, guess)) == status(card, verify(1)) == 0x63C2


def test_the_time_of_a_comparison_says_nothing_of_the_secret():
    secrets = [b"1", b"1234", b"1230", b"0000", bytes(32)]
    cycles = set()
    for secret in secrets:
        card = new_card(set_secret(1, secret))
        cycles.add(card.transmit(verify(1, b"1239")).cycles)
    assert len(cycles) == 1


def test_a_new_pin_takes_one_time_whatever_the_old_one_was():
    cycles = set()
    for old in (b"1239", b"0000", b"12390", bytes(32)):
        card = new_card(set_secret(0x11, PUK), set_secret(1, old))
        cycles.add(card.transmit(unblock(1, PUK, b"1239")).cycles)
    assert len(cycles) == 1


def test_a_shorter_pin_leaves_nothing_of_the_old_one():
    card = new_card(set_secret(1, b"1234 and a long tail"))
    run(card, change(1, b"1234 and a long tail", PIN))
    flash, pages = card.chip.image().flash, card.directory().layout.data_pages
    in_use = b"".join(flash[page * PAGE_SIZE :][:PAGE_SIZE] for page in pages)
    assert PIN in in_use and b"long tail" not in in_use


def test_no_status_tells_the_length_of_a_pin_for_free(card):
    assert status(card, change(1, b"00", b"")) == 0x63C2
    assert status(card, change(1, b"0000", b"")) == 0x63C1


def test_the_right_pin_with_no_new_one_changes_nothing(card):
    assert status(card, change(1, PIN, b"")) == 0x6700
    assert status(card, verify(1)) == 0x63C3
    run(card, verify(1, PIN))


def test_a_puk_unblocks_and_may_bring_a_new_pin(card):
    block(card)
    run(card, unblock(1, PUK))
    block(card)
    run(card, unblock(1, PUK, b"new"))
    assert status(card, verify(1, PIN)) == 0x63C2
    run(card, verify(1, b"new"))


def test_a_puk_has_ten_tries(card):
    assert [status(card, unblock(1, b"no")) for _ in range(10)] == [*range(0x63C9, 0x63BF, -1)]
    assert status(card, unblock(1, PUK)) == 0x6983


def test_setting_needs_the_pin_once_it_is_set(card):
    assert status(card, set_secret(1, b"mine")) == status(card, set_secret(0x11, b"mine")) == 0x6982
    run(card, verify(0x11, PUK))
    assert status(card, set_secret(1, b"mine")) == 0x6982
    run(card, verify(1, PIN), set_secret(0x11, b"mine"), unblock(1, b"mine"))


def test_activation_ends_personalisation(card):
    run(card, set_secret(0x12, PUK), apdus.create_df(0x5000), ACTIVATE)
    card.reset()
    for command in (set_secret(2, PIN), set_secret(0x12, PIN), change(0x12, PUK, PIN)):
        assert status(card, command) == 0x6985
    assert status(card, unblock(2, PUK, PIN)) == 0x6A88
    under_the_mf = [apdus.delete(0x5000), apdus.create_binary(1, 1), apdus.create_df(0x6000)]
    assert [status(card, command) for command in under_the_mf] == [0x6982] * 3
    run(card, select(0x5000), apdus.create_binary(1, 1), select())
    run(card, verify(1, PIN), *under_the_mf)


def test_rules_hold_from_creation_and_refuse_what_they_do_not_list(card):
    run(card, apdus.create_binary(1, 1, rules="0111"))
    assert status(card, apdus.read()) == 0x6982
    run(card, verify(1, PIN), apdus.read())
    for command in (apdus.update(0, b"x"), apdus.erase(), apdus.delete()):
        assert status(card, command) == 0x6982


@pytest.mark.parametrize(
    ("df_rules", "ef_rules"), [(None, "4011"), ("43110000", None), ("43000011", None)]
)
def test_deleting_a_df_does_not_get_round_a_rule_under_it(card, df_rules, ef_rules):
    run(card, apdus.create_df(0x5000), apdus.create_df(0x5001, rules=df_rules))
    run(card, apdus.create_binary(1, 1, rules=ef_rules), select())
    assert status(card, apdus.delete(0x5000)) == 0x6982
    run(card, verify(1, PIN), apdus.delete(0x5000))


def test_challenges_never_repeat_across_resets(card):
    seen = []
    for _ in range(8):
        seen += [run(card, apdus.apdu(0x84, le=8)) for _ in range(3)]
        card.reset()
    assert len(set(seen)) == len(seen)
    assert len(run(card, apdus.apdu(0x84, le=256))) == 256
