"""Cross-jumping: blocks that end alike share their tail."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from avr_backend.emit.flow import (
    Blocks,
    body_length,
    may_part,
    reverse_postorder,
    spelling,
    successors,
    words_of,
)
from avr_backend.emit.machine import JumpTo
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
        position = {block: index for index, block in enumerate(reverse_postorder(blocks))}
        self._heads = {
            target
            for block, items in blocks.items()
            for target in successors(items)
            if position[target] <= position[block]
        }

    def merge(self, group: list[Block]) -> None:
        """They have the same exit. Longer tails that fewer of them share are merged first."""
        items = self._blocks[group[0]]
        exit_length = len(items) - body_length(items)
        found, waiting = [], [(group, exit_length)]
        while waiting:
            members, length = waiting.pop()
            longer = _alike(
                (block, spelling(self._blocks[block][-length - 1]))
                for block in members
                if len(self._blocks[block]) > length + (block in self._heads)
            )
            if longer != [members]:
                found.append((members, length))
            waiting += [(fewer, length + 1) for fewer in longer]
        heirs: dict[Block, Block] = {}
        for members, length in reversed(found):
            present = list(dict.fromkeys(_last_heir(block, heirs) for block in members))
            if tail := self._share(present, length, exit_length, len(members) == len(group)):
                heirs |= dict.fromkeys(present, tail)

    def _share(
        self, members: list[Block], length: int, exit_length: int, is_all: bool
    ) -> Block | None:
        bodies = [self._blocks[block] for block in members]
        while length > exit_length and not all(
            len(items) == length or may_part(items[-length - 1], items[-length]) for items in bodies
        ):
            length -= 1
        if length == exit_length or len(members) < 2:
            return None
        main = max(reversed(members), key=lambda block: block.weight)
        shared = self._blocks[main][-length:]
        words = sum(map(words_of, shared)) - 1
        # A block that is left with nothing but its jump needs none, and the last jump is seldom
        # more than a fall into the successor.
        jumping = [b for b in members if b is not main and len(self._blocks[b]) > length]
        saved = words * (len(members) - 1) + len(members) - 1 - len(jumping) - (exit_length == 2)
        is_free = is_all and exit_length == 1 and isinstance(shared[-1], JumpTo)
        added = 0 if is_free else _JUMP_CYCLES * sum(block.weight for block in jumping)
        if self._tradeoff.gain(saved, -added) <= 0:
            return None
        tail = Block(weight=sum(block.weight for block in members))
        self._blocks[tail] = shared
        self._tails[main].append(tail)
        for block, items in zip(members, bodies, strict=True):
            items[-length:] = [JumpTo(tail, origin=items[-length].origin)]
            if len(items) == 1:
                block.loops = ()  # it is no loop's head, and the tail is passed more often
        return tail

    def in_order(self) -> Blocks:
        result, waiting = {}, self._order[::-1]
        while waiting:
            block = waiting.pop()
            result[block] = self._blocks[block]
            waiting += self._tails[block]
        return result


def _last_heir(block: Block, heirs: dict[Block, Block]) -> Block:
    while block in heirs:
        block = heirs[block]
    return block
