"""What memory may hold at any time: its first value, or what any write has left there."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from facade.core.model import Link, Object
from facade.core.types import DATA, Int, Kind, RefType
from facade.tools.inference.state import Content, anything, joined
from facade.tools.ssa import pointers
from facade.tools.ssa.graph import Block, Node
from facade.tools.ssa.intervals import ANY, ZERO, Interval, spread
from facade.tools.ssa.pointers import OUTSIDE, Place, Pointer, Region, Span

_PATIENCE = 2  # changes of what one node writes, before that is widened


class Write(NamedTuple):
    """Values of one size, at any of the `starts`. A fill or a move writes single bytes."""

    starts: int
    size: int
    content: Content
    is_whole: bool = False  # it always writes at all of them


@dataclass(eq=False, slots=True)
class _Read:
    """What a load from any of the `starts` may give. Each write keeps it up to date."""

    starts: int
    type: Int | RefType
    content: Content
    is_torn: bool = False  # some bytes of a number may have been zeroed, and others not
    readers: set[Block] = field(default_factory=set)

    def take_in(self, write: Write) -> bool:
        """Tells whether that is news."""
        before, size = self.content, self.type.size
        reached, written = spread(self.starts, size, 1), spread(write.starts, write.size, 1)
        if not reached & written:
            return False
        if isinstance(self.type, RefType):
            if isinstance(write.content, dict):
                self.content = joined(before, write.content)
            return self.content is not before
        new = write.content if isinstance(write.content, Interval) else None
        if new and write.size == size and _line_up(write.starts, self.starts, size):
            new = new.wrapped(self.type)
        elif new and write.is_whole and not new.stride and not reached & ~written:
            new = Interval.exactly(self.type.wrap(int.from_bytes(bytes([new.low]) * size)))
        elif new and new.range == ZERO.range:
            self.is_torn = True
        else:
            new = ANY[self.type]
        both = joined(before, new)
        if self.is_torn and isinstance(both, Interval):
            both = joined(both, Interval.of(0, both.high) if both.low >= 0 else ANY[self.type])
        self.content = both
        return both is not before


class Memory:
    def __init__(self) -> None:
        self.escaped = OUTSIDE  # the bytes that code which is not seen may read and write
        self.statics: dict[str, Region] = {}
        self.work = 0  # how often a write has been held against a read
        self._next = OUTSIDE.bit_length()
        self._regions: list[Region] = []
        self._writes: defaultdict[Region, dict[Node, Write]] = defaultdict(dict)
        self._reads: defaultdict[Region, dict[tuple[int, Int | RefType], _Read]] = defaultdict(dict)
        self._changes: Counter[Node] = Counter()

    def add(self, item: Object, owner: str = "", is_single: bool = True) -> Region:
        """Another version may have left anything in persistent data. A secret must be read."""
        is_followed = Kind.PERSISTENT not in item.kind and not item.is_secret
        region = Region(item, self._next, is_followed, is_single and is_followed, owner)
        self._next += item.size if is_followed else 1
        self._regions.append(region)
        return region

    def escape(self, mask: int) -> bool:
        """With all that the slots in those bytes point to. Tells whether anything is new."""
        mask &= ~self.escaped
        self.escaped |= mask
        for region in self._regions if mask else ():
            if region.bytes & mask:
                held = self._read(region, region.bytes & mask, DATA).content
                assert isinstance(held, dict)
                self.escape(pointers.bytes_spanned(held))
        return bool(mask)

    def is_unknown(self, region: Region, mask: int) -> bool:
        return not region.is_followed or bool(mask & self.escaped and region.is_ram)

    def read(self, region: Region, starts: int, type: Int | RefType, reader: Block) -> Content:
        read = self._read(region, starts, type)
        read.readers.add(reader)
        return read.content

    def held(self, record: Pointer, displacement: int) -> Pointer:
        """The references that the slot there may hold."""
        found: Pointer = {}
        for span, place in pointers.inside(record, displacement, DATA.size).items():
            starts, content = pointers.first_bytes(span, place, displacement), anything(DATA)
            if not self.is_unknown(span.region, starts):
                content = self._read(span.region, starts, DATA).content
            assert isinstance(content, dict)
            found = pointers.joined(found, content)
        return found

    def write(self, region: Region, node: Node, new: Write) -> set[Block]:
        """Gives the readers that would now find more."""
        if old := self._writes[region].get(node):
            pressure = self._changes[node] - _PATIENCE
            content = joined(old.content, new.content, pressure if pressure >= 0 else None)
            self._changes[node] += content is not old.content
            is_whole = old.is_whole and new.is_whole and old.starts == new.starts
            new = Write(old.starts | new.starts, new.size, content, is_whole)
            if new == old:
                return set()
        self._writes[region][node] = new
        reads = self._reads[region].values()
        self.work += len(reads)
        return {reader for read in reads if read.take_in(new) for reader in read.readers}

    def _read(self, region: Region, starts: int, type: Int | RefType) -> _Read:
        key = starts, type if isinstance(type, Int) else DATA
        if (read := self._reads[region].get(key)) is None:
            read = self._reads[region][key] = _Read(starts, type, self.first(region, starts, type))
            self.work += len(self._writes[region])
            for write in self._writes[region].values():
                read.take_in(write)
        return read

    def first(self, region: Region, starts: int, type: Int | RefType) -> Content:
        """The first values at those bytes."""
        assert region.item
        if isinstance(type, Int):
            return _first_numbers(region.item.data, starts >> region.first, type)
        found: Pointer = {}
        for link in region.item.links:
            slot = 1 << region.first + link.slot if region.is_followed else region.bytes
            if starts & slot and link.symbol in self.statics:
                found = pointers.joined(found, self.linked(link))
                starts ^= slot if region.is_followed else 0
        return pointers.joined(found, pointers.NULL) if starts else found

    def linked(self, link: Link) -> Pointer:
        place = Place(Interval.exactly(link.start), Interval.exactly(link.offset))
        return {Span(self.statics[link.symbol], link.length): place}


def _line_up(a: int, b: int, size: int) -> bool:
    """Whether two accesses of one size, from any of those bytes, overlap wholly or not at all."""
    return not any(a << shift & b or b << shift & a for shift in range(1, size))


def _bits_of(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


@functools.lru_cache(maxsize=256)
def _first_numbers(data: bytes, starts: int, type: Int) -> Interval:
    numbers = {
        type.wrap(int.from_bytes(data[at : at + type.size], "little"))
        for at in _bits_of(starts & (1 << len(data)) - 1)
    }
    numbers |= {0} if starts >> len(data) else set()
    return functools.reduce(Interval.join, map(Interval.exactly, numbers))
