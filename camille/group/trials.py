"""Many seeded runs, each with all the checks: python -m camille.group.trials [RUNS [FIRST_SEED]]"""

import collections
import random
from typing import Annotated

import typer

from camille.group.checks import violations
from camille.group.record import EventKind, Run
from camille.group.scenario import Behaviour, Fault, Outage, Scenario, command_for
from camille.group.simulation import run_group


def random_scenario(seed: int) -> Scenario:
    """Half are within the time-outs. The others have a power cut, a partition or a storm."""
    rng = random.Random(seed)
    members = rng.choice([4, 4, 4, 5, 6, 7])
    seats = range(members)
    traitors = rng.sample(seats, (members - 1) // 3 - (rng.random() < 0.1))
    faults = tuple(Fault(seat, rng.choice(list(Behaviour))) for seat in traitors)
    crashed = [fault.seat for fault in faults if fault.behaviour == Behaviour.CRASH]
    trouble = rng.choice(["none", "none", "none", "cut", "partition", "storm"])
    start = rng.randrange(30)
    ticks = range(start, start + rng.choice([5, 40, 130, 200]))
    outage = Outage(tuple(sorted(rng.sample(seats, rng.choice([1, 1, 2])))), ticks)
    return Scenario(
        members=members,
        messages=rng.randint(1, 3),
        loss=rng.choice([0.0, 0.1, 0.3, 0.7]),
        seed=seed,
        faults=faults,
        partitions=(outage,) if trouble == "partition" else (),
        cuts=(outage,) if trouble == "cut" else (),
        storms=(ticks,) if trouble == "storm" else (),
        newcomers=tuple(seat for seat in crashed if rng.random() < 0.5),
        purse=rng.random() < 0.3,
    )


def _features(run: Run) -> set[str]:
    """What a run has put to the test."""
    scenario = run.scenario
    slots = [slot for each in run.correct for frame in each.frames for slot in frame.slots]
    had = {
        f"{scenario.members} seats": True,
        "a power cut": bool(scenario.cuts),
        "a partition": bool(scenario.partitions),
        "a storm": bool(scenario.storms),
        "a newcomer": bool(scenario.newcomers),
        "the purse": scenario.purse,
        "an admission": any(each.view & ~each.old_view for each in run.checkpoints[1:]),
        "a state transfer": any(event.kind == EventKind.TRANSFER for event in run.events),
        "a phase with a coordinator": any(slot.phase > 2 for slot in slots),
    }
    behaviours = {f"the fault {fault.behaviour}" for fault in scenario.faults}
    return behaviours | {feature for feature, is_there in had.items() if is_there}


def main(
    runs: Annotated[int, typer.Argument(min=1)] = 200,
    first_seed: Annotated[int, typer.Argument()] = 0,
) -> None:
    failed = 0
    coverage: collections.Counter[str] = collections.Counter()
    for seed in range(first_seed, first_seed + runs):
        run = run_group(random_scenario(seed))
        found = violations(run)
        failed += bool(found)
        coverage.update(_features(run))
        print("FAILED" if found else "ok", f"{run.ticks:5} ticks ", command_for(run.scenario))
        print("".join(f"    {violation}\n" for violation in found), end="", flush=True)
    for feature, count in sorted(coverage.items()):
        print(f"{count:5} with {feature}")
    print(f"{runs - failed} of {runs} runs pass every check")
    raise typer.Exit(bool(failed))


if __name__ == "__main__":
    typer.run(main)
