"""Proves that relocatable AVR code and bytecode are safe, wherever they are placed. Trusted.

It runs each routine on unknown values, from its contract to its labels and from those on. So each
instruction is read a fixed number of times, and nothing is searched for but a few bounds.
docs/internals/checker.md has the rules.
"""

import contextlib
import heapq
from collections.abc import Callable, Iterable, Mapping

from avr_backend.checker import bytecode, calls
from avr_backend.checker.claims import FENCE, Contract, Routine
from avr_backend.checker.forms import Form, unknown
from avr_backend.checker.grants import Fault, Grants, StackUse, Verdict
from avr_backend.checker.labels import Head, close_loop, join
from avr_backend.checker.native import Native
from avr_backend.checker.program import Program
from avr_backend.checker.regions import ADDRESSES
from avr_backend.checker.state import DeadEndError, Region, Scope, State
from avr_backend.isa.relocatable import (
    CODE,
    MOST_DEPTH,
    RETURN_ADDRESS_SIZE,
    Relocatable,
    stack_depth_symbol,
    stack_floor_symbol,
)
from facade.core.types import Kind

_STEPS_PER_BYTE = 64  # of the code, and of a card's stack, which a routine may clear
_CHANGED_BY_A_CHECK = 0xC000_0003  # r0, r1 and Z


def check(
    code: Relocatable,
    routines: Mapping[str, Routine],
    grants: Grants,
    only: Iterable[str] | None = None,
) -> Verdict:
    """A verdict on `only` some routines is for a generator that is still looking for its claims."""
    checker, stack = _Checker(Program(code, routines), grants), {}
    for name in sorted((grants.offered.keys() | grants.entries.values()) - routines.keys()):
        checker.faults.append(Fault(name, 0, "entry", "is missing"))
    theirs = {CODE, FENCE, *(name for name, symbol in grants.symbols.items() if not symbol.code)}
    if theirs & code.symbols.keys() or any(f.address.symbol == FENCE for f in code.fixups):
        checker.faults.append(Fault("", 0, "symbol", "takes a name that is not its to take"))
    for name in routines if only is None else only:
        stack[name] = checker.routine(name)
    return Verdict(checker.faults, stack)


