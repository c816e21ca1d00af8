"""Seconds to compile, verify and bind each shipped benchmark. Exits with 1 past the target."""

import sys

import camille
from benchmarks.clock import best_of
from camille.bench.suites import SUITES, Benchmark, load_suite
from camille.generator.extension import bind_module

TARGET_SECONDS = 3
RUNS = 2


def stage_seconds(benchmark: Benchmark) -> tuple[float, float]:
    module = camille.build(*benchmark.sources)
    compiling = best_of(RUNS, lambda: camille.build(*benchmark.sources))
    return compiling, best_of(RUNS, lambda: bind_module(module))


def main() -> int:
    print("| seconds | compile and prove | verify and bind | in all |")
    print("| :-- | --: | --: | --: |")
    slowest = 0.0
    for suite in SUITES:
        for name, benchmark in load_suite(suite).items():
            compiling, binding = stage_seconds(benchmark)
            print(f"| {name} | {compiling:.2f} | {binding:.2f} | {compiling + binding:.2f} |")
            slowest = max(slowest, compiling + binding)
    return int(slowest > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
