"""The order in which functions call each other."""

import networkx as nx

from facade.core.model import Invoke, Module, Symbol


def call_graph(module: Module) -> nx.DiGraph:
    """Of calls by name within the module."""
    graph, own = nx.DiGraph(), {function.name for function in module.functions}
    for function in module.functions:
        graph.add_node(function.name)
        for statement in function.code:
            match statement:
                case Invoke(_, Symbol(callee), "call") if callee in own:
                    graph.add_edge(function.name, callee)
    return graph


def with_unseen_callers(module: Module) -> set[str]:
    """The functions that may be given any arguments, by calls that the module does not show."""
    bindable = {function.name for function in module.functions if function.role.is_bindable}
    return bindable | module.guards() | module.addresses_taken()


def cycles_callers_first(graph: nx.DiGraph) -> list[list[str]]:
    """Functions that call each other stand together. Most stand alone. Within a cycle, each that
    is not called from outside follows one that calls it."""
    cycles = nx.condensation(graph)
    members = (cycles.nodes[cycle]["members"] for cycle in nx.topological_sort(cycles))
    return [_from_entries(graph, names) if len(names) > 1 else list(names) for names in members]


def _from_entries(graph: nx.DiGraph, cycle: set[str]) -> list[str]:
    """Its reverse postorder."""
    entries = sorted(name for name in cycle if not cycle.issuperset(graph.predecessors(name)))
    inner = nx.DiGraph()
    inner.add_edges_from(("", name) for name in entries or sorted(cycle))
    inner.add_edges_from(sorted(graph.subgraph(cycle).edges))
    return list(nx.dfs_postorder_nodes(inner, ""))[-2::-1]


def recursive_functions(graph: nx.DiGraph) -> set[str]:
    cycles = (cycle for cycle in nx.strongly_connected_components(graph) if len(cycle) > 1)
    return {name for cycle in cycles for name in cycle} | set(nx.nodes_with_selfloops(graph))
