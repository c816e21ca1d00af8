"""Rewrites the persistent slots of a card when an extension is deleted or replaced.

No code checks a handle as it runs, so this is what keeps a pointer from outliving its target.
"""

import functools
import struct
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from camille.linker.shapes import COUNT_SIZE
from camille.loader.draft import Draft
from camille.loader.regions import Region, Regions, TypedSlot
from camille.loader.residents import is_typed_pointer, sharing_groups
from camille.loader.rights import Withdrawals
from facade.core.types import FunctionType, InstanceType, Kind, RefType, Type
from facade.linking.peers import Member
from firmware import abi

_CODE = struct.Struct("<H")
_INSTANCE = struct.Struct("<HHBB")  # table, address, tag, index
_REVOKED = _CODE.pack(abi.Entry.REVOKED.address // 2)
_KINDS: dict[int, Kind] = {abi.Tag.CONSTANT: Kind.CONSTANT, abi.Tag.PERSISTENT: Kind.PERSISTENT}


class Successor(Protocol):
    """What passes to the new version of an extension, under its old name."""

    def keeps(self, member: Member) -> bool:
        """Of a region or a function."""

    def constant_for(self, old: Region, part: range) -> tuple[Region, int] | None:
        """The new home of some bytes of a constant, and their offset in it."""


class Loss(NamedTuple):
    region: Member
    target: Member | None

    def __str__(self) -> str:
        return f"the pointer in {self.region} to {self.target}"


@dataclass(frozen=True)
class _Outcome:
    """A slot's target, and its new value unless that target is out of reach."""

    target: Member | None
    value: bytes | None = None


def recount(regions: Regions, data: Draft) -> None:
    """After a sweep. Until then the counts of counted instances are too high, which is safe."""
    persistent = regions.of_kind(Kind.PERSISTENT)
    held = Counter(
        _INSTANCE.unpack(data.read(address, _INSTANCE.size))[1]
        for region in persistent
        for address, slot in region.slots()
        if isinstance(slot.type, InstanceType)
    )
    for pool in (region for region in persistent if region.is_counted):
        for cell in range(pool.start, pool.start + pool.size, pool.stride):
            data.write(cell, held[cell].to_bytes(COUNT_SIZE, "little"))


class Sweep:
    """`data` already has all that the successor keeps, at its new place, with its old pointers."""

    def __init__(
        self,
        before: Regions,
        after: Regions,
        leaving: str,
        successor: Successor | None,
        data: Draft,
    ) -> None:
        self._before, self._after = before, after
        self._leaving, self._successor = leaving, successor
        self._data = data
        self._groups = sharing_groups(after.card.registry)
        self._withdrawals = Withdrawals(before.card.registry, after.card.registry)
        self.taken_back: dict[Loss, None] = {}  # by `revoke`, for a policy's sake
        self._functions = {value: member for member, value in before.functions.items()}
        self._tables = {value: member for member, value in before.tables.items()}
        self._may_view = functools.cache(self._is_viewable)  # many slots point into one array

    def revoke(self) -> list[Loss]:
        """Translates each pointer that it can, and gives those whose targets are out of reach."""
        staying = (old for old in self._before.of_kind(Kind.PERSISTENT) if self._stays(old.member))
        losses = (loss for old in staying for loss in self._sweep(self._after.all[old.member]))
        return list(dict.fromkeys(losses))

    def _stays(self, member: Member) -> bool:
        return member.extension != self._leaving or bool(
            self._successor and self._successor.keeps(member)
        )

    def _sweep(self, region: Region) -> list[Loss]:
        losses, owner = [], region.member.extension
        for address, slot in region.slots():
            value = self._data.read(address, slot.type.size)
            if isinstance(slot.type, FunctionType):
                outcome, revoked = self._code(value, slot), _REVOKED
            elif isinstance(slot.type, InstanceType):
                outcome, revoked = self._instance(value), bytes(len(value))
            else:
                outcome, revoked = self._reference(value, slot, owner), bytes(len(value))
            if outcome is None:
                continue
            target, moved = outcome.target, outcome.value
            is_apart = target is None or (
                is_typed_pointer(slot.type) and target.extension not in self._groups[owner]
            )
            if moved is None or is_apart:
                losses.append(Loss(region.member, target))
                moved = revoked
            elif self._withdrawals.takes_back(slot.declarer, slot.type, target):
                self.taken_back[Loss(region.member, target)] = None
                moved = revoked
            self._data.write(address, moved)
        return losses

    def _code(self, value: bytes, slot: TypedSlot) -> _Outcome | None:
        """None, here and below, if the slot points nowhere."""
        if not any(value) or value == _REVOKED:
            return None
        function = self._functions.get(*_CODE.unpack(value))
        if function is None or not self._stays(function):
            return _Outcome(function)
        type = self._after.symbols_of(function.extension).functions[function.name].type
        is_shared = self._after.has_entry(function)
        if not _may_reach(slot, slot.type, function.extension, type, is_shared):
            return _Outcome(function)
        return _Outcome(function, _CODE.pack(self._after.functions[function]))

    def _instance(self, value: bytes) -> _Outcome | None:
        table, address, tag, index = _INSTANCE.unpack(value)
        if address < abi.PAGE_SIZE:
            return None
        declaration = self._tables.get(table)
        if declaration is None or not self._stays(declaration):
            return _Outcome(declaration)
        array, table = self._after.all[declaration], self._after.tables[declaration]
        moved = _INSTANCE.pack(table, array.start + index * array.stride, tag, index)
        return _Outcome(declaration, moved)

    def _reference(self, value: bytes, slot: TypedSlot, owner: str) -> _Outcome | None:
        """It goes by base and limit, since the address may lie anywhere."""
        address, base, limit, tag = abi.REFERENCE.unpack(value)
        if limit < abi.PAGE_SIZE:
            return None
        old = self._region_with(range(base, limit), tag, owner)
        if old is None:
            return _Outcome(None)
        home = self._new_home(old, range(base - old.start, limit - old.start))
        if home is None:
            return _Outcome(old.member)
        new, offset = home
        if is_typed_pointer(slot.type) and not self._may_view(
            slot, new, new.start + offset, limit - base
        ):
            return _Outcome(old.member)
        distance = new.start + offset - base
        moved = ((address + distance) % 0x10000, base + distance, limit + distance)
        return _Outcome(old.member, abi.REFERENCE.pack(*moved, tag))

    def _region_with(self, span: range, tag: int, owner: str) -> Region | None:
        """An empty span between two regions may be of either. It reaches nothing, so any will do,
        and the slot's own extension's or one that stays is the likelier."""
        candidates = [
            region
            for region in self._before.of_kind(_KINDS.get(tag, Kind.NONE))
            if region.start <= span.start and span.stop <= region.start + region.size
        ]
        return max(
            candidates,
            key=lambda r: (r.member.extension == owner, self._stays(r.member), r.start),
            default=None,
        )

    def _new_home(self, old: Region, part: range) -> tuple[Region, int] | None:
        if self._successor and old.member.extension == self._leaving and old.kind is Kind.CONSTANT:
            return self._successor.constant_for(old, part)
        return (self._after.all[old.member], part.start) if self._stays(old.member) else None

    def _is_viewable(self, slot: TypedSlot, target: Region, start: int, length: int) -> bool:
        assert isinstance(slot.type, RefType)
        layout = self._after.symbols_of(slot.declarer).layouts[slot.type.layout]
        expected = {inner.offset: inner.type for inner in layout.slots}
        return all(
            _may_reach(
                slot,
                expected[(address - start) % layout.size],
                reached.declarer,
                reached.type,
                reached.is_shared,
            )
            for address, reached in target.slots()
            if start <= address < start + length
        )


def _may_reach(slot: TypedSlot, expected: Type, owner: str, type: Type, is_shared: bool) -> bool:
    """The two types have one shape. But a call through a type that is not shared checks no stack,
    and has been bounded by the extension's own functions whose types have the very same names."""
    return (owner, type) == (slot.declarer, expected) or (slot.is_shared and is_shared)
