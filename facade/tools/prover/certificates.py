"""Gives each function the automaton of its effects, with as few states as merging can leave."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import networkx as nx

from facade.core.errors import Source
from facade.core.model import Const, Invoke, JumpIf, Module, Variable
from facade.core.proof import START, Behaviour, Outcome, Transition
from facade.core.types import Range
from facade.security import CertifiedModule
from facade.security.certificates import walk
from facade.security.summary import Occurrence
from facade.verifier.findings import VerifiedFunction

_LOOK_AHEAD = 60


def certify(verified: CertifiedModule) -> Module:
    """A function that has a certificate keeps it."""
    functions = []
    for function in verified.module.functions:
        ordered = verified.effects[function.name].ordered
        if ordered and function.behaviour is None:
            recorder = _Recorder(verified.functions[function.name])
            walk(verified.functions[function.name], ordered, recorder)
            function = replace(function, behaviour=recorder.behaviour())
        functions.append(function)
    return replace(verified.module, functions=tuple(functions))


class _Recorder:
    def __init__(self, function: VerifiedFunction) -> None:
        self._function = function
        self._numbers = itertools.count(START + 1)
        self._states: defaultdict[str | None, int] = defaultdict(self._numbers.__next__)
        self._skips: set[tuple[int, int]] = set()
        self._transitions: list[Transition] = []

    def state_at(self, label: str | None) -> int:
        return self._states[label]

    def skip(self, start: int, end: int, source: Source) -> None:
        self._skips.add((start, end))

    def step(
        self, starts: tuple[int, ...], occurrence: Occurrence, site: int
    ) -> tuple[int, Outcome | None]:
        before, after = next(self._numbers), next(self._numbers)
        self._skips |= {(start, before) for start in starts}
        value = self._compared_with(site) if occurrence.callee else None
        outcome = None if value is None else Outcome(value, next(self._numbers))
        self._transitions.append(Transition(before, occurrence.effect, after, outcome))
        return after, outcome

    def _compared_with(self, site: int) -> int | None:
        """The first number that the call's result is tested against."""
        call, *following = (s.statement for s in self._function.sites[site : site + _LOOK_AHEAD])
        assert isinstance(call, Invoke)
        if not isinstance(self._function.sites[site].result, Range):
            return None
        copies = {call.target}
        for statement in following:
            match statement:
                case Invoke(target, Variable(name), "copy") if name in copies:
                    copies.add(target)
                case Invoke(_, Variable(name), "==" | "!=", (Const(value),)) if name in copies:
                    return value
                case JumpIf(Variable(name)) if name in copies:
                    return 0
        return None

    def behaviour(self) -> Behaviour:
        end = self.state_at(None)
        merged = _merged(self._transitions, self._skips, end)
        numbers: defaultdict[int, int] = defaultdict(itertools.count(START).__next__)

        def new(state: int) -> int:
            return numbers[merged[state]]

        new(START)
        transitions = tuple(
            Transition(
                new(item.start),
                item.effect,
                new(item.end),
                item.outcome and Outcome(item.outcome.value, new(item.outcome.state)),
            )
            for item in self._transitions
        )
        skips = {(new(a), new(b)) for a, b in sorted(self._skips) if merged[a] != merged[b]}
        labels = ((name, new(state)) for name, state in self._states.items() if name is not None)
        named = tuple((name, state) for name, state in labels if state != START)
        return Behaviour(transitions, tuple(sorted(skips)), named, new(end))


def _merged(
    transitions: list[Transition], skips: Iterable[tuple[int, int]], end: int
) -> nx.utils.UnionFind:
    """Two states are one if they skip to each other, or if the skip between them is the only way
    out of the first or into the second. No path is gained or lost by that."""
    merged, skips = nx.utils.UnionFind(), sorted(skips)
    for cycle in nx.strongly_connected_components(nx.DiGraph(skips)):
        merged.union(*cycle)
    leaving = [end, *(item.start for item in transitions)]
    entered = [START, *(item.end for item in transitions)]
    entered += [item.outcome.state for item in transitions if item.outcome]
    has_changed = True
    while has_changed:
        has_changed = False
        for others, side in ((leaving, 0), (entered, 1)):
            neighbours = defaultdict(set)
            for pair in skips:
                if merged[pair[0]] != merged[pair[1]]:
                    neighbours[merged[pair[side]]].add(merged[pair[1 - side]])
            for state in map(merged.__getitem__, others):
                neighbours.pop(state, None)
            for state, found in neighbours.items():
                if len(found) == 1:
                    merged.union(state, *found)
                    has_changed = True
    return merged
