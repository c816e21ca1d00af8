"""A card's key in its file."""

import os
import re
from pathlib import Path

from facade.errors import RefusedError, require

KEY_SIZE = 16
_PREFIX = "camille-key-1"


def key_path(card: Path) -> Path:
    return card.with_name(card.name + ".key")


def write_key(path: Path, key: bytes) -> None:
    """Raises FileExistsError rather than overwrite."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(f"{_PREFIX} {key.hex()}\n")
        file.flush()
        os.fsync(file.fileno())


def read_key(path: Path) -> bytes:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(256)
    except FileNotFoundError:
        raise RefusedError(
            f"{path}: no such key file, and the card needs its key for this"
        ) from None
    match = re.fullmatch(rf"\s*{_PREFIX}\s+([0-9a-fA-F]{{{2 * KEY_SIZE}}})\s*", text)
    require(match, None, f"{path}: not a key file of this release")
    assert match is not None
    return bytes.fromhex(match[1])
