"""Binds a whole module: callees before their callers, so that each call knows what it changes."""

import contextlib
import gc
from collections import ChainMap
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import networkx as nx

from avr_backend.code_n import CodeN
from avr_backend.emit.assembler import Assembly
from avr_backend.emit.frames import RETURN_ADDRESS_SIZE
from avr_backend.emit.machine import Instruction, Item, JumpTo, Mark, trap_symbol
from avr_backend.pipeline import NativeRoutine, compile_routine
from avr_backend.registers import Convention
from avr_backend.routine import Leave, Linkage, Routine
from avr_backend.select.builder import Builder
from avr_backend.values import Word
from camille.binding.context import Caller
from camille.binding.function import bind_function
from camille.binding.storage import Storage, frame_addresses, frame_size
from camille.components.calls import standard_convention
from camille.components.kernel import entry_symbol
from facade.errors import require
from facade.model import Invoke, Module, Role, Symbol
from facade.types import FunctionType, Trap
from facade.verifier import verify
from facade.verifier.findings import RefFacts, VerifiedFunction, VerifiedModule
from firmware import abi

_TRAPS = {trap_symbol(trap): abi.Trap[trap.name] for trap in Trap}


@dataclass(frozen=True)
class Extension:
    """Native code that has yet to be given its addresses."""

    verified: VerifiedModule
    storage: Storage
    routines: dict[str, NativeRoutine]
    assembly: Assembly
    unchecked_stack: dict[str, int]  # from a routine's entry down to the next run-time check
    recursive: frozenset[str]  # the routines that can reach such a check

    @property
    def module(self) -> Module:
        return self.verified.module

    def stack_bytes(self, function: str) -> int | None:
        """With its return address and all that it calls. None if it may recurse."""
        if function in self.recursive:
            return None
        return RETURN_ADDRESS_SIZE + self.unchecked_stack[function]


