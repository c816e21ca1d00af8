"""The chain of calls that a trap reports. A comment such as `// name` marks a line."""

import os
import random
import re
from pathlib import Path

import pytest

import camille
from camille import Trap

ROUNDS = int(os.environ.get("CAMILLE_CHAIN_ROUNDS", "1"))
HEADERS = "#include <assert.h>\n#include <camille.h>\n#include <string.h>\n"

pytestmark = pytest.mark.usefixtures("folder")
both_kinds = pytest.mark.parametrize("bytecode", [False, True], ids=["native", "bytecode"])


def load(card, name, text, bytecode=False, replace=False):
    Path(f"{name}.c").write_text(HEADERS + text)
    card.load(camille.build(f"{name}.c", bytecode=bytecode), replace=replace)


def marks(trap):
    def mark(source):
        line = Path(source.file).read_text().split("\n")[source.line - 1]
        return line.partition("// ")[2] or str(source)

    return " ".join(map(mark, (trap.source, *trap.calls)))


WAYS = """
static const uint8_t table[4] = {1, 2, 3, 4};
static CAMILLE_PAGED uint8_t untaken[256];
static uint8_t bytes[8];

static uint8_t get(int i) { return table[i]; }  // get
static uint8_t pair(int i, int j) {
    uint8_t first = get(i);  // first
    return first + get(j);  // second
}
uint8_t twice(int i, int j) { return pair(i, j); }  // twice

static uint8_t (*const readers[])(int, int) = {pair, twice};
uint8_t pointed(int which, int i) { return 1 + readers[which](i, 0); }  // pointed

long wide(long a, long b, long c, long d, long e, long f, long g) {
    return a + b + c + d + e + f + pair(0, g);  // wide
}
static long (*const wides[])(long, long, long, long, long, long, long) = {wide, 0};
/* A pointer that may be stored keeps the calls of its type from being made direct. */
CAMILLE_PERSISTENT __typeof__(wide) *kept_wide;
CAMILLE_PERSISTENT __typeof__(twice) *kept_reader;
long stacked(int which, int i) { return wides[which](1, 2, 3, 4, 5, 6, i) + 1; }  // stacked

static void put(uint8_t *to, int i) { to[i] = 1; }  // put
void service(int i) { put(i & 1 ? untaken : bytes, i); }  // service

int compared(const uint8_t *a, int size) { return memcmp(a, bytes, size); }  // compared
int library(int size) { return compared(table, size) + compared(bytes, size); }  // library

int down(int n, int i) {
    if (n == 0) return twice(i, 0);  // bottom
    return 100 / (down(n - 1, i) | 1);  // down
}

/* Its frame is full of what look like return addresses into this extension. */
uint8_t littered(int i) {
    uint8_t litter[200];
    for (int at = 0; at < 200; at++) litter[at] = at & 1 ? 0x80 + at : at >> 7;
    return litter[pointed(0, i)];  // littered
}
"""


@both_kinds
def test_each_way_of_calling(card, bytecode):
    load(card, "ways", WAYS, bytecode)
    for function, arguments, expected in [
        ("twice", (4, 0), "get first twice"),
        ("twice", (0, 4), "get second twice"),
        ("twice", (4, 4), "get first twice"),
        ("pointed", (0, 4), "get first pointed"),
        ("pointed", (1, 4), "get first twice pointed"),
        ("stacked", (0, 4), "get second wide stacked"),
        ("stacked", (1, 0), "stacked"),
        ("wide", (1, 2, 3, 4, 5, 6, 7), "get second wide"),
        ("service", (1,), "put service"),
        ("library", (5,), "compared library"),
        ("down", (3, 4), "get first twice bottom down down down"),
        ("littered", (4,), "get first pointed littered"),
    ]:
        trap = card.call(f"ways.{function}", *arguments).trap
        assert (marks(trap), trap.has_all_calls) == (expected, True)


@both_kinds
def test_a_stack_that_is_too_deep_to_keep_says_so(card, bytecode):
    load(card, "ways", WAYS, bytecode)
    trap = card.call("ways.down", 1000, 0).trap
    assert (trap.kind, trap.has_all_calls) == (Trap.STACK, False)
    assert re.fullmatch(r"\S+( down){20,}", marks(trap))
    expected = r".*\n    called from ways.c:\d+ \(\d+ times\)\n    and from calls that are lost"
    assert re.fullmatch(expected, trap.with_calls())


def test_a_stack_that_has_been_written_over_is_not_read(card):
    hook = "CAMILLE_DEFAULT_APPLICATION; CAMILLE_AID(1, 2, 3, 4, 5);\n"
    hook += "uint16_t camille_process(struct camille_apdu *a) { return twice(0, a->p1); }  // hook"
    load(card, "ways", WAYS + hook)
    for disturb in (lambda: card.select("0102030405"), lambda: card.load("lfsr")):
        card.transmit("00 00 04 00")
        card.directory()
        assert marks(card.last_trap()) == "get second twice hook"
        disturb()
        assert card.last_trap() == camille.TrapReport(Trap.BOUNDS, None)


@pytest.mark.parametrize("suffix", [".fac", ".facade"])
def test_a_saved_module_keeps_inlined_calls_however_deep(card, suffix):
    text = "static int f0(int x) { return 100 / x; }  // 0\n"
    for n in range(1, 40):
        text += f"static int f{n}(int x) {{ return f{n - 1}(x) ^ 5; }}  // {n}\n"
    Path("deep.c").write_text(text + "int run(int x) { return f39(x); }  // 40")
    camille.save(camille.build("deep.c"), "deep" + suffix)
    card.load("deep" + suffix)
    assert marks(card.call("deep.run", 0).trap).split() == [str(n) for n in range(41)]


