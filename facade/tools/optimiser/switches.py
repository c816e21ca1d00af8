"""A switch whose cases only pick constants becomes a look-up in a table."""

from facade.core.model import Const
from facade.core.types import Int
from facade.tools.ssa.building import Builder
from facade.tools.ssa.graph import Block, Edge, Exit, ExitKind, Graph, Value, goto, int_type
from facade.tools.ssa.program import Program

_MOST_BYTES_A_CASE = 4  # its jump, its constant and the jump from there take more


def tabulate_switches(program: Program, graph: Graph) -> None:
    if graph.is_inlined_by_policy:
        return  # its body runs in other extensions, which cannot name the table
    for block in list(graph.blocks):
        if block.exit.kind is ExitKind.SWITCH:
            _tabulate(program, graph, block)


def _destination(edge: Edge) -> tuple[Block | None, list[Value]]:
    """Without a block, it returns that value."""
    target = edge.target
    is_bare = not target.nodes and not target.parameters
    if is_bare and target.exit.kind is ExitKind.RETURN and target.exit.value is not None:
        return None, [target.exit.value]
    return target, edge.arguments


def _tabulate(program: Program, graph: Graph, block: Block) -> None:
    exit = block.exit
    *cases, default = exit.edges
    targets, rows = zip(*map(_destination, cases), strict=True)
    columns = list(zip(*rows, strict=False))
    types = [_entry_type(column) for column in columns if len(set(column)) > 1]
    sizes = [type.size for type in types if type]
    if len(set(targets)) > 1 or None in types or sum(sizes) > _MOST_BYTES_A_CASE:
        return
    assert exit.value is not None
    unsigned = Int.of((int_type(exit.value) or Int.U8).size, signed=False)
    if len(cases) > unsigned.range.high:
        return
    lookup, before = Block(exit), Builder.at_end(block)
    index, build = before.convert(exit.value, unsigned), Builder.at_end(lookup)
    values = [_looked_up(column, index, program, build) for column in columns]
    if targets[0] is None:
        lookup.exit = Exit(ExitKind.RETURN, values[0], [], exit.source)
    else:
        lookup.exit = goto(Edge(targets[0], values), exit.source)
    is_listed = before.binary(index, "<", len(cases))
    block.exit = Exit(ExitKind.BRANCH, is_listed, [Edge(lookup), default], exit.source)
    graph.blocks.append(lookup)


def _entry_type(column: tuple[Value, ...]) -> Int | None:
    numbers = [value.value for value in column if isinstance(value, Const) and int_type(value)]
    if len(numbers) < len(column):
        return None
    return next(t for t in Int if t.range.low <= min(numbers) and max(numbers) <= t.range.high)


def _looked_up(column: tuple[Value, ...], index: Value, program: Program, build: Builder) -> Value:
    type, own = _entry_type(column), int_type(column[0])
    if len(set(column)) == 1 or type is None or own is None:
        return column[0]
    numbers = (value.value for value in column if isinstance(value, Const))
    data = b"".join(n.to_bytes(type.size, "little", signed=type.signed) for n in numbers)
    distance = build.binary(build.convert(index, Int.I16), "*", type.size)
    return build.convert(build.load(type, build.advance(program.add_table(data), distance), 0), own)
