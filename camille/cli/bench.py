"""The command that sets our code beside the peers'. It imports the compiler only once it runs."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.text import Text

from camille.cli.arguments import Json, check_picture_file, read_arguments
from camille.cli.output import Status, note, printable, say, say_json, say_table
from camille.cli.sources import Define, Export, Include

if TYPE_CHECKING:
    from camille.bench.measure import Comparison
    from camille.bench.peers import Peer
    from camille.bench.report import Report
    from camille.bench.suites import Benchmark

_BINDINGS, _BYTECODE, _GROUP, _PAPER = _TABLES = "bindings", "bytecode", "group", "paper"

Words = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="WHAT",
        help="ordinary, kernels, wide, programs, bindings, bytecode, group, paper, or a shipped"
        " benchmark such as crc16; all by default. Or FILE.c... [FUNCTION [ARG...]] for your own;"
        " the default function is bench.",
    ),
]
Link = Annotated[
    list[Path] | None, typer.Option(metavar="FILE.c", help="A further source of your program.")
]
Recorded = Annotated[
    bool, typer.Option("--recorded", help="Build no peer: use their recorded figures.")
]
Chart = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Draw a chart too, as .png, .svg or .pdf.")
]
Markdown = Annotated[bool, typer.Option("--markdown", help="Print the tables in Markdown.")]


def bench(
    words: Words = None,
    include: Include = None,
    define: Define = None,
    export: Export = None,
    link: Link = None,
    recorded: Recorded = False,
    chart: Chart = None,
    markdown: Markdown = False,
    as_json: Json = False,
) -> None:
    """Compare cycles and bytes with those of avr-gcc and clang."""
    from camille.bench.measure import TrappedError
    from camille.bench.peers import installed_peers
    from camille.bench.suites import SUITES

    words = words or [*SUITES, *_TABLES]
    is_own = _is_source(words[0])
    if as_json and markdown:
        raise typer.BadParameter("--json and --markdown exclude each other")
    if is_own and recorded:
        raise typer.BadParameter("only the shipped benchmarks have recorded figures")
    if not is_own and (include or define or export or link):
        raise typer.BadParameter("-I, -D, --export and --link are for C files of your own")
    if chart:
        _check_chart(chart, words)

    peers = () if recorded else installed_peers()
    try:
        if is_own:
            report = _measure_own(words, include or [], define or [], export, link or [], peers)
        else:
            report = _measure_shipped(words, peers)
    except TrappedError as error:
        note(str(error))
        raise typer.Exit(Status.TRAPPED) from None

    if as_json:
        say_json(report.to_json())
    elif markdown:
        for line in report.to_markdown().split("\n"):
            say(line)
    else:
        _say_tables(report)
    if chart:
        from camille.bench.chart import draw_chart

        draw_chart(report.suites, chart)


def _is_source(word: str) -> bool:
    return word.lower().endswith(".c")


def _check_chart(chart: Path, words: Sequence[str]) -> None:
    check_picture_file(chart, "chart")
    if set(words) <= set(_TABLES):
        raise typer.BadParameter("bindings, bytecode, group and the paper's tables have no chart")


def _measure_shipped(names: Sequence[str], peers: Sequence[Peer]) -> Report:
    from camille.bench.bindings import measure_bindings
    from camille.bench.bytecode import BytecodeResult, measure_both
    from camille.bench.group import measure_group
    from camille.bench.measure import SuiteResult, measure
    from camille.bench.paper import measure_paper
    from camille.bench.report import Report
    from camille.bench.suites import load_suite

    results = []
    for suite, benchmarks in _choose(names).items():
        comparisons = []
        for benchmark in benchmarks:
            with _spinner(benchmark.name):
                comparisons.append(measure(benchmark, peers))
        results.append(SuiteResult(suite, tuple(comparisons)))
    bindings = bytecode = group = paper = None
    if _BINDINGS in names:
        with _spinner("bindings"):
            bindings = measure_bindings(peers)
    if _BYTECODE in names:
        with _spinner("bytecode"):
            bytecode = BytecodeResult(tuple(map(measure_both, load_suite("kernels").values())))
    if _GROUP in names:
        with _spinner("a group of cards"):
            group = measure_group()
    if _PAPER in names:
        with _spinner("the paper's tables"):
            paper = measure_paper(peers)
    return Report(tuple(results), paper, bytecode, bindings, group)


def _choose(names: Sequence[str]) -> dict[str, list[Benchmark]]:
    """The named benchmarks, by suite."""
    from camille.bench.suites import SUITES, load_suite

    suites = {suite: load_suite(suite) for suite in SUITES}
    known = [
        *SUITES,
        *_TABLES,
        *(name for benchmarks in suites.values() for name in benchmarks),
    ]
    for name in names:
        if name not in known:
            raise typer.BadParameter(f"{name!r} is none of {', '.join(known)}")
    chosen = {
        suite: [item for item in benchmarks.values() if suite in names or item.name in names]
        for suite, benchmarks in suites.items()
    }
    return {suite: benchmarks for suite, benchmarks in chosen.items() if benchmarks}


def _measure_own(
    words: Sequence[str],
    include: Sequence[str],
    define: Sequence[str],
    export: Export,
    link: Sequence[Path],
    peers: Sequence[Peer],
) -> Report:
    from camille.bench.measure import SuiteResult
    from camille.bench.report import Report
    from camille.bench.suites import Benchmark

    files = list(dict.fromkeys(itertools.takewhile(_is_source, words)))
    function, *arguments = list(itertools.dropwhile(files.__contains__, words)) or ["bench"]
    stems = [Path(file).stem for file in files]
    comparisons = []
    for file, stem in zip(files, stems, strict=True):
        benchmark = Benchmark(
            printable(stem if stems.count(stem) == 1 else file),
            (Path(file), *link),
            function,
            include=tuple(map(Path, include)),
            define=tuple(define),
            export=tuple(export) if export else None,
        )
        with _spinner(benchmark.name):
            comparisons.append(_compare_own(benchmark, arguments, peers))
    return Report((SuiteResult(function, tuple(comparisons)),))


def _compare_own(benchmark: Benchmark, words: list[str], peers: Sequence[Peer]) -> Comparison:
    """`bench` of one 16-bit seed needs no argument: it gets the seeds of the shipped ones."""
    from camille.bench.measure import Subject, compare

    subject = Subject(benchmark)
    takes_seed = benchmark.function == "bench" and subject.export.parameters == ("u16",)
    if words or not takes_seed:
        arguments = read_arguments(subject.card, subject.function, words)
        benchmark = dataclasses.replace(benchmark, calls=(tuple(arguments),))
    return compare(benchmark, peers, subject)


def _spinner(name: str) -> AbstractContextManager[object]:
    return Console(stderr=True).status(Text(f"measuring {name}"))


def _say_tables(report: Report) -> None:
    for number, table in enumerate(report.tables()):
        if number:
            say()
        (first, *others), *rows = table.rows
        say(table.title)
        say_table([first, *(f">{heading}" for heading in others)], rows)
        for line in table.notes:
            say(line)
