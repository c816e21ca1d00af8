"""What the module says of itself and of others, which a loader and an upgrade go by."""

import dataclasses
from pathlib import Path

import pytest

import camille
from camille.program.signing import issue
from facade.core.model import Invoke
from facade.core.policy import Binding
from facade.core.types import Access, Kind
from facade.interpreter import Interpreter
from facade.linking.peers import hash_of
from tests.facade.systems import identity_of, key_of
from tests.facade.tools.c.components.test_systems import built

pytestmark = pytest.mark.usefixtures("folder")


def build(source, name="card", **options):
    Path(f"{name}.c").write_text(f"#include <camille.h>\n{source}")
    return camille.build(f"{name}.c", **options)


def named(items):
    return {item.name: item for item in items}


def calls_of(function):
    invokes = (statement for statement in function.code if isinstance(statement, Invoke))
    return [invoke.receiver.name for invoke in invokes if invoke.method == "call"]


def test_a_module_lists_only_what_it_uses():
    module = build("""
        CAMILLE_PUBLIC("a") int used(void), unused(void), folded_away(void);
        CAMILLE_PUBLIC("b") CAMILLE_CLASS struct other;
        CAMILLE_METHOD int other_size(struct other *self);
        static int never(struct other **p) { return other_size(*p); }
        int f(void) { int zero = 0; return zero ? folded_away() : used(); }
    """)
    assert [(use.extension, *named(use.functions), *use.classes) for use in module.uses] == [
        ("a", "used")
    ]


@pytest.mark.parametrize("way", ["plain", "optimised"])
def test_access_is_as_declared_and_nothing_is_assumed_of_callers(way):
    functions = named(built("bank", way)[0].functions)
    assert [item.access for item in functions["watch"].parameters] == [Access.READS, Access.KEEPS]
    for name in ("sum", "credit", "is_modest"):
        assert not (functions[name].requires.variables or functions[name].requires.bounds)


def test_a_variable_that_is_used_again_needs_no_more_access():
    module = build("""
        static char own[4], *last;
        CAMILLE_PUBLIC("card") char f(char *p) { char first = *p; p = own; last = p; return first; }
    """)
    assert module.functions[0].parameters[0].access is Access.WRITES


@pytest.mark.parametrize("quote", ["", '"'])
def test_identities_come_from_options(quote):
    header = 'CAMILLE_PUBLIC("bank") int balance(void);\n'
    alice, bob = identity_of("alice"), identity_of("bob")
    rules = """
        CAMILLE_BIND(balance, CAMILLE_INLINE, CAMILLE_FOR(ALICE));
        CAMILLE_BIND(balance, CAMILLE_STATIC, CAMILLE_WITH_RIGHT("read", BOB));
        int balance(void) { return 7; }
    """
    define = [f"ALICE={quote}{alice.hex()}{quote}", f"BOB={quote}{bob.hex().upper()}{quote}"]
    bank = build(header + rules, "bank", define=define)
    assert [(rule.binding, rule.identity, rule.right) for rule in bank.rules] == [
        (Binding.INLINE, alice, ""),
        (Binding.STATIC, bob, "read"),
    ]
    caller = 'CAMILLE_EXPECT("bank", BANK); int f(void) { return balance(); }'
    shop = build(header + caller, "shop", define=[f"BANK={quote}{hash_of(bank).hex()}{quote}"])
    assert shop.uses[0].identity == hash_of(bank)
    others = [camille.verify(bank)]
    with pytest.raises(camille.RefusedError, match="bank does not let shop bind"):
        Interpreter(camille.verify(shop), others=others)
    signed = dataclasses.replace(shop, credentials=(issue(key_of("alice"), hash_of(shop)),))
    assert Interpreter(camille.verify(signed), others=others).call("f") == 7


