"""All that a command prints. Users' text stays text: it is never markup or a terminal escape."""

import dataclasses
import enum
import json
from collections.abc import Iterable, Sequence
from typing import Any

import typer

_UNLIMITED_WIDTH = 100_000


class Status(enum.IntEnum):
    DONE = 0
    REFUSED = 1
    USAGE = 2
    TRAPPED = 3
    CARD_FAILED = 4


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(line: str = "") -> None:
    typer.echo(printable(line))


def note(text: str) -> None:
    """On standard error. It may have several lines."""
    typer.echo("\n".join(map(printable, text.split("\n"))), err=True)


def say_json(value: object) -> None:
    typer.echo(json.dumps(value, default=_jsonable))


def _jsonable(value: object) -> object:
    return hex_of(value) if isinstance(value, bytes) else fields_of(value)


def fields_of(report: Any, **is_wanted: bool) -> dict[str, object]:
    """Of one of the API's dataclasses: all that it shows, but those named as unwanted."""
    names = (field.name for field in dataclasses.fields(report) if field.repr)
    return {name: getattr(report, name) for name in names if is_wanted.get(name, True)}


def debug_lines(output: bytes) -> list[str]:
    """What an extension printed, with each line marked, so that none can pass for ours."""
    return ["debug: " + line.decode("utf-8", "backslashreplace") for line in output.splitlines()]


def note_debug(output: bytes) -> None:
    for line in debug_lines(output):
        note(line)


def say_table(headings: Sequence[str], rows: Iterable[Sequence[str | int]]) -> None:
    """A heading that starts with > aligns its column to the right."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading.lstrip(">"), justify="right" if heading[:1] == ">" else "left")
    for row in rows:
        cells = (f"{cell:,}" if isinstance(cell, int) else printable(cell) for cell in row)
        table.add_row(*map(Text, cells))
    for line in Console(width=_UNLIMITED_WIDTH).render_lines(table, pad=False):
        say("".join(segment.text for segment in line).rstrip())


def say_section(headings: Sequence[str], rows: Iterable[Sequence[str | int]]) -> None:
    """A table after an empty line, unless it has no rows."""
    if rows := list(rows):
        say()
        say_table(headings, rows)


def hex_of(data: bytes) -> str:
    return data.hex().upper()
