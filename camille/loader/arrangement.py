"""Where each extension of a card lies, and so what each of their symbols is worth."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from camille.linker.linker import Image, Linker, Placement, checked_depth, free_stack
from camille.linker.storage import STATICS
from camille.linker.symbols import split_foreign
from camille.loader.directory import Directory
from camille.loader.ensemble import Ensemble
from camille.loader.packing import Group, Packing
from camille.loader.residents import resident_sets
from facade.core.errors import RefusedError, require
from firmware import abi


@dataclass(frozen=True)
class Seat:
    slot: int
    statics_size: int
    placement: Placement
    is_sealed: bool = False  # in the ROM of a finished card, so that no byte of it can change

    @property
    def statics(self) -> range:
        return range(self.placement.statics, self.placement.statics + self.statics_size)


@dataclass(frozen=True)
class Arrangement:
    """A card as it is, or as it is to be."""

    ensemble: Ensemble
    seats: Mapping[str, Seat]
    statics: int  # the address of the lowest
    ram: abi.Ram

    @classmethod
    def of(cls, directory: Directory) -> Self:
        seats = {
            item.name: Seat(item.slot, item.header.statics_size, item.placement, item.is_in_rom)
            for item in directory.extensions
        }
        return cls(directory.ensemble, seats, directory.statics, directory.ram)

    def adding(self, linker: Linker, slot: int, placement: Placement) -> "Arrangement":
        """In place of any that has its name. Its statics have yet to be `packed`."""
        seat = Seat(slot, linker.extension.storage.sizes[STATICS], placement)
        seats = {**self.seats, linker.record.name: seat}
        return replace(self, ensemble=self.ensemble.with_record(linker.record), seats=seats)

    def without(self, name: str) -> "Arrangement":
        seats = {other: seat for other, seat in self.seats.items() if other != name}
        return replace(self, ensemble=self.ensemble.without(name), seats=seats)

    def unsealed(self) -> "Arrangement":
        """As it is while the card is made, when the ROM can still be patched."""
        seats = {name: replace(seat, is_sealed=False) for name, seat in self.seats.items()}
        return replace(self, seats=seats)

    def packed(
        self, newcomer: str | None = None, is_tidy: bool = True, apart: Sequence[str] = ()
    ) -> "Arrangement":
        """With statics, fences and residents as they must be. Refuses what leaves no room.

        The statics of those that are to lie `apart` do so, whether or not they ever meet.
        """
        sizes = {name: seat.statics_size for name, seat in self.seats.items()}
        groups = {
            name: self._group(name, members)
            for name, members in resident_sets(self.ensemble).items()
        }
        pinned = self._pinned() - {newcomer}
        for name, group in groups.items():
            self._require_apart(name, [member for member in group.members if member in pinned])
            self._require_room(name, group, sum(sizes[member] for member in group.members))
        wishes = [Group(apart, self.ram.max_statics)] if apart else []
        present = {
            name: seat.placement.statics - self.statics
            for name, seat in self.seats.items()
            if name != newcomer
        }
        packing = Packing(sizes, [*groups.values(), *wishes], is_tidy, pinned)
        offsets = packing.best(present, functools.cache(self._pages_to_patch))
        seats = {}
        for name, seat in self.seats.items():
            end = packing.end_of(groups[name], offsets)
            self._require_room(name, groups[name], end)
            others = (self.seats[other] for other in groups[name].members if other != name)
            placement = replace(
                seat.placement,
                statics=self.statics + offsets[name],
                fence=self.statics + end,
                residents=sum(1 << other.slot for other in others),
            )
            seats[name] = seat if seat.is_sealed else replace(seat, placement=placement)
        return replace(self, seats=seats)

    def link(self, linker: Linker) -> Image:
        name = linker.record.name
        return linker.link(self.seats[name].placement, functools.partial(self.relocated, name))

    def value_of(self, name: str, symbol: str) -> int:
        """Of one of an extension's own places."""
        return self.seats[name].placement.value_of(*self.ensemble[name].places[symbol])

    def relocated(self, name: str, symbol: str) -> int:
        """The value of a symbol that an extension's relocations name."""
        if foreign := split_foreign(symbol):
            return self.value_of(*foreign)
        if symbol == STATICS:
            return self.seats[name].placement.statics
        linkage = self.ensemble[name].linkage
        assert linkage is not None
        return checked_depth(self.ensemble.stack_bytes(linkage.checks[symbol]))

    def _pages_to_patch(self, name: str) -> int:
        """Of its own, if its statics move. Each needs a free page while the change lasts."""
        linkage = self.ensemble[name].linkage
        fixups = linkage.relocations if linkage else ()
        return len(
            {item.offset // abi.PAGE_SIZE for item in fixups if item.address.symbol == STATICS}
        )

    def _group(self, application: str, members: Sequence[str]) -> Group:
        """A sealed header has its residents and its fence for good."""
        needed, _ = self.ensemble.deepest_start(application)
        limit = min(self.ram.max_statics, free_stack(self.statics, self.ram) - needed)
        own = self.seats[application]
        if not own.is_sealed:
            return Group(members, limit)
        slots = own.placement.residents | 1 << own.slot
        named = [name for name, seat in self.seats.items() if slots >> seat.slot & 1]
        strangers = ", ".join(name for name in members if name not in named)
        cause = f"{application} is in ROM, and so cannot get {strangers} as a resident;"
        require(not strangers, None, f"{cause} put both there, or replace {application} by a load")
        room = own.placement.fence - self.statics
        return Group(named, room if room <= limit else -1)  # its stack ends at that fence

    def _pinned(self) -> set[str]:
        """Sealed code holds the addresses of its own statics, and may of any that it links.
        So does code that stands alone, which keeps no relocations."""
        sealed = {name for name, seat in self.seats.items() if seat.is_sealed}
        linked = {used for name in sealed for used in self.ensemble.peers.used_by(name)}
        alone = {name for name, record in self.ensemble.items() if record.linkage is None}
        return sealed | linked | alone

    def _require_apart(self, application: str, pinned: Sequence[str]) -> None:
        for a, b in itertools.combinations(pinned, 2):
            cause = f"{application} would run with both {a} and {b}, whose statics overlap"
            is_apart = set(self.seats[a].statics).isdisjoint(self.seats[b].statics)
            require(is_apart, None, f"{cause} and are pinned by code in ROM")

    def _require_room(self, application: str, group: Group, end: int) -> None:
        if end <= group.limit:
            return
        sizes = {name: self.seats[name].statics_size for name in group.members}
        shares = [f"{name} {size}" for name, size in sizes.items() if size]
        if gaps := end - sum(sizes.values()):
            shares.append(f"and {gaps} in gaps that other applications need")
        statics = f"{end} bytes of statics" + (f" ({', '.join(shares)})" if shares else "")
        cause = f"{application} would run with {statics}, where the limit is {self.ram.max_statics}"
        require(end <= self.ram.max_statics, None, cause)
        seat = self.seats[application]
        if seat.is_sealed:
            room = seat.placement.fence - self.statics
            cause = f"{application} would run with {statics}, and its header in ROM allows {room}"
            require(end <= room, None, cause)
            end = room
        needed, function = self.ensemble.deepest_start(application)
        cause = f"{application}.{function} needs {needed} bytes of stack,"
        free = free_stack(self.statics + end, self.ram)
        raise RefusedError(f"{cause} and {free} are free beside {statics}")
