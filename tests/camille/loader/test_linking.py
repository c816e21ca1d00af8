"""Extensions that are loaded on different days, and run together."""

import pytest

import camille
from camille import RefusedError, Trap
from camille.generator.extension import bind_module
from camille.linker.record import Record
from camille.planner.linking import link_alone
from camille.reports.records import record_sizes
from firmware import abi
from tests.camille.card.modules import (
    adder,
    counter,
    deep,
    load,
    module,
    names,
    residents_of,
    result,
    statics_of,
)
from tests.firmware.cards import filler, stored


@pytest.mark.parametrize("binding", ["static", "inline"])
def test_the_card_is_the_only_record(tmp_path, binding):
    with camille.Card.new(tmp_path / "card") as card:
        card.load(counter("a", binding=binding))
    with camille.Card.open(tmp_path / "card") as card:
        card.load(adder("app", "a"))
        assert [result(card, "app.app_next") for _ in range(2)] == [11 + 1, 12 + 2]
        assert result(card, "a.a_next") == 11


def test_a_record_gives_back_the_interface_that_was_bound(card):
    for item in (counter("a", binding="inline"), adder("b", "a"), adder("c", "b", "a")):
        extension = card.bind(item)
        record = card.load(extension).record
        assert Record.from_bytes(record.to_bytes()) == record
        card.reset()
        assert card.directory().registry[item.name].peer.module == extension.links.interface
        assert card.image_of(extension).record == record


def test_a_record_counts_bodies_apart(card):
    static, inline = (
        card.load(counter(name, binding=name)).record for name in ("static", "inline")
    )
    assert record_sizes(static).bodies == 0 < record_sizes(inline).bodies
    assert 0 < record_sizes(static).typing < record_sizes(static).whole


@pytest.mark.parametrize("binding", ["static", "inline"])
def test_a_third_moves_two_apart(card, binding):
    load(card, counter("a", 40, 10, binding), counter("b", 90, 50, binding))
    load(card, adder("of_a", "a"), adder("of_b", "b"))
    before = statics_of(card)
    assert before["a"] == before["b"] == 0
    card.load(adder("both", "a", "b"))
    after = statics_of(card)
    assert sorted(after[name] != before[name] for name in "ab") == [False, True]
    for _ in range(2):
        assert [result(card, "both.both_next") for _ in range(2)] == [11 + 51 + 1, 12 + 52 + 2]
        assert (result(card, "of_a.of_a_next"), result(card, "of_b.of_b_next")) == (12, 52)
        assert (result(card, "a.a_next"), result(card, "b.b_next")) == (11, 51)
    directory = card.directory()
    assert directory.find("both").header.fence - directory.statics <= 48 + 98 + 2
    assert residents_of(card, "both") == {"a", "b", "both"}


def test_deleting_gives_the_ram_back(card):
    load(card, counter("a"), counter("b", first=50), adder("both", "a", "b"))
    card.delete("both")
    assert statics_of(card) == {"a": 0, "b": 0}
    assert (result(card, "a.a_next"), result(card, "b.b_next")) == (11, 51)


def test_too_many_statics_are_refused_with_their_owners(card):
    load(card, counter("a", 292), counter("b", 204))
    before = stored(card)
    cause = r"both would run with 513 bytes of statics \(a 300, b 212, both 1\), .* is 512"
    with pytest.raises(RefusedError, match=cause):
        card.load(adder("both", "a", "b"))
    assert stored(card) == before


def with_frame(name, statics, frame):
    return module(
        name,
        f"""
        ram @memory {statics}
        public @{name}_next() -> u8
            return #1
        end
        export @work()
            local @frame {frame}
            @frame fill #1:u8 #{frame}:u16
            return
        end
        """,
    )


@pytest.mark.parametrize("order", [1, -1])
def test_the_one_that_moves_is_the_one_with_stack_to_spare(card, order):
    load(card, *[with_frame("tight", 200, 400), with_frame("easy", 200, 10)][::order])
    card.load(adder("both", "tight", "easy"))
    assert statics_of(card)["tight"] == 0
    assert card.call("tight.work").trap is card.call("easy.work").trap is None


