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

from immutables import Map

from facade.core.errors import Source, require
from facade.core.model import Role
from facade.core.proof import START, Action, Effect
from facade.flow.orders import reachable
from facade.linking.grants import grant_function, grant_method
from facade.linking.interface import shared_types
from facade.linking.peers import Member, Peers
from facade.security.events import REPLY, TRAP, Event
from facade.security.summary import (
    ARGUMENT,
    LOOSE,
    Callee,
    FunctionSummary,
    Step,
    Summary,
    event_name,
    shape_of,
)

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


class Target(NamedTuple):
    """What one call may run."""

    callee: Member | None  # None for `free`, which runs no code but its guards'
    guards: tuple[Member, ...] = ()
    is_built_in: bool = False  # a component of the loader, which no card keeps


class _Callees:
    """All the functions that a call may run, among the extensions that are there now."""

    def __init__(self, peers: Peers, summaries: Mapping[str, Summary]) -> None:
        self._peers = peers
        self._summaries = summaries
        self._shared = {
            name: set(map(shape_of, shared_types(peers[name].module))) for name in summaries
        }
        self.of: Callable[[str, Callee], list[Target]] = functools.cache(self._of)

    def _of(self, extension: str, callee: Callee) -> list[Target]:
        peers, caller = self._peers, self._peers[extension]
        if callee.is_pointer:
            return [Target(member) for member in self._pointed_to(extension, callee.name)]
        if callee.selector is None and not callee.extension:
            return [Target(Member(extension, callee.name))]
        if callee.selector is None and callee.name not in caller.symbols.origins:
            return [
                Target(Member(callee.extension, callee.name.rpartition(".")[2]), is_built_in=True)
            ]
        subject = caller.member(callee.name)
        if callee.selector is None:
            return [Target(subject, grant_function(peers, caller, subject).guards)]
        guards = grant_method(peers, caller, subject, callee.selector).guards
        classes = [subject] if callee.is_super else self._subclasses(subject)
        codes = dict.fromkeys(peers.methods(class_).get(callee.selector) for class_ in classes)
        return [Target(code, guards) for code in codes]

    def _subclasses(self, class_: Member) -> list[Member]:
        classes = (peer.member(item.name) for peer in self._peers for item in peer.module.classes)
        return [member for member in classes if class_ in self._peers.lineage(member)]

    def _pointed_to(self, extension: str, shape: str) -> list[Member]:
        is_shared = shape in self._shared[extension]
        return [
            Member(owner, name)
            for owner, summary in self._summaries.items()
            if owner == extension or (is_shared and shape in self._shared[owner])
            for name, function in summary.functions.items()
            if function.pointer_shape == shape
        ]


def model_of(
    peers: Peers,
    summaries: Mapping[str, Summary],
    is_seen: Callable[[Event], bool] = lambda event: True,
    entries: Iterable[Member] | None = None,
) -> Model:
    """Events that are not seen are silent. By default each hook and each export may be entered.

    An extension without a summary is taken to touch its arguments alone, which suits a drawing.
    """
    return _Builder(peers, summaries, is_seen).run(entries)


