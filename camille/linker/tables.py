"""The table in flash that each declaration of instances has, and that its instances point to.

It is one `jmp` for each method. Before that of a pool lie words, from the nearest down: the
address of its counts, the size of an instance, the offset of each field that holds a counted
instance, and a zero.
"""

from avr_backend.isa.relocatable import Address
from avr_backend.machine import Data, Instruction, Item, Mark
from avr_backend.values import AddressByte
from camille.linker.links import Links
from camille.linker.symbols import counts_of, entry_of, slot_of, table_of
from facade.core.model import Instances
from facade.linking.peers import Member

COUNTS_AT, SIZE_AT, COUNTED_FIELDS_AT = -2, -4, -6
_SLOT_WORDS = 2


def table_for(instances: Instances, links: Links) -> list[Item]:
    class_ = links.own.member(instances.of)
    shape = links.shape(class_)
    items: list[Item] = []
    if links.peers.class_(class_).is_counted:
        counts = links.storage.addresses[counts_of(instances.name)]
        for number in (0, *reversed(shape.counted_slots), shape.size):
            items.append(Data(tuple(number.to_bytes(2, "little"))))
        items.append(Data((AddressByte(counts, 0), AddressByte(counts, 1))))
    items.append(Mark(table_of(instances.name)))
    for _, code in shape.methods:
        entry = links.symbol(code.extension, entry_of(code.name))
        items.append(Instruction("jmp", (Address(entry),)))
    # An upgrade tells declarations apart by their tables, so each must have an address of its own.
    return items if shape.methods else [*items, Data((0, 0))]


def slot_numbers(links: Links, class_: Member) -> dict[str, int]:
    selectors = enumerate(links.peers.methods(class_))
    return {slot_of(class_.name, selector): _SLOT_WORDS * index for index, selector in selectors}


def slot_distance(links: Links, class_: Member, selector: str) -> int | Address:
    """Another extension's is left to the linker, so that an upgrade may add methods."""
    symbol = slot_of(class_.name, selector)
    if class_.extension == links.own.name:
        return slot_numbers(links, class_)[symbol]
    return Address(links.symbol(class_.extension, symbol))
