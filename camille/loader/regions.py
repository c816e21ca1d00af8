"""The constants, persistent objects and persistent instances of a card, and the slots in them."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from camille.linker.shapes import shape_of
from camille.linker.symbols import entry_of, table_of
from camille.loader.directory import Directory
from facade.core.model import Instances, Object
from facade.core.scope import Symbols
from facade.core.types import Kind, Layout, Type
from facade.linking.interface import shared_types
from facade.linking.peers import Member


@dataclass(frozen=True)
class TypedSlot:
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

    @property
    def size(self) -> int:
        return self.count * self.stride

    @property
    def kind(self) -> Kind:
        return self.declared.kind

    @property
    def is_paged(self) -> bool:
        return isinstance(self.declared, Object) and self.declared.is_paged

    @property
    def is_secret(self) -> bool:
        return isinstance(self.declared, Object) and self.declared.is_secret

    def slots(self) -> Iterator[tuple[int, TypedSlot]]:
        """Each with its address."""
        for slot in self.record_slots:
            for index in range(self.count):
                yield self.start + index * self.stride + slot.offset, slot


class Regions:
    def __init__(self, card: Directory) -> None:
        self.card = card
        self._shared = functools.cache(lambda name: shared_types(card.registry.peers[name].module))
        self.all: dict[Member, Region] = {}
        self.tables: dict[Member, int] = {}  # of the declarations of persistent instances
        self.functions: dict[Member, int] = {}  # what a pointer to each holds
        for name, record in card.registry.items():
            module = record.declarations.module
            for item in module.objects:
                self._add_object(Member(name, item.name), item)
            for instances in module.instances:
                if instances.kind is Kind.PERSISTENT:
                    self._add_instances(Member(name, instances.name), instances)
            for function in module.functions:
                member = Member(name, function.name)
                symbol = entry_of(function.name) if self.has_entry(member) else function.name
                self.functions[member] = card.value_of(name, symbol)

    def of_kind(self, kind: Kind) -> list[Region]:
        return [region for region in self.all.values() if region.kind is kind]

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
        self.all[member] = Region(member, item, start, count, layout.size, slots)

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
