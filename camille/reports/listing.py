"""Linked code as a person reads it: its instructions and its checks."""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from avr_backend.emit.assembler import DataLine, Line
from avr_backend.isa.counting import HOLD
from avr_backend.machine import Mark
from camille.binding.proofs import Proofs
from camille.generator.extension import Extension
from camille.generator.traps import TRAP_ROUTINES
from camille.linker.symbols import entry_of
from facade.core.errors import Source
from facade.operations.traps import Check
from firmware import abi, encoding
from firmware.abi import bytecode

_KERNEL_ENTRIES = {entry.address: f"kernel {entry.name.lower()}" for entry in abi.Entry}
_NOT_BOUNDS = {Check.DIVISOR: "divisor", Check.LIFETIME: "lifetime", Check.NULL: "null"}


@dataclass(frozen=True)
class Instruction:
    address: int
    size: int
    text: str
    function: str  # the routine that holds it: inlined code belongs to its caller
    source: Source | None
    is_check: bool
    cycles: int  # spent on it in a profile


@dataclass(frozen=True)
class RunTimeCheck:
    """What one function still tests at one source line."""

    function: str
    source: Source | None
    kinds: tuple[str, ...]
    code_bytes: int
    cycles: int


def list_code(
    extension: Extension, lines: Sequence[Line], cycles: Mapping[int, int]
) -> list[Instruction]:
    """`lines` are the extension's, as linked. `cycles` is by address."""
    if not lines:
        return []
    first, offset_of = lines[0].address, extension.assembly.offset_of
    called = {callee for routine in extension.routines.values() for callee in routine.callees}
    symbols = [*extension.routines, *(TRAP_ROUTINES.keys() & called), *extension.entries()]
    names = {first + extension.checked.code.symbols[name]: name for name in symbols}
    owners = dict(names)
    interpreted: set[int] = set()
    for routine in extension.routines.values():
        marks = [offset_of(item.target) for item in routine.items if isinstance(item, Mark)]
        owners |= {first + offset: routine.name for offset in marks if offset < marks[-1]}
        if routine.bytecode:
            interpreted.update(range(*(first + offset_of(mark) for mark in routine.bytecode)))
    starts, names = sorted(owners), names | _KERNEL_ENTRIES

    def instruction(line: Line) -> Instruction:
        text, index = _text(line, names), bisect.bisect_right(starts, line.address) - 1
        if isinstance(line, DataLine) and line.address not in interpreted:
            index = min(index + 1, len(starts) - 1)  # what describes a table lies before it
        elif isinstance(line, DataLine) and not line.text:
            text = _bytecode_text(line, names)
        return Instruction(
            line.address,
            len(line.encode()),
            text,
            owners[starts[index]],
            line.origin.source,
            line.origin.is_check,
            cycles.get(line.address, 0),
        )

    return list(map(instruction, lines))


def _bytecode_text(line: Line, symbols: Mapping[int, str]) -> str:
    decoded = bytecode.decode(line.encode(), line.address)
    if decoded.name == "call" and isinstance(decoded.operand, int):
        return f"call {symbols.get(2 * decoded.operand, decoded.operand)}, {decoded.fields[0]}"
    return encoding.text_of(decoded)


def _text(line: Line, symbols: Mapping[int, str]) -> str:
    """A jump shows where it leads, by name where there is one."""
    if line.name in ("jmp", "call"):
        target = 2 * line.operands[0]
    elif line.name in ("rjmp", "rcall") or (line.name.startswith("br") and line.operands):
        target = line.address + 2 + 2 * line.operands[-1]
    else:
        return str(line)
    return f"{line.name} {symbols.get(target, f'{target:04X}')}"


def _kinds_of_checks(extension: Extension) -> defaultdict[tuple[str, Source | None], set[str]]:
    """By routine and line. A function has those of the bodies that are inline in it."""
    kinds: defaultdict[tuple[str, Source | None], set[str]] = defaultdict(set)
    entries = set(extension.entries())
    for name, function in extension.verified.functions.items():
        calls = extension.calls[name]
        bodies = [
            function,
            *(Proofs.of(extension.links).body(call.body) for call in calls if call.body),
        ]
        for site in (site for body in bodies for site in body.sites):
            found = {_NOT_BOUNDS.get(check, "bounds") for check in site.checks}
            kinds[name, site.statement.source] |= found
        for call in calls:
            if call.guards:
                kinds[name, call.source].add("guard")
        if entry_of(name) in entries:
            kinds[name, function.scope.function.source].add("stack")
    kinds[HOLD, None].add("count")
    return kinds


def list_checks(extension: Extension, code: Iterable[Instruction]) -> list[RunTimeCheck]:
    kinds = _kinds_of_checks(extension)
    groups: defaultdict[tuple[str, Source | None], list[Instruction]] = defaultdict(list)
    for instruction in code:
        if instruction.is_check:
            place = instruction.function, instruction.source
            is_first = all(function != instruction.function for function, _ in groups)
            if is_first and extension.routines[instruction.function].checks_stack:
                kinds[place].add("stack")
            groups[place].append(instruction)
    return [
        RunTimeCheck(
            function,
            source,
            tuple(sorted(kinds[function, source])),
            sum(instruction.size for instruction in group),
            sum(instruction.cycles for instruction in group),
        )
        for (function, source), group in groups.items()
    ]
