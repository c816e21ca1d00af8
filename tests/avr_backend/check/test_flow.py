"""Blocks and edges, without the rest of the checker."""

import pytest

from avr_backend.check.decoding import decode
from avr_backend.check.flow import graph_of
from avr_backend.isa.instructions import Z
from firmware import abi
from tests.avr_backend.bare import START, encode, run

_TABLE = -(START // 2 + 5) % 0x10000


def _graph(code, table_sizes=(), dead_ends=()):
    return graph_of(decode(code, START, pytest.fail), [START], table_sizes, dead_ends, pytest.fail)


def _path_cycles(graph, address=START):
    """Of each way to the end."""
    block = graph.blocks[address]
    own = sum(item.cycles for item in block.instructions)
    ways = (edge.cycles + rest for edge in block.edges for rest in _path_cycles(graph, edge.target))
    return {own + rest for rest in ways} or {own}


def test_the_cycles_of_each_path_are_the_emulators():
    code = encode(
        ("sbrs", 24, 0),
        ("sts", abi.RAM_START, 24),
        ("sbrc", 24, 1),
        ("mul", 24, 24),
        ("cpi", 24, 4),
        ("brcs", 3),
        *[("mul", 24, 24)] * 3,
        ("ret",),
    )
    overhead = run(encode(("ret",))).stopwatch - 4
    measured = {run(code, {24: value}).stopwatch - overhead for value in range(8)}
    assert _path_cycles(_graph(code)) == measured
    assert len(measured) == 4


def test_only_edges_to_loop_heads_go_back():
    code = encode(("rjmp", 2), ("dec", 24), ("ret",), ("dec", 25), ("brne", -2), ("rjmp", -5))
    graph = _graph(code)
    assert list(graph.blocks) == [START, START + 6, START + 10, START + 2]
    assert graph.loop_heads == {START + 6}


def test_a_table_has_an_edge_for_each_of_its_jumps():
    index = [("mov", Z, 24), ("ldi", Z + 1, 0)]
    add = [("subi", Z, _TABLE % 256), ("sbci", Z + 1, _TABLE // 256), ("ijmp",)]
    code = encode(*index, *add, ("rjmp", 1), ("rjmp", 1), ("inc", 24), ("ret",))
    graph = _graph(code, [2])
    assert [edge.target for edge in graph.blocks[START].edges] == [START + 10, START + 12]
    overhead = run(encode(("ret",))).stopwatch - 4
    assert _path_cycles(graph) == {run(code, {24: n}).stopwatch - overhead for n in (0, 1)}


def test_a_call_ends_its_block_only_if_it_never_returns():
    code = encode(("call", 0x10), ("call", 0x20), ("inc", 24))
    (block,) = _graph(code, dead_ends={0x40}).blocks.values()
    assert (len(block.instructions), block.edges) == (2, ())
