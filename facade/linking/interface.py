"""A module cut down to what others need in order to link against it."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

from facade.core.errors import Source
from facade.core.model import Const, Function, Label, Module, Operand, Symbol, operands_of
from facade.core.scope import Symbols
from facade.core.types import InstanceType, RefType, Type, parts_of
from facade.linking.grants import inlined_functions
from facade.linking.peers import Member, Peer, Peers


def interface_of(peer: Peer, peers: Peers) -> Module:
    """Classes, policy and signatures, with the bodies that may be inlined and all that they name.

    A module that neither offers nor uses anything has its name alone.
    """
    return outline(peer.module, inlined_functions(peers, peer))


def outline(module: Module, bodies: Collection[str] = ()) -> Module:
    roots = [function.name for function in module.functions if function.role.is_bindable]
    uses = [replace(use, functions=_unplaced(use.functions)) for use in module.uses]
    whole = replace(
        _excerpt(module, [*roots, *sorted(module.guards())], bodies),
        classes=_unplaced(module.classes),
        instances=tuple(replace(item, fields=()) for item in module.instances),
        uses=tuple(replace(use, classes=_unplaced(use.classes)) for use in uses),
        rules=_unplaced(module.rules),
    )
    return _with_layouts(whole, Symbols(module))


def essence_of(peers: Peers, function: Member) -> object:
    """All that the inlining of a function depends on, but for the routes and shapes it asks for:
    its body without lines, the declarations that it names, and what its names stand for."""
    peer, name = peers[function.extension], function.name
    part = _with_layouts(_excerpt(peer.module, [name], [name]), peer.symbols)
    functions = _unplaced(replace(item, code=_unplaced(item.code)) for item in part.functions)
    symbols = {symbol: peer.member(symbol) for symbol in named_by_code(peers.function(function))}
    types = reachable_types(_types_in(part), peer.symbols)
    types |= {InstanceType(item.of) for item in part.instances}
    named = (peer.symbols.classes[type.name] for type in types if isinstance(type, InstanceType))
    classes = {
        c.name: (peers.lineage(peer.member(c.name)), c.is_counted, {RefType(c.layout)} & types)
        for c in named
    }
    return replace(part, functions=functions), symbols, classes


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


def _unplaced(items: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(replace(item, source=Source("", 0)) for item in items)


def _excerpt(module: Module, roots: list[str], bodies: Collection[str]) -> Module:
    """A body that is inlined elsewhere relies on the contracts of the functions that it calls."""
    functions, with_code = {function.name: function for function in module.functions}, set(bodies)
    called = dict.fromkeys(symbol for name in bodies for symbol in named_by_code(functions[name]))
    named, kept = dict.fromkeys(roots) | called, []
    for function in [functions[name] for name in named if name in functions]:
        (part,) = _unplaced([function.bare()])
        if function.name in called:
            part = replace(part, requires=function.requires, ensures=function.ensures)
        kept.append(replace(function, behaviour=None) if function.name in with_code else part)
    named |= dict.fromkeys(name for function in kept for name in named_by_claims(function))
    objects = (replace(item, data=b"", links=()) for item in module.objects if item.name in named)
    stickies = (replace(s, values=(0,) * len(s.values)) for s in module.stickies if s.name in named)
    instances = tuple(replace(item, fields=()) for item in module.instances if item.name in named)
    return Module(module.name, tuple(kept), tuple(objects), tuple(stickies), instances=instances)


def _operands(function: Function) -> Iterator[Operand]:
    return (operand for statement in function.code for operand in operands_of(statement))


def named_by_code(function: Function) -> Iterator[str]:
    return (operand.name for operand in _operands(function) if isinstance(operand, Symbol))


def named_by_claims(function: Function) -> Iterator[str]:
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
        yield from (operand.type for operand in _operands(function) if isinstance(operand, Const))
    yield from (RefType(item.layout) for item in module.objects)
    yield from (RefType(item.layout) for item in module.classes)


def _with_layouts(part: Module, symbols: Symbols) -> Module:
    types = reachable_types(_types_in(part), symbols)
    layouts = (item for item in symbols.layouts.values() if RefType(item.name) in types)
    return replace(part, layouts=tuple(layout for layout in layouts if layout.slots))
