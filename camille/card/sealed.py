"""What a card encrypts outside its answers: cycle counts, and the debug output of a call."""

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from firmware import abi

_BLOCK_SIZE = 16
_LOST_OUTPUT = b"<no stack left to encrypt this>"


def decrypt(key: bytes, blocks: bytes) -> bytes:
    """Each block alone."""
    return Cipher(algorithms.AES(key), modes.ECB()).decryptor().update(blocks)


def open_debug(session_key: bytes, blocks: bytes, answer: int) -> bytes:
    """The debug output that came before an answer. Blocks that are not its own are dropped."""
    output = b""
    for at in range(0, len(blocks) - _BLOCK_SIZE + 1, _BLOCK_SIZE):
        block = blocks[at : at + _BLOCK_SIZE]
        count, message, _, part = abi.SEALED_DEBUG.unpack(decrypt(session_key, block))
        if not any(block):
            output += _LOST_OUTPUT
        elif message == answer and count & abi.SEALED_DEBUG_FLAG:
            output += part[: count ^ abi.SEALED_DEBUG_FLAG]
    return output
