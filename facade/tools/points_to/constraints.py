"""What each statement and each link says of where pointers go."""

import functools
from collections.abc import Callable, Hashable, Iterable

import networkx as nx

from facade.core.model import (
    Const,
    Function,
    Invoke,
    Module,
    Object,
    Operand,
    Return,
    Symbol,
    Variable,
)
from facade.core.scope import Scope, Symbols
from facade.core.types import BYTES, FunctionType, Int, Kind, Layout, RefType, Slot, Type
from facade.operations.arithmetic import COMPARISONS
from facade.tools.casts import (
    CAST,
    FROM_ADDRESS,
    NO_OBJECT,
    TO_VOID,
    is_address,
    is_struct,
    literal,
    moves_pointer,
    slot_of,
)
from facade.tools.control import call_graph
from facade.tools.points_to.calls import Call, CallTree
from facade.tools.points_to.solver import Solver
from facade.tools.points_to.targets import (
    ANYWHERE,
    DATA,
    FOREIGN,
    NUMBER,
    Location,
    Member,
    Origin,
    Target,
)

_ABROAD = Location(FOREIGN, 0, DATA)
_ESCAPED, _RESULT, _WHOLE = "escaped", "result", "whole"
_FROM_ABROAD, _LINK = "from abroad", "link"
# Views of a cell: all that is written there, and what is written other than as a struct's member.
_ALL, _RAW = "all", "raw"
_Views = tuple[Hashable, ...]


