"""What the checker adds to the time to verify and bind. Exits with 1 if that is 15% or more.

Each round starts with nothing decoded, as a new process does.
"""

import functools
import sys
from collections.abc import Iterable

import camille
from avr_backend.check.decoding import meaning_of
from benchmarks.clock import cpu_seconds
from benchmarks.load_cost import GROWTH, SHAPES, TARGET_RATIO, make_module
from camille.bench.suites import SUITES, load_suite
from camille.checking.images import check_image
from camille.generator.extension import bind_module
from camille.planner.linking import link_alone

MOST_SHARE = 0.15
RUNS = 5


def seconds(module: camille.Module, bytecode: bool = False) -> tuple[float, float]:
    """To verify and bind, and to check."""
    extension = bind_module(module, bytecode=bytecode)
    image = link_alone(extension)

    def check() -> None:
        meaning_of.cache_clear()
        check_image(extension, image)

    bind = functools.partial(bind_module, module, bytecode=bytecode)
    runs = [(cpu_seconds(bind), cpu_seconds(check)) for _ in range(RUNS)]
    return min(run[0] for run in runs), min(run[1] for run in runs)


def report(name: str, times: Iterable[tuple[float, float]], growth: str = "") -> float:
    binding, checking = (sum(column) for column in zip(*times, strict=True))
    share = checking / binding
    print(f"| {name} | {binding:.3f} | {checking:.3f} | {share:.1%} | {growth} |", flush=True)
    return share


def main() -> int:
    print(f"| modules | binding, s | checking, s | share | checking, against 1/{GROWTH} the size |")
    print("| :-- | --: | --: | --: | --: |")
    benchmarks = (item for suite in SUITES for item in load_suite(suite).values())
    modules = [camille.build(*item.sources) for item in benchmarks]
    shares = [report("benchmarks", map(seconds, modules))]
    shares.append(report("as bytecode", (seconds(module, bytecode=True) for module in modules)))
    growths = []
    for name, (shape, size) in SHAPES.items():
        small, large = (seconds(make_module(shape, steps)) for steps in (size, GROWTH * size))
        growths.append(large[1] / small[1])
        shares.append(report(name, [large], f"{growths[-1]:.1f}"))
    return int(max(shares) >= MOST_SHARE or max(growths) > TARGET_RATIO)


if __name__ == "__main__":
    sys.exit(main())
