"""Stored references become integers where their bounds are known, and trap as they did."""

import pytest

from facade.core.model import Invoke
from facade.operations.traps import Trap
from tests.facade.tools.optimiser.programs import build, run

APART = "__attribute__((noinline)) static"


def slots(source):
    return sum(len(layout.slots) for layout in build(source).layouts)


def size_of(source, name):
    return next(item.size for item in build(source).objects if item.name.startswith(name))


def function(source, name):
    return next(item for item in build(source).functions if item.name.startswith(name))


def methods_of(source, name):
    return [item.method for item in function(source, name).code if isinstance(item, Invoke)]


def kinds(outcomes):
    return [outcome[0] if isinstance(outcome, tuple) else outcome for outcome in outcomes]


LIST = """struct node { struct node *next; uint8_t key; };
static struct node pool[COUNT], *first;
uint8_t f(int i, uint8_t depth) { struct node *n = &pool[i];
    n->key = i + 1;
    n->next = first; first = n;
    while (depth--) n = n->next;
    return n->key; }"""


@pytest.mark.parametrize(("count", "size"), [(20, 2), (130, 3)])
def test_a_link_takes_as_few_bytes_as_its_pool_needs(count, size):
    source = LIST.replace("COUNT", str(count))
    calls = [(3, 0), (count - 1, 1), (0, 2), (5, 4), (count, 0), (-1, 0), (8192, 0), (2, 0)]
    bounds, null = Trap.BOUNDS, Trap.NULL
    assert kinds(run(source, *calls)) == [4, 4, 4, null, bounds, bounds, bounds, 3]
    assert (slots(source), size_of(source, "pool")) == (0, size * count)


@pytest.mark.parametrize(("index", "size"), [("used++", 2), ("used++ + most / 9", 3)])
def test_an_allocator_returns_null_or_an_offset(index, size):
    source = f"""struct node {{ struct node *next; uint8_t key; }};
    static struct node pool[3], *first; static unsigned used;
    {APART} struct node *new(int most) {{ return used == 3 ? 0 : &pool[{index}]; }}
    uint8_t f(int most) {{ struct node *old = first;
        first = new(most); if (most > 4) return first == 0;
        first->next = old; return ++first->key + (old && old->next); }}"""
    calls = [(3,), (3,), (3,), (3,), (5,), (5,), (5,), (5,), (0,)]
    assert kinds(run(source, *calls)) == [1, 1, 2, Trap.NULL, 0, 0, 0, 1, Trap.NULL]
    assert size_of(source, "pool") == 3 * size


def test_a_cursor_into_the_command_is_packed():
    source = f"""CAMILLE_AID(0xF0, 1, 2, 3, 4); struct c {{ const uint8_t *at; }};
    {APART} uint8_t sum(struct c *c, uint8_t n) {{ return n ? *c->at++ + sum(c, n - 1) : 0; }}
    uint16_t camille_process(struct camille_apdu *apdu) {{ struct c c = {{apdu->data}};
        return sum(&c, apdu->lc) + sum(&c, apdu->p1); }}"""
    assert slots(source) == 0


def test_a_step_overflows_where_it_did_before_its_records_shrank():
    source = """struct node { struct node *next; uint8_t key; }; static struct node pool[4], *kept;
    int f(int i) { pool[0].next = pool; kept = pool[i & 1].next + i; return kept - pool; }
    int g(void) { return kept->key; }"""
    outcomes = run(source, (4094,), (4096,), (-4000,), (-4098,))
    assert kinds(outcomes) == [4094, Trap.BOUNDS, -4000, Trap.BOUNDS]
    assert slots(source) == 0


CURSOR = """static struct { const uint8_t *at; } c;
uint8_t f(uint8_t what, int n) { uint8_t copy[4] = {0};
    if (what == 0) c.at = a;
    if (what == 1) c.at += n;
    if (what == 2) return c.at != 0;
    if (what == 3) return *c.at++;
    if (what == 4) memcpy(copy, c.at, n);
    if (what == 5) return c.at == a;
    return copy[0]; }"""


