"""What is measured: a shipped program with its known results, or a function of a user's."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from camille.card.calls import Argument

SEED_CALLS = ((4660,), (1,), (65535,))
SUITES = ("ordinary", "kernels", "wide", "programs")


@dataclass(frozen=True)
class Figures:
    cycles: int  # from CALL to RET
    bytes: int  # code, tables and arithmetic helpers


@dataclass(frozen=True)
class Expected:
    """One entry of a suite's expected.json."""

    results: dict[int, int]  # by seed
    peers: dict[str, Figures]


@dataclass(frozen=True)
class Benchmark:
    name: str
    sources: tuple[Path, ...]
    function: str = "bench"
    calls: tuple[tuple[Argument, ...], ...] = SEED_CALLS  # all are checked, the first timed
    include: tuple[Path, ...] = ()
    define: tuple[str, ...] = ()
    export: tuple[str, ...] | None = None
    results: tuple[int, ...] | None = None  # for each call; without them avr-gcc's are taken
    recorded_peers: dict[str, Figures] = field(default_factory=dict)


def expected_file(suite: str) -> Path:
    return Path(__file__).with_name(suite) / "expected.json"


def load_suite(suite: str) -> dict[str, Benchmark]:
    path = expected_file(suite)
    entries = msgspec.json.decode(path.read_bytes(), type=dict[str, Expected])
    return {
        name: Benchmark(
            name,
            (path.with_name(f"{name}.c"),),
            results=tuple(expected.results[seed] for (seed,) in SEED_CALLS),
            recorded_peers=expected.peers,
        )
        for name, expected in entries.items()
    }
