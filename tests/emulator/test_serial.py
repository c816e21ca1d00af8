"""The UART moves bytes as silicon does."""

import pytest

from emulator import ViolationError
from tests.emulator.programs import powered, register

BYTE_CYCLES = 320  # ten bits at 250,000 baud and 8 MHz
GET = "8: lds r16, UCSR0A | sbrs r16, RXC0 | rjmp 8b | lds r20, UDR0 | "
PUT = "7: lds r16, UCSR0A | sbrs r16, UDRE0 | rjmp 7b | sts UDR0, r20 | "
ECHO = f"start_uart | 1: {GET}{PUT} rjmp 1b"


def test_bytes_come_at_the_rate_of_the_line(capfd):
    chip, data = powered(ECHO), bytes(range(256)) * 4
    chip.send(data)
    assert chip.receive(len(data), 10**6) == data
    assert 0 < chip.cycles - len(data) * BYTE_CYCLES < 30
    assert capfd.readouterr() == ("", "")


def test_bytes_leave_at_the_rate_of_the_line():
    chip = powered(f"start_uart | 1: {PUT} rjmp 1b")
    assert len(chip.receive(1000, 100 * BYTE_CYCLES)) == 101  # one waits in the register


def test_a_byte_for_a_full_transmitter_is_lost():
    chip = powered("start_uart | put UDR0, 1 | put UDR0, 2 | put UDR0, 3")
    assert chip.receive(3, 10_000) == b"\x01\x02"


def test_the_receiver_holds_two_bytes_and_flags_an_overrun():
    chip = powered(f"start_uart | delay 4000 | lds r21, UCSR0A | 1: {GET}{PUT} rjmp 1b")
    chip.send(b"abcde")
    assert chip.receive(5, 10_000) == b"ab"
    assert register(chip, 21) & 0x08


def test_what_comes_before_the_receiver_is_on_is_lost():
    chip = powered(f"delay 800 | {ECHO}")
    chip.send(b"abcde")
    assert chip.receive(5, 10_000) == b"cde"


def test_the_transmitter_starts_off():
    assert powered("put UDR0, 1").receive(1, 10_000) == b""


def test_a_reset_empties_the_line():
    chip = powered(ECHO)
    chip.send(b"abcde")
    chip.run(3 * BYTE_CYCLES)
    chip.power_on()
    assert chip.receive(5, 10_000) == b""


@pytest.mark.parametrize(
    "source",
    [
        "start_uart 4 | put UDR0, 1",
        f"start_uart 2 | {GET}",
        "start_uart | put UCSR0A, 0 | put UDR0, 1",
        "start_uart | put UCSR0C, 0x26 | put UDR0, 1",
        "put UCSR0B, _BV(RXCIE0)",
    ],
)
def test_wrong_settings_stop_the_chip(source):
    chip = powered(source)
    chip.send(b"a")
    with pytest.raises(ViolationError, match="250,000 baud"):
        chip.run(10_000)


def test_more_than_the_line_holds_is_refused():
    with pytest.raises(ValueError, match="64 KB"):
        powered(ECHO).send(bytes(65_537))
