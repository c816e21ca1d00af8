"""The methods whose outcome depends on their operands alone."""

import dataclasses

from facade.core.model import Invoke, Variable
from facade.core.scope import Scope
from facade.core.types import Int
from facade.interpreter.memory import NULL, Fault, Pointer, Value
from facade.operations import INT, INTEGERS, evaluate
from facade.operations.arithmetic import NULL_PAGE
from facade.operations.traps import Check, Trap


def integer(invoke: Invoke, scope: Scope, operands: list[int]) -> int | None:
    row = INTEGERS[invoke.method]
    if Check.INDEX in row.checks and not 0 <= operands[0] < operands[1]:
        is_null = any(address < NULL_PAGE for address in operands[2:])
        raise Fault(Trap.NULL if is_null else Trap.BOUNDS)
    if Check.DIVISOR in row.checks and operands[1] == 0:
        raise Fault(Trap.DIVISION)
    type = scope.type_of(Variable(invoke.target or "") if row.gives is INT else invoke.receiver)
    assert isinstance(type, Int)
    return evaluate(row.name, type, *operands) if row.gives else None


def reference(invoke: Invoke, scope: Scope, pointer: Pointer, arguments: list[Value]) -> Value:
    match invoke.method, arguments:
        case "+", [int(count)]:
            return dataclasses.replace(pointer, offset=Int.I16.wrap(pointer.offset + count))
        case "step", [int(count)]:
            distance = count * scope.layout_of(invoke.receiver).size
            if any(Int.I16.wrap(n) != n for n in (distance, pointer.offset + distance)):
                raise Fault(Trap.BOUNDS)
            return dataclasses.replace(pointer, offset=pointer.offset + distance)
        case "when", [0]:
            return NULL
        case "room", []:
            return Int.I16.wrap(pointer.length - pointer.offset)
        case "load", [int(displacement)]:
            return pointer.load(displacement, scope.variables[invoke.target or ""])
        case "store", [int(displacement), value]:
            type = scope.type_of(invoke.arguments[1])
            assert type is not None
            pointer.store(displacement, type, value)
        case "slice", [int(displacement), int(length)]:
            return Pointer(pointer.memory, pointer.locate(displacement, length), length, 0)
        case "move", [Pointer() as source, int(count)]:
            pointer.locate(0, count)
            pointer.write(0, source.read(0, count))
        case "fill", [int(byte), int(count)]:
            pointer.write(0, bytes([byte]) * count)
    return pointer


def sticky(values: list[int], arguments: list[Value]) -> int:
    index, *written = arguments
    assert isinstance(index, int)
    if index >= len(values):
        raise Fault(Trap.BOUNDS)
    for value in written:
        assert isinstance(value, int)
        values[index] = value
    return values[index]
