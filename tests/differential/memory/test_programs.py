"""A few generated programs that cast, pool and keep pointers."""

import pytest

from tests.differential.memory.campaign import try_seed

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", range(2))
def test_generated_program_agrees_three_ways(seed):
    verdict = try_seed(seed, with_bytecode=False)
    assert not verdict.is_fault, f"{verdict.kind}\n{verdict.detail}"
