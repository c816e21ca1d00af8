"""An upgrade keeps data, pointers and dependants, or refuses and changes nothing."""

import pytest

from camille import RefusedError, Trap
from facade.linking.peers import hash_of
from firmware import abi
from tests.camille.card.modules import (
    NOTES,
    adder,
    counter,
    deep,
    hub,
    lender,
    listener,
    load,
    module,
    result,
    shapes,
    squares,
    tokens,
    wallet,
)
from tests.firmware.cards import filler, stored

# Whatever follows these lies elsewhere in each memory.
SHIFT = """
    persistent @newer 256 = "ab"
    constant @newest 256 = "cd"
    ram @fresh 5 = "ef"
    export @added() -> ref
        return @newer
    end
"""


def replace(card, item, **options):
    return card.load(item, replace=True, **options)


def refused(card, item, cause, **options):
    before = stored(card)
    with pytest.raises(RefusedError, match=cause):
        replace(card, item, **options)
    assert stored(card) == before


def purse(*extra, balance='persistent @balance 2 = "0100" as "u16"', tries="u8 = 3, 3"):
    return module(
        "purse",
        *extra,
        balance,
        f"""
        sticky @tries: {tries}
        export @spend() -> u16
            var n: u16
            n <- @balance load #0
            n <- n + #1
            @balance store #0 n
            @tries set #1 #1:{tries.split()[0]}
            return n
        end
        export @left() -> {tries.split()[0]}
            var n: {tries.split()[0]}
            n <- @tries get #1
            return n
        end
        """,
    )


def test_a_name_that_is_not_there_is_loaded(card):
    replace(card, purse())
    assert result(card, "purse.spend") == 2
    with pytest.raises(RefusedError, match="purse is on the card already"):
        card.load(purse())


@pytest.mark.parametrize("extra", ["// the same", SHIFT, "sticky @first: u32 = 9"])
def test_variables_keep_their_values_wherever_they_lie(card, extra):
    card.load(purse())
    free = card.directory().free_bytes
    result(card, "purse.spend")
    replace(card, purse(extra))
    assert (result(card, "purse.left"), result(card, "purse.spend")) == (1, 3)
    replace(card, purse(), erase_data=True)
    assert (result(card, "purse.left"), result(card, "purse.spend")) == (3, 2)
    assert card.directory().free_bytes == free


def test_a_new_variable_has_its_first_value(card):
    load(card, purse())
    replace(card, purse(SHIFT))
    assert result(card, "purse.added") == b"\xab".ljust(256, b"\0")


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        (purse(balance='persistent @balance 2 as "i16"'), "balance, which has another type"),
        (purse(balance='persistent @balance 4 as "u16"'), "balance, which has another type"),
        (purse(balance="ram @balance 2"), "balance, which is gone"),
        (purse(tries="u8 = 3, 3, 3"), "tries, which has another type"),
        (purse(tries="u16 = 3, 3"), "tries, which has another type"),
        (module("purse"), "balance, which is gone\n    tries, which is gone"),
    ],
)
def test_a_variable_that_would_be_lost_is_named(card, new, cause):
    card.load(purse())
    refused(card, new, f"replacing purse would lose:\n    {cause}\n--erase-data starts afresh")
    replace(card, new, erase_data=True)


def test_bytes_never_become_a_slot(card):
    card.load(module("m", 'persistent @x 2 = "3412"'))
    new = module("m", "layout hook 2 {0: code(-> u8)}\npersistent @x 2 [hook]")
    refused(card, new, "x, which has another type")


def test_taken_pages_are_kept_where_they_are(card):
    store = """
        paged @store 1024
        export @fill() -> u8
            var ok: u8
            ok <- @store take #1 #2
            @store store #300 #9:u8
            return ok
        end
        export @taken() -> u16
            var n: u16
            n <- @store taken #0 #4
            return n
        end
        export @all() -> ref
            return @store
        end
    """
    card.load(module("m", store))
    assert result(card, "m.fill")
    pages = card.directory().layout.data_pages
    replace(card, module("m", "paged @before 512", store))
    assert card.directory().layout.data_pages == pages
    assert result(card, "m.taken") == 2
    assert result(card, "m.all") == (bytes(300) + b"\x09").ljust(1024, b"\0")
    replace(card, module("m", store), erase_data=True)
    assert result(card, "m.taken") == 0


def test_data_that_fills_most_of_the_card_needs_no_second_copy(card):
    size = 90 * abi.PAGE_SIZE
    card.load(filler("big", persistent=size))
    replace(card, filler("big", constants=300, persistent=size))
    assert result(card, "big.contents") == b"b" * size


def test_code_that_does_not_fit_beside_the_old_is_refused(card):
    card.load(filler("big", constants=70 * abi.PAGE_SIZE))
    cause = r"the new big, beside the old, needs 18176 bytes .*and 14336 are free"
    refused(card, filler("big", constants=70 * abi.PAGE_SIZE), cause)


