"""What memory may hold at any time: its first value, or what any write has left there."""

import functools
import operator
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from facade.core.model import Link, Object
from facade.core.types import Int, Kind
from facade.tools.inference.contents import Content, joined
from facade.tools.ssa import pointers
from facade.tools.ssa.graph import Node
from facade.tools.ssa.intervals import ANY, ZERO, Interval, spread
from facade.tools.ssa.pointers import OUTSIDE, Place, Pointer, Region, Span

_MOST_COPIES = 32  # places that one move may go to, and still be followed field by field
_MOST_LOOKUPS = 12  # as a value is followed back through moves
_PATIENCE = 2  # changes of what one store writes, before that is widened


_Sources = tuple[tuple[Region, int, int], ...]  # each with its first bytes, and all of its bytes


class Store(NamedTuple):
    starts: int
    size: int
    content: Content

    @property
    def bytes(self) -> int:
        return spread(self.starts, self.size, 1)


class Fill(NamedTuple):
    bytes: int
    content: Interval
    is_whole: bool  # it always writes all of those bytes


class Move(NamedTuple):
    bytes: int
    starts: int
    size: int | None
    sources: _Sources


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
        self.work = 0  # the writes that loads have been held against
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
            sources = _merged(old.sources + new.sources)
            size = old.size if old.size == new.size else None
            new = Move(old.bytes | new.bytes, old.starts | new.starts, size, sources)
        if new == old:
            return 0
        writes[node] = new
        return new.bytes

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

    def number(self, region: Region, starts: int, type: Int) -> Interval:
        """What a load from any of those bytes may give. It follows moves back to their sources."""
        found: list[Interval] = []
        is_partly_zeroed = False
        seen: defaultdict[Region, int] = defaultdict(int)
        waiting = {region: starts}
        for _ in range(_MOST_LOOKUPS):
            region, starts = waiting.popitem()
            seen[region] |= starts
            reached = spread(starts, type.size, 1)
            if not region.is_followed or (region.is_ram and reached & self.escaped):
                break
            self.consulted.append((region, reached))
            self.work += len(self._writes[region])
            found.append(self.first_number(region, starts, type))
            for write in self._writes[region].values():
                if not write.bytes & reached:
                    continue
                if isinstance(write, Move):
                    if (sources := _sources(write, starts, type)) is None:
                        return ANY[type]
                    for source, there in sources:
                        if there & ~seen[source]:
                            waiting[source] = waiting.get(source, 0) | there & ~seen[source]
                elif written := _written(write, starts, type):
                    found.append(written)
                elif isinstance(write.content, Interval) and write.content.range == ZERO.range:
                    is_partly_zeroed = True
                else:
                    return ANY[type]
            if not waiting:
                values = functools.reduce(Interval.join, dict.fromkeys(found))
                if not is_partly_zeroed:
                    return values
                return Interval.of(0, values.high) if values.low >= 0 else ANY[type]
        return ANY[type]


def _merged(sources: _Sources) -> _Sources:
    masks: dict[Region, tuple[int, int]] = {}
    for region, firsts, every in sources:
        old_firsts, old_every = masks.get(region, (0, 0))
        masks[region] = old_firsts | firsts, old_every | every
    return tuple((region, firsts, every) for region, (firsts, every) in masks.items())


def _written(write: Store | Fill, starts: int, type: Int) -> Interval | None:
    """None if it may leave part of a value there."""
    content = write.content
    if not isinstance(content, Interval):
        return None
    if isinstance(write, Store):
        is_alike = write.size == type.size and _line_up(write.starts, starts, type.size)
        return content.wrapped(type) if is_alike else None
    if type.size == 1:
        return content.wrapped(type)
    if content.stride or not write.is_whole or spread(starts, type.size, 1) & ~write.bytes:
        return None
    return Interval.exactly(type.wrap(int.from_bytes(bytes([content.low]) * type.size)))


def _sources(move: Move, starts: int, type: Int) -> list[tuple[Region, int]] | None:
    """Where the values come from that it brings there. None if it may bring part of one."""
    if move.size is None or move.starts.bit_count() > _MOST_COPIES:
        return [(region, every) for region, _, every in move.sources] if type.size == 1 else None
    margin, fields = type.size - 1, 0
    for start in bits_of(move.starts):
        fields |= starts << margin >> start & (1 << move.size + margin) - 1
    if fields & ~((1 << max(move.size - margin, 0)) - 1 << margin):
        return None
    distances = list(bits_of(fields >> margin))
    return [
        (region, functools.reduce(operator.or_, (firsts << at for at in distances), 0))
        for region, firsts, _ in move.sources
    ]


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
