"""Every trace that is really run is a path of the model. CAMILLE_TRACES asks for more seeds."""

import dataclasses
import os
import random
import re
from collections import Counter
from pathlib import Path

import pytest

import camille
from facade.core.errors import RefusedError
from facade.core.model import APDU_SIZE, Const, Invoke, Role
from facade.core.proof import Action
from facade.core.types import DATA, Int
from facade.security import verify
from facade.tools.c import compile_c
from facade.tools.optimiser import optimise
from facade.tools.prover import certify, prove
from firmware import INCLUDE_FOLDER
from tests.camille.commands import EXAMPLES
from tests.differential import programs
from tests.differential.systems import trial
from tests.facade.interpreter.test_cases import CASES
from tests.facade.security.traces import Tracer, assert_is_path, with_random_secrets
from tests.facade.systems import RESET, modules_in, read_commands
from tests.fuzz.mutations import with_other_certificate

SEEDS = range(int(os.environ.get("CAMILLE_TRACES", "2")))
POLICIES = EXAMPLES / "policies"
_STATEMENTS = 30_000


def recertified(module, rng):
    functions = tuple(dataclasses.replace(item, behaviour=None) for item in module.functions)
    marked = with_random_secrets(dataclasses.replace(module, functions=functions), rng)
    return certify(verify(marked))


def tracer_of(modules):
    *others, last = map(verify, modules)
    return Tracer(last, _STATEMENTS, others=others)


def apdu(command):
    header, data = command[:4], command[5:]
    return bytearray((b"\0\1\0\0" + header + bytes([len(data)]) + data).ljust(APDU_SIZE, b"\0"))


def run_at_random(tracer, rng, rounds):
    """Its own constants make likely arguments, and likely instructions."""
    module, actions = tracer.verified.module, Counter()
    invokes = (s for f in module.functions for s in f.code if isinstance(s, Invoke))
    numbers = [0, 1, 4, *{o.value for s in invokes for o in s.operands if isinstance(o, Const)}]

    def argument(function, type):
        if isinstance(type, Int):
            return type.wrap(rng.choice(numbers))
        if function.role.is_exported:
            return bytearray(rng.choice([4, 16, 16]))
        header = [rng.choice([0, 0x80]), rng.choice(numbers) % 256, rng.randrange(2), 0, 0]
        return apdu(bytes(header) + bytes(rng.choice([0, 4, 4, 8])))

    started = [f for f in module.functions if f.role not in (Role.PRIVATE, Role.METHOD)]
    plain = [f for f in started if all(t == DATA or isinstance(t, Int) for t in f.type.parameters)]
    for function in rng.choices(plain, k=rounds):
        arguments = [argument(function, type) for type in function.type.parameters]
        actions.update(event.action for event in tracer.follow(function.name, arguments))
    return actions


def run_system(tracer, commands):
    actions = Counter()
    for command in commands:
        if command == RESET:
            tracer.reset()
        else:
            trace = tracer.follow(command.function, command.arguments, command.extension)
            actions.update(event.action for event in trace)
    return actions


@pytest.mark.parametrize("name", ["crc32", "challenge", "counter", "purse"])
def test_example(name):
    rng = random.Random(name)
    tracer = tracer_of([recertified(camille.build(EXAMPLES / f"{name}.c"), rng)])
    assert run_at_random(tracer, rng, 60)[Action.RETURN] > 10


@pytest.fixture(scope="module")
def purses():
    issuer = camille.build(POLICIES / "issuer.facade")
    return [issuer, camille.build(POLICIES / "parking.c")]


def use_purse(tracer):
    tracer.follow("set_pin", [bytearray(4)], "issuer")
    tracer.follow("credit", [9])
    commands = ["8052010004", "002000000400000000", "8052010004", "8052FF0004", "80EE0000"]
    return [tracer.follow("camille_process", [apdu(bytes.fromhex(item))]) for item in commands]


def test_a_trace_has_what_happened(purses):
    denied, _, debited, _, _ = use_purse(tracer_of(purses))
    assert "return issuer.is_verified == 0" in map(str, denied)
    events = [str(event) for event in debited if event.action in (Action.READ, Action.WRITE)]
    assert events == ["write parking.balance", "write parking.debits", *["read parking.key"] * 64]


def test_a_trace_that_is_no_path_is_noticed(purses):
    tracer = tracer_of(purses)
    denied, _, debited, _, _ = use_purse(tracer)
    place = [str(event) for event in debited].index("return issuer.is_verified == 1")
    with pytest.raises(AssertionError, match="no `write parking"):
        assert_is_path(tracer.model, [*denied[: place + 1], *debited[place + 1 :]])


def test_a_lying_certificate_is_refused_or_still_true(purses):
    rng, verdicts = random.Random(0), Counter()
    for _ in range(30 * len(SEEDS)):
        try:
            tracer = tracer_of([purses[0], with_other_certificate(purses[1], rng)])
        except RefusedError:
            verdicts["refused"] += 1
        else:
            verdicts["true"] += bool(use_purse(tracer))
    assert verdicts["refused"] >= 20 and verdicts["true"] >= 3, verdicts


def test_the_file_system():
    """On the commands of its cases, whatever state each finds."""
    rng = random.Random(0)
    modules = [recertified(camille.build(item), rng) for item in ("fs", EXAMPLES / "badge.c")]
    assert run_at_random(tracer_of(modules), rng, 20)[Action.RETURN] > 10
    tracer = tracer_of(modules[:1])
    cases = Path(__file__).parents[2] / "firmware" / "services" / "fs" / "iso7816.txt"
    lines = re.findall(r"^ *((?:[0-9A-F]{2} ?){4,})", cases.read_text(), re.MULTILINE)
    actions = Counter()
    for line in lines[: 60 * len(SEEDS)]:
        trace = tracer.follow("camille_process", [apdu(bytes.fromhex(line)[:260])])
        actions.update(event.action for event in trace)
    actions += run_at_random(tracer, rng, 30 * len(SEEDS))
    assert min(actions[action] for action in (Action.READ, Action.WRITE, Action.CHANGE)) > 10


@pytest.mark.parametrize("seed", SEEDS)
def test_random_c(seed, tmp_path):
    """Secrets are marked before the optimiser runs."""
    rng, path = random.Random(seed), tmp_path / "program.c"
    path.write_text(programs.generate(seed))
    module = with_random_secrets(compile_c("program", [path], [INCLUDE_FOLDER]), rng)
    tracer = tracer_of([certify(verify(prove(optimise(module))))])
    assert run_at_random(tracer, rng, 3)[Action.SEND] >= 3


@pytest.mark.parametrize("seed", SEEDS)
def test_random_system(seed):
    rng, (text, commands) = random.Random(seed), trial.generate(seed)
    modules = modules_in(text, "system.facade", lambda module: recertified(prove(module), rng))
    assert run_system(tracer_of(modules), commands)[Action.RECEIVE] > 20


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_case_of_the_interpreter(path):
    rng = random.Random(path.stem)
    modules = modules_in(path.read_text(), path.name, lambda module: recertified(module, rng))
    assert run_system(tracer_of(modules), (command for command, _ in read_commands(path)))