def test_a_cursor_may_leave_its_array_and_come_back():
    calls = [(0, 0), (3, 0), (1, 300), (2, 0), (1, -299), (3, 0), (4, 2), (1, 13), (3, 0)]
    assert kinds(run(CURSOR, *calls)) == [0, 3, 0, 1, 0, 4, 1, 0, Trap.BOUNDS]
    assert slots(CURSOR) == 0


def test_null_stays_null_however_it_moves():
    calls = [(2, 0), (5, 0), (4, 0), (4, 1), (1, 3), (2, 0), (3, 0), (1, 3), (4, 0)]
    null = Trap.NULL
    assert kinds(run(CURSOR, *calls)) == [0, 0, 0, null, 0, 1, null, 0, null]


def test_a_slot_that_is_always_set_first_needs_no_null_test():
    source = f"""struct c {{ const uint8_t *at; }}; static struct c c;
    {APART} void start(struct c *c, uint8_t i) {{ c->at = a + i; }}
    {APART} uint8_t take(struct c *c) {{ return *c->at++; }}
    uint8_t f(uint8_t i) {{ SET start(&c, i); return take(&c) + take(&c); }}"""
    always, mostly = source.replace("SET", ""), source.replace("SET", "if (i != 1)")
    assert kinds(run(always, (1,), (15,))) == [5, Trap.BOUNDS]
    assert kinds(run(mostly, (1,), (2,))) == [Trap.NULL, 5]
    assert "nonnull" not in methods_of(always, "take")
    assert "nonnull" in methods_of(mostly, "take")


def test_a_member_keeps_its_own_bounds():
    source = """static struct { uint8_t before, row[4], after; } s = {1, {2, 3, 4, 5}, 6};
    static const uint8_t *p;
    void g(uint8_t i) { p = s.row + i; s.after++; }
    uint8_t f(uint8_t i, int8_t j) { g(i); return p[j]; }"""
    assert kinds(run(source, (1, 2), (1, 3), (1, -2))) == [5, Trap.BOUNDS, Trap.BOUNDS]
    assert slots(source) == 0


@pytest.mark.parametrize("start", ["const uint8_t *p = data", "uint8_t p[3] = {*data, 2, 3}"])
def test_a_local_or_an_argument_comes_as_a_hidden_parameter(start):
    source = f"""struct c {{ const uint8_t *at; }};
    {APART} uint8_t take(struct c *c) {{ return *c->at++; }}
    {APART} uint8_t sum(struct c *c, uint8_t n) {{ return n ? take(c) + sum(c, n - 1) : 0; }}
    uint8_t f(const uint8_t *data, uint8_t n) {{ {start};
        struct c c = {{p}}; return sum(&c, n); }}"""
    assert kinds(run(source, (b"\1\2\3", 3), (b"\1\2\3", 4))) == [6, Trap.BOUNDS]
    assert slots(source) == 0


def test_each_frame_of_a_recursion_keeps_its_own_local():
    source = f"""struct c {{ uint8_t *at; }};
    {APART} uint8_t down(struct c *outer, uint8_t n) {{ uint8_t x[2] = {{n, n}}; struct c c = {{x}};
        return (n ? down(&c, n - 1) : 0) * 10 + (outer ? outer->at[n & 1] : 0); }}
    uint8_t f(uint8_t n) {{ return down(0, n); }}"""
    assert run(source, (2,)) == [120]
    assert slots(source) == 1


def test_what_is_persistent_keeps_its_layout():
    source = """static CAMILLE_PERSISTENT struct { const char *name; uint8_t n; } kept;
    char f(uint8_t i) { kept.name = "ab"; kept.n++; return kept.name[i]; }"""
    assert kinds(run(source, (1,), (3,))) == [ord("b"), Trap.BOUNDS]
    assert size_of(source, "kept") == 8


