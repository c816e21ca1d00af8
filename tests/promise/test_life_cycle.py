"""Deletions and upgrades that would change what a pointer, or a copy of a body, means."""

import itertools

import pytest

from camille import Card, RefusedError, Trap
from camille.loader import loader
from camille.loader.directory import Directory
from firmware import abi
from tests.camille.card.modules import hub, listener, load, module, result, statics_of
from tests.firmware.cards import filler

_QUIET = "code(-> u8 does())"
_CALLS_ITS_SLOT = f"""
    layout callback 2 {{0: {_QUIET}}}
    persistent @slot 2 [callback]
    public @keep(f: {_QUIET})
        @slot store #0 f
        return
    end
    export @fire() -> u8
        var f: {_QUIET}
        var n: u8
        f <- @slot load #0
        n <- f call
        return n
    end
"""


def test_a_pointer_with_limited_effects_outlasts_other_changes(card):
    own = """
        layout callback 2 {0: code(-> u8 does())}
        persistent @slot 2 [callback] {0: @seven}
        private @seven() -> u8 does()
            return #7
        end
        export @fire() -> u8
            var f: code(-> u8 does())
            var n: u8
            f <- @slot load #0
            n <- f call
            return n
        end
    """
    load(card, module("own", own), module("other"))
    card.delete("other")
    assert result(card, "own.fire") == 7
    card.load(module("own", own, "ram @more 1"), replace=True)
    assert result(card, "own.fire") == 7


def giver(effects, body=""):
    return module(
        "giver",
        f"""
        use "hub"
            public @keep(f: {_QUIET})
        end
        persistent @count 1
        private @callback() -> u8 {effects}
            {body}
            return #7
        end
        public @address() -> code(-> u8 {effects})
            return @callback
        end
        """,
        *["export @join()\n @keep call @callback\n return\nend"] * (effects == "does()"),
    )


def test_an_upgrade_gives_no_callback_more_effects_than_its_slot_allows(card):
    load(card, module("hub", _CALLS_ITS_SLOT), giver("does()"))
    result(card, "giver.join")
    with pytest.raises(RefusedError, match=r"the pointer in hub\.slot to giver\.callback"):
        card.load(giver("does(write)", "@count store #0 #1:u8"), replace=True)


def keeper(counted, stored):
    return module(
        "keeper",
        f"""
        class Token 1 {counted}
        layout place 6 {{0: instance[Token]}}
        ram @a 6 [place]
        ram @b 6 [place]
        bind @assign inline
        public @assign()
            {"var x: instance[Token]" if stored == "x" else ""}
            {"x <- @a load #0" if stored == "x" else ""}
            @b store #0 {stored}
            return
        end
        """,
    )


@pytest.mark.parametrize("stored", ["x", "null:instance[Token]"])
@pytest.mark.parametrize(("old", "new"), [("", "counted"), ("counted", "")])
def test_an_inline_body_keeps_its_way_of_copying(card, old, new, stored):
    app = 'use "keeper"\n public @assign()\nend\nexport @run()\n @assign call\n return\nend'
    load(card, keeper(old, stored), module("app", app))
    with pytest.raises(RefusedError, match=r"it has the old code of keeper\.assign inline"):
        card.load(keeper(new, stored), replace=True)


_PLACES = 14
# Each slot has its address and its base in one page, and its limit and its tag in the next.
_SLOTS = ", ".join(f"{252 + 256 * index}: ref" for index in range(_PLACES))
_HOLDER = f"""
    layout wide 256 {{0: ref}}
    layout whole {252 + 256 * _PLACES} {{{_SLOTS}}}
    persistent @places {252 + 256 * _PLACES} [whole]
    public @put(index: i16, p: ref keeps)
        var slot: ref[wide]
        slot <- @places slice #252 #{256 * _PLACES}
        slot <- slot step index
        slot store #0 p
        slot store #7 #1:u8
        return
    end
    export @byte(index: i16, offset: i16) -> u8
        var slot: ref[wide]
        var p: ref
        var n: u8
        slot <- @places slice #252 #{256 * _PLACES}
        slot <- slot step index
        p <- slot load #0
        p <- p + offset
        n <- p load #0
        return n
    end
"""
_LENDER = """
    default
    use "holder"
        public @put(index: i16, p: ref keeps)
    end
    persistent @lent 1 = "2a"
    export @lend(index: i16)
        @put call index @lent
        return
    end
    process @lend_first(apdu: ref) -> u16
        @put call #0:i16 @lent
        return #0x9000
    end
"""


@pytest.fixture
def full_card(card):
    """Deleting `lender` changes more pages than it can stage."""
    load(card, module("holder", _HOLDER), module("lender", _LENDER))
    for index in range(_PLACES):
        result(card, "lender.lend", index)
    spare = card.directory().free_bytes - 2 * abi.PAGE_SIZE
    card.load(filler("z", persistent=spare, constants=200))
    return card


def test_each_commit_of_a_deletion_in_steps_leaves_every_slot_whole(full_card, monkeypatch):
    apply, states = loader.apply, []

    def apply_and_copy(*arguments):
        directory = apply(*arguments)
        states.append(full_card.copy())
        return directory

    monkeypatch.setattr(loader, "apply", apply_and_copy)
    full_card.delete("lender")
    assert len(states) > 1
    for state in states:
        for index in range(_PLACES):
            first, second = (state.call("holder.byte", index, offset) for offset in (0, 300))
            assert first.result == 0x2A if first.trap is None else first.trap.kind is Trap.NULL
            assert second.trap is not None


def test_a_command_between_the_steps_of_a_deletion_leaves_no_pointer(full_card, monkeypatch):
    apply, commits = loader.apply, itertools.count()

    def apply_and_lend_again(channel, *arguments):
        directory = apply(channel, *arguments)
        if next(commits) == 0:
            assert full_card.transmit("00000000").sw == 0x9000
        return Directory.read(channel, directory.extensions)

    monkeypatch.setattr(loader, "apply", apply_and_lend_again)
    full_card.delete("lender")
    assert full_card.call("holder.byte", 0, 0).trap.kind is Trap.NULL


def test_statics_never_move_under_code_that_cannot_be_patched():
    """A header in ROM goes on naming a resident that has come to stand alone."""
    card = Card.new(rom=[hub("hub", "ram @memory 20"), listener("guest")])
    reader = "export @first() -> u8\n var n: u8\n n <- @count load #0\n return n\nend"
    card.load(module("guest", 'ram @count 1 = "2a"', reader), replace=True)
    assert statics_of(card)["guest"] > 0
    card.delete("hub")
    assert result(card, "guest.first") == 0x2A
