"""Builds a C text with and without the optimiser, and runs both."""

import functools
import tempfile
from pathlib import Path

import camille
from facade.core.model import Invoke, JumpIf, JumpList
from facade.interpreter import Interpreter, TrapError

PRELUDE = """#include <camille.h>
#include <string.h>
static uint8_t a[16] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3};
uint8_t put(uint8_t x) { a[x & 15] = x; return a[x >> 4]; }
#line 1
"""
_FOLDER = (
    tempfile.TemporaryDirectory()
)  # one for all, so that both builds share the front end's work


@functools.cache
def build(source, optimised=True):
    path = Path(_FOLDER.name, "program.c")
    path.write_text(PRELUDE + source)
    return camille.build(path, optimised=optimised)


def _outcomes(module, calls):
    interpreter = Interpreter(camille.verify(module), 8_000)
    found = []
    for arguments in calls:
        copies = [bytearray(x) if isinstance(x, bytes) else x for x in arguments]
        try:
            found.append(interpreter.call("f", copies))
        except TrapError as error:
            found.append((error.trap, error.source.line))
    return found, bytes(interpreter.debug_output)


def run(source, *calls):
    """Each call of `f` gives its result, or its trap and line, which optimising must not change."""
    expected = _outcomes(build(source, optimised=False), calls)
    assert _outcomes(build(source), calls) == expected
    return expected[0]


def code(source):
    return next(function.code for function in build(source).functions if function.name == "f")


def methods(source):
    return [statement.method for statement in code(source) if isinstance(statement, Invoke)]


def branches(source):
    return sum(isinstance(statement, JumpIf | JumpList) for statement in code(source))


def executed(source, *arguments):
    """The methods that one call of the optimised `f` invokes, in order."""
    trace = []

    def observe(_function, statement, _variables):
        trace.append(statement.method if isinstance(statement, Invoke) else "jump")

    Interpreter(camille.verify(build(source)), observer=observe).call("f", arguments)
    return trace
