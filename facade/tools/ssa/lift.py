"""From FAÇADE's variables to single assignment."""

from immutables import Map

from facade.core.model import Invoke, Jump, JumpIf, JumpList, Operand, Return, Symbol, Variable
from facade.core.scope import Scope
from facade.tools.control import blocks_of
from facade.tools.ssa.graph import Block, Edge, Exit, ExitKind, Graph, Named, Node, Value
from facade.tools.ssa.renaming import rename
from facade.tools.ssa.structure import Structure

_KINDS = {
    Jump: ExitKind.GOTO,
    JumpIf: ExitKind.BRANCH,
    JumpList: ExitKind.SWITCH,
    Return: ExitKind.RETURN,
}


def lift(scope: Scope) -> Graph:
    function, types, code = scope.function, scope.variables, blocks_of(scope.function)
    blocks = {original: Block(Exit(ExitKind.GOTO, None, [], function.source)) for original in code}
    for original, block in blocks.items():
        block.exit.edges = [Edge(blocks[successor]) for successor in original.successors]
    originals = {block: original for original, block in blocks.items()}

    def add_parameters(block: Block, names: list[str]) -> dict[str, Node]:
        return {name: block.add_parameter(types[name], name) for name in sorted(names)}

    def fill(block: Block, values: Map[str, Value]) -> Map[str, Value]:
        original = originals[block]

        def value_of(operand: Operand) -> Value:
            if isinstance(operand, Symbol):
                is_foreign = operand.name in scope.symbols.origins
                return Named(operand.name, scope.type_of(operand), is_foreign)
            return values[operand.name] if isinstance(operand, Variable) else operand

        for statement in original.statements:
            block.exit.source = statement.source
            match statement:
                case Invoke(target, _, method):
                    operands = [value_of(operand) for operand in statement.operands]
                    type = None if target is None else types[target]
                    node = Node(method, operands, type, statement.source, target or "t")
                    node.is_volatile = statement.is_volatile
                    block.nodes.append(node)
                    values = values.set(target or "", node)
                case JumpIf(operand) | JumpList(operand) | Return(operand) if operand is not None:
                    block.exit.value = value_of(operand)
        if original.statements:
            block.exit.kind = _KINDS.get(original.statements[-1].__class__, ExitKind.GOTO)
        return values

    graph = Graph(
        function.name,
        function.role,
        function.result,
        function.source,
        list(blocks.values()),
        dict(scope.frame),
        scope.symbols.objects,
        scope.symbols.classes,
        function.is_bytecode,
    )
    entry = graph.blocks[0]
    arguments = {p.name: entry.add_parameter(p.type, p.name) for p in function.parameters}
    accesses = {block: original.accesses() for original, block in blocks.items()}
    rename(Structure(graph), accesses, arguments, add_parameters, fill)
    return graph
