"""FAÇADE texts and policies, with what editors and web pages leave in them."""

from pathlib import Path

import pytest

import camille
from camille.security.policy_files import read_policy

TEXT = 'module "a"\nexport @f() -> u8\n    return #1\nend\n'
POLICY = "never send debug\nat most 500 cycles\n"
NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"
HARMLESS = {
    "form feeds": lambda text: "\f" + text.replace("\n", "\f\n").replace(" ", " \f"),
    "ctrl-z": lambda text: text + "\x1a",
    "ctrl-z on the last line": lambda text: text.rstrip() + "\x1a\r\n",
}


def module_from(text, encoding="utf-8"):
    Path("a.facade").write_text(text, encoding)
    return camille.build("a.facade")


def demands_from(text, encoding="utf-8"):
    Path("a.policy").write_text(text, encoding)
    return [(clause.text, clause.source) for clause in read_policy("a.policy").clauses]


EACH_FORM = pytest.mark.parametrize(
    ("read", "text"), [(module_from, TEXT), (demands_from, POLICY)], ids=["text", "policy"]
)


@EACH_FORM
@pytest.mark.parametrize("change", HARMLESS.values(), ids=HARMLESS)
def test_it_is_white_space(read, text, change, folder):
    assert read(change(text)) == read(text)


@EACH_FORM
def test_utf_16_is_refused_by_name(read, text, folder):
    with pytest.raises(camille.RefusedError, match=r"a\.\w+:1: .*UTF-16.*save it as UTF-8"):
        read(text, "utf-16")


@EACH_FORM
def test_a_no_break_space_in_latin_1_is_refused_by_name(read, text, folder):
    with pytest.raises(camille.RefusedError, match=r"a\.\w+:1: .*no-break space"):
        read(text.replace(" ", NO_BREAK_SPACE), "latin-1")


def test_a_no_break_space_in_a_text_is_refused_by_name(folder):
    with pytest.raises(camille.RefusedError, match=r"a\.facade:3: .*stray no-break space"):
        module_from(TEXT.replace("    ", NO_BREAK_SPACE))


def test_a_no_break_space_parts_the_words_of_a_policy(folder):
    """Cards hold policies that have them."""
    assert demands_from(POLICY.replace(" ", NO_BREAK_SPACE)) == demands_from(POLICY)