BANK = """
static const uint8_t rates[4] = {1, 2, 3, 4};
static uint8_t get(int i) { return rates[i]; }  // get
CAMILLE_PUBLIC("bank") int rate(int i) { return get(i); }  // rate
CAMILLE_PUBLIC("bank") int ask(int (*back)(int), int i) { return back(i) + 1; }  // ask
CAMILLE_BIND(rate, CAMILLE_%s);
"""
CLIENT = """
CAMILLE_PUBLIC("bank") int rate(int i);
CAMILLE_PUBLIC("bank") int ask(int (*back)(int), int i);
static int doubled(int i) { return 2 * rate(i); }  // doubled
static int back(int i) { return doubled(i) + 1; }  // back
int quote(int i) { return ask(back, i) + 1; }  // quote
"""


@both_kinds
@pytest.mark.parametrize("binding", ["STATIC", "INLINE"])
def test_through_another_extension_and_its_upgrade(card, binding, bytecode):
    load(card, "bank", BANK % binding)
    load(card, "client", CLIENT, bytecode)
    assert marks(card.call("client.quote", 4).trap) == "get rate doubled back ask quote"
    load(card, "bank", "\n\n\n" + BANK % binding, replace=True)
    assert marks(card.call("client.quote", 4).trap) == "get rate doubled back ask quote"


def random_calls(choices, count=7):
    """Functions that each take a step and call later ones; and the chain of each step in turn."""
    text = "static uint16_t left;\nstatic uint8_t none[1];\n"
    text += "static uint8_t step(void) { return none[--left == 0]; }  // step\n"
    chains = {}
    for number in reversed(range(count)):
        kind = choices.choice(["static", "static", "", "CAMILLE_BYTECODE static"])
        more = "".join(f", long p{i}" for i in range(choices.choice([0, 0, 1, 6])))
        size = choices.choice([0, 0, 3, 70])
        text += f"{kind} long f{number}(long x{more}) {{\n"
        text += f"uint8_t own[{size}]; own[left % {size}] = x;\n" if size else ""
        text += f"x += step();  // {number}\n"
        own = [f"step {number}"]
        for site in range(choices.randint(1, 2) if chains else 0):
            callee = choices.choice(list(chains)[-3:])
            arity, inner = chains[callee]
            turns, mark = choices.choice([1, 1, 2]), f"{number}.{site}"
            text += f"for (int i = 0; i < {turns}; i++) "
            text += f"x ^= f{callee}(x{', x + 1' * arity});  // {mark}\n"
            own += [f"{chain} {mark}" for chain in inner] * turns
        text += "return x" + more.replace(", long", " +") + " + own[1]" * (size > 0) + ";\n}\n"
        chains[number] = more.count(","), own
    arity, own = chains[0]
    text += f"long run(uint16_t steps) {{ left = steps; return f0(1{', 2' * arity}); }}  // run\n"
    return text, [f"{chain} run" for chain in own]


@pytest.mark.parametrize("seed", range(3 * ROUNDS))
def test_random_programs(card, seed):
    choices = random.Random(seed)
    text, chains = random_calls(choices, count=5)
    load(card, "calls", text)
    for steps in choices.sample(range(len(chains)), min(len(chains), 10)):
        assert marks(card.call("calls.run", steps + 1).trap) == chains[steps]


ENDLESS = """
static CAMILLE_PERSISTENT uint8_t kept[4];
static CAMILLE_STICKY uint8_t stuck;
static uint8_t bytes[12];

%s long leaf(const uint8_t *p, long a, long b, long c, long d) { \
uint8_t own[70]; memmove(bytes, bytes + 1, a & 1); own[a & 63] = *p; \
return own[b & 63] + kept[c & 3] + stuck + (int)d / 3; }  // leaf
static long (*const leaves[])(const uint8_t *, long, long, long, long) = {leaf, leaf};
%s long middle(long x) { return leaves[x & 1](x & 2 ? kept : bytes, x, x, x, x) + 1; }  // middle
void spin(uint16_t n, uint8_t m) { while (n--) bytes[n & 7] += m & n & 1 ? n : 1; for (long x = 0;; x++) bytes[11] = middle(x); }  // spin
"""  # noqa: E501


@pytest.mark.parametrize("leaf", ["", "CAMILLE_BYTECODE"], ids=["native", "bytecode"])
@pytest.mark.parametrize("middle", ["", "CAMILLE_BYTECODE"], ids=["native", "bytecode"])
def test_the_time_limit_at_any_instruction(leaf, middle):
    """The first loop moves the place where the limit falls."""
    choices, seen = random.Random(0), set()
    with camille.Card.new(time_limit=0.125) as card:
        load(card, "endless", ENDLESS % (leaf, middle))
        for _ in range(8 * ROUNDS):
            trap = card.call("endless.spin", choices.randrange(9000), choices.randrange(2)).trap
            assert (trap.kind, trap.has_all_calls) == (Trap.TIME, True)
            seen.add(marks(trap))
    assert {"leaf middle spin"} <= seen <= {"leaf middle spin", "middle spin", "spin"}
