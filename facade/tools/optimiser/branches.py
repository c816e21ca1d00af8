"""Moves code across branches, and adds none.

Jump threading sends an edge that decides the next branch straight to where that leads, through a
copy of the few nodes before the branch.
"""

from collections.abc import Iterator

from immutables import Map

from facade.core.model import Const
from facade.core.types import InstanceType, Int, Range
from facade.flow.liveness import Accesses
from facade.operations.arithmetic import COMPARISONS, truths
from facade.tools.optimiser.costs import size_of_node
from facade.tools.ssa.building import Builder
from facade.tools.ssa.counting import ranges_of
from facade.tools.ssa.graph import (
    Block,
    Edge,
    ExitKind,
    Graph,
    Named,
    Node,
    Value,
    copy_blocks,
    goto,
    int_type,
    resolve,
    unconverted,
)
from facade.tools.ssa.integer_rules import COMMUTATIVE, is_identity
from facade.tools.ssa.ranges import Ranges, Test, exact_range, test_on, tests_at
from facade.tools.ssa.renaming import rename
from facade.tools.ssa.simplify import simplify
from facade.tools.ssa.structure import Structure

_MOST_ROUNDS = 4
_MOST_NODES = 8
_MOST_COPIED = 3.0  # instructions, about what the test and the jump to it take


def thread_jumps(graph: Graph, is_small: bool) -> None:
    for _ in range(_MOST_ROUNDS):
        if not _Threader(graph, 0 if is_small or graph.is_compact else _MOST_COPIED).run():
            break
        simplify(graph)


class _Threader:
    def __init__(self, graph: Graph, most_copied: float) -> None:
        self.graph, self.most_copied = graph, most_copied
        self.structure = Structure(graph)
        self.headers = {loop.header for loop in self.structure.loops}
        self.copies: dict[Block, dict[Value, Value]] = {}  # each with its nodes' originals

    def run(self) -> bool:
        blocks = [block for block in self.structure.order if self._is_candidate(block)]
        if blocks:
            ranges, users = ranges_of(self.structure), self.graph.users()
            for block in blocks:
                self._thread_through(block, ranges)
            originals = (value for values in self.copies.values() for value in values)
            homes = self.structure.homes
            escaping = [v for v in originals if isinstance(v, Node) and users[v] - {homes[v]}]
            if escaping:
                self._repair(dict.fromkeys(escaping))
        return bool(self.copies)

    def _is_candidate(self, block: Block) -> bool:
        return (
            block.exit.kind in (ExitKind.BRANCH, ExitKind.SWITCH)
            and len(self.structure.edges_in[block]) > 1
            and len(block.nodes) <= _MOST_NODES
            and not any(node.is_opaque or node.is_volatile for node in block.nodes)
            and not any(isinstance(p.type, InstanceType) for p in (*block.parameters, *block.nodes))
        )

    def _thread_through(self, block: Block, ranges: Ranges) -> None:
        shared: dict[int, Block] = {}
        for before, edge in self.structure.edges_in[block]:
            tests = test_on(before, edge) + tests_at(before, self.structure)
            trial = _Trial(block, edge, ranges, tests)
            size, index = sum(map(size_of_node, trial.left_over())), trial.outcome()
            if before is block or size > self.most_copied:
                continue
            if index is not None and self._keeps_loops(block, block.exit.edges[index], trial):
                if index not in shared or not size:
                    shared[index] = copy = self._copy(block)
                    copy.exit = goto(copy.exit.edges[index], copy.exit.source)
                edge.target = shared[index]
            elif before.exit.kind is ExitKind.GOTO and block not in self.headers and not size:
                edge.target = self._copy(block) if trial.brings_comparison() else block

    def _keeps_loops(self, block: Block, taken: Edge, trial: "_Trial") -> bool:
        """A loop keeps its one header, and the tests by which it is counted."""
        if block in self.headers:
            return taken.target not in self.structure.loop_of[block].blocks
        return taken.target not in self.headers or trial.is_flag()

    def _copy(self, block: Block) -> Block:
        values: dict[Value, Value] = {}
        copy = copy_blocks([block], values)[block]
        for edge, original in zip(copy.exit.edges, block.exit.edges, strict=True):
            edge.target = original.target
        self.copies[copy] = values
        self.graph.blocks.append(copy)
        return copy

    def _repair(self, escaping: dict[Node, None]) -> None:
        """Where a node and its copies both lead to a use, the use gets a parameter."""
        structure, order = Structure(self.graph), {node: i for i, node in enumerate(escaping)}

        def defined(block: Block) -> dict[Node, Value]:
            if block in self.copies:
                return {
                    n: v
                    for n, v in self.copies[block].items()
                    if isinstance(n, Node) and n in order
                }
            return {node: node for node in (*block.parameters, *block.nodes) if node in order}

        definitions = {block: defined(block) for block in structure.order}

        def add_parameters(block: Block, nodes: list[Node]) -> dict[Node, Node]:
            nodes.sort(key=order.__getitem__)
            return {node: block.add_parameter(node.type, node.name) for node in nodes}

        def rewrite(block: Block, values: Map[Node, Value]) -> Map[Node, Value]:
            values = values.update(definitions[block])
            block.substitute({use: values[use] for use in used[block]})
            return values

        used = {
            block: [use for use in block.uses() if isinstance(use, Node) and use in order]
            for block in structure.order
        }
        accesses = {
            block: Accesses.of([((), definitions[block]), (used[block], ())]) for block in used
        }
        rename(structure, accesses, {}, add_parameters, rewrite)


