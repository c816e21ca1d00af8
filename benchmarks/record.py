"""Rewrites what the repository records of the benchmarks."""

import json
import re
import subprocess
import sys
from pathlib import Path

import msgspec
import typer

from benchmarks.summary import BASELINE, recorded_suites
from camille.bench.chart import draw_chart
from camille.bench.measure import measure
from camille.bench.peers import installed_peers
from camille.bench.suites import SEED_CALLS, SUITES, Benchmark, expected_file, load_suite

ROOT = Path(__file__).parent.parent
CHART = ROOT / "docs" / "reference" / "benchmarks.png"

# On a page, a comment names the command whose output follows it.
_OUTPUT = re.compile(r"(<!-- output of (?P<command>.+?) -->\n).*?(<!-- end -->)", re.DOTALL)

app = typer.Typer(add_completion=False, help=__doc__)


@app.command("all")
def everything() -> None:
    """The baseline, and then the manual's tables and chart."""
    baseline()
    page("")


@app.command()
def baseline() -> None:
    """Our cycles and bytes, which the tests let no change exceed."""
    figures = {
        name: measure(benchmark).ours
        for suite in SUITES
        for name, benchmark in load_suite(suite).items()
    }
    _write_json(BASELINE, figures)


@app.command()
def programs() -> None:
    """The results and the peers' figures of every C file in the suite `programs`."""
    path, peers, entries = expected_file("programs"), installed_peers(), {}
    for source in sorted(path.parent.glob("*.c")):
        reference = peers[0].build([source])
        results = {seed: reference.call(seed).result for (seed,) in sorted(SEED_CALLS)}
        comparison = measure(Benchmark(source.stem, (source,)), peers)
        entries[source.stem] = {"results": results, "peers": comparison.peers}
    _write_json(path, entries)


@app.command()
def page(
    only: str = typer.Argument("", help="A part of the commands to run; all by default."),
) -> None:
    """The tables and the chart of the manual. Those of native code show the baseline."""

    def refresh(block: re.Match[str]) -> str:
        if only not in block["command"]:
            return block[0]
        print(block["command"], flush=True)
        program, *arguments = block["command"].split()
        command = [str(Path(sys.executable).with_name(program)), *arguments]
        run = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8")
        if not run.stdout:  # a script that misses its target exits with 1, but has a table
            sys.exit(f"{block['command']} has failed, and its page is as it was")
        return f"{block[1]}\n{run.stdout}\n{block[3]}"

    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*/*.md"))):
        path.write_text(_OUTPUT.sub(refresh, path.read_text("utf-8")), "utf-8")
    if only in "benchmarks.summary programs":
        draw_chart(recorded_suites(), CHART)


def _write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(msgspec.to_builtins(value), indent=1) + "\n")


if __name__ == "__main__":
    app()
