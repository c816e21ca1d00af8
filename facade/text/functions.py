"""Builds functions from their syntax trees."""

import dataclasses
from typing import Any

import lark

from facade.core import model
from facade.core.errors import Source, require
from facade.core.model import Const, Invoke, JumpIf, JumpList, Operand, Return, Statement
from facade.core.proof import Claim
from facade.core.types import BYTES, Access, Does, Int, Kind, RefType, Type
from facade.text.literals import implied_type
from facade.text.proofs import ProofBuilder, behaviour_of
from facade.text.words import of_type

# Until the statement around a literal gives it a type. No layout has these names.
_UNTYPED_NUMBER, _UNTYPED_NULL = RefType("#"), RefType("")


def with_line(method: Any) -> Any:
    return lark.v_args(inline=True, meta=True)(method)


@dataclasses.dataclass(frozen=True)
class Setting:
    """A line that sets a field of its module or function."""

    field: str
    value: object


@lark.v_args(inline=True)
class FunctionBuilder(ProofBuilder):
    def __init__(self, file: str) -> None:
        super().__init__()
        self._file = file

    def _source(self, meta: lark.tree.Meta) -> Source:
        return Source(self._file, meta.line)

    @with_line
    def function(
        self,
        meta: lark.tree.Meta,
        role: model.Role,
        name: str,
        parameters: tuple[model.Parameter, ...],
        result: Type | None,
        does: Does,
        is_bytecode: bool | None,
        is_copied: bool | None,
        *lines: Any,
    ) -> model.Function:
        variables = tuple(item for line in lines if isinstance(line, list) for item in line)
        source = lines[0] if lines and isinstance(lines[0], Source) else self._source(meta)
        objects = of_type(lines, model.Object)
        function = model.Function(
            name, role, parameters, result, variables, objects, (), source, **settings(lines)
        )
        types, code, position = function.variable_types(), [], None
        for line in lines:
            if isinstance(line, Source):
                position = line
            elif isinstance(line, Statement):
                statement = dataclasses.replace(line, source=position or line.source)
                code.append(_type_literals(statement, types, result))
        return dataclasses.replace(
            function,
            code=tuple(code),
            is_bytecode=bool(is_bytecode),
            does=does,
            behaviour=behaviour_of(lines),
            is_copied=bool(is_copied),
        )

    def parameter(self, name: str, type: Type, access: Access | None) -> model.Parameter:
        return model.Parameter(name, type, access or Access.READS)

    def requires(self, claim: Claim) -> Setting:
        return Setting("requires", claim)

    def ensures(self, claim: Claim) -> Setting:
        return Setting("ensures", claim)

    def variables(self, *names_and_type: Any) -> list[model.Declaration]:
        return [model.Declaration(name, names_and_type[-1]) for name in names_and_type[:-1]]

    def local(self, name: str, size: int, layout: str | None) -> model.Object:
        return model.Object(name, Kind.RAM, size, layout or BYTES)

    def position(self, file: str, line: int, *callers: Source) -> Source:
        return dataclasses.replace(self.caller(file, line), callers=callers)

    def caller(self, file: str, line: int) -> Source:
        require(line >= 0, None, "a line number cannot be negative")
        return Source(file, line)

    @with_line
    def label(self, meta: lark.tree.Meta, name: str, claim: Claim | None) -> model.Label:
        return model.Label(name, claim, self._source(meta))

    @with_line
    def assignment(
        self,
        meta: lark.tree.Meta,
        target: str,
        receiver: Operand,
        method: str | None,
        arguments: tuple[Operand, ...] | None,
    ) -> Invoke:
        source = self._source(meta)
        return Invoke.spelled(target, receiver, method or "copy", arguments or (), source)

    @with_line
    def invoke(
        self, meta: lark.tree.Meta, receiver: Operand, method: str, arguments: tuple[Operand, ...]
    ) -> Invoke:
        return Invoke.spelled(None, receiver, method, arguments, self._source(meta))

    @with_line
    def jump(self, meta: lark.tree.Meta, label: str) -> model.Jump:
        return model.Jump(label, self._source(meta))

    @with_line
    def jumpif(self, meta: lark.tree.Meta, condition: Operand, label: str) -> JumpIf:
        return JumpIf(condition, label, self._source(meta))

    @with_line
    def jumplist(self, meta: lark.tree.Meta, index: Operand, *labels: str) -> JumpList:
        return JumpList(index, labels, self._source(meta))

    @with_line
    def return_(self, meta: lark.tree.Meta, value: Operand | None) -> Return:
        return Return(value, self._source(meta))

    def number(self, value: int, type: Type | None) -> Const:
        require(type is None or isinstance(type, Int), None, f"a number is no {type}")
        return Const(value, type or _UNTYPED_NUMBER)

    def null(self, type: Type | None) -> Const:
        require(not isinstance(type, Int), None, f"null is no {type}")
        return Const(0, type or _UNTYPED_NULL)

    def role(self, word: str) -> model.Role:
        return model.Role(word)

    def _all(self, *items: Any) -> tuple[Any, ...]:
        return items

    def _is_there(self) -> bool:
        return True

    links = parameters = arguments = _all
    public = counted = bytecode = copied = _is_there
    method = str
    variable, symbol = model.Variable, model.Symbol


def settings(items: tuple[Any, ...]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for setting in of_type(items, Setting):
        word = setting.field.removeprefix("is_")
        require(setting.field not in settings, None, f"{word} is given twice")
        settings[setting.field] = setting.value
    return settings


def _type_literals(statement: Statement, types: dict[str, Type], result: Type | None) -> Statement:
    def typed(statement: Statement, position: int, operand: Operand) -> Operand:
        if not isinstance(operand, Const) or operand.type not in (_UNTYPED_NUMBER, _UNTYPED_NULL):
            return operand
        type = implied_type(statement, position, types, result)
        if operand.type == _UNTYPED_NUMBER:
            return Const(operand.value, type if isinstance(type, Int) else Int.I16)
        return Const(0, RefType() if type is None or isinstance(type, Int) else type)

    match statement:
        case Invoke():
            invoke = dataclasses.replace(
                statement, receiver=typed(statement, 0, statement.receiver)
            )
            arguments = (typed(invoke, i, item) for i, item in enumerate(invoke.arguments, 1))
            return dataclasses.replace(invoke, arguments=tuple(arguments))
        case JumpIf(condition):
            return dataclasses.replace(statement, condition=typed(statement, 0, condition))
        case JumpList(index):
            return dataclasses.replace(statement, index=typed(statement, 0, index))
        case Return(value) if value is not None:
            return dataclasses.replace(statement, value=typed(statement, 0, value))
    return statement
