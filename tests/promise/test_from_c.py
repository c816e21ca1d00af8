"""C that tries to break each point of the promise, with and without the optimiser.

In the files of c/, a comment under a line lists calls and how each ends: `(ARGUMENTS) gives VALUE`
or `(ARGUMENTS) traps KIND`. The call is of that line's function unless it names another, and the
trap must name that line.
"""

import ast
import functools
import itertools
import re
from pathlib import Path

import pytest

import camille
from camille import Cut, PowerLostError, RefusedError, Trap
from camille.generator.extension import bind_module
from tests.promise.guarded_card import GuardedCard

FOLDER = Path(__file__).with_name("c")
CASE = re.compile(r"(\w*)\((.*?),?\) (gives|traps) ([^;]+)")

both_ways = pytest.mark.parametrize("optimised", [False, True], ids=["plain", "optimised"])


@functools.cache
def extension(name, optimised):
    return bind_module(camille.build(FOLDER / f"{name}.c", optimised=optimised))


def cases_of(path):
    """Each function, its arguments, and its result or its trap."""
    lines = path.read_text().splitlines()
    for number, (code, comment) in enumerate(itertools.pairwise(lines), 1):
        if not comment.startswith("// "):
            continue
        for name, arguments, verb, outcome in CASE.findall(comment):
            name = name or re.search(r"(\w+)\([^()]*\) \{", code)[1]
            if verb == "gives":
                ending = ast.literal_eval(outcome)
            else:
                ending = f"{Trap[outcome].value} at {path.name}:{number}"
            yield name, ast.literal_eval(f"[{arguments}]"), ending


@both_ways
@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.c")), ids=lambda path: path.stem)
def test_each_attempt_traps_at_its_line(path, optimised):
    card = GuardedCard(time_limit=0.5)
    card.soil()
    card.load(extension(path.stem, optimised))
    found, wanted = [], []
    for name, arguments, ending in cases_of(path):
        if path.stem == "stale":
            card.soil()
        outcome = card.call(name, *arguments)
        found.append((name, arguments, str(outcome.trap) if outcome.trap else outcome.result))
        wanted.append((name, arguments, ending))
    assert wanted and found == wanted
    card.check_neighbour()


@both_ways
def test_a_reply_holds_nothing_of_an_earlier_command(optimised):
    card = GuardedCard()
    card.load(extension("stale", optimised))
    card.soil()
    assert card.transmit("00A4040005F001020304").sw == 0x9000
    assert card.transmit("00010000FF" + "5A" * 255 + "00").data == b"\x5a" * 255 + b"\0"
    assert card.transmit("0001000001AA00").data == b"\xaa" + bytes(255)
    too_long = card.transmit("0001010000")
    assert (too_long.data, too_long.sw) == (b"", 0x6F00)
    assert card.card.last_trap().kind is Trap.REPLY
    card.check_neighbour()


@both_ways
@pytest.mark.parametrize("when", Cut, ids=lambda when: when.name.lower())
def test_a_power_cut_leaves_all_of_a_transfer_or_none(when, optimised, card):
    card.load(extension("persistence", optimised))
    before, after, states = 0x006400, 0x1E461E, []
    while True:
        torn = card.copy()
        torn.directory()
        torn.chip.plan_cut(len(states) + 1, when)
        try:
            torn.call("persistence.transfer", 30, 299)
        except PowerLostError:
            torn.reset()
            states.append(torn.call("persistence.state").result)
        else:
            break
    assert (
        len(states) > 3 and states == sorted(states) and {before} <= set(states) <= {before, after}
    )
    assert torn.copy().call("persistence.state").result == after


PRELUDE = "#include <string.h>\nstruct box { int *cell; }; static int one(void) { return 1; }\n"
AS_ITS_OWN_TYPE = "a function can only be reached as its own type"
RETURNED = "returns the address of a local"
REFUSED = {
    "int f(int a) { return *(int *)a; }": "the address of no object",
    "int f(char *bytes) { return ((int (*)(void))bytes)(); }": AS_ITS_OWN_TYPE,
    "int f(void) { int *(*other)(void) = one; return *other(); }": AS_ITS_OWN_TYPE,
    "int f(void) { return (one + 1)(); }": "cannot count in int16_t (void)",
    "void f(void) { ((void (*)(void))0x8000)(); }": "an integer cannot be cast",
    "void flash_write(void); void f(void) { flash_write(); }": "declared, and never defined",
    'void f(void) { asm("spm"); }': "assembly is not supported",
    "int *f(void) { int own; return &own; }": RETURNED,
    "char *f(int i) { char own[4]; return own + i; }": RETURNED,
    "int *f(void) { return (int[]){1}; }": RETURNED,
    "int f(int i) { char own[2000]; own[i] = 1; return own[i / 2]; }": "bytes of stack",
}


@both_ways
@pytest.mark.parametrize("source", REFUSED)
def test_an_attempt_is_refused_at_its_line(source, optimised, folder):
    Path("attempt.c").write_text(PRELUDE + source)
    with pytest.raises(RefusedError, match=re.escape(REFUSED[source])) as refusal:
        bind_module(camille.build("attempt.c", optimised=optimised))
    assert str(refusal.value.source) == "attempt.c:3"


ESCAPES = [
    "static int *give(void) { int own = 1; return &own; } int f(void) { return *give(); }",
    "static int *same(int *p) { return p; }"
    " static int *give(void) { int own = 1; return same(&own); } int f(void) { return *give(); }",
    "static int *give(int own) { struct box b = {&own}; return b.cell; }"
    " int f(void) { return *give(1); }",
    "static char *give(void) { char own[] = \"ab\"; return strchr(own, 'b'); }"
    " int f(void) { return *give(); }",
]


@both_ways
@pytest.mark.parametrize("source", ESCAPES)
def test_a_local_that_escapes_is_refused_or_traps(source, optimised, folder, card):
    """Which of the two depends on how much is proved."""
    Path("attempt.c").write_text(PRELUDE + source)
    try:
        card.load(camille.build("attempt.c", optimised=optimised))
    except RefusedError as error:
        assert str(error).startswith(f"attempt.c:3: {RETURNED}")
    else:
        assert str(card.call("attempt.f").trap) == f"{Trap.LIFETIME.value} at attempt.c:3"


@both_ways
def test_a_frame_that_the_statics_leave_no_room_for_never_runs(optimised, folder, card):
    source = "char all[512]; int f(int i) { char own[600]; own[all[i]++] = 1; return own[i]; }"
    Path("attempt.c").write_text(source)
    with pytest.raises(RefusedError, match="stack"):
        card.load(camille.build("attempt.c", optimised=optimised))
    assert not card.directory().extensions
