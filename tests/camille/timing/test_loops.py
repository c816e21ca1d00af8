"""Loops in C, each run at its worst on a card."""

import pytest

import camille
from tests.camille.timing import loops
from tests.differential.guarded import Guarded

# The body of `run`, and the argument that takes longest.
EXACT = {
    "no loop": ("b[0] = x;", 0),
    "counting up": ("for (uint8_t i = 0; i < (x & 31); i++) b[i] += i;", 31),
    "striding": ("for (uint8_t *p = b; p < b + 30; p += 3) *p += x;", 0),
    "wrapping": ("uint8_t n = x; do b[n & 31]++; while (--n);", 0),
    "shifting right": ("uint32_t v = (uint32_t)x << 16; do b[0] += v; while (v >>= 1);", 0xFFFF),
    "shifting left": ("for (uint8_t m = x; m; m <<= 1) b[m & 31]++;", 1),
    "dividing by ten": ("do b[x & 31]++; while (x /= 10);", 0xFFFF),
    "a count in a table": (
        "static const uint8_t n[] = {3, 29, 8, 1}; for (uint8_t i = 0; i < n[x & 3]; i++) b[i]++;",
        1,
    ),
    "a triangle": (
        "for (uint8_t i = 31; i; i--) { uint8_t j = i; do b[j] += x; while (--j); }",
        0,
    ),
    "a fill": ("memset(b, 1, x & 31);", 31),
    "a frame to clear": ("uint8_t own[40]; own[x & 31] = 1; b[0] = own[x >> 11];", 0),
    "a division": ("b[0] = 50000 / (x | 1);", 0),
}
UNBOUNDED = {
    "waiting on data": "b[x >> 11] = x; while (b[x & 31])\nx = b[x & 31];",
    "a step that may be zero": "for (uint8_t i = 0; i < 9; i += x & 1)\nb[i]++;",
    "an even step that may miss": "for (uint8_t i = x; i != 0; i -= 2)\nb[i & 31]++;",
    "a counter that is set back": "for (uint8_t i = 0; i < 9; i++)\nif (b[i]++ == x) i = 0;",
    "an inner loop that undoes it": (
        "for (uint8_t i = 1; i < 9; i++)\nfor (uint8_t j = 0; j < (x & 3); j++) b[--i & 31]++;"
    ),
}


def built(tmp_path, body, **options):
    path = tmp_path / "case.c"
    head = "#include <stdint.h>\n#include <string.h>\nstatic uint8_t b[32];"
    path.write_text(f"{head}\nuint8_t run(uint16_t x) {{\n{body}\nreturn b[x & 31]; }}\n")
    return camille.build(path, **options)


def bound_and_run(module, argument):
    card = camille.Card.new()
    card.load(module)
    bound = camille.inspect(module).functions["run"].worst_cycles
    return bound, card.call("case.run", argument).cycles


@pytest.mark.parametrize("name", EXACT)
def test_the_bound_is_the_longest_run(tmp_path, name):
    body, argument = EXACT[name]
    bound, cycles = bound_and_run(built(tmp_path, body), argument)
    assert cycles <= bound <= cycles + 2
    bound, cycles = bound_and_run(built(tmp_path, body, bytecode=True), argument)
    assert cycles <= bound <= 1.25 * cycles


@pytest.mark.parametrize("name", UNBOUNDED)
def test_a_loop_that_may_not_end_is_named(tmp_path, name):
    report = camille.inspect(built(tmp_path, UNBOUNDED[name])).functions["run"]
    assert (report.worst_cycles, report.worst_microjoules) == (None, None)
    assert (report.obstacle.cause, report.obstacle.source.line) == (
        "a loop with no provable count",
        5,
    )


def test_a_loop_with_two_ways_in_has_no_bound(tmp_path):
    body = "uint8_t i = 0; if (x) goto in;\nfor (; i < 9; i++) { b[i]++; in: b[i + 1]++; }"
    report = camille.inspect(built(tmp_path, body, optimised=False)).functions["run"]
    assert "second way in" in report.obstacle.cause


def test_random_loops_stay_within_their_bounds():
    assert "within a tenth" in {loops.try_seed(seed) for seed in range(12)}


def test_a_count_too_large_for_a_record_is_no_bound(tmp_path):
    path = tmp_path / "long.c"
    nest = " ".join(f"for (uint32_t {name} = 0; {name} < n; {name}++)" for name in "ijk")
    heading = '#include <camille.h>\nstatic uint8_t b[4];\nCAMILLE_PUBLIC("long")'
    path.write_text(f"{heading} void run(uint32_t n) {{ {nest} b[k & 3] += b[j & 3] ^ i; }}\n")
    assert "more than 2^62" in camille.inspect(path).functions["run"].obstacle.cause


@pytest.mark.parametrize("optimised", [False, True])
@pytest.mark.parametrize("type", ["uint8_t", "uint32_t"])
def test_a_counter_that_wraps_only_as_it_leaves_is_counted(tmp_path, type, optimised):
    body = f"{type} n = x & 31; while (n--) b[n & 31]++;"
    bound, cycles = bound_and_run(built(tmp_path, body, optimised=optimised), 31)
    assert cycles <= bound <= 1.1 * cycles


@pytest.mark.parametrize("bytecode", [False, True], ids=["native", "bytecode"])
def test_a_loop_that_only_a_failed_check_ends(bytecode):
    source = """export @f(i: u8)
        var more: u8
    again:
        i below #20
        i <- i + #1
        more <- i < #100
        jumpif more again
        return
    end"""
    loaded = Guarded.from_text(source, bytecode=bytecode)
    outcome = loaded.card.call("test.f", 0)
    assert outcome.trap and outcome.cycles <= loaded.bounds["f"]


@pytest.mark.parametrize(("step", "is_bounded"), [(1, True), (0, False)])
def test_a_counter_that_is_in_another_variable_where_paths_meet(step, is_bounded):
    source = f"""export @f(x: u8)
        var i: u8
        var next: u8
        var more: u8
        i <- #0
    again:
        next <- i + #2
        jumpif x meet
        next <- i + #{step}
    meet:
        more <- next < #20
        i <- next
        jumpif more again
        return
    end"""
    loaded = Guarded.from_text(source)
    assert isinstance(loaded.bounds["f"], int) == is_bounded
    if is_bounded:
        assert loaded.card.call("test.f", 0).cycles <= loaded.bounds["f"]


@pytest.mark.parametrize(("counter", "limit"), [("int", "uint8_t"), ("uint32_t", "uint16_t")])
def test_a_counter_that_fits_its_limit_s_type_only_by_its_stride(tmp_path, counter, limit):
    body = f"{limit} n = x; for ({counter} i = 0; i < n; i += 3) b[i & 31]++;"
    bound, cycles = bound_and_run(built(tmp_path, body), 0xFFFF)
    assert cycles <= bound <= 1.1 * cycles
