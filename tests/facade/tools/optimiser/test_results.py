"""Programs on which a careless pass would give a wrong answer, or none."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import camille
from facade.core import limits
from tests.facade.tools.optimiser.programs import build, run


@pytest.mark.parametrize("type", ["uint8_t", "uint16_t", "uint32_t"])
def test_shifts_by_counts_out_of_range_are_no_rotation(type):
    source = f"{type} f({type} x, int n) {{ return x << n | x >> (8 * (int)sizeof x - n); }}"
    assert run(source, (0x81, 0), (0x81, 41), (0x81, -33)) == [0x81, 0, 0]


def test_a_counter_may_wrap():
    source = """int f(uint8_t from, uint8_t to) { int n = 0;
        for (uint8_t i = from; i != to; i++) n += a[i & 15] != 0;
        for (uint8_t i = 250; i != 4; i += 2) n += 1000;
        return n; }"""
    assert run(source, (250, 3), (7, 7), (1, 0)) == [5009, 5000, 5255]


def test_an_offset_may_wrap_back_onto_a_known_byte():
    source = """int f(uint16_t x) { int j = x & 0x3FFF; uint8_t *p = a + j + j + j + j + j;
        a[0] = 1; p[1] = 2; return a[0]; }"""
    assert run(source, (0,), (0xFFFF // 5,)) == [1, 2]


def test_a_pointer_may_alias_a_static_in_a_loop():
    source = """static uint8_t total, other;
        int f(int which) { uint8_t *p = which ? &total : &other; total = 0;
            for (int i = 0; i < 50; i++) { total += 1; *p += 1; } return total; }"""
    assert run(source, (0,), (1,)) == [50, 100]


def test_a_union_is_seen_through_each_member():
    source = """uint32_t f(uint32_t x) { union { uint32_t w; int16_t h[2]; uint8_t b[4]; } u;
        u.w = x; u.b[1] = u.b[3]; memmove(u.b + 1, u.b, 3); return u.w + u.h[1]; }"""
    assert run(source, (0x11823344,)) == [0x82114444 + 0x8211 - 0x10000]


def test_a_loop_may_have_two_ways_in():
    source = """int f(int n) { int s = 0, odd = n & 1; if (odd) goto second;
        first: s += a[n & 15]; odd = 0;
        second: s += odd ? 100 : 1; if (--n > 0) goto first; return s; }"""
    assert run(source, (1,), (2,), (3,)) == [100, 7, 107]


def test_a_function_called_by_name_and_by_pointer_keeps_its_parameters():
    source = """static const uint8_t c[2] = {7, 8};
        static int get(const uint8_t *p, int i) { int x = p[i]; a[1]++; return x + p[i]; }
        static int none(const uint8_t *p, int i) { return 0; }
        int f(int k) { return get(c, 1) * 100 + (k ? get : none)(a, k); }"""
    first, _ = run(source, (0,), (1,))
    assert first == 1600


@pytest.mark.parametrize(
    ("step", "count"), [("x += x << 1;", 40), ("x += y;", 600), ("p += y;", 1000)]
)
def test_an_address_may_come_from_a_long_chain(step, count):
    source = f"""int f(int x, uint8_t y) {{ uint8_t *p = a; y &= 1; {step * count}
        a[1] = 7; p[x] = 2; return a[1] + a[0]; }}"""
    assert run(source, (0, 0)) == [9]


def test_more_live_variables_than_a_claim_holds_are_spilled():
    names = [f"v{number}" for number in range(limits.MAX_LIVE_VARIABLES + 6)]
    source = f"""static int one(void) {{ return 1; }} static int two(void) {{ return 2; }}
        int f(uint8_t n) {{ uint8_t *p = a + n; int (*g)(void) = n ? one : two;
            {" ".join(f"uint8_t {name} = n + {i};" for i, name in enumerate(names))}
            while (n--) {{ {" ".join(f"{name} += {name} >> 7;" for name in names)} }}
            return {" + ".join(names)} + *p + g(); }}"""
    expected = sum(range(2, 2 + len(names))) + 4 + 1
    assert run(source, (2,)) == [expected]
    assert any(function.objects for function in build(source).functions)
    card = camille.Card.new()
    card.load(build(source))
    assert card.call("program.f", 2).result == expected


def test_a_build_does_not_depend_on_the_hash_seed():
    folder = Path(camille.__file__).parent / "bench"
    programs = [folder / "programs/lzss.c"]
    script = """import sys, camille, facade.text
for path in sys.argv[1:]: print(facade.text.format_module(camille.build(path)))"""
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script, *programs], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in ("1", "2")
    )
    assert first == second
