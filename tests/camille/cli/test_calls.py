"""`run` and `call`: their arguments, their results and their traps."""

import json
import zlib

import pytest

from tests.camille.commands import EXAMPLES, KERNELS, card_with, cli, refusal, write

pytestmark = pytest.mark.usefixtures("folder")

EXPECTED = json.loads((KERNELS / "expected.json").read_text())
FUNCTIONS = """#include <camille.h>
int16_t same(int16_t value) { return value; }
uint8_t at(const uint8_t *bytes, uint8_t index) { return bytes[index]; }
void invert(uint8_t count, uint8_t *bytes) { while (count--) bytes[count] ^= 0xFF; }
void shout(const uint8_t *bytes) { camille_debug(bytes, camille_length(bytes)); }
void spin(void) { for (;;) {} }
"""


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A card file that holds FUNCTIONS as `f`, and the CRC example."""
    folder = tmp_path_factory.mktemp("calls")
    cli("new", folder / "card", "--time-limit", "0.25")
    cli("load", folder / "card", write(folder / "f.c", FUNCTIONS))
    cli("load", folder / "card", EXAMPLES / "crc32.c")
    return folder / "card"


@pytest.mark.slow
@pytest.mark.parametrize("kernel", EXPECTED)
def test_kernel_gives_its_results_on_a_card(kernel):
    card_with(KERNELS / f"{kernel}.c")
    results = {
        seed: cli("call", "card", f"{kernel}.bench", seed, "--json").json["result"]
        for seed in ("1", "4660", "65535")
    }
    assert results == EXPECTED[kernel]["results"]


def test_run_has_the_shape_of_the_contract():
    run = cli(
        "run", write("add.c", "int add(int a, int b) { return a + b; }"), "add", 3, 4, "--json"
    )
    assert list(run.json) == ["result", "cycles", "code_bytes", "trap"]
    assert (run.json["result"], run.json["trap"], run.err) == (7, None, "")
    assert run.json["cycles"] > 0
    assert run.json["code_bytes"] > 0


def test_run_takes_headers_and_macros():
    write("my headers/base.h", "#define BASE 40\n")
    write("sum.c", '#include "base.h"\nint sum(void) { return BASE + EXTRA; }')
    assert "result: 42 " in cli("run", "sum.c", "sum.sum", "-I", "my headers", "-DEXTRA=2").out


@pytest.mark.parametrize(
    ("word", "value"),
    [("0x1d", 29), ("-5", -5), ("-0x1D", -29), ("+7", 7), ("010", 10), ("-32768", -32768)],
)
def test_integer(stored, word, value):
    assert cli("call", stored, "f.same", word, "--json").json["result"] == value


@pytest.mark.parametrize(
    ("word", "data"),
    [
        ("1234", b"\x12\x34"),
        ("de:AD be ef", b"\xde\xad\xbe\xef"),
        ("0xCA, 0xFE", b"\xca\xfe"),
        ("", b""),
        ("ab" * 200, b"\xab" * 200),
    ],
    ids=["digits", "separators", "prefixes", "empty", "longer than a file name"],
)
def test_array_in_hex(stored, word, data):
    assert cli("call", stored, "crc32.crc32", word, "--json").json["result"] == zlib.crc32(data)


def test_array_from_a_file_and_array_as_a_result(stored):
    write("data.bin", b"\xef\xbb\xbf12\r\n")
    expected = zlib.crc32(b"\xef\xbb\xbf12\r\n").to_bytes(4, "little").hex().upper()
    assert cli("call", stored, "crc32.crc32_bytes", "data.bin", "--json").json["result"] == expected


def test_word_that_is_both_hex_and_a_file_is_not_guessed(stored):
    write("cafe", b"\x07")
    assert "write 0xcafe or ./cafe" in refusal("call", stored, "f.at", "cafe", 0)
    assert cli("call", stored, "f.at", "./cafe", 0, "--json").json["result"] == 7
    assert cli("call", stored, "f.at", "0xcafe", 0, "--json").json["result"] == 0xCA


def test_written_array_is_shown(stored):
    run = cli("call", stored, "f.invert", 2, "0F1122", "--json")
    assert (run.json["result"], run.json["arrays"]) == (None, {"2": "F0EE22"})
    assert "argument 2: F0EE22\n" in cli("call", stored, "f.invert", 2, "0F1122").out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["f.same", "32768"], "from -32768 to 32767"),
        (["f.same", "1.5"], "argument 1 of same: '1.5' is not an integer"),
        (["f.same", "9" * 5000], "is not an integer"),
        (["f.same"], "takes 1 argument"),
        (["f.at", "ABC", "0"], "odd number of hex digits"),
        (["f.at", "absent.bin", "0"], "no file has that name"),
        (["f.at", "large.bin", "0"], "large.bin has more than the"),
        (["f.at", ".", "0"], "Is a directory"),
        (["f.absent"], "it exports same, at"),
        (["g.same"], "it holds f, crc32"),
        (["same"], "NAME.FUNCTION"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_call_is_refused(stored, words, cause):
    write("large.bin", bytes(300))
    assert cause in refusal("call", stored, *words, "--json")


def test_trap_names_its_kind_and_line(stored):
    run = cli("call", stored, "f.at", "0102", 2, "--json", status=3)
    assert (run.json["result"], run.json["trap"]) == (None, "out of bounds at f.c:3")
    assert run.err == "trap: out of bounds at f.c:3\n"


def test_card_keeps_the_time_limit_that_it_was_made_with(stored):
    assert cli("list", stored, "--json").json["time_limit"] == 0.25
    run = cli("call", stored, "f.spin", "--json", status=3)
    assert run.json["trap"].startswith("time limit exceeded")
    assert 1_000_000 <= run.json["cycles"] <= 3_000_000


def test_debug_output_is_plain_text_on_standard_error(stored):
    run = cli("call", stored, "f.shout", b"\x1b[2J[bold]\xff\ntrap: no".hex(), "--json")
    assert run.json["trap"] is None
    assert run.err == "debug: \\x1b[2J[bold]\\xff\ndebug: trap: no\n"


def test_profile_takes_the_options_of_a_new_card():
    write("big.c", "char big[2000]; char f(int i) { return big[i]++; }")
    assert cli("profile", "big.c", "f", 1, "--ram", 4096, "--json").json["ram"]["size"] == 4096
    assert "its own RAM" in cli("profile", "card", "big.f", "--ram", 4096, status=2).err
