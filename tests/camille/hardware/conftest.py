import functools

import pytest

import camille
from tests.camille.commands import EXAMPLES, write

pytest.register_assert_rewrite("tests.firmware.services.fs.test_cases")


@functools.cache
def _counter():
    """The example, with two more exports."""
    source = f'#include "{EXAMPLES}/counter.c"\n'
    source += "void increment(void) { count++; }\nuint32_t value(void) { return count; }\n"
    return camille.build(write("more.c", source), name="counter")


@pytest.fixture
def counter_card(folder):
    """The file `card`, whose counter has a PIN and has counted once. Gives a copy."""
    with camille.Card.new("card") as card:
        card.load(_counter())
        card.call("counter.set_pin", b"1234")
        card.call("counter.increment")
        return card.copy()
