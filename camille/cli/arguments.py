"""The arguments and options that several commands share, and the reading of an ARG."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import camille
from camille.cli.output import printable
from camille.cli.standard_input import read_secrets

_PROGRAM_HELP = "A .c file, a .facade text, a .fac module, or a shipped service such as lfsr."
_ARGUMENT_HELP = "An ARG is an integer, bytes as hex or a file, or - for input."

CardFile = Annotated[str, typer.Argument(metavar="CARD", help="The card's file.")]
CardOrPort = Annotated[
    str, typer.Argument(metavar="CARD", help="The card's file, or a real card's serial port.")
]
Programs = Annotated[
    list[str], typer.Argument(metavar="PROGRAM", help=f"{_PROGRAM_HELP} C may be several files.")
]
ProgramAndCall = Annotated[
    list[str],
    typer.Argument(
        metavar="PROGRAM... FUNCTION [ARG...]",
        help=f"{_PROGRAM_HELP} C may be several files. FUNCTION is an export. {_ARGUMENT_HELP}",
    ),
]
Arguments = Annotated[list[str] | None, typer.Argument(metavar="ARG", help=_ARGUMENT_HELP)]
Key = Annotated[
    str | None,
    typer.Option(
        "--key", metavar="FILE", help="The key's file, if not CARD.key; for a port, any *.key here."
    ),
]
Seed = Annotated[
    int | None,
    typer.Option(min=0, metavar="N", help="Draw the same random numbers each time, for a replay."),
]
TimeLimit = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="How long a command may run on the card; 5 if not given."),
]
Ram = Annotated[
    int | None, typer.Option(metavar="BYTES", help="The card's RAM: 1024 if not given, or 4096.")
]
Script = Annotated[
    str | None,
    typer.Option("--script", metavar="FILE", help="APDUs, one a line or for apdutool; - is input."),
]
Bytecode = Annotated[
    bool, typer.Option("--bytecode", help="Make bytecode, which is smaller and slower.")
]
Components = Annotated[
    list[str] | None,
    typer.Option("--component", metavar="FILE.py", help="Run and trust these system components."),
]
Replace = Annotated[
    bool, typer.Option("--replace", help="Upgrade the extension of this name, and keep its data.")
]
EraseData = Annotated[
    bool, typer.Option("--erase-data", help="With --replace: start its data afresh.")
]
Originals = Annotated[
    list[str] | None,
    typer.Option(
        "--program",
        metavar="PROGRAM",
        help="What an extension on the card came from, to show what the card does not keep.",
    ),
]
PolicyFile = Annotated[
    str | None, typer.Option("--policy", metavar="FILE", help="A security policy.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Avr = Annotated[bool, typer.Option("--avr", help="Show the AVR code beside the source.")]

_PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]{1,40}|[0-9]{1,40})")


def shield_negative_numbers(words: Sequence[str]) -> list[str]:
    """A space in front keeps a number such as -0x1D from being read as options."""
    return [f" {word}" if word[:1] == "-" and _INTEGER.fullmatch(word) else word for word in words]


def check_picture_file(path: Path, what: str) -> None:
    """Before the work that is to be drawn, which takes a while."""
    from camille.host.saving import require_replaceable

    if path.suffix.lower() not in _PICTURE_SUFFIXES:
        raise typer.BadParameter(f"a {what}'s name ends in one of {', '.join(_PICTURE_SUFFIXES)}")
    if not path.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {printable(str(path.parent))} for the {what}")
    require_replaceable(path)


def read_arguments(card: camille.Card, function: str, words: Arguments) -> list[int | bytes]:
    """The type of each parameter says whether its word is a number or bytes."""
    from camille.card.calls import takes_array

    words = words or []
    _, export = card.export(function)
    are_arrays, secrets = takes_array(export, len(words)), read_secrets(words, "argument")
    arguments: list[int | bytes] = []
    for index, (word, is_array) in enumerate(zip(words, are_arrays, strict=True)):
        try:
            if index in secrets:
                arguments.append(_read_secret(secrets[index], is_array))
            else:
                arguments.append(_read_array(word) if is_array else _read_integer(word.strip()))
        except camille.RefusedError as error:
            raise camille.RefusedError(f"argument {index + 1} of {export.name}: {error}") from None
    return arguments


def _read_secret(line: str, is_array: bool) -> int | bytes:
    """It is never a file's name, and never quoted."""
    from camille.script import parse_hex

    try:
        return parse_hex(line) if is_array else _read_integer(line)
    except camille.RefusedError:
        wanted = "whole bytes in hex" if is_array else "an integer"
        raise camille.RefusedError(f"its line of standard input is not {wanted}") from None


def _read_integer(word: str) -> int:
    if not _INTEGER.fullmatch(word):
        raise camille.RefusedError(f"{word!r} is not an integer, in decimal or after 0x")
    return int(word, 16 if "x" in word.lower() else 10)


def _read_array(word: str) -> bytes:
    from camille.script import parse_hex

    is_file = os.path.exists(word)  # noqa: PTH110 (Path.exists raises for a word that is too long)
    try:
        data = parse_hex(word)
    except camille.RefusedError as error:
        if is_file:
            return _read_array_file(Path(word))
        raise camille.RefusedError(f"{error}, and no file has that name") from None
    if is_file:
        raise camille.RefusedError(f"{word} is both hex and a file: write 0x{word} or ./{word}")
    return data


def _read_array_file(path: Path) -> bytes:
    from camille.card.calls import MAX_ARRAY_BYTES

    with path.open("rb") as file:
        data = file.read(MAX_ARRAY_BYTES + 1)
    if len(data) > MAX_ARRAY_BYTES:
        raise camille.RefusedError(f"{path} has more than the {MAX_ARRAY_BYTES} bytes of a call")
    return data
