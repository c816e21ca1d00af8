import pytest
from hypothesis import HealthCheck, settings

import camille

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture
def card():
    """An empty card in memory."""
    with camille.Card.new() as card:
        yield card
