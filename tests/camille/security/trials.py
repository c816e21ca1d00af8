"""Small programs under small policies."""

import pytest

import camille
from facade.linking.peers import Peer, Peers
from facade.security.check import check_policy
from facade.security.policy import parse_policy
from tests.camille.commands import write


def source(name, text):
    return write(f"{name}.c", f"#include <camille.h>\n#include <string.h>\n{text}\n")


def card_under(text, *programs):
    card = camille.Card.new(policy=parse_policy(text, "test.policy"))
    for program in programs:
        card.load(program)
    return card


def offence(card, program, **how):
    """The steps of the offending path. The refusal changes nothing."""
    before = card.directory().sequence
    with pytest.raises(camille.PolicyBrokenError) as caught:
        card.load(program, **how)
    assert card.directory().sequence == before
    return [step for step, _ in caught.value.path]


def keeps_to(clause, text):
    """Of one module `m`, with no card."""
    policy = parse_policy(clause, "test.policy")
    module = camille.build(source("m", text), policy=policy)
    try:
        check_policy(policy, Peers([Peer.of(module)]), {"m": camille.verify(module).summary})
    except camille.PolicyBrokenError:
        return False
    return True
