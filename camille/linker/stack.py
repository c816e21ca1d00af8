"""Who calls whom, and how deep that takes the stack.

Most depths are known at load time. A function in a cycle of calls checks the stack as it starts,
for itself and for all that it calls up to the next such check. So does the entry of one that code
from another extension can reach through a table or a pointer.
"""

from collections.abc import Iterable

import networkx as nx

from avr_backend.compiled import CompiledRoutine
from avr_backend.isa.relocatable import RETURN_ADDRESS_SIZE
from camille.components.kernel import KERNEL_ENTRIES
from camille.generator.traps import TRAP_ROUTINES
from camille.linker.links import Links, StackNeed
from camille.linker.routes import Request, route_of
from camille.linker.symbols import split_foreign
from facade.core.model import SUPER, Invoke, Symbol
from facade.core.policy import Binding
from facade.core.scope import Scope
from facade.core.types import FunctionType
from facade.verifier.findings import VerifiedModule
from firmware import abi

# The callee's return address, and that of its call of the trap.
_UP_TO_A_CHECK = StackNeed(2 * RETURN_ADDRESS_SIZE, is_bounded=False)

OWN = ""  # in a depth that is taken apart, the ways that stay within the extension

_Callee = str | FunctionType  # a type stands for every function that a pointer of it may hold


class StackDepths:
    def __init__(self, verified: VerifiedModule, addresses_taken: set[str], links: Links) -> None:
        self._links = links
        self._calls = _call_graph(verified, addresses_taken, links)
        self._routines: dict[str, CompiledRoutine] = {}
        self._needs: dict[_Callee, StackNeed] = {}  # a routine's is without its return address
        self._parts: dict[_Callee, dict[str, int]] = {}

    def groups(self) -> list[tuple[list[str], bool]]:
        """The functions, callees first. Those that call each other are one group, so marked."""
        cycles = nx.condensation(self._calls)
        order = {callee: position for position, callee in enumerate(self._calls)}
        groups = []
        for cycle in reversed(list(nx.topological_sort(cycles))):
            members = sorted(cycles.nodes[cycle]["members"], key=order.__getitem__)
            is_cycle = len(members) > 1 or self._calls.has_edge(members[0], members[0])
            groups.append(([member for member in members if isinstance(member, str)], is_cycle))
        return groups

    def add(self, routines: list[CompiledRoutine], open_callers: set[str]) -> None:
        """One group or one helper, after all that it calls outside itself."""
        self._routines |= {routine.name: routine for routine in routines}
        for routine in routines:
            callees: list[_Callee] = [callee for callee in routine.callees if callee]
            if routine.name in self._calls:
                pointed = self._calls.successors(routine.name)
                callees += [callee for callee in pointed if isinstance(callee, FunctionType)]
            by_open_calls = _UP_TO_A_CHECK if routine.name in open_callers else StackNeed(0)
            deepest = _deepest([*map(self.of_call, callees), by_open_calls])
            self._needs[routine.name] = StackNeed(
                routine.stack_bytes + deepest.bytes, deepest.is_bounded and not routine.checks_stack
            )
            parts = [{OWN: by_open_calls.bytes}, *map(self.call_apart, callees)]
            self._parts[routine.name] = _merged(parts, routine.stack_bytes)

    def unchecked(self, routine: str) -> int:
        """From the routine's entry down to the next check at run time."""
        return self._needs[routine].bytes

    def is_bounded(self, routine: str) -> bool:
        return self._needs[routine].is_bounded

    def of_call(self, callee: _Callee) -> StackNeed:
        if isinstance(callee, FunctionType):
            if callee not in self._needs:
                self._needs[callee] = _deepest(map(self.of_call, self._calls.successors(callee)))
            return self._needs[callee]
        if callee in TRAP_ROUTINES:
            return StackNeed(RETURN_ADDRESS_SIZE)
        if callee in KERNEL_ENTRIES:
            return StackNeed(abi.ENTRY_STACK)
        if foreign := split_foreign(callee):
            return self._links.neighbours[foreign[0]].stack[foreign[1]]
        if self._routines[callee].checks_stack:
            return _UP_TO_A_CHECK
        return StackNeed(RETURN_ADDRESS_SIZE + self.unchecked(callee), self.is_bounded(callee))

    def unchecked_apart(self, routine: str) -> dict[str, int]:
        """The bytes in use at each call of another extension, whose need an upgrade may change."""
        return self._parts[routine]

    def call_apart(self, callee: _Callee) -> dict[str, int]:
        if isinstance(callee, FunctionType):
            if callee not in self._parts:
                self._parts[callee] = _merged(map(self.call_apart, self._calls.successors(callee)))
            return self._parts[callee]
        if callee in self._routines and not self._routines[callee].checks_stack:
            return _merged([self._parts[callee]], RETURN_ADDRESS_SIZE)
        return {callee: 0} if split_foreign(callee) else {OWN: self.of_call(callee).bytes}


def _merged(depths: Iterable[dict[str, int]], above: int = 0) -> dict[str, int]:
    merged = {OWN: above}
    for depth in depths:
        merged |= {way: max(merged.get(way, 0), above + size) for way, size in depth.items()}
    return merged


def _deepest(needs: Iterable[StackNeed]) -> StackNeed:
    listed = [StackNeed(0), *needs]
    return StackNeed(max(need.bytes for need in listed), all(need.is_bounded for need in listed))


def _call_graph(verified: VerifiedModule, addresses_taken: set[str], links: Links) -> nx.DiGraph:
    graph = nx.DiGraph()
    for name, function in verified.functions.items():
        graph.add_node(name)
        if name in addresses_taken:
            graph.add_edge(function.scope.function.type, name)
        for site in function.sites:
            if isinstance(invoke := site.statement, Invoke) and invoke.is_call:
                callee = _own_callee(invoke, function.scope, links)
                if callee:
                    graph.add_edge(name, callee)
    return graph


def _own_callee(invoke: Invoke, scope: Scope, links: Links) -> _Callee | None:
    """None if the call leaves the module, or goes to an entry that checks the stack."""
    if invoke.selector is not None:
        class_ = links.own.member(scope.class_asked(invoke) or "")
        request = Request(links.own.name, class_, invoke.selector)
        route = route_of(links.peers, request, invoke.source)
        is_direct = route.binding is not Binding.VIRTUAL or invoke.method.startswith(SUPER)
        callee = route.callee if is_direct else None
        return callee.name if callee and callee.extension == links.own.name else None
    if isinstance(invoke.receiver, Symbol):
        return None if invoke.receiver.name in scope.symbols.origins else invoke.receiver.name
    type = scope.type_of(invoke.receiver)
    assert isinstance(type, FunctionType)
    return None if type in links.shared_types else type
