import re
import shutil

import pytest

import camille
from camille.components.files import read_components
from tests.camille.commands import EXAMPLES, cli, refusal, write

FOLDER = EXAMPLES / "bindings"
README = (FOLDER / "README.md").read_text()


@pytest.fixture(autouse=True)
def in_a_copy(folder):
    shutil.copytree(FOLDER, folder, dirs_exist_ok=True)


def test_the_readme_uses_every_file_and_no_key_is_kept():
    files = [path for path in FOLDER.iterdir() if path.is_file() and path.suffix != ".md"]
    assert {path.suffix for path in files} == {".c", ".h", ".facade", ".py"}
    assert [path.name for path in files if path.suffix != ".h" and path.name not in README] == []


@pytest.mark.parametrize("bytecode", [False, True])
def test_the_component_reverses_every_bit(card, bytecode):
    card.load("mirror.c", read_components("bits.py"), bytecode)
    for word in (0, 0xFFFF, *(1 << bit for bit in range(16))):
        assert card.call("mirror.mirror", word).result == int(f"{word:016b}"[::-1], 2)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return 1 // 0", "cannot be made (ZeroDivisionError"),
        ("return None", "cannot be made (TypeError"),
        ("return (1, 2)", "gives 2 bytes, where its signature has 1"),
        ("return ('r24',)", "gives what is no byte"),
        ("return (Reg(fixed=5),)", "before it is written"),
        ("(r,) = context.code.copy((1,)); context.code.compute('mix', r); return (r,)", "made"),
    ],
)
def test_a_faulty_component_is_named(body, cause):
    source = (FOLDER / "bits.py").read_text().replace("import Word", "import Reg, Word")
    write("bad.py", re.sub(r"return self\.natively.*", body, source))
    message = refusal("run", "mirror.c", "mirror", "1", "--component", "bad.py")
    assert message.startswith("mirror.c:8: ")
    assert cause in message and re.search(r"bits\.reverse, at bad\.py:\d+", message)


def test_a_profile_names_the_functions_of_what_was_loaded_with_it():
    report = cli("profile", "squares.c", "price", "1", "--with", "shapes.c", "--json").json
    assert report["result"] == 34
    functions = {(item["extension"], item["function"]) for item in report["functions"]}
    assert {("shapes", "shape.price"), ("squares", "square.area")} <= functions
    cli("new", "card")
    assert "goes with a program" in cli("profile", "card", "f", "--with", "shapes.c", status=2).err


def test_every_check_has_its_kind(card):
    card.load("notes.c")
    header = '#include <camille.h>\nCAMILLE_PUBLIC("ratio") int ratio(int n);\n'
    body = "int ratio(int n) { return 100 / n; }\nCAMILLE_BIND(ratio, CAMILLE_INLINE);"
    card.load(write("ratio.c", header + body))
    user = write("user.c", header + "int f(int n) { return ratio(n); }")
    assert [check.kinds for check in camille.inspect(user, card).functions["f"].checks] == [
        ("divisor",)
    ]
    checks = cli("profile", "reader.c", "mark", "--with", "notes.c", "--json").json["checks"]
    assert {tuple(check["kinds"]) for check in checks["reader"]} == {("count",), ("lifetime",)}


def test_a_body_that_uses_a_component_is_called_and_not_inlined(card):
    header = '#include <camille.h>\nCAMILLE_PUBLIC("flip") uint16_t mirror(uint16_t word);\n'
    rule = "CAMILLE_BIND(mirror, CAMILLE_INLINE);"
    flip = write("flip.c", header + (FOLDER / "mirror.c").read_text() + rule)
    card.load(flip, read_components("bits.py"))
    user = write("user.c", header + "uint16_t f(void) { return mirror(1); }")
    assert [site.kind for site in camille.inspect(user, card).functions["f"].sites] == ["static"]
    card.load(user)
    assert card.call("user.f").result == 0x8000


def test_a_component_may_refuse_by_its_callers_identity(card):
    class Picky(type(read_components("bits.py")[0])):
        def bind(self, context):
            if not context.caller.peer.standing.authors:
                raise camille.RefusedError("bits serves only signed modules")
            return super().bind(context)

    with pytest.raises(camille.RefusedError, match="only signed"):
        card.load("mirror.c", [Picky()])
    card.load(camille.Author.new("alice.key").sign("mirror.c"), [Picky()])
    assert card.call("mirror.mirror", 1).result == 0x8000


def test_a_guard_of_free_is_shown_and_asked_of_others_alone(card):
    rule = "static int never(void) { return 0; }\n"
    rule += "CAMILLE_BIND(note.free, CAMILLE_STATIC, CAMILLE_GUARD(never));"
    card.load(write("notes.c", (FOLDER / "notes.c").read_text() + rule))
    body = "int f(void) { struct note *note = latest(); return camille_free(note); }"
    user = write("user.c", f'#include "notes.h"\n{body}')
    (check,) = camille.inspect(user, card).functions["f"].checks
    assert "guard" in check.kinds
    card.load(user)
    card.call("notes.write", 1)
    assert card.call("user.f").trap.kind is camille.Trap.DENIED
    assert card.call("notes.erase").result == 1
