from dataclasses import replace
from statistics import geometric_mean

import msgspec
import pytest

from benchmarks.summary import BASELINE
from camille.bench.bytecode import BytecodeResult, measure_both, measure_bytecode
from camille.bench.measure import WrongResultError
from camille.bench.report import Report
from camille.bench.suites import Figures, load_suite

# The timed seed alone. `camille bench bytecode` checks the other two as well.
KERNELS = {
    name: replace(kernel, calls=kernel.calls[:1], results=kernel.results[:1])
    for name, kernel in load_suite("kernels").items()
}


@pytest.mark.slow
def test_the_kernels_meet_their_targets():
    native = msgspec.json.decode(BASELINE.read_bytes(), type=dict[str, Figures])
    pairs = [(measure_bytecode(kernel), native[name]) for name, kernel in KERNELS.items()]
    assert geometric_mean(ours.bytes / other.bytes for ours, other in pairs) <= 0.7
    assert geometric_mean(ours.cycles / other.cycles for ours, other in pairs) <= 40


def test_the_report_has_both_ratios():
    row = measure_both(KERNELS["crc16"])
    assert row.bytecode.bytes < row.same_module.bytes  # the native build unrolls its loop
    report = Report((), {"bytecode": BytecodeResult({"crc16": row})})
    built, same = (
        f"{item.bytes / row.native.bytes:.2f}" for item in (row.bytecode, row.same_module)
    )
    (mean,) = (line.split(" | ") for line in report.to_markdown().splitlines() if "geom" in line)
    assert (mean[3], mean[5]) == (built, same)
    assert report.to_json()["bytecode"]["programs"]["crc16"]["native"]["bytes"] == row.native.bytes


def test_a_wrong_result_gets_no_figure():
    with pytest.raises(WrongResultError, match="xxtea: the card gives"):
        measure_bytecode(replace(KERNELS["xxtea"], results=(1,)))