def test_a_callback_follows_its_function(card):
    load(card, hub(), listener("guest", 20))
    result(card, "guest.join")
    replace(card, listener("guest", 40, SHIFT))
    assert result(card, "hub.fire") == 41
    replace(card, hub("hub", SHIFT))
    assert result(card, "hub.fire") == 41
    result(card, "guest.join")
    replace(card, listener("guest", 40), erase_data=True)
    assert card.call("hub.fire").trap.kind is Trap.REVOKED
    replace(card, hub("hub", SHIFT))
    assert card.call("hub.fire").trap.kind is Trap.REVOKED


def own_callback(value, result_type="u8", *extra):
    return module(
        "guest",
        *extra,
        f"""
        layout hook 2 {{0: code(-> {result_type})}}
        constant @mention 2 [hook] {{0: @tick}}
        private @tick() -> {result_type}
            return #{value}
        end
        """,
    )


USE_HUB = 'use "hub"\n public @listen(f: code(-> u8))\nend'


@pytest.mark.parametrize(
    "new",
    [module("guest", USE_HUB), own_callback(1, "u16", USE_HUB), own_callback(1)],
    ids=["gone", "another type", "no longer linked"],
)
def test_a_callback_that_cannot_be_carried_over_is_named(card, new):
    load(card, hub(), listener("guest"))
    replace(card.copy(), new)
    result(card, "guest.join")
    refused(card, new, r"lose:\n    the pointer in hub\.callback to guest\.tick")


@pytest.mark.parametrize("part", [(0, 4, 0), (1, 3, 3), (1, 2, -9)])
def test_a_reference_follows_its_variable(card, part):
    text = 'persistent @text 4 = "0a0b0c0d"'
    load(card, hub(), lender("owner", text))
    start, length, distance = part
    result(card, "owner.lend", *part)
    replace(card, lender("owner", SHIFT, text.replace("0a0b0c0d", "")))
    assert result(card, "hub.peek", -distance) == 10 + start
    assert card.call("hub.peek", length - distance).trap.kind is Trap.BOUNDS


def test_a_reference_to_a_constant_follows_its_bytes(card):
    load(card, hub(), lender("owner", 'constant @text 4 = "0a0b0c0d"'))
    result(card, "owner.lend", 1, 2, 0)
    replace(card, lender("owner", 'constant @text 4\nconstant @other 5 = "0102030b0c"'))
    assert result(card, "hub.get") == b"\x0b\x0c"
    new = lender("owner", 'constant @text 4\nconstant @other 5 = "0102030b0d"')
    refused(card, new, r"the pointer in hub\.kept to owner\.other")


def with_operations(first, second, *extra):
    return module(
        "m",
        *extra,
        f"""
        layout hook 2 {{0: code(-> u8)}}
        layout way 7 {{0: ref[hook]}}
        constant @one 2 [hook] {{0: @first}}
        constant @two 2 [hook] {{0: @second}}
        persistent @current 7 [way] {{0: @one (0, 2, 0)}}
        private @first() -> u8
            return #{first}
        end
        private @second() -> u8
            return #{second}
        end
        export @switch()
            @current store #0 @two
            return
        end
        export @run() -> u8
            var p: ref[hook]
            var f: code(-> u8)
            var n: u8
            p <- @current load #0
            f <- p load #0
            n <- f call
            return n
        end
        """,
    )


def test_its_own_pointer_to_a_constant_record_goes_by_name(card):
    card.load(with_operations(1, 2))
    result(card, "m.switch")
    replace(card, with_operations(3, 4, SHIFT))
    assert result(card, "m.run") == 4


def test_instances_keep_their_fields_and_get_the_new_methods(card):
    load(card, shapes(), squares())
    result(card, "squares.offer")
    assert result(card, "shapes.sides") == 14
    replace(card, squares(SHIFT, "persistent @more 3 of Square", sides=5))
    assert result(card, "shapes.sides") == 25
    replace(card, shapes(SHIFT, NOTES))
    assert result(card, "shapes.sides") == 35
    replace(card, squares(), erase_data=True)
    assert card.call("shapes.sides").trap.kind is Trap.NULL


@pytest.mark.parametrize("erase_data", [False, True])
def test_a_subclass_keeps_its_parents_fields_from_changing(card, erase_data):
    load(card, shapes(fields="4"), squares())
    cause = "would break squares: its instances all hold the old fields of squares.Square"
    refused(card, shapes(), cause, erase_data=erase_data)
    refused(card, shapes(fields="5"), "the fields or the methods of", erase_data=erase_data)


def test_counts_follow_the_slots_that_remain(card):
    load(card, tokens(), wallet())
    result(card, "wallet.take")
    replace(card, tokens(SHIFT))
    replace(card, wallet(SHIFT))
    assert not result(card, "tokens.is_free")
    for change in (
        lambda copy: result(copy, "wallet.drop"),
        lambda copy: replace(copy, wallet(), erase_data=True),
        lambda copy: replace(copy, tokens(), erase_data=True),
    ):
        copy = card.copy()
        change(copy)
        assert result(copy, "tokens.is_free")


@pytest.mark.parametrize("binding", ["static", "inline"])
def test_dependants_are_patched(card, binding):
    load(card, counter("a", 4, 10, binding), adder("middle", "a"), adder("top", "middle", "a"))
    replace(card, counter("a", 100, 30, binding))
    assert result(card, "top.top_next") == 1 + (1 + 31) + 32
    replace(card, adder("middle", size=50))
    assert result(card, "top.top_next") == 1 + 1 + 31


