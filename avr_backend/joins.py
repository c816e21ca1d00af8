"""Where paths join: what the checker must be told of each such place, once values have theirs.

Only the joins of the code as it was bound are marked. Later passes make others, as by merging
tails, and the checker follows each path through those by itself.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from avr_backend.routine import Block, Join, Routine
from avr_backend.values import Reg
from facade.flow.orders import predecessors, reachable, reverse_postorder


def mark_joins(
    routine: Routine,
    live_out: Mapping[Block, Iterable[object]],
    locate: Callable[[Reg, Block], tuple[int, Hashable] | None],
) -> None:
    """`locate` gives a register's location at the start of a block, and the value that it is."""
    for block, before in routine.predecessors().items():
        if len(before) > 1:
            only = next((b for b in before if len(set(b.exit.targets)) == 1), before[0])
            live = [register for register in live_out[only] if isinstance(register, Reg)]
            found = {r: place for r in live if (place := locate(r, block))}
            places = {register: location for register, (location, _) in found.items()}
            block.join = Join(block.claim, places, tuple(found.values()), live)


def find_loops(
    blocks: Sequence[Block], successors: Callable[[Block], Iterable[Block]]
) -> dict[Join, set[Block]]:
    """Ranks the joins, and gives the blocks from each round to itself, past none of lower rank.

    Once a loop's test has been copied, a join within some operation may be the first of the loop.
    It has no claim to carry round, so it gives way.
    """

    def without_claims(block: Block) -> list[Block]:
        return [to for to in successors(block) if not (to.join and to.join.claim)]

    while True:
        loops = _loops(blocks, successors)
        heads = (block for block in blocks if block.join in loops and not block.join.claim)
        idle = [b for b in heads if b not in reachable(without_claims(b), without_claims)]
        if not idle:
            break
        for head in idle:
            head.join = None
    for join, loop in loops.items():
        written = set().union(*(block.writes for block in loop))
        join.varying = {at for at, value in join.live if value in written}
    return loops


def _loops(
    blocks: Sequence[Block], successors: Callable[[Block], Iterable[Block]]
) -> dict[Join, set[Block]]:
    order = reverse_postorder(blocks[:1], successors)
    before, loops = predecessors(order, successors), {}
    for rank, block in enumerate(order):
        if block.join:
            block.join.rank = rank
    for head in order:
        if join := head.join:

            def earlier(block: Block, rank: int = join.rank) -> list[Block]:
                return [b for b in before[block] if not b.join or b.join.rank >= rank]

            leading = reachable(earlier(head), earlier)
            if head in leading:
                inner = {block: leading.intersection(successors(block)) for block in leading}
                loops[join] = reachable([head], inner.__getitem__)
    return loops
