"""Jump threading, switches, and comparisons that are made plain."""

import pytest

from facade.operations.traps import Trap
from tests.facade.tools.optimiser.programs import branches, executed, methods, run

ORDERS = [(1, 2), (2, 2), (3, 2), (-30000, 30000)]


def test_a_flag_is_not_tested_where_it_is_known():
    source = """static int get(uint8_t i, uint8_t *x) { if (i > 15) return 0; *x = a[i]; return 1; }
        int f(uint8_t i) { uint8_t x = 0; int got = get(i, &x); return got ? x + got : x - 7; }"""
    assert run(source, (2,), (16,)) == [5, -7]
    assert branches(source) == 1


def test_a_test_is_not_repeated_on_the_path_that_made_it():
    source = """int f(uint8_t x) { int y = x;
        if (x < 10) y = a[x]; else y += a[3];
        if (x < 20) y ^= a[1]; else y = a[2];
        return y; }"""
    assert run(source, (2,), (12,), (22,)) == [5, 12, 4]
    assert sum(method in ("<", ">=") for method in executed(source, 2)) == 1


def test_a_threaded_block_keeps_its_trap():
    source = """int f(uint8_t x, uint8_t i) { int flag = x ? 1 : 0;
        int y = a[i];
        if (flag) return y; return a[0] - y; }"""
    trap = (Trap.BOUNDS, 2)
    assert run(source, (0, 2), (1, 2), (0, 16), (1, 16)) == [-1, 4, trap, trap]


@pytest.mark.parametrize("test", ["> 0", "<= 0", "== -1", "< 2"])
def test_a_three_way_result_is_one_comparison(test):
    source = f"int f(int x, int y) {{ return ((x > y) - (x < y)) {test}; }}"
    run(source, *ORDERS)
    assert len([method for method in methods(source) if method != "copy"]) <= 1


def test_a_difference_that_may_wrap_is_not_a_comparison():
    assert run("int f(unsigned x, unsigned y) { return (int)(x - y) > 0; }", (1, 65535)) == [1]


@pytest.mark.parametrize("pick", ["return {};", "r = {}; break;"])
def test_a_switch_picks_its_constants(pick):
    numbers = [7, -300, 12, 0, 99, 1000, 5]
    cases = "".join(f"case {i + 3}: {pick.format(n)}" for i, n in enumerate(numbers))
    source = f"int f(int x) {{ int r = x; switch (x) {{ {cases} }} return r; }}"
    assert run(source, *((x,) for x in (-1, *range(2, 11)))) == [-1, 2, *numbers, 10]


def test_a_counter_that_is_stepped_in_the_arms_keeps_its_last_value():
    source = """int f(int n) {
            int count = 0;
            for (;;) {
                count++;
                for (uint8_t i = n; a[i & 3] > 200; i++) a[i & 3] = count;
                if (n & 1) a[0] = count; else a[1] = count;
                if (count >= 10) return count;
            }
        }"""
    assert run(source, (1,), (2,)) == [10, 10]
