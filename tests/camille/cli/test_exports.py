"""--export, and programs of several files."""

import json
from pathlib import Path

import pytest

import camille
from camille.cli import main
from facade.core.model import Role

LIBRARY = """
    static const double weights[] = {0.5, 1.5};
    static char scratch[2000];
    int triple(int x) { return 3 * x; }
    int (*const operations[])(int) = {triple};
    double weigh(int i) { return weights[i] + scratch[i] + missing(); }
    struct sample { float value; } latest;
    void halt(void) { asm volatile("sleep"); }
"""
MAIN = """
    extern int (*const operations[])(int);
    int entry(int x) { return operations[0](x) + 1; }
"""


@pytest.fixture(autouse=True)
def sources(folder):
    Path("library.c").write_text(LIBRARY)
    Path("main.c").write_text(MAIN)


def exports_of(module):
    return {item.name for item in module.functions if item.role is not Role.PRIVATE}


def test_what_no_export_reaches_is_not_refused():
    with pytest.raises(camille.RefusedError, match=r"library\.c:2: floating point"):
        camille.build("main.c", "library.c")
    assert exports_of(camille.build("main.c", "library.c", export=["entry"])) == {"entry"}


def test_what_an_export_reaches_is_refused():
    with pytest.raises(camille.RefusedError, match=r"library\.c:6: floating point"):
        camille.build("library.c", export=["weigh"])


@pytest.mark.parametrize("name", ["absent", "operations", "scratch"])
def test_only_an_external_function_is_exported(name):
    with pytest.raises(camille.RefusedError, match=f"cannot export '{name}'"):
        camille.build("library.c", export=[name])


def test_hooks_public_functions_and_stored_variables_stay():
    Path("app.c").write_text("""#include <camille.h>
        CAMILLE_AID(1, 2, 3, 4, 5);
        CAMILLE_PERSISTENT int unused;
        int tick(void) { static CAMILLE_PERSISTENT int ticks; return ++ticks; }
        CAMILLE_PUBLIC("app") int shared(void) { return 1; }
        uint16_t camille_process(struct camille_apdu *apdu) { return 0x9000; }""")
    module = camille.build("app.c", export=[])
    assert exports_of(module) == {"shared", "camille_process"}
    assert {item.name for item in module.objects} == {"unused", "ticks.in.tick"}
    assert module.aid == bytes([1, 2, 3, 4, 5])


@pytest.mark.parametrize("command", ["run", "profile"])
def test_a_call_of_several_files(command, capsys):
    assert main([command, "main.c", "library.c", "entry", "-4", "--export", "entry", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["result"] == -11


@pytest.mark.parametrize(
    "line",
    [
        "verify main.c library.c --export entry",
        "verify main.c, library.c --export entry",
        "inspect main.c library.c --export entry",
        "build main.c library.c -o out.fac --export out.entry",
        "new a.card --rom main.c,library.c --export entry",
        "inspect lfsr --with main.c,library.c --export main.entry",
    ],
)
def test_each_command_takes_them(line):
    assert main(line.split()) == 0


def test_a_card_takes_them(capsys):
    assert main(["new", "a.card"]) == 0
    assert main(["load", "a.card", "main.c", "library.c", "--export", "entry"]) == 0
    assert main(["map", "a.card", "--program", "main.c,library.c", "--export", "entry"]) == 0
    assert main(["call", "a.card", "main.entry", "2"]) == 0
    assert "result: 7" in capsys.readouterr().out
    assert main(["call", "a.card", "main.triple", "2"]) == 1


@pytest.mark.parametrize("line", ["run main.c library.c", "verify main.c --export mian.entry"])
def test_wrong_usage(line):
    assert main(line.split()) == 2


def test_the_exports_of_a_module_are_fixed():
    camille.save(camille.build("library.c", export=["triple"]), "library.fac")
    with pytest.raises(camille.RefusedError, match="only the exports of C can be chosen"):
        camille.build("library.fac", export=["triple"])
