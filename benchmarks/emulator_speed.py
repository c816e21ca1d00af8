"""Simulated MHz while the card runs each kernel. Exits with 1 if the target is missed."""

import statistics
import sys

import camille
from benchmarks.clock import cpu_seconds
from camille.bench.suites import Benchmark, load_suite

TARGET_MHZ = 100
CYCLES_A_RUN = 20_000_000
RUNS = 3


def simulated_mhz(kernel: Benchmark) -> float:
    """Whole calls: the serial line, the channel's cipher and the host's Python are all counted."""
    card = camille.Card.new()
    card.load(kernel.sources[0])

    def run() -> float:
        start = card.chip.cycles

        def calls() -> None:
            while card.chip.cycles - start < CYCLES_A_RUN:
                card.call(f"{kernel.name}.bench", *kernel.calls[0])

        seconds = cpu_seconds(calls)
        return (card.chip.cycles - start) / seconds / 1e6

    return max(run() for _ in range(RUNS))


def main() -> int:
    speeds = {name: simulated_mhz(kernel) for name, kernel in load_suite("kernels").items()}
    mean = statistics.geometric_mean(speeds.values())
    print("| kernels | slowest | geometric mean | fastest | target |")
    print("| :-- | --: | --: | --: | --: |")
    cells = (min(speeds.values()), mean, max(speeds.values()), TARGET_MHZ)
    print(f"| simulated MHz | {' | '.join(f'{cell:.0f}' for cell in cells)} |")
    return int(mean < TARGET_MHZ)


if __name__ == "__main__":
    sys.exit(main())
