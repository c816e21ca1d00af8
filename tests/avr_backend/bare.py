"""Runs machine code on the emulator with no kernel, and so with no interrupt."""

from avr_backend.emit.assembler import Assembly
from avr_backend.isa.instructions import FORMS, SPH, SPL, SREG
from emulator import Chip, ChipImage
from emulator.image import FLASH_SIZE
from firmware import abi, rom

START = 0x400  # of the code under test
_GPIOR0 = 0x1E
_BREAK = (0x9598).to_bytes(2, "little")


def encode(*instructions):
    return b"".join(FORMS[name].encode(operands) for name, *operands in instructions)


def assemble(items):
    return b"".join(line.encode() for line in Assembly(items).lines(START, {}))


def run(code, registers=None, flags=0, entry=START):
    """Calls the code, and gives the chip once it has returned or trapped. Other registers are 0."""
    values = dict.fromkeys(range(32), 0) | (registers or {})
    high, low = divmod(abi.SMALL_RAM.end - 1, 256)
    start = [("ldi", 16, high), ("out", SPH, 16), ("ldi", 16, low), ("out", SPL, 16)]
    start += [("ldi", 16, flags), ("out", SREG, 16)]
    for number in range(32):
        if number != 16:
            start += [("ldi", 16, values[number]), ("mov", number, 16)]
    start += [("ldi", 16, 1), ("out", _GPIOR0, 16), ("ldi", 16, values[16]), ("call", entry // 2)]
    start += [("push", 0), ("in", 0, SREG), ("pop", 0)]  # simavr updates that byte when it is read
    flash = bytearray((encode(*start) + _BREAK).ljust(START, b"\xff") + code)
    flash += b"\xff" * (FLASH_SIZE - len(flash))
    flash[abi.ENTRY_TABLE :] = rom.kernel().flash[abi.ENTRY_TABLE :]  # for its interpreter
    flash[abi.Entry.TRAP.address : abi.Entry.TRAP.address + 2] = _BREAK
    chip = Chip(ChipImage(bytes(flash)))
    chip.power_on()
    assert chip.run(10_000_000), "it does not return"
    return chip


def registers_of(chip):
    return chip.peek(0, 32)


def flags_of(chip):
    return chip.peek(0x20 + SREG, 1)[0]
