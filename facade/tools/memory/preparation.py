"""Two rewrites of casts, which come before anything is found to be exposed."""

from dataclasses import replace

from facade.core.model import (
    Const,
    Function,
    Invoke,
    Link,
    Module,
    Object,
    Operand,
    Statement,
    Variable,
)
from facade.core.scope import Scope, Symbols
from facade.core.types import DATA, Int, Layout, RefType
from facade.tools import casts
from facade.tools.body import Body
from facade.tools.casts import CAST, literal
from facade.tools.memory.helpers import trap_as_null
from facade.tools.points_to import Member, PointsTo


def with_containers(module: Module, points_to: PointsTo) -> Module:
    """`container_of`, and the cast from a first member: a pointer to a member reaches that alone,
    but for those that come to such a cast."""
    symbols = Symbols(module)
    scopes = {item.name: symbols.scope(item) for item in module.functions}

    def may_lie_in(member: Member, scope: Scope, cast: Invoke) -> bool:
        type = scope.variables[cast.target or ""]
        if member.start <= literal(cast, 1):
            return True
        if not isinstance(type, RefType) or type == DATA:
            return False
        if (owner := scopes.get(member.owner)) is None:  # it is a link
            return True
        taken = owner.function.code[member.position]
        assert isinstance(taken, Invoke)
        return _fits_around(symbols.layouts[type.layout], member, owner.layout_of(taken.receiver))

    widened = {
        (member.owner, member.position)
        for name, scope in scopes.items()
        for cast in scope.function.code
        if isinstance(cast, Invoke) and cast.method == CAST and literal(cast)
        for member in points_to.members(name, cast.receiver)
        if member.size < literal(cast) and may_lie_in(member, scope, cast)
    }
    sizes = {item.name: item.size for item in module.objects}

    def statement_of(function: Function, position: int) -> Statement:
        statement = function.code[position]
        if isinstance(statement, Invoke) and (function.name, position) in widened:
            return replace(statement, method="+", arguments=statement.arguments[:1])
        return statement

    def link_of(item: Object, link: Link) -> Link:
        if link.symbol in sizes and (item.name, link.slot) in widened:
            return Link(link.slot, link.symbol, 0, sizes[link.symbol], link.start + link.offset)
        return link

    functions = (
        replace(item, code=tuple(statement_of(item, at) for at in range(len(item.code))))
        for item in module.functions
    )
    objects = (
        replace(item, links=tuple(link_of(item, link) for link in item.links))
        for item in module.objects
    )
    return replace(module, functions=tuple(functions), objects=tuple(objects))


def _fits_around(container: Layout, member: Member, record: Layout) -> bool:
    """Whether it can hold the member, or end at it, with its slots on those of the record."""
    offsets = {slot.offset for slot in record.slots}
    return not offsets or any(
        all(
            start + slot.offset in offsets or not 0 <= start + slot.offset < record.size
            for slot in container.slots
        )
        for start in range(member.start - container.size, member.start + 1)
    )


def without_empty_casts(module: Module, points_to: PointsTo) -> Module:
    """A pointer that can name nothing exposes nothing, and no code runs after it is followed.

    A library has casts for features that a program never uses. Each would otherwise expose all that
    meets its type, and keep the code of the feature.
    """
    symbols = Symbols(module)
    functions = (
        _without_empty_casts(scope, points_to) for scope in map(symbols.scope, module.functions)
    )
    return replace(module, functions=tuple(functions))


def _without_empty_casts(scope: Scope, points_to: PointsTo) -> Function:
    function, body = scope.function, Body(scope.function.source, within="empty")

    def is_empty(pointer: Operand) -> bool:
        name = function.name
        return not (points_to.targets(name, pointer) or points_to.may_be_number(name, pointer))

    def is_empty_data(pointer: Operand) -> bool:
        return isinstance(scope.type_of(pointer), RefType) and is_empty(pointer)

    def convert(pointer: Operand, target: Variable) -> None:
        """Only overwritten bytes give one that is not null. It stays so, and reaches nothing."""
        type, origin = scope.variables[target.name], scope.type_of(pointer) or DATA
        is_set = body.invoke(Int.U8, pointer, "!=", Const(0, origin))
        steps = body.invoke(Int.I16, is_set, "copy")
        body.assign(target, body.invoke(type, Const(0, type), "step", steps))

    for statement in function.code:
        body.source = statement.source
        match statement:
            case Invoke(str(name), pointer, casts.CAST) if all(
                map(is_empty_data, (pointer, Variable(name)))
            ):
                convert(pointer, Variable(name))
            case Invoke(_, Variable() as pointer, "load" | "store" | "call") if is_empty(pointer):
                trap_as_null(body)
                body.return_(Const(0, function.result) if function.result else None)
            case _:
                body.code.append(statement)
    return body.before(replace(function, code=()))
