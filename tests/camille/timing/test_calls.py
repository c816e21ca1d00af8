"""Calls through pointers and tables, between extensions, and the helpers that count instances."""

import pytest

import camille
from camille.timing.commands import command_bounds, stored_bounds
from tests.camille.card import modules
from tests.camille.card.modules import module


def spinner(laps, role="public", name="spin"):
    return f"""
        {role} @{name}() -> u8
            var i, c: u8
            i <- #0
        loop: {{i; i in 0..{laps - 1}}}
            i <- i + #1
            c <- i < #{laps}
            jumpif c loop
            return i
        end
    """


def library(laps, binding="static"):
    return module("library", f"bind @spin {binding}", spinner(laps))


def user(name="user", of="library", callee="spin"):
    return module(
        name,
        f"""
        use "{of}"
            public @{callee}() -> u8
        end
        public @{name}_twice() -> u8
            var n: u8
            n <- @{callee} call
            n <- @{callee} call
            return n
        end
        """,
    )


def bounds_after_load(card, item):
    card.load(extension := card.bind(item))
    return command_bounds(extension, card.directory().registry)


@pytest.fixture
def card():
    return camille.Card.new()


@pytest.mark.parametrize("binding", ["static", "inline"])
def test_a_call_of_another_extension_is_exact(card, binding):
    card.load(library(100, binding))
    assert bounds_after_load(card, user()) == {"user_twice": card.call("user.user_twice").cycles}
    report = camille.inspect(user(), card).functions["user_twice"]
    assert report.worst_cycles == card.call("user.user_twice").cycles


def test_an_upgrade_moves_the_bounds_of_all_that_call_it(card):
    modules.load(card, library(10), user(), user("top", "user", "user_twice"))
    before = stored_bounds("top", card.directory().registry)
    card.load(library(200), replace=True)
    after = stored_bounds("top", card.directory().registry)
    assert after == {"top_twice": card.call("top.top_twice").cycles}
    assert after["top_twice"] > 10 * before["top_twice"]


def test_a_callee_without_a_bound_is_named_with_its_loop(card):
    card.load(module("library", "public @spin() -> u8\nloop: {}\njump loop\nend"))
    assert str(bounds_after_load(card, user())["user_twice"]) == (
        "library.spin, which has a loop with no provable count at library.facade:4"
    )


def test_a_closed_pointer_takes_its_worst_target(card):
    chooser = """
        export @run(x: u8) -> u8
            var f: code(-> u8)
            f <- @quick
            jumpif x go
            f <- @slow
        go: {f}
            x <- f call
            return x
        end
    """
    parts = (spinner(2, "private", "quick"), spinner(200, "private", "slow"), chooser)
    bound = bounds_after_load(card, module("m", *parts))["run"]
    assert 0 <= bound - card.call("m.run", 0).cycles < 8


@pytest.mark.parametrize("marks", ["", "public"])
def test_a_method_is_bounded_unless_a_later_class_may_override_it(card, marks):
    method = spinner(50, "method", "C.go").replace("()", "(self: instance[C])")
    caller = "export @run(i: u16) -> u8\nvar x: instance[C]\nvar n: u8\nx <- @all pick i"
    parts = (f"class C 1 {marks}\nram @all 2 of C", method, caller, "n <- x .go\nreturn n\nend")
    bound = bounds_after_load(card, module("m", *parts))["run"]
    if marks:
        assert (bound.cause, bound.source.line) == (
            "a call that may reach code which is loaded later",
            17,
        )
    else:
        assert 0 <= bound - card.call("m.run", 1).cycles < 8


def test_a_shared_pointer_has_no_bound(card):
    assert "loaded later" in bounds_after_load(card, modules.hub())["fire"].cause


def test_recursion_is_named_with_the_call_that_closes_it(card):
    bound = bounds_after_load(card, module("m", "export @f()\n@f call\nreturn\nend"))["f"]
    assert str(bound) == "recursion at m.facade:3"


@pytest.mark.parametrize("kind", ["ram", "persistent"])
def test_the_last_instance_of_a_pool_is_found_within_the_bound(card, kind):
    pool = f"""
        layout place 6 {{0: instance[Node]}}
        class Node 6 [place] counted
        {kind} @pool 20 of Node
        {kind} @head 6 [place]
        export @grow()
            var x, y: instance[Node]
            var p: ref[place]
            x <- @pool new
            y <- @head load #0
            p <- x fields
            p store #0 y
            @head store #0 x
            return
        end
    """
    bound = bounds_after_load(card, module("m", pool))["grow"]
    runs = [card.call("m.grow") for _ in range(21)]
    assert [bool(run.trap) for run in runs] == [False] * 20 + [True]
    assert max(run.cycles for run in runs) <= bound
