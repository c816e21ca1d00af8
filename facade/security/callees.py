"""All the functions that a call may run, among the extensions that are there now."""

import functools
from collections.abc import Callable, Mapping
from typing import NamedTuple

from facade.linking.grants import grant_function, grant_method
from facade.linking.interface import shared_types
from facade.linking.peers import Member, Peers
from facade.security.summary import Callee, Summary, shape_of


class Target(NamedTuple):
    """What one call may run."""

    callee: Member | None  # None for `free`, which runs no code but its guards'
    guards: tuple[Member, ...] = ()
    is_built_in: bool = False  # a component of the loader, which no card keeps


class Callees:
    def __init__(self, peers: Peers, summaries: Mapping[str, Summary]) -> None:
        self._peers = peers
        self._summaries = summaries
        self._shared = {
            name: set(map(shape_of, shared_types(peers[name].module))) for name in summaries
        }
        self.of: Callable[[str, Callee], list[Target]] = functools.cache(self._of)

    def _of(self, extension: str, callee: Callee) -> list[Target]:
        peers, caller = self._peers, self._peers[extension]
        if callee.is_pointer:
            return [Target(member) for member in self._pointed_to(extension, callee.name)]
        if callee.selector is None and not callee.extension:
            return [Target(Member(extension, callee.name))]
        if callee.selector is None and callee.name not in caller.symbols.origins:
            return [
                Target(Member(callee.extension, callee.name.rpartition(".")[2]), is_built_in=True)
            ]
        subject = caller.member(callee.name)
        if callee.selector is None:
            return [Target(subject, grant_function(peers, caller, subject).guards)]
        guards = grant_method(peers, caller, subject, callee.selector).guards
        classes = [subject] if callee.is_super else self._subclasses(subject)
        codes = dict.fromkeys(peers.methods(class_).get(callee.selector) for class_ in classes)
        return [Target(code, guards) for code in codes]

    def _subclasses(self, class_: Member) -> list[Member]:
        classes = (peer.member(item.name) for peer in self._peers for item in peer.module.classes)
        return [member for member in classes if class_ in self._peers.lineage(member)]

    def _pointed_to(self, extension: str, shape: str) -> list[Member]:
        is_shared = shape in self._shared[extension]
        return [
            Member(owner, name)
            for owner, summary in self._summaries.items()
            if owner == extension or (is_shared and shape in self._shared[owner])
            for name, function in summary.functions.items()
            if function.pointer_shape == shape
        ]
