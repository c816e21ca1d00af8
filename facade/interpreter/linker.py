"""Joins verified modules as a loader would, and refuses what it would refuse."""

from collections.abc import Iterable
from dataclasses import dataclass

from facade.core.errors import require
from facade.core.model import Invoke, Label, Symbol
from facade.core.policy import FREE, Binding
from facade.core.scope import Component, Scope
from facade.core.types import InstanceType
from facade.flow.counted import Held
from facade.linking.checks import check_links, require_widening
from facade.linking.grants import Grant, grant_function, grant_method
from facade.linking.peers import Member, Peer, Peers
from facade.verifier.findings import VerifiedFunction, VerifiedModule


@dataclass(frozen=True)
class Routine:
    """A function of some extension. Its labels, and the variables held, go by position."""

    peer: Peer
    scope: Scope
    labels: dict[str, int]
    held: dict[int, tuple[str, ...]]


def link(modules: Iterable[VerifiedModule]) -> tuple[Peers, dict[Member, Routine]]:
    """The modules come in an order in which they could be loaded."""
    peers, routines = Peers([]), {}
    for verified in modules:
        peer = Peer.of(verified.module)
        require(peer.name not in peers, None, f"two extensions are named {peer.name}")
        peers = Peers([*peers, peer])
        check_links(peer, peers)
        for name, function in verified.functions.items():
            routine = routines[Member(peer.name, name)] = _routine(peer, function)
            for site in function.sites:
                if isinstance(site.statement, Invoke):
                    _check_widening(peers, routine, site.statement)
                    grant_of(peers, routine, site.statement)
    return peers, routines


def grant_of(peers: Peers, caller: Routine, invoke: Invoke) -> Grant:
    """Refuses an invoke that the callee's policy does not allow."""
    peer, scope = caller.peer, caller.scope
    if invoke.method == "call" and isinstance(invoke.receiver, Symbol):
        function = peer.member(invoke.receiver.name)
        grant, subject = grant_function(peers, peer, function), str(function)
    elif invoke.selector or invoke.method == FREE:
        class_, selector = peer.member(scope.class_asked(invoke) or ""), invoke.selector or FREE
        grant, subject = grant_method(peers, peer, class_, selector), f"{class_}.{selector}"
    else:
        return Grant(Binding.VIRTUAL if invoke.is_call else Binding.INLINE)
    cause = f"{grant.refuser} does not let {peer.name} bind {subject}"
    require(not grant.is_refused, invoke.source, cause)
    return grant


def _check_widening(peers: Peers, caller: Routine, invoke: Invoke) -> None:
    peer, scope = caller.peer, caller.scope
    if invoke.method == "copy" and scope.component_of(invoke.receiver) is Component.INSTANCE:
        wide = scope.variables[invoke.target or ""]
        assert isinstance(wide, InstanceType)
        narrow = peer.member(scope.class_of(invoke.receiver).name)
        require_widening(peers, peer, narrow, peer.member(wide.name), invoke.source)


def _routine(peer: Peer, function: VerifiedFunction) -> Routine:
    code = function.scope.function.code
    labels = {item.name: at for at, item in enumerate(code) if isinstance(item, Label)}
    held, position, found = {}, -1, Held(function)
    for site in function.sites:  # what they skip cannot be reached, and ends at a label
        statement = site.statement
        position = labels[statement.name] if isinstance(statement, Label) else position + 1
        held[position] = found.during(site)
    return Routine(peer, function.scope, labels, held)
