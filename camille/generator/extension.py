"""Binds a whole module: callees before their callers, so that each call knows what it changes."""

import contextlib
import dataclasses
import gc
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from avr_backend import registers
from avr_backend.budget import Budget
from avr_backend.bytecode.code_v import CodeV
from avr_backend.code import Code
from avr_backend.code_n import CodeN
from avr_backend.compiled import CompiledRoutine
from avr_backend.emit.assembler import Assembly
from avr_backend.emit.ordering import order_routines
from avr_backend.emit.outlining import outline
from avr_backend.isa.relocatable import RETURN_ADDRESS_SIZE, Address
from avr_backend.machine import Mark
from avr_backend.registers import Convention
from avr_backend.routine import Linkage, Routine, StackCheck
from avr_backend.values import Word
from camille.binding.context import BoundCall, Caller, CompileContext
from camille.binding.values import Value
from camille.components import factory_for
from camille.components.invocations import standard_convention
from camille.components.system import SystemComponent, blaming_components
from camille.generator.estimates import estimate
from camille.generator.function import bind_function, bind_inline
from camille.generator.traps import TRAP_ROUTINES
from camille.linker.links import Links, Neighbour, StackNeed
from camille.linker.stack import StackDepths
from camille.linker.storage import Storage, frame_addresses, frame_size
from camille.linker.symbols import counts_of, entry_of, split_foreign, table_of
from camille.linker.tables import slot_numbers, table_for
from facade.core import limits
from facade.core.errors import Source, require, require_at_most
from facade.core.model import Function, Module, Role
from facade.core.scope import Scope
from facade.linking.peers import Member, Peer
from facade.security import CertifiedModule, verify
from facade.verifier.declarations import count_instructions, count_obligations
from facade.verifier.findings import RefFacts, VerifiedFunction
from firmware import abi
from firmware.abi import bytecode as bytecode_format

_MOST_NESTED = 32
_MOST_CLAIMED_BYTES = 60_000  # that jumps copy to labels; the file system has a tenth of that
_MOST_HELPER_CALLS = abi.ROM_START // 2  # each takes a word of flash at least


@dataclass(frozen=True)
class Extension:
    """Native code that has yet to be given its addresses."""

    verified: CertifiedModule
    links: Links
    routines: dict[str, CompiledRoutine]
    assembly: Assembly
    stack: StackDepths
    calls: dict[str, list[BoundCall]]  # of each function, with those of the bodies inline in it

    @property
    def module(self) -> Module:
        return self.verified.module

    @property
    def storage(self) -> Storage:
        return self.links.storage

    def as_neighbour(self) -> Neighbour:
        """What later extensions are bound against."""
        interface = self.links.interface
        stack: dict[str, StackNeed] = {
            f.name: self.stack.of_call(f.name) for f in interface.functions
        }
        return Neighbour(Peer(interface, self.links.own.standing), stack)

    def entries(self) -> list[str]:
        """The symbols in its code that are not routines: checked entries, and tables."""
        checked = _with_entries(self.module, self.links)
        return [*map(entry_of, checked), *(table_of(item.name) for item in self.module.instances)]

    def offers(self) -> dict[str, Address | int]:
        """The symbols that others may name, each as a place in a section or in the code."""
        interface, addresses = self.links.interface, self.storage.addresses
        code = [*(function.name for function in interface.functions), *self.entries()]
        data = [item.name for item in interface.objects] + [s.name for s in interface.stickies]
        data += [name for i in interface.instances for name in (i.name, counts_of(i.name))]
        offers: dict[str, Address | int] = {symbol: Address(symbol) for symbol in code}
        offers |= {name: addresses[name] for name in data if name in addresses}
        for item in interface.classes:
            offers |= slot_numbers(self.links, self.links.own.member(item.name))
        return offers

    def stack_bytes(self, function: str) -> int | None:
        """With its return address and all that it calls. None if a check at run time bounds it."""
        if not self.stack.is_bounded(function):
            return None
        return RETURN_ADDRESS_SIZE + self.stack.unchecked(function)


