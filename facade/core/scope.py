"""What the names of a module and of a function stand for."""

import enum
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from facade.core import model
from facade.core.model import Class, Const, Function, Invoke, Operand, Role, Symbol, Variable
from facade.core.types import BYTES, FunctionType, InstanceType, Int, Layout, RefType, Type


class Component(enum.Enum):
    """The receivers of `invoke`."""

    INTEGER = "Integer"
    REFERENCE = "Reference"
    CODE = "Code"
    STICKY = "Sticky"
    CARD = "Card"
    INSTANCE = "Instance"
    INSTANCES = "Instances"

    __hash__ = object.__hash__  # Enum's own is written in Python


_COMPONENTS = {Int: Component.INTEGER, RefType: Component.REFERENCE}
_COMPONENTS |= {FunctionType: Component.CODE, InstanceType: Component.INSTANCE}


class Symbols:
    """Functions and classes include those of other extensions, which `origins` tells apart."""

    def __init__(self, module: model.Module) -> None:
        self.functions = {item.name: item for item in module.declared_functions()}
        self.classes = {item.name: item for item in module.declared_classes()}
        self.origins = {item.name: use.extension for use in module.uses for item in use.functions}
        self.origins |= {item.name: use.extension for use in module.uses for item in use.classes}
        self.instances = {item.name: item for item in module.instances}
        self.objects = {item.name: item for item in module.objects}
        self.stickies = {sticky.name: sticky for sticky in module.stickies}
        self.layouts = {layout.name: layout for layout in (Layout(BYTES, 1), *module.layouts)}

    def ancestry(self, name: str | None) -> Iterator[Class]:
        """The class, and then its parents. Lazy, so that the verifier can stop in a cycle."""
        while name is not None:
            yield self.classes[name]
            name = self.classes[name].parent

    def descends(self, name: str, ancestor: str) -> bool:
        return any(item.name == ancestor for item in self.ancestry(name))

    def method(self, name: str | None, selector: str) -> Function | None:
        """The nearest declaration of it, from that class up."""
        found = (self.functions.get(f"{item.name}.{selector}") for item in self.ancestry(name))
        return next((item for item in found if item and item.role is Role.METHOD), None)

    def is_counted(self, type: Type | None) -> bool:
        return isinstance(type, InstanceType) and self.classes[type.name].is_counted

    def scope(self, function: Function) -> "Scope":
        frame = {item.name: item for item in function.objects}
        return Scope(self, function, function.variable_types(), frame)


@dataclass(frozen=True)
class Scope:
    symbols: Symbols
    function: Function
    variables: dict[str, Type]
    frame: dict[str, model.Object]

    def object(self, name: str) -> model.Object | None:
        return self.frame.get(name) or self.symbols.objects.get(name)

    def sticky(self, operand: Operand) -> model.Sticky:
        return self.symbols.stickies[cast(Symbol, operand).name]

    def instances(self, operand: Operand) -> model.Instances:
        return self.symbols.instances[cast(Symbol, operand).name]

    def class_of(self, operand: Operand) -> Class:
        return self.symbols.classes[cast(InstanceType, self.type_of(operand)).name]

    def class_asked(self, invoke: Invoke) -> str | None:
        """Where the lookup of an invoke's selector starts."""
        receiver = self.class_of(invoke.receiver)
        return receiver.parent if invoke.method.startswith(model.SUPER) else receiver.name

    def method_of(self, invoke: Invoke) -> Function | None:
        return self.symbols.method(self.class_asked(invoke), invoke.selector or "")

    @functools.cached_property
    def own_instance(self) -> Variable | None:
        """A method's first parameter, which is not null, unless the code overwrites it."""
        if self.function.role is not Role.METHOD:
            return None
        name = self.function.parameters[0].name
        targets = (item.target for item in self.function.code if isinstance(item, Invoke))
        return None if name in targets else Variable(name)

    def type_of(self, operand: Operand) -> Type | None:
        """None for what is not a value: a sticky array, instances, the card, an unknown name."""
        match operand:
            case Variable(name):
                return self.variables.get(name)
            case Const(_, type):
                return type
            case Symbol(name) if item := self.object(name):
                return RefType(item.layout)
            case Symbol(name):
                function = self.symbols.functions.get(name)
                return function.type if function else None

    def layout_of(self, operand: Operand) -> Layout:
        return self.symbols.layouts[cast(RefType, self.type_of(operand)).layout]

    def component_of(self, receiver: Operand) -> Component:
        if (found := self.type_of(receiver)) is not None:
            return _COMPONENTS[type(found)]
        if isinstance(receiver, Symbol) and receiver.name in self.symbols.instances:
            return Component.INSTANCES
        return Component.CARD if receiver == model.CARD else Component.STICKY
