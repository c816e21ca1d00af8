"""Orders the blocks so that the edges which would cost most as jumps fall through.

It joins them into chains, after Pettis and Hansen. A branch reaches only 64 words, so the chains
keep the order of the source, which has each loop in one piece.
"""

from avr_backend.emit.flow import Blocks, body_length, edges
from avr_backend.machine import Instruction, JumpTo
from avr_backend.routine import Block
from avr_backend.tradeoff import Tradeoff

_NEIGHBOURS = 1.3  # what it is worth that two blocks lay together as it was
_BACKWARDS = 0.7  # a loop that is rotated needs a jump into it
_BRANCH = 0.8  # its other edge may yet fall through, and serve nearly as well


def place_blocks(blocks: Blocks, tradeoff: Tradeoff) -> Blocks:
    position = {block: index for index, block in enumerate(blocks)}
    entry, candidates = next(iter(blocks)), []
    for block, jump, count in edges(blocks):
        target, items = jump.target, blocks[block]
        assert isinstance(target, Block)
        distance = position[target] - position[block]
        first = items[body_length(items)]
        assert isinstance(first, JumpTo)
        gain = _gain(first, count, block.weight - count, tradeoff)
        gain *= _NEIGHBOURS if distance == 1 else _BACKWARDS if distance <= 0 else 1
        candidates.append((gain, block, target))

    following: dict[Block, Block] = {}
    followers = {entry}
    other_end = {block: block for block in blocks}  # of the chain that it starts or ends
    for _, block, target in sorted(candidates, key=lambda candidate: -candidate[0]):
        if block not in following and target not in followers and other_end[block] is not target:
            following[block] = target
            followers.add(target)
            start, end = other_end[block], other_end[target]
            other_end[start], other_end[end] = end, start

    placed: Blocks = {}
    for start in blocks:
        member = start if start is entry or start not in followers else None
        while member:
            placed[member] = blocks[member]
            member = following.get(member)
    return placed


def _gain(first: JumpTo, count: float, other_count: float, tradeoff: Tradeoff) -> float:
    """Over a block after which none of its successors lies."""
    if first.condition is None:
        return tradeoff.gain(1, 2 * count)
    certainty = 1 if isinstance(first.condition, Instruction) else _BRANCH
    return certainty * tradeoff.gain(1, count + min(count, other_count))
