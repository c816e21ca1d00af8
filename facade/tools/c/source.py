"""Places in the source, and refusals that quote them."""

import codecs
import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from facade.core.errors import RefusedError, Source
from facade.tools.c.limits import MAX_SOURCE_BYTES

Node = Any  # of one of pycparser's classes, with a token as its `coord`

NO_FLOATS = "floating point is not supported"
NO_ASSEMBLY = "assembly is not supported"
TOO_COMPLEX = "the expression is too complex"

STANDARD_HEADERS = Path(__file__).with_name("include")

_LONGEST_QUOTATION = 200


def refuse(node: Node, cause: str) -> RefusedError:
    return refuse_at(path_of(node.coord.file), node.coord.line, cause)


def refuse_at(path: str, line: int, cause: str) -> RefusedError:
    return RefusedError(_printable(cause, "?"), Source(path, line), _line_of(Path(path), line))


def source_of(node: Node) -> Source:
    return Source(_name_of(node.coord.file), node.coord.line)


def is_in_standard_header(node: Node) -> bool:
    return Path(path_of(node.coord.file)).is_relative_to(STANDARD_HEADERS)


def quoted(error: RefusedError, paths: Sequence[Path], folders: Sequence[Path]) -> RefusedError:
    """Gives a later stage's refusal, which knows a file by name alone, its path and its text."""
    if error.source is None or error.quotation:
        return error
    name = error.source.file
    headers = [folder / name for folder in (*(path.parent for path in paths), *folders)]
    for path in (*paths, *headers):
        if _printable(path.name, "?") == name and path.is_file():
            line = error.source.line
            return RefusedError(error.cause, Source(str(path), line), _line_of(path, line))
    return error


def descendants(node: Node) -> list[Node]:
    """The node and all that is in it."""
    found = [node]
    for parent in found:
        found.extend(parent)
    return found


@functools.cache
def path_of(marker: str) -> str:
    """The preprocessor writes a file's name as a C string."""
    return os.fsdecode(codecs.escape_decode(marker.encode("latin-1"), "replace")[0])


@functools.cache
def _name_of(marker: str) -> str:
    """A module names a file without its folder, so it is the same wherever it is built."""
    return _printable(Path(path_of(marker)).name, "?")


def lines_in(path: Path) -> list[bytes]:
    """Of a file that the preprocessor has named, or none if it cannot be read."""
    try:
        if not path.is_file():
            return []
        with path.open("rb") as file:
            return file.read(MAX_SOURCE_BYTES).splitlines()
    except OSError:  # `#line` may name anything
        return []


def _line_of(path: Path, number: int) -> str:
    lines = lines_in(path)
    text = lines[number - 1].decode("utf-8-sig", "replace") if 0 < number <= len(lines) else ""
    return _printable(text.strip()[:_LONGEST_QUOTATION], " ")


def _printable(text: str, substitute: str) -> str:
    return "".join(character if character.isprintable() else substitute for character in text)
