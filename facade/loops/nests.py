"""A verified function's statements as blocks from label to label, and those as nested loops."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from facade.core.errors import Source
from facade.core.model import Invoke, Label
from facade.flow.loops import MOST_NESTED
from facade.flow.orders import components, is_cycle, predecessors, reachable
from facade.operations.statements import labels_of
from facade.verifier.findings import Site, VerifiedFunction

ENTRY = ""  # the name of the block before the first label


@dataclass(frozen=True)
class Block:
    label: Label
    sites: tuple[Site, ...]  # those after the label
    following: str | None  # the block that it may run into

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
    assigned: frozenset[str]
    depth: int


class TangledError(Exception):
    """A loop has a second entry, or lies too deep."""

    def __init__(self, label: Label) -> None:
        self.label = label


def blocks_of(function: VerifiedFunction) -> dict[str, Block]:
    labels = [Label(ENTRY, None, function.scope.function.source)]
    runs: list[list[Site]] = [[]]
    for site in function.sites:
        if isinstance(site.statement, Label):
            labels.append(site.statement)
            runs.append([])
        else:
            runs[-1].append(site)
    blocks = {}
    for label, sites, after in itertools.zip_longest(labels, runs, labels[1:]):
        following = after.name if after and (not sites or sites[-1].goes_on) else None
        blocks[label.name] = Block(label, tuple(sites), following)
    return blocks


def nest_of(blocks: dict[str, Block]) -> Nest:
    reached = reachable([ENTRY], lambda name: blocks[name].successors())

    def nest(head: str, members: list[str], depth: int) -> Nest:
        inside = set(members) - {head}
        body = {name: [to for to in blocks[name].successors() if to in inside] for name in members}
        position = {name: index for index, name in enumerate(members)}
        before = predecessors(body, body.__getitem__)
        parts: list[str | Nest] = []
        for group in components(body):
            if not is_cycle(group, body):
                parts += group
                continue
            group.sort(key=position.__getitem__)
            cycle = set(group)
            entry, *others = (name for name in group if not cycle.issuperset(before[name]))
            if others or depth == MOST_NESTED:
                raise TangledError(blocks[entry].label)
            parts.append(nest(entry, group, depth + 1))
        statements = [site.statement for name in members for site in blocks[name].sites]
        source = next((s.source for s in reversed(statements) if head in labels_of(s)), None)
        assigned = (s.target for s in statements if isinstance(s, Invoke) and s.target)
        return Nest(head, source, tuple(parts), frozenset(assigned), depth)

    return nest(ENTRY, [name for name in blocks if name in reached], 0)
