"""Which references may point into a persistent secret, wherever they are passed or kept."""

import functools
from collections.abc import Callable, Hashable, Iterator

import networkx as nx

from camille.linker.links import Links
from facade.core.model import Invoke, Operand, Return, Role, Symbol, Variable
from facade.core.scope import Scope
from facade.core.types import BYTES, Kind, RefType
from facade.linking.peers import Peer
from facade.operations import DERIVING

_SECRET = "<secret>"
_LOOSE = "<loose>"  # stands for all slots, and for all code that is not known
_RESULT = "<result>"
_OF_SLOTS = ("load", "store")


class Secrets:
    def __init__(self, links: Links) -> None:
        self._storage = links.storage
        self.pointers: Callable[[str], set[Hashable]] = functools.cache(
            lambda extension: secret_pointers(links.peers[extension], links.is_linked)
        )

    @functools.cached_property
    def plain_persistent(self) -> range:
        """The part of the persistent section that is not secret."""
        objects, addresses = self._storage.objects.values(), self._storage.addresses
        plain = [item for item in objects if item.kind is Kind.PERSISTENT and not item.is_secret]
        start = min((addresses[item.name].offset for item in plain), default=0)
        return range(start, start + sum(item.size for item in plain))


def secret_pointers(peer: Peer, is_linked: bool) -> set[Hashable]:
    """The variables that may, each as (function, name). An instance's fields are never secret.

    A reference does not tell what it points into. So one from another extension may, and so may one
    in a persistent slot, which an earlier version can have filled.
    """
    module = peer.module
    stored = [item for item in module.objects if item.kind is Kind.PERSISTENT]
    sources: list[Hashable] = [Symbol(item.name) for item in stored if item.is_secret]
    if is_linked or any(item.layout != BYTES for item in stored):
        sources.append(_LOOSE)
    if not sources:
        return set()
    flow = nx.DiGraph((_SECRET, source) for source in sources)
    links = (link for item in module.objects for link in item.links)
    flow.add_edges_from((Symbol(link.symbol), _LOOSE) for link in links)
    called_unseen = module.addresses_taken() | module.guards()
    for function in module.functions:
        name = function.name
        if function.role in (Role.PUBLIC, Role.METHOD) or name in called_unseen:
            flow.add_edges_from((_LOOSE, (name, item.name)) for item in function.parameters)
            flow.add_edge((name, _RESULT), _LOOSE)
        if not function.code:  # an interface leaves it out
            flow.add_edge(_LOOSE, (name, _RESULT))
        flow.add_edges_from(_flows(peer.symbols.scope(function)))
    return set(nx.descendants(flow, _SECRET))


def _flows(scope: Scope) -> Iterator[tuple[Hashable, Hashable]]:
    """From where to where its statements may pass references."""
    name, foreign = scope.function.name, scope.symbols.origins
    for statement in scope.function.code:
        given: list[tuple[Operand, Hashable]] = []
        source: Hashable = None
        match statement:
            case Return(value) if value is not None:
                given = [(value, (name, _RESULT))]
            case Invoke(_, receiver, method) if method in DERIVING:
                source = _node(scope, receiver)
            case Invoke(_, Symbol(callee), "call", arguments) if callee not in foreign:
                parameters = ((callee, p.name) for p in scope.symbols.functions[callee].parameters)
                given, source = list(zip(arguments, parameters, strict=True)), (callee, _RESULT)
            case Invoke(_, _, method, arguments) if statement.is_call or method in _OF_SLOTS:
                given, source = [(argument, _LOOSE) for argument in arguments], _LOOSE
        for operand, destination in given:
            if isinstance(scope.type_of(operand), RefType):
                yield _node(scope, operand), destination
        if source and isinstance(statement, Invoke) and statement.target:
            yield source, (name, statement.target)


def _node(scope: Scope, operand: Operand) -> Hashable:
    return (scope.function.name, operand.name) if isinstance(operand, Variable) else operand