class _Checker:
    def __init__(self, program: Program, grants: Grants) -> None:
        self._program, self._grants, self._native = program, grants, Native(program)
        stack = grants.kernel.stack
        self._symbols = {CODE: unknown(0, (ADDRESSES - len(program.code)) // 2)}
        self._symbols[FENCE] = unknown(stack.start, stack.stop)
        self._steps = _STEPS_PER_BYTE * (len(program.code) + len(grants.kernel.stack))
        self._entries = {routine: entry for entry, routine in grants.entries.items()}
        self.faults: list[Fault] = []

    def routine(self, name: str) -> StackUse:
        routine, symbols = self._program.routines[name], self._program.symbols
        start = symbols.get(name, -1)
        for contract in self._grants.offered.get(name, ()):
            with contextlib.suppress(DeadEndError):
                _refine(self._start(name, Routine(contract, routine.span), start), routine.contract)
        if entry := self._entries.get(name):
            self._check_stack(name, symbols.get(entry, -1), start, is_fenced=True)
        if routine.body is not None:
            self._check_stack(name, start, routine.body, is_fenced=not self._grants.is_alone)
        scope = Scope(name, routine, self._grants, self._symbols, self.faults)
        scope.use.checks_stack = routine.body is not None
        with contextlib.suppress(DeadEndError):
            state = State(scope, start if routine.body is None else routine.body)
            _lay_out_locals(state)
            calls.enter(state, routine.contract)
            state.forget(_CHANGED_BY_A_CHECK * (routine.body is not None))
            scope.root = state.facts
            self._explore(state)
        return scope.use

    def _start(self, name: str, routine: Routine, offset: int) -> State:
        state = State(Scope(name, routine, self._grants, self._symbols, self.faults), offset)
        calls.enter(state, routine.contract)
        return state

    def _explore(self, first: State) -> None:
        """Takes the labels in the order of their ranks."""
        labels, heads = first.scope.routine.labels, dict[int, Head]()
        arrivals: dict[int, list[State]] = {}
        waiting: list[tuple[int, int]] = []

        def stops(state: State) -> bool:
            if (offset := state.offset) in heads:
                close_loop(heads[offset], state)
            elif offset in labels:
                if not arrivals.setdefault(offset, []):
                    heapq.heappush(waiting, (labels[offset].rank, offset))
                arrivals[offset].append(state)
            return offset in labels

        if not stops(first):
            self._follow(first, stops)
        while waiting:
            _, offset = heapq.heappop(waiting)
            head = None
            with contextlib.suppress(DeadEndError):
                head = heads[offset] = join(labels[offset], arrivals.pop(offset))
            if head:
                self._follow(head.state.copy(), stops)

    def _follow(self, first: State, stops: Callable[[State], bool]) -> None:
        """Each path from there, until it stops."""
        paths, span = [first], first.scope.routine.span
        while paths:
            state = paths.pop()
            with contextlib.suppress(DeadEndError):
                while state is first or not stops(state):
                    first = None  # type: ignore[assignment]
                    self._steps -= 1
                    if self._steps < 0:
                        paths.clear()
                        state.scope.faults.append(
                            Fault(state.scope.name, state.site, "work", "has too many paths")
                        )
                        break
                    state.site = state.offset if state.offset in span else state.site
                    is_native = state.bytecode_frame is None
                    found = (
                        self._native.step(state)
                        if is_native
                        else bytecode.step(self._program, state)
                    )
                    if found is not None:
                        paths += found
                        break

    def _check_stack(self, name: str, start: int, end: int, is_fenced: bool) -> None:
        """Until there is known to be room, only a test may run that changes next to nothing."""
        routine = Routine(Contract((), (), _CHANGED_BY_A_CHECK), self._program.routines[name].span)
        first = self._start(name, routine, start)
        first.scope.may_return = False
        symbol = stack_depth_symbol(name) if is_fenced else stack_floor_symbol(name)
        limit = self._symbols[symbol] = unknown(0, MOST_DEPTH if is_fenced else ADDRESSES - 1)
        room = first.scope.stack_pointer - limit - self._symbols[FENCE] * is_fenced

        def stops(state: State) -> bool:
            if state.offset == end:
                state.require(state.facts.proves(room), "stack", "does not check the stack")
                calls.leave(state, routine.contract)
            return state.offset == end

        self._follow(first, stops)
        use = first.scope.use
        if use.own > RETURN_ADDRESS_SIZE or use.calls or use.is_open:
            self.faults.append(Fault(name, start, "stack", "uses the stack before it checks it"))


def _refine(state: State, contract: Contract) -> None:
    """A caller that keeps to the state's own contract may as well be calling this one."""
    calls.call(state, contract, state.scope.name, above=0)
    calls.leave(state, state.scope.routine.contract)


def _lay_out_locals(state: State) -> None:
    scope, kernel = state.scope, state.grants.kernel
    depth = scope.routine.frame_depth
    for local in sorted(scope.routine.locals, reverse=True):
        layout, bit = state.grants.layouts.get(local.layout), depth - local.depth
        is_sound = (
            layout and bit >= 0 and 0 <= local.size <= local.depth and not scope.local_bits >> bit
        )
        is_sound = is_sound and kernel.frame_spacing <= depth + RETURN_ADDRESS_SIZE
        state.require(
            is_sound and depth < len(kernel.stack), "claim", "has locals outside its frame"
        )
        assert layout is not None
        state.require(
            not (layout.slots and local.size % layout.size), "claim", "has part of a record"
        )
        start = scope.stack_pointer - (local.depth - 1)
        scope.frame.regions.append(
            Region(start, Form(local.size), scope.tag, Kind.RAM, layout, bit=bit)
        )
        scope.frame.offsets.append(1 - local.depth)
        scope.local_bits |= (1 << local.size) - 1 << bit
