"""The reference interpreter: what each verified module means.

It believes no proof and makes every check. It has no pages and no cycles, so its stack and its
time run out at counts of calls and of statements.
"""

import dataclasses
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from facade import limits
from facade.arithmetic import COMPARISONS, evaluate
from facade.errors import Source, require
from facade.memory import COMMAND, NULL, Fault, Memory, Pointer, Value, new_memory
from facade.model import (
    Const,
    Function,
    Invoke,
    Jump,
    JumpIf,
    JumpList,
    Label,
    Object,
    Operand,
    Return,
    Statement,
    Symbol,
    Variable,
)
from facade.scope import Component, Scope
from facade.types import DATA, FunctionType, Int, Kind, RefType, Trap
from facade.verifier.findings import VerifiedModule

_MAX_CALL_DEPTH = 512

Observer = Callable[[Function, Statement, dict[str, Value]], None]


class TrapError(Exception):
    def __init__(self, trap: Trap, source: Source) -> None:
        super().__init__(f"{source}: {trap.value}")
        self.trap = trap
        self.source = source


@dataclass
class _Frame:
    scope: Scope
    variables: dict[str, Value]
    objects: dict[str, Memory]
    next: int = 0


@dataclass
class Interpreter:
    """One extension on a card of its own. `observer` sees the state before each statement.

    `is_determined` falls once a value has come from chance or from where objects lie: a card may
    rightly differ from there on.
    """

    verified: VerifiedModule
    max_statements: int = 20_000_000
    observer: Observer | None = None
    debug_output: bytearray = field(default_factory=bytearray)
    is_determined: bool = field(default=True, init=False)

    def __post_init__(self) -> None:
        module = self.verified.module
        self._labels = {
            function.name: {s.name: i for i, s in enumerate(function.code) if isinstance(s, Label)}
            for function in module.functions
        }
        self._stickies = {sticky.name: list(sticky.values) for sticky in module.stickies}
        self._next_address = 0x100
        self._objects = {item.name: self._allocate(item, 0) for item in module.objects}
        self._frames: list[_Frame] = []
        self._initialise(module.objects)

    def call(self, name: str, arguments: Sequence[int | bytearray] = ()) -> int | bytes | None:
        """Runs one command. A byte array is changed in place, and a reference returns its bytes."""
        function = self.verified.symbols.functions.get(name)
        require(function, None, f"{self.verified.module.name} has no function {name!r}")
        assert function is not None
        _check_arguments(function, arguments)
        values: list[Value] = [
            item if isinstance(item, int) else Memory("", Kind.RAM, COMMAND, 0x6000, item).whole()
            for item in arguments
        ]
        persistent = [item for item in self._objects.values() if item.kind is Kind.PERSISTENT]
        saved = [(bytes(item.data), dict(item.slots)) for item in persistent]
        try:
            result = self._run(function, values)
        except TrapError:
            for item, (data, slots) in zip(persistent, saved, strict=True):
                item.data[:], item.slots = data, slots
            self._initialise([o for o in self.verified.module.objects if o.kind is Kind.RAM])
            raise
        if isinstance(result, Pointer):
            return result.rest()
        return None if isinstance(result, str) else result

    def value_of(self, operand: Operand) -> Value:
        """For an observer: what an operand of the running function stands for."""
        return self._value(operand, self._frames[-1])

    def _allocate(self, item: Object, depth: int) -> Memory:
        memory = new_memory(item, self._next_address, depth)
        self._next_address = 0x100 + (self._next_address + item.size) % 0x5000
        return memory

    def _initialise(self, objects: Sequence[Object]) -> None:
        for item in objects:
            memory = self._objects[item.name]
            memory.data[:] = item.data.ljust(item.size, b"\0")
            memory.slots = {
                link.slot: Pointer(self._objects[link.symbol], link.start, link.length, link.offset)
                if link.symbol in self._objects
                else link.symbol
                for link in item.links
            }

    def _run(self, function: Function, arguments: list[Value]) -> Value:
        self._frames = []
        self._enter(function, arguments)
        for _ in range(self.max_statements):
            frame = self._frames[-1]
            statement = frame.scope.function.code[frame.next]
            frame.next += 1
            if self.observer:
                self.observer(frame.scope.function, statement, frame.variables)
            try:
                result = self._execute(statement, frame)
            except Fault as fault:
                raise TrapError(fault.trap, statement.source) from None
            if not self._frames:
                return result
        raise TrapError(Trap.TIME, statement.source)

    def _enter(self, function: Function, arguments: list[Value]) -> None:
        if len(self._frames) == _MAX_CALL_DEPTH:
            raise Fault(Trap.STACK)
        names = [parameter.name for parameter in function.parameters]
        depth = len(self._frames) + 1
        objects = {item.name: self._allocate(item, depth) for item in function.objects}
        scope = self.verified.functions[function.name].scope
        self._frames.append(_Frame(scope, dict(zip(names, arguments, strict=True)), objects))

    def _execute(self, statement: Statement, frame: _Frame) -> Value:
        labels = self._labels[frame.scope.function.name]
        match statement:
            case Invoke():
                result = self._invoke(statement, frame)
                if statement.target is not None and statement.method != "call":
                    frame.variables[statement.target] = result
            case Jump(label):
                frame.next = labels[label]
            case JumpIf(condition, label) if self._value(condition, frame):
                frame.next = labels[label]
            case JumpList(index, choices):
                choice = self._value(index, frame)
                if isinstance(choice, int) and 0 <= choice < len(choices):
                    frame.next = labels[choices[choice]]
            case Return(value):
                return self._return(None if value is None else self._value(value, frame), frame)
        return None

    def _return(self, result: Value, frame: _Frame) -> Value:
        if isinstance(result, Pointer) and result.memory in frame.objects.values():
            raise Fault(Trap.LIFETIME)
        self._frames.pop()
        if self._frames:
            caller = self._frames[-1]
            call = caller.scope.function.code[caller.next - 1]
            if isinstance(call, Invoke) and call.target is not None:
                caller.variables[call.target] = result
        return result

    def _value(self, operand: Operand, frame: _Frame) -> Value:
        match operand:
            case Variable(name):
                return frame.variables[name]
            case Const(value, type):
                return (
                    value if isinstance(type, Int) else NULL if isinstance(type, RefType) else None
                )
            case Symbol(name):
                memory = frame.objects.get(name) or self._objects.get(name)
                return memory.whole() if memory else name

    def _invoke(self, invoke: Invoke, frame: _Frame) -> Value:
        receiver, *arguments = (self._value(operand, frame) for operand in invoke.operands)
        match frame.scope.component_of(invoke.receiver), receiver:
            case Component.INTEGER, int():
                return _integer(invoke, frame.scope, receiver, arguments)
            case Component.REFERENCE, Pointer():
                if invoke.method == "-" or invoke.method in COMPARISONS:
                    assert isinstance(arguments[0], Pointer)
                    return self._relate(invoke.method, receiver, arguments[0])
                return _reference(invoke, frame.scope, receiver, arguments)
            case Component.STICKY, str():
                return _sticky(self._stickies[receiver], arguments)
            case Component.CARD, _:
                self._card(invoke.method, arguments)
                return None
        return self._code(invoke.method, receiver, arguments)

    def _relate(self, method: str, pointer: Pointer, other: Pointer) -> int:
        """A comparison or a difference of two addresses."""
        if method in ("==", "!=") and pointer.differs_from(other):
            return int(method == "!=")
        pair = pointer.address_pair(other)
        self.is_determined &= pair is not None
        a, b = pair or (pointer.address, other.address)
        return Int.I16.wrap(a - b) if method == "-" else int(COMPARISONS[method](a, b))

    def _code(self, method: str, receiver: Value, arguments: list[Value]) -> Value:
        if method in COMPARISONS:
            return int((receiver == arguments[0]) == (method == "=="))
        if method == "call":
            if not isinstance(receiver, str):
                raise Fault(Trap.NULL)
            self._enter(self.verified.symbols.functions[receiver], arguments)
        return receiver

    def _card(self, method: str, arguments: list[Value]) -> None:
        match method, arguments:
            case "random", [Pointer() as target, int(count)]:
                self.is_determined = False
                target.write(0, secrets.token_bytes(count))
            case "debug", [Pointer() as source, int(count)]:
                self.debug_output += source.read(0, count)
            case _:
                raise Fault(Trap.ASSERTION)


