"""What is proved at a site about how much a kernel entry, a helper or a pointer may be asked."""

from dataclasses import dataclass, replace

from camille.binding.context import CompileContext
from camille.linker.storage import shape_of
from camille.linker.symbols import entry_of
from facade.core.model import Instances, Symbol
from facade.core.types import FunctionType, Kind
from facade.linking.peers import Member, Peer

_MOST_BYTES = 0xFFFF


@dataclass(frozen=True)
class Extent:
    """The defaults hold of any site."""

    bytes: int = _MOST_BYTES
    loads_flash: bool = True  # it may load from persistent memory
    stores_flash: bool = True  # it may store elsewhere than to RAM
    is_one_value: bool = False  # all that it stores at once lies in a row, within eight bytes
    cells: int | None = None  # of a pool or an array, which it goes through
    fields: int | None = None  # that hold counted instances, in one that it wipes
    targets: tuple[str, ...] | None = None  # of a call through a pointer, if all are known


def extent_of(site: object) -> Extent:
    if not isinstance(site, CompileContext):
        return site if isinstance(site, Extent) else Extent()
    if site.invoke.is_call:
        return _of_call(site)
    match site.invoke.method:
        case "load":
            return Extent(loads_flash=_is_persistent(site, 0))
        case "store" | "repoint":
            is_flash = not _is_ram(site, 0)
            return Extent(len(site.word(2)), is_flash, is_flash, is_one_value=True)
        case "move":
            return Extent(site.range(2).high, _is_persistent(site, 1), not _is_ram(site, 0))
        case "fill":
            return Extent(site.range(2).high, False, not _is_ram(site, 0))
        case "random" | "debug":
            return Extent(site.range(2).high, stores_flash=not _is_ram(site, 1))
        case "set":
            return Extent(site.caller.scope.sticky(site.invoke.receiver).type.size)
        case "new":
            pool = site.caller.scope.instances(site.invoke.receiver)
            return replace(_of_wiping(site, site.caller.peer, [pool]), cells=pool.count)
        case "free":
            pools = _declarations(site, site.caller.scope.class_of(site.invoke.receiver).name)
            return Extent() if pools is None else _of_wiping(site, site.caller.links.own, pools)
    return Extent()


def _is_ram(site: CompileContext, position: int) -> bool:
    return site.facts(position).kinds in Kind.RAM


def _is_persistent(site: CompileContext, position: int) -> bool:
    return Kind.PERSISTENT in site.facts(position).kinds


def _of_call(site: CompileContext) -> Extent:
    """What a call holds meanwhile is counted in RAM. A system component may do anything."""
    receiver, links = site.invoke.receiver, site.caller.links
    if isinstance(receiver, Symbol):
        owner = site.caller.peer.member(receiver.name).extension
        if owner != links.own.name and owner not in links.neighbours:
            return Extent()
    return Extent(loads_flash=False, stores_flash=False, targets=_targets(site))


def _targets(site: CompileContext) -> tuple[str, ...] | None:
    invoke, scope, links = site.invoke, site.caller.scope, site.caller.links
    if invoke.selector is not None:
        if (declarations := _declarations(site, scope.class_of(invoke.receiver).name)) is None:
            return None
        classes = (links.own.member(item.of) for item in declarations)
        return tuple(entry_of(links.peers.methods(c)[invoke.selector].name) for c in classes)
    type = scope.type_of(invoke.receiver)
    if isinstance(invoke.receiver, Symbol) or site.caller.peer is not links.own:
        return None
    assert isinstance(type, FunctionType)
    if type in links.shared_types:
        return None
    taken = sorted(links.own.module.addresses_taken())
    return tuple(name for name in taken if scope.symbols.functions[name].type == type)


def _declarations(site: CompileContext, class_: str) -> list[Instances] | None:
    """Of all instances of a class. None if another extension has a part in it, or may come to."""
    links = site.caller.links
    own, asked = links.own, site.caller.peer.member(class_)

    def lineage(name: str) -> list[Member]:
        return links.peers.lineage(own.member(name))

    is_own = all(member.extension == own.name for member in links.peers.lineage(asked))
    if not is_own or any(c.is_public and asked in lineage(c.name) for c in own.module.classes):
        return None
    return [item for item in own.module.instances if asked in lineage(item.of)]


def _of_wiping(site: CompileContext, peer: Peer, pools: list[Instances]) -> Extent:
    shapes = [shape_of(site.caller.links.peers, peer.member(pool.of)) for pool in pools]
    is_flash = any(pool.kind is not Kind.RAM for pool in pools)
    size = max((shape.size for shape in shapes), default=0)
    fields = max((len(shape.counted_slots) for shape in shapes), default=0)
    return Extent(size, is_flash, is_flash, fields=fields)
