"""The locals that short pointers may name.

A function that is not recursive has one frame at a time, so its local can be a region with a
made-up address, as a static is. The local stays in the frame, and a reference to it goes down as a
hidden parameter. If a pointer to it may be stored in what outlives it, the local has a *stamp*: a
new number for each call, which lies behind it and beside each such pointer. A load that finds
another stamp gives the address of the region `frames.EXPIRED`.
"""

from collections.abc import Collection
from dataclasses import dataclass

import networkx as nx

from facade.core.model import Const, Invoke, Operand, Return, Symbol, Variable
from facade.core.scope import Scope
from facade.core.types import BYTES, DATA, FunctionType, Int
from facade.flow.orders import in_cycles
from facade.tools import casts
from facade.tools.body import Body, at, count
from facade.tools.control import call_graph
from facade.tools.memory import frames
from facade.tools.memory.exposure import Exposure
from facade.tools.memory.helpers import NULL, Helpers, give
from facade.tools.points_to import Origin, PointsTo, Target

STAMP = Int.U32
_STAMP_START = 2  # among the bytes of a pointer
_COPYING = ("move", casts.MOVE_AS_BYTES)


@dataclass(frozen=True)
class ShortLocal:
    target: Target
    size: int
    is_stamped: bool

    @property
    def region(self) -> str:
        """It is the name of the hidden parameter too."""
        return f"{self.target.function}.{self.target.name}.in.memory"

    def enter(self, body: Body) -> None:
        """At the start of its function."""
        body.variables[self.region] = DATA
        body.assign(Variable(self.region), Symbol(self.target.name))
        if self.is_stamped:
            body.perform(Variable(self.region), "store", at(self.size), frames.new_number(body))

    def stamp(self, body: Body, helpers: Helpers, cell: Operand) -> None:
        """The `cell` is the bytes of a pointer to it."""
        body.perform(helpers.get(body, _stamp, self, [DATA], None, is_large=True), "call", cell)

    def checked(self, body: Body, helpers: Helpers, cell: Operand, expired: int) -> Operand:
        """The address in a cell, or `expired` if its stamp is of another call."""
        helper = helpers.get(body, _if_alive, (self, expired), [DATA], Int.U16, is_large=True)
        return body.invoke(Int.U16, helper, "call", cell)

    def without_stamp(self, body: Body) -> Operand:
        return body.invoke(DATA, Symbol(self.target.name), "slice", at(0), count(self.size))


def _stamp(body: Body, local: ShortLocal, cell: Operand) -> None:
    stamp = body.invoke(STAMP, Variable(local.region), "load", at(local.size))
    body.perform(cell, "store", at(_STAMP_START), stamp)
    give(body, None)


def _if_alive(body: Body, case: tuple[ShortLocal, int], cell: Operand) -> None:
    local, expired = case
    whole, ended = Variable(local.region), body.new_label()
    body.jump_when(whole, "==", NULL, ended)
    found = body.invoke(STAMP, cell, "load", at(_STAMP_START))
    body.jump_when(found, "!=", body.invoke(STAMP, whole, "load", at(local.size)), ended)
    give(body, body.invoke(Int.U16, cell, "load", at(0)))
    body.label(ended)
    give(body, count(expired))


def candidates(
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
        for scope, invoke in exposure.invokes():
            self._note(scope, invoke)
        self.recursive = in_cycles(self._calls)

    def is_unnoticed(self, local: Target) -> bool:
        """Whether a pointer to it may outlive it where there is no room for a stamp."""
        result = self._exposure.scopes[local.function].function.result
        slots = (to for to, named, is_slot in self._stores if is_slot and local in named)
        return (
            local in self._opaque
            or (not isinstance(result, Int) and self._is_returned(local))
            or self._may_outlive(set().union(*slots), local)
        )

    def is_kept_outside(self, local: Target) -> bool:
        holders: set[Target] = set()
        more = {item for to, named, _ in self._stores if local in named for item in to}
        while more:
            holders |= more
            more = {item for to, origins in self._copies if origins & more for item in to} - holders
        return self._may_outlive(holders, local) or self._is_returned(local)

    def _is_returned(self, local: Target) -> bool:
        code = self._exposure.scopes[local.function].function.code
        results = (item.value for item in code if isinstance(item, Return) and item.value)
        return any(local in self._targets(local.function, item) for item in results)

    def _may_outlive(self, holders: set[Target], local: Target) -> bool:
        callers = nx.ancestors(self._calls, local.function)
        objects = (item for item in holders if item.origin is not Origin.FUNCTION)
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
    """Whether it is to or from an integer or a pointer to code, which have no stamp."""
    if invoke.method != casts.CAST:
        return invoke.method == casts.FROM_ADDRESS or casts.is_address(invoke)
    types = scope.type_of(invoke.receiver), scope.variables[invoke.target or ""]
    return any(isinstance(type, FunctionType) for type in types)
