"""Rights do not rest on the verifier: here it would let anything pass, or deny that code runs."""

from types import SimpleNamespace

import pytest

from camille import RefusedError
from camille.generator.layout import rank_objects
from camille.linker.links import Links
from camille.linker.registry import Registry
from facade.linking.peers import Peer
from facade.validation import validate
from firmware import abi
from tests.facade.systems import modules_in

SYSTEM = """module "a"
class A 0 public
class B: A 1 public
method @A.m(self: instance[A])
    return
end

module "b"
use "a"
    class A
    class B: A
    method @A.m(self: instance[A])
end
private @f(x: instance[B])
    var p: ref
    {statement}
    return
end"""


def links_of(statement, reached):
    a, b = modules_in(SYSTEM.format(statement=statement), "system")
    validate(b)
    proof = SimpleNamespace(reached=lambda function, scope: reached)
    return Links(b, proof, Registry(), [Peer.of(a)], abi.SMALL_RAM, abi.STATICS, rank_objects)


@pytest.mark.parametrize("statement", ["p <- x fields", "x super.m"])
def test_another_extensions_class_stays_shut(statement):
    with pytest.raises(RefusedError, match="is for b's own classes"):
        links_of(statement, reached=[0, 1])


def test_a_call_that_is_said_not_to_run_is_not_granted():
    assert [call.request.selector for call in links_of("x .m", reached=[0, 1]).calls] == ["m"]
    assert not links_of("x .m", reached=[1]).calls
