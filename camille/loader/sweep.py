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
from camille.loader.holdings import Holding, Holdings, TypedSlot
from camille.loader.residents import circles, is_rich
from camille.loader.rights import Withdrawals
from facade.core.types import FunctionType, InstanceType, Kind, RefType, Type
from facade.linking.peers import Member
from firmware import abi

_CODE = struct.Struct("<H")
_INSTANCE = struct.Struct("<HHBB")  # table, address, tag, index
_REVOKED = _CODE.pack(abi.Entry.REVOKED.address // 2)
_KINDS: dict[int, Kind] = {abi.Tag.CONSTANT: Kind.CONSTANT, abi.Tag.PERSISTENT: Kind.PERSISTENT}


class Heirs(Protocol):
    """What passes to the new version of an extension, under its old name."""

    def keeps(self, member: Member) -> bool:
        """Of a holding or a function."""

    def constant_for(self, old: Holding, part: range) -> tuple[Holding, int] | None:
        """The new home of some bytes of a constant, and their offset in it."""


class Loss(NamedTuple):
    holder: Member
    target: Member | None

    def __str__(self) -> str:
        return f"the pointer in {self.holder} to {self.target}"


@dataclass(frozen=True)
class _Outcome:
    """A slot's target, and its new value unless that target is out of reach."""

    target: Member | None
    value: bytes | None = None


def recount(holdings: Holdings, data: Draft) -> None:
    """After a sweep. Until then the counts of counted instances are too high, which is safe."""
    persistent = holdings.of_kind(Kind.PERSISTENT)
    held = Counter(
        _INSTANCE.unpack(data.read(address, _INSTANCE.size))[1]
        for holding in persistent
        for address, slot in holding.slots()
        if isinstance(slot.type, InstanceType)
    )
    for pool in (holding for holding in persistent if holding.is_counted):
        for cell in range(pool.start, pool.start + pool.size, pool.stride):
            data.write(cell, held[cell].to_bytes(COUNT_SIZE, "little"))


class Sweep:
    """`data` already has whatever the heirs keep, at its new place and with its old pointers."""

    def __init__(
        self, before: Holdings, after: Holdings, leaver: str, heirs: Heirs | None, data: Draft
    ) -> None:
        self._before, self._after = before, after
        self._leaver, self._heirs = leaver, heirs
        self._data = data
        self._circles = circles(after.arrangement.ensemble)
        self._withdrawals = Withdrawals(before.arrangement.ensemble, after.arrangement.ensemble)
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
        return member.extension != self._leaver or bool(self._heirs and self._heirs.keeps(member))

    def _sweep(self, holding: Holding) -> list[Loss]:
        losses, holder = [], holding.member.extension
        for address, slot in holding.slots():
            value = self._data.read(address, slot.type.size)
            if isinstance(slot.type, FunctionType):
                outcome, revoked = self._code(value, slot), _REVOKED
            elif isinstance(slot.type, InstanceType):
                outcome, revoked = self._instance(value), bytes(len(value))
            else:
                outcome, revoked = self._reference(value, slot, holder), bytes(len(value))
            if outcome is None:
                continue
            target, moved = outcome.target, outcome.value
            is_apart = target is None or (
                is_rich(slot.type) and target.extension not in self._circles[holder]
            )
            if moved is None or is_apart:
                losses.append(Loss(holding.member, target))
                moved = revoked
            elif self._withdrawals.takes_back(slot.declarer, slot.type, target):
                self.taken_back[Loss(holding.member, target)] = None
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

    def _reference(self, value: bytes, slot: TypedSlot, holder: str) -> _Outcome | None:
        """It goes by base and limit, since the address may lie anywhere."""
        address, base, limit, tag = abi.REFERENCE.unpack(value)
        if limit < abi.PAGE_SIZE:
            return None
        old = self._holding_with(range(base, limit), tag, holder)
        if old is None:
            return _Outcome(None)
        heir = self._heir_of(old, range(base - old.start, limit - old.start))
        if heir is None:
            return _Outcome(old.member)
        new, offset = heir
        if is_rich(slot.type) and not self._may_view(slot, new, new.start + offset, limit - base):
            return _Outcome(old.member)
        distance = new.start + offset - base
        moved = ((address + distance) % 0x10000, base + distance, limit + distance)
        return _Outcome(old.member, abi.REFERENCE.pack(*moved, tag))

    def _holding_with(self, span: range, tag: int, holder: str) -> Holding | None:
        """An empty span between two holdings may be of either. It reaches nothing, so any will do,
        and the holder's own or one that stays is the likelier."""
        candidates = [
            holding
            for holding in self._before.of_kind(_KINDS.get(tag, Kind.NONE))
            if holding.start <= span.start and span.stop <= holding.start + holding.size
        ]
        return max(
            candidates,
            key=lambda h: (h.member.extension == holder, self._stays(h.member), h.start),
            default=None,
        )

    def _heir_of(self, old: Holding, part: range) -> tuple[Holding, int] | None:
        if self._heirs and old.member.extension == self._leaver and old.kind is Kind.CONSTANT:
            return self._heirs.constant_for(old, part)
        return (self._after.all[old.member], part.start) if self._stays(old.member) else None

    def _is_viewable(self, slot: TypedSlot, target: Holding, start: int, length: int) -> bool:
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
