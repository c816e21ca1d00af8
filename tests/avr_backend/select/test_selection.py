"""Shifts, masks, merges and carries, which are selected across several operations."""

from random import Random

import pytest

from facade.core.types import Int
from tests.differential.effort import SCALE
from tests.differential.guarded import Guarded

TYPES = (Int.U8, Int.U8, Int.U16, Int.I16, Int.I8, Int.U32)
PATTERNS = (0, 0xFFFFFFFF, 0x80808080, 0x01010101, 0x9E3779B9, 0x61C88646)


def names_in(body, variables="var t, u: u8", heading="(a: u8, b: u8) -> u8"):
    """The instructions, without the moves, of a function that is also run."""
    loaded = Guarded.from_text(f"export @f{heading}\n{variables}\n{body}\nend")
    types = [parameter.type for parameter in loaded.extension.module.functions[0].parameters]
    random = Random(body)
    for _ in range(6):
        loaded.check(
            "f", *(type.wrap(random.choice(PATTERNS) + random.randrange(2)) for type in types)
        )
    return " ".join(name for name in loaded.mnemonics() if name not in ("mov", "movw", "ret"))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("t <- a >> #1\nu <- b & #1\nu <- u << #7\nt <- t | u", "lsr ror"),
        ("t <- a << #1\nu <- b >> #7\nt <- t + u", "add adc"),
        ("t <- a >> #4\nt <- t & #3", "swap andi"),
        ("t <- a >> #3\nt <- t & #1\nt <- t << #5\nu <- b & #0xDF\nt <- t | u", "andi bst bld"),
        ("t <- a >> #7\nt <- t * #27\nu <- a << #1\nt <- t ^ u", "add ldi sbrc eor"),
        ("t <- a & #1\nt <- #0 - t\nt <- t & #0x8C\nt <- b | t", "sbrc ori"),
        ("u <- b & #1\nt <- a >> u", "sbrc lsr"),
    ],
)
def test_idiom(body, expected):
    assert names_in(f"{body}\nreturn t") == expected


def test_a_shifted_bit_is_tested_where_it_is():
    body = "t <- a >> #5\nt <- t & #1\njumpif t set\nb <- b + #3\nset:\nreturn b"
    assert names_in(body) == "sbrs subi"


def test_a_value_with_two_uses_is_not_computed_twice():
    body = "t <- a >> #2\nu <- t >> #1\nt <- t + u\nreturn t"
    assert names_in(body) == "lsr lsr lsr add"


@pytest.mark.parametrize(("operator", "expected"), [("+", "adc"), ("-", "sbc")])
def test_a_third_operand_of_one_bit_is_the_carry(operator, expected):
    body = f"c <- c & #1\na <- a {operator} b\na <- a {operator} c\nreturn a"
    assert names_in(body, "", "(a: u32, b: u32, c: u32) -> u32") == "lsr" + f" {expected}" * 4


def test_a_carry_goes_round_a_loop_in_its_flag():
    loaded = Guarded.from_text("""
        ram @block 8 = "8103ff00417f8001"
        export @f(carry: u8) -> u64
            var p: ref
            var left, x, y: u8
            var all: u64
            carry <- carry & #1
            p <- @block
            left <- #8
        loop:
            x <- p load #0
            y <- x >> #1
            carry <- carry << #7
            y <- y | carry
            p store #0 y
            carry <- x & #1
            p <- p + #1
            left <- left - #1
            jumpif left loop
            all <- @block load #0
            return all
        end""")
    loaded.check("f", 1)
    loaded.check("f", 0)
    names = [name[:2] if name[:2] in ("ld", "st") else name for name in loaded.mnemonics()]
    assert "ld ror st dec brne" in " ".join(names)


