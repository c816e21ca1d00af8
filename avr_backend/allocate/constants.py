"""Offers registers to constants: to those that loops load, and to a base pointer for statics.

Such a register is never spilled. Where there is no room, the constant is loaded again.
"""

import itertools
from collections import defaultdict

from avr_backend.isa.instructions import WITH_IMMEDIATE
from avr_backend.isa.relocatable import Address
from avr_backend.routine import Access, Block, Compute, Copy, Routine
from avr_backend.values import FRAME, Byte, Reg, fresh, word
from facade.flow.loops import loop_spans

_MOST_HOISTED = 16
_REACH = 64
_FEWEST = 4  # accesses
_MOST_BASES = 8
_LOADING_CYCLES = 2
_WIDEST_VALUE = 8  # bytes


def hoist_constants(routine: Routine) -> None:
    """Out of each outermost loop."""
    predecessors, end = routine.predecessors(), 0
    for loop in loop_spans(routine.blocks, Block.successors).values():
        if loop.start < end:
            continue
        body, end = dict.fromkeys(routine.blocks[loop.start : loop.stop]), loop.stop
        hoisted = _replace_constants(sorted(body, key=lambda block: -block.weight))
        entries = {before: None for block in body for before in predecessors[block]}
        for entry in entries:
            if hoisted and entry not in body:
                copy = Copy(tuple(hoisted.values()), tuple(hoisted), source=entry.exit.source)
                entry.ops.insert(-1, copy)


def _replace_constants(body: list[Block]) -> dict[Byte, Reg]:
    hoisted: dict[Byte, Reg] = {}

    def in_register(byte: Byte) -> Byte:
        constant = byte.constant if isinstance(byte, Reg) else byte
        if not constant:
            return byte
        if len(hoisted) < _MOST_HOISTED:
            return hoisted.setdefault(constant, Reg(constant=constant))
        return hoisted.get(constant, byte)

    for op in itertools.chain.from_iterable(block.ops for block in body):
        match op:
            case Compute(mnemonic, target, operand) if mnemonic not in ("bst", "bld"):
                op.target = in_register(target)
                if operand is not None and mnemonic not in WITH_IMMEDIATE:
                    op.operand = in_register(operand)
            case Access(value, mnemonic="st"):
                op.value = in_register(value)
    return hoisted


def offer_bases(routine: Routine) -> None:
    """To statics that lie close together, since `ldd` is half as long as `lds`. Wherever the base
    gets neither Y nor Z, it costs nothing, and each access states its address."""
    by_symbol: defaultdict[str, list[tuple[Address, Access]]] = defaultdict(list)
    for op in routine.ops():
        if isinstance(op, Access) and isinstance(op.base, Address) and op.base.symbol != FRAME:
            by_symbol[op.base.symbol].append((op.base + op.displacement, op))
    clusters: list[list[tuple[Address, Access]]] = []
    for accesses in by_symbol.values():
        end = None
        for address, op in sorted(accesses, key=lambda access: access[0].offset):
            if end is None or address.offset >= end:
                clusters.append([])
                end = address.offset + _REACH
            clusters[-1].append((address, op))
    # A base saves no cycle. So a lone load or store of a value gets none unless words are dear.
    prefers_words = routine.tradeoff.gain(words=1, cycles=-_LOADING_CYCLES) > 0
    for cluster in sorted(clusters, key=len, reverse=True)[:_MOST_BASES]:
        if len(cluster) >= _FEWEST and (prefers_words or not _is_one_value(cluster)):
            base, start = fresh(2), cluster[0][0]
            routine.blocks[0].ops.insert(1, Copy(base, word(start), source=routine.source))
            for address, op in cluster:
                op.base, op.displacement, op.stated = base, address.offset - start.offset, address


def _is_one_value(cluster: list[tuple[Address, Access]]) -> bool:
    """Whether one line loads, or stores, each byte of a stretch no longer than an integer, once."""
    offsets = [address.offset - cluster[0][0].offset for address, _ in cluster]
    is_stretch = offsets == list(range(len(cluster))) and len(cluster) <= _WIDEST_VALUE
    return is_stretch and len({(op.mnemonic, op.source) for _, op in cluster}) == 1
