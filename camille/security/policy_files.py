"""A policy in its owner's file, and in a card's ROM."""

import os
from pathlib import Path

from facade.core.errors import Source, require
from facade.security.policy import MAX_POLICY_BYTES, Policy, parse_policy
from facade.text.characters import NOT_UTF_8

PolicySource = str | os.PathLike[str] | Policy

_LONGEST_NAME = 80  # bytes


def read_policy(source: PolicySource) -> Policy:
    """Its text is kept with plain line ends, so the same policy is stored however it was saved."""
    if isinstance(source, Policy):
        return source
    path = Path(source)
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_POLICY_BYTES + 1)
    require("\0" not in text, Source(path.name, 1), NOT_UTF_8)
    return parse_policy(text, path.name)


def to_stored(policy: Policy) -> bytes:
    name = policy.file.encode(errors="replace")[:_LONGEST_NAME].replace(b"\0", b"?")
    return name + b"\0" + policy.text.encode()


def from_stored(stored: bytes) -> Policy:
    name, _, text = stored.decode(errors="replace").partition("\0")
    return parse_policy(text, name)
