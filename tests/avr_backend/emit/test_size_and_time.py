"""What is shared, rolled up or slow where it seldom runs, and not where it often does."""

from dataclasses import replace

import pytest

from camille.generator.estimates import FunctionEstimate
from facade import binary, text
from facade.core.types import Int
from facade.operations.traps import Trap
from facade.tools.prover import prove
from facade.verifier import verify
from tests.differential.guarded import Guarded

STEP = "x <- @state load #0\nx <- x + #13849\nx <- x rotate #1\n@state store #0 x"


def in_loop(body):
    return f"left <- #100\nloop:\n{body}\nleft <- left - #1\njumpif left loop"


def shared(loaded):
    return [name for name in loaded.extension.routines if name.startswith("<shared")]


def steps(heading):
    function = (
        "export @f{}(i: u8) -> u16\nvar x: u16\nvar left: u8\n{}\ni below #3\nreturn x\nend\n"
    )
    bodies = [in_loop(STEP), STEP, STEP, STEP]
    calls = "".join(f"@f{number} call i\n" for number in range(4))
    functions = "".join(map(function.format, range(4), bodies)).replace("export", "private")
    whole = f"export @all(i: u8)\nvar x: u16\n{calls.replace('@', 'x <- @')}return\nend"
    return Guarded.from_text(f"{heading}\nram @state 2\n{functions}{whole}")


def test_a_run_is_shared_where_it_seldom_runs():
    loaded = steps("")
    callees = [set(loaded.extension.routines[f"f{number}"].callees) for number in range(4)]
    assert [not own.isdisjoint(shared(loaded)) for own in callees] == [False, True, True, True]
    loaded.check("all", 1)


def test_small_code_shares_it_everywhere_and_still_names_each_line():
    small, fast = steps("small"), steps("")
    assert not set(small.extension.routines["f0"].callees).isdisjoint(shared(small))
    assert small.extension.assembly.size < fast.extension.assembly.size
    small.check("all", 1)
    trap = small.call("all", 3).trap
    assert trap == fast.call("all", 3).trap and trap.kind is Trap.BOUNDS


def test_a_module_that_is_not_small_keeps_its_bytes():
    small = text.parse('module "m"\nsmall\n', "m.facade")
    encoded, plain = binary.encode(small), binary.encode(replace(small, is_small=False))
    assert binary.decode(encoded) == small == text.parse(text.format_module(small), "m.facade")
    assert len(encoded) == len(plain) + 1 and not binary.decode(plain).is_small


@pytest.mark.parametrize("heading", ["", "small"])
def test_long_division_by_each_width(heading):
    shapes = [(Int.U8, 0xFF), (Int.U16, 0x80), (Int.U16, 0xFF), (Int.U32, 0xFFFF)]
    shapes += [(Int.I32, 0x7FFF), (Int.U64, 0xFFFFFFFF)]
    functions = (
        f"""
        export @f{number}(a: {type}, b: {type}) -> {type}
            var q: {type}
            b <- b & #{most - 1}
            b <- b + #1
            q <- a / b
            a <- a % b
            a <- a ^ q
            q <- q / #7
            a <- a + q
            return a
        end"""
        for number, (type, most) in enumerate(shapes)
    )
    loaded = Guarded.from_text(heading + "".join(functions))
    for number, (type, most) in enumerate(shapes):
        pairs = [(type.range.high, most), (type.range.low, 2), (type.wrap(0x9E3779B9), most // 2)]
        for pair in pairs:
            loaded.check(f"f{number}", *pair)
        assert len({loaded.call(f"f{number}", *pair).cycles for pair in pairs}) == 1


@pytest.mark.parametrize("is_hot", [False, True])
@pytest.mark.parametrize("count", [3, 13, 45])
def test_a_move_may_overlap_either_way(count, is_hot):
    def function(name, target, source):
        body = f"p <- data + {target}\nq <- data + {source}\np move q #{count}"
        body = in_loop(body).replace("#100", "#3") if is_hot else body
        variables = "var p, q: ref\nvar left: u8"
        return f"export @{name}(data: ref writes, i: u8)\n{variables}\n{body}\nreturn\nend\n"

    ends = {"up": ("#2", "#0"), "down": ("#0", "#2"), "either": ("i", "#2")}
    functions = "".join(function(name, *pair) for name, pair in ends.items())
    loaded = Guarded.from_text(("" if is_hot else "small\n") + functions)
    for name, index in (("up", 0), ("down", 0), ("either", 1), ("either", 3)):
        loaded.check(name, bytes(range(50)), index)


@pytest.mark.parametrize(("count", "guess"), [(3, 3), (100, 40), (255, None)])
def test_a_loop_is_guessed_by_the_range_of_its_counter(count, guess):
    body = in_loop(STEP).replace("#100", f"#{count}")
    source = (
        f'module "m"\nram @state 2\nexport @f()\nvar x: u16\nvar left: u8\n{body}\nreturn\nend\n'
    )
    function = verify(prove(text.parse(source, "m.facade"))).functions["f"]
    assert FunctionEstimate(function).iterations.get("loop") == guess


def test_a_label_whose_claim_has_an_empty_range_is_bound():
    source = """module "m"
    export @f(i: u8) -> u8
        jump on
    never: {i; i in 5..0}
    on: {i}
        i <- i + #1
        jumpif #0 never
        return i
    end
    """
    assert Guarded(text.parse(source, "m.facade")).check("f", 1) == 2
