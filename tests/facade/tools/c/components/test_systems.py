"""Each folder holds extensions, which load in the order of their names after a digit.

Each `test_` export checks its own results, and gives the line of the first that is wrong, or 0. One
with a `// traps:` comment on its first line gives that trap.
"""

import functools
import re
from pathlib import Path

import pytest

import camille
from facade.interpreter import Interpreter, TrapError

HERE = Path(__file__).parent
SYSTEMS = sorted({path.parent.name for path in HERE.glob("*/[0-9]_*.c")})
BUILDS = {"plain": {"optimised": False}, "optimised": {}}
TEST = re.compile(r"^int (test_\w+)\(void\)(?: // traps: (.*))?$", re.MULTILINE)


def sources(system):
    return {path.stem[2:]: path for path in sorted((HERE / system).glob("*.c"))}


@functools.cache
def built(system, build):
    return [
        camille.build(path, name=name, include=[HERE], **BUILDS[build])
        for name, path in sources(system).items()
    ]


def expected(system):
    return {
        (name, function): trap or 0
        for name, path in sources(system).items()
        for function, trap in TEST.findall(path.read_text())
    }


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("system", SYSTEMS)
class TestSystem:
    def test_on_the_interpreter(self, system, build):
        *others, last = map(camille.verify, built(system, build))
        interpreter = Interpreter(last, others=others)

        def outcome(extension, function):
            try:
                return interpreter.call(function, extension=extension)
            except TrapError as error:
                return error.trap.value

        assert {test: outcome(*test) for test in expected(system)} == expected(system) != {}

    def test_on_the_card(self, system, build, card):
        for module in built(system, build):
            card.load(module)

        def outcome(extension, function):
            called = card.call(f"{extension}.{function}")
            return called.trap.kind.value if called.trap else called.result

        assert {test: outcome(*test) for test in expected(system)} == expected(system)
