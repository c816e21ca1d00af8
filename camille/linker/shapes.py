"""How an instance lies in memory: its parents' fields first, which only linking can tell."""

from typing import NamedTuple

from facade.core.types import Kind
from facade.linking.peers import Member, Peers

COUNT_SIZE = 2  # a counted instance starts with the number of persistent slots that hold it


class Shape(NamedTuple):
    size: int
    fields_at: int  # where those of the class itself start
    kinds: Kind
    is_counted: bool
    counted_slots: tuple[int, ...]  # the offsets of the fields that hold counted instances
    methods: tuple[tuple[str, Member], ...]  # each selector and its code, as the table lists them

    @property
    def stride(self) -> int:
        """No two instances have one address."""
        return max(self.size, 1)


def shape_of(peers: Peers, class_: Member) -> Shape:
    own = peers.class_(class_)
    size, counted = COUNT_SIZE * own.is_counted, []
    for ancestor in reversed(peers.lineage(class_)):
        symbols, declared = peers[ancestor.extension].symbols, peers.class_(ancestor)
        slots = symbols.layouts[declared.layout].slots
        counted += [size + slot.offset for slot in slots if symbols.is_counted(slot.type)]
        size += declared.size
    methods = tuple(peers.methods(class_).items())
    return Shape(size, size - own.size, own.kinds, own.is_counted, tuple(counted), methods)
