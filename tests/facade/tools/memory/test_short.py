"""Pointers that are two-byte addresses: that they are, what they reach, and how they trap."""

from pathlib import Path

import pytest

import camille
from camille import Trap
from facade.interpreter import Interpreter
from facade.tools.c import compile_c
from firmware import INCLUDE_FOLDER

POOL = """#include <string.h>
#include <stddef.h>
struct node { struct node *next; const char *text; int value; };
static char pool[3 * sizeof(struct node)];
static struct node *first;
#define NODE(i) ((struct node *)pool + (i))
"""
LIST = """
static int last(struct node *n) { while (n->next) n = n->next; return n->value; }
int f(int i) { first = NODE(0); first->next = NODE(1); NODE(1)->value = i; return last(first); }"""
TRAPPING = """
int null(int i) { NODE(0)->next = 0; return NODE(0)->next->value; }
int stray(int i) { NODE(0)->next = NODE(i); return NODE(0)->next->value; }
int twice(int i) { NODE(0)->next = NODE(2); struct node *n = NODE(0)->next;
    n = (struct node *)((char *)n + i); n->next = 0;
    return n->value; }
int text(int i) { NODE(0)->text = "ab"; NODE(1)->text = "cd"; return NODE(0)->text[i]; }
int member(int i) { static struct { char a[2], b[2]; } s; NODE(0)->text = s.a;
    return NODE(0)->text[i]; }
int mark(int i) { NODE(0)->next = i ? (struct node *)-1 : NODE(1); first = NODE(0)->next;
    return first == (struct node *)-1 ? 7 : first - NODE(0); }
int equal(int i) { memset(pool, 0, sizeof pool); memset(NODE(1), i, sizeof first);
    NODE(0)->next = NODE(1)->next = NODE(2); return memcmp(NODE(0), NODE(1), sizeof first); }
int punned(int i) { static union { struct node *n; const char *s; } u, v;
    u.s = "xyz"; v.n = u.n; return v.s[i]; }
typedef void any(void);
static int twofold(int i) { return 2 * i; }
static long wide(long i) { return i + 1; }
static any *const table[] = {(any *)twofold, (any *)wide, 0};
int cast(int i) { return ((int (*)(int))table[i])(21); }
int back(int i) { any *p = i ? (any *)wide : table[0]; return ((long (*)(long))p)(4); }
int container(int i) { NODE(0)->next = i ? NODE(1) : 0;
    struct node *n = (struct node *)((char *)NODE(0)->next - offsetof(struct node, value));
    return !n->next; }
"""
CALLS = [
    ("null", 0, (Trap.NULL, 8)),
    ("stray", 2, 0),
    ("stray", 30, (Trap.BOUNDS, 9)),
    ("stray", -9, (Trap.BOUNDS, 9)),
    ("twice", 0, 0),
    ("twice", 1, (Trap.BOUNDS, 12)),
    ("text", 1, ord("b")),
    ("text", 3, (Trap.BOUNDS, 13)),
    ("member", 2, (Trap.BOUNDS, 15)),
    ("mark", 1, 7),
    ("mark", 0, 1),
    ("equal", 9, 0),
    ("punned", 2, ord("z")),
    ("cast", 0, 42),
    ("cast", 1, (Trap.NULL, 26)),
    ("cast", 2, (Trap.NULL, 26)),
    ("container", 0, (Trap.NULL, 30)),
    ("back", 1, 5),
    ("back", 0, (Trap.NULL, 27)),
]


def write(source):
    (path := Path("program.c")).write_text(POOL + source)
    return path


def helpers_of(source):
    module = compile_c("program", [write(source)], [INCLUDE_FOLDER])
    return {item.name.partition(".")[0] for item in module.functions} & {"__encode", "__decode"}


def test_a_list_in_a_pool_needs_no_search(folder):
    assert not helpers_of(LIST)
    assert not helpers_of(LIST.replace("NODE(1)->value = i;", "first->next->value = i;"))


def test_only_a_local_of_a_recursive_function_needs_the_full_form(folder):
    source = LIST.replace("first->next = NODE(1);", "struct node own = {0}; first->next = &own;")
    assert not helpers_of(source)
    assert helpers_of(source.replace("= i;", "= i ? f(i - 1) : 0;")) == {"__encode", "__decode"}


@pytest.mark.parametrize("optimised", [False, True], ids=["plain", "optimised"])
def test_results_and_traps(optimised, folder, card):
    module = camille.build(write(TRAPPING), optimised=optimised)
    card.load(module)
    for name, argument, expected in CALLS:
        outcome = card.call(f"program.{name}", argument)
        trap = outcome.trap and (outcome.trap.kind, outcome.trap.source.line)
        assert (name, trap or outcome.result) == (name, expected)
        if not outcome.trap:
            assert Interpreter(camille.verify(module)).call(name, [argument]) == expected


def test_accesses_through_one_pointer_share_the_test_for_null(folder):
    source = """int f(int i) { first = NODE(i); NODE(0)->next = first;
        struct node *n = NODE(1)->next;
        n->next = n; return n->value; }"""
    code = (item for function in camille.build(write(source)).functions for item in function.code)
    assert [getattr(item, "method", "") for item in code].count("within") == 1
