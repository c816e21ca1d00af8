"""Nothing of a deleted extension stays within reach, and nothing else is disturbed."""

import os

import pytest

from camille import RefusedError, Trap
from firmware import abi
from tests.camille.card.modules import (
    NOTES,
    adder,
    counter,
    hub,
    lender,
    listener,
    load,
    module,
    names,
    residents_of,
    result,
    shapes,
    squares,
    tokens,
    wallet,
)
from tests.firmware.cards import filler, stored

ROUNDS = int(os.environ.get("CAMILLE_LOAD_ROUNDS", "12"))
PAGE = f'persistent @text 256 = "{bytes(range(256)).hex()}"'


def trap_of(card, function, *arguments):
    return card.call(function, *arguments).trap.kind


def test_those_that_need_it_are_named(card):
    load(card, counter("a"), adder("one", "a"), adder("two", "a"))
    before = stored(card)
    with pytest.raises(RefusedError, match="a cannot be deleted: one, two need it"):
        card.delete("a")
    assert stored(card) == before
    for name in ("two", "one", "a"):
        card.delete(name)
    assert names(card) == []


def test_a_callback_has_its_own_statics_until_it_is_revoked(card):
    load(card, hub(), listener("early", 20), listener("late", 40))
    assert residents_of(card, "hub") == {"hub", "early", "late"}
    result(card, "late.join")
    card.reset()
    assert [result(card, "hub.fire") for _ in range(2)] == [41, 42]
    card.delete("early")
    assert result(card, "hub.fire") == 41
    card.delete("late")
    assert residents_of(card, "hub") == {"hub"}
    load(card, listener("early", 20), listener("late", 40))
    assert trap_of(card, "hub.fire") is Trap.REVOKED


def test_a_link_with_plain_types_brings_no_residents(card):
    load(card, hub(), lender("lender", PAGE, "ram @memory 500"), listener("callee"))
    assert residents_of(card, "hub") == {"hub", "callee"}


@pytest.mark.parametrize("memory", ["persistent", "constant"])
@pytest.mark.parametrize(
    "part", [(0, 256, 0), (0, 256, 256), (0, 256, 300), (0, 256, -5), (9, 0, 0), (256, 0, 0)]
)
def test_a_reference_goes_by_what_it_may_reach(card, memory, part):
    text = PAGE.replace("persistent", memory)
    load(card, hub(), *(lender(name, text) for name in ("before", "owner", "after")))
    result(card, "owner.lend", *part)
    card.delete("before")
    card.delete("after")
    assert not result(card, "hub.is_null")
    if part[1]:
        assert result(card, "hub.peek", 7 - part[2]) == 7
    card.delete("owner")
    assert result(card, "hub.is_null")


def test_a_reference_that_came_by_way_of_another_is_swept(card):
    copier = """
        use "hub"
            public @get() -> ref
        end
        layout pointer 7 {0: ref}
        persistent @copy 7 [pointer]
        export @fetch()
            var p: ref
            p <- @get call
            @copy store #0 p
            return
        end
        export @read() -> ref
            var p: ref
            p <- @copy load #0
            return p
        end
    """
    load(card, hub(), lender("owner", PAGE), module("third", copier))
    result(card, "owner.lend", 1, 2, 0)
    result(card, "third.fetch")
    assert result(card, "third.read") == b"\1\2"
    card.delete("owner")
    card.load(filler("next", persistent=256))
    assert result(card, "third.read") == b""


def test_an_instance_becomes_null(card):
    load(card, shapes(), squares())
    result(card, "squares.offer")
    assert result(card, "shapes.sides") == 14
    card.delete("squares")
    assert trap_of(card, "shapes.sides") is Trap.NULL


def test_an_inherited_field_is_swept(card):
    callee = """
        use "shapes"
            public @note_chosen(f: code(-> u8))
        end
        private @seven() -> u8
            return #7
        end
        export @join()
            @note_chosen call @seven
            return
        end
    """
    load(card, shapes(NOTES), squares(), module("callee", callee))
    result(card, "squares.offer")
    result(card, "callee.join")
    assert result(card, "shapes.recall") == 7
    card.delete("callee")
    assert trap_of(card, "shapes.recall") is Trap.REVOKED
    assert result(card, "shapes.sides") == 14


def test_what_a_deleted_extension_held_is_free_again(card):
    load(card, tokens(), wallet(), hub())
    result(card, "wallet.take")
    card.delete("hub")
    assert not result(card, "tokens.is_free")
    card.delete("wallet")
    assert result(card, "tokens.is_free")


def test_a_callback_is_revoked_with_the_last_link_to_its_callee(card):
    source = """
        ram @count 1 = "05"
        private @five() -> u8
            var n: u8
            n <- @count load #0
            return n
        end
        public @offer() -> code(-> u8)
            return @five
        end
    """
    broker = """
        use "hub"
            public @listen(f: code(-> u8))
        end
        use "source"
            public @offer() -> code(-> u8)
        end
        export @match()
            var f: code(-> u8)
            f <- @offer call
            @listen call f
            return
        end
    """
    load(card, hub(), module("source", source), module("one", broker), module("two", broker))
    result(card, "one.match")
    card.delete("one")
    assert result(card, "hub.fire") == 5
    card.delete("two")
    assert trap_of(card, "hub.fire") is Trap.REVOKED


