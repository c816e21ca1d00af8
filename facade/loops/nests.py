"""A verified function's statements as passages from label to label, and those as nested loops."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import networkx as nx

from facade.core.errors import Source
from facade.core.model import Invoke, Label, labels_of
from facade.verifier.findings import Site, VerifiedFunction

ENTRY = ""  # the name of the passage before the first label
MOST_NESTED = 16


@dataclass(frozen=True)
class Passage:
    label: Label | None
    sites: tuple[Site, ...]  # those after the label
    following: str | None  # the passage that it may run into

    def successors(self) -> Iterator[str]:
        for site in self.sites:
            yield from itertools.compress(labels_of(site.statement), site.jumps)
        if self.following is not None:
            yield self.following


@dataclass(frozen=True)
class Nest:
    """A loop, or a whole function. Its head comes first, and only jumps to that go backwards."""

    head: str
    source: Source | None  # of its last jump back, which is where C has the loop's test
    parts: "tuple[str | Nest, ...]"
    members: frozenset[str]
    assigned: frozenset[str]
    depth: int


class TangledError(Exception):
    """A loop has a second way in, or lies too deep."""

    def __init__(self, label: Label) -> None:
        self.label = label


def passages_of(function: VerifiedFunction) -> dict[str, Passage]:
    labels: list[Label | None] = [None]
    runs: list[list[Site]] = [[]]
    for site in function.sites:
        if isinstance(site.statement, Label):
            labels.append(site.statement)
            runs.append([])
        else:
            runs[-1].append(site)
    passages = {}
    for label, sites, after in itertools.zip_longest(labels, runs, labels[1:]):
        following = after.name if after and (not sites or sites[-1].goes_on) else None
        passages[label.name if label else ENTRY] = Passage(label, tuple(sites), following)
    return passages


def nest_of(passages: dict[str, Passage]) -> Nest:
    graph = nx.DiGraph({name: list(passage.successors()) for name, passage in passages.items()})
    reached = {ENTRY, *nx.descendants(graph, ENTRY)}
    graph.remove_nodes_from(passages.keys() - reached)
    position = {name: index for index, name in enumerate(passages)}

    def nest(head: str, members: list[str], depth: int) -> Nest:
        inside = set(members) - {head}
        body = nx.DiGraph({name: [to for to in graph[name] if to in inside] for name in members})
        cycles = nx.condensation(body)
        groups = (cycles.nodes[cycle]["members"] for cycle in nx.topological_sort(cycles))
        parts = [part(sorted(group, key=position.__getitem__), body, depth) for group in groups]
        statements = [site.statement for name in members for site in passages[name].sites]
        source = next((s.source for s in reversed(statements) if head in labels_of(s)), None)
        assigned = (s.target for s in statements if isinstance(s, Invoke) and s.target)
        return Nest(head, source, tuple(parts), frozenset(members), frozenset(assigned), depth)

    def part(group: list[str], body: nx.DiGraph, depth: int) -> str | Nest:
        if len(group) == 1 and not body.has_edge(group[0], group[0]):
            return group[0]
        inside = set(group)
        head, *others = (name for name in group if not inside.issuperset(body.pred[name]))
        if others or depth == MOST_NESTED:
            label = passages[head].label
            assert label is not None
            raise TangledError(label)
        return nest(head, group, depth + 1)

    return nest(ENTRY, list(graph), 0)
