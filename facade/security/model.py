"""The model of some extensions: one command, with every path that their certificates allow.

A call gets its own copy of the callee, so that it returns to where it came from. In recursion, and
once the model is large, calls share a copy. That only adds paths.
"""

import dataclasses
import functools
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import networkx as nx
from immutables import Map

from facade.core.certificate import START, Action, Effect
from facade.core.conduct import ARGUMENT, LOOSE, Conduct, FunctionConduct, Step, event_name
from facade.core.errors import Source, require
from facade.core.model import Role
from facade.linking.peers import Member, Peers
from facade.security.callees import Callees, Way
from facade.security.events import REPLY, TRAP, Event

INITIAL, FINAL = 0, 1
_MOST_COPIED_STATES = 4000
_MOST_WORK = 1_000_000  # events and edges that are looked at


class Edge(NamedTuple):
    event: Event | None  # None for a silent move
    end: int
    source: Source | None = None


@dataclass(frozen=True)
class Model:
    edges: list[list[Edge]]  # by the state that they leave

    def without_traps(self) -> "Model":
        return Model([[edge for edge in edges if edge.event != _TRAPS] for edges in self.edges])


_TRAPS = Event(Action.SEND, "", TRAP)
_REPLIES = Event(Action.SEND, "", REPLY)


class _Use(NamedTuple):
    """A function, with what its arguments can reach."""

    function: Member
    lent: frozenset[Event]
    is_built_in: bool = False


def model_of(
    peers: Peers,
    conducts: Mapping[str, Conduct],
    is_seen: Callable[[Event], bool] = lambda event: True,
    entries: Iterable[Member] | None = None,
) -> Model:
    """Events that are not seen are silent. By default each hook and each export may be entered.

    An extension without a conduct is taken to touch its arguments alone, which suits a drawing.
    """
    return _Builder(peers, conducts, is_seen).run(entries)