def bind_module(
    module: Module,
    neighbours: Iterable[Neighbour] = (),
    components: Iterable[SystemComponent] = (),
    bytecode: bool = False,
    ram: abi.Ram = abi.SMALL_RAM,
    statics_at: int = abi.STATICS,
) -> Extension:
    """There is no way to native code but through the verifier."""
    with collector_paused():
        return _ModuleBinder(
            verify(module), neighbours, components, bytecode, ram, statics_at
        ).run()


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Python's cycle collector would scan the growing code again and again, which is not linear."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _ModuleBinder:
    def __init__(
        self,
        verified: CertifiedModule,
        neighbours: Iterable[Neighbour],
        components: Iterable[SystemComponent],
        is_bytecode: bool,
        ram: abi.Ram,
        statics_at: int,
    ) -> None:
        self.verified = verified
        self.is_bytecode = is_bytecode
        self.is_all_native = not (
            is_bytecode or any(f.is_bytecode for f in verified.module.functions)
        )
        self.system = {component.name: component for component in components}
        system = (item.peer for item in self.system.values())
        self.links = Links(verified, neighbours, system, ram, statics_at)
        taken = verified.module.addresses_taken()
        self.standard = taken | {function.name for function in self.links.interface.functions}
        self.keeping = set(self.standard)  # the functions that keep registers for their callers
        self.unsettled: set[str] = set()  # recursive, yet free to choose a convention
        self.entered = set(_with_entries(verified.module, self.links))
        self.stack = StackDepths(verified, taken, self.links)
        self.groups = self.stack.groups()
        self.estimates = estimate(verified, self.groups)
        self.routines: dict[str, CompiledRoutine] = {}
        self.added: list[list[str]] = []  # in groups, callees first
        self.conventions: dict[str, Convention] = {}
        self.calls: dict[str, list[BoundCall]] = {}
        self.budget = Budget(abi.ROM_START)
        self.claimed_bytes = 0
        self.inlined_instructions = self.inlined_obligations = self.helper_calls = 0

    def run(self) -> Extension:
        for names, is_recursive in self.groups:
            functions = [self.verified.functions[name] for name in names]
            if is_recursive:
                if not self.is_all_native or self.standard.intersection(names):
                    self.keeping.update(names)
                elif len(names) == 1 and functions[0].scope.function.role is Role.PRIVATE:
                    self.unsettled.update(names)
                for name, function in zip(names, functions, strict=True):
                    self.conventions[name] = self._agreed_convention(function)
            self._add([self._bind(function, is_recursive) for function in functions])
        self._arrange()
        items = [item for routine in self.routines.values() for item in routine.items]
        called = {callee for routine in self.routines.values() for callee in routine.callees}
        for symbol, trap in TRAP_ROUTINES.items():
            if symbol in called:
                items += [Mark(symbol), *trap.items]
        for instances in self.verified.module.instances:
            items += table_for(instances, self.links)
        assembly = Assembly(items)
        return Extension(self.verified, self.links, self.routines, assembly, self.stack, self.calls)

    def bind(self, context: CompileContext) -> Value:
        return factory_for(context.invoke, context.caller.scope, self.system).bind(context)

    def inline(self, caller: Caller, callee: Member, arguments: list[Word]) -> Word:
        """The body's own invokes are bound with the callee's rights."""
        body, source = self.links.body(callee), caller.code.source
        self._count_inline(body.scope, source)
        require_at_most(len(caller.inside), _MOST_NESTED, "bodies inline in each other", source)
        peer, inside = self.links.peers[callee.extension], (*caller.inside, callee)
        inner = dataclasses.replace(caller, peer=peer, scope=body.scope, frame={}, inside=inside)
        return bind_inline(body, inner, arguments)

    def helper(self, name: str, compile: Callable[[], CompiledRoutine]) -> Convention:
        """One instruction can make many calls, so they are refused before they are compiled."""
        self.helper_calls += 1
        require_at_most(self.helper_calls, _MOST_HELPER_CALLS, "calls of helpers", None)
        if name not in self.routines:
            self._add([compile()])
        return self.conventions[name]

    def affords_copies(self, count: int) -> bool:
        is_affordable = self.claimed_bytes + count <= _MOST_CLAIMED_BYTES
        self.claimed_bytes += count * is_affordable
        return is_affordable

    def _count_inline(self, body: Scope, source: Source | None) -> None:
        """All that is inline may take as much work as one more module."""
        self.inlined_instructions += count_instructions(body.function)
        self.inlined_obligations += count_obligations(body.function, body.symbols)
        for count, limit, what in (
            (self.inlined_instructions, limits.MAX_INSTRUCTIONS, "instructions inline"),
            (self.inlined_obligations, limits.MAX_OBLIGATIONS, "things to prove inline"),
        ):
            require_at_most(count, limit, what, source)

    def _agreed_convention(self, verified: VerifiedFunction) -> Convention:
        """For a function that is called before it is bound."""
        function = verified.scope.function
        has_unknown_callers = function.role is not Role.PRIVATE or function.name in self.standard
        passed = None if has_unknown_callers else _passed_bytes(verified)
        convention = standard_convention(function.type, passed)
        if function.name in self.keeping:
            return convention
        return dataclasses.replace(convention, changes=registers.ALL_BUT_ZERO)

    def _bind(self, verified: VerifiedFunction, is_recursive: bool) -> CompiledRoutine:
        function = verified.scope.function
        is_settled = is_recursive and function.name not in self.unsettled
        linkage = Linkage.PRIVATE if function.role is Role.PRIVATE else Linkage.EXPORTED
        routine = Routine(
            function.name,
            Linkage.STANDARD if function.name in self.keeping else linkage,
            tuple(parameter.type.size for parameter in function.parameters),
            function.result.size if function.result else 0,
            object_bytes=frame_size(function, self.links.ram),
            stack_check=self._stack_check() if is_recursive else None,
            source=function.source,
            arguments=self.conventions[function.name].arguments if is_settled else None,
            tradeoff=self.estimates.tradeoffs[function.name],
            chooses_convention=self.is_all_native,
            budget=self.budget,
        )
        ram = self.links.ram.size
        cause = f"{function.name} needs {routine.object_bytes} bytes of stack,"
        cause += f" and the card has {ram} of RAM"
        require(routine.object_bytes <= ram, function.source, cause)
        code, own = self._code_for(function, routine), self.links.own
        calls = self.calls[function.name] = []
        frame, inside = frame_addresses(function), (own.member(function.name),)
        with blaming_components(function.name, calls):
            caller = Caller(self, code, own, verified.scope, frame, inside, calls)
            bind_function(verified, caller, self.estimates.functions[function.name])
            compiled = code.finish()
        if function.name in self.entered:
            return compiled.with_checked_entry(entry_of(function.name), function.source)
        return compiled

    def _stack_check(self) -> StackCheck:
        """Where the stack ends depends on the application, unless that can only be this one."""
        return StackCheck.FENCE if self.links.is_linked else StackCheck.FLOOR

    def _code_for(self, function: Function, routine: Routine) -> Code:
        if self.is_bytecode or function.is_bytecode:
            return CodeV(routine, self, bytecode_format)
        return CodeN(routine, self)

    def _add(self, routines: list[CompiledRoutine]) -> None:
        for routine in routines:
            self.routines[routine.name] = routine
            if routine.name not in self.conventions or routine.name in self.unsettled:
                self.conventions[routine.name] = routine.convention
        self.added.append([routine.name for routine in routines])

    def _arrange(self) -> None:
        """Settles what the routines are and where they lie, and so how deep they take the stack."""
        used = set[str | None](self.verified.functions)  # all calls of a helper may be dead
        for name in reversed(self.routines):
            used.update(self.routines[name].callees if name in used else ())
        kept = [routine for routine in self.routines.values() if routine.name in used]
        ordered = order_routines(kept, TRAP_ROUTINES)
        routines, shared = outline(ordered, lambda symbol: not split_foreign(symbol))
        self.routines = {routine.name: routine for routine in routines}
        self.stack.add(shared, set())
        for names in self.added:
            open_callers = {n for n in names if any(call.is_open for call in self.calls.get(n, ()))}
            self.stack.add([self.routines[name] for name in names if name in used], open_callers)


def _with_entries(module: Module, links: Links) -> list[str]:
    """The functions that a table, or a pointer in another extension, may lead to."""
    pointed = {name for name in module.addresses_taken() if links.pointer_to(name) != name}
    return [f.name for f in module.functions if f.role is Role.METHOD or f.name in pointed]


def _passed_bytes(function: VerifiedFunction) -> list[bool]:
    """Of a reference to a whole known object, the address is enough."""
    passed = []
    for parameter, facts in zip(
        function.scope.function.parameters, function.parameters, strict=True
    ):
        is_known = isinstance(facts, RefFacts) and facts.place and facts.length.constant is not None
        passed += [index < 2 or not is_known for index in range(parameter.type.size)]
    return passed
