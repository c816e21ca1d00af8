"""Every command that writes, with the power cut at each of its writes."""

import pytest

import camille
from tests.firmware.services.fs import apdus
from tests.firmware.services.fs.apdus import (
    new_card,
    run,
    select,
    set_secret,
    status,
    unblock,
    verify,
)

PIN, PUK = b"1234", b"12345678"
SMALL, LARGE, LOG, NOTES, FOLDER = 1, 2, 3, 4, 0x5000

SCRIPTS = {
    "update a small file": [select(SMALL), apdus.update(1, b"new")],
    "update across pages": [select(LARGE), apdus.update(200, b"x" * 100)],
    "erase": [select(LARGE), apdus.erase(10, 1000)],
    "append": [select(LOG), apdus.append(b"B" * 100)],
    "update a record": [select(NOTES), apdus.update_record(1, b"longer")],
    "create an EF": [apdus.create_binary(9, 4096)],
    "create a DF": [apdus.create_df(0x6000, name=b"another")],
    "delete a tree": [apdus.delete(FOLDER)],
    "delete a small file": [apdus.delete(SMALL)],
    "activate": [apdus.ACTIVATE],
    "verify": [verify(1, PIN)],
    "set a PIN": [set_secret(2, b"new")],
    "change a PIN": [apdus.change(1, PIN, b"new")],
    "unblock with a new PIN": [unblock(1, PUK, b"new")],
    "draw a challenge": [apdus.apdu(0x84, le=8)],
}
FILES = [
    *(set_secret(0x11, PUK), set_secret(1, PIN)),
    *(apdus.create_binary(SMALL, 8), apdus.update(0, b"old text")),
    apdus.create_binary(LARGE, 1024),
    *(apdus.update(offset, b"o" * 255) for offset in (0, 300, 769)),
    *(apdus.create_records(LOG, apdus.CYCLIC, 100, 3), apdus.append(b"A" * 100)),
    *(apdus.create_records(NOTES, apdus.VARIABLE, 8, 2), apdus.append(b"short")),
    *(apdus.create_df(FOLDER), apdus.create_binary(1, 3000), apdus.create_binary(2, 200)),
]


@pytest.fixture(scope="module")
def prepared():
    return new_card(*FILES)


@pytest.mark.parametrize("title", SCRIPTS)
def test_a_cut_leaves_all_of_a_command_or_none(prepared, title):
    last = camille.tear(prepared, SCRIPTS[title]).steps[-1]
    assert last.result.sw == 0x9000
    assert last.cuts > 0


def test_a_right_pin_and_a_wrong_one_start_by_spending_a_try(prepared):
    """So whoever cuts the power on seeing a write has learnt nothing, or has paid."""
    probe = prepared.copy()
    probe.transmit(verify(1, b"0000"))
    outcomes = []
    for value in (PIN, b"0000"):
        card = prepared.copy()
        card.chip.plan_cut(probe.chip.writes, camille.Cut.AFTER)
        with pytest.raises(camille.PowerLostError):
            card.transmit(verify(1, value))
        outcomes.append((card.chip.image().eeprom, status(card, verify(1))))
    assert outcomes[0] == outcomes[1]
    assert outcomes[0][1] == 0x63C2


def test_no_cut_gives_the_old_pin_the_tries_of_the_new(prepared):
    card = prepared.copy()
    for _ in range(3):
        card.transmit(verify(1, b"0000"))

    def check(torn):
        assert status(torn, verify(1, PIN)) in (0x6983, 0x63C2)

    assert camille.tear(card, [unblock(1, PUK, b"new")], check=check).steps[-1].result.sw == 0x9000


def test_no_cut_gives_the_old_puk_the_tries_of_the_new(prepared):
    card = prepared.copy()
    for _ in range(10):
        card.transmit(unblock(1, b"0000"))

    def check(torn):
        assert status(torn, unblock(1, PUK)) in (0x6983, 0x63C9)

    report = camille.tear(card, [verify(1, PIN), set_secret(0x11, b"new")], check=check)
    run(report.card, unblock(1, b"new"))
