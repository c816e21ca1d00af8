"""Only what needs it is exposed, and what lasts or crosses keeps its meaning."""

import json
from pathlib import Path

import pytest

import camille
from camille import Trap
from facade.tools.c import compile_c
from facade.tools.memory import arena_of
from firmware import INCLUDE_FOLDER

CASES = Path(__file__).with_name("cases")
NODE = (
    "#include <camille.h>\n#include <string.h>\nstruct node { struct node *next; char *text; };\n"
)
LINK = "static void link(struct node *node, struct node *next) { node->next = next; }\n"
PLAIN = {
    "one function links statics, and then locals": LINK
    + "static struct node a, b; void f(void) { struct node x, y; link(&a, &b); link(&x, &y); }",
    "each frame points to the one outside": LINK
    + "static int down(struct node *up, int n) { struct node own; link(&own, up);"
    " return n ? down(&own, n - 1) : !own.next; } int f(int n) { return down(0, n); }",
    "a static takes the member that is no local": "static char *kept, name[2];"
    "void f(void) { char own[2]; struct { char *a, *b; } s = {own, name}; kept = s.b; }",
    "a library's setter gets only statics": "static char *kept, name[2];"
    "void set(char *p) { kept = p; } char f(void) { set(name); return *kept; }",
    "a cast is of a pointer that is never set": "static char *unused; static struct node a;"
    "int f(void) { struct node *n = unused ? (struct node *)unused : &a; return !n->next; }",
    "a void * carries one type": "static int end(void *p) { return !((struct node *)p)->next; }"
    "int f(int n) { static struct node a[2]; memcpy(a + 1, a, n); return end(a); }",
}


def write(source, name="program"):
    (path := Path(f"{name}.c")).write_text(NODE + source)
    return path


@pytest.mark.parametrize("name", PLAIN)
def test_a_program_that_has_types_keeps_them(name, folder):
    module = compile_c("program", [write(PLAIN[name])], [INCLUDE_FOLDER])
    assert not [item for item in (*module.objects, *module.functions) if item.name.startswith("__")]


def test_a_function_in_a_union_exposes_none_of_its_parameters(folder):
    source = write("""
        static struct node a;
        static int end(struct node *node) { return !node->next; }
        static union { int (*code)(struct node *); int number; } u;
        int f(void) { u.code = end; return u.code(&a); }""")
    assert arena_of(compile_c("program", [source], [INCLUDE_FOLDER])) == ["u"]


def test_inspect_names_just_the_objects_that_are_cast(folder):
    source = write("""
        static struct node plain, cast;
        static char name[4], pool[sizeof(struct node)];
        char f(int i) {
            plain.text = cast.text = ((struct node *)pool)->text = name;
            return ((char *)&cast)[i] + plain.text[i];
        }""")
    assert sorted(camille.inspect(source).arena) == ["cast", "pool"]


def test_a_static_points_to_the_apdu_for_one_command(folder, card):
    source = write("""
        CAMILLE_DEFAULT_APPLICATION;
        static struct camille_apdu *current;
        static uint8_t *out;
        static void put(uint8_t byte) { *out++ = byte; current->reply_length++; }
        static void echo(void) { put(current->p1); put(current->p2); }
        static void (*const handlers[])(void) = {echo};
        uint16_t camille_process(struct camille_apdu *apdu) {
            current = apdu;
            if (apdu->ins == 1)
                out = apdu->data;
            handlers[apdu->lc]();
            return CAMILLE_SW_DONE;
        }""")
    card.load(source)
    assert card.transmit("0001AABB02").data == b"\xaa\xbb"
    assert card.transmit("0002AABB02").sw == 0x6F00
    assert (card.last_trap().kind, card.last_trap().source.line) == (Trap.LIFETIME, 8)


def test_a_persistent_pool_keeps_its_pointers_through_an_upgrade(folder, card):
    pool = """
        static CAMILLE_PERSISTENT char pool[2 * sizeof(struct node)], name[] = "kept";
        #define NODES ((struct node *)pool)
        char letter(int i) { return NODES->next->text[i]; }"""
    card.load(write(pool + "void fill(void) { NODES->next = NODES + 1; NODES[1].text = name; }"))
    card.call("program.fill")
    card.load(
        write('static union { char *p; } other = {"x"}; char g(void) { return *other.p; }' + pool),
        replace=True,
    )
    assert card.call("program.letter", 1).result == ord("e")
    assert card.call("program.letter", 5).trap.kind is Trap.BOUNDS


def test_the_room_for_arrays_can_be_chosen(folder, card):
    source = write("int f(int n) { char array[n]; return sizeof array; }")
    card.load(camille.build(source, define=["CAMILLE_ARRAY_BYTES=300"]))
    assert card.call("program.f", 300).result == 300
    assert card.call("program.f", 301).trap.kind is Trap.BOUNDS
    assert card.call("program.f", 300).result == 300


@pytest.mark.parametrize("path", sorted(CASES.glob("*.c")), ids=lambda path: path.stem)
def test_a_case_gives_its_results_and_its_hostile_argument_traps(path, card):
    case = json.loads((CASES / "expected.json").read_text())[path.stem]
    card.load(path)
    for argument, result in case["results"].items():
        outcome = card.call(f"{path.stem}.{case['function']}", int(argument))
        assert (outcome.trap.kind.value if outcome.trap else outcome.result) == result
