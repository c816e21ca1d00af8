"""Pointers to locals, in exposed memory. No static may refer to a frame, so hidden parameters do.

A function that is not recursive has one frame at a time, so its local can be a region with a
virtual address, as a static is, and a reference to it goes down as a hidden parameter. If a pointer
to it may be stored in what outlives it, the local has a *generation*: a new number for each call,
which lies behind it and beside each such pointer. A load that finds another generation gives the
address of the region `EXPIRED`.

Any other local has an entry in a list that runs through the frames, and the list's head is a hidden
parameter. An entry has a number that no earlier one had, and a pointer whose local has ended finds
none. The arrays of a command count as locals of the function that the kernel calls.
"""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace

import networkx as nx

from facade.core import limits
from facade.core.errors import RefusedError, require
from facade.core.model import (
    Const,
    Function,
    Invoke,
    Module,
    Object,
    Operand,
    Parameter,
    Return,
    Role,
    Statement,
    Symbol,
    Variable,
    operands_of,
)
from facade.core.scope import Scope, Symbols
from facade.core.types import BYTES, DATA, FunctionType, Int, Kind, Layout, RefType, Slot, Type
from facade.flow.orders import in_cycles, reachable
from facade.linking.interface import reachable_types
from facade.tools import casts
from facade.tools.body import Body, at, count, with_operands
from facade.tools.control import call_graph
from facade.tools.memory.exposure import Exposure
from facade.tools.memory.helpers import NULL, part_of, unless
from facade.tools.points_to import Origin, PointsTo, Target

GENERATION = Int.U32
_GENERATION_START = 2  # among the bytes of a pointer
_COPYING = ("move", casts.MOVE_AS_BYTES)
FIRST_NUMBER = 1 << 23  # they go round after this many, which no command has the time for

_LOCAL, _OUTER, _NUMBER = 0, DATA.size, 2 * DATA.size
_ENTRY = RefType("__local")
_LAYOUTS = (
    Layout(_ENTRY.layout, _NUMBER + Int.U32.size, (Slot(_LOCAL, DATA), Slot(_OUTER, _ENTRY))),
    Layout("__lasting", DATA.size, (Slot(0, DATA),)),
)
_HEAD = Variable("locals.in.memory")
_COUNTER = Object("__locals", Kind.RAM, Int.U32.size)
EXPIRED = _COUNTER.name  # the region of the short pointers whose local has ended
_SLOT = Object("__lasting", Kind.CONSTANT, DATA.size, "__lasting")


# Locals that are regions


@dataclass(frozen=True)
class ShortLocal:
    target: Target
    size: int
    has_generation: bool

    @property
    def region(self) -> str:
        """It is the name of the hidden parameter too."""
        return f"{self.target.function}.{self.target.name}.in.memory"

    def enter(self, body: Body) -> None:
        """At the start of its function."""
        body.variables[self.region] = DATA
        body.assign(Variable(self.region), Symbol(self.target.name))
        if self.has_generation:
            body.perform(Variable(self.region), "store", at(self.size), _new_number(body))

    def store_generation(self, body: Body, _: object, cell: Operand) -> None:
        """Writes a helper. The `cell` is the bytes of a pointer to this local."""
        generation = body.invoke(GENERATION, Variable(self.region), "load", at(self.size))
        body.perform(cell, "store", at(_GENERATION_START), generation)
        body.return_()

    def load_if_alive(self, body: Body, expired: int, cell: Operand) -> None:
        """Writes one that gives the address in a cell, or `expired` if that is of another call."""
        with unless(body, whole := Variable(self.region), "==", NULL):
            found = body.invoke(GENERATION, cell, "load", at(_GENERATION_START))
            with unless(body, found, "!=", body.invoke(GENERATION, whole, "load", at(self.size))):
                body.return_(body.invoke(Int.U16, cell, "load", at(0)))
        body.return_(count(expired))

    def without_generation(self, body: Body) -> Operand:
        return part_of(body, Symbol(self.target.name), 0, self.size)


