import pytest

from facade.operations.traps import Trap
from tests.facade.tools.optimiser.programs import build, run


def table(count, call="table[i].run(x)"):
    handlers = "".join(f"static int h{n}(int x) {{ return x * {n + 2}; }}" for n in range(count))
    rows = "".join(f"{{{n}, h{n}}}," for n in range(count))
    return f"""{handlers}
        static const struct row {{ char key; int (*run)(int); }} table[] = {{{rows} {{9, 0}}}};
        int f(int i, int x) {{ return {call}; }}"""


@pytest.mark.parametrize("count", [1, 3, 9])
def test_a_table_of_handlers_is_called_directly(count):
    source = table(count)
    results = run(source, *[(i, 5) for i in range(count + 2)])
    assert results == [*(5 * (n + 2) for n in range(count)), (Trap.NULL, 3), (Trap.BOUNDS, 3)]
    assert not build(source).addresses_taken()
    assert not build(source).layouts


def test_a_step_through_a_table_still_traps_where_its_offset_overflows():
    source = table(2, "(table + 1 + i) != table && table[0].run(x)")
    assert run(source, (10_921, 1), (10_922, 1)) == [1, (Trap.BOUNDS, 3)]


def test_each_call_chooses_among_its_own_targets_and_pointers_still_compare():
    source = """static int one(void) { return 1; } static int two(void) { return 2; }
        static int three(void) { return 3; }
        static struct { int (*run)(void); const char *name; } hook = {three, "x"};
        int f(int i) {
            int (*p)(void) = i ? one : two;
            if (i == 2) hook.run = 0;
            return p() + 10 * (p == one) + 100 * hook.run() + *hook.name;
        }"""
    assert run(source, (0,), (1,), (2,)) == [422, 431, (Trap.NULL, 7)]
    assert not build(source).addresses_taken()


@pytest.mark.parametrize(
    "holder",
    [
        "static CAMILLE_PERSISTENT int (*kept)(int);",
        'static int (*kept)(int); CAMILLE_PUBLIC("program") void set(int (*p)(int)) { kept = p; }',
    ],
)
def test_a_pointer_that_others_see_stays_one(holder):
    source = f"""{holder} static int twice(int x) {{ return 2 * x; }}
        int f(int x) {{ if (x) kept = twice; return kept(x); }}"""
    assert run(source, (0,), (4,)) == [(Trap.NULL, 2), 8]
    assert build(source).addresses_taken() == {"twice"}
