"""The command that runs a group of cards."""

from pathlib import Path
from typing import Annotated

import typer

import camille
from camille.cli.options import Json, check_picture_file
from camille.cli.output import Status, fields_of, note, printable, say, say_json, say_table
from camille.group.checks import violations
from camille.group.purse import account_in
from camille.group.record import History, Run
from camille.group.scenario import Scenario, read_fault, read_outage, read_ticks
from camille.group.simulation import run_group

Members = Annotated[int, typer.Option(metavar="N", help="The seats, 4 to 7.")]
Messages = Annotated[int, typer.Option(metavar="N", help="How many each member multicasts.")]
Loss = Annotated[float, typer.Option(metavar="P", help="The chance that a frame is lost.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same run.")]
Faults = Annotated[
    list[str] | None,
    typer.Option(
        metavar="SEAT:KIND[@TICK]", help="crash, stall, equivocate, slander, forge, garble or shun."
    ),
]
Partitions = Annotated[
    list[str] | None,
    typer.Option(metavar="SEATS@FROM-TO", help="Cut these seats off from the others."),
]
Cuts = Annotated[
    list[str] | None, typer.Option(metavar="SEATS@FROM-TO", help="Cut these cards' power.")
]
Storms = Annotated[
    list[str] | None,
    typer.Option(metavar="FROM-TO", help="Have links fail and delay past the time-outs."),
]
Newcomers = Annotated[
    list[int] | None,
    typer.Option(metavar="SEAT", help="A new card takes this seat, once its own has crashed."),
]
Purse = Annotated[bool, typer.Option("--purse", help="The messages are payments of one purse.")]
CrashTolerant = Annotated[
    bool,
    typer.Option("--crash-tolerant", help="Trust senders until the first failure, then swap."),
]
Timeline = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Draw the run, as .png, .svg or .pdf.")
]


def group(
    members: Members = 4,
    messages: Messages = 3,
    loss: Loss = 0.1,
    seed: Seed = 1,
    fault: Faults = None,
    partition: Partitions = None,
    cut: Cuts = None,
    storm: Storms = None,
    newcomer: Newcomers = None,
    purse: Purse = False,
    crash_tolerant: CrashTolerant = False,
    timeline: Timeline = None,
    as_json: Json = False,
) -> None:
    try:
        scenario = Scenario(
            members,
            messages,
            loss,
            seed,
            faults=tuple(map(read_fault, fault or ())),
            partitions=tuple(map(read_outage, partition or ())),
            cuts=tuple(map(read_outage, cut or ())),
            storms=tuple(map(read_ticks, storm or ())),
            newcomers=tuple(newcomer or ()),
            purse=purse,
            crash_tolerant=crash_tolerant,
        )
    except camille.RefusedError as error:
        raise typer.BadParameter(printable(str(error))) from None
    if timeline:
        check_picture_file(timeline, "timeline")

    run = run_group(scenario)
    found = violations(run)
    if as_json:
        say_json(_run_json(run) | {"violations": found})
    else:
        _say_events(run)
        _say_outcome(run)
    if timeline:
        from camille.group.timeline import draw_timeline  # matplotlib takes a second

        draw_timeline(run, timeline)
    if found:
        note("\n".join(f"check failed: {violation}" for violation in found))
        raise typer.Exit(Status.REFUSED)
    if not as_json:
        say("all checks hold")


def _seated(run: Run) -> list[History]:
    """The card that is in each seat at the end."""
    return list({history.seat: history for history in run.histories}.values())


def _faults(run: Run, history: History) -> list[str]:
    return [] if history.is_correct else sorted(run.scenario.behaviours(history.seat))


def _run_json(run: Run) -> dict[str, object]:
    members = []
    for history in _seated(run):
        member = {"id": history.seat, "delivered": history.delivered, "views": history.views}
        member["faults"] = _faults(run, history)
        if run.scenario.purse:
            member["balance"] = account_in(history.checkpoints[-1].state).balance
        members.append(member)
    return {"members": members, "ticks": run.ticks, "costs": fields_of(run.costs)}


def _say_events(run: Run) -> None:
    lines: list[tuple[int, list[int], str]] = []
    for event in run.events:
        for tick, seats, text in lines[-8:]:
            if text == event.text and event.seat not in seats and event.tick - tick <= 12:
                seats.append(event.seat)
                break
        else:
            lines.append((event.tick, [event.seat], event.text))
    rows = [(tick, " ".join(map(str, sorted(seats))), text) for tick, seats, text in lines]
    if rows:
        say_table((">tick", "cards", "what each does"), rows)
        say()


def _say_outcome(run: Run) -> None:
    headings = ["card", "faults", ">delivered", "views"] + [">balance"] * run.scenario.purse
    rows = []
    for history in _seated(run):
        views = " > ".join("".join(map(str, view)) or "none" for view in history.views)
        faults = ", ".join(_faults(run, history)) or "none"
        balance = account_in(history.checkpoints[-1].state).balance
        rows.append((history.seat, faults, len(history.delivered), views, balance)[: len(headings)])
    say_table(headings, rows)
    costs = run.costs
    say()
    say(
        f"{run.ticks:,} ticks and {costs.frames:,} frames: {costs.lost:,} lost,"
        f" {costs.duplicated:,} duplicated, and {costs.rejected:,} refused as not authentic"
    )
