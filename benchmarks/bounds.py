"""Each shipped benchmark's worst-case cycles, beside the most that its runs have taken."""

from dataclasses import dataclass

from camille.bench.measure import Subject, TrappedError, build_of
from camille.bench.suites import SUITES, Benchmark, load_suite
from camille.generator.extension import bind_module
from camille.timing.commands import Bound, command_bounds


@dataclass(frozen=True)
class Row:
    measured: int
    bound: Bound

    def __str__(self) -> str:
        if isinstance(self.bound, int):
            return f"{self.measured:,} | {self.bound:,} | {self.bound / self.measured:.2f}"
        return f"{self.measured:,} | {self.bound} | "


def row_of(benchmark: Benchmark, bytecode: bool = False) -> Row:
    extension = bind_module(build_of(benchmark, bytecode=bytecode))
    subject = Subject(benchmark, extension)
    measured = max(subject.run([call]).figures.cycles for call in benchmark.calls)
    return Row(measured, command_bounds(extension, {})[benchmark.function])


def ratio_as_bytecode(benchmark: Benchmark) -> str:
    try:
        return str(row_of(benchmark, bytecode=True)).rpartition("| ")[2]
    except TrappedError as error:  # its frames are larger, and recursion may not fit
        return str(error)


if __name__ == "__main__":
    print("| benchmark | measured | bound | ratio | ratio as bytecode |\n|---|--:|--:|--:|--:|")
    for suite in SUITES:
        for name, item in load_suite(suite).items():
            print(f"| `{name}` | {row_of(item)} | {ratio_as_bytecode(item)} |", flush=True)
