"""Control flow in a module: the basic blocks of a function, what is live in each, and the calls."""

import itertools
from dataclasses import dataclass

import networkx as nx

from facade.core.model import (
    Function,
    Invoke,
    Jump,
    Label,
    Module,
    Return,
    Statement,
    Symbol,
)
from facade.flow.liveness import Accesses, Liveness
from facade.operations.statements import labels_of, variables_read


@dataclass(eq=False)
class BasicBlock:
    start: int  # its position in the code
    statements: list[Statement]
    successors: list["BasicBlock"]

    def accesses(self) -> Accesses[str]:
        return Accesses.of(
            (variables_read(s), [s.target] if isinstance(s, Invoke) and s.target else [])
            for s in self.statements
        )


def blocks_of(function: Function) -> list[BasicBlock]:
    blocks = [BasicBlock(0, [], [])]
    for index, statement in enumerate(function.code):
        if isinstance(statement, Label):
            blocks.append(BasicBlock(index, [], []))
        blocks[-1].statements.append(statement)
        if not isinstance(statement, Label | Invoke):
            blocks.append(BasicBlock(index + 1, [], []))
    named = {
        s.name: block for block in blocks for s in block.statements[:1] if isinstance(s, Label)
    }
    for block, following in itertools.pairwise(blocks):
        last = block.statements[-1] if block.statements else None
        block.successors = [named[label] for label in labels_of(last)] if last else []
        if not isinstance(last, Jump | Return):
            block.successors.append(following)
    return blocks[:-1]


def liveness_of(blocks: list[BasicBlock]) -> Liveness[BasicBlock, str]:
    return Liveness(lambda block: block.successors, {block: block.accesses() for block in blocks})


def call_graph(module: Module) -> nx.DiGraph:
    """Of calls by name within the module."""
    graph, own = nx.DiGraph(), {function.name for function in module.functions}
    for function in module.functions:
        graph.add_node(function.name)
        for statement in function.code:
            match statement:
                case Invoke(_, Symbol(callee), "call") if callee in own:
                    graph.add_edge(function.name, callee)
    return graph


def with_unseen_callers(module: Module) -> set[str]:
    """The functions that may be given any arguments, by calls that the module does not show."""
    bindable = {function.name for function in module.functions if function.role.is_bindable}
    return bindable | module.guards() | module.addresses_taken()
