"""What the tests share must not hide a fault that one of them plants."""

from unittest import mock

import camille
from facade.tools.optimiser import optimise
from tests.camille.commands import write


def test_work_is_done_once_unless_the_product_is_patched(folder, card):
    module = camille.build(write("f.c", "int f(int x) { return x + 77; }"))
    assert card.bind(module) is card.bind(camille.build("f.c"))
    assert card.bind(module) is not card.bind(module, bytecode=True)
    with mock.patch("camille.program.optimise", wraps=optimise) as spy:
        assert camille.build("f.c") == module
        assert card.bind(module) is not card.bind(module)
    spy.assert_called_once()


def test_another_header_is_another_program(folder, card):
    write("f.c", '#include "f.h"\nint f(void) { return NUMBER; }')
    for number in (1, 2):
        write("f.h", f"#define NUMBER {number}\n")
        card.load("f.c", replace=True)
        assert card.call("f.f").result == number


def test_another_source_is_another_program(folder, card):
    for number in (1, 2):
        card.load(write("f.c", f"int f(void) {{ return {number}; }}"), replace=True)
        assert card.call("f.f").result == number
