"""Holds what a verified module assumes of other extensions against what they are."""

import functools
from collections.abc import Sequence

from facade.core import limits
from facade.core.errors import RefusedError, Source, require, require_at_most
from facade.core.model import Class, Function, Role
from facade.core.policy import NEW
from facade.core.types import FunctionType, InstanceType, RefType, Type
from facade.linking.grants import final_in, gains_by_widening, grant_method, guards_of
from facade.linking.peers import Member, Peer, Peers

_Pair = tuple[Type | None, Type | None]
_Side = tuple[bool, str]  # whether a layout is ours, and its name


def check_links(peer: Peer, peers: Peers) -> None:
    """`peers` includes this one. What a single invoke may do is left to its binding."""
    checks, module = LinkChecks(peer, peers), peer.module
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
        checks.check_used_class(item)
    for function in (function for use in module.uses for function in use.functions):
        checks.check_used_function(function)
    checks.check_classes(module.classes)
    for array in module.instances:
        member, source = peer.member(array.of), peer.symbols.classes[array.of].source
        checks.require_free_use(member, NEW, "declare instances of", source)
        for ancestor in peers.lineage(member):
            cause = f"{array.name} lies in a memory that {ancestor} does not allow"
            require(array.kind in peers.class_(ancestor).kinds, source, cause)
    for narrow, wide, source in widenings_by_links(peer):
        require_widening(peers, peer, narrow, wide, source)


def require_widening(
    peers: Peers, caller: Peer, narrow: Member, wide: Member, source: Source | None
) -> None:
    for selector in gains_by_widening(peers, caller, narrow, wide):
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


class LinkChecks:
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


class Comparison:
    """Of the types of two modules. Classes go by their origin, and layouts by their shape. Two
    layouts are joined in one set as their comparison starts, which ends a cycle and allows no more
    comparisons than there are layouts. So after a mismatch it is of no further use."""

    def __init__(self, ours: Peer, theirs: Peer) -> None:
        self._ours, self._theirs = ours, theirs
        self._leaders: dict[_Side, _Side] = {}

    def of_signatures(self, ours: Function, theirs: Function) -> str | None:
        """None if they match. Otherwise what differs within, which may be nothing to show.

        Their effects are left to the caller, since those of either may be the fewer.
        """
        first = 1 if ours.role is Role.METHOD else 0  # each takes an instance of its own class
        a, b = ours.demands[first:], theirs.demands[first:]
        if [access for _, access in a] != [access for _, access in b]:
            return ""
        pairs: list[_Pair] = [(x, y) for (x, _), (y, _) in zip(a, b, strict=True)]
        return self.of_types([*pairs, (ours.result, theirs.result)])

    def of_types(self, pairs: list[_Pair]) -> str | None:
        waiting = list(pairs)
        while waiting:
            match waiting.pop():
                case FunctionType(a, x, p), FunctionType(b, y, q) if (len(a), p) == (len(b), q):
                    waiting += [*zip(a, b, strict=True), (x, y)]
                case InstanceType(a), InstanceType(b):
                    if (mine := self._ours.member(a)) != (other := self._theirs.member(b)):
                        return f"the class {mine} is not {other}"
                case RefType(a), RefType(b):
                    if difference := self._of_layouts(a, b, waiting):
                        return difference
                case a, b if a != b:
                    return ""
        return None

    def _leader(self, layout: _Side) -> _Side:
        path = []
        while layout in self._leaders:
            path.append(layout)
            layout = self._leaders[layout]
        self._leaders |= dict.fromkeys(path, layout)
        return layout

    def _of_layouts(self, a: str, b: str, waiting: list[_Pair]) -> str | None:
        mine, other = self._leader((True, a)), self._leader((False, b))
        if mine == other:
            return None
        self._leaders[mine] = other
        ours, theirs = self._ours.symbols.layouts[a], self._theirs.symbols.layouts[b]
        shapes = [
            (layout.size, [(slot.offset, slot.kinds, slot.type.size) for slot in layout.slots])
            for layout in (ours, theirs)
        ]
        if shapes[0] != shapes[1]:
            return " is not ".join(str(x) if x.slots else x.name for x in (ours, theirs))
        waiting += [(x.type, y.type) for x, y in zip(ours.slots, theirs.slots, strict=True)]
        return None
