"""Which registers hold arguments, what recursion saves, and the base of the statics."""

import pytest

from avr_backend.isa.instructions import X, Y, Z
from avr_backend.machine import Instruction
from tests.differential.guarded import Guarded


def count(loaded, routine, *names):
    items = loaded.extension.routines[routine].items
    return sum(isinstance(item, Instruction) and item.name in names for item in items)


SUM = """
ram @data 8 = "0102030405060708"
private @sum(p: ref, n: u8) -> u8 {bytecode}
    var total, c: u8
    total <- #0
loop:
    c <- p load #0
    total <- total + c
    p <- p + #1
    n <- n - #1
    jumpif n loop
    return total
end
export @f(i: u8, n: u8) -> u8 {caller}
    var p: ref
    p <- @data + i
    n <- @sum call p n
    return n
end"""


def test_a_pointer_is_passed_in_a_pointer_register():
    loaded = Guarded.from_text(SUM.format(bytecode="", caller=""))
    assert loaded.check("f", 2, 3) == 12
    assert loaded.extension.routines["sum"].convention.arguments[:2] in ((X, X + 1), (Z, Z + 1))


@pytest.mark.parametrize(("callee", "caller"), [("bytecode", ""), ("", "bytecode")])
def test_beside_bytecode_arguments_stay_where_the_interpreter_has_them(callee, caller):
    loaded = Guarded.from_text(SUM.format(bytecode=callee, caller=caller))
    assert loaded.check("f", 2, 3) == 12
    assert loaded.extension.routines["sum"].convention.arguments[:2] == (24, 25)


@pytest.mark.parametrize("words", [5, 12, 13, 20])
def test_any_number_of_arguments_arrives_and_none_in_the_frame_pointer(words):
    names = [f"x{number}" for number in range(words)]
    lines = [f"private @mix({', '.join(f'{name}: u16' for name in names)}) -> u16"]
    lines += [f"x0 <- x0 rotate #1\nx0 <- x0 + {name}" for name in reversed(names[1:])]
    lines += ["return x0\nend\nexport @f(x: u16) -> u16", f"var {', '.join(names)}: u16"]
    lines += [f"x <- x + #{257 * number + 1}\n{name} <- x" for number, name in enumerate(names)]
    loaded = Guarded.from_text(
        "\n".join([*lines, f"x <- @mix call {' '.join(names)}\nreturn x\nend"])
    )
    assert isinstance(loaded.check("f", 0x1234), int)
    assert Y not in loaded.extension.routines["mix"].convention.arguments


@pytest.mark.parametrize("comparison", ["== #0", "< #1000"])
def test_a_comparison_leaves_an_argument_in_a_kept_register_as_it_was(comparison):
    loaded = Guarded.from_text(f"""
    public @pick(a: u16, b: u16, c: u16, d: u16, in_r16: u16) -> u16
        var is_first: u8
        is_first <- in_r16 {comparison}
        jumpif is_first first
        return b
    first:
        return a
    end""")
    assert [loaded.check("pick", 1, 2, 3, 4, last) for last in (0, 0x1200)] == [1, 2]


def test_a_result_with_equal_bytes_has_a_register_for_each():
    loaded = Guarded.from_text("""
    private @twice(x: u8) -> u16
        var low, high: u16
        low <- x
        high <- low << #8
        low <- low | high
        return low
    end
    export @f(x: u8) -> u16
        var y: u16
        y <- @twice call x
        return y
    end""")
    assert loaded.check("f", 0x12) == 0x1212


def recursion(second, between=""):
    """Two calls of itself, the second with these arguments."""
    return Guarded.from_text(f"""
    private @tree(depth: u8, key: u16, unused: u16) -> u16
        var a, b: u16
        jumpif depth deeper
        return key
    deeper:
        depth <- depth - #1
        a <- @tree call depth key unused
        {between}
        b <- @tree call depth {second}
        a <- a + b
        a <- a ^ key
        return a
    end
    export @f(depth: u8, key: u16) -> u16
        var a: u16
        a <- @tree call depth key key
        a <- a + key
        return a
    end""")


def test_what_recursion_passes_on_unchanged_is_neither_saved_nor_passed_again():
    loaded = recursion("key unused")
    assert [loaded.check("f", depth, 0x1234) for depth in (0, 1)] == [0x2468, 0x4890]
    assert isinstance(loaded.check("f", 5, 0xFEDC), int)
    assert count(loaded, "tree", "push") == 3  # the depth at one call, and a at the other
    assert loaded.extension.routines["tree"].convention.arguments[3:] == (None, None)


@pytest.mark.parametrize(
    ("second", "between"),
    [
        ("a unused", ""),
        ("unused key", ""),
        ("key unused", "key <- key + #1"),
        ("key unused", "jumpif a same\nkey <- unused\nsame:"),
        ("key unused", "a <- a | #1\na <- key / a"),
    ],
)
def test_recursion_that_changes_an_argument_or_calls_a_helper(second, between):
    loaded = recursion(second, between)
    for depth, key in ((1, 0), (4, 0x1234)):
        assert isinstance(loaded.check("f", depth, key), int)


def statics(distance, many):
    lines = ["ram @data 400", "export @f(x: u8) -> u8", "var y: u8"]
    lines += [f"x <- x + #7\n@data store #{distance * n} x" for n in range(many)]
    lines += [f"y <- @data load #{distance * n}\nx <- x ^ y" for n in range(1, many)]
    return Guarded.from_text("\n".join([*lines, "return x\nend"]))


@pytest.mark.parametrize(("distance", "stated"), [(3, 0), (70, 11)])
def test_statics_share_a_base_if_it_reaches_enough_of_them(distance, stated):
    loaded = statics(distance, 6)
    assert loaded.check("f", 1) == 43 ^ 15 ^ 22 ^ 29 ^ 36 ^ 43
    assert count(loaded, "f", "lds", "sts") == stated


def test_a_lone_value_is_not_worth_the_cycles_of_a_base():
    text = "ram @data 8\nexport @f() -> u64\nvar x: u64\nx <- @data load #0\nreturn x\nend"
    loaded = Guarded.from_text(text)
    assert loaded.check("f") == 0
    assert count(loaded, "f", "lds") == 8
