"""The lfsr service, against the definition of a Fibonacci register."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import camille
from camille.program import path_of

AID = "F04C465352"
# Primitive polynomials, without their top term.
PRIMITIVE = {1: 0x1, 2: 0x3, 7: 0x3, 8: 0x1D, 13: 0x1B, 15: 0x3, 16: 0x2D}
WALK = """#include "{service}"
uint16_t period(uint16_t taps, uint8_t length) {{
    uint16_t state = 1, count = 0;
    do {{ state = step(state, taps, length); count++; }} while (state != 1 && count != 0);
    return count;
}}
"""


def model_step(state, taps, length):
    return state >> 1 | (state & taps).bit_count() % 2 << length - 1


def model_bytes(state, taps, length, count):
    bits = ""
    for _ in range(8 * count):
        bits += str(state & 1)
        state = model_step(state, taps, length)
    return int(bits or "0", 2).to_bytes(count), state


@st.composite
def registers(draw):
    length = draw(st.integers(1, 16))
    return draw(st.integers(0, 2**length - 1)), draw(st.integers(0, 0xFFFF)), length


@pytest.fixture(scope="module")
def lfsr():
    with camille.Card.new() as card:
        card.load("lfsr")
        yield card


@pytest.mark.slow
def test_period_is_maximal(folder):
    """A loop on the card walks each whole cycle through the service's own `step`."""
    (folder / "walk.c").write_text(WALK.format(service=path_of("lfsr")))
    with camille.Card.new(time_limit=30) as card:
        card.load("walk.c")
        periods = {n: card.call("walk.period", taps, n).result for n, taps in PRIMITIVE.items()}
    assert periods == {length: 2**length - 1 for length in PRIMITIVE}


@settings(max_examples=40)
@given(registers(), st.integers(0, 12))
def test_exports_match_the_model(lfsr, register, count):
    assert lfsr.call("lfsr.step", *register).result == model_step(*register)
    outcome = lfsr.call("lfsr.generate", *register, bytes(count))
    assert (outcome.arrays[3], outcome.result) == model_bytes(*register, count)


def test_top_bit_is_not_copied_down(lfsr):
    assert lfsr.call("lfsr.step", 0x8000, 0x2D, 16).result == 0x4000


@pytest.mark.parametrize(("state", "length"), [(1, 0), (1, 17), (0x100, 8)])
def test_export_traps_on_what_is_no_register(lfsr, state, length):
    assert lfsr.call("lfsr.step", state, 3, length).trap.kind is camille.Trap.ASSERTION


def test_apdus_give_one_stream(lfsr):
    lfsr.reset()
    assert lfsr.select(AID).sw == 0x9000
    assert lfsr.transmit("8012000004").data == model_bytes(0xACE1, 0x2D, 16, 4)[0]
    assert lfsr.transmit("8010000005 1234 001B 0D").sw == 0x9000
    stream = lfsr.transmit("8012000000").data + lfsr.transmit("8012000003").data
    assert stream == model_bytes(0x1234, 0x1B, 13, 259)[0]


@pytest.mark.parametrize(
    ("apdu", "sw"),
    [
        ("0012000001", 0x6E00),
        ("8014000001", 0x6D00),
        ("8012010001", 0x6A86),
        ("80120000", 0x6700),
        ("8010000004 0001 002D", 0x6700),
        ("8010000005 0000 002D 10", 0x6A80),
        ("8010000005 0001 002D 11", 0x6A80),
        ("8010000005 0100 001D 08", 0x6A80),
    ],
)
def test_bad_apdu_is_declined(lfsr, apdu, sw):
    lfsr.select(AID)
    assert lfsr.transmit(apdu).sw == sw
