"""The attempts to break the promise, bound as bytecode. Each ends as it does in native code."""

import re

import pytest

import camille
from avr_backend.checker.facts import Facts
from camille import RefusedError, ViolationError
from camille.generator.extension import bind_module
from emulator import CLOCK_HZ
from facade import text
from facade.verifier.linear import Knowledge
from firmware import abi
from tests.facade.case_files import name_of, read, remarks
from tests.promise import test_from_c, test_from_modules
from tests.promise.guarded_card import GuardedCard
from tests.promise.test_from_modules import TRAPPED, arguments_of


@pytest.fixture(scope="module")
def guarded():
    return GuardedCard()


@pytest.mark.parametrize("path", sorted(test_from_c.FOLDER.glob("*.c")), ids=lambda path: path.stem)
def test_each_attempt_in_c_traps_at_its_line(path):
    card = GuardedCard(time_limit=0.25)
    card.load(bind_module(camille.build(path), bytecode=True))
    found, wanted = [], []
    for name, arguments, ending in test_from_c.cases_of(path):
        if path.stem == "stale":
            card.soil()
        outcome = card.call(name, *arguments)
        found.append((name, arguments, str(outcome.trap) if outcome.trap else outcome.result))
        wanted.append((name, arguments, ending))
    assert wanted and found == wanted
    card.check_neighbour()


@pytest.mark.parametrize("path", TRAPPED, ids=name_of)
def test_each_module_traps_at_its_line(guarded, path):
    ((line, kind),) = remarks(path, "traps").items()
    guarded.load(bind_module(read(path), bytecode=True))
    assert str(guarded.call("f", *arguments_of(path)).trap) == f"{kind} at {path.name}:{line}"
    guarded.check_neighbour()


def test_the_guard_would_see_an_escape(monkeypatch):
    path = test_from_modules.FOLDER / "1_outside_an_object" / "past_the_end.facade"
    guarded = GuardedCard()
    for prover in (Knowledge, Facts):
        monkeypatch.setattr(prover, "proves", lambda self, form: True)
    guarded.load(bind_module(read(path), bytecode=True))
    with pytest.raises(ViolationError, match="outside its memory"):
        guarded.call("f", *arguments_of(path))


def with_frame(size):
    """Signed division is the instruction that needs the most stack."""
    source = f"""
        module "case"
        ram @data 512
        export @f(n: i32) -> u8 bytecode
            local @own {size}
            var b: u8
            var q: i32
            @data fill #7:u8 #512
        spin: {{n}}
            q <- n / #-3
            @own store #0 q
            n <- n - #1
            jumpif n spin
            b <- @data load #511
            return b
        end"""
    return bind_module(text.parse(source, "case.facade"))


def test_the_largest_frame_that_loads_leaves_room_for_the_interrupt():
    guarded = GuardedCard(time_limit=1)
    with pytest.raises(RefusedError, match=r"f needs \d+ bytes of stack, and \d+ are free") as e:
        guarded.load(with_frame(500))
    needed, free = map(int, re.findall(r"\d+", e.value.cause))
    guarded.load(with_frame(500 - (needed - free)))
    call = guarded.call("f", 2500)
    assert call.result == 7
    assert call.cycles > 2 * CLOCK_HZ / abi.TICKS_PER_SECOND
