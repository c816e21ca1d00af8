"""Takes out of a signature what need not be passed: constants, and what nobody uses."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from facade.core.model import Const
from facade.core.types import InstanceType, Int, RefType, Type
from facade.flow.orders import reachable
from facade.operations import DERIVING
from facade.tools.ssa.graph import ExitKind, Graph, Named, Node, Value
from facade.tools.ssa.program import Program, callee_of
from facade.tools.ssa.simplify import simplify


class _Derivation(NamedTuple):
    method: str
    operands: tuple[Value, ...]
    type: Type | None


class Constant(NamedTuple):
    """A value that any function can compute: a literal, a symbol, or a member of a static."""

    origin: Const | Named
    derivations: tuple[_Derivation, ...] = ()

    @classmethod
    def of(cls, value: Value, graph: Graph) -> "Constant | None":
        derivations = []
        while isinstance(value, Node):
            is_member = isinstance(value.type, RefType) and value.method in DERIVING
            if not is_member or not all(isinstance(item, Const) for item in value.operands[1:]):
                return None
            derivations.append(_Derivation(value.method, tuple(value.operands[1:]), value.type))
            value = value.operands[0]
        if isinstance(value, Named) and value.name in graph.locals:
            return None
        return cls(value, tuple(reversed(derivations)))

    def computed(self, nodes: list[Node], like: Node) -> Value:
        """No derivation traps, since the same has just been done by a caller or a callee."""
        value: Value = self.origin
        for method, operands, type in self.derivations:
            value = Node(method, [value, *operands], type, like.source, like.name)
            nodes.append(value)
        return value


Calls = Mapping[Graph, Sequence[tuple[Graph, Node]]]


def propagate_constants(program: Program) -> None:
    """Callers first, so that what folds in one reaches those that it calls."""
    closed = program.closed()
    calls: defaultdict[str, list[tuple[Graph, Node]]] = defaultdict(list)
    for cycle in program.cycles():
        for graph in cycle:
            _note_calls(graph, calls, {member.name for member in cycle})
        for graph in fix_constant_parameters({g: calls[g.name] for g in cycle if g.name in closed}):
            simplify(graph)
        for graph in cycle:
            _note_calls(graph, calls, closed)
    program.drop_unused()


def _note_calls(
    caller: Graph, calls: dict[str, list[tuple[Graph, Node]]], callees: Collection[str]
) -> None:
    for node in caller.nodes():
        if (callee := callee_of(node)) and callee in callees:
            calls[callee].append((caller, node))


def fix_constant_parameters(calls: Calls) -> set[Graph]:
    """A parameter that every call gives the same constant is that constant.

    Takes all the calls of one function, or of several that call each other, and gives the
    functions that have changed.
    """
    arguments: dict[Value, list[tuple[Graph, Value]]] = {
        parameter: [(caller, call.operands[1 + index]) for caller, call in sites]
        for graph, sites in calls.items()
        for index, parameter in enumerate(graph.parameters)
    }
    fixed = {item: value for item in arguments if (value := _only_constant(item, arguments))}
    changed = {graph for graph in calls if not fixed.keys().isdisjoint(graph.parameters)}
    for graph in changed:
        fix_parameters(graph, fixed, [call for _, call in calls[graph]])
    return changed


def fix_parameters(graph: Graph, fixed: Mapping[Value, Constant], calls: Sequence[Node]) -> None:
    nodes: list[Node] = []
    for parameter in (item for item in graph.parameters if item in fixed):
        parameter.replacement = fixed[parameter].computed(nodes, parameter)
    graph.blocks[0].nodes[:0] = nodes
    drop_parameters(graph, fixed, calls)


def _only_constant(
    parameter: Value, arguments: Mapping[Value, list[tuple[Graph, Value]]]
) -> Constant | None:
    """A parameter that is handed round a cycle of calls brings nothing new."""
    handed = reachable([parameter], lambda p: (v for _, v in arguments[p] if v in arguments))
    passed = (pair for item in handed for pair in arguments[item])
    found = {Constant.of(value, caller) for caller, value in passed if value not in arguments}
    return found.pop() if len(found) == 1 else None


def drop_parameters(graph: Graph, dropped: Collection[Value], calls: Sequence[Node]) -> None:
    for index in reversed(range(len(graph.parameters))):
        if graph.parameters[index] in dropped:
            del graph.parameters[index]
            for call in calls:
                del call.operands[1 + index]


def prune_signatures(program: Program) -> None:
    """Results from the callers down, and then parameters from the callees up."""
    order, closed = program.callers_first(), program.closed()
    calls = program.calls()
    used = {graph: graph.use_counts() for graph in order}
    for graph in (graph for graph in order if graph.name in closed):
        sites = calls[graph.name]
        if isinstance(graph.result, Int) and not any(used[caller][call] for caller, call in sites):
            _drop_result(graph, [call for _, call in sites])
            simplify(graph)
            used[graph] = graph.use_counts()
    calls = program.calls()
    for graph in reversed(order):
        simplify(graph)
        if graph.name in closed:
            uses = graph.use_counts()
            # To pass a counted instance is to hold it.
            dead = [
                p for p in graph.parameters if not (uses[p] or isinstance(p.type, InstanceType))
            ]
            drop_parameters(graph, dead, [call for _, call in calls[graph.name]])


def _drop_result(graph: Graph, calls: list[Node]) -> None:
    graph.result = None
    for block in graph.blocks:
        if block.exit.kind is ExitKind.RETURN:
            block.exit.value = None
    for call in calls:
        call.type = None
