"""A few generated programs that are dense in structs, stored pointers and callbacks."""

import pytest

from tests.differential import compare
from tests.differential.compare import AGREED, TRAPPED
from tests.differential.structs.campaign import try_seed
from tests.differential.structs.programs import generate

_NULL_ON_LINE_4 = """\
static int number, *pointers[2] = {&number};
unsigned long bench(unsigned seed) {
    number++;
    return *pointers[seed & 1];
}
"""


@pytest.mark.parametrize(("seed", "kind"), [(1, AGREED), (3, AGREED), (5, TRAPPED)])
def test_generated_program_agrees(seed, kind):
    verdict = try_seed(seed)
    assert verdict.kind == kind, verdict.detail


def test_a_seed_names_one_program():
    assert generate(5) == generate(5) != generate(6)


def test_a_trap_is_a_fault_unless_the_program_may_trap():
    assert compare.compare(_NULL_ON_LINE_4).kind == "the reference traps"


def test_a_trap_on_another_line_is_seen(monkeypatch, tmp_path):
    path = tmp_path / "program.c"
    path.write_text("\n" + _NULL_ON_LINE_4)
    moved = compare.compile_c("program", [path], [])
    monkeypatch.setattr(compare, "optimise", lambda module, fully: moved)
    verdict = compare.compare(_NULL_ON_LINE_4, may_trap=True)
    assert verdict.kind == "the optimised module disagrees"
    assert "program.c:5" in verdict.detail and "program.c:4" in verdict.detail
