"""What the emitter says of its routines. The checker takes it as hints."""

import itertools
from collections.abc import Iterable, Iterator, Mapping

from avr_backend.check.terms import Depth, Need, Outline, Patching, Relocation, Signature
from avr_backend.compiled import CompiledRoutine
from avr_backend.emit.assembler import Line
from avr_backend.isa.relocatable import FixupForm, stack_depth_symbol
from avr_backend.machine import JumpTable, Mark
from avr_backend.registers import Convention, OnStack, mask
from camille.generator.extension import Extension, calls_are_bounded, unbounded_routines
from camille.generator.traps import KIND, TRAP_ROUTINES
from camille.linker.record import Linkage
from camille.linker.stack import Stack
from camille.linker.storage import CONSTANTS
from camille.linker.symbols import entry_of


def outlines_of(extension: Extension, lines: list[Line]) -> list[Outline]:
    """The routines lie first, then the trap routines that they call, and then the tables."""
    if not extension.routines:
        return []
    origin, offset_of = lines[0].address, extension.assembly.offset_of
    routines = list(extension.routines.values())
    called = {callee for routine in routines for callee in routine.callees}
    traps = {name: origin + offset_of(name) for name in TRAP_ROUTINES if name in called}
    marks = (next(item for item in r.items if isinstance(item, Mark)) for r in routines)
    starts = [origin + offset_of(mark.target) for mark in marks]
    last = min(traps.values(), default=None) or _end_of(routines[-1], extension, lines)
    spans = itertools.starmap(range, itertools.pairwise([*starts, last]))
    return [
        *_routines(extension, origin, zip(routines, spans, strict=True)),
        *itertools.starmap(_trap_routine, traps.items()),
    ]


def _trap_routine(name: str, start: int) -> Outline:
    routine = TRAP_ROUTINES[name]
    signature = Signature(mask([0] * routine.may_be_null), 0, mask([KIND]), returns=False)
    return Outline(name, range(start, start + routine.size), start, signature, Need(0))


def _end_of(last: CompiledRoutine, extension: Extension, lines: list[Line]) -> int:
    origin, assembly = lines[0].address, extension.assembly
    if last.bytecode:
        return origin + assembly.offset_of(last.bytecode[1])
    return origin + assembly.size


def _routines(
    extension: Extension, origin: int, placed: Iterable[tuple[CompiledRoutine, range]]
) -> Iterator[Outline]:
    offset_of, stack = extension.assembly.offset_of, Stack(extension.stack_uses)
    entries = set(extension.entries())
    offers = {function.name for function in extension.links.interface.functions}
    neighbours, unbounded = extension.links.neighbours, unbounded_routines(stack)
    for routine, span in placed:
        name = routine.name
        is_bounded = name not in unbounded and calls_are_bounded(stack.depths[name], neighbours)
        bytecode_at = origin + offset_of(routine.bytecode[0]) if routine.bytecode else span.stop
        yield Outline(
            name,
            span,
            start=origin + offset_of(name),
            signature=_signature(routine.convention),
            need=Need(neighbours.stack_bytes(stack.depths[name]), is_bounded),
            offered=Need(neighbours.stack_bytes(stack.of_call(name)), is_bounded)
            if name in offers
            else None,
            checked_entry=origin + offset_of(entry_of(name)) if entry_of(name) in entries else None,
            table_sizes=tuple(len(i.targets) for i in routine.items if isinstance(i, JumpTable)),
            bytecode_size=span.stop - bytecode_at,
        )


def patching_of(
    extension: Extension, linkage: Linkage | None, symbols: Mapping[str, int]
) -> Patching:
    if linkage is None:
        return Patching()
    checks = ((name, linkage.checks.get(stack_depth_symbol(name))) for name in extension.routines)
    return Patching(
        {
            symbols[CONSTANTS] + fixup.offset: Relocation(
                symbols[fixup.address.symbol], fixup.address.offset, fixup.form is FixupForm.WORD
            )
            for fixup in linkage.relocations
        },
        calls={name: Depth(depth.own, depth.calls) for name, (depth, _) in linkage.needs.items()},
        starts={name: Depth(depth.own, depth.calls) for name, depth in linkage.starts.items()},
        checks={name: Depth(depth.own, depth.calls) for name, depth in checks if depth},
    )


def _signature(convention: Convention) -> Signature:
    return Signature(
        mask(place for place in convention.arguments if isinstance(place, int)),
        mask(convention.results),
        convention.changes,
        sum(isinstance(place, OnStack) for place in convention.arguments),
    )
