"""A local object reads as zeros until it is written, though not every byte of it is cleared."""

import pytest

from camille.generator.clearing import bytes_to_clear
from camille.generator.layout import frame_addresses
from tests.differential.guarded import Guarded

ALL = 0xFFFF

# What comes before the object is summed through a pointer, and the bytes that must be cleared.
CASES = {
    "nothing": ("", ALL),
    "a fill": ("@x fill n #16", 0),
    "a move": ("@x move @table #16", 0),
    "stores with a gap": ("@x store #0 #1:u64\n@x store #9 #2:u32\n@x store #14 #3:u16", 0x2100),
    "a short fill": ("@x fill n #3", 0xFFF8),
    "a fill of any length": ("i <- n\ni <- i & #15\n@x fill n i", ALL),
    "a load first": ("sum <- @x load #5\n@x fill n #16", 0x0020),
    "a move onto itself": ("@x move @x #16", ALL),
    "a fill on one path": ("jumpif n past\n@x fill #9:u8 #16\npast:", ALL),
    "fills on both": (
        "jumpif n other\n@x fill #9:u8 #16\njump past\nother:\n@x fill n #12\npast:",
        0xF000,
    ),
    "a pointer first": ("p <- @x + #3\nsum <- p load #0\n@x fill n #16", ALL),
    "a jump back from where it is not written": (
        "jumpif n late\n@x fill #9:u8 #16\nback:\njump past\nlate:\njump back\npast:",
        ALL,
    ),
}


@pytest.mark.parametrize("bytecode", ["", "bytecode"])
@pytest.mark.parametrize("case", CASES)
def test_nothing_stale_is_read(case, bytecode):
    before, cleared = CASES[case]
    loaded = Guarded.from_text(f"""
    constant @table 16 = "0102030405060708090a0b0c0d0e0f10"
    private @soil()
        local @dirt 64
        @dirt volatile_fill #165:u8 #64
        return
    end
    private @read(n: u8) -> u8 {bytecode}
        local @x 16
        var sum, c: u8
        var i: u16
        var p: ref
        sum <- #0
        {before}
        i <- #0
    loop:
        p <- @x + i
        c <- p load #0
        sum <- sum + c
        i <- i + #1
        c <- i < #16
        jumpif c loop
        return sum
    end
    export @f(n: u8) -> u8
        @soil call
        n <- @read call n
        return n
    end""")
    assert all(isinstance(loaded.check("f", n), int) for n in (0, 7))
    function = loaded.extension.verified.functions["read"]
    assert bytes_to_clear(function, frame_addresses(function.scope.function)) == cleared
