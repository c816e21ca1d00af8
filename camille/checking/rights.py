"""What a verified function asks for and the policies allow, in the language's own terms."""

from collections.abc import Callable
from dataclasses import dataclass, field

from camille.checking import kernel
from facade.core.model import SUPER, Function, Invoke, Label, Symbol, operands_of
from facade.core.operations import Component
from facade.core.policy import FREE, Binding
from facade.core.scope import Scope
from facade.core.types import FunctionType
from facade.linking.grants import Grant, grant_function, grant_method
from facade.linking.peers import Member, Peer, Peers
from facade.verifier.findings import VerifiedFunction
from firmware.abi import Entry


@dataclass
class Rights:
    """Of a function, with those of each body that it may have inline."""

    callees: set[Member] = field(default_factory=set)
    entries: set[Entry] = field(default_factory=set)
    # The types that it calls through, each with whether another extension may supply the code.
    pointers: dict[tuple[FunctionType, bool], None] = field(default_factory=dict)
    data: set[Member] = field(default_factory=set)  # all that others' inline bodies name


@dataclass(frozen=True)
class Policies:
    own: Peer
    peers: Peers
    body: Callable[[Member], VerifiedFunction]
    is_shared: Callable[[FunctionType], bool]

    def rights_of(self, name: str) -> Rights:
        rights, bodies = Rights(), [self.own.member(name)]
        for member in bodies:
            peer, body = self.peers[member.extension], self.body(member)
            for site in body.sites:
                if isinstance(site.statement, Invoke):
                    inline = self._invoke(rights, peer, body.scope, site.statement)
                    if inline and inline not in bodies:
                        bodies.append(inline)
            if peer is not self.own:
                names = _named_by(body.scope.function, peer)
                rights.data |= {Member(peer.name, name) for name in names}
        return rights

    def _invoke(self, rights: Rights, peer: Peer, scope: Scope, invoke: Invoke) -> Member | None:
        """Gives the callee, if its body may be inline."""
        if invoke.selector is not None:
            class_ = peer.member(scope.class_asked(invoke) or "")
            grant = grant_method(self.peers, peer, class_, invoke.selector)
            callee = self.peers.methods(class_)[invoke.selector]
            is_looked_up = grant.binding is Binding.VIRTUAL and not invoke.method.startswith(SUPER)
            if is_looked_up:
                rights.pointers[self.peers.function(callee).type, True] = None
            return self._call(rights, grant, None if is_looked_up else callee)
        if invoke.method == "call" and isinstance(invoke.receiver, Symbol):
            callee = peer.member(invoke.receiver.name)
            return self._call(rights, grant_function(self.peers, peer, callee), callee)
        if invoke.method == "call":
            type = scope.type_of(invoke.receiver)
            assert isinstance(type, FunctionType)
            rights.pointers[type, peer is not self.own or self.is_shared(type)] = None
        elif invoke.method == FREE and scope.component_of(invoke.receiver) is Component.INSTANCE:
            class_ = peer.member(scope.class_of(invoke.receiver).name)
            self._call(rights, grant_method(self.peers, peer, class_, FREE), None)
        elif invoke.method in kernel.BY_METHOD:
            rights.entries.add(kernel.BY_METHOD[invoke.method])
        return None

    def _call(self, rights: Rights, grant: Grant, callee: Member | None) -> Member | None:
        rights.callees.update(grant.guards)
        if callee is None or grant.is_refused:
            return None
        rights.callees.add(callee)
        function = self.peers.function(callee)
        has_body = function.code and not function.objects
        return callee if grant.binding is Binding.INLINE and has_body else None


def _named_by(function: Function, peer: Peer) -> set[str]:
    """In its code, or as a reference's place in its claims and in those of its callees."""
    operands = (operand for statement in function.code for operand in operands_of(statement))
    names = {operand.name for operand in operands if isinstance(operand, Symbol)}
    claims = [item.claim for item in function.code if isinstance(item, Label) and item.claim]
    claims += [peer.symbols.functions[n].ensures for n in names & peer.symbols.functions.keys()]
    places = (known.place for claim in (function.requires, *claims) for known in claim.variables)
    return names | {place.symbol for place in places if place}
