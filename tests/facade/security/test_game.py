"""The model checker, against an evaluator that follows the definition of the μ-calculus."""

import os
import random

import pytest

from facade.core.errors import RefusedError
from facade.core.proof import Action
from facade.security.events import ANY, AnyOf, Atom, Event, Except, Name, may_match
from facade.security.formulas import (
    FALSE,
    TRUE,
    Fixpoint,
    Junction,
    Modality,
    Negation,
    Recursion,
    universal,
)
from facade.security.game import refute
from facade.security.model import INITIAL, Edge, Model

SCALE = int(os.environ.get("CAMILLE_TEST_SCALE", "1"))
EVENTS = [Event(Action.CALL, "m", name) for name in "abc"]
ATOMS = [Atom(Action.CALL, Name(member=name)) for name in "abc"]
PATTERNS = [*ATOMS, ANY, ANY, *map(Except, ATOMS), AnyOf(tuple(ATOMS[:2]))]


def random_model(chance):
    count = chance.randint(1, 6)
    return Model(
        [
            [
                Edge(chance.choice([None, *EVENTS]), chance.randrange(count))
                for _ in range(chance.randint(0, 3))
            ]
            for _ in range(count)
        ]
    )


def random_formula(chance, depth, variables=(), diamonds=False):
    def part(more=()):
        return random_formula(chance, depth - 1, (*variables, *more), diamonds)

    if depth == 0 or chance.random() < 0.08:
        leaves = [Recursion(name) for name in variables] * 3
        return chance.choice([TRUE, FALSE, *leaves])
    match chance.randrange(8 if diamonds else 7):
        case 0 | 1:
            return Junction(chance.random() < 0.6, (part(), part()))
        case 2 | 3:
            name = chance.choice("XYZ")
            return Fixpoint(chance.random() < 0.5, name, part([name]))
        case 7:
            return Negation(part())
    return Modality(not diamonds or chance.random() < 0.6, chance.choice(PATTERNS), part())


def silently(model, state):
    found = [state]
    for reached in found:
        silent = {edge.end for edge in model.edges[reached] if edge.event is None}
        found += sorted(silent - set(found))
    return found


def after(model, state, pattern):
    edges = (edge for near in silently(model, state) for edge in model.edges[near])
    return {edge.end for edge in edges if edge.event and may_match(pattern, edge.event)}


def states_where(model, formula, values):
    every = set(range(len(model.edges)))
    match formula:
        case Junction(is_and, parts):
            found = [states_where(model, part, values) for part in parts]
            return every.intersection(*found) if is_and else set().union(*found)
        case Negation(body):
            return every - states_where(model, body, values)
        case Modality(is_box, pattern, body):
            good, quantifier = states_where(model, body, values), all if is_box else any
            return {s for s in every if quantifier(t in good for t in after(model, s, pattern))}
        case Recursion(variable):
            return values[variable]
        case Fixpoint(is_greatest, variable, body):
            old, new = None, every if is_greatest else set()
            while new != old:
                old, new = new, states_where(model, body, values | {variable: new})
            return new


def is_path(model, path):
    state = INITIAL
    for edge in path:
        if not any(edge in model.edges[near] for near in silently(model, state)):
            return False
        state = edge.end
    return True


def test_it_agrees_with_the_definition():
    chance, verdicts = random.Random(7), []
    for _ in range(4000 * SCALE):
        model, formula = random_model(chance), random_formula(chance, chance.randint(2, 7))
        found = refute(model, universal(formula))
        assert (found is None) == (INITIAL in states_where(model, formula, {})), (model, formula)
        assert found is None or is_path(model, found.path)
        verdicts.append("holds" if found is None else found.repeats_from is None)
    assert min(verdicts.count(verdict) for verdict in ("holds", True, False)) > 100


def test_a_formula_that_is_accepted_survives_the_loss_of_paths():
    """This is why a yes about the model is one about the program."""
    chance, accepted = random.Random(8), 0
    for _ in range(4000 * SCALE):
        model, formula = random_model(chance), random_formula(chance, 4, diamonds=True)
        try:
            holds = refute(model, universal(formula)) is None
        except RefusedError:
            continue
        accepted += 1
        assert holds == (INITIAL in states_where(model, formula, {}))
        fewer = Model([[e for e in edges if chance.random() < 0.6] for edges in model.edges])
        assert not holds or INITIAL in states_where(fewer, formula, {})
    assert accepted > 500


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        (Modality(False, ANY, TRUE), "this asks that some event can happen"),
        (Negation(Modality(True, ANY, FALSE)), "this asks that some event can happen"),
        (Fixpoint(True, "X", Negation(Recursion("X"))), "X is negated inside its own fixpoint"),
        (Recursion("X"), "no mu or nu binds X"),
    ],
)
def test_refused(formula, cause):
    with pytest.raises(RefusedError, match=cause):
        universal(formula)
