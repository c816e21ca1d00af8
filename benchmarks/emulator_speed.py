"""Simulated MHz while the card runs each kernel. Exits with 1 if the target is missed."""

import statistics
import sys

import camille
from benchmarks.clock import cpu_seconds
from camille.bench.suites import Benchmark, load_suite

TARGET_MHZ = 100
CYCLES_A_RUN = 20_000_000
ROUNDS = 10  # each runs every kernel, so that a slow spell of the host spoils no kernel's best


def simulated_mhz(card: camille.Card, kernel: Benchmark) -> float:
    """Whole calls: the serial line, the channel's cipher and the host's Python are all counted."""
    start = card.chip.cycles

    def calls() -> None:
        while card.chip.cycles - start < CYCLES_A_RUN:
            card.call(f"{kernel.name}.bench", *kernel.calls[0])

    seconds = cpu_seconds(calls)
    return (card.chip.cycles - start) / seconds / 1e6


def main() -> int:
    kernels = load_suite("kernels")
    cards = {name: camille.Card.new() for name in kernels}
    for name, kernel in kernels.items():
        cards[name].load(kernel.sources[0])

    speeds = dict.fromkeys(kernels, 0.0)
    for _ in range(ROUNDS):
        for name, kernel in kernels.items():
            speeds[name] = max(speeds[name], simulated_mhz(cards[name], kernel))

    mean = statistics.geometric_mean(speeds.values())
    print("| kernels | slowest | geometric mean | fastest | target |")
    print("| :-- | --: | --: | --: | --: |")
    cells = (min(speeds.values()), mean, max(speeds.values()), TARGET_MHZ)
    print(f"| simulated MHz | {' | '.join(f'{cell:.0f}' for cell in cells)} |")
    return int(mean < TARGET_MHZ)


if __name__ == "__main__":
    sys.exit(main())
