"""Each analysis against its definition, on random graphs, and on small known ones."""

import random

import networkx as nx
import pytest

from facade.flow.dominance import FlowGraph
from facade.flow.frequencies import frequencies
from facade.flow.liveness import Accesses, Liveness
from facade.flow.loops import MOST_NESTED, Loop, loop_spans, natural_loops
from facade.flow.orders import components, in_cycles, reachable, reverse_postorder

NEST = {0: [1], 1: [2], 2: [3, 4], 3: [4], 4: [2, 5], 5: [1, 6], 6: []}


def random_graphs():
    """No edge leads to 0."""
    for seed in range(150):
        choose = random.Random(seed)
        yield {n: choose.sample(range(1, 9), choose.randrange(4)) for n in range(9)}


def loops_of(edges):
    graph = FlowGraph(0, edges.get)
    return graph, *natural_loops(graph, Loop)


def test_a_dominator_lies_on_every_path():
    for edges in random_graphs():
        graph = FlowGraph(0, edges.get)
        for upper in graph.order:
            passing = reachable([0], (edges | {upper: []}).get) - {upper}
            assert {n for n in graph.order if not graph.dominates(upper, n)} == passing


def test_frontiers_agree_with_networkx():
    for edges in random_graphs():
        graph, expected = FlowGraph(0, edges.get), nx.dominance_frontiers(nx.DiGraph(edges), 0)
        assert {node: graph.frontiers()[node] for node in expected} == expected


def test_components_come_before_all_that_they_lead_to():
    for edges in random_graphs():
        found, expected = components(edges), nx.strongly_connected_components(nx.DiGraph(edges))
        assert sorted(map(sorted, found)) == sorted(map(sorted, expected))
        rank = {node: index for index, group in enumerate(found) for node in group}
        assert all(rank[node] <= rank[target] for node in edges for target in edges[node])
        assert in_cycles(edges) == {n for n in edges if n in reachable(edges[n], edges.get)}


def test_a_component_starts_where_it_is_entered():
    assert components({0: [2], 1: [2], 2: [3], 3: [1]}) == [[0], [2, 3, 1]]


def test_a_variable_is_live_where_a_path_reaches_a_read_before_a_write():
    steps = {3: [("x", "")], 5: [("", "x")], 6: [("x", "x")]}
    for edges in random_graphs():
        liveness = Liveness(edges.get, {n: Accesses.of(steps.get(n, ())) for n in edges})
        for node in edges:
            is_live = bool({3, 6} & reachable([node], (edges | {5: []}).get))
            assert list(liveness.members(liveness.live_in[node])) == ["x"] * is_live


def test_arms_keep_their_order_and_a_long_chain_needs_no_stack():
    assert reverse_postorder([0], {0: [2, 1], 1: [3], 2: [3], 3: []}.get) == [0, 2, 1, 3]
    assert len(reverse_postorder([5000], lambda n: [n - 1] if n else [])) == 5001


def test_loops_nest():
    _, (inner, outer), innermost = loops_of(NEST)
    assert (list(inner.blocks), list(outer.blocks)) == ([2, 3, 4], [1, 2, 3, 4, 5])
    assert (inner.parent, outer.children, outer.levels) == (outer, [inner], 2)
    assert innermost == {1: outer, 2: inner, 3: inner, 4: inner, 5: outer}
    assert loop_spans(list(NEST), NEST.get) == {1: range(1, 6), 2: range(2, 5)}


def test_a_cycle_with_two_entries_is_no_loop():
    graph, loops, _ = loops_of({0: [1, 2], 1: [2], 2: [1]})
    assert (loops, graph.retreating) == ([], {2: [1]})


def test_only_the_inner_loops_of_a_deep_nest_count():
    edges = {n: [n + 1] for n in range(21)} | {20 + n: [21 - n, 21 + n] for n in range(1, 21)}
    _, loops, _ = loops_of(edges | {41: []})
    assert [loop.header for loop in loops] == list(range(20, 20 - MOST_NESTED, -1))


def test_loops_multiply_and_arms_share():
    graph, _, innermost = loops_of(NEST)
    counts = frequencies(graph, innermost, lambda loop: 5 * loop.header, lambda _: [3, 1])
    assert counts == pytest.approx({0: 1, 1: 5, 2: 50, 3: 37.5, 4: 50, 5: 5, 6: 1})
