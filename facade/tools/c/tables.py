"""Over the whole module: tables that are only read leave RAM."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

import networkx as nx

from facade.core.model import (
    CARD,
    Function,
    Invoke,
    Module,
    Object,
    Operand,
    Return,
    Symbol,
    Variable,
    operands_of,
)
from facade.core.operations import DERIVING
from facade.core.types import Kind

_SMALL_TABLE = 32  # bytes; RAM is quicker to read, so one as small stays there
_WRITTEN = object()


def with_constant_tables(module: Module) -> Module:
    """Follows each reference to the variables that it reaches. One that is stored, returned or
    passed to code that is not known counts as written."""
    functions = {function.name: function for function in module.functions}
    graph = nx.DiGraph()
    graph.add_node(_WRITTEN)
    for function in module.functions:
        graph.add_edges_from(_flows(function, functions))
    links = (link for item in module.objects for link in item.links)
    graph.add_edges_from((Symbol(link.symbol), _WRITTEN) for link in links)
    written = nx.ancestors(graph, _WRITTEN)

    def placed(item: Object) -> Object:
        is_table = item.kind is Kind.RAM and item.size > _SMALL_TABLE and (item.data or item.links)
        is_read_only = Symbol(item.name) not in written
        return replace(item, kind=Kind.CONSTANT) if is_table and is_read_only else item

    return replace(module, objects=tuple(map(placed, module.objects)))


def _flows(
    function: Function, functions: dict[str, Function]
) -> Iterator[tuple[Hashable, Hashable]]:
    """An edge for each way that a reference passes from an object or a variable to another."""

    def node(operand: Operand) -> Hashable:
        return (function.name, operand.name) if isinstance(operand, Variable) else operand

    def escape(operands: Iterable[Operand]) -> Iterator[tuple[Hashable, Hashable]]:
        return ((node(operand), _WRITTEN) for operand in operands)

    for statement in function.code:
        match statement:
            case Invoke(str(target), receiver, method) if method in DERIVING:
                yield node(receiver), (function.name, target)
            case Invoke(_, Symbol(callee), "call", arguments) if callee in functions:
                parameters = functions[callee].parameters
                for argument, parameter in zip(arguments, parameters, strict=True):
                    yield node(argument), (callee, parameter.name)
            case Invoke(_, receiver, "move" | "fill"):
                yield from escape([receiver])
            case Invoke(_, receiver, method) if (
                statement.is_call or method == "store" or receiver == CARD
            ):
                yield from escape(statement.operands)
            case Return():
                yield from escape(operands_of(statement))