def region_candidates(
    exposure: Exposure, points_to: PointsTo, listed: Collection[Target]
) -> dict[Target, ShortLocal]:
    """Those of the `listed` that hold pointers, and that no pointer can outlive unnoticed. One to
    plain data keeps its end and its number, so that a change to those bytes traps."""
    named = sorted(item for item in listed if item.origin is Origin.LOCAL)
    objects = {item: exposure.scopes[item.function].frame[item.name] for item in named}
    if not (sizes := {key: item.size for key, item in objects.items() if item.layout != BYTES}):
        return {}
    escapes, found = _Escapes(exposure, points_to), {}
    for target, size in sizes.items():
        if target.function not in escapes.recursive and not escapes.is_unnoticed(target):
            found[target] = ShortLocal(target, size, escapes.is_kept_outside(target))
    return found


class _Escapes:
    def __init__(self, exposure: Exposure, points_to: PointsTo) -> None:
        self._exposure, self._points_to = exposure, points_to
        self._calls = call_graph(exposure.module)
        self._opaque: set[Target] = set()  # those that become numbers, or have no constant size
        # Each store: the objects that it writes, what its value names, and whether it is to a slot.
        self._stores: list[tuple[set[Target], set[Target], bool]] = []
        self._copies: list[tuple[set[Target], set[Target]]] = []  # to and from
        for scope, invoke in exposure.invokes:
            self._note(scope, invoke)
        self.recursive = in_cycles(self._calls)

    def is_unnoticed(self, local: Target) -> bool:
        """Whether a pointer to it may outlive it where there is no room for a generation."""
        result = self._exposure.scopes[local.function].function.result
        slots = (to for to, named, is_slot in self._stores if is_slot and local in named)
        return (
            local in self._opaque
            or (not isinstance(result, Int) and self._is_returned(local))
            or self._may_outlive(set().union(*slots), local)
        )

    def is_kept_outside(self, local: Target) -> bool:
        containers: set[Target] = set()
        more = {item for to, named, _ in self._stores if local in named for item in to}
        while more:
            containers |= more
            more = {
                item for to, origins in self._copies if origins & more for item in to
            } - containers
        return self._may_outlive(containers, local) or self._is_returned(local)

    def _is_returned(self, local: Target) -> bool:
        code = self._exposure.scopes[local.function].function.code
        results = (item.value for item in code if isinstance(item, Return) and item.value)
        return any(local in self._targets(local.function, item) for item in results)

    def _may_outlive(self, containers: set[Target], local: Target) -> bool:
        callers = nx.ancestors(self._calls, local.function)
        objects = (item for item in containers if item.origin is not Origin.FUNCTION)
        return any(item.origin is not Origin.LOCAL or item.function in callers for item in objects)

    def _targets(self, function: str, operand: Operand) -> set[Target]:
        return set() if isinstance(operand, Const) else self._points_to.targets(function, operand)

    def _note(self, scope: Scope, invoke: Invoke) -> None:
        function, exposure = scope.function.name, self._exposure

        def targets(index: int) -> set[Target]:
            return self._targets(function, invoke.operands[index])

        if invoke.method == "store":
            is_slot = casts.moves_pointer(invoke, scope) and not exposure.is_encoded(invoke, scope)
            self._stores.append((targets(0), targets(2), is_slot))
        elif invoke.method in _COPYING:
            self._copies.append((targets(0), targets(1)))
        elif invoke.method == casts.STANDS_FOR or _is_numeric_cast(scope, invoke):
            self._opaque |= targets(0)
        elif invoke.method == "call" and isinstance(invoke.receiver, Variable):
            callees = (item.name for item in targets(0) if item.origin is Origin.FUNCTION)
            self._calls.add_edges_from((function, name) for name in callees)


def _is_numeric_cast(scope: Scope, invoke: Invoke) -> bool:
    """Whether it is to or from an integer or a pointer to code, which have no generation."""
    if invoke.method != casts.CAST:
        return invoke.method == casts.FROM_ADDRESS or casts.is_address(invoke)
    types = scope.type_of(invoke.receiver), scope.variables[invoke.target or ""]
    return any(isinstance(type, FunctionType) for type in types)


# The list, and pointers that have expired


