"""The types that each method of each component takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass

from facade.core import limits
from facade.core.arithmetic import COMPARISONS
from facade.core.errors import RefusedError, require
from facade.core.model import SUPER, Const, Invoke, Symbol
from facade.core.operations import OPERATORS, SHIFTS, Component
from facade.core.scope import Scope
from facade.core.types import DATA, FunctionType, InstanceType, Int, RefType, Type


@dataclass(frozen=True)
class _Use:
    invoke: Invoke
    scope: Scope

    @property
    def receiver(self) -> Type | None:
        return self.scope.type_of(self.invoke.receiver)

    @property
    def target(self) -> Type | None:
        return None if self.invoke.target is None else self.scope.variables[self.invoke.target]

    @property
    def arguments(self) -> list[Type | None]:
        return [self.scope.type_of(argument) for argument in self.invoke.arguments]

    def require(self, condition: object, cause: str) -> None:
        require(condition, self.invoke.source, f"{self.invoke.method} {cause}")

    def takes(self, *wanted: Type | type[Int] | None) -> None:
        """`Int` stands for any integer type."""
        given = self.arguments
        if len(given) != len(wanted) or not all(
            isinstance(type, Int) if expected is Int else type == expected
            for type, expected in zip(given, wanted, strict=True)
        ):
            names = ["integer" if expected is Int else str(expected) for expected in wanted]
            self.require(False, f"takes ({', '.join(names)}), not ({', '.join(map(str, given))})")

    def gives(self, type: Type | None) -> None:
        if self.target != type:
            self.require(False, f"gives {type or 'nothing'}, not {self.target or 'nothing'}")

    def constant(self, position: int) -> int:
        """An argument that is a displacement or a size."""
        argument = self.invoke.arguments[position]
        self.require(
            isinstance(argument, Const) and 0 <= argument.value <= limits.MAX_OBJECT_SIZE,
            f"needs a constant from 0 to {limits.MAX_OBJECT_SIZE} as argument {position + 1}",
        )
        assert isinstance(argument, Const)
        return argument.value

    def needs_data(self) -> None:
        self.require(self.receiver == DATA, f"would reach the slots of {self.receiver} as bytes")


def check_invoke(invoke: Invoke, scope: Scope) -> None:
    if invoke.target is not None and invoke.target not in scope.variables:
        raise RefusedError(f"unknown variable {invoke.target!r}", invoke.source)
    component = scope.component_of(invoke.receiver)
    is_defined = component is Component.INSTANCE and invoke.selector is not None
    rule = _method if is_defined else _RULES[component].get(invoke.method)
    if rule is None:
        raise RefusedError(f"{component.value} has no method {invoke.method!r}", invoke.source)
    rule(_Use(invoke, scope))


def _convert(use: _Use) -> None:
    use.takes()
    use.require(isinstance(use.target, Int), f"cannot make {use.target} of an integer")


def _copy(use: _Use) -> None:
    use.takes()
    use.gives(use.receiver)


def _operator(use: _Use) -> None:
    use.takes(use.receiver)
    use.gives(use.receiver)


def _multiply_add(use: _Use) -> None:
    use.takes(use.receiver, use.receiver)
    use.gives(use.receiver)


def _shift(use: _Use) -> None:
    use.takes(Int)
    use.gives(use.receiver)


def _comparison(use: _Use) -> None:
    use.takes(use.receiver)
    use.gives(Int.U8)


def _below(use: _Use) -> None:
    use.takes(use.receiver)
    use.gives(None)


def _within(use: _Use) -> None:
    use.takes(use.receiver, Int.U16)
    use.gives(use.receiver)


def _advance(use: _Use) -> None:
    use.needs_data()
    use.takes(Int)
    use.gives(use.receiver)


def _step(use: _Use) -> None:
    use.takes(Int.I16)
    use.gives(use.receiver)


def _when(use: _Use) -> None:
    use.takes(Int.U8)
    use.gives(use.receiver)


def _distance(use: _Use) -> None:
    use.takes(use.receiver)
    use.gives(Int.I16)


def _room(use: _Use) -> None:
    use.takes()
    use.gives(Int.I16)


def _check_field(use: _Use, type: Type | None) -> None:
    """An integer lies clear of every slot, and anything else is exactly a slot of its type."""
    use.require(type, "needs a target")
    assert type is not None
    layout, start = use.scope.layout_of(use.invoke.receiver), use.constant(0)
    found = [(slot.offset, slot.type) for slot in layout.slots_between(start, start + type.size)]
    is_inside = not layout.slots or start + type.size <= layout.size
    matches = is_inside and found == ([] if isinstance(type, Int) else [(0, type)])
    use.require(matches, f"finds no {type} at {start} in {layout.name}")


def _load(use: _Use) -> None:
    use.takes(Int)
    _check_field(use, use.target)


def _store(use: _Use) -> None:
    use.require(len(use.arguments) == 2, "takes a displacement and a value")
    use.takes(Int, use.arguments[1])
    use.gives(None)
    _check_field(use, use.arguments[1])


def _repoint(use: _Use) -> None:
    """Any offset is safe in a reference to bytes."""
    use.takes(Int, DATA)
    use.gives(None)
    _check_field(use, DATA)


def _slice(use: _Use) -> None:
    use.takes(Int, Int.U16)
    use.require(isinstance(use.target, RefType), "gives a reference")
    assert isinstance(use.target, RefType)
    outer, start = use.scope.layout_of(use.invoke.receiver), use.constant(0)
    inner = use.scope.symbols.layouts[use.target.layout]
    length = use.constant(1) if outer.slots else 0
    cause = f"finds no array of {inner.name} at {start} in {outer.name}"
    use.require(outer.holds_array(start, length, inner), cause)


def _procedure(*parameters: Type) -> Callable[[_Use], None]:
    def rule(use: _Use) -> None:
        if isinstance(use.receiver, RefType):
            use.needs_data()
        use.takes(*parameters)
        use.gives(None)

    return rule


def _call(use: _Use) -> None:
    assert isinstance(use.receiver, FunctionType)
    use.takes(*use.receiver.parameters)
    if use.target is not None:
        use.gives(use.receiver.result)


def _get(use: _Use) -> None:
    use.takes(Int.U16)
    use.gives(use.scope.sticky(use.invoke.receiver).type)


def _set(use: _Use) -> None:
    use.takes(Int.U16, use.scope.sticky(use.invoke.receiver).type)
    use.gives(None)


def _pages(result: Type | None) -> Callable[[_Use], None]:
    def rule(use: _Use) -> None:
        receiver = use.invoke.receiver
        item = use.scope.object(receiver.name) if isinstance(receiver, Symbol) else None
        use.require(item and item.is_paged, "needs the symbol of a paged object")
        use.takes(Int.U16, Int.U16)
        use.gives(result)

    return rule


def _free_pages(use: _Use) -> None:
    use.takes()
    use.gives(Int.U16)


def _widen(use: _Use) -> None:
    use.takes()
    target, own = use.target, use.scope.class_of(use.invoke.receiver).name
    is_wider = isinstance(target, InstanceType) and use.scope.symbols.descends(own, target.name)
    use.require(is_wider, f"cannot make {target} of {use.receiver}")


def _fields(use: _Use) -> None:
    owner = use.scope.class_of(use.invoke.receiver)
    is_own = owner.name not in use.scope.symbols.origins
    use.require(is_own, f"of {owner.name} are another extension's")
    use.require(owner.size, f"of {owner.name} have no bytes")
    use.takes()
    use.gives(RefType(owner.layout))


def _free(use: _Use) -> None:
    use.require(use.scope.symbols.is_counted(use.receiver), "needs a counted class")
    _copy(use)


def _method(use: _Use) -> None:
    owner, method = use.scope.class_of(use.invoke.receiver), use.scope.method_of(use.invoke)
    if use.invoke.method.startswith(SUPER):
        is_own = owner.name not in use.scope.symbols.origins
        use.require(is_own, f"would pass over the methods of another extension's {owner.name}")
    use.require(method, f"is no method of {owner.name}")
    assert method is not None
    use.takes(*method.type.parameters[1:])
    if use.target is not None:
        use.gives(method.result)


def _pick(use: _Use) -> None:
    type = InstanceType(use.scope.instances(use.invoke.receiver).of)
    use.require(not use.scope.symbols.is_counted(type), "is not for a counted class")
    use.takes(Int.U16)
    use.gives(type)


def _new(use: _Use) -> None:
    type = InstanceType(use.scope.instances(use.invoke.receiver).of)
    use.require(use.scope.symbols.is_counted(type), "needs a counted class")
    use.takes()
    use.gives(type)


_RULES: dict[Component, dict[str, Callable[[_Use], None]]] = {
    Component.INTEGER: {
        "copy": _convert,
        "below": _below,
        "within": _within,
        "muladd": _multiply_add,
        **dict.fromkeys(OPERATORS, _operator),
        **dict.fromkeys(SHIFTS, _shift),
        **dict.fromkeys(COMPARISONS, _comparison),
    },
    Component.REFERENCE: {
        "copy": _copy,
        "+": _advance,
        "step": _step,
        "when": _when,
        "-": _distance,
        "room": _room,
        "load": _load,
        "store": _store,
        "repoint": _repoint,
        "slice": _slice,
        "move": _procedure(DATA, Int.U16),
        "fill": _procedure(Int.U8, Int.U16),
        "take": _pages(Int.U8),
        "release": _pages(None),
        "taken": _pages(Int.U16),
        **dict.fromkeys(COMPARISONS, _comparison),
    },
    Component.CODE: {"copy": _copy, "call": _call, "==": _comparison, "!=": _comparison},
    Component.STICKY: {"get": _get, "set": _set},
    Component.CARD: {
        "random": _procedure(DATA, Int.U16),
        "debug": _procedure(DATA, Int.U16),
        "fail": _procedure(),
        "nonnull": _procedure(Int.U8),
        "free_pages": _free_pages,
    },
    Component.INSTANCE: {
        "copy": _widen,
        "fields": _fields,
        "free": _free,
        "==": _comparison,
        "!=": _comparison,
    },
    Component.INSTANCES: {"pick": _pick, "new": _new},
}
