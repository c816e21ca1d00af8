"""Removes what is not needed: blocks, parameters, jumps and nodes."""

from facade.flow.orders import reverse_postorder
from facade.tools.ssa.graph import Block, Edge, ExitKind, Graph, Node, Value, resolve
from facade.tools.ssa.traps import cannot_trap

_Predecessors = dict[Block, list[tuple[Block, Edge]]]


def tidy(graph: Graph) -> None:
    graph.blocks = reverse_postorder(graph.blocks[:1], Block.successors)
    predecessors = graph.edges_in()
    _drop_needless_parameters(graph, predecessors)
    _resolve_operands(graph)
    _drop_dead_nodes(graph, predecessors)
    if _skip_empty_blocks(graph):
        graph.blocks = reverse_postorder(graph.blocks[:1], Block.successors)
        predecessors = graph.edges_in()
        if _drop_needless_parameters(graph, predecessors):
            _resolve_operands(graph)
    _join_blocks(graph, predecessors)


def _resolve_operands(graph: Graph) -> None:
    for block in graph.blocks:
        block.resolve_operands()


def _keep_parameters(block: Block, edges: list[Edge], kept: list[bool]) -> None:
    if not all(kept):
        block.parameters = [p for p, keep in zip(block.parameters, kept, strict=True) if keep]
        for edge in edges:
            edge.arguments = [a for a, keep in zip(edge.arguments, kept, strict=True) if keep]


def _drop_needless_parameters(graph: Graph, edges_in: _Predecessors) -> bool:
    """One that only ever gets one value is that value, and two that get the same are one."""
    changed, rounds = True, 0
    while changed:
        changed, rounds = False, rounds + 1
        for block in [block for block in graph.blocks[1:] if block.parameters]:
            edges = [edge for _, edge in edges_in[block]]
            seen: dict[tuple[Value, ...], Node] = {}
            for index, parameter in enumerate(block.parameters):
                arguments = tuple(resolve(edge.arguments[index]) for edge in edges)
                others = set(arguments) - {parameter}
                if len(others) == 1:
                    parameter.replacement = others.pop()
                elif seen.setdefault(arguments, parameter) is not parameter:
                    parameter.replacement = seen[arguments]
            kept = [parameter.replacement is None for parameter in block.parameters]
            changed |= not all(kept)
            _keep_parameters(block, edges, kept)
    return rounds > 1


def _has_effect(graph: Graph, node: Node) -> bool:
    return node.method == "store" or not (node.is_pure or cannot_trap(graph, node))


def _drop_dead_nodes(graph: Graph, edges_in: _Predecessors) -> None:
    """What may trap stays, used or not."""
    arguments = {
        parameter: [edge.arguments[index] for _, edge in edges_in[block]]
        for block in graph.blocks
        for index, parameter in enumerate(block.parameters)
    }
    waiting: list[Value | None] = [block.exit.value for block in graph.blocks]
    waiting += [node for node in graph.nodes() if _has_effect(graph, node)]
    live: set[Node] = set()
    while waiting:
        if isinstance(node := waiting.pop(), Node) and node not in live:
            live.add(node)
            waiting += arguments.get(node, node.operands)
    for block in graph.blocks:
        block.nodes = [node for node in block.nodes if node in live]
    for block in graph.blocks[1:]:
        if block.parameters:
            edges = [edge for _, edge in edges_in[block]]
            _keep_parameters(block, edges, [parameter in live for parameter in block.parameters])


def _skip_empty_blocks(graph: Graph) -> bool:
    """Tells whether an edge has changed."""
    empty, changed = _forwarding_blocks(graph), False
    for block in reversed(graph.blocks):
        for edge in block.exit.edges:
            if edge.target in empty and edge.target is not block:
                (onward,) = edge.target.exit.edges
                given = dict[Value, Value](zip(edge.target.parameters, edge.arguments, strict=True))
                if block.exit.kind is ExitKind.GOTO:  # a loop is named by the line of its jump back
                    block.exit.source = edge.target.exit.source
                edge.target = onward.target
                edge.arguments = [given.get(argument, argument) for argument in onward.arguments]
                changed = True
        edges = block.exit.edges
        if (
            block.exit.kind is not ExitKind.GOTO
            and edges
            and all((e.target, e.arguments) == (edges[0].target, edges[0].arguments) for e in edges)
        ):
            block.exit.kind, block.exit.value, block.exit.edges = ExitKind.GOTO, None, edges[:1]
            changed = True
            if not block.nodes and not block.parameters:
                empty.add(block)
    return changed


def _forwarding_blocks(graph: Graph) -> set[Block]:
    """Those that only pass values on. Where paths meet before a loop's header, they still do."""
    headers = set(graph.loop_headers())
    found = {
        block
        for block in graph.blocks[1:]
        if block.exit.kind is ExitKind.GOTO and not block.nodes
        if not (block.parameters and headers & {block, block.exit.edges[0].target})
    }
    with_parameters = {p: block for block in found for p in block.parameters}
    for block in graph.blocks if with_parameters else ():
        for value in block.uses():
            if isinstance(value, Node) and with_parameters.get(value, block) is not block:
                found.discard(with_parameters[value])
    return found


def _join_blocks(graph: Graph, edges_in: _Predecessors) -> None:
    joined = set()
    for block in graph.blocks:
        while block not in joined and block.exit.kind is ExitKind.GOTO:
            following = block.exit.edges[0].target
            if len(edges_in[following]) > 1:
                break
            block.nodes += following.nodes
            block.exit = following.exit
            joined.add(following)
    graph.blocks = [block for block in graph.blocks if block not in joined]
