"""Authors' keys, and the credentials by which a policy knows a module."""

import dataclasses
import re
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from camille import saving
from camille.program import FileName, Program, as_module
from facade.core import limits
from facade.core.errors import RefusedError, require
from facade.core.model import Module
from facade.core.policy import IDENTITY_SIZE, SIGNATURE_SIZE, Credential
from facade.linking.peers import Standing, hash_of, is_genuine, standing_of, statement_of
from facade.security import verify

_KEY_FORMAT = "camille-author-1"
_CERTIFICATE_FORMAT = "camille-certificate-1"
_LONGEST_FILE = 4096


class Author:
    """The holder of an Ed25519 key, who signs modules and grants rights."""

    def __init__(self, key: Ed25519PrivateKey) -> None:
        self._key = key

    @staticmethod
    def new(file: FileName) -> "Author":
        """Only its owner can read the file, which is never one that exists."""
        key = Ed25519PrivateKey.generate()
        line = f"{_KEY_FORMAT} {key.private_bytes_raw().hex()}\n"
        saving.create(Path(file), line.encode(), saving.PRIVATE)
        return Author(key)

    @staticmethod
    def open(file: FileName) -> "Author":
        (seed,) = _read(Path(file), "an author's key", _KEY_FORMAT, _hex(IDENTITY_SIZE))
        return Author(Ed25519PrivateKey.from_private_bytes(bytes.fromhex(seed)))

    @property
    def identity(self) -> bytes:
        """The public key, by which a policy names this author or issuer."""
        return self._key.public_key().public_bytes_raw()

    def sign(self, program: Program) -> Module:
        module = as_module(program)
        return with_credentials(module, issue(self._key, hash_of(module)))

    def grant(self, right: str, holder: bytes) -> Credential:
        """To one module, by its hash, or to all that an author signs."""
        most = limits.MAX_NAME_LENGTH
        is_plain = right.isprintable() and right == right.strip() and 0 < len(right) <= most
        cause = f"a right's name has 1 to {most} printable characters, and no space at its ends"
        require(is_plain, None, cause)
        cause = f"an identity has {IDENTITY_SIZE} bytes, not {len(holder)}"
        require(len(holder) == IDENTITY_SIZE, None, cause)
        return issue(self._key, holder, right)


def issue(key: Ed25519PrivateKey, holder: bytes, right: str = "") -> Credential:
    signature = key.sign(statement_of(holder, right))
    return Credential(key.public_key().public_bytes_raw(), right, holder, signature)


def identify(program: Program) -> Standing:
    """Its hash, and the authors and rights that its credentials prove."""
    return standing_of(verify(as_module(program)).module)


def with_credentials(program: Program, *credentials: Credential) -> Module:
    """Its hash stays the same. Refuses a credential that is not the module's to show."""
    module = as_module(program)
    once_each = tuple(dict.fromkeys((*module.credentials, *credentials)))
    module = dataclasses.replace(module, credentials=once_each)
    identify(module)
    return module


def save_certificate(credential: Credential, file: FileName) -> None:
    """For its holder to add to modules. It is no secret, and never overwrites."""
    parts = (credential.issuer, credential.holder, credential.signature)
    words = [_CERTIFICATE_FORMAT, *(part.hex() for part in parts), credential.right]
    saving.create(Path(file), " ".join(words).encode() + b"\n", saving.PLAIN)


def read_certificate(file: FileName) -> Credential:
    fields = [*map(_hex, (IDENTITY_SIZE, IDENTITY_SIZE, SIGNATURE_SIZE)), r"\S.*?"]
    *parts, right = _read(Path(file), "a certificate", _CERTIFICATE_FORMAT, *fields)
    issuer, holder, signature = map(bytes.fromhex, parts)
    credential = Credential(issuer, right, holder, signature)
    require(is_genuine(credential), None, f"{file}: the certificate is forged or damaged")
    return credential


def _hex(size: int) -> str:
    return f"[0-9a-fA-F]{{{2 * size}}}"


def _read(path: Path, what: str, format: str, *fields: str) -> tuple[str, ...]:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_LONGEST_FILE)
    except OSError as error:
        raise RefusedError(f"{path}: {error.strerror}") from None
    match = re.fullmatch(r"\s+".join([format, *(f"({field})" for field in fields)]), text.strip())
    if match is None:
        raise RefusedError(f"{path}: not {what} of this release, which starts with {format}")
    return match.groups()
