"""Who a module is: its hash, the authors who have signed it, and the rights given to either."""

import hashlib
from dataclasses import dataclass, replace

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from facade import binary
from facade.core.errors import RefusedError
from facade.core.model import Module
from facade.core.policy import Credential, Rule

_P = 2**255 - 19
_D = -121665 * pow(121666, -1, _P) % _P


@dataclass(frozen=True)
class Standing:
    """What has been proved of a module."""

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
