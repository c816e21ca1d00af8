"""Which stored pointers an upgrade takes back, because the policies no longer allow them.

A policy is asked when a call is bound, and not when a pointer is followed. So a stored pointer is a
right that has been granted already. It goes if it leads past a stricter rule, or has come by a call
that has one. A pointer whose user loses nothing stays, since its source was free to hand it over.

None of this is trusted: the loader can only revoke a pointer on its word, which is always safe.
"""

import functools
from collections.abc import Iterable, Iterator

from camille.generator.notes import read_note
from camille.linker.record import Record
from camille.linker.registry import Registry
from camille.linker.routes import Request
from facade.core.model import Role
from facade.core.policy import Binding
from facade.core.types import Access, FunctionType, InstanceType, Int, RefType, Type
from facade.linking.grants import Grant, gains_by_widening, grant_function, grant_method
from facade.linking.interface import reachable_types
from facade.linking.peers import Member, Peer, Peers

# A class, or any code, or any reference: a reference to a record also gives its members.
_Sort = Member | type[Type]


def calls_ever_bound(record: Record) -> list[Request]:
    """Of other extensions. A pointer that one has passed may outlast the code that made it."""
    present = (call.request for call in record.linkage.calls) if record.linkage else ()
    return list(dict.fromkeys((*read_note(record.former_calls, tuple[Request, ...]), *present)))


class Withdrawals:
    def __init__(self, before: Registry, after: Registry) -> None:
        self._before, self._after = before.peers, after.peers
        self._registry = after
        self.takes_back = functools.cache(self._takes_back)

    def _takes_back(self, user: str, type: Type, target: Member) -> bool:
        """Of a slot that `user` declares with that type, and a target that the upgrade keeps."""
        if user == target.extension:
            return False
        sorts: set[_Sort] = {type.__class__}
        if isinstance(type, FunctionType) and self._is_stricter(self._call_through(user, target)):
            return True
        if isinstance(type, InstanceType):
            owner = self._after[target.extension]
            actual = owner.member(owner.symbols.instances[target.name].of)
            if self._passes_over_a_rule(user, actual, self._after[user].member(type.name)):
                return True
            sorts = set(self._after.lineage(actual))
        return self._came_by_a_withdrawn_call(user, target.extension, sorts)

    def _call_through(self, user: str, function: Member) -> Request:
        """A method has no address, so a pointer to one leads to the function CLASS_METHOD."""
        for name, selectors in self._after[function.extension].selectors.items():
            for selector in selectors:
                if function.name == f"{name}_{selector}":
                    return Request(user, Member(function.extension, name), selector)
        return Request(user, function)

    def _passes_over_a_rule(self, user: str, actual: Member, declared: Member) -> bool:
        """Calls through the slot are bound by the rules of its declared class alone."""
        gains = gains_by_widening(self._after, self._after[user], actual, declared)
        return any(self._is_stricter(Request(user, actual, selector)) for selector in gains)

    def _came_by_a_withdrawn_call(self, user: str, owner: str, sorts: set[_Sort]) -> bool:
        """No slot says how it was filled, so any call that may have done it counts. One that was
        never bound does so only if none that was bound explains the pointer."""
        calls = list(self._calls_that_bring(user, owner, sorts))
        bound = [call for call in calls if self._was_bound(call)]
        return any(map(self._is_stricter, bound or calls))

    def _calls_that_bring(self, user: str, owner: str, sorts: set[_Sort]) -> Iterator[Request]:
        """Between the user and the owner, or an extension that is linked with the owner."""
        sources = {owner, *self._after.used_by(owner), *self._registry.dependants_of(owner)}
        for source in sources - {user}:
            for caller, callee in ((user, source), (source, user)):
                for call, function in _calls_of(self._after, caller, callee):
                    to_caller, to_callee = _passed(self._after, function)
                    if self._overrides(call):
                        to_caller = to_callee = to_caller | to_callee
                    to_user = to_caller if caller == user else to_callee
                    if sorts & _within_reach(self._after, to_user):
                        yield call

    def _was_bound(self, call: Request) -> bool:
        return call in calls_ever_bound(self._registry[call.caller]) or self._overrides(call)

    def _overrides(self, call: Request) -> bool:
        """The caller then runs on the method's other side too."""
        return any(
            call.selector in selectors
            and call.subject in self._after.lineage(Member(call.caller, name))[1:]
            for name, selectors in self._after[call.caller].selectors.items()
        )

    def _is_stricter(self, call: Request) -> bool:
        """Whether it has come to be refused, or to have a further guard."""
        old, new = _grant(self._before, call), _grant(self._after, call)
        return not old.is_refused and (new.is_refused or not set(new.guards) <= set(old.guards))


def _grant(peers: Peers, call: Request) -> Grant:
    """What is not offered has no rules."""
    owner, caller, name = peers[call.subject.extension], peers[call.caller], call.subject.name
    function = owner.symbols.functions.get(name)
    if call.selector and name in owner.selectors:
        return grant_method(peers, caller, call.subject, call.selector)
    if not call.selector and function and function.role is Role.PUBLIC:
        return grant_function(peers, caller, call.subject)
    return Grant(Binding.STATIC)


def _calls_of(peers: Peers, caller: str, callee: str) -> Iterator[tuple[Request, Member]]:
    """All that the one might ask to bind of the other, each with the function that it names."""
    for function in peers[callee].module.functions:
        if function.role is Role.PUBLIC:
            yield Request(caller, Member(callee, function.name)), Member(callee, function.name)
    for item in peers[callee].module.classes:
        class_ = Member(callee, item.name)
        for selector, method in peers.methods(class_).items():
            yield Request(caller, class_, selector), method


def _passed(peers: Peers, member: Member) -> tuple[set[_Sort], set[_Sort]]:
    """What a call can leave with its caller, and with its callee."""
    function, peer = peers.function(member), peers[member.extension]
    results = [function.result] if function.result else []
    arguments = [item.type for item in function.parameters]
    kept = [
        item.type
        for item in function.parameters
        if not isinstance(item.type, RefType) or item.access is Access.KEEPS
    ]
    both_ways = [part for type in (*arguments, *results) for part in _inside(peer, type)]
    return _sorts(peer, [*results, *both_ways]), _sorts(peer, [*kept, *both_ways])


def _within_reach(peers: Peers, sorts: set[_Sort]) -> set[_Sort]:
    """Those, and all that the methods of the classes among them give."""
    found = list(sorts)
    for sort in found:
        for method in peers.methods(sort).values() if isinstance(sort, Member) else ():
            found += _passed(peers, method)[0].difference(found)
    return set(found)


def _inside(peer: Peer, type: Type) -> list[Type]:
    """What passes through a value of the type: by a record's slots, or by a call of code."""
    match type:
        case RefType(layout):
            return [slot.type for slot in peer.symbols.layouts[layout].slots]
        case FunctionType(parameters, result):
            return [*parameters, result] if result else list(parameters)
    return []


def _sorts(peer: Peer, types: Iterable[Type]) -> set[_Sort]:
    return {
        peer.member(item.name) if isinstance(item, InstanceType) else type(item)
        for item in reachable_types(types, peer.symbols)
        if not isinstance(item, Int)
    }
