"""A real card's serial port, played by a pseudo-terminal and the emulator."""

import gc
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import camille
from camille import CardSilentError
from camille.card.port import SerialLine
from camille.card.t1 import T1, Block
from firmware import abi
from tests.camille.cli.test_serve import Reader
from tests.camille.commands import CAMILLE, EXAMPLES, cli, refusal, write
from tests.camille.hardware.wired import WiredChip
from tests.firmware.cards import filler

SELECT, VERIFY, INCREASE = "00A4040006F0434F554E54", "002000000431323334", "0032000004"


@pytest.fixture
def wired(counter_card):
    with WiredChip(counter_card.chip.image(), oscillator_hz=8_500_000) as wired:
        yield wired


def unverified(card):
    return card.select("F0434F554E54").sw == 0x9000 and card.transmit(INCREASE).sw == 0x6982


@pytest.mark.slow
def test_commands_give_on_a_port_what_they_give_on_a_file(wired):
    for command, *words in (
        ("load", EXAMPLES / "crc32.c"),
        ("call", "crc32.crc32", "313233343536373839", "--json"),
        ("list", "--json"),
        ("delete", "crc32"),
    ):
        assert cli(command, wired.port, *words) == cli(command, "card", *words)
    words = ("call", "counter.set_pin", "31")
    assert cli(words[0], wired.port, *words[1:], status=3).err.startswith("trap: ")
    script = ("--script", EXAMPLES / "counter.apdu", "--json")
    on_port, on_file = (cli("send", card, *script).json for card in (wired.port, "card"))
    assert [(a["data"], a["sw"]) for a in on_port] == [(a["data"], a["sw"]) for a in on_file]
    assert [a["cycles"] for a in on_port[:2]] == [a["cycles"] for a in on_file[:2]]


def test_the_key_is_found_among_those_of_the_folder(wired, folder):
    cli("new", "another")
    write("broken.key", "no key")
    assert "counter" in cli("list", wired.port).out
    Path("card.key").rename("kept")
    assert "takes none of the key files" in refusal("list", wired.port)
    assert "counter" in cli("list", wired.port, "--key", "kept").out


def is_verified_for_another_program(wired):
    """Which resets nothing, and knows just the card's T=1. It waits for the port's lock."""
    line = SerialLine(Path(wired.port))
    line.write(Block(0xC0).to_bytes())  # RESYNCH
    assert line.read(5, 5) == Block(0xE0).to_bytes()
    answer = T1(line, print).transmit(bytes.fromhex(INCREASE))
    line.close()
    return answer[-2:] == b"\x90\x00"


USER = f"""
import os, signal, sys, camille
card = camille.Card.open(sys.argv[1])
assert [card.transmit(apdu).sw for apdu in {SELECT, VERIFY, INCREASE}] == [0x9000] * 3
print("verified", flush=True)
"""


@pytest.mark.parametrize(
    "end",
    [
        "card.close()",
        "raise ValueError",
        "os.killpg(0, signal.SIGKILL)",
        "os.kill(card.line._guard.pid, signal.SIGTERM); os.killpg(0, signal.SIGHUP)",
    ],
)
def test_no_verified_pin_outlives_its_process(wired, end):
    command = [sys.executable, "-c", USER + end, wired.port]
    assert subprocess.run(command, capture_output=True, process_group=0).stdout == b"verified\n"
    assert not is_verified_for_another_program(wired)


def test_a_port_is_locked_until_its_card_is_dropped(wired, monkeypatch):
    card = camille.Card.open(wired.port)
    assert [card.transmit(apdu).sw for apdu in (SELECT, VERIFY)] == [0x9000] * 2
    with monkeypatch.context() as patch:
        patch.setattr("camille.card.port._GUARD_WAIT", 0)
        assert "in use by another program" in refusal("send", wired.port, SELECT)
    del card
    gc.collect()
    assert not is_verified_for_another_program(wired)


def test_serve_passes_a_readers_power_off_on_at_once(wired, monkeypatch):
    monkeypatch.setenv("PCSCLITE_CSOCK_NAME", "pcscd.sock")
    reader, sent = Reader(), bytearray()
    wired.outward = lambda data: sent.extend(data) or data
    words = [CAMILLE, "serve", wired.port, "--port", str(reader.port)]
    with reader.listener, subprocess.Popen(words, stderr=subprocess.DEVNULL) as server:
        try:
            reader.accept()
            assert [reader.ask(apdu)[-4:] for apdu in (SELECT, VERIFY, INCREASE)] == ["9000"] * 3
            sent.clear()
            reader.tell("00")
            reader.ask("04")
            assert abi.ATR in sent
            assert [reader.ask(apdu) for apdu in (SELECT, INCREASE)] == ["9000", "6982"]
            assert reader.ask(VERIFY) == "9000"
        finally:
            server.terminate()
    reader.connection.close()
    assert server.returncode == -signal.SIGTERM
    assert not is_verified_for_another_program(wired)


def noisy(seed, rate):
    """Changes, drops or doubles about that share of the bytes."""
    choose = random.Random(seed)

    def damaged(byte):
        return choose.choice([[], [byte, byte], [byte ^ 1 << choose.randrange(8)]])

    return lambda data: b"".join(
        bytes(damaged(byte) if choose.random() < rate else [byte]) for byte in data
    )


def test_through_noise_a_load_is_whole_and_each_command_runs_once(wired):
    wired.inward, wired.outward = noisy(1, 0.001), noisy(2, 0.001)
    with camille.Card.open(wired.port) as card:
        card.load(filler("n", constants=2000, persistent=200))
        assert card.call("n.contents").result == b"n" * 200
        for _ in range(30):
            card.call("counter.increment")
        assert card.call("counter.value").result == 31


@pytest.mark.parametrize("has_own_power", [True, False])
def test_a_cable_pulled_in_a_load_leaves_the_card_as_it_was(counter_card, has_own_power):
    def pull(data):
        wired.is_plugged &= wired.chip.writes < 12
        return data

    camille.save(filler("n", constants=4000).module, "n.fac")
    with WiredChip(counter_card.chip.image()) as wired:
        wired.outward = pull
        assert "was its cable pulled?" in cli("load", wired.port, "n.fac", status=4).err
    if not has_own_power:
        wired.chip.power_on()
    wired.outward = bytes
    with wired, camille.Card.open(wired.port) as card:
        assert [item.name for item in card.directory().extensions] == ["counter"]
        assert card.call("counter.value").result == 1


def test_a_card_that_has_lost_power_gets_no_command_meant_for_its_old_state(wired):
    def restart(data):
        wired.inward = bytes
        wired.chip.power_on()
        return data

    wired.chip.fit_clocks()
    with camille.Card.open(wired.port) as card:
        card.transmit(SELECT)
        wired.inward = restart
        while card.line._port.in_waiting < len(abi.ATR):
            time.sleep(0.01)
        with pytest.raises(CardSilentError, match="lost power"):
            card.transmit(VERIFY)
        assert unverified(card)


def test_a_port_with_no_card_and_a_device_that_is_no_port(wired, monkeypatch):
    monkeypatch.setattr("camille.card.port._SIGNAL_SIZES", (2048,))
    wired.outward = lambda data: b""
    assert "no card answers" in cli("send", wired.port, SELECT, status=4).err
    assert "not a card file, nor a serial port" in refusal("list", "/dev/null")


def test_a_real_card_takes_no_seed(wired):
    assert "takes no seed" in refusal("send", wired.port, SELECT, "--seed", 1)


def test_what_looks_inside_a_card_needs_its_file(wired):
    assert "needs a card's file" in refusal("export", wired.port, "-o", "card.hex")
