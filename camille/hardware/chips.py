"""What goes into a real chip: a card's memories with secrets of their own, and the fuses."""

from dataclasses import dataclass, field

from camille.card.card import Card
from camille.card.migration import Settled
from camille.loader.directory import Directory
from camille.planner.spaces import spare_rom
from emulator import ChipImage
from facade.core.errors import require
from firmware import abi, rom
from firmware.abi import PAGE_SIZE
from firmware.rom.memories import root_for_another_chip

# By the crystal's MHz. Each has the longest start-up time of its clock source.
_LOW_FUSES = {
    None: rom.FUSES[0],
    8: 0xFF,  # the low-power oscillator, for 8 to 16 MHz
    16: 0x7F,  # the same with CKDIV8, which has the kernel divide by two
}
_NO_READ_OUT = 0xFC  # lock mode 3


@dataclass(frozen=True)
class ProvisionedChip:
    image: ChipImage
    directory: Directory
    key: bytes = field(repr=False)


def fuses_for(crystal: int | None) -> bytes:
    """The low, high and extended fuses, and then the lock byte."""
    require(crystal in _LOW_FUSES, None, f"a crystal has 8 or 16 MHz, not {crystal}")
    return bytes([_LOW_FUSES[crystal], *rom.FUSES[1:], rom.LOCK & _NO_READ_OUT])


def provision(card: Card, crystal: int | None = None) -> ProvisionedChip:
    """It has the card's extensions and data, but a key, a seed and a mark of roots of its own.

    So whoever breaks into it learns no other chip's secrets. What nobody owns is left erased.
    """
    fuses, original = fuses_for(crystal), Settled(card.chip.image())
    directory, identity = original.directory, original.identity.with_fresh_secrets()
    flash, layout = bytearray(original.image.flash), directory.layout
    identity.write(flash)
    unused = [*layout.unused_pages(), *layout.retired - layout.code_pages, *_unused_rom(directory)]
    pages = dict.fromkeys(unused, b"\xff" * PAGE_SIZE)
    root = original.page(layout.root_page)
    pages[layout.root_page] = root_for_another_chip(root, original.identity, identity)
    for page, contents in pages.items():
        flash[page * PAGE_SIZE : (page + 1) * PAGE_SIZE] = contents
    eeprom = _owned_cells(original.image.eeprom, directory)
    return ProvisionedChip(
        ChipImage(bytes(flash), eeprom, fuses[:3], fuses[3]), directory, identity.key
    )


def _unused_rom(directory: Directory) -> set[int]:
    """The pages where an extension may have lain, which no card can wipe."""
    return set(spare_rom(directory)).difference(*directory.layout.code.values())


def _owned_cells(eeprom: bytes, directory: Directory) -> bytes:
    """A power cut may have left others: of a change that was not made, or not yet wiped."""
    owned = set(range(abi.STICKY_START)).union(*(i.sticky_cells for i in directory.extensions))
    return bytes(byte if address in owned else 0xFF for address, byte in enumerate(eeprom))
