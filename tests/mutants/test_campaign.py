"""A sample of the campaign: no mutant that escapes is accepted."""

import pytest

from tests.mutants.campaign import trials

_SAMPLE = [
    ("slots.facade", False),
    ("lifetimes.facade", True),
    ("linked.facade", False),
    ("copies.c", True),
]


@pytest.mark.slow
@pytest.mark.parametrize("source", _SAMPLE, ids=[name for name, _ in _SAMPLE])
def test_a_mutant_is_refused_or_does_not_escape(source):
    results = list(trials([source], most=1))
    assert [str(item) for item in results if item.has_escaped and not item.refusal] == []
    assert sum(item.has_escaped for item in results) >= 3, "the guard would not notice a fault"
