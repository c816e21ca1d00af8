"""Which bytes of a function's local objects may be read before they are written.

Those are cleared as it starts. A byte counts as written only after a store of an integer, a fill or
a move that names its object and a constant size, on every path. Any use of an object but those and
a load may read all of it.
"""

from collections.abc import Mapping

from avr_backend.code import Code
from avr_backend.isa.relocatable import Address
from avr_backend.values import FRAME, word
from facade.core.model import Const, Invoke, Label, Symbol, operands_of
from facade.core.scope import Scope
from facade.core.types import Int
from facade.operations.statements import labels_of
from facade.verifier.findings import VerifiedFunction

_LOOP_WORDS = 6
_CYCLES_PER_BYTE = 3


def bytes_to_clear(function: VerifiedFunction, frame: Mapping[str, Address]) -> int:
    """A mask, by offset in the frame."""
    scope = function.scope
    objects = {
        name: (1 << item.size) - 1 << frame[name].offset for name, item in scope.frame.items()
    }
    everything, needed = sum(objects.values()), 0
    for name, item in scope.frame.items():  # a store to such a slot reads it, as a return does
        if any(scope.symbols.is_counted(s.type) for s in scope.symbols.layouts[item.layout].slots):
            needed |= objects[name]
    written, at_labels, passed = 0, dict[str, int](), set[str]()
    for site in function.sites if objects else ():
        statement = site.statement
        if isinstance(statement, Label):
            written = at_labels[statement.name] = written & at_labels.get(
                statement.name, everything
            )
            passed.add(statement.name)
            continue
        writes = 0
        for position, operand in enumerate(operands_of(statement)):
            if isinstance(operand, Symbol) and operand.name in objects:
                span, is_write = -1, False
                if isinstance(statement, Invoke):
                    span, is_write = _access(statement, position, scope)
                reached = span << frame[operand.name].offset & objects[operand.name]
                writes |= reached * is_write
                needed |= reached * (not is_write) & ~written
        written |= writes
        for label in labels_of(statement):
            if label in passed:  # what was taken to be written there, and is not on this edge
                needed |= at_labels[label] & ~written
            else:
                at_labels[label] = written & at_labels.get(label, everything)
        if not site.goes_on:
            written = everything
    return needed


def _access(invoke: Invoke, position: int, scope: Scope) -> tuple[int, bool]:
    """The bytes of that operand which it may read, or else those which it is sure to write."""
    match invoke.method, position, invoke.arguments:
        case "load", 0, (Const(start),) if invoke.target and start >= 0:
            return (1 << scope.variables[invoke.target].size) - 1 << start, False
        case "store", 0, (Const(start), value) if start >= 0:
            if isinstance(type := scope.type_of(value), Int):
                return (1 << type.size) - 1 << start, True
        case "fill" | "move", 0, (_, count):
            return (1 << count.value) - 1 if isinstance(count, Const) else 0, True
    return -1, False


def clear_objects(function: VerifiedFunction, frame: Mapping[str, Address], code: Code) -> None:
    """A few bytes get a store each. Longer runs become one where a second loop would cost more."""
    mask = bytes_to_clear(function, frame)
    offsets = [offset for offset in range(mask.bit_length()) if mask >> offset & 1]
    tradeoff = code.routine.tradeoff
    if len(offsets) <= _LOOP_WORDS:
        for offset in offsets:
            code.store(Address(FRAME, offset), 0, (0,))
        return
    runs = [range(offsets[0], offsets[0] + 1)]
    for offset in offsets[1:]:
        gap = offset - runs[-1].stop
        is_apart = gap > 0 and tradeoff.gain(-_LOOP_WORDS, _CYCLES_PER_BYTE * (gap - 1)) > 0
        runs.append(range(offset if is_apart else runs.pop().start, offset + 1))
    for run in runs:
        code.fill(code.frame_address(run.start), 0, word(len(run)))
