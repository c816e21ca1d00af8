"""Where an extension's objects lie, within sections that the linker places."""

from collections.abc import Mapping
from dataclasses import dataclass

from avr_backend.values import FRAME, Address
from facade.errors import require
from facade.model import Function, Module, Object
from facade.types import Kind
from firmware import abi

STATICS = "<statics>"
CONSTANTS = "<constants>"  # starts a page
PERSISTENT = "<persistent>"
STICKY = "<sticky>"

TAGS = {
    Kind.CONSTANT: abi.Tag.CONSTANT,
    Kind.PERSISTENT: abi.Tag.PERSISTENT,
    Kind.RAM: abi.Tag.STATIC,
}
_SECTIONS = {Kind.RAM: STATICS, Kind.CONSTANT: CONSTANTS, Kind.PERSISTENT: PERSISTENT}
_LIMITS = {
    STATICS: (abi.MAX_STATICS, "static RAM"),
    CONSTANTS: (abi.ROM_START - abi.PAGE_SIZE, "constants"),
    PERSISTENT: (abi.ROM_START - abi.PAGE_SIZE, "persistent data"),
    STICKY: (abi.EEPROM_SIZE - abi.STICKY_START, "EEPROM for sticky variables"),
}


def cell_size(width: int) -> int:
    return abi.STICKY_SLOTS * (1 + width)


@dataclass(frozen=True)
class Storage:
    module: Module
    addresses: dict[str, Address]
    sizes: dict[str, int]

    @classmethod
    def of(cls, module: Module) -> "Storage":
        addresses, sizes = {}, dict.fromkeys(_LIMITS, 0)
        placed = [
            (item.name, _SECTIONS[item.kind], item.size)
            for item in sorted(module.objects, key=_order)
        ]
        for sticky in module.stickies:
            placed.append((sticky.name, STICKY, len(sticky.values) * cell_size(sticky.type.size)))
        for name, section, size in placed:
            addresses[name] = Address(section, sizes[section])
            sizes[section] += size
        for section, (limit, what) in _LIMITS.items():
            cause = f"{module.name} needs {sizes[section]} bytes of {what},"
            cause += f" and a card has {limit} free at most"
            require(sizes[section] <= limit, None, cause)
        return cls(module, addresses, sizes)

    def contents(self, section: str, symbols: Mapping[str, int]) -> bytes:
        """A section's first bytes, given the address of each section and function."""
        data = bytearray(self.sizes[section])
        for item in self.module.objects:
            if self.addresses[item.name].symbol == section:
                start = self.addresses[item.name].offset
                data[start : start + len(item.data)] = item.data
                for slot, value in self._links(item, symbols):
                    data[start + slot : start + slot + len(value)] = value
        return bytes(data)

    def initialised_statics(self) -> int:
        """How many bytes of the statics start as something other than zeros."""
        return max(
            (
                self.addresses[item.name].offset + (item.size if item.links else len(item.data))
                for item in self.module.objects
                if item.kind is Kind.RAM and (item.links or item.data)
            ),
            default=0,
        )

    def sticky_cells(self) -> bytes:
        return b"".join(
            abi.sticky_cell(value.to_bytes(item.type.size, "little", signed=item.type.signed))
            for item in self.module.stickies
            for value in item.values
        )

    def _links(self, item: Object, symbols: Mapping[str, int]) -> list[tuple[int, bytes]]:
        links = []
        for link in item.links:
            if address := self.addresses.get(link.symbol):
                base = symbols[address.symbol] + address.offset + link.start
                kind = next(kind for kind, name in _SECTIONS.items() if name == address.symbol)
                value = abi.REFERENCE.pack(
                    (base + link.offset) % 0x10000, base, base + link.length, TAGS[kind]
                )
            else:
                value = (symbols[link.symbol] // 2).to_bytes(2, "little")
            links.append((link.slot, value))
        return links


def _order(item: Object) -> tuple[bool, int]:
    """Statics with a first value come first, so that the rest need no image. So do tables of
    whole pages, which then start a page and are indexed without a carry."""
    if item.kind is Kind.RAM:
        return not (item.data or item.links), 0
    return item.size % abi.PAGE_SIZE != 0, 0 if item.kind is Kind.CONSTANT else item.size


def frame_addresses(function: Function) -> dict[str, Address]:
    """The small ones first, so that most are within a displacement of the frame pointer."""
    addresses, size = {}, 0
    for item in sorted(function.objects, key=lambda item: item.size):
        addresses[item.name] = Address(FRAME, size)
        size += item.size
    return addresses


def frame_size(function: Function) -> int:
    """With a return address between them, frames that hold objects lie four bytes apart or more."""
    return max(2, sum(item.size for item in function.objects)) if function.objects else 0
