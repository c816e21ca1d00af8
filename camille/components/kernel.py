"""Calls through the kernel's entry table."""

from avr_backend import registers
from avr_backend.code_n import CodeN
from avr_backend.instructions import Z
from avr_backend.registers import Convention
from avr_backend.values import Byte, Word
from firmware.abi import Entry

_BYTE_ACCESS_CHANGES = registers.SCRATCH | registers.mask((24, Z, Z + 1))
_LOAD = Convention((Z, Z + 1, 25), (24, Z, Z + 1), _BYTE_ACCESS_CHANGES)
_STORE = Convention((Z, Z + 1, 25, 24), (Z, Z + 1), _BYTE_ACCESS_CHANGES)


def entry_symbol(entry: Entry) -> str:
    return f"<kernel {entry.name.lower()}>"


KERNEL_ENTRIES = {entry_symbol(entry): entry.address for entry in Entry}


def call_kernel(code: CodeN, entry: Entry, *arguments: Word, result_size: int = 0) -> Word:
    """By avr-gcc's convention, in which the result is always four bytes from r22."""
    positions: list[int] = []
    top = 26
    for argument in arguments:
        top -= len(argument) + len(argument) % 2
        positions += range(top, top + len(argument))
    results = tuple(range(22, 22 + result_size))
    convention = Convention(tuple(positions), results, registers.CHANGED_BY_KERNEL)
    return code.call(entry_symbol(entry), convention, *arguments)


def load_any(code: CodeN, address: Word, tag: Byte, size: int) -> Word:
    loaded = []
    for _ in range(size):
        byte, low, high = code.call(entry_symbol(Entry.LOAD), _LOAD, address, (tag,))
        loaded.append(byte)
        address = (low, high)
    return tuple(loaded)


def store_any(code: CodeN, address: Word, tag: Byte, value: Word) -> None:
    for byte in value:
        address = code.call(entry_symbol(Entry.STORE), _STORE, address, (tag, byte))
