"""Judges many distinct mutants of the modules in seeds/.

python -m tests.fuzz.campaign COUNT [--seed N] [--keep FOLDER]
"""

import argparse
import random
import sys
import traceback
from collections import Counter
from pathlib import Path

from tests.facade.case_files import read
from tests.fuzz.mutations import mutant
from tests.fuzz.trial import Trials, Verdict

SEEDS = sorted(Path(__file__).with_name("seeds").glob("*.facade"))


def mutants(count, seed):
    rng, modules, seen = random.Random(seed), [read(path) for path in SEEDS], set()
    while len(seen) < count:
        data = mutant(rng.choice(modules), rng)
        if data not in seen:
            seen.add(data)
            yield data


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, default=Path(__file__).with_name("failures"))
    options = parser.parse_args()
    trials, verdicts, faults = Trials(), Counter(), 0
    for number, data in enumerate(mutants(options.count, options.seed), 1):
        try:
            verdicts[trials.judge(data)] += 1
        except Exception:
            faults += 1
            path = options.keep / f"{options.seed}-{number}.fac"
            path.write_bytes(data)
            print(path, traceback.format_exc(limit=-2), flush=True)
            trials.renew_card()
        if number % 5000 == 0:
            print(f"{number} judged, {faults} faults", flush=True)
    trials.check_neighbour()
    for verdict in Verdict:
        print(f"{verdicts[verdict]:9} {verdict.value}")
    print(f"{faults:9} faults")
    print(f"{trials.loads:9} distinct images loaded")
    print(f"{trials.compared:9} commands compared with the interpreter")
    print(f"{trials.states:9} states held against the proof")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
