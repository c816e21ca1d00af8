"""Where the statics lie, once the whole module is known."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

import networkx as nx

from facade.core import model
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
from facade.tools.c import arrays, constants
from facade.tools.c.context import Program
from facade.tools.c.source import refuse
from facade.tools.memory import OUTLIVES_RAM, arena_of

_SMALL_TABLE = 32  # bytes; RAM is quicker to read, so one as small stays there
_WRITTEN = object()


def with_checked_links(item: model.Object, program: Program) -> model.Object:
    """The objects that it points to are all defined by now."""
    links = []
    for link in item.links:
        node = program.origins[item.name]
        target = program.instances.get(link.symbol) or program.objects.get(link.symbol)
        if isinstance(target, model.Instances):
            size = target.count - 1  # the last index, since none points past the end
        else:
            size = target.size if target else 0
        if link.length == constants.WHOLE:
            link = replace(link, length=size)
        if not 0 <= link.start <= size - link.length:
            raise refuse(node, "the initialiser points outside its object")
        if target and target.kind is Kind.RAM and item.kind is Kind.PERSISTENT:
            raise refuse(node, OUTLIVES_RAM)
        links.append(link)
    return replace(item, links=tuple(links))


def check_size(
    module: model.Module, declared: model.Module, program: Program, most: int | None
) -> None:
    """The `declared` module still has the arena's objects one by one."""
    statics = [item for item in module.objects if item.kind is Kind.RAM]
    total = sum(item.size for item in statics)
    if most is not None and total > most:
        names = {item.name for item in statics}.union(arena_of(module))
        own = (item for item in declared.objects if item.name in names)
        largest = max(own, key=lambda item: item.size)
        cause = f"the statics need {total} bytes of RAM, and a card has {most} for them;"
        cause += f" this one takes {largest.size}, unless it is const or CAMILLE_PERSISTENT"
        raise refuse(program.origins[largest.name], cause)


def with_array_stack(module: model.Module) -> model.Module:
    """The stack leaves a program on the smallest card, if it would be there without one."""
    if not any(item.name == arrays.STACK.name and not item.size for item in module.objects):
        return module
    statics = (item for item in with_constant_tables(module).objects if item.kind is Kind.RAM)
    left = _STATICS_OF_ANY_CARD - sum(item.size for item in statics)
    size = min(left, _USUAL_ROOM) if left >= _LEAST_ROOM else _USUAL_ROOM
    objects = (replace(o, size=size) if o.name == arrays.STACK.name else o for o in module.objects)
    return replace(module, objects=tuple(objects))


_USUAL_ROOM, _LEAST_ROOM, _STATICS_OF_ANY_CARD = 256, 32, 508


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
