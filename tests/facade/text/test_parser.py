import contextlib
import random

import pytest

from facade import text
from facade.core.errors import RefusedError, Source
from facade.core.model import Const
from facade.core.types import DATA, Int
from facade.security import verify
from facade.text.parser import MAX_LINES

CLEAN = """// Doubles à la carte.
module "m"
layout cell 2 {0: code(u8 -> u8)}
constant @table 2 = "01 02"

export @f(x: u8, p: ref writes) -> u8
    var c: u8
again: {x, p writes; x in 0..255, len(p) - 2 * off(p) in ..99999}  // a remark
    x <- x + x
    return x
end
"""


def refusal_of(source):
    with pytest.raises(RefusedError) as caught:
        text.parse(source, "a.facade")
    return str(caught.value)


def in_function(*lines):
    return "\n".join(['module "m"', "export @f(x: u32, p: ref)", *lines, "end"])


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\N{BYTE ORDER MARK}" + CLEAN,
        "\N{BYTE ORDER MARK}" + CLEAN.replace("\n", " \t\r\n"),
        CLEAN.replace("    ", "\t"),
        CLEAN.rstrip(),
        CLEAN + "\n\n// the end",
    ],
    ids=["CRLF", "CR", "BOM", "BOM and blanks", "tabs", "no last newline", "last comment"],
)
def test_text_as_editors_save_it(saved):
    assert text.parse(saved, "a.facade") == text.parse(CLEAN, "a.facade")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "a.facade:1: syntax error: the text ends too soon"),
        (
            'module "m"\nexport @f()\n  return\n\n',
            "a.facade:3: syntax error: the text ends too soon",
        ),
        (
            "int f(void);",
            "a.facade:1: syntax error at column 1: unexpected 'int'\n    int f(void);",
        ),
        (
            in_function("  x <- x + 1"),
            "a.facade:3: syntax error at column 12: unexpected '1'\n    x <- x + 1",
        ),
        (
            in_function("", "jumpif x"),
            "a.facade:4: syntax error at column 9: unexpected end of line\n    jumpif x",
        ),
        (
            in_function("x \x1b[2J"),
            "a.facade:3: syntax error at column 3: unexpected '\\x1b[2J'\n    x ?[2J",
        ),
        (in_function("x <- #1:ref"), "a.facade:3: a number is no ref"),
        (in_function("x <- null:u8"), "a.facade:3: null is no u8"),
        (in_function('at "a.c" -1'), "a.facade:3: a line number cannot be negative"),
        (in_function("requires {}", "requires {}"), "a.facade:2: requires is given twice"),
        ('module "m"\nsticky @s: ref = 0', "a.facade:2: a sticky array holds integers"),
        ('module "m"\nram @a 2 = "012"', "a.facade:2: hex data needs two digits for each byte"),
        ('module "a\\n"', "a.facade:1: a name must be printable"),
        ('module "C:\\cards"', "a.facade:1: a string has a bad escape or a control character"),
        (
            in_function("var g: " + "code(-> " * 5000 + "void" + ")" * 5000),
            "a.facade:3: 129 parts in a type, where the limit is 128",
        ),
        ("\n" * MAX_LINES, "150001 lines in a.facade, where the limit is 150000"),
        (" " * (4 << 20) + " ", "a.facade is larger than the limit of 4194304 bytes"),
    ],
    ids=lambda value: value.split("\n")[0][:60] if "a.facade" in value else "",
)
def test_refused(source, message):
    assert refusal_of(source) == message


def test_a_long_line_is_quoted_in_part():
    assert len(refusal_of("x" * 100_000)) < 200


@pytest.mark.parametrize(
    ("line", "last_operand"),
    [
        ("x <- #1", Const(1, Int.U32)),
        ("x <- x & #0xFF", Const(255, Int.U32)),
        ("x <- x << #3:u8", Const(3, Int.U8)),
        ("p <- p + #-1", Const(-1, Int.I16)),
        ("p move p #4", Const(4, Int.U16)),
        ("x <- p == null", Const(0, DATA)),
    ],
)
def test_a_literal_takes_its_type_from_its_place(line, last_operand):
    (invoke,) = text.parse(in_function(line), "a.facade").functions[0].code
    assert invoke.operands[-1] == last_operand


def test_at_names_the_source_of_the_lines_below():
    source = in_function("x <- x", 'at "a.c" 7', "x <- x", "return")
    sources = [statement.source for statement in text.parse(source, "a.facade").functions[0].code]
    assert sources == [Source("a.facade", 3), Source("a.c", 7), Source("a.c", 7)]


def test_damaged_text_is_a_module_or_a_refusal():
    rng, verified = random.Random(1), 0
    for _ in range(300):
        at, other = rng.randrange(len(CLEAN)), rng.randrange(len(CLEAN))
        inserted = CLEAN[other : other + rng.randrange(5)]
        with contextlib.suppress(RefusedError):
            verify(text.parse(CLEAN[:at] + inserted + CLEAN[at + rng.randrange(4) :], "a.facade"))
            verified += 1
    assert 20 < verified < 200
