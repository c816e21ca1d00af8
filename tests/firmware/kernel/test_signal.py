"""The reset signal, the tuning of the clock to it, and the card's own count of cycles."""

import dataclasses

import pytest

import camille
from camille.card.t1 import T1, Block
from emulator import CLOCK_HZ, Chip
from firmware import abi
from tests.firmware.cards import PROBE, card_with, stored

SELECT, COUNT = b"\x00\xa4\x04\x00\x05" + PROBE, bytes.fromhex("00160000")
LONG_COMMAND = bytes.fromhex("0016ff00")


def signalled(chip, size=2048):
    """All that the chip sends until it has answered."""
    chip.send(bytes(size))
    return chip.receive(4096, size * 320 + CLOCK_HZ // 8)


def started(image, **clocks):
    chip = Chip(image)
    chip.fit_clocks(**clocks)
    chip.power_on()
    return chip, chip.receive(len(abi.ATR), CLOCK_HZ)


@pytest.mark.parametrize("error", [-0.1, -0.073, -0.031, 0, 0.025, 0.058, 0.1])
def test_the_signal_tunes_a_clock_that_is_off(error):
    chip, first = started(card_with().chip.image(), oscillator_hz=CLOCK_HZ * (1 + error))
    assert (first == abi.ATR) == (error == 0)
    assert signalled(chip) == abi.ATR
    assert abs(chip.clock_hz / CLOCK_HZ - 1) < 0.01


@pytest.mark.parametrize(("low_fuse", "crystal_hz"), [(0xFF, 8_100_000), (0x7F, 16_200_000)])
def test_beside_a_crystal_the_oscillator_is_left_alone(low_fuse, crystal_hz):
    image = dataclasses.replace(card_with().chip.image(), fuses=bytes([low_fuse, 0xD8, 0xFD]))
    chip, first = started(image, crystal_hz=crystal_hz)
    setting = chip.peek(0x66, 1)
    assert first == signalled(chip) == abi.ATR
    assert chip.peek(0x66, 1) == setting


@pytest.mark.parametrize(
    ("sent", "seconds"),
    [
        (b"", 0),
        (Block(0x40, bytes(200)).to_bytes()[:50], 0),
        (Block(0x60, COUNT).to_bytes(), 0.01),
        (Block(0x40, LONG_COMMAND).to_bytes(), 0.01),
        (Block(0x40, LONG_COMMAND).to_bytes(), 0.51),
    ],
    ids=["idle", "in a block", "in a chain", "running", "asking for time"],
)
def test_the_signal_resets_the_card_whatever_it_is_doing(sent, seconds):
    card = card_with("probe")
    assert card.select(PROBE).sw == 0x9000
    before = stored(card)
    card.chip.send(sent)
    card.chip.receive(4096, int(seconds * CLOCK_HZ))
    assert signalled(card.chip, 10_000).endswith(abi.ATR)
    assert set(card.chip.peek(abi.SMALL_RAM.end - 600, 512)) == {0}
    assert T1(card.line, print).transmit(COUNT) == b"\x6d\x00"
    assert stored(card) == before


def test_a_block_of_zeros_is_no_signal_even_if_it_is_damaged():
    card = card_with("probe")
    card.select(PROBE)
    card.chip.send(bytes(259))
    assert card.chip.receive(4096, CLOCK_HZ // 4) == Block(0x91).to_bytes()
    assert card.transmit(COUNT).sw == 0x9000


def test_a_command_is_not_sent_again_to_a_card_that_has_restarted_unseen():
    card = card_with("probe")
    card.reset()
    write = card.line.write

    def lose_power(data):
        card.line.write = write
        card.chip.power_on()
        card.chip.receive(len(abi.ATR), CLOCK_HZ)

    card.line.write = lose_power
    with pytest.raises(camille.CardSilentError, match="lost power"):
        card.transmit(SELECT)


TIMED = """
#include <camille.h>
CAMILLE_AID(0xF0, 9, 9, 9, 9);
static CAMILLE_PERSISTENT uint8_t kept[512];
uint16_t camille_process(struct camille_apdu *apdu)
{
    uint16_t mixed = 1;
    for (uint32_t laps = (uint32_t)apdu->p1 << apdu->ins; laps > 0; laps--)
        mixed = 3 * mixed + 1;
    for (uint8_t i = 0; i < apdu->lc; i++)
        kept[8 * i] += mixed;
    return 0x9000 + mixed / apdu->p2 % 2;
}
"""


def test_the_cards_timer_agrees_with_the_stopwatch(card, tmp_path):
    (tmp_path / "timed.c").write_text(TIMED)
    card.load(tmp_path / "timed.c")
    key = card._proven_key
    assert card.select("F009090909").cycles == card._ask_cycles(key) == 0
    cases = [(0, laps, 1, 0) for laps in range(16)] + [(8, laps, 1, 0) for laps in (190, 201, 255)]
    cases += [(0, 5, 0, 0), (9, 255, 0, 0), (7, 255, 1, 40), (0, 1, 1, 60), (12, 150, 1, 0)]
    for shift, laps, divisor, stores in cases:
        data = bytes([stores, *bytes(stores)]) if stores else b""
        cycles = card.transmit(bytes([0, shift, laps, divisor]) + data).cycles
        assert abs(card._ask_cycles(key) - cycles) <= (0 if cycles < 3_800_000 else cycles / 10_000)


@pytest.mark.parametrize("error", [-0.1, 0, 0.1])
@pytest.mark.parametrize("byte", [0x80, 0x40, 0xC0, 0x01, 0x81, 0x20])
def test_no_other_byte_tunes_the_clock(byte, error):
    chip, _ = started(card_with().chip.image(), oscillator_hz=CLOCK_HZ * (1 + error))
    before = chip.clock_hz
    chip.send(bytes(301) + bytes([byte]) * 3000)
    chip.receive(4096, CLOCK_HZ // 4)
    assert abs(chip.clock_hz / before - 1) < 0.01


def test_writes_are_timed_by_the_factorys_setting_however_the_clock_is_tuned():
    """A chip that is tuned up from 7.2 MHz is to the kernel as one that a false baud rate has
    tuned up from 8. The emulator stops at a write above 8.8 MHz."""
    card = card_with("store")
    card.chip.fit_clocks(oscillator_hz=0.9 * CLOCK_HZ)
    card.chip.power_on()
    card.chip.run(CLOCK_HZ // 8)
    card.chip.receive(4096, 1)
    card.line.reset = lambda: card.chip.send(bytes(2048))
    card.reset()
    tuned, during = card.chip.clock_hz, []
    run = card.chip._last_write

    def note_clock():
        during.append(card.chip.clock_hz)
        return run()

    card.chip.record()
    card.chip._last_write = note_clock
    assert card.call("store.spend", 0).result == 2
    assert set(during) == {0.9 * CLOCK_HZ}
    assert card.chip.clock_hz == tuned > 0.99 * CLOCK_HZ
