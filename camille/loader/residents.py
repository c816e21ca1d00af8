"""Whose statics must be in RAM while an extension is the application.

Code runs, and RAM is reached, either through a link or through a persistent slot. Only a rich
link lets a value pass that leads to either, and `sweep` keeps each rich slot pointing into its
holder's circle. So it is enough that a holder brings the givers of its circle with it.
"""

import networkx as nx

from camille.loader.ensemble import Ensemble
from facade.core.model import Use
from facade.core.types import DATA, Int, Kind, Type


def is_rich(type: Type | None) -> bool:
    return not (type is None or type == DATA or isinstance(type, Int))


def circles(ensemble: Ensemble) -> dict[str, set[str]]:
    """For each extension, those that rich links connect it to, in either direction."""
    graph = nx.Graph()
    graph.add_nodes_from(ensemble)
    for name, record in ensemble.items():
        uses = filter(_is_rich_link, record.peer.module.uses)
        graph.add_edges_from((name, use.extension) for use in uses)
    return {name: circle for circle in nx.connected_components(graph) for name in circle}


def resident_sets(ensemble: Ensemble) -> dict[str, list[str]]:
    """Each in the order of the ensemble. Nothing can reach one that stands alone."""
    linked = {name: record.linkage for name, record in ensemble.items() if record.linkage}
    brings = nx.DiGraph()
    brings.add_nodes_from(ensemble)
    circle_of = circles(ensemble)
    for name in linked:
        brings.add_edges_from((name, used) for used in ensemble[name].uses if used in linked)
        if len(circle_of[name]) > 1 and _is_holder(ensemble, name):
            givers = (other for other in circle_of[name] if linked[other].is_giver)
            brings.add_edges_from((name, giver) for giver in givers)
    reached = {name: {name, *nx.descendants(brings, name)} for name in ensemble}
    return {name: [other for other in ensemble if other in reached[name]] for name in ensemble}


def _is_rich_link(use: Use) -> bool:
    types = (type for f in use.functions for type in (*f.type.parameters, f.result))
    return bool(use.classes) or any(map(is_rich, types))


def _is_holder(ensemble: Ensemble, name: str) -> bool:
    """Whether it has a persistent slot of a rich type."""
    own, peers = ensemble[name].declarations, ensemble.peers
    objects = (item for item in own.module.objects if item.kind is Kind.PERSISTENT)
    layouts = [own.symbols.layouts[item.layout] for item in objects]
    for item in own.module.instances:
        for class_ in peers.lineage(own.member(item.of)) if item.kind is Kind.PERSISTENT else ():
            layouts.append(peers[class_.extension].symbols.layouts[peers.class_(class_).layout])
    return any(is_rich(slot.type) for layout in layouts for slot in layout.slots)
