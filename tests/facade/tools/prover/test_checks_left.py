"""Each program is safe for a reason that the prover must find, or else must keep its check."""

import pytest

import camille
from facade.core.types import Access, Kind

PRELUDE = """#include <stdint.h>
#include <string.h>
static uint8_t a[100];
static uint16_t w[50];
uint16_t churn(uint8_t i) { return (a[i & 63] += i) + (w[i & 31] += i); }
"""

PROVED = {
    "a counted loop": "void f(void) { for (int i = 0; i < 100; i++) a[i] = i; }",
    "a stride": "void f(void) { for (int i = 0; i < 100; i += 4) a[i + 3] = a[i]; }",
    "a loop down": "void f(void) { for (int i = 49; i >= 0; i--) w[i] = i; }",
    "a triangle": """void f(void) {
        for (int n = 50; n > 1; n--)
            for (int i = 1; i < n; i++) if (w[i - 1] > w[i]) w[i] = 0; }""",
    "a guard": "uint8_t f(uint16_t i) { return i < 100 ? a[i] : 0; }",
    "a mask": "uint8_t f(uint16_t i) { return a[i & 63]; }",
    "a remainder": "uint8_t f(uint16_t i) { return a[i % 100]; }",
    "a walking pointer": "void f(void) { for (uint8_t *p = a; p < a + 100; p++) *p = 1; }",
    "a midpoint": """int f(uint16_t key) {
        int low = 0, high = 49;
        while (low <= high) {
            int mid = (low + high) >> 1;
            if (w[mid] == key) return mid;
            if (w[mid] < key) low = mid + 1; else high = mid - 1;
        }
        return -1; }""",
    "a length within what is left": """uint8_t f(uint16_t at, uint16_t length) {
        if (at > 100 || length > 100 - at) return 0;
        memset(a + at, 1, length);
        return 1; }""",
    "a cycle of calls, entered at the last by name": """
        #define APART static __attribute__((noinline)) uint8_t
        APART z(uint8_t *p, uint8_t n);
        APART x(uint8_t *p, uint8_t n) { return n ? z(p, n - 1) + p[9] : 0; }
        APART y(uint8_t *p, uint8_t n) { return x(p, n) + 1; }
        APART z(uint8_t *p, uint8_t n) { return y(p, n) + p[8]; }
        uint8_t f(uint8_t n) { return z(a, n) + z((uint8_t *)w, n); }""",
    "a count that callers keep to": """static uint16_t v[9];
        static uint16_t sum(const uint16_t *p, uint8_t n, uint8_t depth) {
            uint16_t s = depth ? sum(p, n, depth - 1) : 0;
            for (uint8_t i = 0; i < n; i++) s += p[i];
            return s; }
        uint16_t f(uint8_t depth) { return sum(w, 50, depth) + sum(v, 9, depth); }""",
}

KEPT = {
    "one too far": "void f(void) { for (int i = 0; i <= 100; i++) a[i] = i; }",
    "a signed guard": "uint8_t f(int i) { return i < 100 ? a[i] : 0; }",
    "a sum that wraps": "uint8_t f(uint16_t i, uint16_t n) { return i + n < 100 ? a[i] : 0; }",
    "the caller's array": "uint8_t f(const uint8_t *p) { return p[0]; }",
}


@pytest.fixture
def build(tmp_path):
    def build(source, optimised=True):
        path = tmp_path / "case.c"
        path.write_text(PRELUDE + source)
        return camille.build(path, optimised=optimised)

    return build


def checks_left(module):
    functions = camille.verify(module).functions.values()
    return [check for function in functions for site in function.sites for check in site.checks]


@pytest.mark.parametrize("reason", PROVED)
def test_no_check_is_left(build, reason):
    assert checks_left(build(PROVED[reason])) == []


@pytest.mark.parametrize("reason", KEPT)
@pytest.mark.parametrize("optimised", [True, False])
def test_the_check_stays(build, reason, optimised):
    assert checks_left(build(KEPT[reason], optimised))


def test_a_parameter_gets_the_access_that_its_callees_need(build):
    module = build(
        """static uint8_t *kept;
        static void keep(uint8_t *p) { kept = p; }
        uint8_t f(uint8_t *read, uint8_t *written, uint8_t *passed) {
            *written = *read;
            keep(passed);
            return *kept; }""",
        optimised=False,
    )
    (export,) = (function for function in module.functions if function.name == "f")
    assert [item.access for item in export.parameters] == list(Access)


def test_a_slot_holds_only_the_kinds_that_are_put_in_it(build):
    module = build(
        """struct pair { const char *name; uint8_t *data; };
        static struct pair pairs[2] = {{"one", a}, {"two", 0}};
        uint8_t f(uint8_t i) { pairs[1].data = a + 1; return *pairs[i].name + *pairs[i].data; }""",
        optimised=False,
    )
    (layout,) = (layout for layout in module.layouts if len(layout.slots) == 2)
    assert [slot.kinds for slot in layout.slots] == [Kind.CONSTANT, Kind.RAM]
