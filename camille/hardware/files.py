"""A card as the files that a programmer takes. They hold a key, and so are private."""

import io
from pathlib import Path

from intelhex import IntelHex

from camille import saving
from camille.card.card import Card
from camille.card.keys import save_chip_key
from camille.hardware.chips import provision
from camille.hardware.elf import elf_of
from facade.core.errors import require


def export(card: Card, file: str | Path, crystal: int | None = None) -> list[Path]:
    """Writes a .elf file, or a .hex file with the EEPROM in a .eep beside it.

    Gives their paths, and last that of the chip's own key.
    """
    path = Path(file)
    suffix = path.suffix.lower()
    require(suffix in (".hex", ".elf"), None, f"{path}: a card is exported as .hex or .elf")
    chip = provision(card, crystal)
    if suffix == ".elf":
        files = {path: elf_of(chip)}
    else:
        flash, eeprom = intel_hex(chip.image.flash), intel_hex(chip.image.eeprom)
        files = {path: flash, path.with_suffix(".eep"): eeprom}
    for target in files:
        saving.require_replaceable(target)
    # No draft is made, since it would hold the key. Each file is there only with all that it
    # needs: a .hex with its own .eep, and any of them with its key.
    with saving.blaming(path), saving.locked(path.parent):
        for target in files:
            target.unlink(missing_ok=True)
        key_file = save_chip_key(path.with_suffix(""), chip.key)
        for target in reversed(files):
            saving.create(target, files[target], saving.PRIVATE)
    return [*files, key_file]


def intel_hex(memory: bytes) -> bytes:
    """Erased bytes are in it too, so that all of the memory is written and verified."""
    records, text = IntelHex(), io.StringIO()
    records.frombytes(memory)
    records.write_hex_file(text)
    return text.getvalue().encode()
