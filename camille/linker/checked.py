"""The gate between the code generator and a card: nothing is linked unless it has passed."""

from dataclasses import dataclass

from avr_backend.checker.terms import StackUse
from avr_backend.isa.relocatable import Relocatable
from camille.linker.links import Links
from camille.linker.stack import Stack
from camille.linker.tables import with_tables
from facade.core.errors import require
from firmware import abi


@dataclass(frozen=True)
class Generated:
    """All that trusted code reads of what the generator gives. None of it is believed."""

    code: Relocatable
    stack_uses: dict[str, StackUse]  # UNTIL THE CHECKER LANDS: its claims take this place


class Checked:
    """Code that is safe wherever it is placed, with its tables of methods."""

    def __init__(self, links: Links, generated: Generated) -> None:
        self.links, storage = links, links.storage
        end = len(generated.code.code) - 2
        cause = f"the code for {links.module.name} has a relocation outside itself"
        require(all(0 <= fixup.offset <= end for fixup in generated.code.fixups), None, cause)
        self.code = with_tables(generated.code, links)
        size = storage.code_at + len(self.code.code) + storage.initial_size
        cause = f"{links.module.name} needs {size} bytes of code, and a card has"
        require(size <= abi.ROM_START, None, f"{cause} {abi.ROM_START} free at most")
        # UNTIL THE CHECKER LANDS: check(generated.code, generated.claims, grants_of(links)).stack
        self.stack = Stack(generated.stack_uses)
