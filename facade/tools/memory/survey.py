"""The objects that pointers in exposed memory may name, and where each is to lie."""

from collections.abc import Collection, Iterable, Mapping

import networkx as nx

from facade.core import limits
from facade.core.errors import RefusedError, Source, require
from facade.core.model import Invoke, Object, Operand, Return, Symbol, Variable
from facade.core.operations import DERIVING
from facade.core.scope import Scope
from facade.core.types import BYTES, DATA, FunctionType, InstanceType, Kind, RefType
from facade.tools import casts
from facade.tools.memory.arena import Arenas
from facade.tools.memory.exposure import Exposure
from facade.tools.memory.helpers import Objects
from facade.tools.points_to import Origin, PointsTo, Target

OUTLIVES_RAM = "a persistent pointer cannot point to RAM, which it would outlive"
_IN_FRAMES = (Origin.LOCAL, Origin.ARGUMENT)
_FEW_OBJECTS = 3  # pointers that may be in more share the functions that know them all
_MOST_REGIONS = 3  # of a short pointer, since each access tests for them in turn


class Survey:
    def __init__(
        self, exposure: Exposure, points_to: PointsTo, alignments: Mapping[str, int]
    ) -> None:
        self._exposure, self._points_to = exposure, points_to
        self._module, self._symbols = exposure.module, exposure.symbols
        self._numbered: set[Target] = set()  # all that a number may stand for
        self._holders: set[str] = set()  # the statics in which a number is stored or looked for
        self.alignments = self._find_aligned(alignments)
        while self._expose_targets():
            pass
        # The bytes of such a pointer are read by a later version, whose addresses differ.
        self.has_lasting_pointers = self._find_lasting_pointers()
        self.arenas = Arenas(self._module.objects, self._members(), self.alignments)
        self.listed = [item for item in self._numbered if item.origin in _IN_FRAMES]

    def targets(self, scope: Scope, operand: Operand) -> set[Target]:
        return self._points_to.targets(scope.function.name, operand)

    def can_be_short(self, locals: Collection[Target], targets: set[Target]) -> bool:
        """If each of those `locals` is a region."""
        named = [item for item in targets if item.origin is not Origin.FUNCTION]
        objects = [item for item in named if item not in locals]
        regions = {self.arenas.region_of(item.name) for item in objects}
        return (
            not self.has_lasting_pointers
            and all(item.origin is Origin.STATIC and self._is_bytes(item.name) for item in objects)
            and len(regions) + len(named) - len(objects) <= _MOST_REGIONS
        )

    def has_numbers(self) -> bool:
        """Whether a pointer to data may be in no object, and yet not null."""
        links = (link.symbol for item in self._module.objects for link in item.links)
        return casts.NO_OBJECT in links or any(
            invoke.method == casts.FROM_ADDRESS or _changes_kind(invoke, scope)
            for scope, invoke in self._exposure.invokes()
        )

    def always_whole(self) -> set[str]:
        """The layouts to which no cast and no union leads, so each of their records is real."""
        layouts = {item.name for item in self._module.layouts}
        for scope, invoke in self._exposure.invokes():
            is_punned = invoke.method == "load" and not casts.slot_of(invoke, scope)
            if is_punned or invoke.method in (casts.CAST, casts.FROM_ADDRESS):
                type = scope.variables[invoke.target or ""]
                layouts -= {type.layout} if isinstance(type, RefType) else set()
        return layouts

    def objects(self, scope: Scope, pointer: Operand) -> Objects:
        """The regions and locals that a pointer in exposed memory may be in."""
        targets = self.targets(scope, pointer) & self._numbered
        if len(regions := self._regions_among(targets)) > _FEW_OBJECTS:
            regions = self._regions_among(self._numbered)
        return Objects(regions, any(item.origin in _IN_FRAMES for item in targets))

    def addressed(self, scope: Scope, address: Operand) -> Objects:
        """The statics and locals that an integer may be the address of."""
        targets = sorted(self.targets(scope, address) & self._numbered)
        names = (item.name for item in targets if item.origin is Origin.STATIC)
        return Objects(tuple(names), any(item.origin in _IN_FRAMES for item in targets))

    def expiring(self, locals: set[Target]) -> set[tuple[str, Operand]]:
        """The variables that a pointer to one of them comes to from bytes, directly or by calls."""
        if not locals:
            return set()
        graph, start = nx.DiGraph(), object()
        graph.add_node(start)
        for scope, invoke in self._exposure.invokes():
            name, target = scope.function.name, Variable(invoke.target or "")
            if invoke.method in (*DERIVING, casts.CAST):
                graph.add_edge((name, invoke.receiver), (name, target))
            elif invoke.method == "load" and self._exposure.is_encoded(invoke, scope):
                if self.targets(scope, target) & locals:
                    graph.add_edge(start, (name, target))
            elif invoke.method == "call" and isinstance(invoke.receiver, Symbol):
                callee = self._symbols.functions[invoke.receiver.name]
                if not callee.code:  # another extension's
                    continue
                for argument, item in zip(invoke.arguments, callee.parameters, strict=True):
                    graph.add_edge((name, argument), (callee.name, Variable(item.name)))
                results = (item.value for item in callee.code if isinstance(item, Return))
                if invoke.target:
                    graph.add_edges_from(((callee.name, item), (name, target)) for item in results)
        scopes, reached = self._exposure.scopes, nx.descendants(graph, start)
        return {(f, v) for f, v in reached if self._exposure.type_of(scopes[f], v) == DATA}

    def _regions_among(self, targets: set[Target]) -> tuple[str, ...]:
        """In the order in which they are searched."""
        names = (item.name for item in targets if item.origin is Origin.STATIC)
        return tuple(sorted(set(map(self.arenas.region_of, names))))

    def _is_bytes(self, name: str) -> bool:
        is_exposed = self._exposure.is_exposed(None, Symbol(name))
        return is_exposed or self._symbols.objects[name].layout == BYTES

    def _members(self) -> list[Object]:
        """A policy knows a secret by its name, as a later version does a constant."""
        objects = [item for item in self._module.objects if not item.is_secret]
        statics = [
            item
            for item in objects
            if item.kind is Kind.RAM
            and (item.name in self._holders or self._exposure.is_exposed(None, Symbol(item.name)))
        ]
        constants = [
            item
            for item in objects
            if item.kind is Kind.CONSTANT and Target(Origin.STATIC, item.name) in self._numbered
        ]
        is_named = self.has_lasting_pointers or any(
            item.kind is Kind.PERSISTENT and item.layout != BYTES for item in self._module.objects
        )
        is_too_large = sum(item.size for item in constants) > limits.MAX_OBJECT_SIZE // 2
        stay_apart = is_named or is_too_large or self._module.classes or len(constants) < 2
        return statics if stay_apart else [*statics, *constants]

    def _find_lasting_pointers(self) -> bool:
        """Whether one that is exposed may lie in persistent memory, or point there."""
        named = (Target(Origin.STATIC, name) for name in self._holders)
        if self._has_persistent((*named, *self._numbered)):
            return True
        objects = (item for item in self._module.objects if item.kind is Kind.PERSISTENT)
        if any(self._exposure.is_encoded_link(o, link) for o in objects for link in o.links):
            return True
        for scope, invoke in self._exposure.invokes():
            if invoke.method in ("store", "move") and not casts.moves_pointer(invoke, scope):
                is_move = invoke.method == "move"
                copied = self.targets(scope, invoke.arguments[0 if is_move else 1])
                may_be_pointer = any(not is_move or item.name in self._holders for item in copied)
                if may_be_pointer and self._has_persistent(self.targets(scope, invoke.receiver)):
                    return True
        return False

    def _has_persistent(self, targets: Iterable[Target]) -> bool:
        return any(self._kind_of(item) is Kind.PERSISTENT for item in targets)

    def _find_aligned(self, alignments: Mapping[str, int]) -> dict[str, int]:
        """The objects whose addresses will not do as they are, each with its alignment."""
        found = {}
        for scope, invoke in self._exposure.invokes():
            is_back = invoke.method == casts.FROM_ADDRESS
            if not (is_back or casts.is_address(invoke)):
                continue
            for target in self.targets(scope, invoke.receiver):
                item, kind = self._symbols.objects.get(target.name), self._kind_of(target)
                is_fixed = item and kind is Kind.PERSISTENT and item.layout != DATA.layout
                is_ambiguous = is_back and kind is not Kind.RAM
                is_wanted = is_ambiguous or target.name in alignments
                if is_wanted and target.origin in (Origin.STATIC, Origin.LOCAL) and not is_fixed:
                    self._exposure.expose_object(target.function, target.name, invoke.source)
                    found[target.name] = alignments.get(target.name, 1)
        return found

    def _expose_targets(self) -> bool:
        """What a number stands for is reached as bytes. Tells whether that has exposed any more."""
        found: dict[Target, Source | None] = {}
        for scope, invoke in self._exposure.invokes():
            if self._exposure.is_encoded(invoke, scope):
                self._check_access(scope, invoke)
                if invoke.method == "store":
                    found |= dict.fromkeys(self.targets(scope, invoke.arguments[1]), invoke.source)
                else:  # an earlier version may have stored these
                    loaded = self.targets(scope, Variable(invoke.target or ""))
                    kept = (item for item in loaded if self._kind_of(item) is Kind.PERSISTENT)
                    found |= dict.fromkeys(kept, invoke.source)
            elif invoke.method == casts.FROM_ADDRESS or _changes_kind(invoke, scope):
                found |= dict.fromkeys(self.targets(scope, invoke.receiver), invoke.source)
        for item in self._module.objects:
            for link in item.links:
                if self._exposure.is_encoded_link(item, link) and link.symbol != casts.NO_OBJECT:
                    cause = f"{item.name} is a union or is cast, so it cannot point to an instance"
                    require(link.symbol not in self._symbols.instances, None, cause)
                    is_code = link.symbol in self._symbols.functions
                    found[Target(Origin.FUNCTION if is_code else Origin.STATIC, link.symbol)] = None
        self._numbered, has_grown = set(found), False
        for target, source in sorted(found.items()):
            if target.origin is Origin.FOREIGN:
                cause = "a pointer from another extension, or into an instance, cannot be kept"
                raise RefusedError(f"{cause} in a union, an integer or memory that is cast", source)
            if target.origin is not Origin.ARGUMENT:
                has_grown |= self._exposure.expose_object(target.function, target.name, source)
        return has_grown

    def _check_access(self, scope: Scope, invoke: Invoke) -> None:
        """Numbers mean nothing to another extension, nor one of RAM after a reset. The analysis
        may find too much, so only what is certain is refused."""
        value = invoke.arguments[1] if invoke.target is None else Variable(invoke.target)
        holders, values = self.targets(scope, invoke.receiver), self.targets(scope, value)
        self._holders |= {item.name for item in holders if item.origin is Origin.STATIC}
        cause = "cannot lie in a union, or in memory that is cast"
        is_instance = isinstance(scope.type_of(value), InstanceType)
        require(not is_instance, invoke.source, f"a pointer to an instance {cause}")
        is_foreign = {item.origin for item in holders} == {Origin.FOREIGN}
        whose = "a pointer of an instance, or of another extension,"
        require(not is_foreign, invoke.source, f"{whose} {cause}")
        kinds = set(map(self._kind_of, holders)), set(map(self._kind_of, values))
        is_outliving = invoke.method == "store" and kinds == ({Kind.PERSISTENT}, {Kind.RAM})
        require(not is_outliving, invoke.source, OUTLIVES_RAM)

    def _kind_of(self, target: Target) -> Kind:
        if target.origin is Origin.STATIC:
            return self._symbols.objects[target.name].kind
        return Kind.RAM if target.origin in _IN_FRAMES else Kind.ANY


def _changes_kind(invoke: Invoke, scope: Scope) -> bool:
    """Whether it casts a pointer to code to one to data."""
    if invoke.method != casts.CAST:
        return False
    is_code = isinstance(scope.type_of(invoke.receiver), FunctionType)
    return is_code and isinstance(scope.variables[invoke.target or ""], RefType)
