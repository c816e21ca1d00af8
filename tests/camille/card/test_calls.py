"""Arguments and results of the key holder's calls."""

import pytest

from camille import RefusedError
from camille.card.calls import MAX_ARRAY_BYTES
from tests.firmware.cards import card_with


@pytest.fixture
def card():
    return card_with("passing")


def test_integers_in_registers_and_on_the_stack(card):
    values = (-128, 255, -32768, 65535, -1_000_001, 2_000_003, -3_000_005, -7, 4_000_009, 40_000)
    weights = (1, 2, 3, 5, 7, 11, 13, 17, 19, 23)
    expected = sum(value * weight for value, weight in zip(values, weights, strict=True))
    assert card.call("passing.weigh", *values).result == expected


def test_arrays_go_in_and_the_written_one_comes_back(card):
    result = card.call("passing.mix", bytes(3), b"\x01\x02\x03", bytearray(b"\x10\x20\x30"), 1)
    assert (result.result, result.arrays) == (3, {0: b"\x12\x23\x34"})


def test_an_array_ends_where_it_ends(card):
    assert card.call("passing.mix", bytes(3), bytes(2), bytes(3), 0).trap.kind.name == "BOUNDS"
    assert card.call("passing.mix", b"", b"", b"", 0).result == 0


def test_a_result_may_lie_in_any_memory(card):
    assert card.call("passing.middle", b"(inner)").result == b"inner"
    assert card.call("passing.hold", b"end").result == bytes(297) + b"end"
    assert card.call("passing.greet", 1).result == b"hello"
    assert card.call("passing.greet", 0).result == b""


def test_a_copy_from_memory_of_unknown_kind(card):
    assert card.call("passing.pick", b"abcdef", 1).arrays[0] == b"ahellf"
    assert card.call("passing.pick", b"abcdef", 0).arrays[0] == b"aabcdf"


def test_cycles_run_from_call_to_ret(card):
    assert card.call("passing.nothing").cycles == 4 + 4


def test_the_longest_array(card):
    data = bytes(range(MAX_ARRAY_BYTES))
    assert card.call("passing.middle", data).result == data[1:-1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("greet",), "not of the form NAME.FUNCTION"),
        (("other.greet",), "no extension 'other'; it holds passing"),
        (("passing.wave",), "no function 'wave'; it exports .*greet"),
        (("passing.greet",), r"takes 1 argument \(u8\), not 0"),
        (("passing.greet", 256), "from 0 to 255$"),
        (("passing.greet", b"\x01"), "is an integer"),
        (("passing.middle", 1), "is a byte array"),
        (("passing.middle", bytes(225)), "have 225 bytes, and a call takes 224"),
        (("passing.mix", bytes(70_000), b"", b"", 0), "have 70000 bytes"),
    ],
)
def test_a_wrong_call_is_refused(card, arguments, cause):
    with pytest.raises(RefusedError, match=cause):
        card.call(*arguments)