def test_a_body_for_inlining_leaves_its_rare_path_and_its_locals_behind():
    module = build("""
        static uint8_t cache[32], left;
        static void refill(void) { for (left = 0; left < 32; left++) cache[left] ^= left * 7 + 1; }
        static void fetch(uint8_t *byte) { *byte = cache[--left & 31]; }
        CAMILLE_PUBLIC("card") uint8_t next(void)
        { uint8_t byte; if (!left) refill(); fetch(&byte); return byte; }
        CAMILLE_BIND(next, CAMILLE_INLINE);
    """)
    function = named(module.functions)["next"]
    assert (calls_of(function), function.objects) == (["refill"], ())


def test_bytecode_and_native_functions_stay_apart():
    source = """
        static CAMILLE_BYTECODE int slow(int x) { return x + 1; }
        static int quick(int x) { return x + 2; }
        int f(int x) { return slow(x); }
        CAMILLE_BYTECODE int g(int x) { return quick(x); }
    """
    found = {f.name: (f.is_bytecode, calls_of(f)) for f in build(source).functions}
    assert found == {
        "slow": (True, []),
        "quick": (False, []),
        "f": (False, ["slow"]),
        "g": (True, ["quick"]),
    }
    assert [f.is_bytecode for f in build(source, bytecode=True).functions] == [True, True]


def source_type(declaration):
    return build(declaration.replace("$", "static CAMILLE_PERSISTENT")).objects[0].source_type


def test_a_source_type_ignores_the_names_of_types():
    plain = source_type("$ struct a { uint8_t n; int16_t v[2]; struct a *next; } x;")
    assert plain == "{n:u8,v:[2]i16,next:*{12}}"
    renamed = "typedef int pair[2]; $ struct b { unsigned char n; pair v; struct b *next; } x;"
    assert source_type(renamed) == plain


def test_a_source_type_tells_apart_all_that_changes_a_meaning():
    many = "".join(f"char member{n};" for n in range(300))
    members = [
        *("int a, b;", "int b, a;", "int a, c;", "unsigned a, b;", "char a[2], b[2];"),
        *("char a[1], b[3];", "int a : 3, b : 13;", "int a : 4, b : 12;", "union { int a, b; };"),
        *("int : 8; char a;", "char a; int : 8;", "char *a;", "int *a;", "int (*a)(char);"),
        *(many + "char a;", many + "char b;"),
    ]
    types = {source_type(f"$ struct {{ {text} }} x;") for text in members}
    assert len(types) == len(members) and max(map(len, types)) < 100


def test_stored_variables_keep_their_symbols_in_any_order_and_unused():
    sources = {
        "one.c": """static CAMILLE_PERSISTENT int count = 1, unused;
            static CAMILLE_STICKY char tries;
            int f(void) { static CAMILLE_PERSISTENT int calls = 3; return count + calls++; }""",
        "two.c": """static CAMILLE_PERSISTENT int count = 2;
            int g(void) { static CAMILLE_PERSISTENT int calls = 4; return count + calls++; }""",
    }
    for name, source in sources.items():
        Path(name).write_text(f"#include <camille.h>\n{source}")
    for files in (sources, reversed(sources)):
        module = camille.build(*files)
        assert {item.name: item.data for item in module.objects} == {
            "count.in.one": b"\1",
            "count.in.two": b"\2",
            "calls.in.f": b"\3",
            "calls.in.g": b"\4",
            "unused": b"",
        }
        assert list(named(module.stickies)) == ["tries"]


def test_only_a_private_slot_is_narrowed():
    module = build("""
        struct own { const char *p; }; struct shared { const char *p; int n; };
        struct inner { const char *p; char c; }; struct outer { struct inner *inner; };
        static struct own own; static CAMILLE_PERSISTENT struct shared stored;
        CAMILLE_PUBLIC("other") void give(struct outer *outer);
        char f(void) { struct inner i = {"a"}; struct outer o = {&i}; give(&o); return *own.p; }
        void g(char c) { own.p = stored.p = c ? "b" : "cd"; }
    """)
    kinds = {layout.name.partition(".")[0]: layout.slots[0].kinds for layout in module.layouts}
    assert kinds == {"own": Kind.CONSTANT, **dict.fromkeys(("shared", "inner", "outer"), Kind.ANY)}
