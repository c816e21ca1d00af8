"""How each seed is tried."""

from random import Random

from tests.differential import campaign
from tests.differential.compare import TOO_LARGE, PassedOver, compare, is_shortage
from tests.differential.shrink import shrink
from tests.differential.structs.programs import MESSAGE_LENGTH, generate, may_trap

_CALLS = tuple(
    (seed, Random(seed).randbytes(MESSAGE_LENGTH)) for seed in (0x1234, 0xC0A7, 0x00FF, 0x7B02)
)
_RETURNS_LOCAL = PassedOver("passed over: refused, since it is sure to return a local")


def _compare(source, seed, **options):
    """Bytecode costs two more builds, so one program in eight has it."""
    chosen = campaign.options(seed) | {"with_bytecode": seed % 8 == 0} | options
    verdict = compare(source, calls=_CALLS, may_trap=may_trap(seed), **chosen)
    if may_trap(seed) and "returns the address of a local" in verdict.detail:
        return _RETURNS_LOCAL
    return TOO_LARGE if is_shortage(verdict.detail) else verdict


def try_seed(seed):
    return _compare(generate(seed), seed)


def shrink_seed(seed, verdict):
    with_peer = "peer" in verdict.kind
    return shrink(generate(seed), lambda text: _compare(text, seed, with_peer=with_peer) == verdict)
