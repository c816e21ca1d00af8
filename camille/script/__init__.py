"""Scripts of APDUs, in the languages of pcsc-tools' scriptor and the Java Card kit's apdutool."""

import sys
from pathlib import Path
from typing import TextIO

from camille.program import FileName
from camille.script import apdutool, scriptor
from camille.script.steps import MAX_SCRIPT_SIZE, RESET, Echo, Reset, Step, parse_hex, parse_step
from facade.core.errors import Source, require

__all__ = [
    "RESET",
    "Echo",
    "Reset",
    "Step",
    "parse_hex",
    "parse_step",
    "read_script",
    "read_script_with_echoes",
]

_END_OF_FILE = "\x1a"  # Ctrl-Z, with which DOS ends a text


def read_script(path: FileName) -> list[Step]:
    return [step for step in read_script_with_echoes(path) if not isinstance(step, Echo)]


def read_script_with_echoes(path: FileName) -> list[Step | Echo]:
    """The string `-` stands for standard input."""
    if path == "-":
        return _read(sys.stdin, "standard input")
    with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
        return _read(file, str(path))


def _read(file: TextIO, name: str) -> list[Step | Echo]:
    text = file.read(MAX_SCRIPT_SIZE + 1).removesuffix(_END_OF_FILE)
    too_large = f"{name} is larger than the limit of {MAX_SCRIPT_SIZE} characters"
    require(len(text) <= MAX_SCRIPT_SIZE, None, too_large)
    require("\0" not in text, Source(name, 1), "not UTF-8 text: the file has zero bytes")
    parse = apdutool.parse if apdutool.is_language_of(text) else scriptor.parse
    return list(parse(text, name))