class _Builder:
    def __init__(
        self, peers: Peers, conducts: Mapping[str, Conduct], is_seen: Callable[[Event], bool]
    ) -> None:
        self.conducts = conducts
        self.is_seen = functools.cache(is_seen)
        self.callees = Callees(peers, conducts)
        self.loose = frozenset(
            Event(effect.action, name, effect.name)
            for name, conduct in conducts.items()
            for effect in conduct.escaped
        )
        self.edges: list[list[Edge]] = [[], []]
        self.shared: dict[_Use, tuple[int, int]] = {}
        self.waiting: deque[tuple[_Use, Mapping[int, int], Map[_Use, tuple[int, int]]]] = deque()
        self.noticed: set[_Use] = set()
        self.work = 0

    def run(self, entries: Iterable[Member] | None) -> Model:
        everything = (
            Member(extension, name)
            for extension, conduct in self.conducts.items()
            for name, function in conduct.functions.items()
            if function.role.starts_commands
        )
        roots = [_Use(entry, frozenset()) for entry in (everything if entries is None else entries)]
        self.noticed = self._noticed(roots)
        for use in roots:
            source, returned = self._conduct(use).source, self._state()
            start, end = self._copy(use, Map())
            self._edge(INITIAL, self._named(Action.RECEIVE, use), start, source)
            self._edge(end, self._named(Action.RETURN, use), returned, source)
            for effect in self._conduct(use).shown:
                for event in self._events(effect, use):
                    self._edge(returned, event, returned, source)
            self._edge(returned, _REPLIES, FINAL, source)
        while self.waiting:
            self._fill(*self.waiting.popleft())
        for state in range(FINAL + 1, len(self.edges)):
            self._edge(state, _TRAPS, FINAL, None)
        return Model([list(dict.fromkeys(edges)) for edges in self.edges])

    def _spend(self, work: int) -> None:
        self.work += work
        cause = f"the model takes more than {_MOST_WORK:,} steps to build, which is the limit"
        require(self.work <= _MOST_WORK, None, cause)

    def _conduct(self, use: _Use) -> FunctionConduct:
        conduct = None if use.is_built_in else self.conducts.get(use.function.extension)
        return conduct.functions[use.function.name] if conduct else _BUILT_IN

    def _events(self, effect: Effect, use: _Use) -> list[Event]:
        pool = {ARGUMENT: use.lent, LOOSE: self.loose}.get(effect.name)
        self._spend(1 + len(pool or ()))
        if pool is None:
            extension = "" if effect.action is Action.SEND else use.function.extension
            return [Event(effect.action, extension, effect.name)]
        return sorted((event for event in pool if event.action is effect.action), key=str)

    def _calls(self, step: Step, use: _Use) -> Iterator[tuple[Way, list[_Use]]]:
        """Each way that the step can go, with its guards and then any callee."""
        assert step.deed.callee is not None
        events = (event for effect in step.deed.lent for event in self._events(effect, use))
        lent = frozenset(filter(self.is_seen, events))
        for way in self.callees.of(use.function.extension, step.deed.callee):
            self._spend(1)
            members = filter(None, (*way.guards, way.callee))
            yield way, [_Use(member, lent, way.is_built_in) for member in members]

    def _noticed(self, roots: list[_Use]) -> set[_Use]:
        """Those in which, or below which, something happens that is seen."""
        callers, waiting = nx.DiGraph(), list(roots)
        callers.add_nodes_from([_SEEN, *roots])
        while waiting:
            use = waiting.pop()
            conduct = self._conduct(use)
            effects = [effect for effect, _ in conduct.anytime]
            effects += [step.deed.effect for step in conduct.steps if not step.deed.callee]
            events = [event for effect in effects for event in self._events(effect, use)]
            ways = (way for s in conduct.steps if s.deed.callee for _, way in self._calls(s, use))
            for callee in itertools.chain.from_iterable(ways):
                waiting += [] if callee in callers else [callee]
                callers.add_edge(callee, use)
                events += filter(None, (self._named(action, callee) for action in _BOUNDS))
            if any(map(self.is_seen, events)):
                callers.add_edge(_SEEN, use)
        noticed: set[_Use] = nx.descendants(callers, _SEEN)
        return noticed

    def _named(self, action: Action, use: _Use) -> Event | None:
        """The call of a private function, and its return, are no events."""
        (extension, name), role = use.function, self._conduct(use).role
        return None if role is Role.PRIVATE else Event(action, extension, event_name(name, role))

    def _state(self) -> int:
        self.edges.append([])
        return len(self.edges) - 1

    def _edge(self, start: int, event: Event | None, end: int, source: Source | None) -> None:
        self._spend(1)
        if event is not None and self.is_seen(event):
            self.edges[start].append(Edge(event, end, source))
        elif start != end:
            self.edges[start].append(Edge(None, end))

    def _copy(self, use: _Use, callers: Map[_Use, tuple[int, int]]) -> tuple[int, int]:
        """Its first and its last state."""
        if use not in self.noticed:
            return (self._state(),) * 2
        if use in callers:
            return callers[use]
        if len(self.edges) > _MOST_COPIED_STATES and use in self.shared:
            return self.shared[use]
        conduct = self._conduct(use)
        numbers = [START, conduct.end, *itertools.chain.from_iterable(conduct.skips)]
        for step in conduct.steps:
            numbers += [step.start, step.end, step.outcome.state if step.outcome else START]
        states = {number: self._state() for number in dict.fromkeys(numbers)}
        ends = self.shared[use] = states[START], states[conduct.end]
        self.waiting.append((use, states, callers.set(use, ends)))
        return ends

    def _fill(
        self, use: _Use, states: Mapping[int, int], callers: Map[_Use, tuple[int, int]]
    ) -> None:
        conduct = self._conduct(use)
        for start, end in conduct.skips:
            self._edge(states[start], None, states[end], None)
        for effect, source in conduct.anytime:
            for event, state in itertools.product(self._events(effect, use), states.values()):
                self._edge(state, event, state, source)
        for step in conduct.steps:
            if step.deed.callee is None:
                (event,) = self._events(step.deed.effect, use)
                self._edge(states[step.start], event, states[step.end], step.deed.source)
            else:
                for way, called in self._calls(step, use):
                    self._call(step, way, called, states, callers)

    def _call(
        self,
        step: Step,
        way: Way,
        called: list[_Use],
        states: Mapping[int, int],
        callers: Map[_Use, tuple[int, int]],
    ) -> None:
        state, source = states[step.start], step.deed.source
        for position, callee in enumerate(called):
            start, end = self._copy(callee, callers)
            self._edge(state, self._named(Action.CALL, callee), start, source)
            returns = self._named(Action.RETURN, callee)
            if position < len(way.guards):  # a guard, which lets the run go on only if it agrees
                state = self._state()
                self._edge(end, _giving(returns, 0, is_result=False), state, source)
                self._edge(end, _giving(returns, 0, is_result=True), self._state(), source)
            elif step.outcome is None:
                self._edge(end, returns, states[step.end], source)
            else:
                value, equal = step.outcome.value, states[step.outcome.state]
                self._edge(end, _giving(returns, value, is_result=True), equal, source)
                self._edge(end, _giving(returns, value, is_result=False), states[step.end], source)
        if way.callee is None:
            self._edge(state, None, states[step.end], None)


def _giving(returns: Event | None, result: int, is_result: bool) -> Event | None:
    return returns and dataclasses.replace(returns, result=result, is_result=is_result)


_SEEN = "seen"
_BOUNDS = (Action.CALL, Action.RETURN)
# Of a component of the loader, which may do to its arguments whatever their access allows.
_BUILT_IN = FunctionConduct(
    Role.PUBLIC,
    Source("", 0),
    (),
    (),
    START,
    tuple((Effect(a, ARGUMENT), Source("", 0)) for a in (Action.READ, Action.WRITE, Action.CHANGE)),
    None,
)
