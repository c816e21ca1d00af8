"""Which pointers are short: a virtual address of two bytes, in variables and slots as in bytes.

A short pointer names only statics, functions and some `locals`, and has no bounds of its own. So a
pointer is one only where that loses little: it points to code, or to a struct that holds pointers,
or always into the whole of one object, or it comes from short pointers alone. Shortness spreads
from the loads of exposed memory along the flow of values, so that few conversions remain.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

import networkx as nx
from networkx.utils import UnionFind

from facade.core.errors import RefusedError, Source
from facade.core.model import Const, Invoke, Link, Object, Operand, Return, Symbol, Variable
from facade.core.scope import Scope
from facade.core.types import DATA, FunctionType, Int, RefType, Type
from facade.tools import casts
from facade.tools.memory.addresses import MARGIN
from facade.tools.memory.exposure import RESULT, Exposure, Place
from facade.tools.points_to import Origin, PointsTo, Target

_REFERENCE = "a reference that comes from elsewhere"
_SLICE = 1 << 16  # as a step, it is longer than any
_MOVING = ("copy", "+", "step", casts.CAST)
_BULK = ("move", "fill", casts.MOVE_AS_BYTES, casts.CLEAR_AS_BYTES)

# A function and one of its operands, or a place. Those that must agree stand for each other.
_Node = Hashable


class ShortPointers:
    def __init__(
        self, exposure: Exposure, points_to: PointsTo, can_name: Callable[[set[Target]], bool]
    ) -> None:
        """`can_name` tells whether one address can name any of those objects."""
        self._exposure, self._points_to, self._can_name = exposure, points_to, can_name
        self._same = UnionFind()
        self._flow = nx.DiGraph()
        self._types: defaultdict[_Node, list[Type]] = defaultdict(list)
        self._operands: defaultdict[_Node, list[tuple[str, Operand]]] = defaultdict(list)
        self._places: defaultdict[_Node, list[Place]] = defaultdict(list)
        self._links: defaultdict[_Node, list[Link]] = defaultdict(list)
        self._loaded: set[_Node] = set()  # from exposed memory
        self._made: set[_Node] = set()  # of an integer
        self._stored: set[_Node] = set()  # in exposed memory
        self._used: set[_Node] = set()  # other than by being passed on
        self._mistyped: dict[_Node, Source | None] = {}  # given a function of another type
        self._compared: list[tuple[_Node, _Node]] = []
        self._sliced: set[Target] = set()  # to a length that is not constant
        self._extents: defaultdict[_Node, float] = defaultdict(int)  # the bytes that its uses reach
        self._steps_back: defaultdict[int, set[_Node]] = defaultdict(set)
        self._known_targets: dict[_Node, set[Target]] = {}
        self._tie()
        for item in exposure.module.objects:
            for link in item.links:
                self._note_link(item, link)
        for scope in exposure.scopes.values():
            self._note_function(scope)
        self._short = self._choose()
        self._full_loads = [node for node in self._loaded - self._short if not self._is_code(node)]
        self._add_converted()
        self._drop_widened()
        self._check_mistyped()
        self._anchors = {
            step: self._reached(nodes, self._short.__contains__, farthest=step)
            for step, nodes in self._steps_back.items()
        }

    # Questions

    def is_short(self, scope: Scope, operand: Operand) -> bool:
        is_variable = isinstance(operand, Variable)
        return is_variable and self._same[scope.function.name, operand] in self._short

    def places(self) -> set[Place]:
        return {place for node in self._short for place in self._places[node]}

    def is_stored_short(self, scope: Scope, operand: Operand) -> bool:
        """Whether exposed memory need keep only its address."""
        if isinstance(operand, Const):
            return True
        return self._is_stored_short(self._same[scope.function.name, operand])

    def has_full_loads(self) -> bool:
        return bool(self._full_loads)

    def unfit_locals(self) -> set[Target]:
        """Those whose pointers exposed memory holds in full, or would lose an end if short."""
        stored = (node for node in self._stored if not self._is_stored_short(node))
        found = {item for node in (*self._full_loads, *stored) for item in self._targets(node)}
        for node in self._reached(self._short, lambda _: True, farthest=_SLICE):
            targets = self._targets(node)
            if any(item.origin is Origin.LOCAL for item in targets) and self._may_overrun(node):
                found |= targets
        return {item for item in found if item.origin is Origin.LOCAL}

    def statics(self) -> set[str]:
        """All that a short pointer may name."""
        stored = filter(self._is_stored_short, self._stored)
        targets = (item for node in (*self._short, *stored) for item in self._targets(node))
        return {item.name for item in targets if item.origin is Origin.STATIC}

    def anchor(self, scope: Scope, operand: Operand, displacement: int) -> int:
        """A distance up to the displacement at which a pointer is inside its region. `container_of`
        may have taken the pointer itself to before the start."""
        node = self._same[scope.function.name, operand]
        steps = (step for step, nodes in self._anchors.items() if node in nodes)
        return max((step for step in steps if step <= displacement), default=0)

    def reads_bytes_of_pointers(self) -> bool:
        """Whether a struct that holds pointers may be read byte by byte, as `memcmp` does."""
        structs = (node for node, types in self._types.items() if any(map(casts.is_struct, types)))
        # A constant step forwards leads to a member, such as a flexible array.
        views = self._reached(structs, lambda _: True, farthest=1)
        containers = {
            target
            for scope, invoke in self._exposure.invokes
            if self._exposure.is_encoded(invoke, scope)
            for target in self._points_to.targets(scope.function.name, invoke.receiver)
        }
        return any(
            invoke.method == "load"
            and scope.variables[invoke.target or ""].size == 1
            and not casts.is_struct(scope.type_of(invoke.receiver))
            and self._same[scope.function.name, invoke.receiver] in views
            and containers & self._points_to.targets(scope.function.name, invoke.receiver)
            for scope, invoke in self._exposure.invokes
        )

    # The flow of values

    def _tie(self) -> None:
        exposure = self._exposure
        for pair in exposure.ties():
            self._same.union(*pair)
        for name, scope in exposure.scopes.items():
            for index, item in enumerate(scope.function.parameters):
                own = exposure.place(None, Symbol(name), index)
                self._same.union(own, (name, Variable(item.name)))
        for place in (place for pair in exposure.ties() for place in pair):
            self._note_place(place)  # it has the type of its twin, even if no code reaches it

    def _node(self, scope: Scope, operand: Operand) -> _Node | None:
        """None for null, and for what is no pointer."""
        type, key = scope.type_of(operand), (scope.function.name, operand)
        if isinstance(operand, Const) or not isinstance(type, RefType | FunctionType):
            return None
        node: _Node = self._same[key]
        if key not in self._operands[node]:
            self._operands[node].append(key)
            self._types[node].append(type)
            self._flow.add_node(node)
        return node

    def _place(self, scope: Scope | None, operand: Operand, key: int) -> _Node | None:
        place = None if isinstance(operand, Const) else self._exposure.place(scope, operand, key)
        return _REFERENCE if place is None else self._note_place(place)

    def _note_place(self, place: Place) -> _Node | None:
        if not isinstance(type := self._exposure.declared_type(place), RefType | FunctionType):
            return None
        node: _Node = self._same[place]
        if place not in self._places[node]:
            self._places[node].append(place)
            self._types[node].append(type)
            self._flow.add_node(node)
        return node

    def _join(self, origin: _Node | None, node: _Node | None, step: int = 0) -> None:
        if origin is not None and node is not None:
            known = self._flow.get_edge_data(origin, node, {"step": step})
            self._flow.add_edge(origin, node, step=min(step, known["step"]))

    def _note_link(self, item: Object, link: Link) -> None:
        exposure = self._exposure
        if exposure.is_encoded_link(item, link):
            return
        key = link.slot % exposure.symbols.layouts[item.layout].size
        if (node := self._place(None, Symbol(item.name), key)) is not None:
            self._links[node].append(link)
            self._join(_REFERENCE, node)
            if link.symbol in exposure.symbols.functions and not exposure.has_shape(
                link.symbol, self._types[node][-1]
            ):
                self._mistyped[node] = None

    def _note_function(self, scope: Scope) -> None:
        own = Symbol(scope.function.name)
        for index, item in enumerate(scope.function.parameters):
            self._place(None, own, index)
            self._node(scope, Variable(item.name))
        for statement in scope.function.code:
            if isinstance(statement, Return) and statement.value:
                self._join(self._node(scope, statement.value), self._place(None, own, RESULT))
            elif isinstance(statement, Invoke) and not casts.is_arithmetic(statement, scope):
                self._note_invoke(scope, statement)

    def _note_invoke(self, scope: Scope, invoke: Invoke) -> None:
        receiver, *arguments = (self._node(scope, item) for item in invoke.operands)
        target = self._node(scope, Variable(invoke.target)) if invoke.target else None
        is_encoded = self._exposure.is_encoded(invoke, scope)
        if invoke.method not in _MOVING:
            passes_on = invoke.method in ("store", "call")
            self._used.update((receiver,) if passes_on else (receiver, *arguments))
        for node in (receiver, *arguments[: invoke.method in ("move", casts.MOVE_AS_BYTES)]):
            self._extents[node] = max(self._extents[node], _extent(scope, invoke))
        match invoke.method, invoke.arguments:
            case method, _ if method in _MOVING:
                self._note_move(scope, invoke, receiver, target)
            case "slice", (_, length):
                is_whole = isinstance(length, Const) and casts.is_struct(self._types[target][-1])
                self._join(receiver if is_whole else _REFERENCE, target, _SLICE)
                if not isinstance(length, Const):
                    self._join(receiver, target)
                    self._sliced |= self._points_to.targets(scope.function.name, invoke.receiver)
            case casts.FROM_ADDRESS, _:
                self._made.add(target)
            case "load", _ if is_encoded:
                self._loaded.add(target)
            case "store", _ if is_encoded:
                self._stored.update(filter(None, arguments))
            case "load", (Const(start),) if target:
                self._join(self._place(scope, invoke.receiver, start), target)
            case "store", (Const(start), _) if casts.moves_pointer(invoke, scope):
                self._join(arguments[1], self._place(scope, invoke.receiver, start))
            case "call", _:
                for index, argument in enumerate(arguments):
                    self._join(argument, self._place(scope, invoke.receiver, index))
                self._join(self._place(scope, invoke.receiver, RESULT), target)
            case "==" | "!=", _ if receiver and arguments[0]:
                self._compared += [(receiver, arguments[0]), (arguments[0], receiver)]
            case _:
                self._join(_REFERENCE, target)

    def _note_move(
        self, scope: Scope, invoke: Invoke, receiver: _Node | None, target: _Node | None
    ) -> None:
        origin, to = scope.type_of(invoke.receiver), scope.variables[invoke.target or ""]
        step = 0
        match invoke.method, invoke.arguments, origin, to:
            case "+", (Const(distance),), _, _ if (step := Int.I16.wrap(distance)) < 0:
                self._steps_back[-step].add(target)
            case _, _, FunctionType(), FunctionType() if casts.erased(origin) != casts.erased(to):
                self._mistyped[target] = invoke.source
        self._join(receiver, target, step)

    # The choice

    def _choose(self) -> set[_Node]:
        entering = self._loaded | self._made
        seeds = {*entering, *self._mistyped}
        short = self._reached(seeds, self._fits)
        # What is on its way to exposed memory, or to a comparison, is converted once, and early.
        compared = (node for other, node in self._compared if other in short)
        backward = self._reached((*self._stored, *compared), self._fits, _SLICE, is_backward=True)
        for node in backward:
            if self._is_code(node) or (self._places[node] and self._is_struct(node)):
                seeds.add(node)
        short = self._reached(seeds, self._fits)
        waiting = list(short)
        while waiting:
            node = waiting.pop()
            is_derived = node not in entering and set(self._flow.predecessors(node)) <= short
            if node in short and not (is_derived or self._needs_no_bounds(node)):
                short.remove(node)
                waiting += self._flow.successors(node)
        return short

    def _drop_widened(self) -> None:
        """What only ever becomes a reference may as well be one from its start."""
        waiting, needed = list(self._short), self._loaded | self._used | self._stored
        while waiting:
            node = waiting.pop()
            may_go = not (node in needed or self._places[node] or self._is_code(node))
            if may_go and node in self._short and self._short.isdisjoint(self._flow.succ[node]):
                self._short.remove(node)
                waiting += self._flow.predecessors(node)

    def _add_converted(self) -> None:
        """What is only ever converted may as well be short from its start."""
        waiting = [other for node in self._short for other in self._flow.predecessors(node)]
        waiting += self._stored
        while waiting:
            node = waiting.pop()
            if node in self._short or node in self._used or node in self._loaded:
                continue
            is_converted = self._short.issuperset(self._flow.successors(node))
            is_symbol = any(isinstance(operand, Symbol) for _, operand in self._operands[node])
            is_converted &= node not in self._stored or self._is_stored_short(node)
            if is_converted and not is_symbol and self._fits(node):
                self._short.add(node)
                waiting += self._flow.predecessors(node)

    def _reached(
        self,
        starts: Iterable[_Node],
        admits: Callable[[_Node], bool],
        farthest: float = math.inf,
        is_backward: bool = False,
    ) -> set[_Node]:
        """It takes no step of `farthest` bytes or more forwards."""
        neighbours = self._flow.pred if is_backward else self._flow.succ
        found, waiting = set(), [node for node in starts if node in self._flow]
        while waiting:
            if (node := waiting.pop()) not in found and admits(node):
                found.add(node)
                edges = neighbours[node].items()
                waiting += (other for other, edge in edges if edge["step"] < farthest)
        return found

    def _sources(self, node: _Node) -> list[tuple[str, Operand]]:
        """The operands that stand for a node, or whose values come to its place."""
        others = self._flow.predecessors(node) if self._places[node] else ()
        return [key for item in (node, *others) for key in self._operands[item]]

    def _targets(self, node: _Node) -> set[Target]:
        if node not in self._known_targets:
            found = {item for key in self._sources(node) for item in self._points_to.targets(*key)}
            linked = self._exposure.symbols.objects.keys() & (k.symbol for k in self._links[node])
            self._known_targets[node] = found | {Target(Origin.STATIC, name) for name in linked}
        return self._known_targets[node]

    def _member_sizes(self, node: _Node) -> list[int]:
        return [item.size for key in self._sources(node) for item in self._points_to.members(*key)]

    def _size_of(self, item: Target) -> int:
        exposure = self._exposure
        among = exposure.scopes[item.function].frame if item.function else exposure.symbols.objects
        return among[item.name].size

    def _is_code(self, node: _Node) -> bool:
        return any(isinstance(type, FunctionType) for type in self._types[node])

    def _is_struct(self, node: _Node) -> bool:
        return all(map(casts.is_struct, self._types[node]))

    def _fits(self, node: _Node) -> bool:
        if node == _REFERENCE or any(map(self._exposure.is_fixed, self._places[node])):
            return False
        if self._is_code(node):
            return all(item.origin is not Origin.FOREIGN for item in self._targets(node))
        return self._can_name(self._targets(node))

    def _needs_no_bounds(self, node: _Node) -> bool:
        if self._is_code(node) or self._is_struct(node):
            return True
        objects = {item for item in self._targets(node) if item.is_object}
        if len(objects) != 1:
            return not objects
        size = self._size_of(next(iter(objects)))
        lengths = (*self._member_sizes(node), *(link.length for link in self._links[node]))
        return objects.isdisjoint(self._sliced) and all(length >= size for length in lengths)

    def _may_overrun(self, node: _Node) -> bool:
        """Whether a use may pass an end that the check against a region does not know."""
        is_given_away = any(map(self._exposure.is_fixed, self._places[node]))
        extent = math.inf if is_given_away else self._extents[node]
        # After `container_of`, the member starts further on.
        extent -= min((step for step, nodes in self._anchors.items() if node in nodes), default=0)
        objects, sizes = [t for t in self._targets(node) if t.is_object], self._member_sizes(node)
        if len(objects) == 1:
            extent = min(extent, self._size_of(objects[0]))
        else:
            statics = (item for item in objects if item.origin is Origin.STATIC)
            sizes += (MARGIN, *map(self._size_of, statics))
        return any(size < extent for size in sizes)

    def _is_stored_short(self, node: _Node) -> bool:
        """A load in the full form would not find the end of the one object that it may be in."""
        if not (self._fits(node) and self._needs_no_bounds(node)):
            return node in self._short
        objects = {item for item in self._targets(node) if item.is_object}
        is_unseen = all(objects.isdisjoint(self._targets(load)) for load in self._full_loads)
        return is_unseen or self._is_struct(node)

    def _check_mistyped(self) -> None:
        """Only a number can stand for a function of another type."""
        for start, source in self._mistyped.items():
            alike = {node for node, types in self._types.items() if self._types[start][0] in types}
            containers = self._reached([start], alike.__contains__)
            if not containers <= self._short:
                cause = "a function that is cast to another type cannot be persistent"
                raise RefusedError(f"{cause}, or cross between extensions", source)


def _extent(scope: Scope, invoke: Invoke) -> float:
    """How many bytes it may reach from a pointer on. A step forwards may lead to any."""
    match invoke.method, invoke.arguments:
        case "load", (Const(start),):
            return start + scope.variables[invoke.target or ""].size
        case "store", (Const(start), value):
            return start + (scope.type_of(value) or DATA).size
        case "slice", (Const(start), Const(length)):
            return start + length
        case "+" | "step", (Const(distance),) if Int.I16.wrap(distance) <= 0:
            return 0
        case "+", (Const(distance),) if distance < scope.layout_of(invoke.receiver).size:
            return scope.layout_of(invoke.receiver).size  # it leads to a member
        case method, (*_, Const(length)) if method in _BULK:
            return length
    return math.inf if invoke.method in ("+", "step", "slice", *_BULK) else 0
