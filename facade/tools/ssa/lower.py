"""From single assignment back to FAÇADE, with each loop's blocks together. A block's parameter
shares its variable with its arguments wherever it can."""

from collections import defaultdict
from dataclasses import dataclass

from facade.core import limits, model
from facade.core.errors import Source
from facade.core.model import Invoke, Jump, JumpIf, JumpList, Label, Operand, Role, Variable
from facade.core.proof import Bound, Claim, Known, Part, Term
from facade.core.types import Int, Type
from facade.flow.liveness import Accesses, Liveness
from facade.operations.arithmetic import COMPARISONS, NEGATED
from facade.operations.statements import labels_of
from facade.tools.names import Namer
from facade.tools.ssa.building import Builder
from facade.tools.ssa.graph import Block, Edge, Exit, ExitKind, Graph, Named, Node, Value, int_type
from facade.tools.ssa.structure import Loop, Structure
from facade.verifier.typing_rules import KEYWORDS


def lower(graph: Graph) -> model.Function:
    graph.blocks = _layout(Structure(graph))
    return _Lowering(graph).run()


def _layout(structure: Structure) -> list[Block]:
    """In the graph's order, but with all of a loop where its header is."""
    members: defaultdict[Loop | None, list[Block | Loop]] = defaultdict(list)
    for block in structure.order:
        loop = structure.loop_of.get(block)
        if loop and loop.header is block:
            members[loop.parent].append(loop)
        members[loop].append(block)
    order, waiting = [], members[None][::-1]
    while waiting:
        if isinstance(member := waiting.pop(), Loop):
            waiting += members[member][::-1]
        else:
            order.append(member)
    return order


class _Lowering:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.namer = Namer(KEYWORDS)
        self.names = _name_nodes(graph, self.namer)
        self.types: dict[str, Type] = {name: n.type for n, name in self.names.items() if n.type}
        self.labels = {block: self.namer.fresh("L") for block in graph.blocks}
        self.uses = graph.use_counts()
        self.code: list[model.Statement] = []

    def run(self) -> model.Function:
        graph = self.graph
        for block, following in zip(graph.blocks, [*graph.blocks[1:], None], strict=True):
            self._block(block, following)
        used = {label for statement in self.code for label in labels_of(statement)}
        parameters = [self.names[parameter] for parameter in graph.parameters]
        return model.Function(
            graph.name,
            graph.role,
            tuple(model.Parameter(name, self.types.pop(name)) for name in parameters),
            graph.result,
            tuple(model.Declaration(name, type) for name, type in self.types.items()),
            tuple(graph.locals.values()),
            tuple(s for s in self.code if not isinstance(s, Label) or s.name in used),
            graph.source,
            is_bytecode=graph.is_bytecode,
            is_copied=graph.is_copied and graph.role is not Role.PRIVATE,
        )

    def _operand(self, value: Value) -> Operand:
        if isinstance(value, Named):
            return model.Symbol(value.name)
        return Variable(self.names[value]) if isinstance(value, Node) else value

    def _temporary(self, type: Type) -> str:
        name = self.namer.fresh("t")
        self.types[name] = type
        return name

    def _hints(self, block: Block) -> Claim | None:
        """The prover starts from these, and believes none of them."""
        hinted = [parameter for parameter in block.parameters if parameter in self.graph.hints]
        hinted = hinted[: limits.MAX_LIVE_VARIABLES]
        bounds = []
        for parameter in hinted:
            term = Term(self.names[parameter], Part.VALUE if int_type(parameter) else Part.OFFSET)
            bounds.append(Bound(((1, term),), *self.graph.hints[parameter]))
        variables = tuple(Known(self.names[parameter]) for parameter in hinted)
        return Claim(variables, tuple(bounds)) if hinted else None

    def _block(self, block: Block, following: Block | None) -> None:
        exit = block.exit
        source = block.nodes[0].source if block.nodes else exit.source
        self.code.append(Label(self.labels[block], self._hints(block), source))
        if exit.kind is ExitKind.BRANCH:
            self._orient(block, following)
        for node in block.nodes:
            receiver, *arguments = map(self._operand, node.operands)
            parts = self.names.get(node), receiver, node.method, tuple(arguments), node.source
            self.code.append(Invoke(*parts, node.is_volatile))
        if exit.kind is ExitKind.RETURN:
            value = None if exit.value is None else self._operand(exit.value)
            self.code.append(model.Return(value, exit.source))
        else:
            self._jumps(exit, following)

    def _orient(self, block: Block, following: Block | None) -> None:
        """The edge that is jumped along should need no copies, and not lead to the next block."""
        exit = block.exit
        first, second = (
            (bool(self._copies(edge)), edge.target is following) for edge in exit.edges
        )
        if first <= second:
            return
        test = exit.value
        assert test is not None
        is_own = test in block.nodes and self.uses[test] == 1
        if is_own and isinstance(test, Node) and test.method in COMPARISONS:
            test.method = NEGATED[test.method]
        else:
            exit.value = Builder.at_end(block).binary(test, "==", 0)
            self.names[block.nodes[-1]] = self._temporary(Int.U8)
        exit.edges.reverse()

    def _jumps(self, exit: Exit, following: Block | None) -> None:
        *chosen, last = exit.edges
        detours: dict[tuple[object, ...], tuple[str, Edge]] = {}
        labels = []
        for edge in chosen:
            key = (edge.target, *edge.arguments)
            if key not in detours and self._copies(edge):
                detours[key] = (self.namer.fresh("L"), edge)
            labels.append(detours[key][0] if key in detours else self.labels[edge.target])
        if exit.value is not None:
            value = self._operand(exit.value)
            if exit.kind is ExitKind.BRANCH:
                self.code.append(JumpIf(value, labels[0], exit.source))
            else:
                self.code.append(JumpList(value, tuple(labels), exit.source))
        routes: list[tuple[str | None, Edge]] = [(None, last), *detours.values()]
        for number, (label, edge) in enumerate(routes, 1):
            if label:
                self.code.append(Label(label, None, exit.source))
            self._assign(self._copies(edge), exit.source)
            if number < len(routes) or edge.target is not following:
                self.code.append(Jump(self.labels[edge.target], exit.source))

    def _copies(self, edge: Edge) -> dict[str, Operand]:
        pairs = zip(edge.target.parameters, map(self._operand, edge.arguments), strict=True)
        return {self.names[p]: value for p, value in pairs if value != Variable(self.names[p])}

    def _assign(self, copies: dict[str, Operand], source: Source) -> None:
        """As if all at once."""
        while copies:
            read = set(copies.values())
            ready = [name for name in copies if Variable(name) not in read]
            if not ready:
                parked = next(iter(copies))
                spare = self._temporary(self.types[parked])
                self.code.append(Invoke(spare, Variable(parked), "copy", (), source))
                copies = {
                    n: Variable(spare) if v == Variable(parked) else v for n, v in copies.items()
                }
            self.code += [Invoke(name, copies.pop(name), "copy", (), source) for name in ready]


