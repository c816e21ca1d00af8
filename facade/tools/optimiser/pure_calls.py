"""Calls of functions that touch no variable memory: a repeated one is reused, and an unused one
is dropped if it can neither trap nor loop."""

from collections import defaultdict
from collections.abc import Container

from facade.core.model import Role
from facade.core.types import Int, Kind, RefType
from facade.tools.ssa.aliasing import Roots
from facade.tools.ssa.graph import CHECKING, Block, Graph, Node, resolve
from facade.tools.ssa.program import Program, callee_of
from facade.tools.ssa.simplify import simplify
from facade.tools.ssa.structure import Structure


def reduce_pure_calls(program: Program) -> None:
    repeatable: set[str] = set()
    droppable: set[str] = set()
    for graph in reversed(program.callers_first()):
        while repeatable and _reduce(graph, repeatable, droppable):
            simplify(graph)
        is_candidate = graph.role is Role.PRIVATE and not graph.is_whole
        if is_candidate and isinstance(graph.result, Int) and _is_repeatable(graph, repeatable):
            repeatable.add(graph.name)
            is_total = all(n.is_pure or callee_of(n) in droppable for n in graph.nodes())
            if is_total and not graph.loop_headers():
                droppable.add(graph.name)


def _only_checks(node: Node) -> bool:
    """Of integers or references. An instance may be freed between two calls."""
    return node.method in CHECKING and isinstance(node.operands[0].type, Int | RefType)


def _is_repeatable(graph: Graph, repeatable: Container[str]) -> bool:
    others = [node for node in graph.nodes() if not (node.is_pure or _only_checks(node))]
    loads = [node for node in others if callee_of(node) not in repeatable]
    if any(node.method != "load" or node.is_volatile for node in loads):
        return False
    roots = Roots(graph)
    tables = (node.operands[0] for node in loads)
    return all(roots.kinds(t) is Kind.CONSTANT and not roots.may_be_secret(t) for t in tables)


def _reduce(graph: Graph, repeatable: Container[str], droppable: Container[str]) -> bool:
    """Tells whether a call has gone."""
    if not any(callee_of(node) in repeatable for node in graph.nodes()):
        return False
    structure, uses = Structure(graph), graph.use_counts()
    made: defaultdict[object, list[tuple[Node, Block]]] = defaultdict(list)
    gone: set[Node] = set()
    for block in structure.order:
        for call in (node for node in block.nodes if callee_of(node) in repeatable):
            twins = made[call.type, *map(resolve, call.operands)]
            earlier = (twin for twin, home in twins if structure.dominates(home, block))
            call.replacement = next(earlier, None)
            if call.replacement or (callee_of(call) in droppable and not uses[call]):
                gone.add(call)
            else:
                twins.append((call, block))
        block.nodes = [node for node in block.nodes if node not in gone]
    return bool(gone)
