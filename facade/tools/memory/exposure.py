"""Which values and objects become bytes.

The verifier demands one type of all values that meet, so they are unified into classes, as in
Steensgaard's analysis. Two objects of one C type that never meet are in different classes.
"""

import functools
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace

from facade.core.errors import RefusedError, Source
from facade.core.model import (
    Const,
    Invoke,
    Link,
    Module,
    Object,
    Operand,
    Return,
    Role,
    Symbol,
    Variable,
)
from facade.core.scope import Scope, Symbols
from facade.core.types import DATA, FunctionType, Int, Kind, Layout, RefType, Type
from facade.flow.orders import reachable
from facade.operations.arithmetic import COMPARISONS
from facade.tools import casts
from facade.tools.casts import erased
from facade.tools.points_to import Origin, PointsTo

RESULT = -1


@dataclass(eq=False)
class _Class:
    type: RefType | FunctionType
    # The class of each slot by its offset, or of each parameter by its index, once it is met.
    parts: dict[int, "_Class"] = field(default_factory=dict)
    # Those of the records that it is a member of, and of its members. All are exposed or none.
    overlapping: list["_Class"] = field(default_factory=list)
    merged_into: "_Class | None" = None

    @property
    def root(self) -> "_Class":
        found = self
        while found.merged_into:
            found = found.merged_into
        if found is not self:
            self.merged_into = found
        return found


# A slot of a class of records by its offset, or a parameter of a class of functions by its index.
Place = tuple[_Class, int]


