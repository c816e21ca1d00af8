"""How hard the property tests of the components and of the back end try."""

import os

import hypothesis

SCALE = int(os.environ.get("CAMILLE_TEST_SCALE", "1"))


def examples(count):
    """An example is a whole module, and a failure names its function, so nothing is shrunk."""
    return hypothesis.settings(
        max_examples=count * SCALE,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
