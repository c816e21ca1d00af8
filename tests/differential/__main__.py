"""The long run: python -m tests.differential 0 2000 --processes 2"""

import multiprocessing
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from tests.differential import campaign as of_computations
from tests.differential.compare import AGREED, TRAPPED
from tests.differential.memory import campaign as of_memory
from tests.differential.memory import csmith as of_csmith
from tests.differential.services import campaign as of_services
from tests.differential.structs import campaign as of_structs


def main(
    first: int,
    stop: int,
    processes: Annotated[int, typer.Option(min=1)] = 1,
    services: Annotated[bool, typer.Option(help="Applications that call the headers.")] = False,
    memory: Annotated[bool, typer.Option(help="Casts, pools and pointers that are kept.")] = False,
    structs: Annotated[bool, typer.Option(help="Structs, stored pointers and callbacks.")] = False,
    csmith: Annotated[bool, typer.Option(help="Those of Debian's csmith.")] = False,
    shrink: Annotated[bool, typer.Option(help="Shrink the first fault of each kind.")] = False,
    failures: Annotated[Path, typer.Option(help="Where they go.")] = Path("build/differential"),
):
    """Compares the programs with the seeds from FIRST up to, and without, STOP."""
    chosen = (
        (of_services, services),
        (of_memory, memory),
        (of_structs, structs),
        (of_csmith, csmith),
    )
    campaign = next((item for item, is_chosen in chosen if is_chosen), of_computations)
    seeds, counts = range(first, stop), Counter()
    with multiprocessing.Pool(processes) as pool:
        for seed, verdict in zip(seeds, pool.imap(campaign.try_seed, seeds), strict=True):
            counts[verdict] += 1
            if verdict.kind in (AGREED, TRAPPED):
                continue
            print(f"seed {seed}: {verdict.kind}\n{verdict.detail}", flush=True)
            is_shrunk = shrink and verdict.is_fault and counts[verdict] == 1
            source = campaign.shrink_seed(seed, verdict) if is_shrunk else campaign.generate(seed)
            failures.mkdir(parents=True, exist_ok=True)
            (failures / f"seed_{seed}.c").write_text(source)
    for verdict, count in counts.most_common():
        print(f"{count:6} {verdict.kind}")
    raise typer.Exit(int(any(verdict.is_fault for verdict in counts)))


if __name__ == "__main__":
    typer.run(main)
