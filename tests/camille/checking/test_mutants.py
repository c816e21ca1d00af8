"""Each rule catches what it claims to, and no rule is idle."""

import pytest

from avr_backend.annotate import annotate
from avr_backend.check.checker import check
from avr_backend.check.faults import Rule
from tests.camille.checking import campaign
from tests.camille.checking.images import Mutant, subject
from tests.camille.checking.mutants import MUTANTS, PLAIN


@pytest.mark.parametrize(
    ("rule", "source", "routine", "change"), MUTANTS, ids=[row[3].__name__ for row in MUTANTS]
)
def test_one_rule_alone_catches(rule, source, routine, change):
    mutant = Mutant(subject(*source), routine)
    assert mutant.submission.verdict().faults == []
    change(mutant)
    faults = mutant.submission.verdict().faults
    assert {fault.rule for fault in faults} == {rule}, faults


def test_every_rule_has_a_mutant_of_its_own():
    assert {rule for rule, *_ in MUTANTS} == set(Rule)


@pytest.mark.parametrize(
    ("lie", "rule"),
    [
        (lambda state: state._replace(written=state.written | 1 << 40 | 8), Rule.ANNOTATION),
        (lambda state: state._replace(intact=state.intact | 1), Rule.ANNOTATION),
        (lambda state: state._replace(frame=state.depth + 1), Rule.ANNOTATION),
        (lambda state: state._replace(slots=state.slots | 1 << 60), Rule.ANNOTATION),
        (lambda state: state._replace(saved=state.saved | {(20, 3)}), Rule.ANNOTATION),
        (lambda state: state._replace(depth=state.depth + 1), Rule.BALANCE),
        (lambda state: state._replace(written=0), Rule.REGISTER),
    ],
)
def test_no_annotation_is_believed(lie, rule):
    program = subject(*PLAIN).submission.program()
    annotations = annotate(program)
    assert len(annotations) >= 2
    for label, state in annotations.items():
        faults = check(program, annotations | {label: lie(state)}).faults
        assert rule in {fault.rule for fault in faults}


def test_random_mutants_are_refused_or_keep_to_what_is_claimed():
    tally = campaign.run(campaign.SMALL, 300)
    assert tally.faults == []
    assert tally.survivors[campaign.KEPT_TO_IT] >= 50
    assert sum(tally.misbehaved.values()) >= 30, "the emulator would not notice a fault"
