"""The code of one function, as it is written."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from facade.core import model
from facade.core.errors import Source
from facade.core.model import Const, Invoke, Operand, Return, Statement, Variable
from facade.core.types import Int, Type
from facade.operations import ACCESSES, DIVISIONS, evaluate
from facade.operations.arithmetic import COMPARISONS
from facade.tools.names import Namer
from facade.verifier.typing_rules import KEYWORDS


def at(displacement: int) -> Const:
    return Const(displacement, Int.I16)


def count(number: int) -> Const:
    return Const(number, Int.U16)


def _as_volatile(statement: model.Statement) -> model.Statement:
    if isinstance(statement, model.Invoke) and statement.method in ACCESSES:
        return replace(statement, is_volatile=True)
    return statement


class Body:
    """Operations on constants are done at once, and leave no code."""

    def __init__(self, source: Source, within: str = "") -> None:
        """A pass that adds to a function gives its own name, which keeps the new names apart."""
        self.code: list[model.Statement] = []
        self.variables: dict[str, Type] = {}
        self.objects: list[model.Object] = []
        self.source = source
        self.is_volatile = False  # while `accessing` says so
        self._names, self._within = Namer(KEYWORDS), within

    def variable(self, type: Type, name: str = "t") -> Variable:
        variable = Variable(self._names.fresh(name, self._within))
        self.variables[variable.name] = type
        return variable

    def new_label(self, name: str = "L") -> str:
        return self._names.fresh(name, self._within)

    def invoke(self, type: Type, receiver: Operand, method: str, *arguments: Operand) -> Operand:
        match receiver, arguments:
            case Const(value, Int()), () if isinstance(type, Int):
                return Const(type.wrap(value), type)
            case Const(a, Int() as kind), (Const(b),) if b != 0 or method not in DIVISIONS:
                value = evaluate(method, kind, a, b)
                return Const(value, Int.U8 if method in COMPARISONS else kind)
        result = self.variable(type)
        self.code.append(model.Invoke(result.name, receiver, method, arguments, self.source))
        return result

    def perform(self, receiver: Operand, method: str, *arguments: Operand) -> None:
        self.code.append(model.Invoke(None, receiver, method, arguments, self.source))

    def call(
        self, result: Type | None, receiver: Operand, *arguments: Operand, method: str = "call"
    ) -> Operand | None:
        """An `invoke` or a `perform`, as there is a result or none."""
        if result:
            return self.invoke(result, receiver, method, *arguments)
        self.perform(receiver, method, *arguments)
        return None

    @contextlib.contextmanager
    def accessing(self, is_volatile: bool) -> Iterator[None]:
        """If `is_volatile`, so is each access to memory that is written meanwhile."""
        start, was_volatile = len(self.code), self.is_volatile
        self.is_volatile |= is_volatile
        yield
        self.is_volatile = was_volatile
        if is_volatile:
            self.code[start:] = map(_as_volatile, self.code[start:])

    def assign(self, variable: Variable, value: Operand) -> None:
        self.code.append(model.Invoke(variable.name, value, "copy", (), self.source))

    def label(self, name: str) -> None:
        self.code.append(model.Label(name, None, self.source))

    def jump(self, label: str) -> None:
        self.code.append(model.Jump(label, self.source))

    def jump_if(self, condition: Operand, label: str) -> None:
        self.code.append(model.JumpIf(condition, label, self.source))

    def jump_when(self, a: Operand, comparison: str, b: Operand, label: str) -> None:
        self.jump_if(self.invoke(Int.U8, a, comparison, b), label)

    def return_(self, value: Operand | None = None) -> None:
        self.code.append(model.Return(value, self.source))

    def function(
        self, name: str, role: model.Role, parameters: list[Variable], result: Type | None
    ) -> model.Function:
        """The `parameters` are among its variables."""
        heading = tuple(model.Parameter(v.name, self.variables.pop(v.name)) for v in parameters)
        return self.before(model.Function(name, role, heading, result, (), (), (), self.source))

    def before(self, function: model.Function) -> model.Function:
        """The function with this code in front of its own, and with these variables and objects."""
        variables = (model.Declaration(*item) for item in self.variables.items())
        return replace(
            function,
            variables=(*function.variables, *variables),
            objects=(*function.objects, *self.objects),
            code=(*self.code, *function.code),
        )

    def take_from(self, start: int) -> list[model.Statement]:
        """Removes the code from that position on, so that it can be put elsewhere."""
        taken = self.code[start:]
        del self.code[start:]
        return taken


def with_operands(statement: Statement, change: Callable[[Operand], Operand]) -> Statement:
    """Those that can be pointers, in the order of `operands_of`."""
    match statement:
        case Invoke():
            receiver, *arguments = map(change, statement.operands)
            return replace(statement, receiver=receiver, arguments=tuple(arguments))
        case Return(value) if value is not None:
            return replace(statement, value=change(value))
    return statement
