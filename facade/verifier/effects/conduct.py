"""Checks a module's certificate against its code, and gives what a model can be built from."""

from collections.abc import Iterator, Mapping

import networkx as nx

from facade.core.certificate import START, Action, Effect, Outcome
from facade.core.conduct import (
    ARGUMENT,
    LOOSE,
    STATICS,
    Conduct,
    Deed,
    FunctionConduct,
    Step,
    in_order,
    shape_of,
)
from facade.core.errors import Source, require
from facade.core.model import Module, Role
from facade.core.scope import Symbols
from facade.core.types import Access, Int, Kind, Range
from facade.verifier.effects.deeds import Deeds, deeds_of, effects_on
from facade.verifier.effects.walk import walk
from facade.verifier.findings import VerifiedFunction

Functions = Mapping[str, VerifiedFunction]


def conduct_of(module: Module, functions: Functions, deeds: Mapping[str, Deeds]) -> Conduct:
    taken = module.addresses_taken()
    found = {}
    for name, its_deeds in deeds.items():
        function = functions[name].scope.function
        checker = _Checker(functions[name])
        walk(functions[name], its_deeds.ordered, checker)
        found[name] = FunctionConduct(
            function.role,
            function.source,
            checker.all_steps(function.source),
            function.behaviour.skips if function.behaviour else (),
            checker.state_at(None),
            tuple(its_deeds.anytime.items()),
            shape_of(function.type) if name in taken else None,
            function.result.range if isinstance(function.result, Int) else None,
            in_order(its_deeds.shown) if function.role.is_exported else (),
            function.is_copied,
        )
    called = {step.deed.callee for item in found.values() for step in item.steps}
    wanted = {callee.name for callee in called if callee} | taken | module.guards()
    kept = {n: item for n, item in found.items() if n in wanted or item.role is not Role.PRIVATE}
    escaped = {effect for item in deeds.values() for effect in item.escaped}
    secrets = [item.name for item in module.objects if item.is_secret]
    secrets += [item.name for item in module.stickies if item.is_secret]
    stored = [item.name for item in module.objects if item.kind is Kind.PERSISTENT]
    stored += [item.name for item in module.instances if item.kind is Kind.PERSISTENT]
    stored += [item.name for item in module.stickies]
    escaped.update(_loose_from_the_start(module))
    return Conduct(kept, in_order(escaped), tuple(secrets), tuple(stored))


def all_deeds(module: Module, functions: Functions) -> dict[str, Deeds]:
    """Without the calls of private functions that have nothing to put in order."""
    taken = module.addresses_taken()
    deeds = {name: deeds_of(function, name in taken) for name, function in functions.items()}
    calls = nx.DiGraph()
    calls.add_nodes_from(deeds)
    for name, its_deeds in deeds.items():
        callees = map(own_callee, its_deeds.all_ordered())
        calls.add_edges_from((name, callee) for callee in callees if callee in deeds)
    cycles = nx.condensation(calls)
    quiet: dict[str, Deeds] = {}
    for cycle in reversed(list(nx.topological_sort(cycles))):
        names = sorted(cycles.nodes[cycle]["members"])
        for name in names:
            _absorb(deeds[name], quiet)
        for name in names:
            is_private = functions[name].scope.function.role is Role.PRIVATE
            is_plain = all(not _is_named(effect) for effect in deeds[name].anytime)
            if is_private and is_plain and not deeds[name].ordered:
                quiet[name] = deeds[name]
    return deeds


def own_callee(deed: Deed) -> str | None:
    """The name of the function, if the deed is a call by name."""
    callee = deed.callee
    return callee.name if callee and not callee.is_pointer and callee.selector is None else None


def _is_named(effect: Effect) -> bool:
    return effect.name not in (ARGUMENT, LOOSE) and effect != Effect(Action.CHANGE, STATICS)


def _absorb(caller: Deeds, quiet: Mapping[str, Deeds]) -> None:
    """A call stays if it lends something by name, so that it is known when that is touched."""
    for index, (deed, *_) in list(caller.ordered.items()):
        callee = quiet.get(own_callee(deed) or "")
        if callee is None or any(map(_is_named, deed.lent)):
            continue
        del caller.ordered[index]
        for effect, source in callee.anytime.items():
            lent = [item for item in deed.lent if item.action is effect.action]
            for item in lent if effect.name == ARGUMENT else [effect]:
                caller.anytime.setdefault(item, source)


def _loose_from_the_start(module: Module) -> Iterator[Effect]:
    """What a slot points to from the start, and the fields of instances."""
    symbols = Symbols(module)
    for link in (link for item in module.objects for link in item.links):
        yield from effects_on(symbols, link.symbol, Kind.ANY, Access.KEEPS)
    for item in module.instances:
        is_static = item.kind is Kind.RAM
        yield Effect(Action.CHANGE, STATICS) if is_static else Effect(Action.WRITE, item.name)


class _Checker:
    """A function without a certificate has one state, in which it may do its deeds in any order."""

    def __init__(self, function: VerifiedFunction) -> None:
        self._function = function
        self._behaviour = behaviour = function.scope.function.behaviour
        self._name = function.scope.function.name
        self._labels = dict(behaviour.labels) if behaviour else {}
        self._skips = set(behaviour.skips) if behaviour else set()
        self._steps: list[Step] = []

    def state_at(self, label: str | None) -> int:
        if label is None:
            return self._behaviour.end if self._behaviour else START
        return self._labels.get(label, START)

    def skip(self, start: int, end: int, source: Source) -> None:
        cause = f"the certificate of {self._name} has no way from state {start} to {end}"
        require(start == end or (start, end) in self._skips, source, cause)

    def step(self, starts: tuple[int, ...], deed: Deed, site: int) -> tuple[int, Outcome | None]:
        if self._behaviour is None:
            self._steps.append(Step(START, deed, START, None))
            return START, None
        claimed = self._behaviour.transitions[len(self._steps) : len(self._steps) + 1]
        cause = f"the certificate of {self._name} leaves out `{deed.effect}`"
        require(claimed and claimed[0].effect == deed.effect, deed.source, cause)
        (transition,) = claimed
        has_result = deed.callee and isinstance(self._function.sites[site].result, Range)
        cause = f"`{deed.effect}` has no integer result to branch on"
        require(has_result or transition.outcome is None, deed.source, cause)
        for start in starts:
            self.skip(start, transition.start, deed.source)
        self._steps.append(Step(transition.start, deed, transition.end, transition.outcome))
        return transition.end, transition.outcome

    def all_steps(self, source: Source) -> tuple[Step, ...]:
        claimed = len(self._behaviour.transitions) if self._behaviour else len(self._steps)
        cause = f"the certificate of {self._name} has effects that its code has not"
        require(claimed == len(self._steps), source, cause)
        return tuple(dict.fromkeys(self._steps))
