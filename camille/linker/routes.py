"""How each call between components goes, and what a module's code thereby assumes of others.

A card keeps the assumptions, so that an upgrade can tell whether that code would stay right.
"""

from dataclasses import dataclass
from typing import NamedTuple

from camille.linker.storage import shape_of
from facade.core.errors import RefusedError, Source, require
from facade.core.policy import FREE, Binding
from facade.linking.checks import Comparison
from facade.linking.grants import gains_by_widening, grant_function, grant_method
from facade.linking.interface import essence_of
from facade.linking.peers import Member, Peers


@dataclass(frozen=True)
class Request:
    """To call a function or, with a selector, a method of a class."""

    caller: str
    subject: Member
    selector: str | None = None

    def __str__(self) -> str:
        return f"{self.subject}.{self.selector}" if self.selector else str(self.subject)


class Route(NamedTuple):
    binding: Binding
    callee: Member | None  # if it is virtual, an override may run instead; None for `free`
    guards: tuple[Member, ...]


def route_of(peers: Peers, request: Request, source: Source | None) -> Route:
    """Refuses what the callee's policy does."""
    caller = peers[request.caller]
    if request.selector is None:
        grant = grant_function(peers, caller, request.subject)
        callee: Member | None = request.subject
    else:
        grant = grant_method(peers, caller, request.subject, request.selector)
        callee = peers.methods(request.subject).get(request.selector)
        cause = f"{request.subject} has no method {request.selector}"
        require(callee or request.selector == FREE, source, cause)
    if grant.is_refused:
        raise RefusedError(f"{grant.refuser} does not let {caller.name} bind {request}", source)
    return Route(grant.binding, callee, grant.guards)


@dataclass(frozen=True)
class AssumedCall:
    request: Request
    binding: Binding
    is_super: bool = False

    def broken_by(self, old: Peers, new: Peers) -> str | None:
        before, after = route_of(old, self.request, None), route_of(new, self.request, None)
        if before.guards != after.guards or any(_differ(old, g, new, g) for g in before.guards):
            return f"the guards of {self.request} change"
        if before.callee and after.callee and _differ(old, before.callee, new, after.callee):
            return f"the signature of {self.request} changes"
        if self.binding is Binding.VIRTUAL or before.callee is None:
            return None
        is_looked_up = after.binding is Binding.VIRTUAL and not self.is_super
        if after.callee != before.callee or is_looked_up:
            return f"it calls {before.callee} directly"
        if self.binding is Binding.INLINE and (
            after.binding is not Binding.INLINE
            or essence_of(old, before.callee) != essence_of(new, before.callee)
        ):
            return f"it has the old code of {before.callee} inline"
        return None


@dataclass(frozen=True)
class AssumedShape:
    class_: Member

    def broken_by(self, old: Peers, new: Peers) -> str | None:
        is_same = shape_of(old, self.class_) == shape_of(new, self.class_)
        return None if is_same else f"the fields or the methods of {self.class_} change"


@dataclass(frozen=True)
class AssumedWidening:
    caller: str
    narrow: Member
    wide: Member

    def broken_by(self, old: Peers, new: Peers) -> str | None:
        caller, narrow, wide = new[self.caller], self.narrow, self.wide
        gains = gains_by_widening(new, caller, narrow, wide)
        is_broken = wide not in new.lineage(narrow) or any(gains)
        return f"it takes a {narrow} for a {wide}" if is_broken else None


def _differ(old: Peers, a: Member, new: Peers, b: Member) -> bool:
    comparison = Comparison(old[a.extension], new[b.extension])
    return comparison.of_signatures(old.function(a), new.function(b)) is not None
