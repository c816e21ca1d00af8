"""Rewrites the persistent slots of a card when an extension is deleted or replaced.

No code checks a handle as it runs, so this is what keeps a pointer from outliving its target.
"""

import functools
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from camille.linker.registry import is_typed_pointer, sharing_groups
from camille.linker.storage import COUNT_SIZE, shape_of
from camille.linker.symbols import entry_of, table_of
from camille.loader.change import Draft
from camille.loader.directory import Directory
from facade.core.model import Instances, Object
from facade.core.scope import Symbols
from facade.core.types import FunctionType, InstanceType, Kind, Layout, RefType, Type
from facade.linking.interface import shared_types
from facade.linking.peers import Member
from firmware import abi

_CODE = struct.Struct("<H")
_INSTANCE = struct.Struct("<HHBB")  # table, address, tag, index
_REVOKED = _CODE.pack(abi.Entry.REVOKED.address // 2)
_KINDS: dict[int, Kind] = {abi.Tag.CONSTANT: Kind.CONSTANT, abi.Tag.PERSISTENT: Kind.PERSISTENT}


class TypedSlot(NamedTuple):
    offset: int
    type: Type
    declarer: str  # the extension whose type that is: in an instance, that of the field's class
    is_shared: bool  # the declarer's code is ready for values from other extensions there


@dataclass(frozen=True, eq=False)
class Region:
    """An array of records: an object, or the instances of one declaration."""

    member: Member
    declared: Object | Instances
    start: int
    count: int
    stride: int
    record_slots: tuple[TypedSlot, ...]
    is_counted: bool = False
    is_paged: bool = False
    is_secret: bool = False

    @property
    def size(self) -> int:
        return self.count * self.stride

    @property
    def kind(self) -> Kind:
        return self.declared.kind

    def slots(self) -> Iterator[tuple[int, TypedSlot]]:
        """Each with its address."""
        for slot in self.record_slots:
            for index in range(self.count):
                yield self.start + index * self.stride + slot.offset, slot


class Regions:
    """The constants, persistent objects and persistent instances of a card."""

    def __init__(self, card: Directory) -> None:
        self.card = card
        self._shared = functools.cache(lambda name: shared_types(card.registry.peers[name].module))
        self.all: dict[Member, Region] = {}
        self.tables: dict[Member, int] = {}  # of the declarations of persistent instances
        self.functions: dict[Member, int] = {}  # what a pointer to each holds
        for installed in card.extensions:
            name, module = installed.name, installed.record.declarations.module
            if installed.is_damaged and set(installed.logical_pages) - card.spare_pages(name):
                continue  # or its slots would be sought in another's data
            for item in module.objects:
                self._add_object(Member(name, item.name), item)
            for instances in module.instances:
                if instances.kind is Kind.PERSISTENT:
                    self._add_instances(Member(name, instances.name), instances)
            for function in module.functions:
                member = Member(name, function.name)
                symbol = entry_of(function.name) if self.has_entry(member) else function.name
                self.functions[member] = card.value_of(name, symbol)

    def of_kind(self, kind: Kind, extension: str | None = None) -> list[Region]:
        found = (region for region in self.all.values() if region.kind is kind)
        return [region for region in found if extension in (None, region.member.extension)]

    def fields_elsewhere(self, extension: str) -> Iterator[tuple[Region, range]]:
        """Where the fields of its classes lie in the persistent instances of other extensions."""
        peers = self.card.registry.peers
        for region in self.of_kind(Kind.PERSISTENT):
            owner = region.member.extension
            if owner == extension or not isinstance(region.declared, Instances):
                continue
            for class_ in peers.lineage(peers[owner].member(region.declared.of)):
                shape = shape_of(peers, class_)
                if class_.extension == extension and shape.fields_at < shape.size:
                    for at in range(region.start, region.start + region.size, region.stride):
                        yield region, range(at + shape.fields_at, at + shape.size)

    def symbols_of(self, extension: str) -> Symbols:
        return self.card.registry[extension].declarations.symbols

    def has_entry(self, function: Member) -> bool:
        """Whether another extension may call it through a pointer."""
        return entry_of(function.name) in self.card.registry[function.extension].places

    def _add_object(self, member: Member, item: Object) -> None:
        layout = self.symbols_of(member.extension).layouts[item.layout]
        start, slots = self.card.value_of(*member), self._slots(member.extension, layout, 0)
        count = item.size // layout.size
        marks = {"is_paged": item.is_paged, "is_secret": item.is_secret}
        self.all[member] = Region(member, item, start, count, layout.size, slots, **marks)

    def _add_instances(self, member: Member, item: Instances) -> None:
        peers = self.card.registry.peers
        class_ = peers[member.extension].member(item.of)
        slots: tuple[TypedSlot, ...] = ()
        for ancestor in peers.lineage(class_):
            layout = self.symbols_of(ancestor.extension).layouts[peers.class_(ancestor).layout]
            slots += self._slots(ancestor.extension, layout, shape_of(peers, ancestor).fields_at)
        shape, start = shape_of(peers, class_), self.card.value_of(*member)
        region = Region(member, item, start, item.count, shape.stride, slots, shape.is_counted)
        self.all[member] = region
        self.tables[member] = self.card.value_of(member.extension, table_of(item.name))

    def _slots(self, declarer: str, layout: Layout, at: int) -> tuple[TypedSlot, ...]:
        return tuple(
            TypedSlot(at + slot.offset, slot.type, declarer, slot.type in self._shared(declarer))
            for slot in layout.slots
        )


TakesBack = Callable[[Member, TypedSlot, Member], bool]  # by region, slot and target


class Loss(NamedTuple):
    region: Member
    target: Member | None

    def __str__(self) -> str:
        return f"the pointer in {self.region} to {self.target}"


class _Outcome(NamedTuple):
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
    """Nothing of the extension that is `leaving` stays, unless a subclass says so."""

    def __init__(self, before: Regions, after: Regions, leaving: str, data: Draft) -> None:
        self._before, self._after, self._leaving, self._data = before, after, leaving, data
        self._groups = sharing_groups(after.card.registry)
        self._functions = {value: member for member, value in before.functions.items()}
        self._tables = {value: member for member, value in before.tables.items()}
        self._may_view = functools.cache(self._is_viewable)  # many slots point into one array

    def revoke(self, takes_back: TakesBack | None = None) -> list[Loss]:
        """Translates each pointer that it can, and gives those whose targets are out of reach."""
        losses: dict[Loss, None] = {}
        staying = (old for old in self._before.of_kind(Kind.PERSISTENT) if self._stays(old.member))
        for region in (self._after.all[old.member] for old in staying):
            owner, group = region.member.extension, self._groups[region.member.extension]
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
                target, moved = outcome
                is_apart = target and is_typed_pointer(slot.type) and target.extension not in group
                if target is None or moved is None or is_apart:
                    losses[Loss(region.member, target)] = None
                    moved = revoked
                elif takes_back and takes_back(region.member, slot, target):
                    moved = revoked
                self._data.write(address, moved)
        return list(losses)

    def _stays(self, member: Member) -> bool:
        """Of a region or a function."""
        return member.extension != self._leaving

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
        new, start = home[0], home[0].start + home[1]
        if is_typed_pointer(slot.type) and not self._may_view(slot, new, start, limit - base):
            return _Outcome(old.member)
        moved = ((start + address - base) % 0x10000, start, start + limit - base)
        return _Outcome(old.member, abi.REFERENCE.pack(*moved, tag))

    def _region_with(self, span: range, tag: int, owner: str) -> Region | None:
        """An empty span between two regions may be of either. It reaches nothing, so any will do,
        and one of the slot's own extension, or one that stays, is the likelier."""
        regions = self._before.of_kind(_KINDS.get(tag, Kind.NONE))
        return max(
            (r for r in regions if r.start <= span.start and span.stop <= r.start + r.size),
            key=lambda r: (r.member.extension == owner, self._stays(r.member), r.start),
            default=None,
        )

    def _new_home(self, old: Region, part: range) -> tuple[Region, int] | None:
        """Of some bytes of a region, with their offset there."""
        return (self._after.all[old.member], part.start) if self._stays(old.member) else None

    def _is_viewable(self, slot: TypedSlot, target: Region, start: int, length: int) -> bool:
        assert isinstance(slot.type, RefType)
        layout = self._after.symbols_of(slot.declarer).layouts[slot.type.layout]
        expected, size = {inner.offset: inner.type for inner in layout.slots}, layout.size
        return all(
            _may_reach(slot, expected[(at - start) % size], to.declarer, to.type, to.is_shared)
            for at, to in target.slots()
            if start <= at < start + length
        )


def _may_reach(slot: TypedSlot, expected: Type, owner: str, type: Type, is_shared: bool) -> bool:
    """The two types have one shape. But a call through a type that is not shared checks no stack,
    and has been bounded by the extension's own functions whose types have the very same names."""
    return (owner, type) == (slot.declarer, expected) or (slot.is_shared and is_shared)
