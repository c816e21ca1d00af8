"""The optimiser keeps each result and each trap of small functions, and so does the card."""

import itertools
from random import Random

import pytest

from facade import text
from facade.interpreter import Interpreter
from facade.operations.traps import Trap
from facade.tools.optimiser import optimise
from facade.tools.prover import prove
from tests.differential.compare import unproved
from tests.differential.effort import SCALE
from tests.differential.guarded import Guarded, interpret
from tests.differential.snippets import SIZE, snippet

pytestmark = pytest.mark.slow

_MOST_STATEMENTS = 3000
_EDGES = (0, 1, 2, 3, 7, 0x7F, 0x80, 0xFF, 0x100, 0x7FFF, 0x8000, 0xFFFF, 0x80000000, 0xFFFFFFFF)
_BATCH = 10


def arguments(seed):
    random = Random(seed)
    pairs = [(random.getrandbits(32), random.getrandbits(32)) for _ in range(3)]
    return pairs + [(random.choice(_EDGES), random.choice(_EDGES)) for _ in range(7)]


def outcomes(module, pairs, most_statements):
    """Up to the first call that does not end. Of two traps in a loop, either may come first."""
    interpreter, found = Interpreter(unproved(module), most_statements), []
    for pair in pairs:
        result, statics = interpret(interpreter, "f", *pair), bytearray(SIZE)
        if result is Trap.TIME:
            break
        interpreter.call("show", [statics])
        found.append(("a trap" if isinstance(result, Trap) else result, statics))
    return found


def check_snippet(seed, on_card):
    module = text.parse(snippet(seed), "snippet.facade")
    expected = outcomes(module, arguments(seed), _MOST_STATEMENTS)
    pairs, optimised = arguments(seed)[: len(expected)], optimise(module)
    assert outcomes(optimised, pairs, 10 * _MOST_STATEMENTS) == expected
    versions = map(prove, (module, optimised)) if on_card else ()
    for version, bytecode in itertools.product(versions, (False, True)):
        loaded = Guarded(version, bytecode)
        for pair in pairs:
            loaded.check("f", *pair)
        loaded.check("show", bytes(SIZE))


@pytest.mark.parametrize("batch", range(4 * SCALE))
def test_snippets(batch):
    for seed in range(batch * _BATCH, (batch + 1) * _BATCH):
        try:
            check_snippet(seed, on_card=seed % 4 == 0)
        except Exception as error:
            error.add_note(f"snippet {seed}:\n{snippet(seed)}")
            raise
