"""Replaces each pointer to code by the number of its function, and each call of one by a choice
among direct calls. The targets are then functions like any other: they get preconditions and a
convention of their own, and can be inlined.

This is done type by type, for the types of which the module sees every value.
"""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from facade.core.model import (
    CARD,
    Const,
    Declaration,
    Function,
    Invoke,
    JumpList,
    Module,
    Object,
    Operand,
    Role,
    Statement,
    Symbol,
    Variable,
)
from facade.core.scope import Scope, Symbols
from facade.core.types import BYTES, DATA, Does, FunctionType, Int, Kind, RefType, Type
from facade.linking.interface import reachable_types
from facade.tools.body import Body, at, with_operands
from facade.tools.points_to import PointsTo

_NUMBER = Int.U8  # null is 0
_FEWEST_LISTED = 7  # targets, for a jump table to beat comparisons
_SPARE_CALLS = 16  # that the choices of a type may have, beyond two for each of its functions

_Site = tuple[str, Operand]  # a function, and the pointer that it calls


def devirtualise(module: Module, copied: Collection[str]) -> Module:
    """Other extensions get a copy of the `copied` functions, which therefore stay as they are."""
    symbols, taken = Symbols(module), module.addresses_taken()
    sites: defaultdict[Type, list[_Site]] = defaultdict(list)
    for scope in map(symbols.scope, module.functions):
        for call in filter(_is_indirect_call, scope.function.code):
            assert isinstance(call, Invoke)
            sites[_type_of(scope, call.receiver)].append((scope.function.name, call.receiver))
    members: defaultdict[Type, list[str]] = defaultdict(list)
    for function in module.functions:
        if function.name in taken:
            members[function.type].append(function.name)
    points_to = functools.cache(lambda: PointsTo(module))

    def targets_of(site: _Site, type: Type) -> list[str]:
        if len(sites[type]) == 1 or len(members[type]) == 1:
            return members[type]
        found = {target.name for target in points_to().targets(*site)}
        return [name for name in members[type] if name in found]

    kept, types = list(_fixed_types(module, copied)), {*sites, *members}
    types -= reachable_types(kept, symbols)
    targets = {site: targets_of(site, type) for type in types for site in sites[type]}
    for type in types:
        calls = sum(len(targets[site]) - 1 for site in sites[type])
        is_limited = isinstance(type, FunctionType) and type.does is not Does.ALL
        count = len(members[type])
        if is_limited or calls > 2 * count + _SPARE_CALLS or count > _NUMBER.range.high:
            kept.append(type)
    types -= reachable_types(kept, symbols)
    numbers = {name: number for type in types for number, name in enumerate(members[type], 1)}
    return _Rewriter(module, types, numbers, targets).run() if types else module


def _is_indirect_call(statement: Statement) -> bool:
    match statement:
        case Invoke(_, Variable() | Const(), "call"):
            return True
    return False


def _type_of(scope: Scope, operand: Operand) -> Type:
    type = scope.type_of(operand)
    assert type is not None
    return type


def _fixed_types(module: Module, copied: Collection[str]) -> Iterator[Type]:
    """Those that another extension or a later version sees, and those that a function with declared
    effects holds: its call of a pointer is an effect."""
    for function in module.declared_functions():
        if function.role is not Role.PRIVATE or function.name in module.guards():
            yield from filter(None, (*function.type.parameters, function.result))
        if function.name in copied or function.does is not Does.ALL:
            yield from function.variable_types().values()
    yield from (RefType(item.layout) for item in module.objects if item.kind is Kind.PERSISTENT)
    yield from (RefType(item.layout) for item in module.classes)


