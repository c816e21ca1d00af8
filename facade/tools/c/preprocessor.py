"""Runs the real preprocessor, within limits on its time, its memory and its output."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from facade.core.errors import RefusedError, Source, require
from facade.text import characters
from facade.tools.c import source
from facade.tools.c.source import (
    NO_FLOATS,
    PRELUDE,
    STANDARD_HEADERS,
    is_standard_header,
    lines_in,
    path_of,
    refuse_at,
)

_OPTIONS = [
    *("-x", "c", "-std=gnu11", "-undef", "-nostdinc", "-include", str(PRELUDE)),
    *("-w", "-Wfatal-errors", "-fdiagnostics-plain-output"),
    "-ftrack-macro-expansion=0",  # an error in a macro is reported where the macro is used
    "-dI",  # the output keeps each #include, and so shows at which one it stops
]

# The shell sets the limits, since a `preexec_fn` would have Python copy its whole address space.
_WITHIN_LIMITS = (
    f"ulimit -S -d {source.MAX_PREPROCESSOR_BYTES >> 10}; ulimit -S -c 0;"
    f" ulimit -S -t {source.MAX_PREPROCESSOR_SECONDS}; ulimit -S -f {source.MAX_SOURCE_BYTES >> 9};"
    ' exec cpp "$@"'
)
_WAIT_SECONDS = 4 * source.MAX_PREPROCESSOR_SECONDS  # a pipe can block it without using its time

_DIAGNOSTIC = re.compile(r"^(.+?):(\d+):(?:\d+:)? (?:fatal )?error: (.*)$", re.MULTILINE)
_OPTION_ERROR = re.compile(r"^<command-line>: (?:fatal )?error: (.*)$", re.MULTILINE)
_LINE_MARKER = re.compile(r'^# (\d+) "(.*)"[ \d]*\n', re.MULTILINE)
_HEADER_START = re.compile(r'^# 1 "(.*)" 1[ \d]*$', re.MULTILINE)
# A comment, a string or a character constant; or else a no-break space, in UTF-8 or in Latin-1.
_NO_BREAK_SPACE = re.compile(
    rb"""//.*|/\*(?s:.*?)(?:\*/|\Z)|(["'])(?:(?!\1)[^\\\n]|\\.)*+\1?"""
    rb"""|(?P<found>\xc2\xa0|(?<![\x80-\xff])\xa0)"""
)
_INCLUDE = re.compile(r"^#include.*$", re.MULTILINE)

_BEFORE_MARKER = re.compile(r'^(?=# \d+ ")', re.MULTILINE)
_PROTOTYPES = re.compile(r"^(?!typedef)\w[^{}=;\n]*\);$", re.MULTILINE)  # a line of nothing else
_CAUSES = {
    r"(tgmath|float|fenv|complex)\.h: No such file.*": NO_FLOATS,
    r"setjmp\.h: No such file.*": "setjmp is not supported",
    r"(malloc|alloca)\.h: No such file.*": "malloc is not supported: a card has no heap",
    r"avr/.*\.h: No such file.*": "an extension cannot reach the chip's registers",
}
_TOO_MUCH = (
    f"preprocessing passes its limit of {source.MAX_SOURCE_BYTES >> 20} MB of text,"
    f" {source.MAX_PREPROCESSOR_BYTES >> 20} MB of memory or"
    f" {source.MAX_PREPROCESSOR_SECONDS} seconds"
)


def preprocess(path: Path, include_folders: Sequence[Path], defines: Sequence[str]) -> str:
    """Each byte becomes one character, so that string literals keep theirs."""
    _check_is_text(path)
    name = f"./{path}" if str(path).startswith(("-", "@")) else str(path)
    options = [f"-I{folder.absolute()}" for folder in (*include_folders, STANDARD_HEADERS)]
    options += [f"-D{define}" for define in defines if define]
    with tempfile.TemporaryFile() as output:
        report = _run([*_OPTIONS, *options, name], output)
        output.seek(0)
        text = output.read().decode("latin-1")
    for header in map(path_of, dict.fromkeys(_HEADER_START.findall(text))):
        is_text = not any(b"\0" in line for line in lines_in(Path(header)))
        require(is_text, Source(header, 1), characters.NOT_UTF_8)
    if report is not None:
        raise _failure(report, text, path)
    return _INCLUDE.sub("", text)


