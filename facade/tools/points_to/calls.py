"""The calls that the analysis tells apart."""

import functools
from dataclasses import dataclass

import networkx as nx

from facade.core.scope import Scope

_MOST_STATEMENTS = 60_000  # in all copies; past that, further calls of a function share one
_LEVELS_OF_RECURSION = 2  # which tell an outer frame from an inner one


@dataclass(frozen=True, eq=False)
class Call:
    number: int
    scope: Scope
    caller: "Call | None"

    @property
    def name(self) -> str:
        return self.scope.function.name


class CallTree:
    """A copy of a function for each path of calls to it. It grows as pointers find their code."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self._graph = nx.DiGraph()
        self._shared: dict[str, Call] = {}
        self._statements = 0

    def root(self, scope: Scope) -> Call:
        return self._new(scope, None)

    def callee(self, caller: Call, scope: Scope, is_copied: bool) -> Call:
        """It is new if its number is the highest."""
        name, outer, active = scope.function.name, caller, []
        while True:
            active += [outer] * (outer.name == name)
            if outer.caller is None:
                break
            outer = outer.caller
        if len(active) >= _LEVELS_OF_RECURSION:
            call = active[0]
        elif is_copied and self.is_whole:
            call = self._new(scope, caller)
        else:
            call = self._shared[name] = self._shared.get(name) or self._new(scope, None)
        self._graph.add_edge(caller.number, call.number)
        return call

    def _new(self, scope: Scope, caller: Call | None) -> Call:
        self._statements += len(scope.function.code)
        self._graph.add_node(len(self.calls))
        self.calls.append(Call(len(self.calls), scope, caller))
        return self.calls[-1]

    @property
    def is_whole(self) -> bool:
        """Whether it has had room for every copy."""
        return self._statements < _MOST_STATEMENTS

    def is_outside(self, outer: int, inner: int) -> bool:
        """Whether the one frame is older wherever both are live. All calls must be known."""
        return inner in self._below[outer] and outer not in self._below[inner]

    @functools.cached_property
    def _below(self) -> list[set[int]]:
        return [nx.descendants(self._graph, call.number) for call in self.calls]
