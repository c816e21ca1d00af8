import shutil

import pytest

from tests.manual.pages import PAGES, ROOT, Block, blocks_of
from tests.manual.reader import Reader, is_shown

pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)])
def test_the_examples_do_what_the_page_says(page):
    shutil.copytree(ROOT / "examples", "examples")
    Reader(blocks_of(page)).follow()


def test_few_blocks_are_not_run():
    assert sum(block.language == "sh" for page in PAGES for block in blocks_of(page)) <= 4


@pytest.mark.parametrize(
    "block",
    [
        Block("console", "$ echo one\ntwo\n"),
        Block("console", "$ false\n"),
        Block("console", "$ true    # refused\n"),
        Block("c", "int nameless;\n"),
        Block("c", "/* From examples/crc32.c */\nint absent;\n"),
        Block("python", "assert 1 + 1 == 3\n"),
        Block("sh", "camille new card\n"),
        Block("", "camille new card\n"),
    ],
)
def test_a_false_example_fails(block):
    with pytest.raises(AssertionError):
        Reader([block]).follow()


def test_only_measured_figures_may_differ():
    output = "first\n< 9000  done  (1100 cycles)\nlast\n"
    assert is_shown(["< 9000 done (1000 cycles)", "l…"], output)
    assert not is_shown(["< 9000 done (800 cycles)"], output)
    assert not is_shown(["< 9001 done (1100 cycles)"], output)
    assert not is_shown(["last", "first"], output)
