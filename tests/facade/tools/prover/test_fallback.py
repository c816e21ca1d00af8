"""Valid C is never refused because a proof failed."""

import pytest

import camille
from benchmarks import c_shapes
from camille import program
from facade.core import limits
from facade.core.model import Label
from facade.core.scope import Symbols
from facade.operations.traps import Trap
from facade.tools.prover import module, widening
from facade.verifier.typing_rules import count_obligations
from tests.facade.tools.prover.strictness import LOGGER, FallbackError

WALKERS = """
static int {match}(const char *s);
static int {run}(const char *s) {{
    const char *first = s;
    while (*s == 'a') s++;
    while (s >= first) if ({match}(s--)) return 1;
    return 0; }}
static int {match}(const char *s) {{ return *s == 'b' ? {run}(s + 1) : *s == 0; }}
int matches(const char *s) {{ return {match}(s); }}
uint16_t probe(uint16_t x) {{ return matches(x ? "baab" : "bac"); }}
"""

TABLES = """
static uint8_t a[10];
struct cursor { uint8_t *at; };
static struct cursor cursor;
static uint8_t sum(uint8_t *p, uint8_t n) {
    uint8_t s = 0;
    cursor.at = p;
    for (uint8_t i = 0; i < n; i++) s += cursor.at[i];
    return s & 15; }
uint8_t probe(uint8_t n) {
    for (uint8_t i = 0; i < 10; i++) a[i] = i;
    return sum(a, n); }
uint8_t apart(uint8_t k) { if (k > 9) k = 9; return a[k]; }
"""


@pytest.fixture
def build(tmp_path):
    def build(source, optimised=True):
        (tmp_path / "case.c").write_text("#include <stdint.h>\n" + source)
        return camille.build(tmp_path / "case.c", optimised=optimised)

    return build


@pytest.fixture
def as_for_a_user(monkeypatch):
    monkeypatch.setattr(LOGGER, "handlers", [])


@pytest.fixture
def wrong_about_loops(monkeypatch):
    """The prover takes what holds on the way into a loop for its invariant."""
    monkeypatch.setattr(widening, "loosened", lambda claim, *_: claim)


def run(built, *arguments):
    card = camille.Card.new()
    card.load(built)
    calls = [card.call("case.probe", argument) for argument in arguments]
    return [call.trap.kind if call.trap else call.result for call in calls]


def with_bounds(built):
    return {
        function.name
        for function in built.functions
        if any(isinstance(s, Label) and s.claim and s.claim.bounds for s in function.code)
    }


@pytest.mark.parametrize("names", [("early", "late"), ("late", "early")])
@pytest.mark.parametrize("optimised", [True, False])
def test_functions_that_call_each_other_are_proved_in_either_order(build, names, optimised):
    source = WALKERS.format(match=names[0], run=names[1])
    assert run(build(source, optimised), 1, 0) == [1, 0]


def test_a_range_that_only_its_type_gives_is_not_claimed(tmp_path):
    """The verifier keeps few facts of each value, and has lost `a >= b` by the label."""
    tests = "x <- @t load #1\nf <- a < x\njumpif f out\nf <- b < x\njumpif f out\n" * 12
    (tmp_path / "case.facade").write_text(
        f"""module "case"
        ram @t 2 = "02"
        export @probe(n: u8) -> u8
            var a, b, d, x, f: u8
            a <- n & #63
            b <- @t load #0
            b <- b & #63
            f <- a < b
            jumpif f out
            d <- a - b
            {tests}
            jumpif x join
            x <- #1
        join:
            return d
        out:
            return #99
        end
        """
    )
    assert run(camille.build(tmp_path / "case.facade"), 9, 1) == [7, 99]


def test_a_proof_that_fails_gives_way_to_checks(build, as_for_a_user, wrong_about_loops):
    built = build(TABLES, optimised=False)
    assert run(built, 4, 10, 11) == [6, 13, Trap.BOUNDS]
    assert with_bounds(built) == {"apart"}


def test_a_false_precondition_is_withdrawn(build, as_for_a_user, monkeypatch):
    precondition = module._precondition
    monkeypatch.setattr(
        module, "_precondition", lambda f, states, *rest: precondition(f, states[:1], *rest)
    )
    source = """static uint8_t a[10] = {3};
        static uint8_t get(uint8_t i) { return a[i]; }
        uint8_t probe(uint8_t i) { uint8_t first = get(0); return first + get(i); }"""
    assert run(build(source, optimised=False), 0, 9, 10) == [6, 3, Trap.BOUNDS]


def test_a_proof_past_the_limit_gives_way_to_a_smaller_one(build, as_for_a_user, monkeypatch):
    monkeypatch.setattr(program, "optimise", lambda module, *_: module)  # which would spill
    whole = build(TABLES, optimised=False)
    size = sum(count_obligations(function, Symbols(whole)) for function in whole.functions)
    monkeypatch.setattr(limits, "MAX_OBLIGATIONS", size - 1)
    built = build(TABLES, optimised=False)
    assert run(built, 4, 10, 11) == [6, 13, Trap.BOUNDS]
    assert with_bounds(whole) - with_bounds(built) == {"sum"}


def test_variables_go_to_the_frame_if_listing_them_would_pass_the_limit(
    build, as_for_a_user, monkeypatch
):
    source = c_shapes.live_over_branches(10)
    expected = run(build(source), 77, 1234)
    monkeypatch.setattr(limits, "MAX_OBLIGATIONS", 300)
    assert run(build(source), 77, 1234) == expected


def test_a_fault_of_the_source_is_still_refused(build):
    with pytest.raises(camille.RefusedError, match="returns the address of a local"):
        build("uint8_t *probe(void) { uint8_t local[4]; return local; }")


def test_our_own_tests_fail_where_the_prover_falls_back(build, wrong_about_loops):
    with pytest.raises(FallbackError, match="cannot prove"):
        build(TABLES, optimised=False)
