"""The checker's share of a load. Exits with 1 if that is over a third, or if it is not linear.

A load takes a module that is built already onto a new card. Every try of the generator counts.
"""

import functools
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any
from unittest import mock

import camille
from avr_backend.checker import Checker
from avr_backend.checker.grants import Verdict
from benchmarks.clock import cpu_seconds
from benchmarks.load_cost import GROWTH, SHAPES, TARGET_RATIO, make_module
from camille.bench.suites import SUITES, load_suite
from camille.generator.extension import bind_module

MOST_SHARE = 1 / 3
RUNS = 3


def seconds(work: Callable[[], object]) -> tuple[float, float]:
    """In all, and in the checker."""
    check, checking = Checker.check, 0.0

    def timed(*arguments: Any) -> Verdict:
        nonlocal checking
        before, verdict = time.process_time(), check(*arguments)
        checking += time.process_time() - before
        return verdict

    with mock.patch.object(Checker, "check", timed):
        return cpu_seconds(work), checking


def load_seconds(module: camille.Module, bytecode: bool = False) -> tuple[float, float]:
    cards = [camille.Card.new() for _ in range(RUNS)]
    return min(seconds(functools.partial(card.load, module, bytecode=bytecode)) for card in cards)


def report(name: str, times: Iterable[tuple[float, float]], growth: str = "") -> float:
    loading, checking = (sum(column) for column in zip(*times, strict=True))
    share = checking / loading
    print(f"| {name} | {loading:.3f} | {checking:.3f} | {share:.1%} | {growth} |", flush=True)
    return share


def main() -> int:
    print(f"| modules | load, s | checking, s | share | checking, against 1/{GROWTH} the size |")
    print("| :-- | --: | --: | --: | --: |")
    benchmarks = (item for suite in SUITES for item in load_suite(suite).values())
    modules = [camille.build(*item.sources) for item in benchmarks]
    shares = [report("benchmarks", map(load_seconds, modules))]
    shares.append(report("as bytecode", (load_seconds(module, True) for module in modules)))
    growths = []
    for name, (shape, size) in SHAPES.items():
        small, large = (
            seconds(functools.partial(bind_module, make_module(shape, steps)))
            for steps in (size, GROWTH * size)
        )
        growths.append(large[1] / small[1])
        shares.append(report(name, [large], f"{growths[-1]:.1f}"))
    return int(max(shares) > MOST_SHARE or max(growths) > TARGET_RATIO)


if __name__ == "__main__":
    sys.exit(main())
