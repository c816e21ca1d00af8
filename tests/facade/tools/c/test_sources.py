"""A source gives the same module however it is saved and wherever it lies."""

import codecs
from pathlib import Path

import pytest

import camille
from facade.core.types import Kind
from facade.tools.c import compile_c

HEADER = "/* clé */\n#define SUM(a, b) \\\n    ((a) + (b))\n"
SOURCE = """\
#include "sum.h"
// Dérivé à la carte
const char *file(void) { return __FILE__; }
int f(int a)
{
    return SUM(a, __LINE__);
}
"""
SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "latin-1": lambda text: text.encode("latin-1"),
    "no final newline": lambda text: text.rstrip().encode(),
    "form feeds": lambda text: text.replace("\n", "\f\n").replace("int ", "int\f").encode(),
    "ctrl-z": lambda text: text.encode() + b"\x1a",
    "ctrl-z on the last line": lambda text: text.rstrip().encode() + b"\x1a",
    "trailing spaces": lambda text: text.replace("\n", " \t\n").encode(),
}
FOLDERS = ["my cards", "clés été", 'a "quoted" \\ $name', "-o", "@options", "a=b"]


def saved(folder, encode=str.encode, source=SOURCE):
    folder.mkdir(exist_ok=True)
    (folder / "sum.h").write_bytes(encode(HEADER))
    (folder / "card.c").write_bytes(encode(source))
    return folder / "card.c"


def compiled(path):
    return compile_c("card", [path], [])


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_way_of_saving_changes_nothing(saving, folder):
    assert compiled(saved(Path("other"), SAVINGS[saving])) == compiled(saved(Path()))


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_changes_nothing(name, folder):
    assert compiled(saved(Path(name))) == compiled(saved(folder))


@pytest.mark.parametrize("name", FOLDERS)
@pytest.mark.parametrize("fault", ["absent", "SUM(a)", "a a"])
def test_a_refusal_quotes_its_line_in_any_folder(name, fault, folder):
    path = saved(Path(name), SAVINGS["crlf"], SOURCE.replace("SUM(a, __LINE__)", fault))
    with pytest.raises(camille.RefusedError) as refusal:
        compiled(path)
    error = refusal.value
    assert (Path(error.source.file), error.source.line) == (path, 6)
    assert error.quotation == f"return {fault};"


@pytest.mark.parametrize("name", ["card.c", "sum.h"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf_16_is_refused_by_name(name, encoding, folder):
    path = saved(Path())
    Path(name).write_text(Path(name).read_text("utf-8"), encoding)
    with pytest.raises(camille.RefusedError, match=rf"{name}:1: .*UTF-16.*save it as UTF-8"):
        compiled(path)


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
@pytest.mark.parametrize(
    "header",
    ["int~a;", "~~int a;", "#include~<a.h>", "#if 1~+ 1\n#endif", "~#if 1\n#endif", "#define~A"],
)
def test_a_no_break_space_is_refused_by_name(header, encoding, folder):
    path = saved(Path())
    text = f'/* voilà~! */ char *b = "~";\n{header}\n'
    Path("sum.h").write_text(text.replace("~", "\N{NO-BREAK SPACE}"), encoding)
    with pytest.raises(camille.RefusedError, match=r"sum\.h:2: .*stray no-break space"):
        compiled(path)


def test_the_environment_adds_no_folder_of_headers(folder, monkeypatch):
    path = saved(Path("elsewhere")).rename("card.c")
    monkeypatch.setenv("CPATH", "elsewhere")
    with pytest.raises(camille.RefusedError, match=r"sum\.h: No such file"):
        compiled(path)


def test_an_option_defines_a_macro_and_adds_a_folder(folder):
    path = saved(Path("elsewhere"), source='#include "sum.h"\nint f(void) { return SUM(A, B); }')
    module = compile_c("card", [path.rename("card.c")], [Path("elsewhere")], ["A=41", "B"])
    assert module.functions[0].code[0].value.value == 42


def test_a_wrong_macro_in_an_option_is_refused(folder):
    with pytest.raises(camille.RefusedError, match="in a -D option: macro names must be"):
        compile_c("card", [saved(Path())], [], ["1=2"])


def test_a_function_that_two_files_define_is_refused(folder):
    with pytest.raises(camille.RefusedError, match=r"b/card\.c:3: file is defined twice"):
        compile_c("card", [saved(Path("a")), saved(Path("b"))], [])


def test_what_is_unused_is_dropped_and_a_table_leaves_ram(folder):
    source = """
        static char unused[600], table[33] = {1}, small[32] = {1};
        static int never(void) { return unused[sizeof "text"]; }
        int f(int i) { return table[i] + small[i]; }
    """
    module = compiled(saved(Path(), source=source))
    assert [function.name for function in module.functions] == ["f"]
    kinds = {item.name: item.kind for item in module.objects}
    assert kinds == {"table": Kind.CONSTANT, "small": Kind.RAM}