class Constraints:
    """A node is a variable of a call, or a slot of an object. With `follows_bytes`, integers carry
    pointers too, as the bytes of one do while they are copied."""

    def __init__(self, module: Module, follows_bytes: bool) -> None:
        self.solver: Solver[Location | Member] = Solver(lambda item: (len(item), item))
        self.tree = CallTree()
        self.symbols = symbols = Symbols(module)
        self._scopes = {item.name: symbols.scope(item) for item in module.functions}
        self._follows_bytes = follows_bytes
        self._called_from_abroad: set[str] = set()
        self._cells: set[Hashable] = set()
        self._persistent_bytes = {
            Target(Origin.STATIC, item.name)
            for item in module.objects
            if item.kind is Kind.PERSISTENT and item.layout == BYTES
        }
        self._passing_on = set(self._scopes) if follows_bytes else _passing_on(module, symbols)
        self.solver.add(_FROM_ABROAD, [_ABROAD])
        self._each(_ESCAPED, self._escape)
        for item in module.objects:
            self._link(item)
        for function in module.functions:
            if function.role.is_bindable or function.name in module.guards():
                self._call_from_abroad(function.name)
            elif function.role.starts_commands:
                self._call_from_kernel(function)

    def node(self, call: Call, operand: Operand) -> Hashable:
        if isinstance(operand, Symbol):
            self.solver.add((call.number, operand), self._named(operand.name, call))
        return call.number, operand

    def _named(self, name: str, call: Call | None) -> list[Location]:
        if call and name in call.scope.frame:
            return [Location(Target(Origin.LOCAL, name, call.name), call.number, 0)]
        if name in self.symbols.objects:
            return [Location(Target(Origin.STATIC, name), 0, 0)]
        return [Location(Target(Origin.FUNCTION, name), 0, 0)] if name in self._scopes else []

    def _is_followed(self, type: Type | None) -> bool:
        return _is_pointer(type) or (self._follows_bytes and isinstance(type, Int))

    def _each(self, node: Hashable, action: Callable[[Location], None]) -> None:
        self.solver.watch(node, lambda item: action(item) if isinstance(item, Location) else None)

    # Memory

    def _layout_of(self, target: Target) -> Layout:
        item = None
        if target.origin is Origin.LOCAL:
            item = self._scopes[target.function].frame[target.name]
        elif target.origin is Origin.STATIC:
            item = self.symbols.objects[target.name]
        return self.symbols.layouts[item.layout if item else BYTES]

    def _cells_of(
        self, at: Location, displacement: int, type: Type | None, is_read: bool, views: _Views
    ) -> list[Hashable]:
        """A member is read in its own `views` and as what is written raw. All is read raw."""
        if not self._follows_bytes or not views:
            views = (_ALL,) if is_read or not self._follows_bytes else (_ALL, _RAW)
        else:
            views = (*views, _RAW if is_read else _ALL)
        return [self._cell(at, displacement, type, is_read, view) for view in views]

    def _cell(
        self, at: Location, displacement: int, type: Type | None, is_read: bool, view: Hashable
    ) -> Hashable:
        """What is written ANYWHERE can be read from each cell, and each cell from the whole."""
        layout, offset = self._layout_of(at.target), at.offset
        if not layout.slots:
            offset = DATA
        elif offset >= 0:
            offset = _cell_at(layout, (offset + displacement) % layout.size, type)
        whole, anywhere, cell = (
            (at.target, at.call, view, key) for key in (_WHOLE, ANYWHERE, offset)
        )
        if cell not in self._cells:
            self._cells.add(cell)
            self.solver.include(anywhere, cell)
            self.solver.include(cell, whole)
        return whole if is_read and cell == anywhere else cell

    def _load(
        self, at: Location, displacement: int, node: Hashable, type: Type | None, views: _Views
    ) -> None:
        """Without a type, it is of any number of bytes."""
        if at.target.is_object:
            for cell in self._cells_of(at, displacement, type, True, views):
                self.solver.include(cell, node)
        elif at.target == FOREIGN and _is_pointer(type):
            self.solver.add(node, [_ABROAD])
        if _is_pointer(type) and at.target in self._persistent_bytes:  # from an earlier version
            self.solver.add(node, (Location(item, 0, DATA) for item in self._persistent_bytes))

    def _store(
        self, at: Location, displacement: int, node: Hashable, type: Type | None, views: _Views
    ) -> None:
        if at.target.is_object:
            for cell in self._cells_of(at, displacement, type, False, views):
                self.solver.include(node, cell)
        elif at.target == FOREIGN and _is_pointer(type):
            self.solver.include(node, _ESCAPED)

    def _moved(self, at: Location, distance: Operand, unit: int) -> list[Location]:
        """Its offset is kept by steps of whole records, and on the way back to a container."""
        size = self._layout_of(at.target).size
        if at.offset < 0 or unit % size == 0:
            return [at]
        if isinstance(distance, Const) and distance.value <= 0:
            return [at._replace(offset=(at.offset + distance.value * unit) % size)]
        return [at._replace(offset=ANYWHERE)]

    def _parts(self, at: Location, start: int, size: int, type: Type | None) -> list[Location]:
        """A pointer to an array in a record stands for one to each element, so a step is a copy."""
        outer = self._layout_of(at.target)
        if at.offset < 0 or not outer.slots or not isinstance(type, RefType):
            return [at]
        inner = self.symbols.layouts[type.layout]
        if not inner.slots:
            start = (at.offset + start) % outer.size
            is_data = start + size <= outer.size and not outer.slots_between(start, start + size)
            return [at._replace(offset=DATA if is_data else ANYWHERE)]
        starts = range(at.offset + start, at.offset + start + max(size, 1), inner.size)
        return [at._replace(offset=offset % outer.size) for offset in starts]

    def _link(self, container: Object) -> None:
        (at,), layout = self._named(container.name, None), self.symbols.layouts[container.layout]
        for link in container.links:
            types = (slot.type for slot in layout.slots if slot.offset == link.slot % layout.size)
            type = next(types, RefType())
            cell = container.name, link.slot, _LINK
            self._store(at, link.slot, cell, type, views=())
            self.solver.add(cell, [NUMBER] * (link.symbol == NO_OBJECT))
            for target in self._named(link.symbol, None):
                if self._follows_bytes and link.offset % self._layout_of(target.target).size:
                    target = target._replace(offset=ANYWHERE)
                self.solver.add(cell, self._parts(target, link.start, link.length, type))
                self.solver.add(cell, [Member(container.name, link.slot, link.start, link.length)])

    def _escape(self, at: Location) -> None:
        """Another extension may call it, or take and leave pointers in its slots."""
        if at.target.origin is Origin.FUNCTION:
            self._call_from_abroad(at.target.name)
        elif at.offset != DATA:
            for slot in self._layout_of(at.target).slots:
                start = at._replace(offset=0)
                self._store(start, slot.offset, _FROM_ABROAD, slot.type, views=())
                self.solver.include(self._cell(start, slot.offset, slot.type, True, _ALL), _ESCAPED)

    # Calls

    def _call_from_kernel(self, function: Function) -> None:
        call = self.tree.root(self._scopes[function.name])
        for item in function.parameters:
            if item.type == RefType():
                array = Location(Target(Origin.ARGUMENT, item.name, function.name), 0, DATA)
                self.solver.add(self.node(call, Variable(item.name)), [array])
        self._translate(call)

    def _call_from_abroad(self, name: str) -> None:
        if name not in self._called_from_abroad:
            self._called_from_abroad.add(name)
            call = self.tree.root(self._scopes[name])
            for item in call.scope.function.parameters:
                if not isinstance(item.type, Int):
                    self.solver.add(self.node(call, Variable(item.name)), [_ABROAD])
            self.solver.include((call.number, _RESULT), _ESCAPED)
            self._translate(call)

    def _call(self, caller: Call, invoke: Invoke, code: Location) -> None:
        if code.target == FOREIGN:
            self._call_abroad(caller, invoke)
        if code.target.origin is not Origin.FUNCTION:
            return
        scope, known = self._scopes[code.target.name], len(self.tree.calls)
        type = scope.function.type
        if _shape(type) != _shape(caller.scope.type_of(invoke.receiver)):
            return
        is_followed = any(map(self._is_followed, (*type.parameters, type.result)))
        callee = self.tree.callee(
            caller, scope, is_followed and code.target.name in self._passing_on
        )
        if callee.number == known:
            self._translate(callee)
        for argument, item in zip(invoke.arguments, scope.function.parameters, strict=True):
            self.solver.include(self.node(caller, argument), self.node(callee, Variable(item.name)))
        if invoke.target:
            result = self.node(caller, Variable(invoke.target))
            self.solver.include((callee.number, _RESULT), result)

    def _call_abroad(self, caller: Call, invoke: Invoke) -> None:
        for argument in invoke.arguments:
            if not isinstance(caller.scope.type_of(argument), Int):
                self.solver.include(self.node(caller, argument), _ESCAPED)
        if invoke.target and not isinstance(caller.scope.variables[invoke.target], Int):
            self.solver.add(self.node(caller, Variable(invoke.target)), [_ABROAD])

    # Statements

    def _translate(self, call: Call) -> None:
        for position, statement in enumerate(call.scope.function.code):
            match statement:
                case Return(value) if value is not None:
                    self.solver.include(self.node(call, value), (call.number, _RESULT))
                case Invoke(_, Symbol(name), "call") if name not in self._scopes:
                    self._call_abroad(call, statement)
                case Invoke(_, receiver, "call"):
                    enter = functools.partial(self._call, call, statement)
                    self._each(self.node(call, receiver), enter)
                case Invoke(_, _, method) if statement.is_call or method == "fields":
                    self._call_abroad(call, statement)
                case Invoke(_, _, "store" | "move"):
                    self._write(call, position, statement)
                case Invoke(str(target)) if self._is_followed(call.scope.variables[target]):
                    self._compute(call, position, statement, Variable(target))

    def _write(self, call: Call, position: int, invoke: Invoke) -> None:
        container = self.node(call, invoke.receiver)
        if invoke.method == "move" and self._follows_bytes:
            source, moved = self.node(call, invoke.arguments[0]), (call.number, position)
            self._each(source, lambda at: self._load(at, 0, moved, None, views=()))
            self._each(container, lambda at: self._store(at, 0, moved, None, views=()))
        elif invoke.method == "store":
            type, value = call.scope.type_of(invoke.arguments[1]), invoke.arguments[1]
            if self._is_followed(type) and not isinstance(value, Const):
                node, views = self.node(call, value), _views_of(invoke, call.scope)
                self._each(
                    container, lambda at: self._store(at, literal(invoke), node, type, views)
                )

    def _compute(self, call: Call, position: int, invoke: Invoke, target: Variable) -> None:
        receiver, result = self.node(call, invoke.receiver), self.node(call, target)
        type = call.scope.variables[target.name]
        match invoke.method, invoke.arguments:
            case "load", _:
                start, views = literal(invoke), _views_of(invoke, call.scope)
                self._each(receiver, lambda at: self._load(at, start, result, type, views))
            case "slice", (Const(start), Const(size)):
                self.solver.add(result, [Member(call.name, position, start, size)])
                self._derive(receiver, result, lambda at: self._parts(at, start, size, type))
            case "+" | "step", (distance,) if self._follows_bytes and isinstance(type, RefType):
                unit = self.symbols.layouts[type.layout].size if invoke.method == "step" else 1
                self._derive(receiver, result, lambda at: self._moved(at, distance, unit))
            case method, _ if method == CAST:
                self._derive(receiver, result, lambda at: [_after_cast(at)])
            case method, _ if method == FROM_ADDRESS:
                self.solver.add(result, [NUMBER])
                self._derive(receiver, result, lambda at: [at._replace(offset=ANYWHERE)])
            case _ if _is_pointer(type) or is_address(invoke):
                self.solver.include(receiver, result)
            case method, _ if isinstance(call.scope.type_of(invoke.receiver), Int):
                for operand in () if method in COMPARISONS else invoke.operands:
                    self.solver.include(self.node(call, operand), result)

    def _derive(
        self, origin: Hashable, node: Hashable, change: Callable[[Location], Iterable[Location]]
    ) -> None:
        def pass_on(item: Location | Member) -> None:
            self.solver.add(node, change(item) if isinstance(item, Location) else [item])

        self.solver.watch(origin, pass_on)


