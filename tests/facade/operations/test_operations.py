"""Each row of the table is whole, and says what is true."""

import random
from pathlib import Path

import pytest

from facade import operations
from facade.core.model import CARD, Invoke
from facade.core.types import Int, Range
from facade.operations import (
    COMMUTES,
    INTEGERS,
    MODULAR,
    PURE,
    TABLE,
    evaluate,
    interval,
    operation_of,
)
from facade.operations.traps import Check
from facade.verifier import verify
from tests.facade.case_files import read
from tests.facade.verifier.programs import edge_value

GIVING = [row for row in INTEGERS.values() if row.gives]


def names(rows):
    return [row.name for row in rows]


def samples(row):
    """Types, with operands that pass the row's checks."""
    rng = random.Random(row.name)
    for type in [*Int] * 40:
        operands = [edge_value(type, rng) for _ in range(1 + len(row.takes))]
        is_outside = Check.INDEX in row.checks and not 0 <= operands[0] < operands[1]
        if not is_outside and not (Check.DIVISOR in row.checks and operands[1] == 0):
            yield type, operands, rng


def test_no_row_hides_another():
    assert sum(map(len, operations.OPERATIONS.values())) == len(TABLE)


def test_just_the_plain_accesses_have_a_volatile_form():
    spelled = (Invoke.spelled(None, CARD, f"volatile_{row.name}", (), None) for row in TABLE)
    assert tuple(invoke.method for invoke in spelled if invoke.is_volatile) == operations.ACCESSES


def test_a_pure_operation_touches_nothing():
    pure = [row for row in TABLE if PURE in row.traits]
    assert names(r for r in pure if r.does or (r.reads, r.writes) != (None, None)) == []


@pytest.mark.parametrize("row", GIVING, ids=names(GIVING))
def test_the_interval_holds_each_result(row):
    for type, operands, rng in samples(row):
        ranges = [Range.hull(x, rng.choice([x, edge_value(type, rng)])) for x in operands]
        low, high = interval(row.name, type, *ranges)
        assert (evaluate(row.name, type, *operands) - low) % (1 << type.bits) <= high - low


@pytest.mark.parametrize("name", operations.names(COMMUTES))
def test_commutes(name):
    for type, (a, b), _ in samples(INTEGERS[name]):
        assert evaluate(name, type, a, b) == evaluate(name, type, b, a)


@pytest.mark.parametrize("name", operations.names(MODULAR))
def test_low_bits_need_only_low_bits(name):
    for type, (a, *others), _ in samples(INTEGERS[name]):
        assert (
            evaluate(name, type, a, *others) - evaluate(name, type, a % 128, *others)
        ) % 128 == 0


def test_the_verifier_leaves_only_the_checks_of_the_row():
    paths = Path(__file__).parents[1].glob("verifier/cases/accepted/*.facade")
    left = {
        (operation_of(site.statement, function.scope), check)
        for path in paths
        for function in verify(read(path)).functions.values()
        for site in function.sites
        for check in site.checks
        if isinstance(site.statement, Invoke)
    }
    assert {check for _, check in left} == set(Check)
    assert [(row.name, check) for row, check in left if check not in row.checks] == []
