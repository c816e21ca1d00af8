"""Rights do not rest on the verifier: here it would let anything pass, or deny that code runs."""

from types import SimpleNamespace

import pytest

from camille import RefusedError
from camille.generator.layout import rank_objects
from camille.linker.links import Links
from facade.linking.interface import essence_of
from facade.linking.peers import Member, Peer, Peers
from facade.validation import validate
from firmware import abi
from tests.camille.card.modules import module
from tests.firmware.cards import card_with

OWNER = """
    class A 0 public
    class B: A 1 public
    class Pooled 1 public counted
    bind @Pooled.free refused
    method @A.m(self: instance[A])
        return
    end
    method @A.undeclared(self: instance[A], n: u8)
        return
    end
"""
USER = """
    use "a"
        class A
        class B: A
        class Pooled counted
        method @A.m(self: instance[A])
    end
    class Own 0
    method @Own.m(self: instance[Own])
        return
    end
    private @f(x: instance[B], pooled: instance[Pooled])
        var p: ref
        var own: instance[Own]
        var c: code(instance[Own] -> void)
        {statement}
        return
    end
"""


@pytest.fixture(scope="module")
def links_of():
    card = card_with()
    card.load(module("a", OWNER))
    registry = card.directory().registry

    def links_of(statement, is_reached=True):
        validate(user := module("b", USER.format(statement=statement)))
        proof = SimpleNamespace(reached=lambda function, scope: [0] * is_reached)
        return Links(user, proof, registry, [], abi.SMALL_RAM, abi.STATICS, rank_objects)

    return links_of


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("p <- x fields", "fields is for b's own classes"),
        ("x super.m", "super.m is for b's own classes"),
        ("c <- own fields", "fields gives ref"),
        ("own <- x", "a.B does not extend b.Own"),
        ("pooled .unknown", "a.Pooled has no method unknown"),
        ("c <- @Own.m", "Own.m is a method, which only an instance leads to"),
    ],
)
def test_what_is_ill_typed_gains_no_right(links_of, statement, cause):
    with pytest.raises(RefusedError, match=cause):
        links_of(statement)


def test_only_the_fields_that_a_body_reaches_are_opened(links_of):
    assert links_of("p <- own fields").opened == {("b", "Own")}
    assert not links_of("own .m").opened


def test_a_call_that_is_said_not_to_run_is_not_granted(links_of):
    assert [call.request.selector for call in links_of("x .m").calls] == ["m"]
    assert not links_of("x .m", is_reached=False).calls


def test_an_upgrade_keeps_the_signature_of_a_method_that_the_caller_has_not_declared(links_of):
    links = links_of("x .undeclared #1:u8")
    (call,) = links.calls
    changed = Peer.of(module("a", OWNER.replace("n: u8", "p: ref writes")))
    assert call.broken_by(links.peers, links.peers) is None
    cause = call.broken_by(links.peers, Peers([*links.peers, changed]))
    assert cause == "the signature of a.B.undeclared changes"


def test_an_inline_body_depends_on_the_layout_of_the_fields_that_it_reaches():
    body = "public @f(x: instance[C])\nvar p: ref\np <- x fields\nreturn\nend"
    versions = (
        module("a", f"layout cell 7 {{0: ref}}\nclass C 7 {layout}", body)
        for layout in ("", "[cell]")
    )
    old, new = (essence_of(Peers([Peer.of(item)]), Member("a", "f")) for item in versions)
    assert old != new
