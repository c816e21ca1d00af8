"""A card's key in its file."""

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path

from camille import saving
from camille.loader.channel import Channel
from camille.loader.errors import CardRefusedError
from emulator import ChipImage, ImageError
from facade.core.errors import RefusedError, require
from firmware import abi
from firmware.abi import KEY_SIZE

_PREFIX = "camille-key-1"


def key_path(card: Path) -> Path:
    """Beside the card itself, if the path is a link to it."""
    card = card.resolve() if card.is_symlink() else card
    return card.with_name(card.name + ".key")


def create_card_file(path: Path, image: ChipImage, key: bytes) -> None:
    """With its key beside it. The card is a draft until the key is saved, and then takes its name.

    So a key that is a draft's has never served a card, and no other key is ever deleted.
    """
    require(path.name, None, f"{path} exists already")
    draft, key_file = path.with_name(f".{path.name}.unfinished"), key_path(path)
    with saving.blaming(path), saving.locked(path.parent):
        require(not os.path.lexists(path), None, f"{path} exists already")
        _discard(draft, key_file)
        require(not os.path.lexists(key_file), None, f"{key_file} exists already")
        try:
            saving.write_new(draft, image.to_bytes(), saving.PRIVATE)
            saving.write_new(key_file, _key_line(key), saving.PRIVATE)
            draft.rename(path)
        finally:
            _discard(draft, key_file)


def _discard(draft: Path, key_file: Path) -> None:
    with contextlib.suppress(FileNotFoundError, ImageError, RefusedError):
        flash = ChipImage.from_bytes(draft.read_bytes()).flash
        if read_key(key_file) in flash:
            key_file.unlink()
    draft.unlink(missing_ok=True)


def save_chip_key(name: Path, key: bytes) -> Path:
    """In the first of NAME.chip1.key, NAME.chip2.key and so on that is free."""
    number = 1
    while True:
        path = Path(f"{name}.chip{number}.key")
        with saving.blaming(path), contextlib.suppress(FileExistsError):
            if not os.path.lexists(path):
                saving.write_new(path, _key_line(key), saving.PRIVATE)
                return path
        number += 1


def find_key_file(folder: Path, transmit: Callable[[bytes], bytes]) -> Path:
    """The one that the card takes. A key never leaves the host, and a wrong one costs nothing."""
    files = key_files_in(folder)
    for file in files:
        with contextlib.suppress(CardRefusedError):
            Channel(transmit, read_key(file)).request(abi.Request.STATUS)
            return file
    cause = "the card takes none of the key files" if files else "there is no key file"
    raise RefusedError(f"{cause} in {folder.resolve()}; name the card's with --key")


def key_files_in(folder: Path) -> list[Path]:
    """Those that hold a card's key. An author's key may have the same suffix."""
    return [
        path for path in sorted(folder.glob("*.[kK][eE][yY]")) if path.is_file() and _is_key(path)
    ]


def _is_key(path: Path) -> bool:
    try:
        return bool(read_key(path))
    except RefusedError:
        return False


def _key_line(key: bytes) -> bytes:
    return f"{_PREFIX} {key.hex()}\n".encode()


def read_key(path: Path) -> bytes:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(256)
    except FileNotFoundError:
        cause = "no such key file, and the card needs its key for this"
        raise RefusedError(f"{path}: {cause}") from None
    except OSError as error:
        raise RefusedError(f"{path}: {error.strerror}") from error
    match = re.fullmatch(rf"\s*{_PREFIX}\s+([0-9a-fA-F]{{{2 * KEY_SIZE}}})\s*", text)
    if not match:
        raise RefusedError(f"{path}: not a key file of this release")
    return bytes.fromhex(match[1])
