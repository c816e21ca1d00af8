"""The commands about the installation."""

import typer

from camille.cli.arguments import Json
from camille.cli.output import Status, say, say_json, say_table
from firmware import INCLUDE_FOLDER


def headers() -> None:
    """Print the folder of <camille.h>, for the -I of another compiler or an editor."""
    say(str(INCLUDE_FOLDER))


def doctor(as_json: Json = False) -> None:
    """Name what this machine lacks, what needs it, and how to get it."""
    from camille.reports.doctor import examine

    needs = examine()
    if as_json:
        say_json(needs)
    else:
        rows = [(need.name, "ok" if need.is_met else "MISSING", need.needed_by) for need in needs]
        say_table(("what", "state", "needed by"), rows)
        for need in needs:
            if not need.is_met:
                say(f"{need.name}: {need.remedy}")
    if not all(need.is_met for need in needs if need.is_required):
        raise typer.Exit(Status.REFUSED)
