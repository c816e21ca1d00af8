"""Our bytecode beside our native code. No wrong result is given a time."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from camille.bench.measure import Subject, Table, build_of, compare
from camille.bench.suites import Benchmark, Figures, load_suite
from camille.generator.extension import Extension, bind_module


@dataclass(frozen=True)
class BothCodes:
    native: Figures
    bytecode: Figures  # built for bytecode, as `--bytecode` does
    same_module: Figures  # the native build's module, bound as bytecode


@dataclass(frozen=True)
class BytecodeResult:
    programs: dict[str, BothCodes]

    def to_json(self) -> object:
        rows = list(self.programs.values())
        return asdict(self) | {
            "ratios": mean_ratios(rows, "bytecode"),
            "same_module_ratios": mean_ratios(rows, "same_module"),
        }

    def tables(self) -> Iterator[Table]:
        def cells(*rows: BothCodes) -> Iterator[str]:
            for ratios in (mean_ratios(rows, "bytecode"), mean_ratios(rows, "same_module")):
                yield from (f"{ratios['bytes']:.2f}", f"{ratios['cycles']:.1f}")

        rows = [["", "bytes", "cycles", "bytes/\nnative", "cycles/\nnative"]]
        rows[0] += ["same module:\nbytes/native", "same module:\ncycles/native"]
        for name, row in self.programs.items():
            rows.append([name, str(row.bytecode.bytes), str(row.bytecode.cycles), *cells(row)])
        rows.append(["geom. mean", "", "", *cells(*self.programs.values())])
        yield Table("kernels: our bytecode against our native code", rows)


def mean_ratios(rows: Sequence[BothCodes], build: str) -> dict[str, float]:
    """The geometric means of that build's figures against the native ones."""
    return {
        figure: statistics.geometric_mean(
            getattr(getattr(row, build), figure) / getattr(row.native, figure) for row in rows
        )
        for figure in ("cycles", "bytes")
    }


def measure_kernels() -> BytecodeResult:
    return BytecodeResult(
        {name: measure_both(item) for name, item in load_suite("kernels").items()}
    )


def measure_both(benchmark: Benchmark) -> BothCodes:
    module = build_of(benchmark)
    native, same_module = bind_module(module), bind_module(module, bytecode=True)
    return BothCodes(
        _figures(benchmark, native), measure_bytecode(benchmark), _figures(benchmark, same_module)
    )


def measure_bytecode(benchmark: Benchmark) -> Figures:
    return _figures(benchmark, bind_module(build_of(benchmark, bytecode=True)))


def _figures(benchmark: Benchmark, extension: Extension) -> Figures:
    return compare(benchmark, (), Subject(benchmark, extension)).ours