def test_a_way_to_a_callback_is_closed_though_it_leads_through_no_callee(card):
    """The watcher points to the hub's slot, and would run the listener without its statics."""
    show = "public @show() -> ref[hook]\n return @callback\nend"
    watcher = """
        layout hook 2 {0: code(-> u8)}
        layout way 7 {0: ref[hook]}
        persistent @way 7 [way]
        public @watch(p: ref[hook] keeps)
            @way store #0 p
            return
        end
        export @fire() -> u8
            var p: ref[hook]
            var f: code(-> u8)
            var n: u8
            p <- @way load #0
            f <- p load #0
            n <- f call
            return n
        end
    """
    broker = """
        layout hook 2 {0: code(-> u8)}
        use "hub"
            public @show() -> ref[hook]
        end
        use "watcher"
            public @watch(p: ref[hook] keeps)
        end
        export @match()
            var p: ref[hook]
            p <- @show call
            @watch call p
            return
        end
    """
    load(card, hub("hub", show), listener("callee"), module("watcher", watcher))
    load(card, module("broker", broker), counter("idle"))
    result(card, "callee.join")
    result(card, "broker.match")
    card.delete("idle")
    assert result(card, "watcher.fire") == 21
    card.delete("broker")
    assert trap_of(card, "watcher.fire") in (Trap.NULL, Trap.BOUNDS)
    assert result(card, "hub.fire") == 21


def test_no_application_sees_anothers_ram(card):
    dump = "ram @memory 200\nexport @dump() -> ref\n return @memory\nend"
    mark = "public @NAME_next() -> u8\n @memory fill #0xAA:u8 #200:u16\n return #0\nend"
    load(card, *(module(name, dump, mark.replace("NAME", name)) for name in "ab"))
    for change in (lambda: card.load(adder("both", "a", "b")), lambda: card.delete("both")):
        for marker, reader in ("ab", "ba"):
            result(card, f"{marker}.{marker}_next")
            assert result(card, f"{reader}.dump") == bytes(200)
        result(card, "a.a_next")
        change()
        assert result(card, "a.dump") == result(card, "b.dump") == bytes(200)


def test_a_full_card_can_delete_one_of_many_residents(card):
    load(card, hub(), *(listener(f"callee{number}", number) for number in range(12)))
    result(card, "callee0.join")
    card.load(
        filler("z", persistent=card.directory().free_bytes - 2 * abi.PAGE_SIZE, constants=200)
    )
    assert card.directory().free_bytes == 0
    card.delete("callee0")
    assert trap_of(card, "hub.fire") is Trap.REVOKED
    card.delete("z")
    assert residents_of(card, "callee1") == {"hub", *(f"callee{n}" for n in range(1, 12))}
    result(card, "callee11.join")
    assert result(card, "hub.fire") == 12


def test_a_slot_is_free_though_headers_have_yet_to_forget_it(card):
    hog = """
        paged @heap 25600
        export @take(page: u16, offset: i16)
            var p: ref
            var n: u8
            n <- @heap take page #1:u16
            p <- @heap + offset
            p store #0 n
            return
        end
        export @release()
            @heap release #0:u16 #100:u16
            return
        end
    """
    load(card, hub(), *(listener(f"callee{number}", number) for number in range(22)))
    card.load(module("hog", hog))
    for page in range(card.directory().layout.free_pages):
        result(card, "hog.take", page, page * abi.PAGE_SIZE)
    card.delete("callee0")
    result(card, "hog.release")
    card.load(counter("stranger"))
    assert "stranger" not in residents_of(card, "hub")
    result(card, "callee21.join")
    assert result(card, "hub.fire") == 22


def test_rounds_of_load_and_delete_lose_nothing(card):
    load(card, hub(), counter("a"), counter("b"))
    free, secret = card.directory().free_bytes, bytes(range(0xC0, 0xD0))
    data = f'persistent @data 300 = "{secret.hex()}"\nconstant @table 16 = "{secret.hex()}"'
    guests = [listener("guest", 1, data, "sticky @tries: u8 = 3"), adder("guest", "a", "b")]
    guests = [card.bind(item) for item in guests]
    for number in range(ROUNDS):
        card.load(guests[number % 2])
        result(card, ("guest.join", "guest.guest_next")[number % 2])
        card.delete("guest")
        assert card.directory().free_bytes == free
        flash, eeprom = stored(card)
        assert secret not in flash
        assert set(eeprom) == {0xFF}
    assert trap_of(card, "hub.fire") is Trap.REVOKED


def test_no_extension_can_block_its_deletion_by_filling_the_card(card):
    spreader = """
        use "tokens"
            class Token counted
        end
        layout wide 256 {0: instance[Token]}
        persistent @places 3840 [wide]
        export @is_last_null() -> u8
            var p: ref[wide]
            var x: instance[Token]
            var n: u8
            p <- @places step #14
            x <- p load #0
            n <- x == null
            return n
        end
        public @put(index: i16, x: instance[Token])
            var p: ref[wide]
            p <- @places step index
            p store #0 x
            p store #6 #1:u8
            return
        end
    """
    hog = """
        use "tokens"
            class Token counted
            public @mint() -> instance[Token]
        end
        use "spreader"
            public @put(index: i16, x: instance[Token])
        end
        layout place 6 {0: instance[Token]}
        persistent @held 6 [place]
        persistent @many 15 of Token
        export @spread(index: i16)
            var x: instance[Token]
            x <- @many new
            @put call index x
            return
        end
        export @hold()
            var x: instance[Token]
            x <- @mint call
            @held store #0 x
            return
        end
    """
    load(card, tokens(), module("spreader", spreader), module("hog", hog))
    for index in range(15):
        result(card, "hog.spread", index)
    result(card, "hog.hold")
    spare = card.directory().free_bytes - 2 * abi.PAGE_SIZE
    card.load(filler("z", persistent=spare, constants=200))
    assert card.directory().free_bytes == 0
    assert not result(card, "spreader.is_last_null")
    assert not result(card, "tokens.is_free")
    commits = card.directory().sequence
    card.delete("hog")
    assert card.directory().sequence - commits > 2
    assert result(card, "spreader.is_last_null")
    assert result(card, "tokens.is_free")
