"""Loops over bits that are linear over GF(2)."""

import binascii
import zlib

import pytest

from tests.facade.tools.optimiser.programs import build, executed, run

MESSAGE = bytes([0, 255, 1, 128, 0x5A, 0xC3, 77, 18])


def checksum(type, step, first="0", before=""):
    return f"""{type} f(const uint8_t *p, uint8_t n) {{ {type} c = {first};
        while (n--) {{ uint8_t d = *p++; {before}; for (int i = 0; i < 8; i++) {{ {step}; }} }}
        return c; }}"""


def jumps_a_byte(source):
    short, long = (executed(source, bytearray(MESSAGE), n).count("jump") for n in (1, 2))
    return long - short


def test_a_sparse_polynomial_needs_no_table():
    source = checksum("uint16_t", "c = c & 0x8000 ? c << 1 ^ 0x1021 : c << 1", before="c ^= d << 8")
    assert run(source, (MESSAGE, 8)) == [binascii.crc_hqx(MESSAGE, 0)]
    assert jumps_a_byte(source) <= 2
    assert [item.name for item in build(source).objects] == ["a"]


@pytest.mark.parametrize(
    "step",
    [
        "c = c >> 1 ^ (0xEDB88320 & -((c ^ d) & 1)); d >>= 1",
        "if ((c & 1) != (d & 1)) c = c >> 1 ^ 0xEDB88320; else c >>= 1; d >>= 1",
    ],
)
def test_a_dense_polynomial_gets_tables(step):
    source = checksum("uint32_t", step, first="0xFFFFFFFF")
    assert run(source, (MESSAGE, 8)) == [zlib.crc32(MESSAGE) ^ 0xFFFFFFFF]
    assert jumps_a_byte(source) <= 2
    assert len(build(source).objects) > 1


@pytest.mark.parametrize(
    ("type", "step"),
    [
        ("uint16_t", "c = (c ^ d >> i) & 1 ? c >> 1 ^ 0xA001 : c >> 1"),
        ("int16_t", "c = c < 0 ? c + c ^ 0x3D65 : c + c; c ^= d >> i & 1"),
        ("uint32_t", "c <<= 1; if (d & 0x80 >> i) c |= 1; if (c & 1ul << 24) c ^= 0x1864CFB"),
    ],
)
def test_other_linear_steps_keep_their_results(type, step):
    source = checksum(type, step, first="0x35")
    run(source, *((MESSAGE, n) for n in (1, 4, 8)))
    assert jumps_a_byte(source) <= 2


@pytest.mark.parametrize(
    "step", ["c = c << 1 ^ (c >> 7 & d >> i & 1)", "if (c & 3) c ^= d; c >>= 1"]
)
def test_a_step_that_is_not_linear_keeps_its_results(step):
    run(checksum("uint8_t", step, first="0xB5"), *((MESSAGE, n) for n in (2, 5, 8)))