@dataclass(eq=False)
class _Group:
    """Nodes that share a variable."""

    members: list[Node]
    mask: int = 0
    conflicts: int = 0  # the nodes that are live where a member gets its value


def _name_nodes(graph: Graph, namer: Namer) -> dict[Node, str]:
    pairs = [
        (parameter, argument)
        for block in reversed(graph.blocks)
        for edge in block.exit.edges
        for parameter, argument in zip(edge.target.parameters, edge.arguments, strict=True)
        if isinstance(argument, Node)
    ]
    groups = _groups(graph, {node for pair in pairs for node in pair})
    for parameter, argument in pairs:
        small, large = sorted((groups[parameter], groups[argument]), key=lambda g: len(g.members))
        if small is not large and not (
            small.mask & large.conflicts or large.mask & small.conflicts
        ):
            large.members += small.members
            large.mask |= small.mask
            large.conflicts |= small.conflicts
            groups.update(dict.fromkeys(small.members, large))
    names: dict[Node, str] = {}
    for node, group in groups.items():
        if node not in names:
            names.update(dict.fromkeys(group.members, namer.fresh(_stem_of(group.members))))
    return names


def _stem_of(group: list[Node]) -> str:
    """A name from the source, if any member has one."""
    stems = (member.name.partition(".")[0] for member in group)
    return next((stem for stem in stems if stem != "t"), "t")


def _groups(graph: Graph, passed: set[Node]) -> dict[Node, _Group]:
    """One for each node. Only those that edges pass or fill will ever be joined."""
    groups = {node: _Group([node]) for node in graph.homes() if node.type}
    accesses = {
        block: Accesses[Value].of(
            [
                ((), (*block.parameters, *block.nodes)),
                (filter(passed.__contains__, block.uses()), ()),
            ]
        )
        for block in graph.blocks
    }
    liveness = Liveness(Block.successors, accesses)
    liveness.add_bits(passed)
    for block in graph.blocks:
        arguments = (value for edge in block.exit.edges for value in edge.arguments)
        live = liveness.live_out[block] | liveness.mask(
            filter(None, (*arguments, block.exit.value))
        )
        born_together = liveness.mask(block.parameters)
        for node in reversed([*block.parameters, *block.nodes]):
            if node in passed:
                group = groups[node]
                group.mask = liveness.mask([node])
                live &= ~group.mask
                group.conflicts = live if node.operands else live | born_together
            live |= liveness.mask(node.operands)
    return groups
