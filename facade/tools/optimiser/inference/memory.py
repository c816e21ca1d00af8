"""What memory may hold at any time: its first value, or what any write has left there."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from facade.model import Link, Object
from facade.tools.optimiser import pointers
from facade.tools.optimiser.graph import Node
from facade.tools.optimiser.inference.contents import Content, joined
from facade.tools.optimiser.intervals import ANY, ZERO, Interval, spread
from facade.tools.optimiser.pointers import OUTSIDE, Place, Pointer, Region, Span
from facade.types import Int, Kind

_MOST_COPIES = 32  # places that one move may go to, and still be followed field by field
_MOST_MOVES = 4  # that a value is followed back through
_PATIENCE = 2  # changes of what one store writes, before that is widened


class Store(NamedTuple):
    starts: int
    size: int
    content: Content


class Fill(NamedTuple):
    bytes: int
    content: Interval
    is_whole: bool  # it always writes all of those bytes


class Move(NamedTuple):
    bytes: int
    starts: int
    size: int | None
    sources: tuple[tuple[Region, int, int], ...]  # each with its first bytes, and all of its bytes


Write = Store | Fill | Move


def bits_of(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class Memory:
    def __init__(self) -> None:
        self.escaped = OUTSIDE  # the bytes that code which is not seen may read and write
        self.statics: dict[str, Region] = {}
        self.consulted: list[tuple[Region, int]] = []  # the bytes that the latest answers rest on
        self._next = OUTSIDE.bit_length()
        self._regions: list[Region] = []
        self._writes: defaultdict[Region, dict[Node, Write]] = defaultdict(dict)
        self._changes: Counter[Node] = Counter()
        self._first_numbers = functools.cache(_first_numbers)

    def add(self, item: Object, is_single: bool = True) -> Region:
        """Another version may have left anything in persistent data. A secret must be read."""
        is_followed = Kind.PERSISTENT not in item.kind and not item.is_secret
        region = Region(item, self._next, is_followed, is_single and is_followed)
        self._next += item.size if is_followed else 1
        self._regions.append(region)
        return region

    def escape(self, mask: int) -> bool:
        """With all that the slots in those bytes point to. Tells whether anything is new."""
        mask &= ~self.escaped
        self.escaped |= mask
        for region in self._regions if mask else ():
            if region.bytes & mask:
                held = self.pointer(region, region.bytes & mask)
                self.escape(pointers.bytes_spanned(held))
        return bool(mask)

    def write(self, region: Region, node: Node, new: Write) -> int:
        """Gives the bytes whose contents may have grown."""
        writes = self._writes[region]
        old = writes.get(node)
        if isinstance(old, Store) and isinstance(new, Store):
            pressure = self._changes[node] - _PATIENCE
            content = joined(old.content, new.content, pressure if pressure >= 0 else None)
            if content is old.content and not new.starts & ~old.starts:
                return 0
            self._changes[node] += content is not old.content
            new = Store(old.starts | new.starts, new.size, content)
        elif isinstance(old, Fill) and isinstance(new, Fill):
            is_whole = old.is_whole and new.is_whole and old.bytes == new.bytes
            content = old.content if old.content.covers(new.content) else ANY[Int.U8]
            new = Fill(old.bytes | new.bytes, content, is_whole)
        elif isinstance(old, Move) and isinstance(new, Move):
            sources = tuple(dict.fromkeys(old.sources + new.sources))
            size = old.size if old.size == new.size else None
            new = Move(old.bytes | new.bytes, old.starts | new.starts, size, sources)
        if new == old:
            return 0
        writes[node] = new
        return spread(new.starts, new.size, 1) if isinstance(new, Store) else new.bytes

    def pointer(self, region: Region, starts: int) -> Pointer:
        """What the slots at those bytes may hold, beside what unseen code has put there."""
        self.consulted.append((region, starts))
        found = self.first_pointer(region, starts)
        for write in self._writes[region].values():
            if (
                isinstance(write, Store)
                and write.starts & starts
                and isinstance(write.content, dict)
            ):
                found = pointers.joined(found, write.content)
        return found

    def first_pointer(self, region: Region, starts: int) -> Pointer:
        assert region.item
        found: Pointer = {}
        for link in region.item.links:
            slot = 1 << region.first + link.slot if region.is_followed else region.bytes
            if starts & slot and link.symbol in self.statics:
                found = pointers.joined(found, self._linked(link))
                starts ^= slot if region.is_followed else 0
        return pointers.joined(found, pointers.NULL) if starts else found

    def _linked(self, link: Link) -> Pointer:
        target = self.statics[link.symbol]
        start = Interval.exactly(link.start if target.is_followed else 0)
        return {Span(target, link.length): Place(start, Interval.exactly(link.offset))}

    def first_number(self, region: Region, starts: int, type: Int) -> Interval:
        assert region.item
        return self._first_numbers(region.item.data, starts >> region.first, type)

    def number(self, region: Region, starts: int, type: Int, depth: int = 0) -> Interval:
        """What a load from any of those bytes may give."""
        reached = spread(starts, type.size, 1)
        is_constant = region.item is not None and region.item.kind is Kind.CONSTANT
        if not region.is_followed or (reached & self.escaped and not is_constant):
            return ANY[type]
        self.consulted.append((region, reached))
        found, is_partly_zeroed = self.first_number(region, starts, type), False
        for write in self._writes[region].values():
            if isinstance(write, Store):
                if not spread(write.starts, write.size, 1) & reached:
                    continue
                if write.size == type.size and _line_up(write.starts, starts, type.size):
                    assert isinstance(write.content, Interval)
                    found = found.join(write.content.wrapped(type))
                elif write.content == ZERO:
                    is_partly_zeroed = True
                else:
                    return ANY[type]
            elif not write.bytes & reached:
                continue
            elif isinstance(write, Move):
                found = found.join(self._moved(write, starts, type, depth))
            elif type.size == 1:
                found = found.join(write.content.wrapped(type))
            elif write.is_whole and not (write.content.stride or reached & ~write.bytes):
                repeated = int.from_bytes(bytes([write.content.low]) * type.size)
                found = found.join(Interval.exactly(type.wrap(repeated)))
            elif write.content.high == 0:
                is_partly_zeroed = True
            else:
                return ANY[type]
        if is_partly_zeroed:
            return Interval.of(0, found.high) if found.low >= 0 else ANY[type]
        return found

    def _moved(self, move: Move, starts: int, type: Int, depth: int) -> Interval:
        """What the move may have brought there."""
        is_by_field = move.size is not None and move.starts.bit_count() <= _MOST_COPIES
        if depth == _MOST_MOVES or not (is_by_field or type.size == 1):
            return ANY[type]
        fields, found = 0, []
        if move.size is not None and is_by_field:
            margin = type.size - 1
            touched = (1 << move.size + margin) - 1
            covered = (1 << max(move.size - margin, 0)) - 1 << margin
            for start in bits_of(move.starts):
                fields |= starts << margin >> start & touched
            if fields & ~covered:
                return ANY[type]
            fields >>= margin
        for region, firsts, every in move.sources:
            there = every
            if is_by_field and region.is_followed:
                there = functools.reduce(int.__or__, (firsts << at for at in bits_of(fields)), 0)
            found.append(self.number(region, there, type, depth + 1) if there else ANY[type])
        return functools.reduce(Interval.join, found) if found else ANY[type]


def _line_up(a: int, b: int, size: int) -> bool:
    """Whether two accesses of one size, from any of those bytes, overlap wholly or not at all."""
    return not any(a << shift & b or b << shift & a for shift in range(1, size))


def _first_numbers(data: bytes, starts: int, type: Int) -> Interval:
    numbers = {
        type.wrap(int.from_bytes(data[at : at + type.size], "little"))
        for at in bits_of(starts & (1 << len(data)) - 1)
    }
    numbers |= {0} if starts >> len(data) else set()
    return functools.reduce(Interval.join, map(Interval.exactly, numbers))
