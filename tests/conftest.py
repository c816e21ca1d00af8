import contextlib
import gc

import pytest
from hypothesis import HealthCheck, settings

from tests.facade.tools.prover.strictness import forbid_fallback

pytest_plugins = ["tests.sharing"]
pytest.register_assert_rewrite("tests.camille.commands")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
forbid_fallback()
# Compiling makes millions of short-lived objects, and each full collection scans every test too.
gc.set_threshold(50_000, 20, 20)


@pytest.fixture
def folder(tmp_path):
    """An empty folder, which is the current one."""
    with contextlib.chdir(tmp_path):
        yield tmp_path