class _Builder:
    def __init__(
        self, peers: Peers, summaries: Mapping[str, Summary], is_seen: Callable[[Event], bool]
    ) -> None:
        self.summaries = summaries
        self.is_seen = functools.cache(is_seen)
        self.callees = _Callees(peers, summaries)
        self.loose = frozenset(
            Event(effect.action, name, effect.name)
            for name, summary in summaries.items()
            for effect in summary.escaped
        )
        self.edges: list[list[Edge]] = [[], []]
        self.shared: dict[_Use, tuple[int, int]] = {}
        self.waiting: deque[tuple[_Use, Mapping[int, int], Map[_Use, tuple[int, int]]]] = deque()
        self.noticed: set[_Use] = set()
        self.work = 0

    def run(self, entries: Iterable[Member] | None) -> Model:
        everything = (
            Member(extension, name)
            for extension, summary in self.summaries.items()
            for name, function in summary.functions.items()
            if function.role.starts_commands
        )
        roots = [_Use(entry, frozenset()) for entry in (everything if entries is None else entries)]
        self.noticed = self._noticed(roots)
        for use in roots:
            source, returned = self._summary(use).source, self._state()
            start, end = self._copy(use, Map())
            self._edge(INITIAL, self._named(Action.RECEIVE, use), start, source)
            self._edge(end, self._named(Action.RETURN, use), returned, source)
            for effect in self._summary(use).shown:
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

    def _summary(self, use: _Use) -> FunctionSummary:
        summary = None if use.is_built_in else self.summaries.get(use.function.extension)
        return summary.functions[use.function.name] if summary else _BUILT_IN

    def _events(self, effect: Effect, use: _Use) -> list[Event]:
        pool = {ARGUMENT: use.lent, LOOSE: self.loose}.get(effect.name)
        self._spend(1 + len(pool or ()))
        if pool is None:
            extension = "" if effect.action is Action.SEND else use.function.extension
            return [Event(effect.action, extension, effect.name)]
        return sorted((event for event in pool if event.action is effect.action), key=str)

    def _calls(self, step: Step, use: _Use) -> Iterator[tuple[Target, list[_Use]]]:
        """Each target of the step, with its guards and then any callee."""
        assert step.occurrence.callee is not None
        events = (event for effect in step.occurrence.lent for event in self._events(effect, use))
        lent = frozenset(filter(self.is_seen, events))
        for target in self.callees.of(use.function.extension, step.occurrence.callee):
            self._spend(1)
            members = filter(None, (*target.guards, target.callee))
            yield target, [_Use(member, lent, target.is_built_in) for member in members]

    def _noticed(self, roots: list[_Use]) -> set[_Use]:
        """Those in which, or below which, something happens that is seen."""
        callers: dict[_Use, list[_Use]] = {root: [] for root in roots}
        waiting, seen = list(roots), []
        while waiting:
            use = waiting.pop()
            summary = self._summary(use)
            effects = [effect for effect, _ in summary.anytime]
            effects += [
                step.occurrence.effect for step in summary.steps if not step.occurrence.callee
            ]
            events = [event for effect in effects for event in self._events(effect, use)]
            calls = (step for step in summary.steps if step.occurrence.callee)
            for callee in (c for step in calls for _, uses in self._calls(step, use) for c in uses):
                waiting += [] if callee in callers else [callee]
                callers.setdefault(callee, []).append(use)
                events += filter(None, (self._named(action, callee) for action in _BOUNDS))
            if any(map(self.is_seen, events)):
                seen.append(use)
        return reachable(seen, callers.__getitem__)

    def _named(self, action: Action, use: _Use) -> Event | None:
        """The call of a private function, and its return, are no events."""
        (extension, name), role = use.function, self._summary(use).role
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
        summary = self._summary(use)
        numbers = [START, summary.end, *itertools.chain.from_iterable(summary.skips)]
        for step in summary.steps:
            numbers += [step.start, step.end, step.outcome.state if step.outcome else START]
        states = {number: self._state() for number in dict.fromkeys(numbers)}
        ends = self.shared[use] = states[START], states[summary.end]
        self.waiting.append((use, states, callers.set(use, ends)))
        return ends

    def _fill(
        self, use: _Use, states: Mapping[int, int], callers: Map[_Use, tuple[int, int]]
    ) -> None:
        summary = self._summary(use)
        for start, end in summary.skips:
            self._edge(states[start], None, states[end], None)
        for effect, source in summary.anytime:
            for event, state in itertools.product(self._events(effect, use), states.values()):
                self._edge(state, event, state, source)
        for step in summary.steps:
            if step.occurrence.callee is None:
                (event,) = self._events(step.occurrence.effect, use)
                self._edge(states[step.start], event, states[step.end], step.occurrence.source)
            else:
                for target, called in self._calls(step, use):
                    self._call(step, target, called, states, callers)

    def _call(
        self,
        step: Step,
        target: Target,
        called: list[_Use],
        states: Mapping[int, int],
        callers: Map[_Use, tuple[int, int]],
    ) -> None:
        state, source = states[step.start], step.occurrence.source
        for position, callee in enumerate(called):
            start, end = self._copy(callee, callers)
            self._edge(state, self._named(Action.CALL, callee), start, source)
            returns = self._named(Action.RETURN, callee)
            if position < len(target.guards):  # a guard, which lets the run go on only if it agrees
                state = self._state()
                self._edge(end, _giving(returns, 0, is_result=False), state, source)
                self._edge(end, _giving(returns, 0, is_result=True), self._state(), source)
            elif step.outcome is None:
                self._edge(end, returns, states[step.end], source)
            else:
                value, equal = step.outcome.value, states[step.outcome.state]
                self._edge(end, _giving(returns, value, is_result=True), equal, source)
                self._edge(end, _giving(returns, value, is_result=False), states[step.end], source)
        if target.callee is None:
            self._edge(state, None, states[step.end], None)


def _giving(returns: Event | None, result: int, is_result: bool) -> Event | None:
    return returns and dataclasses.replace(returns, result=result, is_result=is_result)


_BOUNDS = (Action.CALL, Action.RETURN)
# Of a component of the loader, which may do to its arguments whatever their access allows.
_BUILT_IN = FunctionSummary(
    Role.PUBLIC,
    Source("", 0),
    (),
    (),
    START,
    tuple((Effect(a, ARGUMENT), Source("", 0)) for a in (Action.READ, Action.WRITE, Action.CHANGE)),
    None,
)
