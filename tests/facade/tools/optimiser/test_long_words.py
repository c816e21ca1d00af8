"""What the optimiser does for 64-bit arithmetic, which is many instructions an operation."""

import pytest

from facade.operations.traps import Trap
from tests.facade.tools.optimiser.programs import branches, methods, run

ROUNDS = 60


def written_out(step, result="x ^ y"):
    """`step` gives the statements of a round, from its number."""
    rounds = " ".join(f"{step(number)} y += x >> 3 ^ x << 11;" for number in range(ROUNDS))
    return f"""uint64_t f(uint64_t x, const uint8_t *p) {{
        uint64_t y = 1, kept = 0; {rounds} return {result}; }}"""


@pytest.mark.parametrize(
    "step",
    [
        lambda n: "x -= y;",
        lambda n: f"x ^= y + {1000 - 7 * n}ull;",
        lambda n: f"x += y ^ p[{n}];",
        lambda n: f"a[{n % 12}] += x; x -= y + a[1];",
    ],
    ids=["alike", "a progression", "an index", "a longer period"],
)
def test_rounds_that_are_written_out_become_a_loop(step):
    source = written_out(step)
    assert isinstance(run(source, (2**63 + 5, bytes(range(ROUNDS))))[0], int)
    assert branches(source) == 1
    assert methods(source).count(">>") < ROUNDS / 2


def test_a_round_in_a_loop_still_traps():
    source = written_out(lambda n: f"x += y ^ p[{n}];")
    assert run(source, (1, bytes(ROUNDS - 1))) == [(Trap.BOUNDS, 2)]


@pytest.mark.parametrize(
    "step",
    [lambda n: f"x ^= y + {n**3}ull;", lambda n: f"x ^= y << {n + 1};"],
    ids=["constants", "counts"],
)
def test_rounds_that_differ_stay(step):
    source = written_out(step)
    assert isinstance(run(source, (2**63 + 5, b""))[0], int)
    assert branches(source) == 0


def test_a_value_of_an_early_round_is_kept():
    source = written_out(lambda n: f"{'kept' if n == 30 else 'x'} = x - y;", "x ^ y ^ kept")
    assert isinstance(run(source, (2**63 + 5, b""))[0], int)


def test_a_function_that_rotates_is_inlined_where_its_count_is_known():
    steps = " ".join(f"x += rotate(x, {count});" for count in range(1, 20))
    source = f"""static uint64_t rotate(uint64_t x, uint64_t n) {{ return x >> n ^ x << (64 - n); }}
        uint64_t f(uint64_t x) {{ {steps} return x; }}"""
    assert run(source, (0,), (2**64 - 1,))[0] == 0
    assert set(methods(source)) == {"rotate", "+"}


def test_a_store_through_a_pointer_is_dropped_once_the_place_is_known_to_be_good():
    source = """static uint64_t words[2];
        uint64_t f(uint8_t i) { uint64_t *p = words + i; *p += 5; *p ^= *p >> 1; return *p; }"""
    assert run(source, (1,), (2,)) == [7, (Trap.BOUNDS, 2)]
    assert methods(source).count("store") == 1
