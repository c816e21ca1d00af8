"""What the translation of any construct has at hand: the names in scope, and the code so far."""

import contextlib
import re
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import dataclass, field

from facade import model
from facade.arithmetic import COMPARISONS, evaluate
from facade.errors import Source
from facade.model import Const, Operand, Symbol, Variable
from facade.tools.c.ctypes import CType, Definition
from facade.tools.c.layouts import Layouts
from facade.tools.c.source import Node
from facade.types import Int, Kind, Type
from facade.verifier.declarations import KEYWORDS


@dataclass(frozen=True)
class Value:
    """An expression's value. That of a struct or a union is where it lies."""

    operand: Operand
    type: CType


@dataclass(frozen=True)
class InVariable:
    variable: Variable
    type: CType


@dataclass(frozen=True)
class InMemory:
    """At a displacement from a reference, whose layout is that of `within`."""

    reference: Operand
    displacement: int
    type: CType
    within: CType
    is_member: bool = False


@dataclass(frozen=True)
class InSticky:
    symbol: Symbol
    index: Operand
    type: CType


Place = InVariable | InMemory | InSticky


@dataclass(eq=False)
class Global:
    """A function or an object that lasts. `node` is its definition, once there is one."""

    symbol: str
    type: CType
    is_external: bool
    memory: str = ""  # "persistent" or "sticky", if it is declared so
    node: Node = None
    first_use: Node = None


@dataclass(frozen=True)
class TypeName:
    type: CType


Entity = InVariable | InMemory | Global | TypeName | Value  # a Value is an enumerator


class Namer:
    """Makes FAÇADE names, each different from the others."""

    def __init__(self, reserved: frozenset[str]) -> None:
        self._counts = dict.fromkeys(reserved, 1)

    def fresh(self, wanted: str) -> str:
        stem = re.sub(r"\W", "_", wanted, flags=re.ASCII)[:100]
        count = self._counts[stem] = self._counts.get(stem, 0) + 1
        return stem if count == 1 else f"{stem}.{count}"


@dataclass
class Program:
    """What the source files of one module share."""

    layouts: Layouts = field(default_factory=Layouts)
    symbols: Namer = field(default_factory=lambda: Namer(frozenset({model.CARD.name})))
    externals: dict[str, Global] = field(default_factory=dict)
    definitions: list[Definition] = field(default_factory=list)  # of the tags at file scope
    objects: dict[str, model.Object] = field(default_factory=dict)
    stickies: list[model.Sticky] = field(default_factory=list)
    strings: dict[bytes, Symbol] = field(default_factory=dict)

    def constant(self, data: bytes) -> Symbol:
        if data not in self.strings:
            name = self.symbols.fresh("constant")
            self.objects[name] = model.Object(
                name, Kind.CONSTANT, len(data), data=data.rstrip(b"\0")
            )
            self.strings[data] = Symbol(name)
        return self.strings[data]


class Body:
    """The code of one function, as it is written. Operations on constants are done at once."""

    def __init__(self) -> None:
        self.code: list[model.Statement] = []
        self.variables: dict[str, Type] = {}
        self.objects: list[model.Object] = []
        self.source = Source("", 0)
        self._names = Namer(KEYWORDS)

    def variable(self, type: Type, name: str = "t") -> Variable:
        variable = Variable(self._names.fresh(name))
        self.variables[variable.name] = type
        return variable

    def new_label(self, name: str = "L") -> str:
        return self._names.fresh(name)

    def invoke(self, type: Type, receiver: Operand, method: str, *arguments: Operand) -> Operand:
        match receiver, arguments:
            case Const(value, Int()), () if isinstance(type, Int):
                return Const(type.wrap(value), type)
            case Const(a, Int() as kind), (Const(b),) if b != 0 or method not in "/%":
                return Const(
                    evaluate(method, kind, a, b), Int.U8 if method in COMPARISONS else kind
                )
        result = self.variable(type)
        self.code.append(model.Invoke(result.name, receiver, method, arguments, self.source))
        return result

    def perform(self, receiver: Operand, method: str, *arguments: Operand) -> None:
        self.code.append(model.Invoke(None, receiver, method, arguments, self.source))

    def assign(self, variable: Variable, value: Operand) -> None:
        self.code.append(model.Invoke(variable.name, value, "copy", (), self.source))

    def label(self, name: str) -> None:
        self.code.append(model.Label(name, None, self.source))

    def jump(self, label: str) -> None:
        self.code.append(model.Jump(label, self.source))

    def jump_if(self, condition: Operand, label: str) -> None:
        self.code.append(model.JumpIf(condition, label, self.source))


class Context:
    """Outside a function, the body only ever takes code that is thrown away."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.names: ChainMap[str, Entity] = ChainMap()
        self.tags: ChainMap[str, CType] = ChainMap()
        self.defined: dict[Node, CType] = {}  # declarators may share one definition of a tag
        self.body = Body()
        self.is_static = True  # a compound literal here lasts

    @property
    def at_file_scope(self) -> bool:
        return len(self.names.maps) == 1

    def value_type(self, type: CType) -> Type:
        return self.program.layouts.value_type(type)

    @contextlib.contextmanager
    def block(self) -> Iterator[None]:
        self.names, self.tags = self.names.new_child(), self.tags.new_child()
        yield
        self.names, self.tags = self.names.parents, self.tags.parents

    @contextlib.contextmanager
    def aside(self) -> Iterator[Body]:
        """Translates into a body of its own."""
        outer, self.body = self.body, Body()
        self.body.source = outer.source
        yield self.body
        self.body = outer

    def local_object(self, name: str, type: CType) -> InMemory:
        symbol = self.program.symbols.fresh(name)
        layout = self.program.layouts.name_of(type)
        self.body.objects.append(model.Object(symbol, Kind.RAM, type.size or 1, layout))
        return InMemory(Symbol(symbol), 0, type, type)
