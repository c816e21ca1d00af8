"""Pointers as integers, and back.

The loader aligns nothing, since the chip needs no alignment. So a static that asks for some has a
virtual address, and such a local is shifted within a larger one. An address does not tell its
memory, so one outside RAM is virtual too, if it may be cast back. A short pointer is nothing but
such an address.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass

from facade.core.errors import require
from facade.core.model import Operand, Symbol, Variable
from facade.core.types import DATA, Int
from facade.tools.body import Body, count
from facade.tools.memory import frames
from facade.tools.memory.helpers import (
    NULL,
    Helpers,
    Objects,
    distance,
    if_inside,
    last_byte,
    part_of,
    room_of,
    trap_as_null,
    unless,
)
from facade.tools.memory.placement import Placement

_ABOVE_RAM = 0x6400  # and above the addresses that the interpreter gives to locals and arguments
MARGIN = 0x100  # by which a short pointer may leave its region, and still be told from another's


@dataclass(frozen=True)
class Reach:
    """What a pointer may be in."""

    ends: tuple[tuple[str, int], ...]  # of its last object in each region with a virtual address
    is_whole: bool  # it is in no other object


class Addresses:
    def __init__(
        self,
        helpers: Helpers,
        placement: Placement,
        short: Collection[str],
        others: Collection[str],
        in_frames: Mapping[str, int],
    ) -> None:
        """The regions of the statics that `short` pointers name, and of the `others`, get virtual
        addresses. So do those `in_frames`, which come with their sizes."""
        self._arenas = arenas = placement.arenas
        self._helpers, self._has_numbers = helpers, placement.has_numbers()
        self._short = short = (*sorted(map(arenas.region_of, short)), *in_frames)
        self._in_frames, self._sizes = in_frames, {**arenas.sizes, **in_frames}
        self.virtual: dict[str, int] = {}
        end = _ABOVE_RAM
        for region in dict.fromkeys((*short, *sorted(map(arenas.region_of, others)))):
            alignment = max(arenas.alignments.get(region, 1), MARGIN * (region in short))
            self.virtual[region] = start = end + -end % alignment
            # Its end is not the start of the next.
            end = start + self._sizes[region] + (2 * MARGIN if region in short else 1)
        require(end < 1 << 16, None, "more is cast to integers than 16 bits can address")

    def is_short(self, region: str) -> bool:
        return region in self._short

    def of_object(self, name: str) -> int | None:
        base = self.virtual.get(self._arenas.region_of(name))
        return None if base is None else base + self._arenas.start_of(name)

    def reach(self, objects: Collection[str], is_whole: bool) -> Reach:
        ends: dict[str, int] = {}
        for name in objects:
            region = self._arenas.region_of(name)
            ends[region] = max(ends.get(region, 0), self._arenas.start_of(name) + self._sizes[name])
        known = tuple((region, ends[region]) for region in self.virtual if region in ends)
        return Reach(known, is_whole and len(known) == len(ends))

    def of(self, body: Body, pointer: Operand, reach: Reach, may_be_null: bool) -> Operand:
        """The address of a reference."""
        regions, given = tuple(region for region, _ in reach.ends), (pointer, DATA)
        if not regions:
            return distance(body, pointer, NULL)
        if len(regions) > 1 or not reach.is_whole:
            return self._helpers.call(body, Int.U16, self._search, regions, given, is_large=True)
        if may_be_null:
            return self._helpers.call(body, Int.U16, self._unless_null, regions[0], given)
        return self._in_region(body, regions[0], pointer)

    def widened(self, body: Body, address: Operand, reach: Reach) -> Operand:
        """The reference for a short pointer."""
        if not reach.ends:
            return body.invoke(DATA, NULL, "+", address)
        return self._helpers.call(body, DATA, self._widen, reach.ends, (address, Int.U16))

    def followed(
        self, body: Body, address: Operand, reach: Reach, size: int, origin: Operand
    ) -> Iterator[Operand]:
        """As `_in_each_region`. Where generations make an access long, one reference serves."""
        references = self._in_each_region(body, address, reach, size, origin)
        if frames.EXPIRED not in dict(reach.ends):
            yield from references
            return
        merged = body.variable(DATA)
        for reference in references:
            body.assign(merged, part_of(body, reference, 0, size))
        yield merged

    def _in_each_region(
        self, body: Body, address: Operand, reach: Reach, size: int, origin: Operand
    ) -> Iterator[Operand]:
        """Checks that `size` bytes lie at an address. For each region it gives a reference to them,
        which the caller uses before it asks for the next. The trap is for null if the address comes
        from an `origin` that is."""
        if not reach.ends:
            trap_as_null(body)
            yield NULL
        done, ends = body.new_label(), [item for item in reach.ends if item[0] != frames.EXPIRED]
        for position, (region, end) in enumerate(ends, 1):
            index = body.invoke(Int.U16, address, "-", count(self.virtual[region]))
            limit, other = count(max(end - size + 1, 0)), body.new_label()
            if position < len(ends):
                body.jump_when(index, ">=", limit, other)
            else:
                if len(ends) < len(reach.ends):
                    with self.if_near(body, address, frames.EXPIRED):
                        frames.trap_as_outliving(body)
                index = body.invoke(Int.U16, index, "within", limit, origin)
            yield body.invoke(DATA, self._start(body, region), "+", index)
            body.jump(done)
            body.label(other)
        body.label(done)

    def pointer(self, body: Body, address: Operand, objects: Objects) -> Operand:
        """The reference for an integer. It reaches the one object that the address is in."""
        given = address, Int.U16
        return self._helpers.call(body, DATA, self._pointer, objects, given, is_large=True)

    def if_near(self, body: Body, address: Operand, region: str) -> AbstractContextManager[None]:
        near = body.invoke(Int.U16, address, "-", count(self.virtual[region] - MARGIN))
        return unless(body, near, ">=", count(self._sizes[region] + 2 * MARGIN))

    def _whole(self, region: str) -> Operand:
        is_hidden = region in self._in_frames and region != frames.EXPIRED
        return Variable(region) if is_hidden else Symbol(region)

    def _start(self, body: Body, region: str) -> Operand:
        return frames.expired(body) if region == frames.EXPIRED else self._whole(region)

    def _in_region(self, body: Body, region: str, pointer: Operand) -> Operand:
        offset = distance(body, pointer, self._start(body, region))
        return body.invoke(Int.U16, offset, "+", count(self.virtual[region]))

    def _unless_null(self, body: Body, region: str, pointer: Operand) -> None:
        end = pointer
        if self._has_numbers:
            end = body.invoke(DATA, pointer, "+", body.invoke(Int.I16, pointer, "room"))
        with unless(body, end, "==", NULL):
            body.return_(self._in_region(body, region, pointer))
        body.return_(distance(body, pointer, NULL) if self._has_numbers else count(0))

    def _search(self, body: Body, regions: tuple[str, ...], pointer: Operand) -> None:
        last = last_byte(body, pointer)
        for region in regions:
            with if_inside(body, last, self._whole(region)):
                body.return_(self._in_region(body, region, pointer))
        body.return_(distance(body, pointer, NULL))

    def _widen(self, body: Body, ends: tuple[tuple[str, int], ...], address: Operand) -> None:
        for position, (region, end) in enumerate(ends, 1):
            is_last = position == len(ends) and not self._has_numbers
            not_null = unless(body, address, "==", count(0))
            with not_null if is_last else self.if_near(body, address, region):
                reached = part_of(body, self._start(body, region), 0, end)
                index = body.invoke(Int.U16, address, "-", count(self.virtual[region]))
                body.return_(body.invoke(DATA, reached, "+", index))
        body.return_(body.invoke(DATA, NULL, "+", address) if self._has_numbers else NULL)

    def _pointer(self, body: Body, objects: Objects, address: Operand) -> None:
        """An address that is in no object may still be the end of one."""

        def try_in(whole: Operand, virtual: int | None, beyond: str) -> None:
            start = distance(body, whole, NULL) if virtual is None else count(virtual)
            index = body.invoke(Int.U16, address, "-", start)
            with unless(body, index, beyond, room_of(body, whole)):
                body.return_(body.invoke(DATA, whole, "+", index))

        for beyond in (">=", ">"):
            for name in objects.statics:
                try_in(self._arenas.whole(body, name), self.of_object(name), beyond)
            if objects.has_locals:
                with frames.each_local(body) as (local, _):
                    try_in(local, None, beyond)
        body.return_(body.invoke(DATA, NULL, "+", address))


def aligned_part(body: Body, larger: Operand, size: int, alignment: int) -> Operand:
    padding = body.invoke(Int.U16, distance(body, NULL, larger), "&", count(alignment - 1))
    return part_of(body, body.invoke(DATA, larger, "+", padding), 0, size)
