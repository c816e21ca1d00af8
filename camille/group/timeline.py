"""Draws a run, with a lane for each seat."""

from pathlib import Path

from matplotlib.figure import Figure

from camille.group.record import EventKind, Run

_MARKS = {
    EventKind.DELIVERY: ("o", "#1d4e79", 0.0),
    EventKind.VIEW: ("s", "#2e8b57", -0.22),
    EventKind.TRANSFER: ("D", "#8e5fb0", 0.22),
    EventKind.REPORT: ("v", "#d98a00", 0.22),
    EventKind.GOSSIP: ("^", "#2e8b57", 0.22),
    EventKind.SWAP: ("*", "#b03060", -0.22),
    EventKind.POWER_OFF: ("X", "#b22222", 0.0),
    EventKind.POWER_ON: ("P", "#555555", 0.0),
}


def draw_timeline(run: Run, path: Path) -> None:
    """The file's suffix picks its format."""
    scenario = run.scenario
    figure = Figure(figsize=(10, 1.6 + 0.55 * scenario.members), layout="constrained")
    axes = figure.subplots()
    axes.hlines(scenario.seats, 0, run.ticks, color="#bbbbbb", linewidth=1, zorder=1)
    shaded = [(each.seats, each.ticks) for each in scenario.partitions]
    shaded += [(tuple(scenario.seats), storm) for storm in scenario.storms]
    for number, (seats, ticks) in enumerate(shaded):
        label = None if number else "network in trouble"
        axes.barh(seats, len(ticks), left=ticks.start, color="#eee3d0", zorder=0, label=label)
    for kind, (marker, colour, offset) in _MARKS.items():
        events = [event for event in run.events if event.kind == kind]
        if events:
            lanes = [event.seat + offset for event in events]
            times = [event.tick for event in events]
            axes.scatter(times, lanes, marker=marker, color=colour, label=kind, zorder=2)
    names = [
        ", ".join([f"card {seat}", *sorted(scenario.behaviours(seat))]) for seat in scenario.seats
    ]
    axes.set_yticks(scenario.seats, names)
    axes.set_ylim(scenario.members - 0.5, -0.5)
    axes.set_xlabel("ticks")
    axes.set_title(f"A group of {scenario.members} cards, with seed {scenario.seed}", loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(path, dpi=110)
