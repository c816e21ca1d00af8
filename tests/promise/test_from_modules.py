"""Tries to break each point of the promise with modules that no front end would emit.

The folders of modules/ are the points. Each file says in a comment where and how it is stopped:

// refused: CAUSE  by the loader, on this line, or above `module` if no line is blamed
// traps: KIND     on the card, on this line
// call: 7, bytes(8)  the arguments of `f`, if it has any
"""

import contextlib
import itertools
import re
from pathlib import Path

import pytest

from avr_backend.checker.facts import Facts
from camille import Cut, PowerLostError, RefusedError, Trap, ViolationError
from camille.generator.extension import bind_module
from emulator.chip import CLOCK_HZ
from facade import text
from facade.verifier.linear import Knowledge
from firmware import abi
from tests.facade.case_files import name_of, read, remarks
from tests.promise.guarded_card import GuardedCard

FOLDER = Path(__file__).with_name("modules")
MODULES = sorted(FOLDER.glob("*/*.facade"))
REFUSED = [path for path in MODULES if remarks(path, "refused")]
TRAPPED = [path for path in MODULES if path not in REFUSED]


@pytest.fixture(scope="module")
def guarded():
    return GuardedCard()


def bound(source):
    return bind_module(text.parse(source, "case.facade"))


def arguments_of(path):
    words = [word for line in remarks(path, "call").values() for word in line.split(", ")]
    return [bytes(int(word[6:-1])) if word.startswith("bytes") else int(word) for word in words]


@pytest.mark.parametrize("path", REFUSED, ids=name_of)
def test_refused(guarded, path):
    ((line, cause),) = remarks(path, "refused").items()
    with pytest.raises(RefusedError) as caught:
        guarded.card.load(read(path))
    assert str(caught.value) == (cause if line == 1 else f"{path.name}:{line}: {cause}")


@pytest.mark.parametrize("path", TRAPPED, ids=name_of)
def test_trapped(guarded, path):
    ((line, kind),) = remarks(path, "traps").items()
    guarded.load(bind_module(read(path)))
    assert str(guarded.call("f", *arguments_of(path)).trap) == f"{kind} at {path.name}:{line}"
    guarded.check_neighbour()


def test_the_guard_would_see_an_escape(monkeypatch):
    """If the verifier and the checker believe anything, the card is stopped: so it is watched."""
    path = FOLDER / "1_outside_an_object" / "past_the_end.facade"
    guarded = GuardedCard()
    for prover in (Knowledge, Facts):
        monkeypatch.setattr(prover, "proves", lambda self, form: True)
    guarded.load(bind_module(read(path)))
    with pytest.raises(ViolationError, match="outside its memory"):
        guarded.call("f", *arguments_of(path))


_LOOKS_AROUND = """
module "case"
default
ram @static 200
persistent @kept 200

export @statics() -> ref
    return @static
end

export @pages() -> ref
    return @kept
end

export @frame(out: ref writes)
    local @own 200
    out move @own #200
    return
end

process @buffer(apdu: ref writes) -> u16
    apdu store #2 #256:u16
    return #0x9000
end
"""


def test_3_memory_that_others_have_used_reads_as_zeros(guarded):
    guarded.load(bound('module "case"\npersistent @secret 2000 = "' + "a5" * 2000 + '"'))
    guarded.load(bound(_LOOKS_AROUND))
    looks = [
        lambda: guarded.call("statics").result,
        lambda: guarded.call("pages").result,
        lambda: guarded.call("frame", b"\1" * 200).arrays[0],
        lambda: guarded.transmit("80000000").data[:200],
    ]
    for look in looks:
        guarded.soil()
        assert look() == bytes(200)


def _with_frame(size):
    return bound(f"""
        module "case"
        ram @data 512
        export @f(n: u16) -> u8
            local @own {size}
            var b: u8
            @data fill #7:u8 #512
        spin: {{n}}
            @own fill #1:u8 #{size}
            n <- n - #1
            jumpif n spin
            b <- @data load #511
            return b
        end""")


def test_5_the_largest_frame_that_loads_leaves_room_for_the_interrupt():
    guarded = GuardedCard(time_limit=1)
    with pytest.raises(RefusedError, match=r"f needs \d+ bytes of stack, and \d+ are free") as e:
        guarded.load(_with_frame(500))
    needed, free = map(int, re.findall(r"\d+", e.value.cause))
    largest = 500 - (needed - free)
    with pytest.raises(RefusedError, match="bytes of stack"):
        guarded.load(_with_frame(largest + 1))
    guarded.load(_with_frame(largest))
    call = guarded.call("f", 6000)
    assert call.result == 7
    assert call.cycles > CLOCK_HZ / abi.TICKS_PER_SECOND


_TRANSFER = """
module "case"
persistent @kept 600

export @write(value: u8, divisor: u8)
    @kept fill value #300
    @kept store #599 value
    value <- value / divisor
    return
end

export @ends(out: ref writes)
    var p: ref
    out move @kept #1
    p <- @kept + #299
    out <- out + #1
    out move p #1
    p <- @kept + #599
    out <- out + #1
    out move p #1
    return
end
"""


def ends_of(card):
    return set(card.call("case.ends", bytes(3)).arrays[0])


def test_7_a_trap_takes_back_every_write(guarded):
    guarded.load(bound(_TRANSFER))
    assert guarded.call("write", 1, 1).trap is None
    assert guarded.call("write", 2, 0).trap.kind is Trap.DIVISION
    assert ends_of(guarded.card) == {1}


@pytest.mark.parametrize("when", Cut, ids=lambda when: when.name)
def test_7_power_lost_at_any_write_leaves_all_or_nothing(card, when):
    """The power goes again at the first write after it returns, if recovery makes one."""
    card.load(bound(_TRANSFER))
    found = []
    for write in itertools.count(1):
        torn = card.copy()
        torn.directory()
        torn.chip.plan_cut(write, when)
        try:
            torn.call("case.write", 1, 1)
            break
        except PowerLostError:
            torn.chip.plan_cut(1, when)
            with contextlib.suppress(PowerLostError):
                torn.reset()
            found.append(ends_of(torn.copy()))
    assert len(found) >= 4
    assert all(ends in ({0}, {1}) for ends in found)
    assert ends_of(torn) == {1}
