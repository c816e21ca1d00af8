"""Finds what each block leaves live, and drops every operation whose results are not."""

import dataclasses
from collections.abc import Container, Iterator

from immutables import Map

from avr_backend.routine import (
    Access,
    AddWord,
    Block,
    Call,
    Compute,
    Copy,
    Entry,
    Flag,
    Location,
    Op,
    Routine,
)
from avr_backend.values import Reg
from facade.core.errors import require
from facade.flow.orders import iterate, reachable

_MOST_LIVE = 1024
_CROWD = 64
_MOST_GAPS = 200_000  # in the lives of crowds, in one routine

_Live = Map[Location, None]  # blocks share all that they do not change
LiveOut = dict[Block, _Live]


def remove_dead_code(routine: Routine) -> LiveOut:
    """A value that only dead operations read is dead too, even around a loop."""
    reached = reachable(routine.blocks[:1], Block.successors)
    blocks = routine.blocks = [block for block in routine.blocks if block in reached]
    predecessors = routine.predecessors()
    live_out: LiveOut = dict.fromkeys(blocks, Map())
    kept: dict[Block, list[Op]] = {}

    def visit(block: Block) -> Iterator[Block]:
        routine.budget.add_steps(len(block.ops), routine.source)
        kept[block], live_in = _needed_ops(block, live_out[block])
        assert block is not blocks[0] or not live_in, "a register is read before it is written"
        for before in predecessors[block]:
            old = live_out[before]
            live_out[before] = live_in if len(before.exit.targets) == 1 else _union(old, live_in)
            if len(live_out[before]) > len(old):
                yield before

    iterate(blocks[::-1], visit)
    for block in blocks:
        block.ops = kept[block]
    return live_out


def _union(a: _Live, b: _Live) -> _Live:
    return a.update(b) if len(a) > len(b) else b.update(a)


class OpenLives:
    """Follows the lives of registers up through a routine, from its last block to its first.

    A life runs on from block to block, so the work is in what changes and not in what is live.
    """

    def __init__(self, live_out: LiveOut) -> None:
        self.ends: dict[Reg, int] = {}  # of the lives that go on above
        self.is_exact = True
        self._live_out = live_out
        self._gaps = 0

    def enter(self, block: Block, point: int) -> Iterator[tuple[Reg, int]]:
        """At the block's end. Gives the lives that start just below it, each with its end.

        Once crowds have come and gone too often they stay. A life that is too long does no harm.
        """
        live = set(self._live_out[block])
        leaving = self.ends.keys() - live
        self._gaps += len(leaving) if len(leaving) > _CROWD else 0
        if len(leaving) <= _CROWD or self._gaps <= _MOST_GAPS or len(leaving) > _MOST_LIVE:
            yield from ((register, self.ends.pop(register)) for register in leaving)
        else:
            self.is_exact = False
        live.difference_update(self.ends)
        self.ends |= {register: point for register in live if isinstance(register, Reg)}


def _needed_ops(block: Block, live_out: _Live) -> tuple[list[Op], _Live]:
    live = live_out.mutate()
    needed = []
    within_block: set[Location] = set()  # flags and real registers
    for whole in reversed(block.ops):
        if (op := _needed_part(whole, live)) is None:
            continue
        chains_zero = isinstance(op, Compute) and op.mnemonic in ("sbc", "cpc")
        for place in op.writes():
            if not (chains_zero and place is Flag.RESULT):
                live.pop(place, None)
        for value in op.reads():
            if isinstance(value, Reg | Flag):
                live[value] = None
                if isinstance(value, Flag) or value.fixed is not None:
                    within_block.add(value)
        require(len(live) <= _MOST_LIVE, op.source, "more values are live than the card has RAM")
        needed.append(op)
    for place in within_block:
        live.pop(place, None)
    return needed[::-1], live.finish()


def _needed_part(op: Op, live: Container[object]) -> Op | None:
    if op.is_volatile:
        return op
    match op:
        case Copy(targets, values) if not all(target in live for target in targets):
            pairs = [pair for pair in zip(targets, values, strict=True) if pair[0] in live]
            targets, values = tuple(pair[0] for pair in pairs), tuple(pair[1] for pair in pairs)
            return dataclasses.replace(op, targets=targets, values=values) if pairs else None
        case AddWord((low, high), amount) if high not in live:
            half = Compute("sub", low, -amount % 256, source=op.source, is_check=op.is_check)
            return half if low in live else None
        case Compute() | Access() if (writes := op.writes()) and not any(w in live for w in writes):
            return None
        case Call(results=results, is_pure=True) if not any(r in live for r in results):
            return None
        case Call(results=results):
            return dataclasses.replace(op, results=tuple(r if r in live else None for r in results))
        case Entry(parameters):
            return dataclasses.replace(
                op, parameters=tuple(p if p in live else None for p in parameters)
            )
    return op.needed_part(live)
