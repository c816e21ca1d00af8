"""A module cut down to what others need in order to link against it."""

import itertools
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from facade.core.errors import Source
from facade.core.model import Const, Function, Label, Module, Symbol, operands_of
from facade.core.scope import Symbols
from facade.core.types import InstanceType, RefType, Type, parts_of
from facade.linking.grants import inlined_functions
from facade.linking.peers import Member, Peer, Peers

_NOWHERE = Source("", 0)


def interface_of(peer: Peer, peers: Peers) -> Module:
    """Classes, policy and signatures, with the bodies that may be inlined and all that they name.

    A module that neither offers nor uses anything has its name alone.
    """
    module = peer.module
    roots = [function.name for function in module.functions if function.role.is_bindable]
    part = _excerpt(module, [*roots, *sorted(module.guards())], inlined_functions(peers, peer))
    classes = tuple(replace(item, source=_NOWHERE) for item in module.classes)
    instances = tuple(replace(item, fields=()) for item in module.instances)
    rules = tuple(replace(rule, source=_NOWHERE) for rule in module.rules)
    uses = tuple(
        replace(
            use,
            functions=tuple(replace(item, source=_NOWHERE) for item in use.functions),
            classes=tuple(replace(item, source=_NOWHERE) for item in use.classes),
        )
        for use in module.uses
    )
    whole = replace(part, classes=classes, instances=instances, uses=uses, rules=rules)
    return _with_layouts(whole, peer.symbols)


def without_bodies(interface: Module) -> Module:
    """The typing information alone."""
    roots = [function.name for function in interface.functions if function.role.is_bindable]
    part = _excerpt(interface, [*roots, *sorted(interface.guards())], ())
    bare = replace(interface, functions=part.functions, objects=(), stickies=())
    return _with_layouts(bare, Symbols(interface))


@dataclass(frozen=True)
class Essence:
    """All that the inlining of a function depends on, but for the routes and shapes it asks for."""

    part: Module  # the body without its lines, and the declarations that it names
    symbols: dict[str, Member]  # what each stands for
    classes: dict[str, tuple[list[Member], bool]]  # the lineage of each, and whether it is counted


def essence_of(peers: Peers, function: Member) -> Essence:
    peer, name = peers[function.extension], function.name
    part = _with_layouts(_excerpt(peer.module, [name], [name]), peer.symbols)
    functions = []
    for item in part.functions:
        code = tuple(replace(statement, source=_NOWHERE) for statement in item.code)
        functions.append(replace(item, code=code, source=_NOWHERE))
    types = reachable_types(_types_in(part), peer.symbols)
    types |= {InstanceType(item.of) for item in part.instances}
    return Essence(
        replace(part, functions=tuple(functions)),
        {symbol: peer.member(symbol) for symbol in _named_by_code(peers.function(function))},
        {
            type.name: (peers.lineage(peer.member(type.name)), peer.symbols.is_counted(type))
            for type in types
            if isinstance(type, InstanceType)
        },
    )


def shared_types(interface: Module) -> set[Type]:
    """The types whose values may pass between this extension and another."""
    return reachable_types(_types_in(replace(interface, classes=())), Symbols(interface))


def reachable_types(types: Iterable[Type], symbols: Symbols) -> set[Type]:
    """Those, their parts, and what their slots hold."""
    found: set[Type] = set()
    waiting = list(types)
    while waiting:
        for part, _ in parts_of(waiting.pop()):
            if isinstance(part, RefType) and part not in found:
                waiting += [slot.type for slot in symbols.layouts[part.layout].slots]
            found.add(part)
    return found


def _excerpt(module: Module, roots: list[str], bodies: Collection[str]) -> Module:
    functions = {function.name: function for function in module.functions}
    called: dict[str, None] = {}
    for name in bodies:
        called |= dict.fromkeys(_named_by_code(functions[name]))
    named, with_code = dict.fromkeys(roots) | called, set(bodies)
    kept = [
        replace(functions[name], behaviour=None)
        if name in with_code
        else _heading(functions[name], name in called)
        for name in named
        if name in functions
    ]
    named |= dict.fromkeys(name for function in kept for name in _named_by_claims(function))
    return Module(
        module.name,
        tuple(kept),
        tuple(replace(item, data=b"", links=()) for item in module.objects if item.name in named),
        tuple(
            replace(item, values=(0,) * len(item.values))
            for item in module.stickies
            if item.name in named
        ),
        instances=tuple(replace(i, fields=()) for i in module.instances if i.name in named),
    )


def _heading(function: Function, with_contract: bool) -> Function:
    """A body that is inlined elsewhere relies on the contracts of the functions that it calls."""
    bare = replace(function.bare(), source=_NOWHERE)
    if not with_contract:
        return bare
    return replace(bare, requires=function.requires, ensures=function.ensures)


def _named_by_code(function: Function) -> Iterator[str]:
    operands = itertools.chain.from_iterable(map(operands_of, function.code))
    return (operand.name for operand in operands if isinstance(operand, Symbol))


def _named_by_claims(function: Function) -> Iterator[str]:
    labels = [item.claim for item in function.code if isinstance(item, Label) and item.claim]
    for claim in (function.requires, function.ensures, *labels):
        yield from (known.place.symbol for known in claim.variables if known.place)


def _types_in(module: Module) -> Iterator[Type]:
    """A function's own type counts only where code takes its address."""
    taken = module.addresses_taken()
    for function in module.declared_functions():
        yield from function.variable_types().values()
        if function.result:
            yield function.result
        if function.name in taken:
            yield function.type
        operands = itertools.chain.from_iterable(map(operands_of, function.code))
        yield from (operand.type for operand in operands if isinstance(operand, Const))
    yield from (RefType(item.layout) for item in module.objects)
    yield from (RefType(item.layout) for item in module.classes)


def _with_layouts(part: Module, symbols: Symbols) -> Module:
    types = reachable_types(_types_in(part), symbols)
    layouts = (item for item in symbols.layouts.values() if RefType(item.name) in types)
    return replace(part, layouts=tuple(layout for layout in layouts if layout.slots))