def _is_pointer(type: Type | None) -> bool:
    return isinstance(type, RefType | FunctionType)


def _views_of(access: Invoke, scope: Scope) -> _Views:
    """C keeps members of unlike types apart, in a pool too. Programs do overlay structs,
    so a `void *` may meet any pointer at its own offset. A union's pointer has no view."""
    layout, slot = scope.layout_of(access.receiver), slot_of(access, scope)
    if not moves_pointer(access, scope):
        return (Int,) if layout.slots else ()
    # All arrays of pointers to bytes share one layout, whatever these point to in C.
    if slot is None or (slot.type == RefType() and layout.size == slot.type.size):
        return ()
    sort = isinstance(slot.type, FunctionType), is_struct(slot.type)
    return (sort, literal(access)) if any(sort) or slot.type is TO_VOID else (sort,)


def _passing_on(module: Module, symbols: Symbols) -> set[str]:
    """The functions by which a pointer can get anywhere. Copies of others would tell nothing."""
    graph, found = call_graph(module), set()
    for scope in map(symbols.scope, module.functions):
        invokes = (item for item in scope.function.code if isinstance(item, Invoke))
        if _is_pointer(scope.function.result) or any(
            moves_pointer(item, scope) or (item.is_call and not isinstance(item.receiver, Symbol))
            for item in invokes
        ):
            found.add(scope.function.name)
    return set(nx.multi_source_dijkstra_path_length(graph.reverse(), found)) if found else found


def _after_cast(at: Location) -> Location:
    """A pointer to a member between the slots may become one to the whole record."""
    return at._replace(offset=ANYWHERE) if at.offset == DATA else at


def _cell_at(layout: Layout, offset: int, type: Type | None) -> int:
    """A slot that the access fits, or DATA if it touches none."""
    if type is None or offset + type.size > layout.size:
        return ANYWHERE
    match layout.slots_between(offset, offset + type.size):
        case []:
            return DATA
        case [Slot(0, own)] if own.size == type.size:
            return offset
    return ANYWHERE


def _shape(type: Type | None) -> Hashable:
    """What no cast between pointers to functions changes."""
    if isinstance(type, FunctionType):
        return tuple(map(_shape, (*type.parameters, type.result)))
    return RefType() if isinstance(type, RefType) else type
