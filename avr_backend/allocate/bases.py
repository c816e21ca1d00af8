"""Offers a base pointer to statics that lie close together, since `ldd` is half as long as `lds`.

The base is a constant like any other. Wherever it gets neither Y nor Z, it costs nothing, and each
access states its address.
"""

from collections import defaultdict

from avr_backend.isa.relocatable import Address
from avr_backend.routine import Access, Copy, Routine
from avr_backend.values import FRAME, fresh, word

_REACH = 64
_FEWEST = 4  # accesses
_MOST_BASES = 8
_LOADING_CYCLES = 2
_WIDEST_VALUE = 8  # bytes


def offer_bases(routine: Routine) -> None:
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
