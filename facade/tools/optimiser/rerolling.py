"""Rolls up again the rounds that a source has written out, where a card has no room for them.

Hashes on 64-bit words unroll their rounds with macros, for machines on which an operation is one
instruction. Here it is dozens. The loop does the same operations in the same order, so only the
line that a trap names can differ: it is the first round's.
"""

import itertools
from collections.abc import Iterator, Sequence

from facade.core.model import Const
from facade.core.types import DATA, Int
from facade.tools.optimiser import costs
from facade.tools.ssa.building import Builder, displacement
from facade.tools.ssa.graph import Block, Edge, Exit, ExitKind, Graph, Node, Value, constant, goto

_MOST_WRITTEN_OUT = 2000  # the size of a block's 64-bit operations, as `costs` counts
_LONGEST_PERIOD = 4096
_MOST_TRIES = 32
_FEWEST_ROUNDS = 3
_TAKING_ANY_NUMBER = ("copy", "+", "-", "&", "|", "^")

_Rounds = list[list[Node]]


def reroll(graph: Graph) -> None:
    """Comes before any folding, which would make the rounds unlike."""
    for block in list(graph.blocks):
        if sum(map(costs.size_of_node, filter(_is_wide, block.nodes))) > _MOST_WRITTEN_OUT:
            for rounds in itertools.islice(_repeats(block.nodes), _MOST_TRIES):
                # What stands before or after the rounds may be like them by chance.
                parts = (p for p in (rounds, rounds[1:], rounds[1:-1]) if len(p) >= _FEWEST_ROUNDS)
                if any(_Loop(part).replace(graph, block) for part in parts):
                    break


def _repeats(nodes: list[Node]) -> Iterator[_Rounds]:
    """Runs of like operations through the middle of a block, the shortest period first."""
    numbers: dict[object, int] = {}
    kinds = [numbers.setdefault((n.method, n.type, n.is_volatile), len(numbers)) for n in nodes]
    middle = len(nodes) // 2
    for period in range(1, min(middle, _LONGEST_PERIOD)):
        if kinds[middle - period : middle] != kinds[middle : middle + period]:
            continue
        start, stop = middle - period, middle + period
        while start > 0 and kinds[start - 1] == kinds[start - 1 + period]:
            start -= 1
        while stop < len(nodes) and kinds[stop] == kinds[stop - period]:
            stop += 1
        if stop - start >= middle:
            yield [nodes[at : at + period] for at in range(start, stop - period + 1, period)]


class _Loop:
    """One round that stands for them all. It joins the graph only once it is whole."""

    def __init__(self, rounds: _Rounds) -> None:
        self.rounds, self.source = rounds, rounds[0][0].source
        self.rolled = set(itertools.chain.from_iterable(rounds))
        self.columns = {column[0]: column for column in zip(*rounds, strict=True)}
        self.copies: dict[Value, Node] = {}  # of the first round's nodes
        self.carried: dict[tuple[Value, Node], Node] = {}  # by first value, and source of the next
        self.body = Block(Exit(ExitKind.BRANCH, None, [], self.source))
        self.counter = self.body.add_parameter(Int.U16, "round")

    def replace(self, graph: Graph, block: Block) -> bool:
        if not all(map(self._add, self.columns.values())):
            return False
        start, stop = block.nodes.index(self.rounds[0][0]), block.nodes.index(self.rounds[-1][-1])
        after = Block(block.exit, nodes=block.nodes[stop + 1 :])
        others = [after, *(other for other in graph.blocks if other is not block)]
        results: dict[Value, Value] = {c[-1]: self.copies[c[0]] for c in self.columns.values()}
        used = (value for other in others for value in other.uses())
        if any(value in self.rolled and value not in results for value in used):
            return False
        for other in others:
            other.substitute(results)
        build = Builder.at_end(self.body)
        following = build.binary(self.counter, "+", 1)
        self.body.exit.value = build.binary(following, "<", len(self.rounds))
        again = Edge(self.body, [following, *(self.copies[node] for _, node in self.carried)])
        self.body.exit.edges += [again, Edge(after)]
        entry = Edge(self.body, [Const(0, Int.U16), *(first for first, _ in self.carried)])
        block.nodes, block.exit = block.nodes[:start], goto(entry, self.source)
        graph.blocks += [self.body, after]
        return True

    def _add(self, column: Sequence[Node]) -> bool:
        """Adds the operation that each round has at one position, if they are alike."""
        first, operands = column[0], []
        if any(len(node.operands) != len(first.operands) for node in column):
            return False
        build = Builder.at_end(self.body, first.source)
        for position, values in enumerate(zip(*(node.operands for node in column), strict=True)):
            if operand := self._shared(values):
                operands.append(operand)
            elif not (number := self._progression(values, build)):
                return False
            elif first.method in _TAKING_ANY_NUMBER:
                operands.append(number)
            elif first.method in ("load", "store") and position == 1 and operands[0].type == DATA:
                operands = [build.advance(operands[0], number), displacement(0)]
            else:
                return False
        copy = Node(first.method, operands, first.type, first.source, first.name, first.is_volatile)
        self.copies[first] = copy
        self.body.nodes.append(copy)
        return True

    def _shared(self, values: tuple[Value, ...]) -> Value | None:
        """An operand that comes from before the rounds, from its own round or from the last."""
        first, second = values[:2]
        if first in self.rolled:
            return self.copies[first] if self.columns.get(first) == values else None
        if len(set(values)) == 1:
            return first
        column = self.columns.get(second)
        if column is None or column[:-1] != values[1:] or first.type != second.type:
            return None
        if (first, column[0]) not in self.carried:
            self.carried[first, column[0]] = self.body.add_parameter(first.type, column[0].name)
        return self.carried[first, column[0]]

    def _progression(self, values: tuple[Value, ...], build: Builder) -> Value | None:
        """Numbers that grow by one step in each round."""
        first, second, type = constant(values[0]), constant(values[1]), values[0].type
        if first is None or second is None or not isinstance(type, Int):
            return None
        step = second - first
        if any(value != Const(first + index * step, type) for index, value in enumerate(values)):
            return None
        return build.binary(build.binary(build.convert(self.counter, type), "*", step), "+", first)


def _is_wide(node: Node) -> bool:
    return isinstance(node.type, Int) and node.type.size > Int.U32.size
