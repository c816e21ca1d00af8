"""What the analysis tells apart, seen at the argument of a function `seen`."""

import pytest

from facade.core.model import Variable
from facade.tools.c import compile_c
from facade.tools.points_to import PointsTo

PRELUDE = "static char a, b, c;\nstatic void seen(char *pointer) { *pointer = 1; }\n"
CASES = {
    "a choice": ("void f(int i) { seen(i ? &a : &b); c = 1; }", {"a", "b"}),
    "the slots of a record": (
        "void f(void) { struct { char *x, *y; } s = {&a, &b}; seen(s.y); }",
        {"b"},
    ),
    "the elements of a member array": (
        "static struct { char *x, *all[2]; } s = {&a, {&b, &c}}; void f(int i) { seen(s.all[i]); }",
        {"b", "c"},
    ),
    "two calls of one function": (
        "static char *same(char *p) { return p; } void f(void) { *same(&a) = 1; seen(same(&b)); }",
        {"b"},
    ),
    "a call through a pointer": (
        "static void skip(char *p) {} static void (*table[])(char *) = {seen, skip};"
        "static void (*other)(char *) = skip; void f(int i) { table[i](&a); other(&b); }",
        {"a"},
    ),
    "a local and an argument": ("void f(char *p) { char own; seen(&own); seen(p); }", {"own", "p"}),
}


@pytest.mark.parametrize("name", CASES)
def test_targets(name, tmp_path):
    source, expected = CASES[name]
    (path := tmp_path / "program.c").write_text(PRELUDE + source)
    targets = PointsTo(compile_c("program", [path], [])).targets("seen", Variable("pointer"))
    assert {target.name for target in targets} == expected
