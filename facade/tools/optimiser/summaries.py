"""What a function costs, by itself and once some of its arguments are known."""

import functools
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from facade.core.model import Const
from facade.core.types import Int, Kind
from facade.operations import evaluate
from facade.operations.arithmetic import COMPARISONS
from facade.tools.optimiser import costs
from facade.tools.optimiser.costs import Cost
from facade.tools.optimiser.evaluation import Loops
from facade.tools.optimiser.signatures import Constant, fix_parameters
from facade.tools.ssa.aliasing import Roots
from facade.tools.ssa.graph import Block, Edge, Graph, Named, Node, Value, constant
from facade.tools.ssa.simplify import simplify

Arguments = tuple[Const | Named | None, ...]  # None is one that is not known

_KNOWN_LIMIT_TIME = 2  # a test against a constant lets a loop count down, and proves its bounds


@dataclass
class Accesses:
    """A function's loads and stores of one object."""

    size: float = 0
    time: float = 0
    methods: set[str] = field(default_factory=set)
    direct: int = 0  # those at a constant place


class Summary:
    """It holds until the function changes."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.given = functools.cache(self._given)
        self.unrolling = functools.cache(self._unrolling)

    @functools.cached_property
    def size(self) -> float:
        return costs.size_of(self.graph.blocks) + costs.size_of_helpers(self.graph.nodes())

    @functools.cached_property
    def counts(self) -> dict[Block, float]:
        return costs.block_counts(self.graph)

    @functools.cached_property
    def time(self) -> float:
        """Of one call, without that of its callees."""
        return sum(costs.time_of(block) * count for block, count in self.counts.items())

    @functools.cached_property
    def roots(self) -> Roots:
        return Roots(self.graph)

    @functools.cached_property
    def nesting(self) -> int:
        """The most callers that a line of it has."""
        blocks = self.graph.blocks
        sources = [node.source for block in blocks for node in (*block.parameters, *block.nodes)]
        sources += [block.exit.source for block in blocks]
        return max(len(source.callers) for source in sources)

    @functools.cached_property
    def is_leaf(self) -> bool:
        return not any(node.is_opaque for node in self.graph.nodes())

    @functools.cached_property
    def accesses(self) -> dict[Value, Accesses]:
        """By the object or the parameter that they go through."""
        found: defaultdict[Value, Accesses] = defaultdict(Accesses)
        for block, count in self.counts.items():
            for node in (node for node in block.nodes if node.method in ("load", "store")):
                cost = costs.cost_of_node(node)
                for root in self.roots.of(node.operands[0]):
                    found[root].size += cost.size
                    found[root].time += cost.time * count
                    found[root].methods.add(node.method)
                    found[root].direct += root == node.operands[0] and not node.is_volatile
        return dict(found)

    @functools.cached_property
    def uses(self) -> Counter[Value]:
        return self.graph.use_counts()

    def _given(self, arguments: Arguments) -> Cost:
        """What is left after one pass of constant propagation."""
        counts, graph = self.counts, self.graph
        if not any(arguments):
            return Cost(self.size, self.time)
        known: dict[Value, Value] = {
            parameter: value
            for parameter, value in zip(graph.parameters, arguments, strict=True)
            if value
        }
        incoming: defaultdict[Block, list[Edge]] = defaultdict(list, {graph.blocks[0]: []})
        size, time, unfolded = 0.0, self.time, []
        for block in (block for block in graph.blocks if block in incoming):
            if block not in self._loop_headers:
                known |= _agreed_parameters(block, incoming[block], known)
            for node in block.nodes:
                old, new = costs.cost_of_node(node), self._folded(node, known)
                size += new.size if new else old.size
                time -= counts[block] * (old.time - new.time) if new else 0
                if node.operands[-1] not in known:
                    unfolded.append(node)
            edges, exit = _edges_taken(block, known), costs.cost_of_exit(block)
            if len(edges) < len(block.exit.edges):
                time -= counts[block] * exit.time
            else:
                size += exit.size
            for edge in edges:
                incoming[edge.target].append(edge)
        return Cost(size + costs.size_of_helpers(unfolded), time)

    def _unrolling(self, constants: tuple[Constant | None, ...]) -> list[Cost]:
        """For each loop that could then be unrolled wholly, what that would add to one call."""
        if not self._loop_headers:
            return []
        trial = self.graph.copy()
        fixed = zip(trial.parameters, constants, strict=True)
        fix_parameters(trial, {parameter: value for parameter, value in fixed if value}, [])
        simplify(trial)
        loops = Loops(trial)
        counts = costs.block_counts(trial)
        times = {block: costs.time_of(block) * count for block, count in counts.items()}
        changes = []
        for loop, found in loops.evaluate_outermost():
            share = sum(times[block] for block in loop.blocks) / sum(times.values())
            share *= 1 - found.unrolled.time / max(found.rolled.time, 1)
            changes.append(Cost(found.unrolled.size - found.rolled.size, -share * self.time))
        return changes

    @functools.cached_property
    def _loop_headers(self) -> Collection[Block]:
        return self.graph.loop_headers()

    def _folded(self, node: Node, known: dict[Value, Value]) -> Cost | None:
        """Its cost, if an operand is newly known. `known` gains its value."""
        if not any(operand in known for operand in node.operands):
            return None
        operands = [known.get(operand, operand) for operand in node.operands]
        if value := self._value_of(node, operands):
            known[node] = value
            return Cost(0, 0)
        size, time = costs.cost_of_node(Node(node.method, operands, node.type, node.source))
        return Cost(size, time - _KNOWN_LIMIT_TIME * (node.method in COMPARISONS))

    def _value_of(self, node: Node, operands: list[Value]) -> Value | None:
        """A member of a named object stands for the object."""
        match node.method, operands, node.type:
            case "copy", [Const(a)], Int() as type:
                return Const(type.wrap(a), type)
            case "/" | "%", [_, Const(0)], _:
                return None
            case method, [Const(a, Int() as of), Const(b)], Int() as type:
                return Const(evaluate(method, of, a, b), type)
            case "==" | "!=", [Const() | Named() as a, Const() | Named() as b], _:
                return Const(int((a == b) == (node.method == "==")), Int.U8)
            case "+" | "slice", [Named() as whole, Const(), *_], _:
                return whole
            case "load", [Named() as table, Const(start)], Int() as type:
                item = self.graph.statics.get(table.name)
                if item and item.kind is Kind.CONSTANT:
                    number = int.from_bytes(item.data[start : start + type.size], "little")
                    return Const(type.wrap(number), type)
        return None


def _agreed_parameters(
    block: Block, edges: list[Edge], known: dict[Value, Value]
) -> dict[Value, Value]:
    agreed: dict[Value, Value] = {}
    for index, parameter in enumerate(block.parameters if edges else ()):
        value, *others = {known.get(edge.arguments[index], edge.arguments[index]) for edge in edges}
        if not others and not isinstance(value, Node):
            agreed[parameter] = value
    return agreed


def _edges_taken(block: Block, known: dict[Value, Value]) -> list[Edge]:
    exit = block.exit
    choice = constant(known[exit.value]) if exit.edges and exit.value in known else None
    return exit.edges if choice is None else [exit.edge_for(choice)]


class Summaries(dict[Graph, Summary]):
    """Each is made when it is first wanted. Whoever changes a function removes its summary."""

    def __missing__(self, graph: Graph) -> Summary:
        self[graph] = Summary(graph)
        return self[graph]

    def counts_in(self, graph: Graph) -> dict[Block, float]:
        return self[graph].counts
