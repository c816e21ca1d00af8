import pytest

from facade.core.types import Int
from facade.operations.traps import Trap
from tests.facade.tools.optimiser.programs import build, run

APART = "__attribute__((noinline)) static"


def takes_only_integers(source, name):
    (function,) = (item for item in build(source).functions if item.name == name)
    return all(isinstance(parameter.type, Int) for parameter in function.parameters)


def test_results_come_back_together_and_one_that_is_not_written_keeps_its_value():
    source = f"""{APART} int8_t split(int x, int *high, int8_t *low) {{
            for (; x > 100; x -= 100) ++*high;
            if (x < 0) return -1;
            *low = -x;
            return 1;
        }}
        int f(int x) {{
            struct {{ int high; int8_t low; }} s = {{-9, 7}};
            int sign = split(x, &s.high, &s.low);
            return sign * (1000 * s.high + s.low);
        }}"""
    assert run(source, (305,), (-1,)) == [-6005, 8993]
    assert takes_only_integers(source, "split")


def test_a_cursor_is_handed_on_round_a_recursion():
    source = f"""struct cursor {{ uint8_t at, sum; }};
        {APART} uint8_t next(struct cursor *c) {{ c->sum += a[c->at]; return a[c->at++]; }}
        {APART} void walk(struct cursor *c) {{ if (next(c) & 1) {{ walk(c); c->sum *= 2; }} }}
        int f(int at) {{ struct cursor c = {{at}}; walk(&c); return 100 * c.at + c.sum; }}"""
    assert run(source, (0,), (12,)) == [332, (Trap.BOUNDS, 2)]
    assert takes_only_integers(source, "walk") and takes_only_integers(source, "next")


@pytest.mark.parametrize(
    ("call", "outcome"),
    [
        ("bump(&x, &x)", 8),
        ("bump(&x, n ? &x : &y)", 8),
        ("kept[n] = &x; bump(&x, kept[1])", 8),
        ("bump((int *)&byte, &y)", (Trap.BOUNDS, 1)),
    ],
)
def test_a_reference_stays_if_it_may_be_aliased_or_may_trap(call, outcome):
    source = f"""{APART} void bump(int *p, int *q) {{ for (int i = 0; i < 3; i++) *p += *q; }}
        int f(int n) {{ int x = 1, y = 1, *kept[2] = {{0}}; char byte; {call}; return x; }}"""
    assert run(source, (1,)) == [outcome]
    assert not takes_only_integers(source, "bump")


def test_an_optional_result_that_is_null_still_traps():
    source = f"""{APART} void add(int *sum, int n) {{ for (int i = 0; i < n; i++) *sum += a[i]; }}
        {APART} int some(int *sum, int n) {{ if (sum || n > 3) add(sum, n); return !sum; }}
        int f(int n) {{ int x = 10; int y = some(&x, n) + 100 * some(0, n); return x + y; }}"""
    assert run(source, (3,), (4,)) == [118, (Trap.NULL, 1)]
