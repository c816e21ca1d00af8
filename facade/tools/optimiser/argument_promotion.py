"""Passes the fields of a small local as values, in place of a reference to it, and returns those
that change, packed into one integer. The local can then be variables on both sides.

Parameters that hand one reference on to each other are promoted together or not at all.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import networkx as nx

from facade.core.model import Const, Object
from facade.core.types import InstanceType, Int, Kind, Layout, RefType, Type
from facade.operations import ACCESSES, DERIVING
from facade.tools.optimiser import costs
from facade.tools.optimiser.costs import Estimate
from facade.tools.optimiser.promotion import promote_locals, type_accessed
from facade.tools.optimiser.signatures import prune_signatures
from facade.tools.optimiser.splicing import add_local
from facade.tools.ssa.aliasing import Location, Roots, location_of
from facade.tools.ssa.building import Builder
from facade.tools.ssa.graph import ExitKind, Graph, Named, Node, Value
from facade.tools.ssa.program import Program, callee_of

_MOST_PASSED = 16  # bytes of one function's arguments
_REFERENCE_BYTES = 2  # that a call passes of a reference to a local, as a rule
_MOVE_SIZE = 0.7  # of a byte into its register or out of it


@dataclass
class _Parameter:
    """A reference that is only loaded and stored through, or handed on to another such."""

    graph: Graph
    fields: dict[int, Type] = field(default_factory=dict)  # by displacement
    written: set[int] = field(default_factory=set)
    accesses: list[Node] = field(default_factory=list)

    @property
    def end(self) -> int:
        return max((start + type.size for start, type in self.fields.items()), default=1)

    @property
    def bytes_in(self) -> int:
        return sum(type.size for type in self.fields.values())

    @property
    def outputs(self) -> list[tuple[int, Int]]:
        types = ((start, self.fields[start]) for start in sorted(self.written))
        return [(start, type) for start, type in types if isinstance(type, Int)]

    @property
    def bytes_out(self) -> int:
        return sum(type.size for _, type in self.outputs)

    def add(self, start: int, type: Type) -> bool:
        """Tells whether the field lies clear of the others."""
        others = (
            item for item in self.fields.items() if (item[0], item[1].size) != (start, type.size)
        )
        is_clear = all(at + other.size <= start or start + type.size <= at for at, other in others)
        self.fields.setdefault(start, type)
        return is_clear and not isinstance(type, InstanceType)


def promote_arguments(program: Program) -> None:
    plan = _Plan(program)
    if not (chosen := plan.chosen()):
        return
    for graph in program.callers_first():
        if promoted := {item: chosen[item] for item in graph.parameters if item in chosen}:
            promotion = _Promotion(graph, promoted)
            promotion.rewrite_callee(program.layouts)
            for caller in dict.fromkeys(caller for caller, _ in plan.calls[graph.name]):
                promotion.rewrite_calls(caller)
    for graph in program:
        promote_locals(graph)
    prune_signatures(program)


class _Plan:
    def __init__(self, program: Program) -> None:
        self._program, self.calls = program, program.calls()
        self._parameters: dict[Value, _Parameter] = {}
        self._handed_on = nx.DiGraph()
        closed = program.closed()
        for graph in program:
            if graph.name in closed and not graph.is_compact:
                self._survey(graph)
        self._inherit_fields()

    def _receiving(self, call: Node, position: int) -> Value | None:
        callee = self._program.graphs.get(callee_of(call) or "")
        return callee.parameters[position - 1] if callee else None

    def _survey(self, graph: Graph) -> None:
        found: dict[Value, _Parameter] = {
            item: _Parameter(graph) for item in graph.parameters if isinstance(item.type, RefType)
        }
        unexplained = graph.use_counts() if found else Counter()
        for node in graph.nodes() if found else ():
            for position, value in enumerate(node.operands):
                if value not in found:
                    continue
                if node.method in ("load", "store") and position == 0 and not node.is_volatile:
                    start, type = location_of(node).start, type_accessed(node)
                    is_fit = found[value].add(start, type)
                    unexplained[value] -= is_fit and (
                        node.method == "load" or isinstance(type, Int)
                    )
                    found[value].accesses.append(node)
                    found[value].written |= {start} if node.method == "store" else set()
                elif receiving := self._receiving(node, position):
                    self._handed_on.add_edge(value, receiving)
                    unexplained[value] -= 1
        self._handed_on.add_nodes_from(found)
        self._parameters |= {value: item for value, item in found.items() if not unexplained[value]}

    def _inherit_fields(self) -> None:
        """Each gains the fields of all that it is handed on to, or is struck off if they clash."""
        own = dict(self._parameters)
        for value, item in own.items():
            reached = nx.descendants(self._handed_on, value)
            if not reached <= own.keys():
                del self._parameters[value]
                continue
            for other in (own[receiving] for receiving in own if receiving in reached):
                item.written |= other.written
                if not all(item.add(*pair) for pair in list(other.fields.items())):
                    self._parameters.pop(value, None)

    def chosen(self) -> dict[Value, _Parameter]:
        groups = [
            {value: item for value, item in self._parameters.items() if value in group}
            for group in nx.weakly_connected_components(self._handed_on)
            if all(value in self._parameters and self._is_unaliased(value) for value in group)
        ]
        chosen: dict[Value, _Parameter] = {}
        if groups:
            estimate = Estimate.of(self._program)
            runs = {node: count for block, count in estimate.counts.items() for node in block.nodes}
            for group in groups:
                fits = all(_fits(item.graph, chosen | group) for item in group.values())
                if fits and estimate.gain(*self._savings(group, runs)) > 0:
                    chosen |= group
        return chosen

    def _savings(
        self, group: dict[Value, _Parameter], runs: dict[Node, float]
    ) -> tuple[float, float]:
        """The time saved, and the size added."""
        time, size = 0.0, 0.0
        for item in group.values():
            time += sum(runs[node] * costs.time_of_node(node) for node in item.accesses)
            size -= sum(costs.size_of_node(node) for node in item.accesses) * _MOVE_SIZE
            moves = _MOVE_SIZE * (item.bytes_in + item.bytes_out) - _REFERENCE_BYTES
            for _, call in self.calls[item.graph.name]:
                time, size = time - runs[call] * moves, size + moves
        return time, size

    def _is_unaliased(self, parameter: Value) -> bool:
        """Whether each call passes bytes that the callee can reach in no other way."""
        item = self._parameters[parameter]
        position = 1 + _index(parameter, item.graph)
        for caller, call in self.calls[item.graph.name]:
            value, others = call.operands[position], call.operands[1:]
            del others[position - 1]
            if value in self._parameters:
                if value in others:
                    return False
                continue
            member = _member(caller, value)
            if member is None or caller.is_compact or member.size < item.end:
                return False
            if self._escapes(caller, member):
                return False
            roots = Roots(caller)
            for other in (other for other in others if isinstance(other.type, RefType)):
                part = _member(caller, other)
                if member.base in roots.of_all([other]) and (not part or part.overlaps(member)):
                    return False
        return True

    def _escapes(self, graph: Graph, member: Location) -> bool:
        """Whether a reference to those bytes may get into memory."""
        aliases, unexplained = {member.base}, graph.use_counts()
        for node in graph.nodes():
            for position in (i for i, value in enumerate(node.operands) if value in aliases):
                if node.method in DERIVING:
                    part = _member(graph, node)
                    aliases |= {node} if part is None or part.overlaps(member) else set()
                elif node.is_opaque:
                    if self._receiving(node, position) not in self._parameters:
                        return True
                elif node.method not in ACCESSES or (node.method == "store" and position):
                    return True
                unexplained[node.operands[position]] -= 1
        return any(unexplained[value] for value in aliases)


def _index(parameter: Value, graph: Graph) -> int:
    return next(index for index, item in enumerate(graph.parameters) if item is parameter)


def _member(graph: Graph, reference: Value) -> Location | None:
    """The bytes of a local that it refers to, if it is at their start."""
    match reference:
        case Named(name) if name in graph.locals:
            return Location(reference, 0, graph.locals[name].size)
        case Node("slice", [Named(name) as whole, Const(start), Const(size)]) if (
            name in graph.locals
        ):
            return Location(whole, start, size)
    return None


def _fits(graph: Graph, promoted: dict[Value, _Parameter]) -> bool:
    """Whether its arguments and results would still have room in registers."""
    own = [promoted[item] for item in graph.parameters if item in promoted]
    kept = (item.type for item in graph.parameters if item not in promoted and item.type)
    passed = sum(item.bytes_in for item in own) + sum(min(type.size, 4) for type in kept)
    returned = sum(item.bytes_out for item in own)
    if returned and graph.result:
        returned += graph.result.size if isinstance(graph.result, Int) else Int.U64.size
    return passed <= _MOST_PASSED and returned <= Int.U64.size


class _Promotion:
    """Of some parameters of one function."""

    def __init__(self, graph: Graph, promoted: dict[Node, _Parameter]) -> None:
        self._graph, self._promoted = graph, promoted
        self._parameters, self._result = list(graph.parameters), graph.result
        self._outputs = [(p, *output) for p, item in promoted.items() for output in item.outputs]
        self._parts = [graph.result] if isinstance(graph.result, Int) else []
        self._parts += [type for _, _, type in self._outputs]

    def rewrite_callee(self, layouts: Mapping[str, Layout]) -> None:
        """It gets a local of its own for each, which it fills and hands back."""
        graph, entry = self._graph, self._graph.blocks[0]
        nodes, entry.nodes, entry.parameters = entry.nodes, [], []
        copies: dict[Value, Value] = {}
        for parameter in self._parameters:
            if parameter not in self._promoted:
                entry.parameters.append(parameter)
                continue
            assert isinstance(parameter.type, RefType)
            item, layout = self._promoted[parameter], layouts[parameter.type.layout]
            size = layout.size if layout.slots else item.end
            local = add_local(graph, Object(parameter.name, Kind.RAM, size, layout.name))
            copies[parameter] = Named(local.name, parameter.type)
            for start, type in item.fields.items():
                value = entry.add_parameter(type, parameter.name)
                Builder.at_end(entry, graph.source).store(copies[parameter], start, value)
        entry.nodes += nodes
        for block in graph.blocks:
            block.substitute(copies)
            if self._outputs and block.exit.kind is ExitKind.RETURN:
                build = Builder.at_end(block)
                values = [block.exit.value] if block.exit.value else []
                values += [build.load(type, copies[p], start) for p, start, type in self._outputs]
                block.exit.value = _pack(build, values, self._parts)
        graph.result = _packed_type(self._parts) if self._outputs else graph.result

    def rewrite_calls(self, caller: Graph) -> None:
        results: dict[Value, Value] = {}
        for block in caller.blocks:
            nodes, block.nodes = block.nodes, []
            for node in nodes:
                if callee_of(node) == self._graph.name:
                    results[node] = self._call(Builder.at_end(block, node.source), node)
                else:
                    block.nodes.append(node)
        for block in caller.blocks:
            block.substitute(results)

    def _call(self, build: Builder, call: Node) -> Value:
        """Gives what stands for the old result."""
        passed = dict(zip(self._parameters, call.operands[1:], strict=True))
        arguments: list[Value] = []
        for parameter, value in passed.items():
            if item := self._promoted.get(parameter):
                arguments += [build.load(type, value, at) for at, type in item.fields.items()]
            else:
                arguments.append(value)
        result = build.invoke(self._graph.result, call.operands[0], "call", *arguments)
        if not self._outputs:
            return result
        pairs = zip(self._parts, _positions(self._parts), strict=True)
        values = [build.convert(build.binary(result, ">>", shift), type) for type, shift in pairs]
        changed = values[1:] if self._result else values
        for (parameter, start, _), value in zip(self._outputs, changed, strict=True):
            build.store(passed[parameter], start, value)
        return values[0]


def _packed_type(parts: list[Int]) -> Int:
    size = sum(type.size for type in parts)
    return parts[0] if len(parts) == 1 else Int.of(1 << (size - 1).bit_length(), signed=False)


def _positions(parts: list[Int]) -> list[int]:
    """Wider parts come first, so that each lies in pairs of registers."""
    order = sorted(range(len(parts)), key=lambda index: -parts[index].size)
    return [sum(parts[other].bits for other in order[: order.index(i)]) for i in range(len(parts))]


def _pack(build: Builder, values: list[Value], parts: list[Int]) -> Value:
    whole = _packed_type(parts)
    packed: Value = Const(0, whole)
    for value, type, position in zip(values, parts, _positions(parts), strict=True):
        widened = build.convert(build.convert(value, Int.of(type.size, signed=False)), whole)
        packed = build.binary(packed, "|", build.binary(widened, "<<", position))
    return packed
