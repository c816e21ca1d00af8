"""Each file in cases/ is a system of modules, which says in comments what linking makes of it.

// refused: CAUSE          on the line that is blamed, or on the `module` line if none is
// and: MORE               each further line of the message
// bound: static, a.guard  on a call that is granted: its binding, and its guards
"""

from pathlib import Path

import pytest

import facade.linking
from facade.core import limits
from facade.core.errors import RefusedError
from facade.core.model import Invoke
from facade.interpreter.linker import grant_of, link
from facade.linking.checks import check_links
from facade.linking.interface import interface_of
from facade.linking.peers import Peer, Peers
from facade.verifier import verify
from tests.facade.case_files import name_of, remarks, rules_without_case
from tests.facade.systems import identity_of, modules_in, read_modules

pytestmark = pytest.mark.quick

CASES = sorted(Path(__file__).with_name("cases").glob("*/*.facade"))
ACCEPTED = [path for path in CASES if path.parent.name == "accepted"]
REFUSED = [path for path in CASES if path not in ACCEPTED]


def refusal(action, *arguments):
    with pytest.raises(RefusedError) as caught:
        action(*arguments)
    return caught.value


def refusal_in(path):
    return refusal(link, [*map(verify, read_modules(path))])


def message_in(path):
    ((line, cause),) = remarks(path, "refused").items()
    is_blamed = not path.read_text(encoding="utf-8").splitlines()[line - 1].startswith("module")
    first = f"{path.name}:{line}: {cause}" if is_blamed else cause
    message = "\n    ".join([first, *remarks(path, "and").values()])
    return message.replace("<alice>", identity_of("alice").hex())


def peers_in(text):
    return [Peer.of(verify(module).module) for module in modules_in(text, "f")]


def refusal_of_a_cycle():
    """An upgrade could close one."""
    a, b = peers_in('module "a"\nuse "b"\nend\nmodule "b"\nuse "a"\nend')
    return refusal(check_links, a, Peers([a, b]))


def refusal_of_many_methods():
    owners = ["A"] * limits.MAX_METHODS + ["B"]
    methods = (f"method @{c}.m{i}(x: instance[{c}])\nreturn\nend\n" for i, c in enumerate(owners))
    (peer,) = peers_in('module "a"\nclass A 0\nclass B: A 0\n' + "".join(methods))
    return refusal(check_links, peer, Peers([peer]))


@pytest.mark.parametrize("path", REFUSED, ids=name_of)
def test_refused(path):
    assert str(refusal_in(path)) == message_in(path)


def test_a_cycle_is_refused():
    assert str(refusal_of_a_cycle()) == "a would link an extension that links it"


def test_inherited_methods_count():
    assert str(refusal_of_many_methods()) == "f:3: 65 methods of B, where the limit is 64"


@pytest.mark.parametrize("path", ACCEPTED, ids=name_of)
@pytest.mark.parametrize("are_whole", [True, False], ids=["modules", "interfaces"])
def test_accepted(path, are_whole):
    peers, routines = link(map(verify, read_modules(path)))
    if not are_whole:
        peers = Peers(Peer(interface_of(peer, peers), peer.standing) for peer in peers)
        for peer in peers:
            check_links(peer, peers)
    found = {}
    for routine in routines.values():
        for item in routine.scope.function.code:
            if isinstance(item, Invoke) and item.is_call:
                grant = grant_of(peers, routine, item)
                found[item.source.line] = ", ".join([grant.binding.value, *map(str, grant.guards)])
    assert found == remarks(path, "bound")


def test_every_rule_has_a_case():
    refusals = [*map(refusal_in, REFUSED), refusal_of_a_cycle(), refusal_of_many_methods()]
    assert rules_without_case(facade.linking, refusals) == set()
