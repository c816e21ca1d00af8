"""An extension's bytes, native and bytecode, as graphs of steps with their cycles."""

import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from avr_backend.check.decoding import CALLS, decode
from avr_backend.check.faults import Rule
from avr_backend.check.flow import Block, graph_of
from avr_backend.check.terms import Outline
from avr_backend.machine import Mark, Origin
from avr_backend.routine import Block as EmittedBlock
from camille.checking.outlines import outlines_of
from camille.components.kernel import KERNEL_ENTRIES
from camille.generator.extension import Extension
from camille.generator.traps import TRAP_ROUTINES
from camille.linker.symbols import split_foreign
from camille.timing.costs import UnboundedError
from camille.timing.paths import END
from firmware import abi, timing
from firmware.abi import Entry, bytecode

# No instruction's time depends on an address, so any will do that tell the callees apart.
_ORIGIN = 0x200
_FOREIGN = abi.ROM_START + 2 * _ORIGIN

_ENTRIES = {entry.address: entry for entry in Entry}
_HEADER_SIZE = 2
_CHECKS = ("below", "below_limit")  # a loop may have no other way out
_LEAVING = ("return", "return_wide", "fail", "fail_bounds")
_ALWAYS_JUMPING = ("jump", "jump_far", "switch")
_THROUGH_KERNEL = {"load_any": Entry.LOAD, "store_any": Entry.STORE}


class Call(NamedTuple):
    """Of the kernel, of another extension's symbol, of an address here, or through a pointer."""

    callee: Entry | str | int | None
    origin: Origin


@dataclass
class Step:
    """A block of native code, or one instruction of bytecode."""

    origin: Origin
    onward: dict[int, int]  # the cycles that it takes to go each way, without what it calls
    calls: list[Call] = field(default_factory=list)
    each_byte: int = 0  # more cycles, for an instruction that fills or moves an unknown number
    loops: list[object] = field(default_factory=list)  # whose heads are passed when it is


