"""Whose statics must be in RAM while an extension is the application.

Code runs, and RAM is reached, either through a link or through a persistent slot. Only a typed
pointer leads to either, and `sweep` keeps each of those pointing into the sharing group of its
slot. So an extension with such a slot needs only those of its group that lend pointers.
"""

import networkx as nx

from camille.linker.registry import Registry
from facade.core.model import Use
from facade.core.types import DATA, Int, Kind, Type


def is_typed_pointer(type: Type | None) -> bool:
    """Code, an instance, or a reference to a record with slots."""
    return not (type is None or type == DATA or isinstance(type, Int))


def sharing_groups(registry: Registry) -> dict[str, set[str]]:
    """For each extension, those that it is connected to by links which pass typed pointers."""
    graph = nx.Graph()
    graph.add_nodes_from(registry)
    for name, record in registry.items():
        uses = filter(_passes_typed_pointers, record.peer.module.uses)
        graph.add_edges_from((name, use.extension) for use in uses)
    return {name: group for group in nx.connected_components(graph) for name in group}


def resident_sets(registry: Registry) -> dict[str, list[str]]:
    """Each in the order of the registry. Nothing can reach one that stands alone."""
    linked = {name: record.linkage for name, record in registry.items() if record.linkage}
    needs, groups = nx.DiGraph(), sharing_groups(registry)
    needs.add_nodes_from(registry)
    for name in linked:
        needs.add_edges_from((name, used) for used in registry[name].uses if used in linked)
        if len(groups[name]) > 1 and _stores_typed_pointers(registry, name):
            lenders = (other for other in groups[name] if linked[other].lends_pointers)
            needs.add_edges_from((name, lender) for lender in lenders)
    reached = {name: {name, *nx.descendants(needs, name)} for name in registry}
    return {name: [other for other in registry if other in reached[name]] for name in registry}


def _passes_typed_pointers(use: Use) -> bool:
    types = (type for f in use.functions for type in (*f.type.parameters, f.result))
    return bool(use.classes) or any(map(is_typed_pointer, types))


def _stores_typed_pointers(registry: Registry, name: str) -> bool:
    """In persistent memory."""
    own, peers = registry[name].declarations, registry.peers
    objects = (item for item in own.module.objects if item.kind is Kind.PERSISTENT)
    layouts = [own.symbols.layouts[item.layout] for item in objects]
    for item in own.module.instances:
        for class_ in peers.lineage(own.member(item.of)) if item.kind is Kind.PERSISTENT else ():
            layouts.append(peers[class_.extension].symbols.layouts[peers.class_(class_).layout])
    return any(is_typed_pointer(slot.type) for layout in layouts for slot in layout.slots)
