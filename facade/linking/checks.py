"""Holds what a verified module assumes of other extensions against what they are."""

import functools
from collections.abc import Sequence

from facade.core import limits
from facade.core.errors import RefusedError, Source, require, require_at_most
from facade.core.model import Class, Function, Role
from facade.core.policy import NEW
from facade.core.types import InstanceType
from facade.linking.grants import final_in, gained_by_widening, grant_method, guards_of
from facade.linking.peers import Member, Peer, Peers
from facade.linking.types import Comparison


def check_links(peer: Peer, peers: Peers) -> None:
    """`peers` includes this one. What a single invoke may do is left to its binding."""
    checker, module = Checker(peer, peers), peer.module
    for use in module.uses:
        source = next((item.source for item in use.functions or use.classes), None)
        cause = f"{peer.name} needs the extension {use.extension}, which is not on the card"
        require(use.extension in peers, source, cause)
        is_right = not use.identity or peers[use.extension].standing.is_known_as(use.identity)
        cause = f"{use.extension} on the card neither is {use.identity.hex()} nor is signed by it"
        require(is_right, source, cause)
    cause = f"{peer.name} would link an extension that links it"
    require(peer.name not in peers.used_by(peer.name), None, cause)
    for item in (item for use in module.uses for item in use.classes):
        checker.check_used_class(item)
    for function in (function for use in module.uses for function in use.functions):
        checker.check_used_function(function)
    checker.check_classes(module.classes)
    for array in module.instances:
        member, source = peer.member(array.of), peer.symbols.classes[array.of].source
        checker.require_free_use(member, NEW, "declare instances of", source)
        for ancestor in peers.lineage(member):
            cause = f"{array.name} lies in a memory that {ancestor} does not allow"
            require(array.kind in peers.class_(ancestor).kinds, source, cause)
    for narrow, wide, source in widenings_by_links(peer):
        require_widening(peers, peer, narrow, wide, source)


def require_widening(
    peers: Peers, caller: Peer, narrow: Member, wide: Member, source: Source | None
) -> None:
    if selector := gained_by_widening(peers, caller, narrow, wide):
        cause = f"{caller.name} may not treat {narrow} as {wide},"
        raise RefusedError(f"{cause} since that would pass over the policy for {selector}", source)


def widenings_by_links(peer: Peer) -> list[tuple[Member, Member, Source]]:
    """The class of each instance that a slot starts with, and the class of that slot."""
    symbols = peer.symbols
    names: dict[tuple[str, str], None] = {}
    for item in peer.module.objects:
        layout = symbols.layouts[item.layout]
        types = {slot.offset: slot.type for slot in layout.slots}
        for link in item.links:
            if isinstance(wide := types[link.slot % layout.size], InstanceType):
                names[symbols.instances[link.symbol].of, wide.name] = None
    return [(peer.member(a), peer.member(b), symbols.classes[a].source) for a, b in names]


class Checker:
    def __init__(self, peer: Peer, peers: Peers) -> None:
        self.peer, self.peers = peer, peers
        self.comparison = functools.cache(lambda extension: Comparison(peer, peers[extension]))

    def check_used_class(self, item: Class) -> None:
        member = self.peer.member(item.name)
        is_there = item.name in self.peers[member.extension].selectors
        require(is_there, item.source, f"{member.extension} has no class {item.name}")
        real = self.peers.class_(member)
        cause = f"{member} is {'' if real.is_counted else 'not '}counted"
        require(real.is_counted == item.is_counted, item.source, cause)
        if item.parent is not None:
            parent = self.peer.member(item.parent)
            is_ancestor = parent in self.peers.lineage(member)[1:]
            require(is_ancestor, item.source, f"{member} does not extend {parent}")

    def check_used_function(self, function: Function) -> None:
        real, source = self.peer.member(function.name), function.source
        if function.role is Role.METHOD:
            owner, _, selector = function.name.partition(".")
            found = self.peers.methods(self.peer.member(owner)).get(selector)
            real = require(found, source, f"{real.extension} has no method {real.name}")
        else:
            functions = self.peers[real.extension].symbols.functions
            is_public = real.name in functions and functions[real.name].role is Role.PUBLIC
            is_own = real.name not in self.peers[real.extension].symbols.origins
            cause = f"{real.extension} has no public function {real.name}"
            require(is_public and is_own, source, cause)
        self._require_match(function, real, self.peers.function(real).does in function.does)

    def check_classes(self, classes: Sequence[Class]) -> None:
        for item in classes:
            self._check_class(item)
        for item in classes:
            for selector in self.peer.selectors[item.name]:
                self._check_override(self.peer.symbols.functions[f"{item.name}.{selector}"])

    def _require_match(self, ours: Function, member: Member, do_effects_fit: bool) -> None:
        theirs = self.peers.function(member)
        difference = self.comparison(member.extension).of_signatures(ours, theirs)
        if difference is not None or not do_effects_fit:
            cause = f"the signature of {ours.name} does not match"
            cause += f"\n    in {self.peer.name}: {ours.name}{ours.signature}"
            cause += f"\n    in {member.extension}: {theirs.name}{theirs.signature}"
            raise RefusedError(cause, ours.source, difference or "")

    def _check_class(self, item: Class) -> None:
        member = self.peer.member(item.name)
        levels = len(self.peers.lineage(member))
        require_at_most(levels, limits.MAX_CLASS_DEPTH, "levels of classes", item.source)
        count = len(self.peers.methods(member))
        require_at_most(count, limits.MAX_METHODS, f"methods of {item.name}", item.source)
        if parent := self.peers.parent(member):
            self.require_free_use(parent, NEW, "extend", item.source)
        for selector, method in self.peers.methods(member).items():
            for guard in guards_of(self.peers, member, selector):
                is_within = self.peers.function(guard).does in self.peers.function(method).does
                cause = f"the guard {guard} may do more than the type of {method} allows"
                require(is_within, item.source, cause)

    def _check_override(self, method: Function) -> None:
        owner, _, selector = method.name.partition(".")
        parent = self.peers.parent(self.peer.member(owner))
        if parent and (old := self.peers.methods(parent).get(selector)):
            self._require_match(method, old, method.does in self.peers.function(old).does)
            self.require_free_use(parent, selector, f"override {selector} of", method.source)
            final = final_in(self.peers, parent, selector)
            cause = f"{method.name} cannot override what {final} binds statically or inline"
            require(final is None, method.source, cause)

    def require_free_use(self, class_: Member, selector: str, verb: str, source: Source) -> None:
        """An override would run without the guard's say, when the parent's code calls it."""
        grant = grant_method(self.peers, self.peer, class_, selector)
        is_free = not grant.is_refused if selector == NEW else grant.is_free
        require(is_free, source, f"{self.peer.name} may not {verb} {class_}")
