from dataclasses import replace

import pytest
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from camille.program.signing import issue
from facade.core.errors import RefusedError
from facade.core.model import Module
from facade.core.policy import Credential
from facade.linking.peers import hash_of, is_genuine, standing_of
from tests.facade.systems import identity_of, key_of

MODULE = Module("m")
SIGNATURE = issue(key_of("alice"), hash_of(MODULE))
RIGHT = issue(key_of("bank"), identity_of("alice"), "read")


def test_neither_name_nor_credentials_are_hashed():
    standing = standing_of(replace(MODULE, name="other", credentials=(RIGHT, SIGNATURE)))
    assert standing.hash == hash_of(MODULE)
    assert standing.authors == {identity_of("alice")}
    assert standing.rights == {(identity_of("bank"), "read")}


def test_a_signature_does_not_pass_to_another_module():
    with pytest.raises(RefusedError, match=r"^m: the author's signature is for another module$"):
        standing_of(replace(MODULE, is_default=True, credentials=(SIGNATURE,)))


@pytest.mark.parametrize(
    "change",
    [
        {"right": ""},
        {"right": "write"},
        {"holder": bytes(32)},
        {"issuer": b"1"},
        {"signature": b""},
    ],
    ids=str,
)
def test_a_changed_credential_is_not_genuine(change):
    assert is_genuine(RIGHT)
    assert not is_genuine(replace(RIGHT, **change))


@pytest.mark.parametrize(
    "key",
    [
        "00" * 32,
        "01" + "00" * 31,
        "ec" + "ff" * 30 + "7f",
        "26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05",
        "c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac03fa",
    ],
)
def test_a_key_that_anyone_can_sign_for_proves_nothing(key):
    """The neutral point and a zero make a signature that OpenSSL takes for one text in eight."""
    key, signature = bytes.fromhex(key), (1).to_bytes(64, "little")
    forged = [Credential(key, "", bytes([byte]) * 32, signature) for byte in range(64)]
    assert any(_passes_as_ed25519(item) for item in forged)
    assert not any(map(is_genuine, forged))


def _passes_as_ed25519(item):
    key = Ed25519PublicKey.from_public_bytes(item.issuer)
    try:
        key.verify(item.signature, b"camille credential 1\0" + item.holder)
    except InvalidSignature:
        return False
    return True