def without_unused_prototypes(texts: list[str]) -> list[str]:
    """Blanks those of the standard headers whose names no file of the program mentions. In a small
    program they would be most of the work."""

    def pruned(text: str, used: set[str]) -> str:
        def kept(line: re.Match[str]) -> str:
            return "" if used.isdisjoint(re.findall(r"(\w+)\(", line[0])) else line[0]

        parts = ((part, _LINE_MARKER.match(part)) for part in _BEFORE_MARKER.split(text))
        return "".join(
            _PROTOTYPES.sub(kept, part) if marker and is_standard_header(marker[2]) else part
            for part, marker in parts
        )

    mentioned = {word for text in texts for word in re.findall(r"\w+", pruned(text, set()), re.A)}
    return [pruned(text, mentioned) for text in texts]


def _check_is_text(path: Path) -> None:
    with path.open("rb") as file:
        data = file.read(source.MAX_SOURCE_BYTES + 1)
    start = Source(str(path), 1)
    cause = f"the file is larger than the limit of {source.MAX_SOURCE_BYTES >> 20} MB"
    require(len(data) <= source.MAX_SOURCE_BYTES, start, cause)
    require(b"\0" not in data, start, characters.NOT_UTF_8)


def _run(arguments: list[str], output: IO[bytes]) -> str | None:
    """Gives None if it succeeds, and its report if not."""
    folders = os.environ.get("PATH", os.defpath)
    missing = "the C preprocessor is missing: install the Debian package cpp"
    require(shutil.which("cpp", path=folders), None, missing)
    with subprocess.Popen(
        ["/bin/sh", "-c", _WITHIN_LIMITS, "sh", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.PIPE,
        env={"PATH": folders, "LC_ALL": "C"},
        start_new_session=True,
    ) as process:
        try:
            report = process.communicate(timeout=_WAIT_SECONDS)[1]
        except subprocess.TimeoutExpired:
            return ""
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)  # cpp has a child that does the work
    return os.fsdecode(report) if process.returncode else None


def _failure(report: str, text: str, path: Path) -> RefusedError:
    if found := _OPTION_ERROR.search(report):
        return RefusedError(f"in a -D option: {found[1]}")
    if found := _DIAGNOSTIC.search(report):
        file, line, cause = found.groups()
        if hidden := _line_of_no_break_space(Path(file), int(line)):
            return refuse_at(file, hidden, characters.stray("\N{NO-BREAK SPACE}"))
        plainer = (plain for pattern, plain in _CAUSES.items() if re.fullmatch(pattern, cause))
        return refuse_at(file, int(line), next(plainer, cause))
    if "cannot execute" in report:
        return RefusedError("the C preprocessor is incomplete: install the Debian package cpp")
    return refuse_at(*_last_place(text, path), _TOO_MUCH)


def _line_of_no_break_space(path: Path, last: int) -> int | None:
    """One in or before a directive spoils it, and the preprocessor may fail only further down."""
    text = b"\n".join(lines_in(path)[:last])
    starts = (match.start() for match in _NO_BREAK_SPACE.finditer(text) if match["found"])
    return next((text.count(b"\n", 0, start) + 1 for start in starts), None)


def _last_place(text: str, path: Path) -> tuple[str, int]:
    """The file and line at which the output stops."""
    markers = list(_LINE_MARKER.finditer(text))
    if not markers or not markers[-1][2].endswith((".c", ".h")) or PRELUDE.name in markers[-1][2]:
        return str(path), 1
    last = markers[-1]
    return path_of(last[2]), int(last[1]) + text[last.end() :].rstrip("\n").count("\n")