class Flows:
    def __init__(self, extension: Extension) -> None:
        self._extension = extension
        callees = {callee for routine in extension.routines.values() for callee in routine.callees}
        foreign = sorted(callee for callee in callees if callee and split_foreign(callee))
        self._foreign = {_FOREIGN + 2 * index: name for index, name in enumerate(foreign)}
        symbols = {fixup.address.symbol: 0 for fixup in extension.assembly.fixups()}
        symbols |= KERNEL_ENTRIES | {name: at // 2 for at, name in self._foreign.items()}
        lines = extension.assembly.lines(_ORIGIN, symbols)
        self._lines = {line.address: line for line in lines}
        self._addresses = list(self._lines)
        self._outlines = sorted(outlines_of(extension, lines), key=lambda item: item.span.start)
        traps = (item.start for item in self._outlines if item.name in TRAP_ROUTINES)
        self._dead_ends = {*traps, Entry.TRAP.address, Entry.INTERPRET.address}

    def address_of(self, symbol: str) -> int:
        return _ORIGIN + self._extension.assembly.offset_of(symbol)

    def outline_at(self, address: int) -> Outline | None:
        index = bisect.bisect_right(self._outlines, address, key=lambda item: item.span.start) - 1
        found = self._outlines[index]
        return found if address in found.span else None

    def steps_from(self, start: int) -> dict[int, Step]:
        outline = self.outline_at(start)
        assert outline is not None
        native = range(outline.span.start, outline.bytecode.start)
        code = decode(self._bytes(native), native.start, self._refuse)
        graph = graph_of(code, [start], outline.table_sizes, self._dead_ends, self._refuse)
        steps = {at: self._native(block) for at, block in graph.blocks.items()}
        homes = {i.address: at for at, block in graph.blocks.items() for i in block.instructions}
        if any(outline.bytecode.start + _HEADER_SIZE in step.onward for step in steps.values()):
            interpreted = dict(self._interpreted(outline.bytecode))
            steps, homes = steps | interpreted, homes | {at: at for at in interpreted}
        routine = self._extension.routines.get(outline.name)
        for item in routine.items if routine else ():
            if isinstance(item, Mark) and isinstance(item.target, EmittedBlock):
                at = _ORIGIN + self._extension.assembly.offset_of(item.target)
                if at in homes:
                    steps[homes[at]].loops += item.target.loops
        return steps

    def _refuse(self, rule: Rule, address: int, cause: str) -> None:
        line = self._lines.get(address)
        raise UnboundedError(f"code that {cause}", line.origin.source if line else None)

    def _bytes(self, span: range) -> bytes:
        first, stop = (bisect.bisect_left(self._addresses, at) for at in (span.start, span.stop))
        return b"".join(self._lines[at].encode() for at in self._addresses[first:stop])

    def _callee_at(self, address: int) -> Entry | str | int | None:
        if address in _ENTRIES:
            return _ENTRIES[address]
        return self._foreign.get(address) or (address if self.outline_at(address) else None)

    def _native(self, block: Block) -> Step:
        cycles = sum(instruction.cycles for instruction in block.instructions)
        first, last = block.instructions[0], block.instructions[-1]
        step = Step(self._lines[first.address].origin, {})
        for target, more in block.edges or [(END, 0)]:
            step.onward[target] = max(step.onward.get(target, 0), cycles + more)
        for item in block.instructions:
            if item.name in (*CALLS, "icall") or (item.name == "jmp" and not block.edges):
                callee = None if item.name == "icall" else self._callee_at(item.target)
                step.calls.append(Call(callee, self._lines[item.address].origin))
        if step.calls and step.calls[-1].callee is Entry.INTERPRET:
            step.onward = {last.end + _HEADER_SIZE: cycles}
        return step

    def _interpreted(self, span: range) -> Iterator[tuple[int, Step]]:
        code, waiting, seen = memoryview(self._bytes(span)), [span.start + _HEADER_SIZE], {END}
        while waiting:
            if (at := waiting.pop()) in seen:
                continue
            seen.add(at)
            rest = code[at - span.start :]
            item, origin = bytecode.decode(rest, at), self._lines[at].origin
            following = [] if item.name in _ALWAYS_JUMPING else [at + item.size]
            targets = [END] if item.name in _LEAVING else [*item.targets, *following]
            targets += [END] * (item.name in _CHECKS)
            step = Step(origin, dict.fromkeys(targets, interpreted_cycles(item, rest)))
            if each_byte := timing.EACH_BYTE.get(item.name, 0):
                if isinstance(item.operand, int):
                    step.onward[at + item.size] += each_byte * item.operand
                else:
                    step.each_byte = each_byte
            if item.name in _THROUGH_KERNEL:
                step.calls = [Call(_THROUGH_KERNEL[item.name], origin)] * item.fields[0]
            elif item.name == "call":
                address = 2 * item.operand if isinstance(item.operand, int) else 0
                step.calls = [Call(self._callee_at(address), origin)]
            waiting += targets
            yield at, step


def interpreted_cycles(item: bytecode.Decoded, code: memoryview) -> int:
    if code[0] < bytecode.FIRST_PLAIN:
        return timing.SHORT
    if code[0] < bytecode.FIRST_VALUE:
        decoding = timing.PLAIN
    else:
        decoding = timing.WORD_NUMBER if code[0] >= bytecode.FIRST_WORD else _operand(code[1])
    return decoding + timing.OPERATIONS[item.name]


def _operand(byte: int) -> int:
    forms = (
        (bytecode.FAR_SLOT, timing.FAR_SLOT),
        (bytecode.FRAME_ADDRESS, timing.FRAME_ADDRESS),
        (bytecode.LONG_NUMBER, timing.LONG_NUMBER),
        (bytecode.BYTE_NUMBER, timing.BYTE_NUMBER),
        (bytecode.SMALL_NUMBER, timing.SMALL_NUMBER),
        (0, timing.WIDE_SLOT if byte & 2 else timing.NARROW_SLOT),
    )
    return next(cycles for first, cycles in forms if byte >= first)
