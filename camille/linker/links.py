"""A module among the extensions of a card, while it is bound: whom it reaches, and by what name."""

import dataclasses
import functools
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass

from avr_backend.isa.relocatable import Address
from avr_backend.values import AddressByte, Page
from camille.binding.secrecy import secret_pointers
from camille.linker.routes import (
    AssumedCall,
    AssumedShape,
    AssumedWidening,
    Assumption,
    Request,
    Route,
    route_of,
)
from camille.linker.shapes import Shape, shape_of
from camille.linker.storage import CONSTANTS, STATICS, Storage
from camille.linker.symbols import entry_of, foreign_symbol
from facade.core.errors import Source
from facade.core.model import Function, Module, Symbol, operands_of
from facade.core.policy import Binding
from facade.linking.checks import check_links, require_widening, widenings_by_links
from facade.linking.interface import interface_of, shared_types
from facade.linking.peers import Member, Peer, Peers
from facade.verifier.findings import VerifiedFunction, VerifiedModule
from facade.verifier.flow import check_flow
from firmware import abi


@dataclass(frozen=True)
class StackNeed:
    """Of a call: its return address, and all up to the next check of the stack at run time."""

    bytes: int
    is_bounded: bool = True  # there is no such check


@dataclass(frozen=True)
class Neighbour:
    """All that binding needs of an extension that is on the card."""

    peer: Peer  # with its interface
    stack: Mapping[str, StackNeed]  # of each function there


class Links:
    """`peers` has the whole of this module, and the interfaces of the others."""

    def __init__(
        self,
        verified: VerifiedModule,
        neighbours: Iterable[Neighbour],
        system: Iterable[Peer],
        ram: abi.Ram,
        statics_at: int,
    ) -> None:
        self.ram = ram
        self.statics_at = statics_at  # where they lie and stay, unless it is linked
        self.relies_on_statics_at = False
        self.own = Peer.of(verified.module)
        self.neighbours = {n.peer.name: n for n in neighbours if n.peer.name != self.own.name}
        system = list(system)
        self.peers = Peers([*(n.peer for n in self.neighbours.values()), *system, self.own])
        check_links(self.own, self.peers)
        on_card = _without(self.own, {peer.name for peer in system})
        self.interface = interface_of(on_card, self.peers)
        self.shared_types = shared_types(self.interface)
        self.assumptions: dict[Assumption, None] = {}
        self._widenings: set[AssumedWidening] = set()
        for widening in widenings_by_links(self.own):
            self.widen(self.own, *widening)
        module = verified.module
        names = [item.name for item in module.classes] + [item.of for item in module.instances]
        shapes = {name: self.shape(self.own.member(name)) for name in names}
        self.storage = Storage.of(module, shapes, self.pointer_to, ram, statics_at)
        self._inlinable = {function.name for function in self.interface.functions if function.code}
        self._verified = verified
        self.body: Callable[[Member], VerifiedFunction] = functools.cache(self._body)
        self.secret_pointers: Callable[[str], set[Hashable]] = functools.cache(
            lambda extension: secret_pointers(self.peers[extension], self.is_linked)
        )

    @property
    def is_linked(self) -> bool:
        """Whether it may ever run together with another extension."""
        return bool(self.interface.functions or self.interface.classes or self.interface.uses)

    def page_of(self, first: Address, distance: int) -> Page | None:
        """If it is known to be that of the address so far on too."""
        if first.symbol != CONSTANTS and (first.symbol != STATICS or self.is_linked):
            return None
        origin = self.statics_at if first.symbol == STATICS else 0
        page, offset = divmod(origin + first.offset, abi.PAGE_SIZE)
        if offset + distance >= abi.PAGE_SIZE:
            return None
        self.relies_on_statics_at |= first.symbol == STATICS
        start = Address(first.symbol, page * abi.PAGE_SIZE - origin)
        return Page(AddressByte(start, 1), origin % abi.PAGE_SIZE)

    def symbol(self, extension: str, name: str) -> str:
        return name if extension == self.own.name else foreign_symbol(extension, name)

    def address(self, extension: str, name: str) -> Address:
        """Of data."""
        if extension == self.own.name:
            return self.storage.addresses[name]
        return Address(foreign_symbol(extension, name))

    def pointer_to(self, function: str) -> str:
        """The symbol that a pointer to one of the module's own functions holds."""
        is_shared = self.own.symbols.functions[function].type in self.shared_types
        return entry_of(function) if is_shared else function

    def shape(self, class_: Member) -> Shape:
        self._assume(AssumedShape(class_), *self.peers.lineage(class_))
        return shape_of(self.peers, class_)

    def widen(self, caller: Peer, narrow: Member, wide: Member, source: Source) -> None:
        assumption = AssumedWidening(caller.name, narrow, wide)
        if narrow != wide and assumption not in self._widenings:
            self._widenings.add(assumption)
            require_widening(self.peers, caller, narrow, wide, source)
            self._assume(assumption, *self.peers.lineage(narrow))

    def route(
        self, request: Request, source: Source, is_super: bool, inside: Iterable[Member]
    ) -> Route:
        """As the policy has it, but static where that is all that can be: for the parent's method,
        and in place of inlining a body that is not there or that the call is `inside` of."""
        route = route_of(self.peers, request, source)
        if route.binding is Binding.INLINE:
            may_stay = route.callee and route.callee not in inside and self._has_body(route.callee)
        else:
            may_stay = not is_super
        route = route if may_stay else dataclasses.replace(route, binding=Binding.STATIC)
        parties = self.peers.lineage(request.subject) if request.selector else [request.subject]
        self._assume(AssumedCall(request, route.binding, is_super), *parties)
        return route

    def _assume(self, assumption: Assumption, *parties: Member) -> None:
        if any(party.extension in self.neighbours for party in parties):
            self.assumptions[assumption] = None

    def _has_body(self, function: Member) -> bool:
        if function.extension == self.own.name:
            return function.name in self._inlinable
        return bool(self.peers.function(function).code)

    def _body(self, function: Member) -> VerifiedFunction:
        """Another's body comes without findings, so its proof is checked again."""
        if function.extension == self.own.name:
            return self._verified.functions[function.name]
        symbols = self.peers[function.extension].symbols
        return check_flow(symbols.scope(self.peers.function(function)))


def _without(peer: Peer, system: set[str]) -> Peer:
    """A later load may lack these components, so nothing that the card keeps can name them."""

    def names_one(function: Function) -> bool:
        operands = (item for statement in function.code for item in operands_of(statement))
        names = (operand.name for operand in operands if isinstance(operand, Symbol))
        return any(peer.symbols.origins.get(name) in system for name in names)

    module: Module = dataclasses.replace(
        peer.module,
        uses=tuple(use for use in peer.module.uses if use.extension not in system),
        functions=tuple(
            dataclasses.replace(function, code=()) if system and names_one(function) else function
            for function in peer.module.functions
        ),
    )
    return Peer(module, peer.standing)
