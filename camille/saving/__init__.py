"""Writes files so that none is overwritten by mistake, or left half written."""

import contextlib
import errno
import fcntl
import os
import re
from collections.abc import Iterator
from pathlib import Path

from facade.core.errors import RefusedError, require

PRIVATE, PLAIN = 0o600, 0o666  # modes, less the umask

_IRREPLACEABLE = {
    rb"CAMILLE CARD": "a card",
    rb"camille-key-": "a card's key",
    rb"camille-author-": "an author's key",
    rb"camille-certificate-": "a certificate",
}
_HEAD_SIZE = 256


def require_replaceable(path: Path) -> None:
    """A file is known by what it holds, whatever its name, and however an editor has saved it."""
    with blaming(path):
        if not path.is_file():
            return
        with path.open("rb") as file:
            head = file.read(_HEAD_SIZE).replace(b"\0", b"")
    for start, what in _IRREPLACEABLE.items():
        require(not re.match(rb"\W*" + start, head), None, f"{path} is {what}, and is kept")


def create(path: Path, data: bytes, mode: int) -> None:
    """Never overwrites."""
    with blaming(path):
        write_new(path, data, mode)


def replace(path: Path, data: bytes, mode: int) -> None:
    """The name has the old file or the new one throughout. An old file's mode is not kept."""
    draft = path.with_name(f".{path.name}.new")
    with blaming(path), locked(path.parent):
        require_replaceable(path)
        draft.unlink(missing_ok=True)
        try:
            write_new(draft, data, mode)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_new(path: Path, data: bytes, mode: int) -> None:
    """The file gets its name once it is whole, so not even SIGKILL leaves a part of it."""
    with _synced(path.parent) as folder:
        try:
            nameless = os.open(".", os.O_TMPFILE | os.O_WRONLY, mode, dir_fd=folder)
        except OSError as error:
            if error.errno != errno.EOPNOTSUPP:
                raise
            return _write_in_place(path, data, mode)
        try:
            _write(nameless, data)
            os.link(f"/proc/self/fd/{nameless}", path.name or ".", dst_dir_fd=folder)
        finally:
            os.close(nameless)


def _write_in_place(path: Path, data: bytes, mode: int) -> None:
    """NFS and FAT have no nameless files."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        _write(descriptor, data)
    except BaseException:
        path.unlink()
        raise
    finally:
        os.close(descriptor)


def _write(descriptor: int, data: bytes) -> None:
    with os.fdopen(descriptor, "wb", closefd=False) as file:
        file.write(data)
    os.fsync(descriptor)


@contextlib.contextmanager
def in_memory(data: bytes) -> Iterator[str]:
    """Gives a path for another program to read. The file is on no disk, and dies with us."""
    with os.fdopen(os.memfd_create("camille"), "wb") as file:
        file.write(data)
        file.flush()
        yield f"/proc/{os.getpid()}/fd/{file.fileno()}"


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Drafts are made under this lock, so its holder finds only those of a process that died."""
    with _synced(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def _synced(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def blaming(path: Path) -> Iterator[None]:
    """The error itself might name a draft."""
    try:
        yield
    except OSError as error:
        raise RefusedError(f"{path}: {error.strerror or error}") from None
