"""Input past a stated limit is refused at its line, and input within it compiles."""

from pathlib import Path

import pytest

from facade.core.errors import RefusedError
from facade.tools.c import compile_c
from facade.tools.c.source import MAX_SOURCE_BYTES, MAX_TOKENS
from facade.verifier import check_module


def returning(expression):
    return f"int f(int a) {{ return {expression}; }}"


def nested(opening, core, closing, depth):
    return opening * depth + core + closing * depth


def chain(first, link, length):
    return first + "".join(link.format(n, n + 1) for n in range(length))


def compiled(source):
    path = Path("big.c")
    path.write_text("int first_line;\n" + source + "\n")
    return compile_c("big", [path], [])


LONG_WORD = "x" * 4000
DOUBLING = chain(f"#define M0 {LONG_WORD}\n", "#define M{1} M{0} M{0}\n", 40)
PREPROCESSING = "preprocessing passes its limit of 4 MB of text, 256 MB of memory or 3 seconds"
TOO_DEEP = "the source nests more than 1000 deep"
PAST_LIMITS = {
    "endless file": ('#include "/dev/zero"', 2, PREPROCESSING),
    "doubling macro": (DOUBLING + "M40", 43, PREPROCESSING),
    "self-inclusion": ('#include "big.c"', 2, "#include nested depth 200 exceeds"),
    "file": (" " * MAX_SOURCE_BYTES, 1, "the file is larger than the limit of 4 MB"),
    "tokens": (";" * MAX_TOKENS, 2, "the source has more than 200000 tokens"),
    "name": (f"int {LONG_WORD};", 2, "a name has at most 100 characters"),
    "number": (returning("9" * 5000), 2, "9" * 50 + " is too large for any integer type"),
    "parentheses": (returning(nested("(", "a", ")", 256)), 2, "brackets nest more than 256 deep"),
    "operators": (returning("a" + " + a" * 1000), 2, TOO_DEEP),
    "prefixes": (returning("!" * 20_000 + "a"), 2, TOO_DEEP),
    "stars": (f"int {'*' * 300}p;", 2, "a type has at most 256 parts"),
    "typedefs": (chain("typedef int t0;", "typedef t{0} *t{1};", 300), 2, "a type has at most"),
    "function types": (
        chain("typedef int t0;", "typedef void (*t{1})(t{0});", 8),
        2,
        "function types nest at most 7 deep",
    ),
    "structs": (
        chain("struct s0 { int *p; };", "struct s{1} {{ struct s{0} m; }};", 300),
        2,
        "structs nest at most 256 deep",
    ),
    "parameters": (f"void f({'int, ' * 31}int);", 2, "a function has at most 31 parameters"),
    "rereading": (
        returning(nested("sizeof (int[]){[", "1", " / 4] = 1}", 30)),
        2,
        "the expression is too complex",
    ),
    "instructions": (
        "struct s { int *p[500]; }; void f(struct s *a, struct s *b) {" + "*a = *b;" * 102 + "}",
        2,
        "the program has more than 100000 instructions",
    ),
    "designator": ("char a[] = {[2000000000] = 1};", 2, "int8_t[2000000001] has 2000000001 bytes"),
}
WITHIN_LIMITS = {
    "parentheses": returning(nested("(", "a", ")", 255)),
    "blocks": f"void f(int a) {nested('{ if (a) ', ';', '}', 255)}",
    "literals in types": returning(nested("sizeof (char[", "1", "]){0}", 8)),
    "cases": f"void f(int a) {{ switch (a) {{ {chain('', 'case {1}: ', 1100)} a++; }} }}",
    "calls": returning(nested("f(", "a", ")", 255)),
    "operators": returning("a" + " + a" * 990),
    "conditions": returning("a ? 1 : " * 990 + "a"),
    "else if": f"void f(int a) {{ {'if (a) a++; else ' * 990}; }}",
    "parameters": f"void f({', '.join(f'int a{n}' for n in range(31))}) {{}}",
    "linked structs": chain("", "struct s{0} {{ struct s{1} *m; }};", 600)
    + "void f(struct s0 *p) {}",
}


@pytest.mark.parametrize("name", PAST_LIMITS)
def test_past_a_limit(name, folder):
    source, line, cause = PAST_LIMITS[name]
    with pytest.raises(RefusedError) as refusal:
        compiled(source)
    assert str(refusal.value).startswith(f"big.c:{line}: {cause}")


@pytest.mark.parametrize("name", WITHIN_LIMITS)
def test_within_the_limits(name, folder):
    module = compiled(WITHIN_LIMITS[name])
    check_module(module)
    assert [function.name for function in module.functions] == ["f"]
