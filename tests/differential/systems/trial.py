"""Generates a system of modules, and holds a card that has loaded it against the interpreter."""

import random
import re

import camille
from camille.timing.commands import command_bounds
from facade.core.errors import RefusedError
from facade.interpreter.linker import link
from facade.linking.checks import check_links
from facade.linking.peers import Peer, Peers
from facade.operations.traps import Trap
from facade.security import verify
from facade.tools.prover import prove
from tests.differential.guarded import require_within
from tests.differential.systems.bodies import Body
from tests.differential.systems.mutants import mutant
from tests.differential.systems.plan import SELECTORS, plan_module
from tests.facade.audit import AuditedInterpreter
from tests.facade.systems import RESET, Command, interpret, modules_in

_COMMANDS = 30
_LIMITS_OF_A_CARD = {trap.value for trap in (Trap.STACK, Trap.PAGES, Trap.TIME, Trap.COUNT)}


def generate(seed):
    """The text of two or three modules, and commands for them."""
    rng, plans, peers, texts = random.Random(seed), [], [], []
    bytecode = rng.choice([0, 0, 0.4])
    kinds = rng.choice([["ram"], ["persistent"], ["ram", "persistent"]])
    for name in "abc"[: rng.randint(2, 3)]:
        uses = plans[: rng.choice([1, 2, 2])]
        plan = _with_overrides(rng, plan_module(rng, name, uses, kinds), peers)
        plans.append(plan)
        peers.append(_declarations(plan))

        def body_of(routine, plan=plan):
            return Body(rng, plan, routine, Peers(peers)).lines(rng.random() < bytecode)

        texts.append(plan.text(body_of))
    commands, extension = [], plans[-1].name
    for _ in range(_COMMANDS):
        extension = extension if rng.random() < 0.7 else rng.choice(plans).name
        call = Command(extension, f"run{rng.randrange(2)}", (rng.randrange(1 << 16),))
        commands.append(call if rng.random() < 0.95 else RESET)
    return "\n".join(texts), commands


def _declarations(plan):
    (module,) = modules_in(plan.text(lambda routine: [routine.heading()]), "plan")
    return Peer.of(module)


def _with_overrides(rng, plan, peers):
    """Some of those that the policies allow."""
    wishes = [item.method(s) for item in plan.classes for s in SELECTORS if item.parent]
    plan.routines += [method for method in wishes if rng.random() < 0.3]
    while True:
        peer = _declarations(plan)
        try:
            check_links(peer, Peers([*peers, peer]))
        except RefusedError as error:
            (name,) = (item.name for item in peer.module.functions if item.source == error.source)
            plan.routines = [routine for routine in plan.routines if routine.name != name]
        else:
            return plan


def run_on_card(card, command, bounds=None):
    """What the command gives, in the words of a case file."""
    if command == RESET:
        card.reset()
        return ""
    call = card.call(f"{command.extension}.{command.function}", *command.arguments)
    if bounds:
        require_within(bounds[command.extension][command.function], call.cycles, command)
    if call.trap:
        return call.trap.kind.value
    return "" if call.result is None else str(call.result)


def try_mutant(seed):
    """It is refused, or else the card runs it as the interpreter does. Tells whether it ran."""
    modules, commands = mutant(seed)
    try:
        link(map(verify, modules))
    except RefusedError:
        return False
    return bool(compare(modules, commands))


def built(text):
    return modules_in(text, "system.facade", prove)


def _load(card, modules):
    """Gives those for which there is room, and the bounds of each."""
    bounds = {}
    for module in modules:
        try:
            card.load(extension := card.bind(module))
        except RefusedError as error:
            if not re.search(r"needs \d+ bytes", str(error)):
                raise
            break
        bounds[module.name] = command_bounds(extension, card.directory().registry)
    return modules[: len(bounds)], bounds


def compare(modules, commands):
    """Gives each outcome that was compared. A card's own limit is a trap that changes nothing."""
    with camille.Card.new() as card:
        modules, bounds = _load(card, modules)
        loaded = [verify(module) for module in modules]
        if not loaded:
            return []
        audited, outcomes = AuditedInterpreter(loaded[-1], others=loaded[:-1]), []
        names = {RESET.extension, *(item.module.name for item in loaded)}
        for number, command in enumerate(commands):
            if command.extension not in names:
                continue
            if (found := run_on_card(card, command, bounds)) in _LIMITS_OF_A_CARD:
                audited.interpreter.reset()
                continue
            expected = interpret(audited, command)
            assert found == expected, f"command {number}, {command}: {found}, not {expected}"
            outcomes.append(found)
    return outcomes
