"""The optimised program meets the same trap, at the same line, after the same visible effects."""

import pytest

from facade.operations.traps import Trap
from tests.facade.tools.optimiser.programs import run

CASES = {
    "an unused load": ("int f(int i) { int x = a[i]; return 0; }", (16,), Trap.BOUNDS, 1),
    "an unused division": ("int f(int i) { return 0 * (7 / i); }", (0,), Trap.DIVISION, 1),
    "a constant division": ("int f(int i) { int z = 0; return 7 / z; }", (0,), Trap.DIVISION, 1),
    "an overwritten store": (
        "void f(int i) { a[i] = 1;\n a[i] = 2; }",
        (-1,),
        Trap.BOUNDS,
        1,
    ),
    "a member's end": (
        "int f(int i) { struct { uint8_t x[2], y[2]; } s = {0}; uint8_t *p = s.x;\n"
        " return p[i & 3]; }",
        (2,),
        Trap.BOUNDS,
        2,
    ),
    "an inlined null": (
        "static int get(uint8_t *p) { return *p; }\n int f(int i) { return i ? get(0) : 0; }",
        (1,),
        Trap.NULL,
        1,
    ),
    "an inlined null function": (
        "static int go(int (*g)(void)) { return g(); }\n int f(int i) { return i ? go(0) : 0; }",
        (1,),
        Trap.NULL,
        1,
    ),
    "an inlined write to a constant": (
        'static void set(char *p) { *p = 1; }\n void f(int i) { if (i) set((char *)"x"); }',
        (1,),
        Trap.CONSTANT,
        1,
    ),
    "an inlined store of a local's address": (
        "CAMILLE_PERSISTENT uint8_t *kept; static void keep(uint8_t *p) { kept = p; }\n"
        "void f(int i) { uint8_t x = 1; if (i) keep(&x); kept = 0; }",
        (1,),
        Trap.LIFETIME,
        1,
    ),
    "an invariant division after a varying access": (
        """int f(int i, int d) { int s = 0; do {
            s += a[i];
            s += 100 / d; } while (++i < 99); return s; }""",
        (16, 0),
        Trap.BOUNDS,
        2,
    ),
    "an invariant load after a varying division": (
        """int f(int i, int k) { int s = 0; do {
            s += 100 / i;
            s += a[k]; } while (++i < 99); return s; }""",
        (0, 16),
        Trap.DIVISION,
        2,
    ),
    "a carried load after a division": (
        """int f(uint8_t *p, int i) { int s = 0; do {
            s += 100 / i;
            s += p[0]; p[1] = s; p++; } while (++i < 99); return s; }""",
        (b"", 0),
        Trap.DIVISION,
        2,
    ),
    "an invariant division after debug output": (
        """int f(int d) { int s = 0; for (int i = 0; i < 99; i++) { camille_debug(a, 1);
            s += 100 / d; } return s; }""",
        (0,),
        Trap.DIVISION,
        2,
    ),
    "a loop in a loop that only a trap ends": (
        """void f(uint8_t j) { int i = 0; outer: i += a[i];
            inner: a[j & 15] += i; if (--j & 3) goto inner; goto outer; }""",
        (3,),
        Trap.BOUNDS,
        1,
    ),
}


@pytest.mark.parametrize(("source", "arguments", "trap", "line"), CASES.values(), ids=CASES)
def test_a_trap_is_kept(source, arguments, trap, line):
    assert run(source, arguments) == [(trap, line)]


def test_a_sticky_write_comes_before_a_later_trap():
    source = """static CAMILLE_STICKY uint8_t tries;
        int f(int d) { int s = 0; if (d == 1) return tries;
            for (int i = 0; i < 99; i++) { tries++; s += 100 / d; } return s; }"""
    assert run(source, (0,), (1,)) == [(Trap.DIVISION, 3), 1]


def test_a_loop_that_never_runs_does_not_trap():
    source = "int f(int n, int k) { int s = 0; while (n--) s += a[k] / k; return s; }"
    assert run(source, (0, 0), (0, 99)) == [0, 0]