class _Rewriter:
    def __init__(
        self,
        module: Module,
        types: set[Type],
        numbers: dict[str, int],
        targets: dict[_Site, list[str]],
    ) -> None:
        self._module, self._symbols = module, Symbols(module)
        self._types, self._numbers, self._targets = types, numbers, targets
        self._flattened = {
            layout.name
            for layout in module.layouts
            if all(slot.type in types for slot in layout.slots)
        }

    def run(self) -> Module:
        module, layouts = self._module, []
        for layout in module.layouts:
            slots = (slot for slot in layout.slots if slot.type not in self._types)
            retyped = tuple(replace(slot, type=self._type(slot.type)) for slot in slots)
            layouts += [replace(layout, slots=retyped)] if retyped else []
        return replace(
            module,
            layouts=tuple(layouts),
            objects=tuple(map(self._object, module.objects)),
            functions=tuple(map(self._function, module.functions)),
        )

    def _type(self, type: Type) -> Type:
        if isinstance(type, FunctionType) and type not in self._types:
            parameters = tuple(map(self._type, type.parameters))
            result = type.result and self._type(type.result)
            return replace(type, parameters=parameters, result=result)
        if isinstance(type, RefType) and type.layout in self._flattened:
            return DATA
        return _NUMBER if type in self._types else type

    def _object(self, item: Object) -> Object:
        data = bytearray(item.data)
        for link in (link for link in item.links if link.symbol in self._numbers):
            data = data.ljust(link.slot + 1, b"\0")
            data[link.slot] = self._numbers[link.symbol]
        links = tuple(link for link in item.links if link.symbol not in self._numbers)
        layout = BYTES if item.layout in self._flattened else item.layout
        return replace(item, layout=layout, data=bytes(data), links=links)

    def _operand(self, operand: Operand) -> Operand:
        if isinstance(operand, Symbol) and operand.name in self._numbers:
            return Const(self._numbers[operand.name], _NUMBER)
        if isinstance(operand, Const):
            return Const(operand.value, self._type(operand.type))
        return operand

    def _function(self, function: Function) -> Function:
        scope, body = self._symbols.scope(function), Body(function.source, "devirtualising")
        for statement in function.code:
            body.source = statement.source
            self._statement(body, scope, statement)
        variables = {item.name: self._type(item.type) for item in function.variables}
        return replace(
            function,
            parameters=tuple(replace(p, type=self._type(p.type)) for p in function.parameters),
            result=function.result and self._type(function.result),
            variables=tuple(Declaration(*pair) for pair in (variables | body.variables).items()),
            objects=tuple(map(self._object, function.objects)),
            code=tuple(body.code),
        )

    def _statement(self, body: Body, scope: Scope, old: Statement) -> None:
        new = with_operands(old, self._operand)
        match old, new:
            case Invoke(_, Symbol() as callee, "call"), Invoke():
                body.code.append(replace(new, receiver=callee))
            case Invoke(_, pointer, "call"), Invoke() if scope.type_of(pointer) in self._types:
                self._choose(body, new, self._targets[scope.function.name, pointer])
            case Invoke(_, pointer, "step", (count,)), Invoke() if (
                layout := scope.layout_of(pointer)
            ).name in self._flattened:
                # The front end has checked that the distance fits. The step checks the offset.
                distance = body.invoke(Int.I16, count, "*", at(layout.size))
                body.code.append(replace(new, arguments=(distance,)))
            case _:
                body.code.append(new)

    def _choose(self, body: Body, call: Invoke, targets: list[str]) -> None:
        """The last target is what remains once the others and null are ruled out."""
        labels = {self._numbers[name]: body.new_label() for name in targets}
        other, done = body.new_label(), body.new_label()
        *tested, last = labels.values() or [other]
        if len(targets) >= _FEWEST_LISTED:
            listed = (labels.get(number, other) for number in range(max(labels) + 1))
            body.code.append(JumpList(call.receiver, tuple(listed), body.source))
        else:
            for number, label in zip(labels, tested, strict=False):
                body.jump_when(call.receiver, "==", Const(number, _NUMBER), label)
        body.label(other)
        is_present = body.invoke(Int.U8, call.receiver, "!=", Const(0, _NUMBER))
        body.perform(CARD, "nonnull", is_present if targets else Const(0, Int.U8))
        body.jump(last)
        for name, label in zip(targets, labels.values(), strict=True):
            body.label(label)
            body.code.append(replace(call, receiver=Symbol(name)))
            body.jump(done)
        body.label(done)
