"""One walk down the dominator tree: folds, rewrites, and reuses what has been computed."""

from collections import defaultdict

from facade.core.model import Const
from facade.core.types import Int, Kind
from facade.operations import PURE, names
from facade.operations.arithmetic import COMPARISONS
from facade.tools.ssa.aliasing import Location, Roots, location_of
from facade.tools.ssa.building import Builder
from facade.tools.ssa.counting import note_parameters
from facade.tools.ssa.graph import Block, Graph, Node, Value, goto, int_type, resolve
from facade.tools.ssa.integer_rules import COMMUTATIVE, IntegerRules
from facade.tools.ssa.ranges import Ranges
from facade.tools.ssa.reference_rules import ReferenceRules
from facade.tools.ssa.structure import Structure
from facade.tools.ssa.tidy import tidy
from facade.tools.ssa.traps import cannot_trap

_REPEATABLE = frozenset(names(PURE))  # if one of these has not trapped, its twin will not
_MOST_ROUNDS = 6
_MOST_REMEMBERED = 48
_MOST_HELD = 32  # bytes: more would be spilled, which costs more than loading them again
_MOST_LOADS = 128  # between a store and the one that makes it needless
_MOST_TWINS = 4  # that are tried, the newest ones

_Memory = dict[Location, Value]


def simplify(graph: Graph) -> None:
    if graph.simplified == _snapshot(graph):
        return
    tidy(graph)
    if graph.simplified == _snapshot(graph):  # a pass has only left preheaders, or dead nodes
        return
    for _ in range(_MOST_ROUNDS):
        before = _census(graph)
        _Walk(graph).run()
        tidy(graph)
        if _census(graph) == before:
            break
    graph.simplified = _snapshot(graph)


def _snapshot(graph: Graph) -> list[object]:
    """All that `simplify` reads. Most passes change nothing in most functions."""
    parts: list[object] = [graph.reach, *graph.kinds.items()]
    for block in graph.blocks:
        exit = block.exit
        parts += block, exit.kind, exit.value
        for node in (*block.parameters, *block.nodes):
            parts += node, node.method, node.type, node.replacement, *node.operands
        for edge in exit.edges:
            parts += edge.target, *edge.arguments
    return parts


def _census(graph: Graph) -> tuple[int, int]:
    """Within a walk, each rewrite sees those before it. Only fewer paths call for another."""
    return len(graph.blocks), sum(len(block.parameters) for block in graph.blocks)