class Exposure:
    """References to bytes, and integers, have no class."""

    def __init__(
        self,
        module: Module,
        points_to: PointsTo | None = None,
        outliving: Iterable[tuple[str, Invoke]] = (),
    ) -> None:
        self.module, self.symbols = module, Symbols(module)
        self.scopes = {item.name: self.symbols.scope(item) for item in module.functions}
        self.invokes = [  # all that concern more than integers
            (scope, item)
            for scope in self.scopes.values()
            for item in scope.function.code
            if isinstance(item, Invoke) and not casts.is_arithmetic(item, scope)
        ]
        self.short: set[Place] = set()  # each holds a short pointer, which is an integer
        self.layouts: list[Layout] = []  # the new ones
        self.reaches_pointers = False
        self._classes: dict[Hashable, _Class | None] = {}
        self._causes: list[tuple[_Class, Source | None]] = []
        self._fixed: list[tuple[_Class | None, str]] = []  # with why each keeps its form
        self._exposed: dict[_Class, Source | None] = {}
        self._changed: dict[_Class, Source | None] = {}  # they lead to an exposed one
        self._types: dict[_Class, Type] = {}
        self._ties: list[tuple[Place, Place]] = []
        self._unify_all()
        if points_to and self.reaches_pointers:
            self._unify_targets(points_to)
        for function, store in outliving:
            self._expose(self._of(self.scopes[function], store.receiver), store.source)
        self._spread()

    # Questions

    def expose_object(self, function: str, name: str, source: Source | None) -> bool:
        """A static, or a local of that function. Tells whether it was not yet."""
        found = self._of(self.scopes[function], Symbol(name)) if function else self._of_symbol(name)
        is_new = found is not None and found.root not in self._exposed
        self._expose(found, source)
        self._spread()
        return is_new

    def is_encoded(self, invoke: Invoke, scope: Scope) -> bool:
        """Whether it loads or stores a pointer that lies in bytes."""
        return casts.moves_pointer(invoke, scope) and (
            not casts.slot_of(invoke, scope) or self.is_exposed(scope, invoke.receiver)
        )

    def is_encoded_link(self, item: Object, link: Link) -> bool:
        layout = self.symbols.layouts[item.layout]
        is_slot = any(slot.offset == link.slot % layout.size for slot in layout.slots)
        return not is_slot or self.is_exposed(None, Symbol(item.name))

    def has_shape(self, function: str, type: Type) -> bool:
        """Whether a call at that type is right for it."""
        return erased(self.symbols.functions[function].type) == erased(type)

    def place(self, scope: Scope | None, operand: Operand, key: int) -> Place | None:
        found = None if isinstance(operand, Const) else self._of(scope, operand)
        return (found.root, key) if found else None

    def declared_type(self, place: Place) -> Type | None:
        return self._part_types(place[0].type).get(place[1])

    def ties(self) -> list[tuple[Place, Place]]:
        """Pairs of places that must have one type."""
        return [((a.root, i), (b.root, j)) for (a, i), (b, j) in self._ties]

    def is_fixed(self, place: Place) -> bool:
        """Whether the kernel, another extension or a later version knows its type."""
        return place[0] in self._known_outside

    def is_exposed(self, scope: Scope | None, operand: Operand) -> bool:
        """Whether it has had slots, and loses them."""
        found = self._of(scope, operand)
        return found is not None and found.root in self._exposed

    def type_of(self, scope: Scope | None, operand: Operand, place: Hashable = None) -> Type | None:
        """Once all is exposed that will be. A null goes by its `place`: a position and an index."""
        if not self._types:
            self._find_changed()
        found = self._of(scope, operand, place)
        if found is not None:
            return self._type(found.root)
        return scope.type_of(operand) if scope else DATA

    # Unification

    def _of_symbol(self, name: str) -> _Class | None:
        if name not in self._classes:
            item, function = self.symbols.objects.get(name), self.symbols.functions.get(name)
            type = RefType(item.layout) if item else function.type if function else None
            self._classes[name] = _new_class(type)
        return self._classes[name]

    def _of(self, scope: Scope | None, operand: Operand, place: Hashable = None) -> _Class | None:
        if isinstance(operand, Symbol) and not (scope and operand.name in scope.frame):
            return self._of_symbol(operand.name)
        assert scope is not None
        key = scope.function.name, place if isinstance(operand, Const) else operand
        if key not in self._classes:
            self._classes[key] = _new_class(scope.type_of(operand))
        return self._classes[key]

    def _part_types(self, type: RefType | FunctionType) -> dict[int, Type | None]:
        if isinstance(type, FunctionType):
            return {**dict(enumerate(type.parameters)), RESULT: type.result}
        return {slot.offset: slot.type for slot in self.symbols.layouts[type.layout].slots}

    def _part(self, whole: _Class | None, key: int) -> _Class | None:
        if whole is None:
            return None
        whole = whole.root
        if key not in whole.parts and (part := _new_class(self._part_types(whole.type).get(key))):
            whole.parts[key] = part
        return whole.parts.get(key)

    def _expose(self, found: _Class | None, source: Source | None) -> None:
        if found is not None:
            self.reaches_pointers = True
            self._causes.append((found, source))

    def _unify(self, a: _Class | None, b: _Class | None, source: Source | None) -> None:
        """Values of two types can only meet as bytes."""
        waiting = [(a, b)]
        while waiting:
            a, b = (item and item.root for item in waiting.pop())
            if a is None or b is None or a.type != b.type:
                self._expose(a, source)
                self._expose(b, source)
            elif a is not b:
                b.merged_into = a
                a.overlapping += b.overlapping
                waiting += [(a.parts.setdefault(key, part), part) for key, part in b.parts.items()]

    def _unify_member(
        self,
        whole: _Class | None,
        part: _Class | None,
        start: int,
        size: int,
        source: Source | None,
    ) -> None:
        """`part` is a slice of `whole`."""
        outer, inner = (self._layout_of(item) for item in (whole, part))
        if not outer.holds_array(start, size, inner):
            self._expose(part, source)
            if outer.slots_between(start, start + size):
                self._expose(whole, source)
        elif whole and part:
            whole.root.overlapping.append(part)
            part.root.overlapping.append(whole)
            for slot in outer.slots_between(start, start + size):
                ours = self._part(part, slot.offset % inner.size)
                self._ties.append(((whole, start + slot.offset), (part, slot.offset % inner.size)))
                self._unify(self._part(whole, start + slot.offset), ours, source)

    def _layout_of(self, found: _Class | None) -> Layout:
        type = found.type if found and isinstance(found.type, RefType) else DATA
        return self.symbols.layouts[type.layout]

    def _unify_all(self) -> None:
        shared = "it crosses to another extension"
        for item in self.module.objects:
            if item.kind is Kind.PERSISTENT:
                self._fixed.append((self._of_symbol(item.name), f"{item.name} is persistent"))
            for link in item.links:
                self._unify_link(item, link)
        for function in self.module.declared_functions():
            if function.role.is_bindable or function.name in self.module.guards():
                self._fixed.append((self._of_symbol(function.name), shared))
        for scope in self.scopes.values():
            own = self._of_symbol(scope.function.name)
            for index, parameter in enumerate(scope.function.parameters):
                self._unify(self._part(own, index), self._of(scope, Variable(parameter.name)), None)
            for position, statement in enumerate(scope.function.code):
                if isinstance(statement, Return) and statement.value:
                    value = self._of(scope, statement.value, (position, 0))
                    self._unify(self._part(own, RESULT), value, statement.source)
                elif isinstance(statement, Invoke) and not casts.is_arithmetic(statement, scope):
                    self._unify_invoke(scope, position, statement)

    def _unify_targets(self, points_to: PointsTo) -> None:
        """A function that is called through exposed memory must agree with each such call."""
        for name, scope in self.scopes.items():
            for variable, type in scope.variables.items():
                if not isinstance(type, FunctionType):
                    continue
                pointer = self._of(scope, Variable(variable))
                for target in sorted(points_to.targets(name, Variable(variable))):
                    if target.origin is Origin.FUNCTION and self.has_shape(target.name, type):
                        own = self._of_symbol(target.name)
                        assert pointer and own
                        for key in self._part_types(type):
                            self._unify(self._part(pointer, key), self._part(own, key), None)
                            self._ties.append(((pointer, key), (own, key)))

    def _unify_link(self, item: Object, link: Link) -> None:
        base, target = self._of_symbol(item.name), self._of_symbol(link.symbol)
        layout = self._layout_of(base)
        type = self._part_types(RefType(layout.name)).get(link.slot % layout.size)
        slot = self._part(base, link.slot % layout.size)
        if type is None:
            self.reaches_pointers = True
            self._expose(target, None)
        elif link.symbol in self.symbols.objects and isinstance(type, RefType):
            outer, inner = self._layout_of(target), self._layout_of(slot)
            is_array = link.start % inner.size == link.length % inner.size == 0
            if link.offset % inner.size:
                self._expose(slot, None)
                self._expose(target, None)
            elif outer == inner and is_array:
                self._unify(slot, target, None)
            else:
                self._unify_member(target, slot, link.start % outer.size, link.length, None)
        elif link.symbol in self.symbols.functions and isinstance(type, FunctionType):
            self._unify(slot, target, None)
        elif link.symbol not in self.symbols.instances:  # a number, which no slot can hold
            self._expose(base, None)
            self._expose(target, None)

    def _unify_invoke(self, scope: Scope, position: int, invoke: Invoke) -> None:
        operands = enumerate(invoke.operands)
        receiver, *arguments = (self._of(scope, item, (position, at)) for at, item in operands)
        target = self._of(scope, Variable(invoke.target)) if invoke.target else None
        source = invoke.source
        match invoke.method:
            case "copy" | "step":
                self._unify(target, receiver, source)
            case method if method in (*COMPARISONS, "-", casts.MOVE_AS_BYTES):
                self._unify(receiver, arguments[0], source)
            case "load" | "store" if casts.moves_pointer(invoke, scope):
                value = arguments[1] if arguments[1:] else target
                self.reaches_pointers |= not casts.slot_of(invoke, scope)
                self._unify(self._part(receiver, casts.literal(invoke)), value, source)
            case "slice" if isinstance(length := invoke.arguments[1], Const):
                self._unify_member(receiver, target, casts.literal(invoke), length.value, source)
            case "call":
                for index, argument in enumerate(arguments):
                    self._unify(self._part(receiver, index), argument, source)
                if invoke.target:
                    self._unify(self._part(receiver, RESULT), target, source)
            case method if invoke.is_call or method == "fields":
                self._fixed += ((item, "it is an instance's") for item in (target, *arguments))
            case method if method in ("+", "move", "fill", casts.CAST, casts.FROM_ADDRESS):
                self.reaches_pointers |= method == casts.FROM_ADDRESS
                for item in (target, receiver, *arguments):
                    self._expose(item, source)

    # Consequences

    def _spread(self) -> None:
        """A number turns into a reference to bytes, so all is exposed that an exposed one holds."""
        while self._causes:
            found, source = self._causes.pop()
            if (found := found.root) not in self._exposed:
                self._exposed[found] = source
                held = found.parts.values() if isinstance(found.type, RefType) else ()
                self._causes += ((item, source) for item in (*held, *found.overlapping))

    @functools.cached_property
    def _known_outside(self) -> set[_Class]:
        entries = (item for item in self.module.functions if item.role is not Role.PRIVATE)
        fixed = (item for item, _ in self._fixed)
        return _reached([*fixed, *(self._of_symbol(item.name) for item in entries)])

    def _find_changed(self) -> None:
        containers: dict[_Class, list[_Class]] = {}
        for found in _reached(self._classes.values()):
            for part in found.parts.values():
                containers.setdefault(part.root, []).append(found)
        waiting = [item for item in self._exposed.items() if isinstance(item[0].type, RefType)]
        waiting += ((found, None) for found, _ in self.short)
        while waiting:
            found, source = waiting.pop()
            if found not in self._changed:
                self._changed[found] = source
                waiting += ((base, source) for base in containers.get(found, ()))
        for fixed, reason in self._fixed:
            if fixed and fixed.root in self._changed:
                cause = f"this reaches pointers as bytes, in memory that keeps its form: {reason}"
                raise RefusedError(cause, self._changed[fixed.root])

    def _type(self, found: _Class) -> Type:
        if found not in self._types:
            type = found.type
            if found in self._changed or found in self._exposed:
                is_code = isinstance(type, FunctionType)
                type = self._signature(found) if is_code else self._record(found)
            self._types[found] = type
        return self._types[found]

    def _part_type(self, whole: _Class, key: int, declared: Type) -> Type:
        if (whole, key) in self.short:
            return Int.U16
        if key in whole.parts:
            return self._type(whole.parts[key].root)
        return declared

    def _signature(self, found: _Class) -> FunctionType:
        type = found.type
        assert isinstance(type, FunctionType)
        parameters = tuple(self._part_type(found, *item) for item in enumerate(type.parameters))
        result = type.result and self._part_type(found, RESULT, type.result)
        return replace(type, parameters=parameters, result=result)

    def _record(self, found: _Class) -> RefType:
        layout = self._layout_of(found)
        kept = [slot for slot in layout.slots if (found, slot.offset) not in self.short]
        if found in self._exposed or not kept:
            return DATA
        # It has its name first, since a slot may lead back to it.
        self._types[found] = type = RefType(f"{layout.name}.{len(self._types)}")
        slots = (replace(s, type=self._part_type(found, s.offset, s.type)) for s in kept)
        self.layouts.append(Layout(type.layout, layout.size, tuple(slots)))
        return type


def _reached(starts: Iterable[_Class | None]) -> set[_Class]:
    roots = (item.root for item in starts if item)
    return reachable(roots, lambda found: (part.root for part in found.parts.values()))


def _new_class(type: Type | None) -> _Class | None:
    return _Class(type) if isinstance(type, RefType | FunctionType) and type != DATA else None
