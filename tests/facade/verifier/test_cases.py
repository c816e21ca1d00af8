"""Each file in cases/ says, in comments, what the verifier must make of it.

// refused: CAUSE      on the line that is blamed, or above `module` if none is
// checks: start, end  the run-time checks left on this line; other lines have none
// unreachable         no run gets to this line
"""

from pathlib import Path

import pytest

import facade.verifier
from facade import validation
from facade.core.errors import RefusedError
from facade.flow import counted
from facade.security import certificates, verification, verify
from tests.facade.case_files import name_of, read, remarks, rules_without_case
from tests.facade.verifier.built_cases import BUILT_CASES

pytestmark = pytest.mark.quick

CASES = sorted(Path(__file__).with_name("cases").glob("*/*.facade"))
ACCEPTED = [path for path in CASES if path.parent.name == "accepted"]
REFUSED = [path for path in CASES if path not in ACCEPTED]


def refusal_of(module):
    with pytest.raises(RefusedError) as caught:
        verify(module)
    return caught.value


@pytest.mark.parametrize("path", REFUSED, ids=name_of)
def test_refused(path):
    ((line, cause),) = remarks(path, "refused").items()
    assert str(refusal_of(read(path))) == (cause if line == 1 else f"{path.name}:{line}: {cause}")


@pytest.mark.parametrize(("message", "module"), BUILT_CASES, ids=[m for m, _ in BUILT_CASES])
def test_refused_as_built(message, module):
    assert str(refusal_of(module)) == message


@pytest.mark.parametrize("path", ACCEPTED, ids=name_of)
def test_accepted(path):
    verified = verify(read(path))
    sites = [site for function in verified.functions.values() for site in function.sites]
    left = {s.statement.source.line: {c.value for c in s.checks} for s in sites if s.checks}
    stated = remarks(path, "checks")
    assert left == {line: set(names.split(", ")) for line, names in stated.items()}
    lines = {s.source.line for function in verified.module.functions for s in function.code}
    reached = {site.statement.source.line for site in sites}
    assert lines - reached == set(remarks(path, "unreachable"))


def test_every_rule_has_a_case():
    modules = [*map(read, REFUSED), *(module for _, module in BUILT_CASES)]
    refusals = map(refusal_of, modules)
    others = certificates, verification, counted, validation
    assert rules_without_case(facade.verifier, refusals, *others) == set()
