"""Loads and stores: inline in RAM and in constant flash, else by the kernel."""

from avr_backend import registers
from avr_backend.isa.instructions import Z
from avr_backend.isa.relocatable import Address, kernel_symbol
from avr_backend.registers import Convention
from avr_backend.routine import Access
from avr_backend.select.arithmetic import add_constant, subtract
from avr_backend.select.builder import Builder
from avr_backend.select.shifts import shift_right
from avr_backend.values import FRAME, FRAME_POINTER, Byte, Reg, Word, address_of, fresh, word

_BYTE_ACCESS_CHANGES = registers.SCRATCH | registers.mask((24, Z, Z + 1))
_LOAD = Convention((Z, Z + 1, 25), (24, Z, Z + 1), _BYTE_ACCESS_CHANGES)
_STORE = Convention((Z, Z + 1, 25, 24), (Z, Z + 1), _BYTE_ACCESS_CHANGES)


def frame_address(code: Builder, offset: int) -> Word:
    return add_constant(code, FRAME_POINTER, Address(FRAME, offset))


def frame_tag(code: Builder, top: int, shift: int) -> Word:
    if code.known.frame_tag is None:
        depth = subtract(code, word(top), FRAME_POINTER)
        code.known.frame_tag = shift_right(code, depth, shift, signed=False)[:1]
    return code.known.frame_tag


def _base(code: Builder, address: Word | Address, mnemonic: str) -> Word | Address:
    if isinstance(address, Address):
        return address
    if (known := address_of(address)) and mnemonic != "lpm":
        return known
    return address if all(isinstance(byte, Reg) for byte in address) else code.copy(address)


def load(code: Builder, address: Word | Address, displacement: int, size: int, flash: bool) -> Word:
    mnemonic = "lpm" if flash else "ld"
    if not isinstance(address, Address) and address_of(address):
        address, displacement = add_constant(code, address, displacement), 0
    base, result = _base(code, address, mnemonic), fresh(size)
    for index, byte in enumerate(result):
        code.emit(Access(byte, base, displacement + index, mnemonic))
    return result


def store(code: Builder, address: Word | Address, displacement: int, value: Word) -> None:
    base = _base(code, address, "st")
    for index, byte in enumerate(value):
        code.emit(Access(byte, base, displacement + index, "st"))


def load_any(code: Builder, address: Word, tag: Byte, size: int) -> Word:
    loaded = []
    for _ in range(size):
        byte, low, high = code.call(kernel_symbol("load"), _LOAD, address, (tag,))
        loaded.append(byte)
        address = (low, high)
    return tuple(loaded)


def load_persistent(code: Builder, address: Word, tag: Byte, size: int) -> Word:
    loaded: Word = ()
    while len(loaded) < size:
        width = next(width for width in (4, 2, 1) if len(loaded) + width <= size)
        results = tuple(range(22, 26)) if width == 4 else (24, 25)[:width]
        changes = registers.SCRATCH | registers.mask((*results, Z, Z + 1))
        start = add_constant(code, address, len(loaded))
        read = kernel_symbol(f"read_{width}")
        loaded += code.call(read, Convention((24, 25), results, changes), start)
    return loaded


def store_any(code: Builder, address: Word, tag: Byte, value: Word) -> None:
    for byte in value:
        address = code.call(kernel_symbol("store"), _STORE, address, (tag, byte))
