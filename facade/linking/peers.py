"""The extensions that are to work together: who each is, and what its names stand for."""

import functools
import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from facade import binary
from facade.core.errors import RefusedError
from facade.core.model import Class, Function, Module, Role
from facade.core.policy import Credential, Rule
from facade.core.scope import Symbols

_P = 2**255 - 19
_D = -121665 * pow(121666, -1, _P) % _P


@dataclass(frozen=True)
class Standing:
    """Who a module is: its hash, the authors who have signed it, and the rights of either."""

    hash: bytes
    authors: frozenset[bytes] = frozenset()
    rights: frozenset[tuple[bytes, str]] = frozenset()  # each with its issuer

    def is_known_as(self, identity: bytes) -> bool:
        return identity == self.hash or identity in self.authors

    def fits(self, rule: Rule) -> bool:
        if rule.right:
            return (rule.identity, rule.right) in self.rights
        return not rule.identity or self.is_known_as(rule.identity)


def hash_of(module: Module) -> bytes:
    """Of all but its name, which anyone can choose, and its credentials, which sign the hash."""
    return hashlib.sha256(binary.encode(replace(module, name="", credentials=()))).digest()


def standing_of(module: Module) -> Standing:
    """Refuses a module that shows a credential which is forged, or is another's."""
    own = hash_of(module)
    authors = frozenset(item.issuer for item in module.credentials if not item.right)
    for item in module.credentials:
        what = f"the right {item.right!r}" if item.right else "the author's signature"
        if not is_genuine(item):
            raise RefusedError(f"{module.name}: {what} is forged or damaged")
        if item.holder != own and not (item.right and item.holder in authors):
            raise RefusedError(f"{module.name}: {what} is for another module")
    rights = frozenset((item.issuer, item.right) for item in module.credentials if item.right)
    return Standing(own, authors, rights)


def is_genuine(credential: Credential) -> bool:
    try:
        issuer = Ed25519PublicKey.from_public_bytes(credential.issuer)
        issuer.verify(credential.signature, statement_of(credential.holder, credential.right))
    except (InvalidSignature, ValueError):
        return False
    return not _has_small_order(credential.issuer)


def _has_small_order(key: bytes) -> bool:
    """Anyone can sign for such a key, and 32 zeros, which a policy might use for nobody, are one.

    On the curve -x² + y² = 1 + d x² y², the points of order 1, 2 and 4 have y = 1, -1 and 0. Those
    of order 8 double to y = 0, so x² = -y².
    """
    y = int.from_bytes(key, "little") % 2**255
    return y * (y**2 - 1) * (_D * y**4 + 2 * y**2 - 1) % _P == 0


def statement_of(holder: bytes, right: str) -> bytes:
    """What a credential signs."""
    return b"camille credential 1\0" + holder + right.encode()


@dataclass(frozen=True)
class Peer:
    module: Module  # the whole of it, or its interface
    standing: Standing

    @classmethod
    def of(cls, module: Module) -> Self:
        return cls(module, standing_of(module))

    @property
    def name(self) -> str:
        return self.module.name

    @functools.cached_property
    def symbols(self) -> Symbols:
        return Symbols(self.module)

    @functools.cached_property
    def rules(self) -> dict[str, list[Rule]]:
        """By subject."""
        found: dict[str, list[Rule]] = {}
        for rule in self.module.rules:
            found.setdefault(rule.subject, []).append(rule)
        return found

    @functools.cached_property
    def selectors(self) -> dict[str, list[str]]:
        """Of the methods that each of its own classes defines."""
        found: dict[str, list[str]] = {item.name: [] for item in self.module.classes}
        for name in sorted(f.name for f in self.module.functions if f.role is Role.METHOD):
            owner, _, selector = name.partition(".")
            found[owner].append(selector)
        return found

    def member(self, name: str) -> "Member":
        """What it means by the name of a function or a class."""
        if (origin := self.symbols.origins.get(name)) is None:
            return Member(self.name, name)
        function = self.symbols.functions.get(name)
        is_qualified = function is not None and function.role is Role.PUBLIC
        return Member(origin, name.rpartition(".")[2] if is_qualified else name)


class Member(NamedTuple):
    """A function or a class, under the name that its own extension gives it."""

    extension: str
    name: str

    def __str__(self) -> str:
        return f"{self.extension}.{self.name}"


class Peers:
    """Lookups assume that each peer has passed `check_links` among the others."""

    def __init__(self, peers: Iterable[Peer]) -> None:
        self._by_name = {peer.name: peer for peer in peers}
        self._methods: dict[Member, dict[str, Member]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def __getitem__(self, name: str) -> Peer:
        return self._by_name[name]

    def __iter__(self) -> Iterator[Peer]:
        return iter(self._by_name.values())

    def function(self, member: Member) -> Function:
        return self[member.extension].symbols.functions[member.name]

    def class_(self, member: Member) -> Class:
        return self[member.extension].symbols.classes[member.name]

    def parent(self, member: Member) -> Member | None:
        name = self.class_(member).parent
        return self[member.extension].member(name) if name else None

    def lineage(self, member: Member) -> list[Member]:
        """The class, and then its parents."""
        parent = self.parent(member)
        return [member, *self.lineage(parent)] if parent else [member]

    def methods(self, member: Member) -> dict[str, Member]:
        """What each selector leads to. A class's come after its parent's, in the same order."""
        if member not in self._methods:
            parent = self.parent(member)
            found = self._methods[member] = dict(self.methods(parent) if parent else {})
            for selector in self[member.extension].selectors[member.name]:
                found[selector] = Member(member.extension, f"{member.name}.{selector}")
        return self._methods[member]

    def used_by(self, name: str) -> list[str]:
        """The extensions that it links, and those that they do. A missing one ends its branch."""
        found = [name]
        for user in found:
            uses = self[user].module.uses if user in self else ()
            found += [use.extension for use in uses if use.extension not in found[1:]]
        return found[1:]
