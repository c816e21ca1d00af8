"""What the C says is what a policy sees, whatever the optimiser makes of it."""

import pytest

import camille
from tests.camille.security.trials import keeps_to, source

pytestmark = pytest.mark.usefixtures("folder")

SECRECY = "no send after read m.key unless in m.sign"
SIGN = "uint8_t sign(uint8_t x) { return x; }"


@pytest.mark.parametrize(
    "text",
    [
        "static CAMILLE_SECRET const uint8_t key = 42; uint8_t f(void) { return key; }",
        "static CAMILLE_SECRET const uint8_t key[] = {4, 2}; uint8_t f(void) { return key[1]; }",
        "static CAMILLE_SECRET CAMILLE_STICKY uint8_t key; uint8_t f(void) { return key; }",
        "static CAMILLE_SECRET uint8_t key; uint8_t f(uint8_t x) { key = x; return key; }",
        """static CAMILLE_SECRET uint8_t key;
           static uint8_t echo(uint8_t *p, uint8_t x) { *p = x; return *p; }
           uint8_t f(uint8_t x) { return echo(&key, x); }""",
        "extern CAMILLE_SECRET const int key; const int key = 7; int f(void) { return key; }",
    ],
)
def test_no_read_of_a_secret_vanishes(text):
    assert not keeps_to(SECRECY, SIGN + text)


def test_no_read_of_a_secret_appears():
    text = """static CAMILLE_SECRET const uint8_t key = 42;
        _Bool ok(uint8_t x) { return x & 1; }
        int f(uint8_t n) { int sum = 0; while (n--) if (ok(n)) sum += key; return sum; }"""
    assert keeps_to("no read m.key before success of m.ok", text)


@pytest.mark.parametrize(
    ("statement", "is_allowed"),
    [
        ("", True),
        ("key ^= x;", True),
        ("in_ram = key;", False),
        ("in_flash = key;", False),
        ("in_eeprom = key;", False),
        ("*aimed = key;", False),
        ("x = key; camille_debug(&x, 1);", False),
    ],
)
def test_an_exempt_export_parks_nothing(statement, is_allowed):
    text = f"""static CAMILLE_SECRET CAMILLE_PERSISTENT uint8_t key;
        uint8_t in_ram, other, *aimed = &other;
        CAMILLE_PERSISTENT uint8_t in_flash;
        CAMILLE_STICKY uint8_t in_eeprom;
        void aim(void) {{ aimed = &in_ram; }}
        uint8_t leak(void) {{ return in_ram; }}
        uint8_t sign(uint8_t x) {{ {statement} return x ^ key; }}
        uint8_t f(void) {{ return sign(3); }}"""
    assert keeps_to(SECRECY, text) == is_allowed


PURSE = """static CAMILLE_PERSISTENT int balance;
    static uint8_t state;
    void set(uint8_t x) { state = x; }
    _Bool ok(void) { return state; }
    int count(void) { return state; }
    long wide(void) { return state & 1; }
    int always(void) { return 1; }
    uint16_t check(void) { return state ? 0x9000 : 0x6982; }
    static void debit(int n) { balance -= n; }
    static _Bool asked(void) { return ok(); }
    CAMILLE_CLASS struct pin { uint8_t is_right; };
    CAMILLE_METHOD _Bool pin_ok(const struct pin *self) { return self->is_right; }
    CAMILLE_METHOD uint16_t pin_check(const struct pin *self) { return self->is_right << 12; }
    static struct pin pins[2];
    uint16_t f(int n) { %s }"""


@pytest.mark.parametrize(
    ("needed", "body", "is_allowed"),
    [
        ("success of m.ok", "if (!ok()) return 1; debit(n); return 0;", True),
        ("success of m.ok", "if (n > 0 && ok() && n < balance) debit(n); return 0;", True),
        ("success of m.ok", "if (!asked() || n > balance) return 1; debit(n); return 0;", True),
        ("success of m.ok", "int is = ok(); n *= 3; if (is == 1) debit(n); return is;", True),
        ("success of m.ok", "while (n--) { if (!ok()) camille_fail(); debit(1); } return 0;", True),
        (
            "success of m.ok",
            "_Bool is = ok(); if (n < 0) return 1; if (!is) return 2; debit(n); return 0;",
            True,
        ),
        (
            "success of m.ok",
            "int is = ok(); if (n) is = 1; if (is) debit(n); return 0;",
            False,
        ),
        ("success of m.ok", "if (ok()) return 1; debit(n); return 0;", False),
        ("success of m.ok", "if (ok() || n == 5) debit(n); return 0;", False),
        ("success of m.count", "if (count()) debit(n); return 0;", True),
        ("success of m.wide", "if (wide()) debit(n); return 0;", True),
        ("success of m.always", "if (always()) debit(n); return 0;", True),
        (
            "return m.count == 5",
            "int c = count(); if (c < 0 || c > 9) return 1; if (c == 5) debit(n); return 0;",
            True,
        ),
        ("return m.check == 0x9000", "if (check() == 0x9000) debit(n); return 0;", True),
        (
            "return m.check == 0x9000",
            "uint16_t sw = check(); if (sw != 0x9000) return sw; debit(n); return sw;",
            True,
        ),
        ("return m.check == 0x9000", "if (check() != 0x6982) debit(n); return 0;", False),
        ("success of m.pin.ok", "if (!pin_ok(&pins[n & 1])) return 1; debit(n); return 0;", True),
        (
            "return m.pin.check == 0x9000",
            "if (pin_check(&pins[n & 1]) == 0x9000) debit(n); return 0;",
            True,
        ),
    ],
)
def test_a_test_of_a_result_stays_a_branch_on_it(needed, body, is_allowed):
    assert keeps_to(f"no write m.balance before {needed}", PURSE % body) == is_allowed


@pytest.mark.parametrize("clause", ["never any in m.f", "never not (receive or call or return)"])
def test_a_pattern_sees_the_events_that_it_does_not_name(clause):
    assert not keeps_to(clause, "CAMILLE_PERSISTENT int x; void f(void) { x = 1; for (;;) {} }")


def test_only_a_plain_export_is_copied():
    text = """int plain(int x) { return x + 1; }
        CAMILLE_PUBLIC("m") int offered(int x) { return x + 2; }
        int f(int x) { return plain(offered(x)); }"""
    verified = camille.verify(camille.build(source("m", text)))
    assert [item.name for item in verified.module.functions if item.is_copied] == ["plain"]
    assert [str(s.occurrence.effect) for s in verified.summary.functions["f"].steps] == [
        "call offered"
    ]


def test_functions_and_pointers_with_declared_effects_run(card):
    text = """typedef CAMILLE_DOES() int (*pure)(int);
        struct rule { CAMILLE_DOES(change) void (*apply)(int *); };
        static int total;
        static CAMILLE_DOES() int twice(int x) { return 2 * x; }
        static int next(int x) { return x + 1; }
        static CAMILLE_DOES() void bump(int *p) { ++*p; }
        static const pure steps[] = {twice, next};
        struct rule rule = {bump};
        static CAMILLE_DOES(call) int run(CAMILLE_DOES() int step(int), int x) { return step(x); }
        static CAMILLE_DOES() void add(int *sum, int x) { *sum += x; }
        int f(int x) { add(&total, run(steps[x & 1], x)); rule.apply(&total); return total; }"""
    card.load(source("m", text))
    assert [card.call("m.f", x).result for x in (10, 3)] == [21, 26]