def random_function(random, name):
    """Most values have one use, as in C."""
    types = {"a": random.choice(TYPES), "b": random.choice(TYPES)}
    heading, lines = f"export @{name}(a: {types['a']}, b: {types['b']}) -> u32", []

    def new(type, text):
        types[variable := f"v{len(types)}"] = type
        lines.append(f"{variable} <- {text}")
        return variable

    def value(type, depth):
        if depth == 0:
            return new(type, random.choice(list(types)[: random.choice((2, 2, 99))]))
        x = value(type, depth - 1)
        number = type.wrap(random.choice((1, 1, 7, 0x0F, 0x80, 0xF0, random.getrandbits(32))))
        match random.randrange(9):
            case 0 | 1:
                method = random.choice(("<<", ">>", ">>", "rotate"))
                count = random.choice((1, 7, type.bits - 1, random.randrange(type.bits)))
                return new(type, f"{x} {method} #{count}")
            case 2:
                return new(type, f"{x} & #{number}")
            case 3:
                return new(type, f"{x} {random.choice('|^*/%-')} #{number or 1}")
            case 4:
                small = new(type, f"{x} & #{random.choice((1, 7))}")
                return new(type, f"#{random.choice((0, 7, number))} - {small}")
            case 5:
                return new(type, value(random.choice(TYPES), depth - 1))
            case 6:
                test = f"{x} {random.choice(('!=', '==', '<'))} #{random.choice((0, number))}"
                return new(type, new(Int.U8, test))
        method = random.choice(("|", "|", "^", "+", "+", "-", "-", "&", "*", "<<", ">>"))
        return new(type, f"{x} {method} {value(type, depth - 1)}")

    result = new(Int.U32, value(random.choice(TYPES), 4))
    declared = [f"var {variable}: {type}" for variable, type in list(types.items())[2:]]
    return "\n".join([heading, *declared, *lines, f"return {result}", "end"]), types


@pytest.mark.parametrize("seed", range(2 * SCALE))
def test_random_expressions_agree_with_the_interpreter_and_take_one_time(seed):
    random = Random(seed)
    functions = [random_function(random, f"f{number}") for number in range(25)]
    loaded = Guarded.from_text("\n".join(text for text, _ in functions))
    for number, (text, types) in enumerate(functions):
        cycles = set()
        for _ in range(3):
            drawn = (random.choice((*PATTERNS, *[random.getrandbits(32)] * 9)) for _ in "ab")
            arguments = [types[name].wrap(value) for name, value in zip("ab", drawn, strict=True)]
            result = loaded.call(f"f{number}", *arguments)
            assert result.result == loaded.interpreter.call(f"f{number}", arguments), text
            cycles.add(result.cycles)
        assert len(cycles) == 1, text


@pytest.mark.parametrize("a", [Int.I8, Int.I16], ids=str)
def test_a_signed_widening_product_needs_no_correction(a):
    others = (Int.I8, Int.U8, Int.I16, Int.U16)
    body = "var x, y: i32\nx <- a\ny <- {}\nx <- x * y\nreturn x\nend\n"
    loaded = Guarded.from_text(
        "".join(f"export @f{b}(a: {a}, b: {b}) -> i32\n{body.format('b')}" for b in others)
        + f"export @g(a: {a}) -> i32\n{body.format('#-1234')}"
    )
    assert "sbrc" not in loaded.mnemonics()
    for x in (*a.range, -1, 77):
        loaded.check("g", x)
        for b in others:
            loaded.check(f"f{b}", x, b.range.low or 200)
            loaded.check(f"f{b}", x, b.range.high)


def test_a_byte_is_shifted_to_each_place_of_a_long_word():
    loaded = Guarded.from_text(
        "export @f(a: u8, n: u8) -> u64\nvar w: u64\nw <- a\nw <- w << n\nreturn w\nend"
    )
    for place in range(64):
        loaded.check("f", 0xB5, place)


def test_one_bit_at_a_variable_place_needs_no_whole_shift():
    loaded = Guarded.from_text(
        "export @f(a: i32, n: u8) -> i32\nn <- n & #31\na <- a >> n\na <- a & #1\nreturn a\nend"
    )
    assert "mul" not in loaded.mnemonics() and list(loaded.extension.routines) == ["f"]
    for place in range(32):
        loaded.check("f", Int.I32.wrap(0x9E3779B9), place)
