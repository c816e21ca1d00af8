"""The list of the live locals that a pointer in exposed memory may name.

No static may refer to a frame, but a frame may refer to those outside it. So each such local has an
entry in its own frame, and the list's head is a hidden parameter. An entry has a number that no
earlier one had, and a pointer whose local has ended finds none. The arrays of a command count as
locals of the function that the kernel calls.
"""

import contextlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import networkx as nx

from facade.core import limits
from facade.core.errors import RefusedError, require
from facade.core.model import (
    Const,
    Declaration,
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
from facade.core.scope import Symbols
from facade.core.types import DATA, FunctionType, Int, Kind, Layout, RefType, Slot, Type
from facade.linking.interface import reachable_types
from facade.tools.body import Body, at, count
from facade.tools.memory.helpers import index_in, last_byte
from facade.tools.operands import with_operands
from facade.tools.points_to import Origin, Target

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
_LASTING = Object("__lasting", Kind.CONSTANT, DATA.size, "__lasting")


@contextlib.contextmanager
def each_local(body: Body) -> Iterator[tuple[Operand, Operand, str]]:
    """Writes a loop, from the innermost out. Gives a local, its number, and a label to go on."""
    entry, top, other, done = body.variable(_ENTRY), *(body.new_label() for _ in range(3))
    body.assign(entry, _HEAD)
    body.label(top)
    body.jump_when(entry, "==", Const(0, _ENTRY), done)
    local = body.invoke(DATA, entry, "load", at(_LOCAL))
    yield local, body.invoke(Int.U32, entry, "load", at(_NUMBER)), other
    body.label(other)
    body.assign(entry, body.invoke(_ENTRY, entry, "load", at(_OUTER)))
    body.jump(top)
    body.label(done)


def expired(body: Body) -> Operand:
    """What a pointer to a local that has ended points to. It reaches no byte, and is not null."""
    return body.invoke(DATA, Symbol(_COUNTER.name), "slice", at(1), count(0))


def check_alive(body: Body, pointer: Operand) -> None:
    """Before an access that would trap anyway, this gives the trap its true kind."""
    room, alive = body.invoke(Int.I16, pointer, "room"), body.new_label()
    body.jump_when(room, ">", at(0), alive)
    body.jump_when(body.invoke(DATA, pointer, "+", room), "!=", expired(body), alive)
    trap_as_outliving(body)
    body.label(alive)


def check_outside(body: Body, result: Operand, array: Operand) -> None:
    """No function returns a pointer into its own array of variable length."""
    index_in(body, last_byte(body, result), array, outside := body.new_label())
    trap_as_outliving(body)
    body.label(outside)


def trap_as_outliving(body: Body) -> None:
    body.perform(Symbol(_LASTING.name), "store", at(0), Symbol(_COUNTER.name))


def stand_for(body: Body, local: Target, array: Operand) -> None:
    """From here on, the entry of that local is the array's."""
    body.perform(_entry_of(local), "store", at(_LOCAL), array)


def _entry_of(local: Target) -> Symbol:
    return Symbol(f"__local.{local.name}")


def with_hidden_parameters(
    module: Module, listed: Collection[Target], regions: Iterable[str]
) -> Module:
    """One is the list's head, and one is for each of the `regions` that are locals."""
    objects, layouts = (*module.objects, _COUNTER, _LASTING), (*module.layouts, *_LAYOUTS)
    module = replace(module, objects=objects, layouts=layouts)
    if listed:
        module = _Threading(module, Parameter(_HEAD.name, _ENTRY), "listed", listed).module()
    for index, region in enumerate(regions):
        module = _Threading(module, Parameter(region, DATA), f"inner.{index}").module()
    return module


class _Threading:
    """A hidden parameter goes to each function that reads it, to its callers up to one that
    declares it as a variable, and to all functions of a type whose pointers may lead to one."""

    def __init__(
        self, module: Module, hidden: Parameter, suffix: str, listed: Collection[Target] = ()
    ) -> None:
        self._module, self._hidden, self._listed = module, hidden, sorted(listed)
        self._variable = variable = Variable(hidden.name)
        self._symbols = symbols = Symbols(module)
        graph, pointed_to = nx.DiGraph(), module.addresses_taken()
        graph.add_node(variable)
        for scope in map(symbols.scope, module.functions):
            name = scope.function.name
            if name in pointed_to:
                graph.add_edges_from([(name, scope.function.type), (scope.function.type, name)])
            for statement in () if hidden.name in scope.variables else scope.function.code:
                if variable in operands_of(statement):
                    graph.add_edge(name, variable)
                elif isinstance(statement, Invoke) and statement.method == "call":
                    callee = statement.receiver
                    graph.add_edge(
                        name, callee.name if isinstance(callee, Symbol) else scope.type_of(callee)
                    )
        self._needy = nx.ancestors(graph, variable)
        entries = module.guards() | {f.name for f in module.functions if f.role is not Role.PRIVATE}
        # Whatever is called from outside keeps its name and type, and passes null.
        self._inner = {name: f"{name}.{suffix}" for name in entries if name in self._needy}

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
            module,
            functions=tuple(functions),
            objects=tuple(objects),
            layouts=tuple(layouts),
        )

    def _check_own_types(self) -> None:
        module, fixed = self._module, []
        for function in module.declared_functions():
            if function.role.is_bindable:
                fixed += [*function.type.parameters, *filter(None, [function.result])]
        fixed += (RefType(item.layout) for item in module.objects if item.kind is Kind.PERSISTENT)
        fixed += (RefType(item.layout) for item in module.classes)
        if shared := self._needy & set(reachable_types(fixed, self._symbols)):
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
        hidden = [self._hidden.type] * (type in self._needy)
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
            match statement:
                case Invoke(_, callee, "call", arguments):
                    key = callee.name if isinstance(callee, Symbol) else scope.type_of(callee)
                    statement = replace(
                        statement, arguments=arguments + (self._variable,) * (key in self._needy)
                    )
            return with_operands(statement, self._operand)

        function = replace(
            function,
            parameters=tuple(replace(p, type=self._type(p.type)) for p in function.parameters),
            variables=tuple(replace(v, type=self._type(v.type)) for v in function.variables),
            result=function.result and self._type(function.result),
            code=tuple(map(passing, function.code)),
        )
        if name not in self._needy:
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
        body = Body(function.source, within="list")
        for item in self._listed:
            if item.function == name and item.origin is Origin.LOCAL:
                _enter(body, _entry_of(item), Symbol(item.name))
        yield _after(body, function)

    def _entry(self, function: Function) -> Function:
        name, body = function.name, Body(function.source, within="list")
        body.variables[self._hidden.name] = self._hidden.type
        body.assign(self._variable, Const(0, self._hidden.type))
        for item in self._listed:
            if item.function == name and item.origin is Origin.ARGUMENT:
                _enter(body, _entry_of(item), Variable(item.name))
        inner, given = Symbol(self._inner[name]), [Variable(p.name) for p in function.parameters]
        result = None
        if function.result:
            result = body.invoke(function.result, inner, "call", *given, self._variable)
        else:
            body.perform(inner, "call", *given, self._variable)
        body.code.append(Return(result, body.source))
        named = (operands_of(item) for other in self._module.functions for item in other.code)
        is_copied = function.role.is_exported and any(Symbol(name) in item for item in named)
        is_copied |= function.is_copied
        return _after(
            body, replace(function, variables=(), objects=(), code=(), is_copied=is_copied)
        )


def new_number(body: Body) -> Operand:
    counter = Symbol(_COUNTER.name)
    last = body.invoke(Int.U32, counter, "load", at(0))
    number = body.invoke(Int.U32, last, "+", Const(1, Int.U32))
    number = body.invoke(Int.U32, number, "&", Const(FIRST_NUMBER - 1, Int.U32))
    body.perform(counter, "store", at(0), number)
    return body.invoke(Int.U32, number, "|", Const(FIRST_NUMBER, Int.U32))


def _enter(body: Body, entry: Symbol, local: Operand) -> None:
    body.objects.append(Object(entry.name, Kind.RAM, _LAYOUTS[0].size, _ENTRY.layout))
    body.perform(entry, "store", at(_NUMBER), new_number(body))
    body.perform(entry, "store", at(_LOCAL), local)
    body.perform(entry, "store", at(_OUTER), _HEAD)
    body.assign(_HEAD, entry)


def _after(body: Body, function: Function) -> Function:
    variables = (*function.variables, *(Declaration(*item) for item in body.variables.items()))
    objects, code = (*function.objects, *body.objects), (*body.code, *function.code)
    return replace(function, variables=variables, objects=objects, code=code)
