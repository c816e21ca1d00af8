"""Cycles and bytes are exact, so any rise is a change in the compiler."""

import msgspec
import pytest

from benchmarks.summary import BASELINE
from camille.bench.measure import Subject, measure
from camille.bench.suites import SUITES, Figures, load_suite

BENCHMARKS = {name: item for suite in SUITES for name, item in load_suite(suite).items()}
ADVICE = "if the rise is meant, run `python -m benchmarks.record baseline`"


@pytest.mark.parametrize("name", BENCHMARKS)
def test_is_right_for_each_seed_and_no_worse_than_the_baseline(name):
    recorded = msgspec.json.decode(BASELINE.read_bytes(), type=dict[str, Figures])[name]
    comparison = measure(BENCHMARKS[name])
    assert comparison.outcome.result == BENCHMARKS[name].results[0]
    assert comparison.ours.cycles <= recorded.cycles, ADVICE
    assert comparison.ours.bytes <= recorded.bytes, ADVICE


@pytest.mark.parametrize("name", ["aes128", "chacha20", "sha256", "speck", "xxtea"])
def test_a_cipher_takes_the_same_cycles_for_every_key(name):
    subject = Subject(BENCHMARKS[name])
    assert len({subject.run([call]).figures.cycles for call in BENCHMARKS[name].calls}) == 1