class _Trial:
    """What a block computes when it is entered by one edge."""

    def __init__(self, block: Block, edge: Edge, ranges: Ranges, tests: list[Test]) -> None:
        self.block, self.ranges, self.tests = block, ranges, tests
        self.given: dict[Value, Value] = dict(zip(block.parameters, edge.arguments, strict=True))
        self.known: dict[Value, Range] = {}
        for node in block.nodes:
            if isinstance(node.type, Int):
                self.known[node] = self._result(node) or node.type.range

    def _range(self, value: Value) -> Range:
        return self.known.get(value) or self.ranges.given(self.given.get(value, value), self.tests)

    def _result(self, node: Node) -> Range | None:
        match node.method, [self.given.get(operand, operand) for operand in node.operands]:
            case "==" | "!=", [Const() | Named() as known, Const(0) as null] if not int_type(null):
                holds = int(isinstance(known, Const) == (node.method == "=="))
                return Range(holds, holds)
        if not (isinstance(node.type, Int) and int_type(node.operands[0])):
            return None
        found = exact_range(node, node.type, list(map(self._range, node.operands)))
        is_open = node.method in COMPARISONS and found == Range(0, 1)
        if is_open and self.known.keys().isdisjoint(node.operands):
            x, y = (self.given.get(side, side) for side in node.operands)
            if (truth := self.ranges.decide(x, node.method, y, self.tests)) is not None:
                return Range.hull(int(truth))
        return found

    def outcome(self) -> int | None:
        """The edge by which it leaves."""
        exit = self.block.exit
        assert exit.value is not None
        values, last = self._range(exit.value), len(exit.edges) - 1
        if exit.kind is ExitKind.BRANCH:
            return truths("==", values).constant
        if values.constant is None:
            return None
        return values.low if 0 <= values.low < last else last

    def left_over(self) -> Iterator[Node]:
        """The nodes that a copy would really have."""
        for node in self.block.nodes:
            is_constant = node in self.known and self.known[node].constant is not None
            is_free = is_constant or node.method == "copy" or node is self.block.exit.value
            if not (is_free and node.is_pure):
                yield node

    def _tested(self) -> Value | None:
        match self.block.exit.value:
            case Node(method, [tested, _]) if method in COMPARISONS:
                return self.given.get(unconverted(tested))
            case Node() as tested:
                return self.given.get(unconverted(tested))
        return None

    def is_flag(self) -> bool:
        """Whether it only tests a constant that the edge brings."""
        is_constant = self._tested() is not None and not isinstance(self._tested(), Node)
        return is_constant and not any(self.left_over())

    def brings_comparison(self) -> bool:
        """Whether it tests a truth or a difference, which a copy could branch on directly."""
        tested = self._tested()
        value = None if tested is None else unconverted(tested)
        if self.block.exit.kind is not ExitKind.BRANCH or not isinstance(value, Node):
            return False
        if value.method == "-":
            sides = map(unconverted, value.operands)
            return all(isinstance(side, Node) and side.method in COMPARISONS for side in sides)
        return value.method in COMPARISONS


def hoist_common_nodes(graph: Graph) -> None:
    """What both arms of a branch compute is computed once, before it."""
    edges_in = graph.edges_in()
    for block in graph.blocks:
        arms = [edge.target for edge in block.exit.edges]
        if block.exit.kind is not ExitKind.BRANCH or any(len(edges_in[arm]) > 1 for arm in arms):
            continue
        candidates = {_spelled(node): node for node in reversed(arms[0].nodes) if node.is_pure}
        for twin in arms[1].nodes:
            twin.operands = [resolve(operand) for operand in twin.operands]
            twin.replacement = candidates.pop(_spelled(twin), None)
        common = {twin.replacement for twin in arms[1].nodes}
        block.nodes += [node for node in arms[0].nodes if node in common]
        arms[0].nodes = [node for node in arms[0].nodes if node not in common]
        arms[1].nodes = [node for node in arms[1].nodes if node.replacement is None]


def _spelled(node: Node) -> tuple[object, ...]:
    return node.method, node.type, *node.operands


def sink_into_arms(graph: Graph) -> None:
    """`x ^ (c ? k : 0)` becomes `c ? x ^ k : x`, where one arm is empty."""
    structure = Structure(graph)
    uses = graph.use_counts()
    for block in structure.order[1:]:
        edges: list[Edge] = [edge for _, edge in structure.edges_in[block]]
        if len(edges) != 2 or not block.nodes or block.nodes[0].method not in COMMUTATIVE:
            continue
        node = block.nodes[0]
        for chosen, other in (node.operands, node.operands[::-1]):
            is_above = not isinstance(other, Node) or structure.homes[other] is not block
            is_used_once = chosen in block.parameters and uses[chosen] == 1
            if not (is_above and is_used_once and isinstance(node.type, Int)):
                continue
            index = next(i for i, parameter in enumerate(block.parameters) if parameter is chosen)
            if any(is_identity(node.method, edge.arguments[index]) for edge in edges):
                for edge in edges:
                    arm = graph.split(edge, node.source)
                    arguments = arm.exit.edges[0].arguments
                    arguments[index] = Builder.at_end(arm).binary(
                        other, node.method, arguments[index]
                    )
                block.nodes.pop(0).replacement = chosen
                break
