"""Guesses how often each block runs, from the loops and branches around it."""

from avr_backend.routine import Block, Fail, Goto, Leave, Routine

_RAREST = 1 / 64
_COMMONEST = 1 << 20
_EARLY_RETURN = 0.25  # against 1 for any other arm


def weigh_blocks(routine: Routine) -> None:
    """A loop multiplies what enters it. The ways out share that, and a branch's arms the rest."""
    index = {block: number for number, block in enumerate(routine.blocks)}
    loops = {loop.start: loop for loop in routine.loops()}
    arriving = dict.fromkeys(routine.blocks, 0.0) | {routine.blocks[0]: 1.0}
    around: list[tuple[range, float]] = []
    for number, block in enumerate(routine.blocks):
        weight = max(arriving[block], _RAREST)
        while around and number not in around[-1][0]:
            around.pop()
        if number in loops:
            around.append((loops[number], weight))
            weight = min(weight * max(block.iterations, 2), _COMMONEST)
        block.weight = weight
        loop, entering = around[-1] if around else (range(len(index)), weight)
        targets = list(dict.fromkeys(block.exit.targets))
        staying = [target for target in targets if _stays(target, loop, index)] or targets
        shares = {target: _EARLY_RETURN if _returns_soon(target) else 1 for target in staying}
        total, iterations = sum(shares.values()), max(routine.blocks[loop.start].iterations, 4)
        for target in targets:
            leaving = min(entering, weight / iterations)
            arriving[target] += weight * shares[target] / total if target in shares else leaving


def _returns_soon(block: Block) -> bool:
    for _ in range(3):
        if not isinstance(block.exit, Goto):
            break
        block = block.exit.targets[0]
    return isinstance(block.exit, Fail | Leave)


def _stays(block: Block, loop: range, index: dict[Block, int]) -> bool:
    """Whether the way through this block may still go round the loop."""
    if index[block] in loop and index[block] != loop.start and isinstance(block.exit, Goto):
        block = block.exit.targets[0]
    return index[block] in loop and not isinstance(block.exit, Fail | Leave)
