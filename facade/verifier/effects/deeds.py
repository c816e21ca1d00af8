"""The effects of each instruction of one function.

An access to one known object has its place in the order of things. One through any other reference
may happen at any time in its function, to whatever that reference can reach. Handing a reference to
a callee is no effect: it *lends* the effects that the callee can then have.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from facade.core.certificate import Action, Effect
from facade.core.conduct import ARGUMENT, LOOSE, PAGES, STATICS, Callee, Deed, in_order, shape_of
from facade.core.errors import Source
from facade.core.model import Function, Invoke, Return, Role, Symbol, operands_of
from facade.core.operations import Component
from facade.core.scope import Symbols
from facade.core.types import Access, Kind
from facade.verifier.effects.origins import Origins
from facade.verifier.findings import RefFacts, Site, VerifiedFunction

DEBUG = Effect(Action.SEND, "debug")

_READ_OPERAND = {"load": 0, "move": 1, "debug": 1, "taken": 0}
_WRITTEN_OPERAND = dict.fromkeys(("store", "repoint", "move", "fill", "take", "release"), 0)
_WRITTEN_OPERAND["random"] = 1


@dataclass
class Deeds:
    ordered: dict[int, list[Deed]] = field(default_factory=dict)  # by the index of their site
    anytime: dict[Effect, Source] = field(default_factory=dict)
    escaped: set[Effect] = field(default_factory=set)  # what loose references can now do
    shown: set[Effect] = field(default_factory=set)  # the reads that its result allows

    def all_ordered(self) -> Iterator[Deed]:
        return (deed for deeds in self.ordered.values() for deed in deeds)


def effects_on(symbols: Symbols, origin: str, kinds: Kind, access: Access) -> list[Effect]:
    """All that can be done to an origin through a reference with this access."""
    if origin in (ARGUMENT, LOOSE):
        is_secret, name = True, origin
    elif item := symbols.objects.get(origin):
        is_secret, kinds = item.is_secret, item.kind
        name = origin if is_secret or kinds is Kind.PERSISTENT else STATICS
    else:
        return []
    written = kinds if access >= Access.WRITES else Kind.NONE
    return [
        *[Effect(Action.READ, name)] * is_secret,
        *[Effect(Action.WRITE, name)] * (Kind.PERSISTENT in written),
        *[Effect(Action.CHANGE, name)] * (Kind.RAM in written),
    ]


def deeds_of(function: VerifiedFunction, is_address_taken: bool) -> Deeds:
    return _Finder(function, is_address_taken).run()


class _Finder:
    def __init__(self, function: VerifiedFunction, is_address_taken: bool) -> None:
        self.function = function
        self.scope = function.scope
        self.origins = Origins(self.scope)
        self.deeds = Deeds()
        self.is_result_tracked = not is_address_taken and _promises_place(self.scope.function)

    def run(self) -> Deeds:
        for origin in self.origins.lost:
            self._escape(effects_on(self.scope.symbols, origin, Kind.ANY, Access.KEEPS))
        for index, site in enumerate(self.function.sites):
            if isinstance(site.statement, Return) and site.operands and not self.is_result_tracked:
                self._escape(self._effects(site, 0, Access.KEEPS))
                self.deeds.shown.update(self._effects(site, 0, Access.READS))
            elif isinstance(site.statement, Invoke) and (
                found := self._invoke(site.statement, site)
            ):
                self.deeds.ordered[index] = found
        return self.deeds

    def _invoke(self, invoke: Invoke, site: Site) -> list[Deed]:
        if invoke.is_call:
            return [self._call(invoke, site)]
        if self.scope.component_of(invoke.receiver) is Component.STICKY:
            sticky = self.scope.sticky(invoke.receiver)
            action = Action.WRITE if invoke.method == "set" else Action.READ
            is_effect = sticky.is_secret or action is Action.WRITE
            return [Deed(Effect(action, sticky.name), invoke.source)] * is_effect
        ordered = []
        if invoke.method in _READ_OPERAND:
            ordered += self._access(site, _READ_OPERAND[invoke.method], Access.READS)
        if invoke.method in _WRITTEN_OPERAND:
            ordered += self._access(site, _WRITTEN_OPERAND[invoke.method], Access.WRITES)
        if invoke.method == "store":
            self._escape(self._effects(site, 2, Access.KEEPS))
        if invoke.method in ("take", "release") and self._effects(site, 0, Access.READS):
            self.deeds.anytime.setdefault(Effect(Action.WRITE, PAGES), invoke.source)
        self._counting(invoke)
        if invoke.method == "free":
            return self._guards_of_free(invoke)
        ordered += [DEBUG] * (invoke.method == "debug")
        return [Deed(effect, invoke.source) for effect in ordered]

    def _access(self, site: Site, position: int, access: Access) -> list[Effect]:
        """Gives the effect that has its place in the order, if there is one."""
        facts = site.operands[position]
        is_certain = isinstance(facts, RefFacts) and facts.place is not None
        ordered = []
        for effect in self._effects(site, position, access):
            if access is Access.WRITES and effect.action is Action.READ:
                continue
            if is_certain and effect.action is not Action.CHANGE:
                ordered.append(effect)
            else:
                self.deeds.anytime.setdefault(effect, site.statement.source)
        return ordered

    def _counting(self, invoke: Invoke) -> None:
        """Counted instances are wiped, and have their counts changed, wherever they lie."""
        stored = self.scope.type_of(invoke.arguments[-1]) if invoke.method == "store" else None
        if invoke.method in ("new", "free") or self.scope.symbols.is_counted(stored):
            for action in (Action.WRITE, Action.CHANGE):
                self.deeds.anytime.setdefault(Effect(action, LOOSE), invoke.source)

    def _guards_of_free(self, invoke: Invoke) -> list[Deed]:
        """Any other extension that has a say in the class may have one asked."""
        symbols, name = self.scope.symbols, self.scope.class_of(invoke.receiver).name
        callee = Callee(name, invoke.method)
        is_shared = any(item.name in symbols.origins for item in symbols.ancestry(name))
        return [Deed(Effect(Action.CALL, str(callee)), invoke.source, callee)] * is_shared

    def _call(self, invoke: Invoke, site: Site) -> Deed:
        scope = self.scope
        if invoke.selector is not None:
            callee = Callee(
                scope.class_asked(invoke) or "", invoke.selector, invoke.method[0] != "."
            )
            method = scope.method_of(invoke)
            assert method is not None
            accesses = [parameter.access for parameter in method.parameters[1:]]
        elif isinstance(invoke.receiver, Symbol):
            name = invoke.receiver.name
            callee = Callee(name, extension=scope.symbols.origins.get(name, ""))
            accesses = [item.access for item in scope.symbols.functions[callee.name].parameters]
        else:
            callee = Callee(shape_of(scope.type_of(invoke.receiver)), is_pointer=True)
            accesses = [Access.KEEPS] * len(invoke.arguments)
        lent: set[Effect] = set()
        for position, access in enumerate(accesses, 1):
            effects = self._effects(site, position, access)
            lent.update(effects)
            self._escape(effects if access is Access.KEEPS else ())
        return Deed(Effect(Action.CALL, str(callee)), invoke.source, callee, in_order(lent))

    def _effects(self, site: Site, position: int, access: Access) -> list[Effect]:
        facts = site.operands[position]
        if not isinstance(facts, RefFacts):
            return []
        origins = self.origins.of(operands_of(site.statement)[position], facts)
        symbols = self.scope.symbols
        return [e for origin in origins for e in effects_on(symbols, origin, facts.kinds, access)]

    def _escape(self, effects: Iterable[Effect]) -> None:
        """An argument that is kept has escaped where it was lent."""
        self.deeds.escaped.update(item for item in effects if item.name not in (ARGUMENT, LOOSE))


def _promises_place(function: Function) -> bool:
    """Then each caller knows where the result points."""
    has_place = any(known.place for known in function.ensures.variables)
    return has_place and function.role is Role.PRIVATE