@contextlib.contextmanager
def each_local(body: Body) -> Iterator[tuple[Operand, Operand]]:
    """Writes a loop, from the innermost out. Gives a local and its number."""
    body.assign(entry := body.variable(_ENTRY), _HEAD)
    body.label(top := body.new_label())
    with unless(body, entry, "==", Const(0, _ENTRY)):
        local = body.invoke(DATA, entry, "load", at(_LOCAL))
        yield local, body.invoke(Int.U32, entry, "load", at(_NUMBER))
        body.assign(entry, body.invoke(_ENTRY, entry, "load", at(_OUTER)))
        body.jump(top)


def _new_number(body: Body) -> Operand:
    counter = Symbol(_COUNTER.name)
    last = body.invoke(Int.U32, counter, "load", at(0))
    number = body.invoke(Int.U32, last, "+", Const(1, Int.U32))
    number = body.invoke(Int.U32, number, "&", Const(FIRST_NUMBER - 1, Int.U32))
    body.perform(counter, "store", at(0), number)
    return body.invoke(Int.U32, number, "|", Const(FIRST_NUMBER, Int.U32))


def stand_for(body: Body, local: Target, array: Operand) -> None:
    """From here on, the entry of that local is the array's."""
    body.perform(_entry_of(local), "store", at(_LOCAL), array)


def _entry_of(local: Target) -> Symbol:
    return Symbol(f"__local.{local.name}")


def expired(body: Body) -> Operand:
    """What a pointer to a local that has ended points to. It reaches no byte, and is not null."""
    return part_of(body, Symbol(_COUNTER.name), 1, 0)


def check_alive(body: Body, pointer: Operand) -> None:
    """Before an access that would trap anyway, this gives the trap its true kind."""
    with unless(body, room := body.invoke(Int.I16, pointer, "room"), ">", at(0)):
        end = body.invoke(DATA, pointer, "+", room)
        with unless(body, end, "!=", expired(body)):
            trap_as_outliving(body)


def trap_as_outliving(body: Body) -> None:
    """A constant slot outlives all RAM, so a store there has that trap."""
    body.perform(Symbol(_SLOT.name), "store", at(0), Symbol(_COUNTER.name))


# Hidden parameters


def with_hidden_parameters(
    module: Module, listed: Collection[Target], regions: Iterable[str]
) -> Module:
    """One is the list's head, and one is for each of the `regions` that are locals."""
    objects, layouts = (*module.objects, _COUNTER, _SLOT), (*module.layouts, *_LAYOUTS)
    module = replace(module, objects=objects, layouts=layouts)
    if listed:
        module = _Threading(module, Parameter(_HEAD.name, _ENTRY), "listed", listed).module()
    for index, region in enumerate(regions):
        module = _Threading(module, Parameter(region, DATA), f"inner.{index}").module()
    return module


def _callee_of(statement: Statement, scope: Scope) -> Hashable:
    """A function's name, or the type of a pointer. None if it is no call."""
    match statement:
        case Invoke(_, callee, "call"):
            return callee.name if isinstance(callee, Symbol) else scope.type_of(callee)
    return None