def _check_arguments(function: Function, arguments: Sequence[int | bytearray]) -> None:
    wanted = [parameter.type for parameter in function.parameters]
    fit = len(arguments) == len(wanted) and all(
        isinstance(type, Int) and type.wrap(argument) == argument
        if isinstance(argument, int)
        else type == DATA and len(argument) <= limits.MAX_OBJECT_SIZE
        for argument, type in zip(arguments, wanted, strict=True)
    )
    require(fit, None, f"{function.name} takes ({', '.join(map(str, wanted))})")


def _integer(invoke: Invoke, scope: Scope, a: int, arguments: list[Value]) -> int | None:
    type = scope.type_of(invoke.receiver)
    if invoke.method == "copy":
        target = scope.variables[invoke.target or ""]
        assert isinstance(target, Int)
        return target.wrap(a)
    (b,) = arguments
    assert isinstance(b, int) and isinstance(type, Int)
    if invoke.method == "below":
        if not 0 <= a < b:
            raise Fault(Trap.BOUNDS)
        return None
    try:
        return evaluate(invoke.method, type, a, b)
    except ZeroDivisionError:
        raise Fault(Trap.DIVISION) from None


def _reference(invoke: Invoke, scope: Scope, pointer: Pointer, arguments: list[Value]) -> Value:
    match invoke.method, arguments:
        case "+", [int(count)]:
            return dataclasses.replace(pointer, offset=Int.I16.wrap(pointer.offset + count))
        case "step", [int(count)]:
            distance = count * scope.layout_of(invoke.receiver).size
            if any(Int.I16.wrap(n) != n for n in (distance, pointer.offset + distance)):
                raise Fault(Trap.BOUNDS)
            return dataclasses.replace(pointer, offset=pointer.offset + distance)
        case "room", []:
            return Int.I16.wrap(pointer.length - pointer.offset)
        case "load", [int(displacement)]:
            return pointer.load(displacement, scope.variables[invoke.target or ""])
        case "store", [int(displacement), value]:
            type = scope.type_of(invoke.arguments[1])
            assert isinstance(type, Int | RefType | FunctionType)
            pointer.store(displacement, type, value)
        case "slice", [int(displacement), int(length)]:
            return Pointer(pointer.memory, pointer.locate(displacement, length), length, 0)
        case "move", [Pointer() as source, int(count)]:
            pointer.locate(0, count)
            pointer.write(0, source.read(0, count))
        case "fill", [int(byte), int(count)]:
            pointer.write(0, bytes([byte]) * count)
    return pointer


def _sticky(values: list[int], arguments: list[Value]) -> int:
    index, *written = arguments
    assert isinstance(index, int)
    if index >= len(values):
        raise Fault(Trap.BOUNDS)
    for value in written:
        assert isinstance(value, int)
        values[index] = value
    return values[index]
