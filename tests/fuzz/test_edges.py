"""Valid modules that mutation seldom reaches. Each must load, and run as the interpreter says."""

import pytest

from facade import binary, text
from tests.fuzz.trial import Trials, Verdict

_MODULE = """
module "edge"
ram @data 8
constant @table 8 = "0102030405060708"
persistent @kept 8 = "0a0b0c"

export @f(x: i16, array: ref keeps) -> i16
    local @own 4
    var p, q: ref
    var c: u8
    var small: i8
    var w: u32
    {body}
    return x
end
"""
_LONG_LIST = " ".join(["one", "two", "one"] * 170)
_CASES = "return #0 / one: {} / return #1 / two: {} / x <- #2"

# The statements of each body, between slashes.
_BODIES = {
    "an absurd claim where no run goes": "return x / a: {x, p; x in 5..1} / w <- p load #0",
    "a claim outside its type": "return x / a: {x; x in 99999..999999} / jump b / b: {x}",
    "a loop where no run goes": "return x / a: {x, w} / w <- w * w / jumpif x a / x <- w",
    "null with a length": "return x / a: {x, p none writes; len(p) in 4..4} / p fill #1:u8 #4",
    "a slice far past a local": "p <- @own slice #30000 #0 / p store #0 x",
    "a load far past a local": "p <- @own + #32767 / w <- p load #30000",
    "back from far before a local": "p <- @own + #-30000 / p store #30000 x / x <- @own load #0",
    "back from far before a table": "p <- @table + #-29999 / x <- p load #30000",
    "back from far before a page": "p <- @kept + #-29999 / x <- p load #30000",
    "back by a variable": "x <- x & #3 / x <- x - #20000 / p <- @table + x / x <- p load #20000",
    "no bytes of null": "null:ref move null:ref #0 / p <- null:ref slice #0 #0 / @Card debug p #0",
    "no bytes into a table": "@table fill #1:u8 #0 / @table move array #0",
    "a count past any object": "@data move @table #65535",
    "a literal divisor of zero": "x <- #0 % #0",
    "a call of literal null": "null:code(-> void) call",
    "more labels than an i8 counts": f"small <- x / jumplist small {_LONG_LIST} / {_CASES}",
    "more labels than a u8 counts": f"c <- x / jumplist c {_LONG_LIST} / {_CASES}",
    "an index of 32 bits": f"w <- x / jumplist w {_LONG_LIST} / {_CASES}",
    "the last source line": 'at "x" 2147483647 / x below #2',
    "references that swap at a label": "p <- @data / q <- array / c <- #3 / a: {c, p, q}"
    " / array <- p / p <- q / q <- array / c <- c - #1 / jumpif c a / x <- p room",
}


@pytest.fixture(scope="module")
def trials():
    trials = Trials()
    yield trials
    trials.check_neighbour()


@pytest.mark.parametrize("name", _BODIES)
def test_edge(trials, name):
    module = text.parse(_MODULE.format(body=_BODIES[name].replace(" / ", "\n")), "edge.facade")
    assert trials.judge(binary.encode(module)) in (Verdict.RAN, Verdict.TRAPPED)
