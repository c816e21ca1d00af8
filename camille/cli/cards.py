"""The commands that make a card and manage its extensions."""

from typing import Annotated

import typer

import camille
from camille.cli import arguments
from camille.cli.arguments import CardFile, Define, Include, Json, Key, Programs
from camille.cli.output import hex_of, say, say_json, say_table

TimeLimit = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="How long a command may run on it; 5 if not given."),
]


def new(path: CardFile, time_limit: TimeLimit = None) -> None:
    """Make an empty card, and its key in CARD.key."""
    card = camille.Card.new(path) if time_limit is None else camille.Card.new(path, time_limit)
    card.close()
    say(f"made {path}, with its key in {path}.key")


def load(
    path: CardFile,
    programs: Programs,
    include: Include = None,
    define: Define = None,
    key: Key = None,
) -> None:
    """Verify a program and load it onto a card."""
    with arguments.built(programs, include, define) as module, camille.Card.open(path, key) as card:
        installed = card.load(module)
        free = card.directory().free_bytes
    say(f"loaded {installed.name}: it takes {installed.stored_bytes:,} bytes, and leaves {free:,}")


def list_extensions(path: CardFile, key: Key = None, as_json: Json = False) -> None:
    """Show what a card holds."""
    with camille.Card.open(path, key) as card:
        directory = card.directory()
    if as_json:
        extensions = [
            {
                "name": item.name,
                "aid": item.aid,
                "is_default": item.header.is_default,
                "code_bytes": item.record.code_bytes,
                "stored_bytes": item.stored_bytes,
                "exports": [export.name for export in item.record.exports],
            }
            for item in directory.extensions
        ]
        card_fields = {"free_bytes": directory.free_bytes, "time_limit": directory.time_limit}
        say_json({"extensions": extensions} | card_fields)
        return
    rows = [
        (
            item.name,
            (hex_of(item.aid) + " (default)" * item.header.is_default).strip(),
            item.stored_bytes,
            ", ".join(export.name for export in item.record.exports),
        )
        for item in directory.extensions
    ]
    if rows:
        say_table(("name", "AID", ">bytes", "exports"), rows)
    say(f"{directory.free_bytes:,} bytes are free; the time limit is {directory.time_limit:g} s")


def delete(
    path: CardFile,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The extension.")],
    key: Key = None,
) -> None:
    """Delete an extension, with its data."""
    with camille.Card.open(path, key) as card:
        card.delete(name)
        free = card.directory().free_bytes
    say(f"deleted {name}: {free:,} bytes are free")
