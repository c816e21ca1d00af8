"""What the names of a module and of a function stand for."""

import enum
from dataclasses import dataclass

from facade.model import CARD, Const, Function, Module, Object, Operand, Sticky, Symbol, Variable
from facade.types import BYTES, FunctionType, Int, Layout, RefType, Type


class Component(enum.Enum):
    """The receivers of `invoke`."""

    INTEGER = "Integer"
    REFERENCE = "Reference"
    CODE = "Code"
    STICKY = "Sticky"
    CARD = "Card"


class Symbols:
    def __init__(self, module: Module) -> None:
        self.functions = {function.name: function for function in module.functions}
        self.objects = {item.name: item for item in module.objects}
        self.stickies = {sticky.name: sticky for sticky in module.stickies}
        self.layouts = {layout.name: layout for layout in (Layout(BYTES, 1), *module.layouts)}

    def scope(self, function: Function) -> "Scope":
        frame = {item.name: item for item in function.objects}
        return Scope(self, function, function.variable_types(), frame)


@dataclass(frozen=True)
class Scope:
    symbols: Symbols
    function: Function
    variables: dict[str, Type]
    frame: dict[str, Object]

    def object(self, name: str) -> Object | None:
        return self.frame.get(name) or self.symbols.objects.get(name)

    def sticky(self, operand: Operand) -> Sticky:
        assert isinstance(operand, Symbol)
        return self.symbols.stickies[operand.name]

    def type_of(self, operand: Operand) -> Type | None:
        """None for what is not a value: a sticky array, the card, an unknown name."""
        match operand:
            case Variable(name):
                return self.variables.get(name)
            case Const(_, type):
                return type
            case Symbol(name):
                if item := self.object(name):
                    return RefType(item.layout)
                function = self.symbols.functions.get(name)
                return function.type if function else None

    def layout_of(self, operand: Operand) -> Layout:
        type = self.type_of(operand)
        assert isinstance(type, RefType)
        return self.symbols.layouts[type.layout]

    def component_of(self, receiver: Operand) -> Component:
        match self.type_of(receiver):
            case Int():
                return Component.INTEGER
            case RefType():
                return Component.REFERENCE
            case FunctionType():
                return Component.CODE
        return Component.CARD if receiver == CARD else Component.STICKY
