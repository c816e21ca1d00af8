"""The table in flash that each declaration of instances has, and that its instances point to.

It is one `jmp` for each method. Before that of a pool lie the words that `isa.counting` reads.
"""

from avr_backend.isa.instructions import FORMS
from avr_backend.isa.relocatable import Address, Fixup, FixupForm, Relocatable
from camille.linker.links import Links
from camille.linker.symbols import counts_of, entry_of, slot_of, table_of
from facade.linking.peers import Member

_SLOT_WORDS = 2


def with_tables(routines: Relocatable, links: Links) -> Relocatable:
    code, fixups, symbols = bytearray(routines.code), list(routines.fixups), dict(routines.symbols)
    code += bytes(len(code) % 2)

    def append(words: bytes, last: Address) -> None:
        code.extend(words)
        fixups.append(Fixup(len(code) - 2, FixupForm.WORD, last))

    for instances in links.module.instances:
        shape = links.shape(links.own.member(instances.of))
        if shape.is_counted:
            numbers = (0, *reversed(shape.counted_slots), shape.size, 0)
            words = b"".join(number.to_bytes(2, "little") for number in numbers)
            append(words, links.storage.addresses[counts_of(instances.name)])
        symbols[table_of(instances.name)] = len(code)
        for _, (extension, method) in shape.methods:
            append(FORMS["jmp"].encode([0]), Address(links.symbol(extension, entry_of(method))))
        # An upgrade tells declarations apart by their tables, so no two may have one address.
        code += b"" if shape.methods else bytes(2)
    return Relocatable(bytes(code), tuple(fixups), symbols)


def slot_numbers(links: Links, class_: Member) -> dict[str, int]:
    selectors = enumerate(links.peers.methods(class_))
    return {slot_of(class_.name, selector): _SLOT_WORDS * index for index, selector in selectors}