def returning(value, rule="", type="u8"):
    return module("a", rule, f"public @a_next() -> {type}\n return #{value}\nend")


GUARDED = "private @ask() -> u8\n return #1\nend\nbind @a_next static guard @ask"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (returning(1), module("a"), "a has no public function a_next"),
        (returning(1), returning(1, type="u16"), "the signature of a_next does not match"),
        (returning(1), returning(1, "bind @a_next refused"), "a does not let app bind a.a_next"),
        (returning(1), returning(1, GUARDED), "the guards of a.a_next change"),
        (
            returning(1, "bind @a_next inline"),
            returning(2, "bind @a_next inline"),
            "it has the old code of a.a_next inline",
        ),
    ],
)
def test_a_dependant_that_would_break_is_named(card, old, new, cause):
    load(card, old, adder("app", "a"), adder("top", "app"))
    for erase_data in (False, True):
        refused(card, new, f"^replacing a would break app: {cause}", erase_data=erase_data)


def test_a_dependant_that_asks_for_one_identity_keeps_it(card):
    app = module("app", f'use "a" "{hash_of(returning(1)).hex()}"\n public @a_next() -> u8\nend')
    load(card, returning(1), app)
    refused(card, returning(2), "would break app: a on the card neither is")


def forwarding(to, *extra):
    return module(
        "middle",
        *extra,
        f"""
        use "{to}"
            public @f() -> u8
        end
        bind @middle_next inline
        public @middle_next() -> u8
            var n: u8
            n <- @f call
            return n
        end
        """,
    )


def test_an_inline_body_must_keep_its_callee_and_its_right_to_it(card):
    body = "public @f() -> u8\n return #1\nend"
    rule = f'bind @f static for "{hash_of(forwarding("a")).hex()}"'
    load(card, module("a", body, rule), module("b", body), forwarding("a"), adder("top", "middle"))
    refused(card, forwarding("b"), "break top: it has the old code of middle.middle_next inline")
    refused(card, forwarding("a", SHIFT), "a does not let middle bind a.f")


def test_a_new_version_cannot_link_its_dependant(card):
    load(card, counter("a"), adder("b", "a"))
    refused(card, adder("a", "b"), "a would link an extension that links it")


def test_a_deeper_stack_is_held_against_every_application_above(card):
    load(card, deep("a", 10), adder("middle", "a"), adder("top", "middle", size=300))
    refused(card, deep("a", 400), r"top\.top_next needs 4\d\d bytes of stack")
    replace(card, deep("a", 300))
    assert result(card, "top.top_next") == 3
    replace(card, deep("a", 10))
    card.load(adder("large", "top", size=200))


def test_a_deeper_stack_is_allowed_for_in_checks_at_run_time(card):
    recursive = """
        use "middle"
            public @middle_next() -> u8
        end
        export @descend(levels: u8) -> u8
            var n: u8
            jumpif levels deeper
            n <- @middle_next call
            return n
        deeper:
            levels <- levels - #1
            n <- @descend call levels
            return n
        end
    """
    load(card, deep("a", 10), adder("middle", "a"), module("top", recursive))
    assert card.call("top.descend", 150).trap is None
    replace(card, deep("a", 500))
    outcomes = [card.call("top.descend", levels).trap for levels in range(0, 151, 10)]
    assert outcomes[0] is None
    assert outcomes[-1].kind is Trap.STACK


def test_a_pointer_is_still_swept_when_its_target_has_come_to_stand_alone(card):
    text = 'persistent @text 4 = "0a0b0c0d"'
    load(card, hub(), lender("owner", text))
    result(card, "owner.lend", 0, 1, 0)
    assert replace(card, module("owner", text)).record.linkage is None
    assert result(card, "hub.get") == b"\x0a"
    card.delete("owner")
    assert result(card, "hub.is_null")


def with_twin_types(used, first_value):
    """Both layouts of each pair have one shape. What the slots point to has the `used` one."""
    return module(
        "m",
        f"""
        layout a 7 {{0: ref}}
        layout b 7 {{0: ref}}
        layout hook_a 2 {{0: code(ref[a] -> void)}}
        layout hook_b 2 {{0: code(ref[b] -> void)}}
        layout way 7 {{0: ref[hook_a]}}
        constant @table 2 [hook_{used}] {{0: @f}}
        persistent @direct 2 [hook_a] {"{0: @f}" * first_value}
        persistent @indirect 7 [way] {"{0: @table (0, 2, 0)}" * first_value}
        private @f(p: ref[{used}] keeps)
            return
        end
        """,
    )


def test_no_pointer_comes_to_lead_where_the_stack_bound_has_not_looked(card):
    card.load(with_twin_types("a", first_value=True))
    replace(card, with_twin_types("a", first_value=False))
    cause = r"the pointer in m\.direct to m\.f\n    the pointer in m\.indirect to m\.table"
    refused(card, with_twin_types("b", first_value=False), cause)
