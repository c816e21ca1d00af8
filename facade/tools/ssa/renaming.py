"""Turns variables into values: finds where different ones meet, and passes them there."""

from collections.abc import Callable, Mapping

from immutables import Map

from facade.flow.liveness import Accesses, Liveness, Variable
from facade.tools.ssa.graph import Block, Node, Value
from facade.tools.ssa.structure import Structure


def rename(
    structure: Structure,
    accesses: Mapping[Block, Accesses[Variable]],
    at_entry: Mapping[Variable, Value],
    add_parameters: Callable[[Block, list[Variable]], dict[Variable, Node]],
    rewrite: Callable[[Block, Map[Variable, Value]], Map[Variable, Value]],
) -> None:
    """`rewrite` is given each block with the values at its start, and gives those at its end."""
    meeting = _meetings(structure, accesses)
    parameters = {block: add_parameters(block, meeting[block]) for block in structure.order}
    at_end: dict[Block, Map[Variable, Value]] = {}
    for block in structure.order:
        above = at_end.get(structure.dominator[block])
        values = Map(at_entry) if above is None else above
        at_end[block] = values = rewrite(block, values.update(parameters[block]))
        for edge in block.exit.edges:
            edge.arguments += [values[variable] for variable in parameters[edge.target]]


def _meetings(
    structure: Structure, accesses: Mapping[Block, Accesses[Variable]]
) -> dict[Block, list[Variable]]:
    """The iterated dominance frontier of each variable's writes, where the variable is live."""
    liveness = Liveness(Block.successors, {block: accesses[block] for block in structure.order})
    frontiers, meeting = structure.frontiers(), dict.fromkeys(structure.order, 0)
    for block in structure.order:
        waiting = [(block, liveness.written[block])]
        while waiting:
            origin, changed = waiting.pop()
            for join in frontiers[origin]:
                if new := changed & liveness.live_in[join] & ~meeting[join]:
                    meeting[join] |= new
                    waiting.append((join, new))
    return {block: list(liveness.members(mask)) for block, mask in meeting.items()}
