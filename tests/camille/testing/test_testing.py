"""The fixtures, as another project gets them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.camille.commands import EXAMPLES, write

pytestmark = pytest.mark.usefixtures("folder")

FAULTY = """#include <camille.h>
CAMILLE_DEFAULT_APPLICATION;
static uint8_t share(uint8_t among) { return 100 / among; }
uint16_t camille_process(struct camille_apdu *apdu) {
    camille_print("sharing");
    return 0x9000 + share(apdu->p1);
}
"""


def run_pytest(path):
    """With our plugin and no other."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "camille.testing", path]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, env=environment, capture_output=True, text=True).stdout


def test_a_project_that_uses_no_card_imports_nothing_more():
    ours = "('camille', 'facade', 'emulator', 'firmware', 'avr_backend', 'typer', 'cffi')"
    test = f"""import sys
def test_it():
    assert {{name for name in sys.modules if name.startswith({ours})}} == {{"camille", "camille.testing"}}
"""  # noqa: E501
    assert "1 passed" in run_pytest(write("test_other.py", test))


def test_a_failure_shows_the_debug_output_and_the_trap():
    write("project/faulty.c", FAULTY)
    test = "def test_it(new_card):\n    assert new_card('faulty.c').transmit('00000000').sw == 0\n"
    output = run_pytest(write("project/test_faulty.py", test))
    assert "1 failed" in output
    assert "debug: sharing\n" in output
    assert "trap: division by zero at faulty.c:3\n    called from faulty.c:6\n" in output


def test_each_card_is_a_fresh_one(new_card):
    first = new_card(EXAMPLES / "counter.c", "lfsr")
    first.delete("counter")
    second = new_card(EXAMPLES / "counter.c", "lfsr")
    assert [item.name for item in second.directory().extensions] == ["counter", "lfsr"]


def test_a_program_that_has_changed_is_built_again(new_card):
    for number in (1, 2):
        path = Path.cwd() / write("f.c", f"int f(void) {{ return {number}; }}")
        assert new_card(path).call("f.f").result == number