class _Threading:
    """A hidden parameter goes to each function that reads it, to its callers up to one that
    declares it as a variable, and to all functions of a type whose pointers may lead to one."""

    def __init__(
        self, module: Module, hidden: Parameter, suffix: str, listed: Collection[Target] = ()
    ) -> None:
        self._module, self._hidden, self._listed = module, hidden, sorted(listed)
        self._variable = variable = Variable(hidden.name)
        self._symbols = symbols = Symbols(module)
        users: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        pointed_to = module.addresses_taken()
        for scope in map(symbols.scope, module.functions):
            name = scope.function.name
            if name in pointed_to:
                users[name].append(scope.function.type)
                users[scope.function.type].append(name)
            for statement in () if hidden.name in scope.variables else scope.function.code:
                reads = variable in operands_of(statement)
                users[variable if reads else _callee_of(statement, scope)].append(name)
        self._takers: set[Hashable] = reachable([variable], users.__getitem__)
        entries = module.guards() | {f.name for f in module.functions if f.role is not Role.PRIVATE}
        # Whatever is called from outside keeps its name and type, and passes null.
        self._inner = {name: f"{name}.{suffix}" for name in entries if name in self._takers}

    def module(self) -> Module:
        module = self._module
        self._check_own_types()
        functions = [item for function in module.functions for item in self._split(function)]
        objects = (
            replace(item, links=tuple(replace(k, symbol=self._name(k.symbol)) for k in item.links))
            for item in module.objects
        )
        layouts = (
            replace(item, slots=tuple(replace(s, type=self._type(s.type)) for s in item.slots))
            for item in module.layouts
        )
        return replace(
            module, functions=tuple(functions), objects=tuple(objects), layouts=tuple(layouts)
        )

    def _check_own_types(self) -> None:
        module, fixed = self._module, []
        for function in module.declared_functions():
            if function.role.is_bindable:
                fixed += [*function.type.parameters, *filter(None, [function.result])]
        fixed += (RefType(item.layout) for item in module.objects if item.kind is Kind.PERSISTENT)
        fixed += (RefType(item.layout) for item in module.classes)
        if shared := self._takers & set(reachable_types(fixed, self._symbols)):
            source = next(item.source for item in module.functions if item.type in shared)
            cause = "a pointer to this function is persistent or crosses to another extension, so"
            raise RefusedError(
                f"{cause} it cannot reach a local through memory that is cast", source
            )

    def _name(self, symbol: str) -> str:
        return self._inner.get(symbol, symbol)

    def _type(self, type: Type) -> Type:
        if not isinstance(type, FunctionType):
            return type
        hidden = [self._hidden.type] * (type in self._takers)
        parameters = (*map(self._type, type.parameters), *hidden)
        return replace(type, parameters=parameters, result=type.result and self._type(type.result))

    def _operand(self, operand: Operand) -> Operand:
        match operand:
            case Symbol(name):
                return Symbol(self._name(name))
            case Const(value, type):
                return Const(value, self._type(type))
        return operand

    def _split(self, function: Function) -> Iterator[Function]:
        scope, name = self._symbols.scope(function), function.name

        def passing(statement: Statement) -> Statement:
            if isinstance(statement, Invoke) and _callee_of(statement, scope) in self._takers:
                statement = replace(statement, arguments=(*statement.arguments, self._variable))
            return with_operands(statement, self._operand)

        function = replace(
            function,
            parameters=tuple(replace(p, type=self._type(p.type)) for p in function.parameters),
            variables=tuple(replace(v, type=self._type(v.type)) for v in function.variables),
            result=function.result and self._type(function.result),
            code=tuple(map(passing, function.code)),
        )
        if name not in self._takers:
            yield function
            return
        has_room = len(function.parameters) < limits.MAX_PARAMETERS
        require(has_room, function.source, f"{name} has too many parameters to reach a local")
        if name in self._inner:
            yield self._entry(function)
        function = replace(
            function,
            name=self._name(name),
            role=Role.PRIVATE,
            parameters=(*function.parameters, self._hidden),
            variables=tuple(v for v in function.variables if v.name != self._hidden.name),
            is_copied=False,
        )
        self._enter(body := Body(function.source, within="list"), name, Origin.LOCAL)
        yield body.before(function)

    def _entry(self, function: Function) -> Function:
        name, body = function.name, Body(function.source, within="list")
        body.variables[self._hidden.name] = self._hidden.type
        body.assign(self._variable, Const(0, self._hidden.type))
        self._enter(body, name, Origin.ARGUMENT)
        given = (*(Variable(item.name) for item in function.parameters), self._variable)
        body.return_(body.call(function.result, Symbol(self._inner[name]), *given))
        named = (operands_of(item) for other in self._module.functions for item in other.code)
        is_copied = function.role.is_exported and any(Symbol(name) in item for item in named)
        is_copied |= function.is_copied
        return body.before(
            replace(function, variables=(), objects=(), code=(), is_copied=is_copied)
        )

    def _enter(self, body: Body, function: str, origin: Origin) -> None:
        """Adds the entries of its locals, or of its arguments, to the list."""
        for item in self._listed:
            if (item.function, item.origin) == (function, origin):
                entry, kind = _entry_of(item), Symbol if origin is Origin.LOCAL else Variable
                body.objects.append(Object(entry.name, Kind.RAM, _LAYOUTS[0].size, _ENTRY.layout))
                body.perform(entry, "store", at(_NUMBER), _new_number(body))
                body.perform(entry, "store", at(_LOCAL), kind(item.name))
                body.perform(entry, "store", at(_OUTER), _HEAD)
                body.assign(_HEAD, entry)
