"""How each seed is tried."""

from tests.differential.compare import compare
from tests.differential.programs import generate
from tests.differential.shrink import shrink

_LEVELS = ("-Os", "-O2", "-O1")


def options(seed):
    """One program in ten goes to the back end unoptimised, which gives it other shapes, and one
    is bound with every check."""
    level = _LEVELS[seed % len(_LEVELS)]
    return {"level": level, "optimised": seed % 10 != 9, "cautious": seed % 10 == 4}


def try_seed(seed, with_bytecode=True, generate=generate):
    return compare(generate(seed), with_bytecode=with_bytecode, **options(seed))


def shrink_seed(seed, verdict, generate=generate):
    chosen = options(seed) | {"with_peer": "peer" in verdict.kind}
    return shrink(generate(seed), lambda source: compare(source, **chosen) == verdict)