class _Walk:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.structure = Structure(graph)
        self.ranges = Ranges()
        self.roots = Roots(graph, self.ranges)
        self.build = Builder(self._add, graph.source)
        self.integer_rules = IntegerRules(self.ranges, self.build)
        self.reference_rules = ReferenceRules(graph, self.ranges, self.build)
        self.computed: defaultdict[object, list[tuple[Node, Block]]] = defaultdict(list)
        self.memories: dict[Block, _Memory] = {}
        self.block = graph.blocks[0]
        self.memory: _Memory = {}
        self.loads: list[Location] = []
        # This block's stores that only loads may have looked at, with the count of earlier loads.
        self.stores: dict[Location, tuple[Node, int]] = {}
        self.overwritten: set[Node] = set()

    def run(self) -> None:
        folded = []
        for block in self.structure.order:
            self._enter(block)
            nodes, block.nodes = block.nodes, []
            for node in nodes:
                self.build.source = node.source
                node.operands = [resolve(operand) for operand in node.operands]
                if (value := self._add(node)) is not node:
                    node.replacement = value
            block.nodes = [node for node in block.nodes if node not in self.overwritten]
            block.resolve_exit()
            self.memories[block] = self.memory
            if isinstance(block.exit.value, Const) and block.exit.edges:
                folded.append(block)
        for block in folded:
            _fold_exit(block)

    def _enter(self, block: Block) -> None:
        """Memory is known where all edges into the block agree, and none is a back edge."""
        self.block, self.stores = block, {}
        note_parameters(block, self.structure, self.ranges)
        memories = [self.memories.get(before, {}) for before, _ in self.structure.edges_in[block]]
        self.memory = {
            location: value
            for location, value in (memories[0] if memories else {}).items()
            if all(other.get(location) == value for other in memories[1:])
        }

    def _add(self, node: Node) -> Value:
        value = self._rewritten(node) or self._already_known(node)
        if value is None:
            self.block.nodes.append(node)
            self.structure.homes[node] = self.block
            self.ranges.note(node)
            return node
        if isinstance(value, Node) and value.name.partition(".")[0] == "t":
            value.name = node.name
        return value

    def _rewritten(self, node: Node) -> Value | None:
        if type := int_type(node.operands[0]):
            return self.integer_rules.rewrite(node, type)
        return self.reference_rules.rewrite(node)

    def _already_known(self, node: Node) -> Value | None:
        """A node whose value is not known is noted, for those that follow."""
        if node.method in _REPEATABLE:
            return self._twin(node)
        if node.method == "load" and not node.is_volatile:
            return self._loaded(node)
        self._note_effect(node)
        return None

    def _twin(self, node: Node) -> Node | None:
        if node.method in COMPARISONS:
            return None  # a branch compares for itself, which is cheaper than keeping a truth
        is_unordered = node.method in COMMUTATIVE and isinstance(node.type, Int)
        operands = frozenset(node.operands) if is_unordered else tuple(node.operands)
        twins = self.computed[node.method, node.type, operands]
        for twin, block in twins[-_MOST_TWINS:]:
            if self.structure.dominates(block, self.block):
                return twin
        twins.append((node, self.block))
        return None

    def _loaded(self, load: Node) -> Value | None:
        location = location_of(load)
        known = self.memory.get(location)
        if known is None and isinstance(load.type, Int):
            wider = (location._replace(size=size) for size in (2, 4, 8) if size > location.size)
            known = next(filter(None, map(self.memory.get, wider)), None)
        if known is not None and not isinstance(load.type, Int):
            return known
        if known is not None and int_type(known) and isinstance(load.type, Int):
            return self.build.convert(known, load.type)
        self.loads.append(location)
        item = self.graph.object(location.base)
        if not (item and item.is_secret):
            self._remember(location, load)
        return None

    def _note_effect(self, node: Node) -> None:
        is_safe = node.method == "store" and self._cannot_trap(node)
        self.memory = {at: v for at, v in self.memory.items() if not self.roots.changes(node, at)}
        if node.method != "store" or node.is_volatile:
            self.stores.clear()
            return
        location = location_of(node)
        if location in self.stores:
            store, earlier = self.stores.pop(location)
            if len(self.loads) - earlier <= _MOST_LOADS and not any(
                self.roots.may_overlap(load, location) for load in self.loads[earlier:]
            ):
                self.overwritten.add(store)
        if is_safe:
            self.stores[location] = node, len(self.loads)
        if not self.roots.may_be_secret(location.base):
            self._remember(location, node.operands[2])

    def _cannot_trap(self, store: Node) -> bool:
        """Nor can a store of an integer to RAM that has been reached just there already."""
        location = location_of(store)
        return cannot_trap(self.graph, store) or (
            location in self.memory
            and int_type(store.operands[2]) is not None
            and self.roots.kinds(location.base) is Kind.RAM
            and not self.roots.may_be_secret(location.base)
        )

    def _remember(self, location: Location, value: Value) -> None:
        self.memory[location] = value
        while len(self.memory) > _MOST_REMEMBERED or _held_bytes(self.memory) > _MOST_HELD:
            del self.memory[next(iter(self.memory))]


def _held_bytes(memory: _Memory) -> int:
    held = (value.type for value in memory.values() if isinstance(value, Node))
    return sum(type.size for type in held if isinstance(type, Int))


def _fold_exit(block: Block) -> None:
    exit = block.exit
    assert isinstance(exit.value, Const)
    block.exit = goto(exit.edge_for(exit.value.value), exit.source)
