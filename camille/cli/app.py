"""The table of commands, and what each way of failing prints and exits with."""

import contextlib
import io
import os
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

import typer

from camille.cli import (
    bench,
    calling,
    cards,
    demo,
    doctor,
    group,
    hardware,
    inspect,
    memory,
    modules,
    profile,
    send,
    serve,
    signing,
    tear,
    tree,
)
from camille.cli.arguments import shield_negative_numbers
from camille.cli.output import Status, note

app = typer.Typer(
    help="Compile C for a smart card, verify it, and run it on an emulated one.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("demo")(demo.demo)
app.command("doctor")(doctor.doctor)
app.command("headers")(doctor.headers)
app.command("build")(modules.build)
app.command("verify")(modules.verify)
app.command("keygen")(signing.keygen)
app.command("identity")(signing.identity)
app.command("sign")(signing.sign)
app.command("grant")(signing.grant)
app.command("run")(calling.run)
app.command("new")(cards.new)
app.command("load")(cards.load)
app.command("list")(cards.list_extensions)
app.command("delete")(cards.delete)
app.command("call")(calling.call)
app.command("send")(send.send)
app.command("serve")(serve.serve)
app.command("tree")(tree.tree)
app.command("tear")(tear.tear)
app.command("inspect")(inspect.inspect)
app.command("profile")(profile.profile)
app.command("group")(group.group)
app.command("map")(memory.memory_map)
app.command("export")(hardware.export)
app.command("flash")(hardware.flash)
app.command("bench")(bench.bench)


def run(arguments: Sequence[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(shield_negative_numbers(arguments), prog_name="camille")
    except SystemExit as exit:
        return int(exit.code or 0)
    except Exception as error:
        status, message = _explain(error)
        _drop_unwritable_output()
        with contextlib.suppress(OSError):
            note(message)
        return status
    return Status.DONE


def _explain(error: Exception) -> tuple[Status, str]:
    from camille.host.errors import CARD_FAILURES, REFUSALS

    if isinstance(error, CARD_FAILURES):
        return Status.CARD_FAILED, str(error)
    if isinstance(error, REFUSALS):
        return Status.REFUSED, str(error)
    if isinstance(error, OSError):
        cause = error.strerror or str(error)
        return Status.REFUSED, f"{error.filename}: {cause}" if error.filename else cause
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}, line {frame.lineno}"
    return Status.REFUSED, f"a fault in Camille itself ({place}): {error!r}"


def _drop_unwritable_output() -> None:
    """Python would try it again as it exits, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
