"""Seconds to compile, verify and bind each shipped benchmark. Exits with 1 past the target."""

import statistics
import sys

import camille
from benchmarks.clock import best_of
from camille.bench.suites import SUITES, Benchmark, load_suite
from camille.generator.extension import bind_module

TARGET_SECONDS = 3
RUNS = 2


def seconds(benchmark: Benchmark) -> float:
    return best_of(RUNS, lambda: bind_module(camille.build(*benchmark.sources)))


def main() -> int:
    print("| suite | mean, s | slowest, s |\n| :-- | --: | --: |")
    worst = 0.0
    for suite in SUITES:
        times = {name: seconds(benchmark) for name, benchmark in load_suite(suite).items()}
        slowest, mean = max(times, key=times.__getitem__), statistics.fmean(times.values())
        print(f"| {suite} | {mean:.1f} | {times[slowest]:.1f} ({slowest}) |", flush=True)
        worst = max(worst, times[slowest])
    return int(worst > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
