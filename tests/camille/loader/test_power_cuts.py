"""A change that touches several extensions happens to all of them or to none."""

import pytest

import camille
from camille import Trap
from tests.camille.card.modules import (
    adder,
    counter,
    hub,
    listener,
    load,
    names,
    result,
    statics_of,
)

pytestmark = pytest.mark.slow


def torn(card, step):
    report = camille.tear(card, [step])
    assert report.cuts > 0
    return report.card


def test_a_load_that_moves_statics(card):
    load(card, counter("a"), counter("b", first=50, binding="inline"), adder("of_b", "b"))
    both = card.bind(adder("both", "a", "b"))
    after = torn(card, lambda card: card.load(both))
    assert statics_of(after) != statics_of(card) | {"both": statics_of(after)["both"]}
    assert result(after, "both.both_next") == 11 + 51 + 1


def test_a_delete_that_sweeps(card):
    load(card, hub(), listener("guest"))
    result(card, "guest.join")
    after = torn(card, lambda card: card.delete("guest"))
    assert names(after) == ["hub"]
    assert after.call("hub.fire").trap.kind is Trap.REVOKED


def test_a_replacement_with_data_and_a_dependant(card):
    load(card, hub("hub", "sticky @tries: u8 = 3"), listener("guest"))
    result(card, "guest.join")
    new = card.bind(hub("hub", "sticky @first: u8 = 1\nsticky @tries: u8 = 3\npersistent @new 1"))
    after = torn(card, lambda card: card.load(new, replace=True))
    assert result(after, "hub.fire") == 21
    result(after, "guest.join")
