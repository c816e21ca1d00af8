"""A binding policy, which is data: who may bind what of a module, and in which way."""

import enum
from dataclasses import dataclass

from facade.core.errors import Source

IDENTITY_SIZE = 32  # of a module's SHA-256, and of an Ed25519 key
SIGNATURE_SIZE = 64
NEW, FREE = "new", "free"  # as subjects of a rule: having instances or subclasses, and freeing


class Binding(enum.Enum):
    REFUSED = "refused"
    VIRTUAL = "virtual"
    STATIC = "static"
    INLINE = "inline"


@dataclass(frozen=True, slots=True)
class Rule:
    """Of the rules for one subject, the first that fits the caller holds. If none does, it is
    refused."""

    subject: str  # a function, a class, or `Class.method`
    binding: Binding
    identity: bytes  # a caller's hash or author, the issuer of `right`, or empty for anyone
    right: str
    guard: str | None  # a function that is asked before each call
    source: Source


@dataclass(frozen=True, slots=True)
class Credential:
    """The issuer's word that the holder, a module or an author, has a right.

    With no right, it says that the issuer is the module's author.
    """

    issuer: bytes
    right: str
    holder: bytes
    signature: bytes
