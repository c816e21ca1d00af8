"""From a file to its syntax tree, by way of the real preprocessor."""

import codecs
import functools
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pycparser import c_parser

from facade.errors import RefusedError, Source, require

Node = Any  # one of pycparser's

MAX_SOURCE_BYTES = 4 << 20
MAX_NESTING = 1000

_OPTIONS = [
    *("-x", "c", "-std=gnu11", "-undef", "-nostdinc", "-w", "-fdiagnostics-plain-output"),
    *("-D__attribute__(x)=", "-D__extension__=", "-D__inline=inline", "-D__inline__=inline"),
    *("-D__restrict=", "-D__restrict__=", "-D__volatile__=volatile", "-D__CAMILLE__=1"),
    *("-D__ORDER_LITTLE_ENDIAN__=1234", "-D__ORDER_BIG_ENDIAN__=4321", "-D__BYTE_ORDER__=1234"),
]
_PRELUDE = Path(__file__).parent / "prelude.h"
_DIAGNOSTIC = re.compile(r"^(.+?):(\d+):(?:\d+:)? (?:fatal )?error: (.*)$", re.MULTILINE)
_PARSE_ERROR = re.compile(r"(.+?):(\d+)(?::\d+)?: (.*)", re.DOTALL)
_CAUSES = {
    r'attempt to use poisoned "_*asm_*"': "assembly is not supported",
    r"(math|float|complex)\.h: No such file.*": "floating point is not supported",
    r"stdarg\.h: No such file.*": "variadic functions are not supported",
}


def refuse(node: Node, cause: str) -> RefusedError:
    return _refusal(cause, _path_of(node.coord.file), node.coord.line)


def source_of(node: Node) -> Source:
    """A module names a file without its folder, so it is the same wherever it is built."""
    name = Path(_path_of(node.coord.file)).name
    return Source("".join(c if c.isprintable() else "?" for c in name), node.coord.line)


def parse_file(path: Path, include_folders: Sequence[Path], defines: Sequence[str]) -> Node:
    text = _preprocess(path, include_folders, defines)
    try:
        tree = c_parser.CParser().parse(text)
    except c_parser.ParseError as error:
        raise _syntax_error(str(error), path) from None
    except RecursionError:
        raise _refusal(f"the source nests more than {MAX_NESTING} deep", str(path), 1) from None
    _check_nesting(tree, path)
    return tree


def _preprocess(path: Path, include_folders: Sequence[Path], defines: Sequence[str]) -> str:
    """Each byte becomes one character, so that string literals keep theirs."""
    too_large = f"{path} is larger than the limit of {MAX_SOURCE_BYTES} bytes"
    with path.open("rb") as file:
        head = file.read(MAX_SOURCE_BYTES + 1)
    require(len(head) <= MAX_SOURCE_BYTES, None, too_large)
    require(b"\0" not in head, Source(str(path), 1), "not UTF-8 text: the file has zero bytes")
    command = ["cpp", *_OPTIONS, "-include", str(_PRELUDE)]
    command += [f"-I{folder.absolute()}" for folder in include_folders]
    command += [f"-D{define}" for define in defines]
    name = f"./{path}" if str(path).startswith(("-", "@")) else str(path)
    try:
        run = subprocess.run(
            [*command, name], capture_output=True, env=os.environ | {"LC_ALL": "C"}
        )
    except FileNotFoundError:
        raise RefusedError(
            "the C preprocessor is missing: install the Debian package cpp"
        ) from None
    if run.returncode != 0:
        report = os.fsdecode(run.stderr)
        if not (found := _DIAGNOSTIC.search(report)):
            raise RefusedError(f"{path}: {report.strip()}")
        causes = (cause for pattern, cause in _CAUSES.items() if re.fullmatch(pattern, found[3]))
        raise _refusal(next(causes, found[3]), found[1], int(found[2]))
    require(len(run.stdout) <= MAX_SOURCE_BYTES, None, f"with its macros expanded, {too_large}")
    return run.stdout.decode("latin-1")


def _syntax_error(report: str, path: Path) -> RefusedError:
    if found := _PARSE_ERROR.fullmatch(report):
        cause = found[3].replace("before: ", "before ")
        return _refusal(f"syntax error: {cause}", _path_of(found[1]), int(found[2]))
    last_line = max(1, len(path.read_bytes().splitlines()))
    return _refusal(f"syntax error: {report.rpartition(': ')[2]}", str(path), last_line)


def _check_nesting(tree: Node, path: Path) -> None:
    level, depth = [tree], 0
    while level:
        if depth > MAX_NESTING:
            cause = f"the source nests more than {MAX_NESTING} deep"
            placed = [node for node in level if node.coord]
            raise refuse(placed[0], cause) if placed else _refusal(cause, str(path), 1)
        level, depth = [child for node in level for child in node], depth + 1


@functools.cache
def _path_of(marker: str) -> str:
    """The preprocessor writes a file's name as a C string."""
    return os.fsdecode(codecs.escape_decode(marker.encode("latin-1"))[0])


def _refusal(cause: str, path: str, line: int) -> RefusedError:
    lines = Path(path).read_bytes().splitlines() if Path(path).is_file() else []
    text = lines[line - 1].decode("utf-8-sig", "replace") if 0 < line <= len(lines) else ""
    quotation = "".join(c if c.isprintable() else " " for c in text).strip()[:200]
    return RefusedError(cause, Source(path, line), quotation)
