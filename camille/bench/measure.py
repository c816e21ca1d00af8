"""Runs one benchmark on the card and under each peer. No wrong result is given a time."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from camille.bench.peers import Peer, PeerError
from camille.bench.suites import Benchmark, Figures
from camille.card.calls import Argument
from camille.card.card import MAX_TIME_LIMIT, Card
from camille.generator.extension import Extension, bind_module
from camille.linker.record import Export
from camille.program import build
from facade.core.errors import RefusedError, require
from facade.core.model import Module
from facade.core.types import Int
from firmware.rom.toolchain import ToolchainError

NOTHING = "-"

_INTEGERS = {str(type_): type_ for type_ in Int}


class TrappedError(Exception):
    """The function under measurement has trapped on the card."""


class WrongResultError(RefusedError):
    """The card's result is not the reference's."""


@dataclass(frozen=True)
class Table:
    """The first column is text and the others are figures. The first row is the heading."""

    title: str
    rows: list[list[str]]
    notes: tuple[str, ...] = ()


def cells_of(figures: Iterable[Figures | None], figure: str) -> list[str]:
    return [str(getattr(item, figure)) if item else NOTHING for item in figures]


@dataclass(frozen=True)
class Outcome:
    """All that a call gives back."""

    result: int | bytes | None
    arrays: dict[int, bytes] = field(default_factory=dict)  # by position, those that it may write

    def __str__(self) -> str:
        parts = [] if self.result is None else [repr(self.result)]
        parts += [f"argument {at + 1} = {data.hex()}" for at, data in self.arrays.items()]
        return ", ".join(parts)


@dataclass(frozen=True)
class Runs:
    figures: Figures  # of the first call
    outcomes: tuple[Outcome, ...]


@dataclass(frozen=True)
class Comparison:
    name: str
    outcome: Outcome
    ours: Figures
    peers: dict[str, Figures]
    recorded: frozenset[str]  # the peers whose figures come from expected.json and not from a run
    left_out: dict[str, str]  # the peers that have no run to believe, each with the cause

    @property
    def best_peer(self) -> str:
        return min(self.peers, key=lambda name: self.peers[name].cycles)

    @property
    def cycles_ratio(self) -> float:
        return self.ours.cycles / self.peers[self.best_peer].cycles

    @property
    def size_peer(self) -> str | None:
        """avr-gcc -Os, in the first recorded release if there is one."""
        names = (name for name in self.peers if name.startswith("avr-gcc") and name.endswith("-Os"))
        return next(names, None)

    @property
    def bytes_ratio(self) -> float | None:
        return self.ours.bytes / self.peers[self.size_peer].bytes if self.size_peer else None

    @property
    def smallest_ratio(self) -> float | None:
        """Our bytes against the fewest of any compiler at -Os."""
        sizes = [figures.bytes for name, figures in self.peers.items() if name.endswith("-Os")]
        return self.ours.bytes / min(sizes) if sizes else None


@dataclass(frozen=True)
class SuiteResult:
    name: str
    comparisons: tuple[Comparison, ...]

    @property
    def cycles_ratio(self) -> float:
        return statistics.geometric_mean(row.cycles_ratio for row in self.comparisons)

    @property
    def bytes_ratio(self) -> float | None:
        return _mean(row.bytes_ratio for row in self.comparisons)

    @property
    def smallest_ratio(self) -> float | None:
        return _mean(row.smallest_ratio for row in self.comparisons)


def _mean(ratios: Iterable[float | None]) -> float | None:
    known = [ratio for ratio in ratios if ratio]
    return statistics.geometric_mean(known) if known else None


def build_of(benchmark: Benchmark, optimised: bool = True, bytecode: bool = False) -> Module:
    return build(
        *benchmark.sources,
        include=benchmark.include,
        define=benchmark.define,
        export=benchmark.export,
        optimised=optimised,
        bytecode=bytecode,
    )


class Subject:
    """A benchmark, compiled by us and loaded onto a card of its own."""

    def __init__(self, benchmark: Benchmark, extension: Extension | None = None) -> None:
        extension = extension or bind_module(build_of(benchmark))
        self.card = Card.new(time_limit=MAX_TIME_LIMIT)
        self.card.load(extension)
        self.function = f"{extension.module.name}.{benchmark.function}"
        _, self.export = self.card.export(self.function)

    def run(self, calls: Sequence[Sequence[Argument]]) -> Runs:
        answers = []
        for arguments in calls:
            self.card.reset()  # statics start afresh, as they do in a peer's run
            answer = self.card.call(self.function, *arguments)
            if answer.trap:
                raise TrappedError(f"{self.function} trapped: {answer.trap}")
            answers.append(answer)
        outcomes = tuple(Outcome(answer.result, answer.arrays) for answer in answers)
        return Runs(Figures(answers[0].cycles, answers[0].code_bytes), outcomes)


def compare(benchmark: Benchmark, peers: Sequence[Peer], subject: Subject) -> Comparison:
    export = subject.export
    cause = f"{export.name} returns a pointer, which cannot be compared with avr-gcc's"
    require(export.result is None or export.result in _INTEGERS, None, cause)
    ours = subject.run(benchmark.calls)
    cause = f"{export.name} returns nothing and writes to no array, so it has no result to check"
    require(ours.outcomes[0] != Outcome(None), None, cause)

    runs, left_out = {}, {}
    for peer in peers:
        try:
            runs[peer.name] = _run_peer(benchmark, peer, export)
        except (PeerError, ToolchainError) as error:
            left_out[peer.name] = str(error)

    source, reference = _reference(benchmark, runs, left_out)
    if difference := _difference(ours.outcomes, reference):
        raise WrongResultError(f"{benchmark.name}: the card {difference} from {source}")

    figures, recorded = dict(benchmark.recorded_peers), set(benchmark.recorded_peers)
    for name, run in runs.items():
        if difference := _difference(run.outcomes, reference):
            left_out[name] = f"it {difference} from {source}"
        elif name not in figures or run.figures.cycles <= figures[name].cycles:
            figures[name] = run.figures
            recorded.discard(name)
    return Comparison(
        benchmark.name, ours.outcomes[0], ours.figures, figures, frozenset(recorded), left_out
    )


def measure(benchmark: Benchmark, peers: Sequence[Peer] = (), optimised: bool = True) -> Comparison:
    """With no peers, a shipped benchmark stands beside its recorded figures alone."""
    extension = bind_module(build_of(benchmark, optimised))
    return compare(benchmark, peers, Subject(benchmark, extension))


def _run_peer(benchmark: Benchmark, peer: Peer, export: Export) -> Runs:
    parameters = [_INTEGERS.get(name, Int.U16) for name in export.parameters]
    result = _INTEGERS[export.result] if export.result else None
    programs, figures, outcomes = {}, [], []
    for arguments in benchmark.calls:
        data, places = _lay_out_arrays(arguments)
        if data not in programs:
            programs[data] = peer.build(
                benchmark.sources, benchmark.function, benchmark.include, benchmark.define, data
            )
        program = programs[data]
        values = (
            argument if isinstance(argument, int) else program.data_address + places[at].start
            for at, argument in enumerate(arguments)
        )
        run = program.call(*values, parameters=parameters, result=result)
        written = (at for at in places if export.parameters[at] != "ref reads")
        outcomes.append(Outcome(run.result, {at: run.data[places[at]] for at in written}))
        figures.append(Figures(run.cycles, run.code_bytes))
    return Runs(figures[0], tuple(outcomes))


def _lay_out_arrays(arguments: Sequence[Argument]) -> tuple[bytes, dict[int, slice]]:
    """The arrays end to end, and by position where each lies."""
    data, places = b"", {}
    for at, argument in enumerate(arguments):
        if not isinstance(argument, int):
            places[at] = slice(len(data), len(data) + len(argument))
            data += argument
    return data, places


def _reference(
    benchmark: Benchmark, runs: dict[str, Runs], left_out: dict[str, str]
) -> tuple[str, tuple[Outcome, ...]]:
    """Where the right outcomes come from, and what they are."""
    if benchmark.results is not None:
        return "expected.json", tuple(map(Outcome, benchmark.results))
    for name, run in runs.items():
        if name.startswith("avr-gcc"):
            return name, run.outcomes
    cause = next(iter(left_out.values()), "it was not run")
    raise PeerError(f"{benchmark.name} cannot be checked against avr-gcc: {cause}")


def _difference(outcomes: Sequence[Outcome], reference: Sequence[Outcome]) -> str | None:
    for outcome, right in zip(outcomes, reference, strict=True):
        if outcome != right:
            return f"gives {outcome}, against {right}"
    return None
