"""A branch may reuse flags only while nothing has changed them."""

import itertools

import pytest

from tests.differential.guarded import Guarded

# Each stands between two of `c <- a < b`.
BETWEEN = {
    "nothing": "",
    "its value": "w <- c",
    "its value, then a jump": "w <- c\njump next\nnext:",
    "a sum, then a jump": "w <- c\nw <- w + w\njump next\nnext:",
    "a branch on it": "d <- a == b\njumpif d other",
    "a sum between branches": "d <- a == b\nw <- w + #200\njumpif d other",
    "a change of an operand": "d <- a == b\njumpif d other\na <- b - a",
    "a jumplist": "w <- c\njumplist w other next\nnext:",
}


@pytest.mark.parametrize("type", ["u8", "i16"])
@pytest.mark.parametrize("between", BETWEEN)
def test_a_comparison_that_is_made_twice(between, type):
    loaded = Guarded.from_text(f"""
    export @f(a: {type}, b: {type}, w: u8) -> u8
        var c, d: u8
        c <- a < b
        {BETWEEN[between]}
        c <- a < b
        jumpif c less
        w <- w + #10
        return w
    less:
        w <- w + #20
        return w
    {"other:" if "other" in BETWEEN[between] else ""}
        return w
    end""")
    for a, b, w in itertools.product((0, 127, 200), (0, 127, 200), (1, 200)):
        loaded.check("f", a, b, w)
