"""The manual's short forms of the tables of `camille bench`.

    python -m benchmarks.summary means|programs|bindings|bytecode

The first two show the recorded baseline, and so measure nothing.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec

from camille.bench.bindings import CALLS, measure_bindings
from camille.bench.bytecode import mean_ratios, measure_kernels
from camille.bench.measure import Comparison, Outcome, SuiteResult
from camille.bench.peers import installed_peers
from camille.bench.suites import SUITES, Benchmark, Figures, load_suite

BASELINE = Path(__file__).with_name("baseline.json")

_CONTENTS = {
    "ordinary": "structs, cursors and callbacks",
    "kernels": "loops over arrays",
    "wide": "64-bit integers, variadic functions and casts",
    "programs": "hashes, sorts and codecs",
}

Rows = Iterator[tuple[str, ...]]  # the first is the heading


def recorded_suites() -> list[SuiteResult]:
    ours = msgspec.json.decode(BASELINE.read_bytes(), type=dict[str, Figures])

    def comparison(item: Benchmark) -> Comparison:
        peers = item.recorded_peers
        return Comparison(item.name, Outcome(None), ours[item.name], peers, frozenset(peers), {})

    return [SuiteResult(name, tuple(map(comparison, load_suite(name).values()))) for name in SUITES]


def means() -> Rows:
    yield "suite", "cycles", "bytes, against `-Os`"
    for suite in recorded_suites():
        yield f"`{suite.name}`: {_CONTENTS[suite.name]}", *_ratios(suite)


def programs() -> Rows:
    yield "program", "cycles", "against the best", "bytes", "against the smallest"
    for suite in recorded_suites():
        for row in suite.comparisons:
            cycles, size = _ratios(row)
            yield row.name, f"{row.ours.cycles:,}", cycles, f"{row.ours.bytes:,}", size
        cycles, size = _ratios(suite)
        yield f"**mean of `{suite.name}`**", "", f"**{cycles}**", "", f"**{size}**"


def bindings() -> Rows:
    kinds = "inline", "static", "virtual"
    costs = {(cost.call, cost.binding): cost for cost in measure_bindings(installed_peers()).costs}
    yield "callee", "avr-gcc", *kinds, "static, with a guard"
    for call, words in CALLS.items():
        static = costs[call, "static"]
        ours = (costs[call, kind].native if (call, kind) in costs else None for kind in kinds)
        columns = static.gcc, *ours, static.guarded
        yield words, *(str(figures.cycles) if figures else "-" for figures in columns)


def bytecode() -> Rows:
    rows = list(measure_kernels().programs.values())
    yield "bytecode", "bytes", "cycles"
    for words, mean in (
        ("built with `--bytecode`", mean_ratios(rows, "bytecode")),
        ("of the module that was optimised for speed", mean_ratios(rows, "same_module")),
    ):
        yield words, f"{mean['bytes']:.2f}", f"{mean['cycles']:.1f}"


def _ratios(result: Comparison | SuiteResult) -> tuple[str, str]:
    return f"{result.cycles_ratio:.2f}", f"{result.smallest_ratio:.2f}"


def main(name: str) -> None:
    tables = {table.__name__: table for table in (means, programs, bindings, bytecode)}
    heading, *rows = tables[name]()
    for row in (heading, (":--", *["--:"] * (len(heading) - 1)), *rows):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
