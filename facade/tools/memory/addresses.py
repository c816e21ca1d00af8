"""Pointers as integers, and back.

The loader aligns nothing, since the chip needs no alignment. So a static that asks for some has a
made-up address, and such a local is shifted within a larger one. An address does not tell its
memory, so one outside RAM is made up too, if it may be cast back. A short pointer is nothing but
such an address.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from facade.core.errors import require
from facade.core.model import Object, Operand, Symbol, Variable
from facade.core.types import DATA, Int
from facade.tools.body import Body, at, count
from facade.tools.memory import frames
from facade.tools.memory.arena import Arenas
from facade.tools.memory.helpers import (
    NULL,
    Helpers,
    Objects,
    distance,
    give,
    index_in,
    last_byte,
    room_of,
    trap_as_null,
)

_ABOVE_RAM = 0x6400  # and above the addresses that the interpreter gives to locals and arguments
MARGIN = 0x100  # by which a short pointer may leave its region, and still be told from another's


@dataclass(frozen=True)
class Reach:
    """What a pointer may be in."""

    ends: tuple[tuple[str, int], ...]  # of its last object in each region with a made-up address
    is_whole: bool  # it is in no other object


class Addresses:
    def __init__(
        self,
        helpers: Helpers,
        arenas: Arenas,
        short: Collection[str],
        others: Collection[str],
        has_numbers: bool,
        in_frames: Mapping[str, int],
    ) -> None:
        """The regions that `short` pointers name, and `others`, get made-up addresses. So do those
        `in_frames`, which come with their sizes.
        `has_numbers` tells whether a pointer may be made of a number, and be in no object."""
        self._helpers, self._arenas, self._has_numbers = helpers, arenas, has_numbers
        self._short = short = (*sorted(short), *in_frames)
        self._in_frames, self._sizes = in_frames, {**arenas.sizes, **in_frames}
        self.made_up: dict[str, int] = {}
        end = _ABOVE_RAM
        for region in dict.fromkeys((*short, *sorted(others))):
            alignment = max(arenas.alignments.get(region, 1), MARGIN * (region in short))
            self.made_up[region] = start = end + -end % alignment
            # Its end is not the start of the next.
            end = start + self._sizes[region] + (2 * MARGIN if region in short else 1)
        require(
            end <= Int.U16.range.high, None, "more is cast to integers than 16 bits can address"
        )

    def is_short(self, region: str) -> bool:
        return region in self._short

    def of_object(self, name: str) -> int | None:
        base = self.made_up.get(self._arenas.region_of(name))
        return None if base is None else base + self._arenas.start_of(name)

    def reach(self, objects: Collection[str], is_whole: bool) -> Reach:
        ends: dict[str, int] = {}
        for name in objects:
            region = self._arenas.region_of(name)
            ends[region] = max(ends.get(region, 0), self._arenas.start_of(name) + self._sizes[name])
        known = tuple((region, ends[region]) for region in self.made_up if region in ends)
        return Reach(known, is_whole and len(known) == len(ends))

    def of(self, body: Body, pointer: Operand, reach: Reach, may_be_null: bool) -> Operand:
        """The address of a reference."""
        regions = tuple(region for region, _ in reach.ends)
        if not regions:
            return distance(body, pointer, NULL)
        if len(regions) > 1 or not reach.is_whole:
            helper = self._helpers.get(body, self._search, regions, [DATA], Int.U16, is_large=True)
        elif may_be_null:
            helper = self._helpers.get(body, self._unless_null, regions[0], [DATA], Int.U16)
        else:
            return self._in_region(body, regions[0], pointer)
        return body.invoke(Int.U16, helper, "call", pointer)

    def widened(self, body: Body, address: Operand, reach: Reach) -> Operand:
        """The reference for a short pointer."""
        if not reach.ends:
            return body.invoke(DATA, NULL, "+", address)
        helper = self._helpers.get(body, self._widen, reach.ends, [Int.U16], DATA)
        return body.invoke(DATA, helper, "call", address)

    def followed(
        self, body: Body, address: Operand, reach: Reach, size: int, origin: Operand
    ) -> Iterator[Operand]:
        """As `_in_each_region`. Where a stamp makes an access long, one reference serves all."""
        references = self._in_each_region(body, address, reach, size, origin)
        if frames.EXPIRED not in dict(reach.ends):
            yield from references
            return
        merged = body.variable(DATA)
        for reference in references:
            body.assign(merged, body.invoke(DATA, reference, "slice", at(0), count(size)))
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
            index = body.invoke(Int.U16, address, "-", count(self.made_up[region]))
            limit, other = count(max(end - size + 1, 0)), body.new_label()
            if position < len(ends):
                body.jump_when(index, ">=", limit, other)
            else:
                if len(ends) < len(reach.ends):
                    self._check_alive(body, address)
                index = body.invoke(Int.U16, index, "within", limit, origin)
            yield body.invoke(DATA, self._start(body, region), "+", index)
            body.jump(done)
            body.label(other)
        body.label(done)

    def pointer(self, body: Body, address: Operand, objects: Objects) -> Operand:
        """The reference for an integer. It reaches the one object that the address is in."""
        helper = self._helpers.get(body, self._pointer, objects, [Int.U16], DATA, is_large=True)
        return body.invoke(DATA, helper, "call", address)

    def jump_unless_near(self, body: Body, address: Operand, region: str, label: str) -> None:
        near = body.invoke(Int.U16, address, "-", count(self.made_up[region] - MARGIN))
        body.jump_when(near, ">=", count(self._sizes[region] + 2 * MARGIN), label)

    def _check_alive(self, body: Body, address: Operand) -> None:
        self.jump_unless_near(body, address, frames.EXPIRED, alive := body.new_label())
        frames.trap_as_outliving(body)
        body.label(alive)

    def _whole(self, region: str) -> Operand:
        is_hidden = region in self._in_frames and region != frames.EXPIRED
        return Variable(region) if is_hidden else Symbol(region)

    def _start(self, body: Body, region: str) -> Operand:
        return frames.expired(body) if region == frames.EXPIRED else self._whole(region)

    def _in_region(self, body: Body, region: str, pointer: Operand) -> Operand:
        offset = distance(body, pointer, self._start(body, region))
        return body.invoke(Int.U16, offset, "+", count(self.made_up[region]))

    def _unless_null(self, body: Body, region: str, pointer: Operand) -> None:
        bare, end = body.new_label(), pointer
        if self._has_numbers:
            end = body.invoke(DATA, pointer, "+", body.invoke(Int.I16, pointer, "room"))
        body.jump_when(end, "==", NULL, bare)
        give(body, self._in_region(body, region, pointer))
        body.label(bare)
        give(body, distance(body, pointer, NULL) if self._has_numbers else count(0))

    def _search(self, body: Body, regions: tuple[str, ...], pointer: Operand) -> None:
        last = last_byte(body, pointer)
        for region in regions:
            index_in(body, last, self._whole(region), other := body.new_label())
            give(body, self._in_region(body, region, pointer))
            body.label(other)
        give(body, distance(body, pointer, NULL))

    def _widen(self, body: Body, ends: tuple[tuple[str, int], ...], address: Operand) -> None:
        for position, (region, end) in enumerate(ends, 1):
            base, other = self.made_up[region], body.new_label()
            if self._has_numbers or position < len(ends):
                self.jump_unless_near(body, address, region, other)
            else:
                body.jump_when(address, "==", count(0), other)
            reached = body.invoke(DATA, self._start(body, region), "slice", at(0), count(end))
            index = body.invoke(Int.U16, address, "-", count(base))
            give(body, body.invoke(DATA, reached, "+", index))
            body.label(other)
        give(body, body.invoke(DATA, NULL, "+", address) if self._has_numbers else NULL)

    def _pointer(self, body: Body, objects: Objects, address: Operand) -> None:
        """An address that is in no object may still be the end of one."""

        def try_in(whole: Operand, start: Operand, beyond: str, other: str) -> None:
            index = body.invoke(Int.U16, address, "-", start)
            body.jump_when(index, beyond, room_of(body, whole), other)
            give(body, body.invoke(DATA, whole, "+", index))

        for beyond in (">=", ">"):
            for name in objects.statics:
                whole, other = self._arenas.whole(body, name), body.new_label()
                made_up = self.of_object(name)
                start = distance(body, whole, NULL) if made_up is None else count(made_up)
                try_in(whole, start, beyond, other)
                body.label(other)
            if objects.has_locals:
                with frames.each_local(body) as (local, _, other):
                    try_in(local, distance(body, local, NULL), beyond, other)
        give(body, body.invoke(DATA, NULL, "+", address))


def padded(local: Object, alignment: int) -> Object:
    return replace(local, size=local.size + alignment - 1)


def aligned_part(body: Body, larger: Operand, size: int, alignment: int) -> Operand:
    padding = body.invoke(Int.U16, distance(body, NULL, larger), "&", count(alignment - 1))
    return body.invoke(DATA, body.invoke(DATA, larger, "+", padding), "slice", at(0), count(size))
