"""Where the statics lie, once the whole module is known."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from facade.core import model
from facade.core.model import Invoke, Operand, Symbol, Variable
from facade.core.operations import DERIVING
from facade.core.types import Kind
from facade.flow.orders import reachable
from facade.tools.c import arrays, constants
from facade.tools.c.context import Program
from facade.tools.c.source import refuse
from facade.tools.memory import OUTLIVES_RAM, arena_of

_USUAL_ROOM, _LEAST_ROOM, _STATICS_OF_ANY_CARD = 256, 32, 508  # of the stack of arrays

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


def with_constant_tables(module: model.Module) -> model.Module:
    """Tables that are only read leave RAM. A reference that is stored, returned or passed to code
    that is not known counts as written through."""
    functions = {function.name: function for function in module.functions}
    origins: defaultdict[Hashable, list[Hashable]] = defaultdict(list)  # of what each node holds
    origins[_WRITTEN] += (Symbol(link.symbol) for item in module.objects for link in item.links)
    for function in module.functions:
        for node, operands in _flows(function, functions):
            origins[node] += (o if isinstance(o, Symbol) else (function.name, o) for o in operands)
    written = reachable([_WRITTEN], origins.__getitem__)

    def placed(item: model.Object) -> model.Object:
        is_table = item.kind is Kind.RAM and item.size > _SMALL_TABLE and (item.data or item.links)
        is_read_only = Symbol(item.name) not in written
        return replace(item, kind=Kind.CONSTANT) if is_table and is_read_only else item

    return replace(module, objects=tuple(map(placed, module.objects)))


def _flows(
    function: model.Function, functions: dict[str, model.Function]
) -> Iterator[tuple[Hashable, Iterable[Operand]]]:
    """Each variable, with operands whose references pass to it."""
    for statement in function.code:
        match statement:
            case Invoke(str(target), receiver, method) if method in DERIVING:
                yield (function.name, Variable(target)), [receiver]
            case Invoke(_, Symbol(callee), "call", arguments) if callee in functions:
                for argument, parameter in zip(
                    arguments, functions[callee].parameters, strict=True
                ):
                    yield (callee, Variable(parameter.name)), [argument]
            case Invoke(_, receiver, "move" | "fill"):
                yield _WRITTEN, [receiver]
            case Invoke(_, receiver, method) if (
                statement.is_call or method == "store" or receiver == model.CARD
            ):
                yield _WRITTEN, statement.operands
            case model.Return():
                yield _WRITTEN, model.operands_of(statement)