def test_a_move_that_would_break_a_stack_bound_is_refused(card):
    load(card, with_frame("a", 200, 400), with_frame("b", 200, 400))
    with pytest.raises(RefusedError, match=r"[ab]\.work needs 4\d\d bytes of stack, and 2\d\d are"):
        card.load(adder("both", "a", "b"))
    assert names(card) == ["a", "b"]


def test_a_callees_stack_counts_beside_all_statics(card):
    load(card, deep("deep", 400), counter("a", 300))
    with pytest.raises(RefusedError, match=r"app\.app_next needs 4\d\d bytes of stack"):
        card.load(adder("app", "deep", "a"))


def test_an_extension_that_was_bound_elsewhere_is_refused(card):
    other = camille.Card.new()
    other.load(counter("a", first=1))
    app = other.bind(adder("app", "a"))
    for _ in range(2):
        with pytest.raises(RefusedError, match="app was bound against another a than"):
            card.load(app)
        card.load(counter("a", first=2), replace=True)
    card.load(counter("a", first=1), replace=True)
    card.load(app)
    assert result(card, "app.app_next") == 3


def test_a_missing_extension_is_named(card):
    with pytest.raises(RefusedError, match="app needs the extension a, which is not on the card"):
        card.load(adder("app", "a"))


def test_a_paged_object_takes_no_pages_at_load(card):
    paged = module("paged", 'paged @store 25600\npersistent @plain 1 = "07"')
    free = card.directory().free_bytes
    installed = card.load(paged)
    assert (installed.header.logical_count, installed.taken_pages) == (101, 1)
    assert free - card.directory().free_bytes == 2 * abi.PAGE_SIZE
    assert len(link_alone(bind_module(paged)).pages) == installed.stored_bytes


def divider(binding, padding=""):
    return module(
        "lib",
        f"""{padding}
        bind @divide {binding}
        public @divide(x: u8) -> u8
            x <- #100:u8 / x
            return x
        end
        """,
    )


@pytest.mark.parametrize("binding", ["static", "inline"])
def test_a_trap_names_the_line_of_the_callee_even_after_an_upgrade(card, binding):
    app = """
        use "lib"
            public @divide(x: u8) -> u8
        end
        export @run(x: u8) -> u8
            x <- @divide call x
            x <- #7:u8 / x
            return x
        end
    """
    load(card, divider(binding), module("app", app))
    assert str(card.call("app.run", 0).trap) == f"{Trap.DIVISION.value} at lib.facade:4"
    card.load(divider(binding, "// two\n// lines"), replace=True)
    assert str(card.call("app.run", 0).trap.source) == "lib.facade:6"
    assert str(card.call("app.run", 200).trap.source) == "app.facade:7"


def sprawling(name):
    """It names its statics in some twenty pages of code."""
    read = "m <- @count load #0\nn <- n + m\nn <- n + #{}\n@count store #0 n\n"
    parts = [
        f"private @part{part}(n: u8) -> u8\n var m: u8\n"
        + "".join(read.format((part * 7 + step * step) % 251 + 1) for step in range(30))
        + "return n\nend"
        for part in range(24)
    ]
    calls = [f"n <- @part{part} call n" for part in range(len(parts))]
    start = f"public @{name}_next() -> u8\n var n: u8\n n <- #0"
    return module(name, 'ram @count 100 = "01"', *parts, start, *calls, "return n\nend")


def test_statics_stay_put_where_moving_them_takes_too_many_pages(card):
    wide = card.bind(sprawling("wide"))
    load(card, wide, counter("small", 100))
    expected = result(card, "wide.wide_next")
    card.load(adder("both", "small", "wide"))
    assert statics_of(card)["wide"] == 0
    card.load(with_frame("tight", 200, 400))
    card.delete("both")
    card.load(adder("both", "tight", "wide"))
    assert statics_of(card)["wide"] > 0
    card.load(filler("z", persistent=card.directory().free_bytes - 4 * abi.PAGE_SIZE))
    card.delete("both")
    card.load(adder("late", "small"))
    assert (statics_of(card)["wide"] > 0, residents_of(card, "late")) == (True, {"late", "small"})
    assert result(card, "wide.wide_next") == expected
    card.delete("z")
    card.delete("late")
    assert statics_of(card)["wide"] == 0
    assert result(card, "wide.wide_next") == expected
