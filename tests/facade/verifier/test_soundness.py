"""What the verifier finds of a program holds in each run of it."""

import contextlib
import dataclasses
import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facade import text
from facade.core.types import Range
from facade.interpreter import TrapError
from facade.operations.arithmetic import COMPARISONS
from facade.security import verify
from facade.verifier.linear import Atom, Form, Knowledge
from tests.facade.audit import AuditedInterpreter
from tests.facade.verifier.programs import edge_value, random_program


def audit_program(seed):
    """Gives the number of states that were held against the findings."""
    module, rng = random_program(seed), random.Random(seed)
    audited = AuditedInterpreter(verify(module))
    for _ in range(12):
        integers = [edge_value(item.type, rng) for item in module.functions[0].parameters[1:]]
        with contextlib.suppress(TrapError):
            audited.call("f", [bytearray(rng.randbytes(rng.randrange(20))), *integers])
    return audited.states


@pytest.mark.slow
def test_random_programs_stay_within_the_findings():
    assert sum(map(audit_program, range(120))) > 15_000


_FACTORS = st.lists(st.integers(-3, 3), min_size=4, max_size=4)


@given(st.lists(st.tuples(st.sampled_from(["<", "<=", "==", "!=", ">"]), _FACTORS)), _FACTORS)
def test_a_range_covers_every_solution(tests, question):
    atoms, knowledge = [Atom(Range(-3, 4)) for _ in range(3)], Knowledge()

    def form(factors):
        return Form(factors[3], {a: c for a, c in zip(atoms, factors, strict=False) if c})

    def value(factors, point):
        return sum(c * x for c, x in zip(factors, (*point, 1), strict=True))

    points = list(itertools.product(range(-3, 5), repeat=3))
    for operator, factors in tests[:4]:
        knowledge.assume_test(operator, form(factors))
        points = [point for point in points if COMPARISONS[operator](value(factors, point), 0)]
    low, high = knowledge.range(form(question), 2)
    assert all(low <= value(question, point) <= high for point in points)
    assert not (points and knowledge.is_absurd)


_LOAD = """module "m"
export @f(p: ref) -> u8
    var b: u8
    b <- p load #2
    return b
end"""


@pytest.mark.parametrize(
    ("lie", "array", "complaint"),
    [({"checks": frozenset()}, b"ab", "was dropped"), ({"result": Range(0, 9)}, b"abc", "not in")],
)
def test_the_audit_notices_a_false_finding(lie, array, complaint):
    verified = verify(text.parse(_LOAD, "m"))
    load, *rest = verified.functions["f"].sites
    sites = (dataclasses.replace(load, **lie), *rest)
    verified.functions["f"] = dataclasses.replace(verified.functions["f"], sites=sites)
    with pytest.raises(AssertionError, match=complaint):
        AuditedInterpreter(verified).call("f", [bytearray(array)])
