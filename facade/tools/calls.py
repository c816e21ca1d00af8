"""The order in which functions call each other."""

import networkx as nx

from facade.model import Invoke, Module, Symbol


def call_graph(module: Module) -> nx.DiGraph:
    graph = nx.DiGraph()
    for function in module.functions:
        graph.add_node(function.name)
        for statement in function.code:
            match statement:
                case Invoke(_, Symbol(callee), "call"):
                    graph.add_edge(function.name, callee)
    return graph


def cycles_callers_first(graph: nx.DiGraph) -> list[list[str]]:
    """Functions that call each other stand together. Most stand alone."""
    cycles = nx.condensation(graph)
    return [sorted(cycles.nodes[cycle]["members"]) for cycle in nx.topological_sort(cycles)]


def recursive_functions(graph: nx.DiGraph) -> set[str]:
    cycles = (cycle for cycle in nx.strongly_connected_components(graph) if len(cycle) > 1)
    return {name for cycle in cycles for name in cycle} | set(nx.nodes_with_selfloops(graph))
