import pytest

from tests.camille.commands import cli

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def costs():
    rows = cli("bench", "bindings", "--json").json["bindings"]
    return {(row["call"], row["binding"]): row for row in rows}


def cycles(costs, call, binding, column="native"):
    return costs[call, binding][column]["cycles"]


@pytest.mark.parametrize("call", ["function", "method"])
def test_a_static_call_takes_at_most_4_cycles_more_than_avr_gccs(costs, call):
    assert cycles(costs, call, "static") <= cycles(costs, call, "static", "gcc") + 4


@pytest.mark.parametrize(("call", "extra"), [("pointer", 6), ("in_ram", 3)])
def test_a_stored_pointer_and_a_test_of_the_memory_add_little(costs, call, extra):
    assert cycles(costs, call, "static") <= cycles(costs, call, "static", "gcc") + 4 + extra


@pytest.mark.parametrize("call", ["method", "pointer", "in_ram", "persistent"])
def test_a_virtual_call_takes_at_most_20_cycles_more_than_a_static_one(costs, call):
    inline, static, virtual = (cycles(costs, call, b) for b in ("inline", "static", "virtual"))
    assert inline < static < virtual <= static + 20


def test_a_guard_and_bytecode_are_really_measured(costs):
    assert len(costs) == 14
    for key in costs:
        columns = ("native", "guarded", "bytecode", "guarded_bytecode")
        figures = [cycles(costs, *key, column) for column in columns]
        assert figures == sorted(set(figures))