def bind_module(module: Module) -> Extension:
    """There is no way to native code but through the verifier."""
    with _collector_paused():
        return _ModuleBinder(verify(module)).run()


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Python's cycle collector would scan the growing code again and again, which is not linear."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _ModuleBinder:
    def __init__(self, verified: VerifiedModule) -> None:
        self.verified = verified
        self.storage = Storage.of(verified.module)
        self.taken = verified.module.addresses_taken()
        self.graph = _call_graph(verified, self.taken)
        self.routines: dict[str, NativeRoutine] = {}
        self.conventions: dict[str, Convention] = {}
        self.depths: dict[str | FunctionType, int] = {}
        self.recursive: set[str | FunctionType] = set()

    def run(self) -> Extension:
        cycles = nx.condensation(self.graph)
        order = {node: position for position, node in enumerate(self.graph)}
        for cycle in reversed(list(nx.topological_sort(cycles))):
            self._bind_cycle(sorted(cycles.nodes[cycle]["members"], key=order.__getitem__))
        items = [item for routine in self.routines.values() for item in routine.items]
        called = {callee for routine in self.routines.values() for callee in routine.callees}
        for symbol, trap in _TRAPS.items():
            items += _trap_routine(symbol, trap) if symbol in called else []
        depths = {name: self.depths[name] for name in self.routines}
        recursive = frozenset(name for name in self.routines if name in self.recursive)
        return Extension(
            self.verified, self.storage, self.routines, Assembly(items), depths, recursive
        )

    def helper(
        self, name: str, sizes: tuple[int, ...], body: Callable[[Builder, list[Word]], Word]
    ) -> Convention:
        if name not in self.routines:
            code = CodeN(Routine(name, Linkage.PRIVATE, sizes, 0), self)
            results = body(code, code.parameters)
            code.emit(Leave(results))
            code.routine.result_size = len(results)
            self._add(compile_routine(code.routine))
            self.depths[name] = self._depth(name)
        return self.conventions[name]

    def _bind_cycle(self, members: list[str | FunctionType]) -> None:
        """Functions that may call each other, or more often just one that is in no cycle."""
        is_cycle = len(members) > 1 or self.graph.has_edge(members[0], members[0])
        names = [member for member in members if isinstance(member, str)]
        functions = [self.verified.functions[name] for name in names]
        if is_cycle:
            for name, function in zip(names, functions, strict=True):
                passed = None if self._has_unknown_callers(function) else _passed_bytes(function)
                self.conventions[name] = standard_convention(function.scope.function.type, passed)
        for function in functions:
            self._add(self._bind(function, is_cycle))
        for member in sorted(members, key=lambda member: isinstance(member, str)):
            callees = list(self.graph.successors(member))
            if isinstance(member, str):
                self.depths[member] = self._depth(member)
            else:
                self.depths[member] = max(map(self._depth_of_call, callees), default=0)
            if is_cycle or not self.recursive.isdisjoint(callees):
                self.recursive.add(member)

    def _has_unknown_callers(self, verified: VerifiedFunction) -> bool:
        function = verified.scope.function
        return function.role is not Role.PRIVATE or function.name in self.taken

    def _bind(self, verified: VerifiedFunction, is_recursive: bool) -> NativeRoutine:
        function = verified.scope.function
        linkage = Linkage.PRIVATE if function.role is Role.PRIVATE else Linkage.EXPORTED
        routine = Routine(
            function.name,
            Linkage.STANDARD if is_recursive or function.name in self.taken else linkage,
            tuple(parameter.type.size for parameter in function.parameters),
            function.result.size if function.result else 0,
            object_bytes=frame_size(function),
            checks_stack=is_recursive,
            source=function.source,
            arguments=self.conventions[function.name].arguments if is_recursive else None,
        )
        ram = abi.RAM_END - abi.RAM_START
        cause = f"{function.name} needs {routine.object_bytes} bytes of stack,"
        cause += f" and a card has {ram} of RAM"
        require(routine.object_bytes <= ram, function.source, cause)
        addresses = ChainMap(frame_addresses(function), self.storage.addresses)
        bind_function(
            verified, Caller(CodeN(routine, self), verified.scope, addresses, self.conventions)
        )
        return compile_routine(routine)

    def _add(self, routine: NativeRoutine) -> None:
        self.routines[routine.name] = routine
        self.conventions.setdefault(routine.name, routine.convention)

    def _depth(self, name: str) -> int:
        routine = self.routines[name]
        callees: list[str | FunctionType] = [callee for callee in routine.callees if callee]
        if name in self.graph:
            callees += [c for c in self.graph.successors(name) if isinstance(c, FunctionType)]
        return routine.stack_bytes + max(map(self._depth_of_call, callees), default=0)

    def _depth_of_call(self, callee: str | FunctionType) -> int:
        if isinstance(callee, FunctionType):
            return self.depths[callee]
        if callee in _TRAPS:
            return RETURN_ADDRESS_SIZE
        if callee not in self.routines:
            return abi.ENTRY_STACK
        if self.routines[callee].checks_stack:
            return 2 * RETURN_ADDRESS_SIZE  # its own, and that of its call of the trap
        return RETURN_ADDRESS_SIZE + self.depths[callee]


def _passed_bytes(function: VerifiedFunction) -> list[bool]:
    """Of a reference to a whole known object, the address is enough."""
    passed = []
    for parameter, facts in zip(
        function.scope.function.parameters, function.parameters, strict=True
    ):
        is_known = isinstance(facts, RefFacts) and facts.place and facts.length.constant is not None
        passed += [index < 2 or not is_known for index in range(parameter.type.size)]
    return passed


def _call_graph(verified: VerifiedModule, taken: set[str]) -> nx.DiGraph:
    """A call through a pointer leads to its type, and that to each function that it may be."""
    graph = nx.DiGraph()
    for name, function in verified.functions.items():
        graph.add_node(name)
        if name in taken:
            graph.add_edge(function.scope.function.type, name)
        for site in function.sites:
            match site.statement:
                case Invoke(_, Symbol(callee), "call"):
                    graph.add_edge(name, callee)
                case Invoke(_, receiver, "call"):
                    graph.add_edge(name, function.scope.type_of(receiver))
    return graph


def _trap_routine(symbol: str, trap: abi.Trap) -> list[Item]:
    return [Mark(symbol), Instruction("ldi", (24, int(trap))), JumpTo(entry_symbol(abi.Entry.TRAP))]
