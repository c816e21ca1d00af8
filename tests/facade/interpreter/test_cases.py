"""Each file in cases/ is a system of modules, with commands and what they give."""

from pathlib import Path

import pytest

from facade.verifier import verify
from tests.facade.audit import AuditedInterpreter
from tests.facade.systems import interpret, read_commands, read_modules

pytestmark = pytest.mark.quick

CASES = sorted(Path(__file__).with_name("cases").glob("*.facade"))
FULL_CARD = Path(__file__).with_name("three_free_pages.facade")


@pytest.mark.parametrize("path", [*CASES, FULL_CARD], ids=lambda path: path.stem)
def test_case(path):
    *others, last = map(verify, read_modules(path))
    audited = AuditedInterpreter(last, others=others, free_pages=3 if path == FULL_CARD else 64)
    commands = read_commands(path)
    assert commands
    assert [(command, interpret(audited, command)) for command, _ in commands] == commands