SENTINEL = """struct node { struct node *next; uint8_t key; };
static struct node pool[3], head = {&head, 9};
uint8_t f(unsigned i, uint8_t depth) { struct node *n = &pool[i % 3];
    n->key = i;
    n->next = head.next; head.next = n;
    while (depth--) n = n->next;
    return n[REACH].key; }"""


def test_a_sentinel_joins_its_pool():
    source = SENTINEL.replace("REACH", "0")
    assert run(source, (1, 1), (2, 1), (0, 4)) == [9, 1, 0]
    assert slots(source) == 0


def test_objects_stay_apart_where_a_pointer_could_stray_between_them():
    source = SENTINEL.replace("REACH", "i - 1")
    assert kinds(run(source, (1, 1), (2, 0), (0, 1))) == [9, Trap.BOUNDS, Trap.BOUNDS]
    assert size_of(source, "head") == 8


def test_a_stray_store_to_a_joined_constant_is_out_of_bounds():
    source = """static const uint8_t x[2] = {1, 2}, y[2] = {3, 4}, *kept;
    uint8_t f(int8_t i) { if (i > 5) kept = i & 1 ? x : y; else ((uint8_t *)x)[i] = 1; return 0; }
    uint8_t g(void) { return *kept; }"""
    assert kinds(run(source, (1,), (2,), (-1,))) == [Trap.CONSTANT, Trap.BOUNDS, Trap.BOUNDS]


def test_each_string_of_a_table_ends_where_it_did():
    source = """static const char *const names[] = {"one", 0, "three", "", "five"};
    char f(uint8_t i, int8_t j) { return j == 99 ? names[i] == 0 : names[i][j]; }"""
    calls = [(2, 4), (0, 3), (0, 4), (2, -1), (1, 0), (1, 99), (3, 99), (5, 0)]
    bounds = Trap.BOUNDS
    assert kinds(run(source, *calls)) == [ord("e"), 0, bounds, bounds, Trap.NULL, 1, 0, bounds]
    assert size_of(source, "names") == 10


def test_a_string_that_is_only_tested_and_copied_is_never_made():
    source = """static const char *error;
    void g(uint8_t i) { error = error ? error : i ? "first" : "other one"; }
    char f(uint8_t i, uint8_t j) { if (i < 2) g(i); return error[j]; }"""
    calls = [(2, 0), (1, 4), (0, 4), (0, 6), (0, 6)]
    assert kinds(run(source, *calls)) == [Trap.NULL, ord("t"), ord("t"), Trap.BOUNDS, ord("o")]
    assert "slice" not in methods_of(source, "g")


def test_a_pointer_to_a_link_may_be_into_the_head_or_the_pool():
    source = """struct job { uint8_t key; struct job *next; }; static struct job pool[4];
    static struct { struct job *head, **tail; uint8_t count; } queue;
    uint8_t f(uint8_t what, int i) {
        if (what == 0) queue.tail = &queue.head;
        if (what == 1) { pool[i].key = i; *queue.tail = &pool[i]; queue.tail = &pool[i].next; }
        if (what == 2) return queue.head->next->key;
        if (what == 3) return queue.tail[i] != 0;
        return 0; }"""
    calls = [(1, 0), (0, 0), (1, 2), (1, 3), (2, 0), (3, 0), (3, -1), (0, 0), (1, 4), (2, 0)]
    bounds, null = Trap.BOUNDS, Trap.NULL
    assert kinds(run(source, *calls)) == [null, 0, 0, 0, 3, 0, bounds, 0, bounds, null]
    assert slots(source) == 0


def test_a_buffer_of_several_is_checked_against_its_own_length():
    source = """static uint8_t x[3], y[5]; static struct { uint8_t *data; } rings[3] = {{x}, {y}};
    uint8_t f(uint8_t ring, uint8_t i) { rings[0].data = x; return ++rings[ring].data[i]; }"""
    calls = [(0, 2), (1, 4), (1, 4), (0, 3), (1, 5), (2, 0)]
    assert kinds(run(source, *calls)) == [1, 1, 2, Trap.BOUNDS, Trap.BOUNDS, Trap.NULL]
    assert slots(source) == 0


