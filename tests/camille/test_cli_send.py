"""`send` and its scripts."""

import shutil
from pathlib import Path

import pytest

import camille
from tests.camille.commands import cli, refusal, write

ECHO = """#include <camille.h>
CAMILLE_DEFAULT_APPLICATION;
static uint8_t count;
uint16_t camille_process(struct camille_apdu *apdu) {
    if (apdu->ins == 1) apdu->data[0] = 100 / apdu->p1;
    if (apdu->ins == 2) camille_print("hello");
    if (apdu->ins == 3) return 0x6F00;
    apdu->data[apdu->lc] = ++count;
    apdu->reply_length = apdu->lc + 1;
    return CAMILLE_SW_DONE;
}
"""
STEPS = [bytes.fromhex("00A0000002ABCD"), camille.RESET, bytes.fromhex("00B0000000")]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("send")
    cli("new", folder / "card")
    cli("load", folder / "card", write(folder / "echo.c", ECHO))
    return folder


@pytest.fixture(autouse=True)
def echo_card(original, folder):
    shutil.copytree(original, folder, dirs_exist_ok=True)


def answers(run):
    return [exchange["data"] + exchange["sw"] for exchange in run.json]


def test_send_has_the_shape_of_the_contract_and_needs_no_key():
    Path("card.key").unlink()
    (exchange,) = cli("send", "card", "00:a0:00:00 02 abCD", "--json").json
    assert exchange.pop("cycles") > 0
    assert exchange == {"command": "00A0000002ABCD", "data": "ABCD01", "sw": "9000"}


def test_statics_last_until_a_reset():
    run = cli("send", "card", "00000000", "00000000", "reset", "00000000", "--json")
    assert answers(run) == ["019000", "029000", "019000"]


def test_malformed_apdu_is_sent_as_given():
    assert answers(cli("send", "card", "00A0", "00A0000005AB", "--json")) == ["6700", "6700"]


def test_plain_output():
    run = cli("send", "card", "reset", "00020000")
    reset, command, answer = run.out.splitlines()
    assert reset.startswith("reset: 3B")
    assert command == "> 00020000"
    assert answer.startswith("< 01 9000 ")
    assert run.err == "debug: hello\n"


def test_trap_is_explained_only_with_the_key():
    words = ("send", "card", "00010000", "00000000", "--json")
    explained = cli(*words)
    assert explained.err == "trap: division by zero at echo.c:5\n"
    assert answers(explained) == ["6F00", "019000"]

    cli("new", "other")
    wrong_key = cli(*words, "--key", "other.key")
    assert wrong_key.err.startswith("cannot ask the card")
    Path("card.key").unlink()
    no_key = cli(*words)
    assert no_key.err == ""
    assert answers(wrong_key) == answers(no_key) == answers(explained)


def test_application_that_answers_6f00_is_not_blamed_for_an_earlier_trap():
    assert cli("send", "card", "00010000", "00030000").err.count("trap:") == 1


@pytest.mark.parametrize(
    "script",
    [
        b"00A0000002ABCD\nreset\n00B0000000",
        b"\xef\xbb\xbf00 a0 00 00 02 ab cd\r\n\r\n RESET \r\n00:B0:00:00:00\r\n",
        b"# caf\xe9\r00A00000\t02 ABCD // echo\rreset # again\r0x00, 0xB0, 0x00, 0x00, 0x00\r",
        "00A00000\N{NO-BREAK SPACE}02ABCD\nreset\n00B0000000\n".encode(),
    ],
    ids=["clean", "Windows", "comments", "pasted"],
)
def test_script_as_people_save_it(script):
    assert camille.read_script(write("script", script)) == STEPS


def test_script_follows_the_arguments():
    run = cli("send", "card", "00000000", "--script", write("script", "00000000\n"), "--json")
    assert answers(run) == ["019000", "029000"]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("00000000\n00 A4 4 00\n", "script:2: '4' has an odd number of hex digits"),
        ("00000000\n\nselect 3F00\n", "script:3: 'select' is not hex"),
        ("00" * 5000, "script:1: an APDU has at most 4096 bytes"),
        ("00000000".encode("utf-16"), "script:1: not UTF-8 text: the file has zero bytes"),
    ],
    ids=["odd", "word", "long", "UTF-16"],
)
def test_bad_script_is_refused_before_anything_is_sent(script, message):
    assert refusal("send", "card", "--script", write("script", script)) == message + "\n"


@pytest.mark.parametrize("failure", [camille.CardSilentError, camille.ViolationError])
def test_answers_before_a_failure_are_still_given(monkeypatch, failure):
    transmit = camille.Card.transmit

    def fail_at_ff(card, apdu):
        if apdu[0] == 0xFF:
            raise failure("the cause")
        return transmit(card, apdu)

    monkeypatch.setattr(camille.Card, "transmit", fail_at_ff)
    run = cli("send", "card", "00000000", "FF000000", "--json", status=4)
    assert (answers(run), run.err) == (["019000"], "the cause\n")
