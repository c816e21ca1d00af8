"""Stores only the address of a reference where its slot has those bounds already, as in `c->at++`.

Such a store needs no check of lifetimes either, but for one to a constant, which would then trap
for another cause. No pass may follow this one.
"""

from collections import defaultdict

from facade.core.types import DATA
from facade.flow.orders import reachable
from facade.tools.packing.records import Field, Records
from facade.tools.ssa.aliasing import arguments_of
from facade.tools.ssa.graph import Block, Graph, Node, Value
from facade.tools.ssa.program import Program, callee_of

_MOST_NODES = 2000  # that are searched for one store


def repoint_slots(program: Program) -> None:
    if not any(_is_candidate(node) for graph in program for node in graph.nodes()):
        return
    records = Records(program)
    searches = [_Search(graph, records) for graph in program]
    rebound: defaultdict[str, set[Field]] = defaultdict(set)  # that a call gives new bounds
    is_growing = True
    while is_growing:
        is_growing = False
        for search in searches:
            fields = search.run(rebound)
            is_growing |= not fields <= rebound[search.graph.name]
            rebound[search.graph.name] |= fields
    for search in searches:
        for store in search.repointing:
            store.method = "repoint"


def _is_candidate(node: Node) -> bool:
    return node.method == "store" and node.operands[2].type == DATA and not node.is_volatile


class _Search:
    """Every store is taken to keep the bounds, until a path to it shows that it may not."""

    def __init__(self, graph: Graph, records: Records) -> None:
        self.graph, self._records = graph, records
        self._edges_in, self._homes = graph.edges_in(), graph.homes()
        self._arguments = arguments_of(graph)
        self._stores = {
            node: held
            for node in graph.nodes()
            if node.method == "store" and (held := records.field_of(node))
        }
        self._calls = [node for node in graph.nodes() if node.is_opaque]
        self.repointing = {
            store
            for store, held in self._stores.items()
            if _is_candidate(store) and held.is_in_ram and not held.is_open
        }

    def run(self, rebound: dict[str, set[Field]]) -> set[Field]:
        """Gives the slots whose bounds a call of the function may change."""
        while lost := {store for store in self.repointing if not self._keeps(store, rebound)}:
            self.repointing -= lost
        own = {held for store, held in self._stores.items() if store not in self.repointing}
        return own.union(*(self._rebound_by(call, rebound) for call in self._calls))

    def _keeps(self, store: Node, rebound: dict[str, set[Field]]) -> bool:
        """Whether each path to it has seen those bounds in the slot, and left them there."""
        held, origin = self._stores[store], self._origin(store.operands[2])
        block = self._homes[store]
        waiting = [(block, block.nodes[: block.nodes.index(store)])]
        seen, budget = set[Block](), _MOST_NODES
        while waiting:
            block, nodes = waiting.pop()
            budget -= len(nodes) + 1
            for node in reversed(nodes):
                if node.method in ("load", "store") and node.operands[:2] == store.operands[:2]:
                    content = node if node.method == "load" else node.operands[2]
                    if self._origin(content) == origin:
                        break
                is_rebinding = self._stores.get(node) is held and node not in self.repointing
                if is_rebinding or node in (origin, store.operands[0]):
                    return False
                if node.is_opaque and held in self._rebound_by(node, rebound):
                    return False
            else:
                is_made_here = origin in block.parameters or store.operands[0] in block.parameters
                if is_made_here or not self._edges_in[block] or budget < 0:
                    return False
                before = {block for block, _ in self._edges_in[block]} - seen
                seen |= before
                waiting += [(block, block.nodes) for block in before]
        return True

    def _rebound_by(self, call: Node, rebound: dict[str, set[Field]]) -> set[Field]:
        """Code that is not seen may call back into any function."""
        if callee := callee_of(call):
            return rebound[callee]
        return set[Field]().union(*rebound.values())

    def _origin(self, reference: Value) -> Value:
        """What it has its bounds from. Where paths disagree on that, it is its own origin."""
        roots = [
            value for value in reachable([reference], self._made_of) if not self._made_of(value)
        ]
        return roots[0] if len(roots) == 1 else reference

    def _made_of(self, value: Value) -> list[Value]:
        if isinstance(value, Node) and value.method == "+":
            return value.operands[:1]
        return self._arguments.get(value, [])
