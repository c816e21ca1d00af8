"""What each function does with the references that it is given: reads, writes or keeps them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

from facade.core.errors import Source
from facade.core.model import Function, Invoke, Module, Return, Statement, Symbol, Variable
from facade.core.scope import Scope, Symbols
from facade.core.types import Access, RefType
from facade.operations import DERIVING, PAGED, TABLE
from facade.tools.control import blocks_of, liveness_of

# For each method that writes through a reference, which operand that is.
WRITTEN_OPERAND = {
    row.name: row.writes for row in TABLE if row.writes is not None and PAGED not in row.traits
}


class Need(NamedTuple):
    access: Access
    source: Source | None = None  # of the nearest statement that asks for it


class Needs:
    """Follows each use of a reference back to the parameter or the invoke that gave it.

    A signature that other extensions bind is a promise, so callers go by it and not by the body.
    """

    def __init__(self, module: Module) -> None:
        symbols = Symbols(module)
        self._origins: defaultdict[Hashable, list[tuple[Hashable, Source | None]]]
        self._origins = defaultdict(list)
        self._waiting: list[tuple[Hashable, Need]] = []
        for function in module.functions:
            self._follow(symbols.scope(function))
        self._found: defaultdict[Hashable, Need] = defaultdict(lambda: Need(Access.READS))
        while self._waiting:
            value, need = self._waiting.pop()
            if need.access > self._found[value].access:
                self._found[value] = need
                for origin, source in self._origins[value]:
                    self._waiting.append((origin, Need(need.access, source or need.source)))

    def of_parameter(self, function: Function, name: str) -> Need:
        return self._found[function.name, name]

    def of_result(self, function: Function, position: int) -> Need:
        """Of the invoke at that position in the code."""
        return self._found[function.name, position]

    def _follow(self, scope: Scope) -> None:
        function = scope.function
        references = {name for name, type in scope.variables.items() if isinstance(type, RefType)}
        for item in function.parameters:
            self._waiting.append(((function.name, item.name), Need(item.access)))
        blocks = blocks_of(function) if references else []
        liveness = liveness_of(blocks)
        followed = liveness.mask(references)
        live = {
            block: list(liveness.members(liveness.live_in[block] & followed)) for block in blocks
        }
        for block in blocks:
            start = function.name if block is blocks[0] else block
            values: dict[str, Hashable] = {name: (start, name) for name in live[block]}
            for position, statement in enumerate(block.statements, block.start):
                self._note(statement, scope, values)
                if isinstance(statement, Invoke) and statement.target in references:
                    result, receiver = (function.name, position), statement.receiver
                    if statement.method in DERIVING and isinstance(receiver, Variable):
                        self._origins[result].append((values[receiver.name], None))
                    values[statement.target] = result
            for successor in block.successors:
                for name in live[successor]:
                    self._origins[successor, name].append((values[name], None))

    def _note(self, statement: Statement, scope: Scope, values: dict[str, Hashable]) -> None:
        for operand, demand in _demands(statement, scope):
            if isinstance(operand, Variable) and operand.name in values:
                if isinstance(demand, Access):
                    self._waiting.append((values[operand.name], Need(demand, statement.source)))
                else:
                    self._origins[demand].append((values[operand.name], statement.source))


def _demands(
    statement: Statement, scope: Scope
) -> Iterator[tuple[object, Access | tuple[str, str]]]:
    """Operands, each with the access that it needs or the parameter whose needs it shares."""
    match statement:
        case Invoke(_, Symbol(name), "call", arguments):
            callee = scope.symbols.functions[name]
            for argument, item in zip(arguments, callee.parameters, strict=True):
                yield argument, item.access if callee.role.is_bindable else (name, item.name)
        case Invoke(selector=str()) if method := scope.method_of(statement):
            yield from zip(statement.operands, (p.access for p in method.parameters), strict=True)
        case Invoke(_, _, "call", arguments):
            yield from ((argument, Access.KEEPS) for argument in arguments)
        case Invoke(_, _, name, arguments) if name in WRITTEN_OPERAND:
            yield statement.operands[WRITTEN_OPERAND[name]], Access.WRITES
            if name == "store":
                yield arguments[1], Access.KEEPS
        case Return(value):
            yield value, Access.KEEPS


def with_access(module: Module) -> Module:
    """Raises each parameter's access to what its function needs, unless others bind by it."""
    needs = Needs(module)

    def raised(function: Function) -> Function:
        parameters = tuple(
            replace(item, access=needs.of_parameter(function, item.name).access)
            for item in function.parameters
        )
        return function if function.role.is_bindable else replace(function, parameters=parameters)

    return replace(module, functions=tuple(map(raised, module.functions)))
