"""Removes what is not needed: blocks, parameters, jumps and nodes."""

from facade.tools.optimiser.graph import Block, Edge, Graph, Node, Value, Way, resolve
from facade.tools.optimiser.structure import reverse_postorder
from facade.tools.optimiser.traps import cannot_trap


def tidy(graph: Graph) -> None:
    graph.blocks = reverse_postorder(graph)
    _drop_needless_parameters(graph)
    _drop_dead_nodes(graph)
    _skip_empty_blocks(graph)
    graph.blocks = reverse_postorder(graph)
    _drop_needless_parameters(graph)
    _join_blocks(graph)


def _keep_parameters(block: Block, edges: list[Edge], kept: list[bool]) -> None:
    if not all(kept):
        block.parameters = [p for p, keep in zip(block.parameters, kept, strict=True) if keep]
        for edge in edges:
            edge.arguments = [a for a, keep in zip(edge.arguments, kept, strict=True) if keep]


def _drop_needless_parameters(graph: Graph) -> None:
    """One that only ever gets one value is that value, and two that get the same are one."""
    ways_in = graph.ways_in()
    changed = True
    while changed:
        changed = False
        for block in graph.blocks[1:]:
            edges = [edge for _, edge in ways_in[block]]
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
    for block in graph.blocks:
        block.resolve_operands()


def _has_effect(graph: Graph, node: Node) -> bool:
    return node.method == "store" or not (node.is_pure or cannot_trap(graph, node))


def _drop_dead_nodes(graph: Graph) -> None:
    """What may trap stays, used or not."""
    ways_in = graph.ways_in()
    arguments = {
        parameter: [edge.arguments[index] for _, edge in ways_in[block]]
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
        edges = [edge for _, edge in ways_in[block]]
        _keep_parameters(block, edges, [parameter in live for parameter in block.parameters])


def _skip_empty_blocks(graph: Graph) -> None:
    for block in reversed(graph.blocks):
        for edge in block.exit.edges:
            middle = edge.target
            if middle.exit.way is Way.GOTO and not middle.nodes and not middle.parameters:
                (onward,) = middle.exit.edges
                edge.target, edge.arguments = onward.target, list(onward.arguments)
        edges = block.exit.edges
        if edges and all(
            (e.target, e.arguments) == (edges[0].target, edges[0].arguments) for e in edges
        ):
            block.exit.way, block.exit.value, block.exit.edges = Way.GOTO, None, edges[:1]


def _join_blocks(graph: Graph) -> None:
    ways_in, joined = graph.ways_in(), set()
    for block in graph.blocks:
        while block not in joined and block.exit.way is Way.GOTO:
            following = block.exit.edges[0].target
            if len(ways_in[following]) > 1:
                break
            block.nodes += following.nodes
            block.exit = following.exit
            joined.add(following)
    graph.blocks = [block for block in graph.blocks if block not in joined]
