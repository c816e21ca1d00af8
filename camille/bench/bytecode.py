"""Our bytecode beside our native code. No wrong result is given a time."""

import statistics
from dataclasses import dataclass

from camille.bench.measure import Subject, WrongResultError, build_of
from camille.bench.suites import Benchmark, Figures
from camille.generator.extension import Extension, bind_module


@dataclass(frozen=True)
class Ratios:
    cycles: float
    bytes: float


@dataclass(frozen=True)
class BothCodes:
    name: str
    native: Figures
    bytecode: Figures  # built for bytecode, as `--bytecode` does
    same_module: Figures  # the native build's module, bound as bytecode

    def ratios(self, figures: Figures) -> Ratios:
        return Ratios(figures.cycles / self.native.cycles, figures.bytes / self.native.bytes)


@dataclass(frozen=True)
class BytecodeResult:
    programs: tuple[BothCodes, ...]

    @property
    def mean(self) -> Ratios:
        return _mean([row.ratios(row.bytecode) for row in self.programs])

    @property
    def same_module_mean(self) -> Ratios:
        return _mean([row.ratios(row.same_module) for row in self.programs])


def measure_both(benchmark: Benchmark) -> BothCodes:
    module = build_of(benchmark)
    return BothCodes(
        benchmark.name,
        _figures(benchmark, bind_module(module)),
        measure_bytecode(benchmark),
        _figures(benchmark, bind_module(module, bytecode=True)),
    )


def measure_bytecode(benchmark: Benchmark) -> Figures:
    return _figures(benchmark, bind_module(build_of(benchmark, bytecode=True)))


def _figures(benchmark: Benchmark, extension: Extension) -> Figures:
    runs = Subject(benchmark, extension).run(benchmark.calls)
    results = tuple(outcome.result for outcome in runs.outcomes)
    if results != benchmark.results:
        cause = f"the card gives {results}, against {benchmark.results} from expected.json"
        raise WrongResultError(f"{benchmark.name}: {cause}")
    return runs.figures


def _mean(ratios: list[Ratios]) -> Ratios:
    return Ratios(
        statistics.geometric_mean(ratio.cycles for ratio in ratios),
        statistics.geometric_mean(ratio.bytes for ratio in ratios),
    )