def test_a_record_that_keeps_a_slot_is_counted_in_records():
    source = """struct node { struct node *next; const uint8_t *data; };
    static struct node pool[40];
    static const uint8_t table[2] = {7, 8};
    uint8_t f(uint8_t n) { struct node *last = 0;
        for (struct node *p = pool; p < pool + 40 && n; last = p++) {
            p->next = last; p->data = n-- & 1 ? table : a; }
        return last->next->data[1]; }"""
    assert kinds(run(source, (40,), (3,), (1,), (0,))) == [1, 1, Trap.NULL, Trap.NULL]
    assert size_of(source, "pool") == 40 * 8


@pytest.mark.parametrize(("between", "method"), [("", "repoint"), ("other->at = a;", "store")])
def test_a_cursor_into_several_arrays_stores_its_address_alone(between, method):
    source = f"""struct c {{ const uint8_t *at; }};
    {APART} uint8_t take(struct c *c, struct c *other, uint8_t n) {{ const uint8_t *p = c->at;
        {between} c->at = p + 1; return n ? take(other, c, n - 1) : *p; }}
    uint8_t f(const uint8_t *data, uint8_t n) {{ struct c x = {{data}}, y = {{a + 14}};
        return take(&x, &x, n) + take(&y, &x, 0); }}"""
    assert kinds(run(source, (b"\1\2", 1), (b"\1\2", 2))) == [11, Trap.BOUNDS]
    assert ("repoint" in methods_of(source, "take")) == (method == "repoint")


def test_a_cursor_in_a_constant_traps_as_any_stored_pointer_does():
    source = f"""struct c {{ const uint8_t *at; }};
    static const struct c fixed = {{a + 1}};
    {APART} uint8_t take(struct c *c) {{ return *c->at++; }}
    uint8_t f(const uint8_t *data, uint8_t n) {{ struct c x = {{data}};
        return take(n ? (struct c *)&fixed : &x); }}"""
    assert kinds(run(source, (b"\7", 0), (b"\7", 1))) == [7, Trap.LIFETIME]
    assert "repoint" not in methods_of(source, "take")


def test_a_null_from_a_full_slot_stays_null_when_it_has_moved():
    source = f"""struct c {{ const uint8_t *at; }}; static struct c x, y;
    static const uint8_t *kept;
    {APART} void set(struct c *c, const uint8_t *p) {{ c->at = p; }}
    uint8_t f(uint8_t what, int n) {{ static const uint8_t other[2] = {{7, 8}};
        if (what == 0) x.at = a;
        if (what == 1) set(n ? &y : 0, other + n);
        if (what == 2) kept = x.at + n;
        if (what == 3) return *kept;
        return what == 4 ? *(n ? &x : &y)->at : 0; }}"""
    calls = [(2, 2), (3, 0), (0, 0), (2, 2), (3, 0), (1, 1), (4, 0), (2, 16), (3, 0)]
    assert kinds(run(source, *calls)) == [0, Trap.NULL, 0, 0, 4, 0, 8, 0, Trap.BOUNDS]


def test_an_export_that_is_also_called_keeps_each_array_apart():
    source = f"""struct c {{ const uint8_t *at; }};
    {APART} uint8_t sum(struct c *c, uint8_t n) {{ return n ? *c->at++ + sum(c, n - 1) : 0; }}
    uint8_t f(const uint8_t *data, uint8_t n) {{ struct c c = {{data}};
        return n > 99 ? f(a + 14, n - 100) : sum(&c, n); }}"""
    calls = [(b"\1\2\3", 3), (b"\1\2\3", 102), (b"\1\2\3", 103)]
    assert kinds(run(source, *calls)) == [6, 12, Trap.BOUNDS]
