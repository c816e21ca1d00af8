"""Which memories each variable and each slot may point into, wherever in the code it is."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from facade.core.model import (
    Const,
    Invoke,
    Module,
    Operand,
    Return,
    Role,
    Statement,
    Symbol,
    Variable,
)
from facade.core.proof import Claim, Known
from facade.core.scope import Scope, Symbols
from facade.core.types import Kind, Layout, RefType, Type
from facade.linking.interface import reachable_types
from facade.operations import DERIVING
from facade.tools.control import with_unseen_callers

# A function's variable or its result, a layout's slot, or a kind as a source of itself.
_Cell = tuple[str, str | None] | tuple[str, int] | Kind
_Flow = tuple[_Cell, _Cell]


class Kinds:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._symbols = Symbols(module)
        self._found: defaultdict[_Cell, Kind] = defaultdict(lambda: Kind.NONE)
        onward: defaultdict[_Cell, list[_Cell]] = defaultdict(list)
        for source, target in self._flows():
            onward[source].append(target)
        reached: list[tuple[_Cell, Kind]] = [(k, k) for k in onward if isinstance(k, Kind)]
        while reached:
            cell, kinds = reached.pop()
            if kinds not in self._found[cell]:
                self._found[cell] |= kinds
                reached += [(target, kinds) for target in onward[cell]]

    def layouts(self) -> tuple[Layout, ...]:
        """The module's, with each slot narrowed to what is put in it."""
        narrowed = []
        for layout in self._module.layouts:
            slots = tuple(
                replace(slot, kinds=slot.kinds & self._found[layout.name, slot.offset])
                if isinstance(slot.type, RefType)
                else slot
                for slot in layout.slots
            )
            narrowed.append(replace(layout, slots=slots))
        return tuple(narrowed)

    def of_variable(self, function: str, name: str) -> Kind:
        return self._found[function, name]

    def of_parameters(self, name: str) -> Claim:
        parameters = self._symbols.functions[name].parameters
        references = [item.name for item in parameters if isinstance(item.type, RefType)]
        return Claim(tuple(Known(item, self._found[name, item]) for item in references))

    def _open_types(self) -> Iterator[Type]:
        """Those that other code fills too: another extension, or another version of this one."""
        module = self._module
        yield from (f.type for f in self._symbols.functions.values() if f.role.is_bindable)
        yield from (RefType(item.layout) for item in module.objects if Kind.PERSISTENT in item.kind)
        yield from (
            RefType(item.layout) for item in module.classes if Kind.PERSISTENT in item.kinds
        )

    def _flows(self) -> Iterator[_Flow]:
        for shared in reachable_types(self._open_types(), self._symbols):
            if isinstance(shared, RefType):
                slots = self._symbols.layouts[shared.layout].slots
                yield from ((slot.kinds, (shared.layout, slot.offset)) for slot in slots)
        open_to_all = with_unseen_callers(self._module)
        for item in self._module.objects:
            layout = self._symbols.layouts[item.layout]
            types = {slot.offset: slot.type for slot in layout.slots}
            for link in item.links:
                type = types[link.slot % layout.size]
                if isinstance(type, RefType):
                    target = self._symbols.objects[link.symbol]
                    yield target.kind, (layout.name, link.slot % layout.size)
                    yield from self._shared_slots(target.layout, link.start, link.length, type)
        for function in self._module.functions:
            if function.name in open_to_all:
                outside = Kind.ANY
            else:
                outside = Kind.NONE if function.role is Role.PRIVATE else Kind.RAM
            yield from ((outside, (function.name, item.name)) for item in function.parameters)
            scope = self._symbols.scope(function)
            for statement in function.code:
                yield from self._flows_of(statement, scope)

    def _flows_of(self, statement: Statement, scope: Scope) -> Iterator[_Flow]:
        name = scope.function.name

        def cell(operand: Operand) -> _Cell:
            item = scope.object(operand.name) if isinstance(operand, Symbol) else None
            if isinstance(operand, Variable):
                return name, operand.name
            return item.kind if item else Kind.NONE

        match statement:
            case Return(value) if value is not None:
                yield cell(value), (name, None)
            case Invoke(target, Symbol(callee), "call", arguments) if (
                callee not in self._symbols.origins
            ):
                parameters = self._symbols.functions[callee].parameters
                for parameter, argument in zip(parameters, arguments, strict=True):
                    yield cell(argument), (callee, parameter.name)
                yield (callee, None), (name, target or "")
            case Invoke(str(target), is_call=True):
                yield Kind.ANY, (name, target)
            case Invoke(str(target), receiver, "fields"):
                yield scope.class_of(receiver).kinds, (name, target)
            case Invoke(str(target), receiver, "load", (Const(start),)):
                yield (scope.layout_of(receiver).name, start), (name, target)
            case Invoke(_, receiver, "store", (Const(start), value)):
                yield cell(value), (scope.layout_of(receiver).name, start)
            case Invoke(str(target), receiver, method, arguments) if method in DERIVING:
                yield cell(receiver), (name, target)
                match arguments, scope.variables[target]:
                    case (Const(start), Const(length)), RefType() as type:
                        outer = scope.layout_of(receiver).name
                        yield from self._shared_slots(outer, start, length, type)

    def _shared_slots(self, outer: str, start: int, length: int, part: RefType) -> Iterator[_Flow]:
        """A member's slots are also slots of the record around it."""
        whole, inner = self._symbols.layouts[outer], self._symbols.layouts[part.layout]
        start %= whole.size
        for slot in whole.slots_between(start, start + length) if whole is not inner else ():
            twins = (outer, start + slot.offset), (inner.name, slot.offset % inner.size)
            yield twins
            yield twins[1], twins[0]
