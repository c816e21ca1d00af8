import os

import pytest

import camille
from tests.differential.systems.trial import built, compare, generate, run_on_card, try_mutant
from tests.facade.case_files import name_of
from tests.facade.interpreter.test_cases import CASES
from tests.facade.linking.test_cases import ACCEPTED, REFUSED, message_in
from tests.facade.systems import read_commands, read_modules


def card_with(path, bytecode=False):
    card = camille.Card.new()
    for module in read_modules(path):
        card.load(module, bytecode=bytecode)
    return card


@pytest.mark.slow
def test_generated_system():
    """It has a persistent instance at a constant address, which no access to RAM may state."""
    text, commands = generate(11130)
    outcomes = compare(built(text), commands)
    assert sum(outcome.isdigit() for outcome in outcomes) >= 5


@pytest.mark.slow
def test_mutants():
    """SYSTEM_MUTANTS asks for more."""
    count, ran = int(os.environ.get("SYSTEM_MUTANTS", "90")), 0
    for seed in range(count):
        print(f"seed {seed}")
        ran += try_mutant(seed)
    assert ran > count // 30


@pytest.mark.parametrize("bytecode", [False, True], ids=["native", "bytecode"])
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_case_of_the_interpreter(path, bytecode):
    card, commands = card_with(path, bytecode), read_commands(path)
    assert [(command, run_on_card(card, command)) for command, _ in commands] == commands


@pytest.mark.parametrize("path", REFUSED, ids=name_of)
def test_the_loader_refuses_what_linking_does(path):
    with pytest.raises(camille.RefusedError) as caught:
        card_with(path)
    assert str(caught.value) == message_in(path)


@pytest.mark.parametrize("path", ACCEPTED, ids=name_of)
def test_the_loader_accepts_what_linking_does(path):
    names = [module.name for module in read_modules(path)]
    assert sorted(card_with(path).directory().registry) == sorted(names)
