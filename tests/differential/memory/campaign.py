"""How each seed is tried."""

from tests.differential import campaign
from tests.differential.compare import TOO_LARGE
from tests.differential.memory.programs import generate


def try_seed(seed, with_bytecode=True):
    verdict = campaign.try_seed(seed, with_bytecode, generate)
    return TOO_LARGE if "bytes of stack" in verdict.detail else verdict


def shrink_seed(seed, verdict):
    return campaign.shrink_seed(seed, verdict, generate)
