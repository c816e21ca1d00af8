"""Cross-jumping: blocks that end alike share their tail."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from avr_backend.emit.flow import (
    Blocks,
    body_length,
    flow_graph,
    may_part,
    spelling,
    words_of,
)
from avr_backend.machine import JumpTo
from avr_backend.routine import Block
from avr_backend.tradeoff import Tradeoff

_JUMP_CYCLES = 2


def merge_tails(blocks: Blocks, tradeoff: Tradeoff) -> Blocks:
    merger = _Merger(blocks, tradeoff)
    exits = {b: tuple(map(spelling, items[body_length(items) :])) for b, items in blocks.items()}
    for group in _alike(exits.items()):
        merger.merge(group)
    return merger.in_order()


def _alike(keyed: Iterable[tuple[Block, Hashable]]) -> list[list[Block]]:
    groups: defaultdict[Hashable, list[Block]] = defaultdict(list)
    for block, key in keyed:
        groups[key].append(block)
    return [group for group in groups.values() if len(group) > 1]


class _Merger:
    def __init__(self, blocks: Blocks, tradeoff: Tradeoff) -> None:
        self._blocks = blocks
        self._tradeoff = tradeoff
        self._order = list(blocks)
        self._tails: defaultdict[Block, list[Block]] = defaultdict(list)  # by the block before
        self._heads = set(flow_graph(blocks).retreating)

    def merge(self, group: list[Block]) -> None:
        """They have the same exit. What most of them share comes first."""
        items = self._blocks[group[0]]
        waiting = [(group, len(items) - body_length(items), len(group))]
        while waiting:
            members, length, group_size = waiting.pop()
            longer = _alike(
                (block, spelling(self._blocks[block][-length - 1]))
                for block in members
                if len(self._blocks[block]) > length + (block in self._heads)
            )
            if longer != [members] and (sharing := self._share(members, length, group_size)):
                waiting.append((list(sharing), 1, len(sharing)))
                longer = [[block for block in fewer if block not in sharing] for fewer in longer]
            waiting += [(fewer, length + 1, group_size) for fewer in longer if len(fewer) > 1]

    def _share(self, members: list[Block], length: int, group_size: int) -> dict[Block, None]:
        """Gives those for which a jump to the tail pays."""
        bodies = [self._blocks[block] for block in members]
        exit_length = len(bodies[0]) - body_length(bodies[0])
        while length > exit_length and not all(
            len(items) == length or may_part(items[-length - 1], items[-length]) for items in bodies
        ):
            length -= 1
        if length == exit_length:
            return {}
        main = max(reversed(members), key=lambda block: block.weight)
        shared = self._blocks[main][-length:]
        words = sum(map(words_of, shared)) - exit_length
        # A tail that all have falls into its successor, so it only moves their jumps.
        is_free = len(members) == group_size and exit_length == 1 and isinstance(shared[-1], JumpTo)
        sharing = {
            block: None
            for block in members
            if is_free
            or block is main
            or self._tradeoff.gain(words, -_JUMP_CYCLES * block.weight) > 0
        }
        if len(sharing) < 2:
            return {}
        for index, item in enumerate(shared):
            item.stand_for(self._blocks[b][index - length] for b in sharing if b is not main)
        tail = Block(weight=sum(block.weight for block in sharing))
        self._blocks[tail] = shared
        self._tails[main].append(tail)
        for block in sharing:
            items = self._blocks[block]
            items[-length:] = [JumpTo(tail, origin=items[-length].origin)]
            if len(items) == 1:
                block.loops = ()  # it is no loop's head, and the tail is passed more often
        return sharing

    def in_order(self) -> Blocks:
        order = (b for block in self._order for b in (block, *reversed(self._tails[block])))
        return {block: self._blocks[block] for block in order}
