"""The real avrdude against a programmer, and the emulator on just what that has received."""

import io
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import camille
from camille.card.keys import read_key
from firmware.rom import toolchain
from tests.camille.commands import cli, refusal, write
from tests.camille.hardware.programmer import Programmer
from tests.camille.hardware.wired import WiredChip
from tests.firmware.services.fs.test_cases import CASES, FIXTURE, play


def flash(programmer, *options, status=0):
    return cli("flash", "card", "-c", "avrisp", "-P", programmer.port, *options, status=status)


@pytest.mark.slow
def test_the_file_system_passes_its_cases_on_what_the_chip_has_received(folder):
    with camille.Card.new("card", rom=["lfsr"]) as card:
        card.load("fs")
    with Programmer() as programmer:
        flash(programmer, "--yes")
    with WiredChip(programmer.image(), oscillator_hz=7_500_000) as wired:
        with camille.Card.open(wired.port) as card:
            play(card, FIXTURE)
        assert "5001" in cli("tree", wired.port).out
    for lines in CASES.values():
        play(camille.Card(wired.chip.image(), read_key(folder / "card.chip1.key")), lines)


def avr_libc_value(expression):
    """As avr-libc's headers for this chip have it."""
    source = f"#include <avr/io.h>\nconst unsigned char value = 0xFF & ({expression});"
    command = ["avr-gcc", f"-mmcu={toolchain.MCU}", "-xc", "-S", "-o-", "-"]
    run = subprocess.run(command, input=source, capture_output=True, text=True, check=True)
    return int(re.search(r"\.byte\s+(-?\d+)", run.stdout)[1]) % 256


def test_the_fuses_and_the_lock_of_a_bare_chip(counter_card):
    with Programmer() as programmer:
        flash(programmer, "--yes")
    assert programmer.fuses == {
        "low": avr_libc_value("FUSE_CKSEL0 & FUSE_CKSEL2 & FUSE_CKSEL3 & FUSE_SUT0"),
        "high": avr_libc_value("FUSE_SPIEN & FUSE_BOOTSZ0 & FUSE_BOOTSZ1 & FUSE_BOOTRST"),
        "extended": avr_libc_value("FUSE_BODLEVEL1"),
        "lock": avr_libc_value("LB_MODE_3 & BLB0_MODE_1 & BLB1_MODE_2"),
    }


def test_a_locked_chip_that_saves_its_eeprom_is_flashed_again_with_a_crystal(counter_card):
    programmer = Programmer()
    programmer.fuses |= {"high": 0xD0, "lock": 0xC0}
    programmer.memories["E"][:] = b"old!" * 512
    with programmer:
        assert "neither run nor answer" in flash(programmer, "--yes", "--crystal", 16).err
    assert b"old!" not in programmer.image().eeprom
    with WiredChip(programmer.image(), crystal_hz=16_000_000) as wired:
        assert cli("call", wired.port, "counter.value", "--json").json["result"] == 1


@pytest.mark.parametrize(("typed", "erases"), [("n\n", 0), ("\n", 0), ("", 0), ("y\n", 1)])
def test_it_asks_before_it_erases(counter_card, monkeypatch, typed, erases):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    with Programmer() as programmer:
        assert "Erase all" in flash(programmer, status=1 - erases).err
    assert programmer.erases == erases


def test_a_dry_run_shows_commands_that_do_the_same(counter_card):
    cli("export", "card", "-o", "card.hex")
    with Programmer() as programmer:
        commands = flash(programmer, "--dry-run").out.splitlines()
        assert programmer.erases == 0
        for command in commands:
            subprocess.run(shlex.split(command), check=True, capture_output=True)
    assert programmer.fuses["lock"] == 0xEC
    chip = camille.Card(programmer.image(), Path("card.chip1.key"))
    assert chip.call("counter.value").result == 1


def test_each_chip_answers_to_its_own_key_alone(counter_card):
    images = []
    for name in ("card.chip1.key", "card.chip2.key"):
        with Programmer() as programmer:
            assert name in flash(programmer, "--yes").out
        images.append(programmer.image())
    for number, image in enumerate(images, 1):
        assert camille.Card(image, Path(f"card.chip{number}.key")).directory().extensions
        for other in ("card.key", f"card.chip{3 - number}.key"):
            assert read_key(Path(other)) not in image.flash
            with pytest.raises(camille.CardRefusedError):
                camille.Card(image, Path(other)).directory()


def test_nothing_is_erased_unless_the_key_is_saved(counter_card):
    with Programmer() as programmer, pytest.raises(camille.RefusedError, match="absent/card"):
        camille.flash(
            counter_card, camille.Programmer("avrisp", programmer.port), name="absent/card"
        )
    assert programmer.erases == 0


def test_an_avrdude_that_is_silent_about_its_erase_is_not_believed(counter_card, monkeypatch):
    """Release 8 says "erased chip" only with -v."""
    real = shutil.which("avrdude")
    script = f"#!/bin/bash\nset -o pipefail\n{real} \"$@\" 2>&1 | sed '/erasing chip/d' >&2\n"
    write("bin/avrdude", script).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").resolve()), prepend=":")
    with Programmer(stuck_address=0xE000) as programmer:
        message = flash(programmer, "--yes", status=1).err
    assert programmer.erases == 1
    assert "may be erased" in message
    assert "as it was" not in message
    assert read_key(Path("card.chip1.key")) in programmer.image().flash


@pytest.mark.parametrize(
    ("chip", "cause", "state"),
    [
        ({"signature": b"\x1e\x95\x0f"}, "the chip is not an ATmega644P", "as it was"),
        ({"signature": bytes(3)}, "the chip does not answer", "as it was"),
        ({"stuck_address": 0xE000}, "does not hold what was written", "can be read"),
    ],
)
def test_a_failure_has_its_cause_and_locks_nothing(counter_card, chip, cause, state):
    with Programmer(**chip) as programmer:
        message = flash(programmer, "--yes", status=1).err
    assert cause in message
    assert state in message
    assert programmer.fuses == Programmer().fuses
    assert programmer.erases == Path("card.chip1.key").exists() == (state != "as it was")


def test_what_is_missing_is_named(counter_card, folder, monkeypatch):
    words = ("flash", "card", "--yes", "-P", folder / "port", "-c")
    assert "it knows no such programmer" in refusal(*words, "nonesuch")
    assert "the programmer is not there" in refusal(*words, "avrisp")
    assert "a crystal has 8 or 16 MHz, not 20" in refusal(*words, "avrisp", "--crystal", 20)
    monkeypatch.setenv("PATH", str(folder))
    assert "install the Debian package avrdude" in refusal(*words, "avrisp")
