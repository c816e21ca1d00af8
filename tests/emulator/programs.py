"""Small programs, assembled by avr-gcc and put on a chip."""

import functools
import tempfile
from pathlib import Path

from emulator import Chip, ChipImage
from firmware.rom.toolchain import Firmware, avr_gcc

BOOT_START = 0xE000
FUSES = b"\xe2\xd8\xff"  # an 8 KB boot section, which reset enters

# `start` is the boot section. `.section .low` lies at 0x1000, and `.section .rom` at 0x9000.
_PRELUDE = r"""
#include <avr/io.h>
#define IO(name) _SFR_IO_ADDR(name)
        .macro  put address, value
        ldi     r16, \value
        sts     \address, r16
        .endm
        .macro  point low, address
        ldi     \low, lo8(\address)
        ldi     \low + 1, hi8(\address)
        .endm
        .macro  stack address
        ldi     r16, hi8(\address)
        out     IO(SPH), r16
        ldi     r16, lo8(\address)
        out     IO(SPL), r16
        .endm
        .macro  delay cycles
        point   24, \cycles / 4
9:      sbiw    r24, 1
        brne    9b
        .endm
        .macro  do_spm command
        ldi     r16, \command
        out     IO(SPMCSR), r16
        spm
        .endm
        .macro  wait_spm
9:      in      r16, IO(SPMCSR)
        sbrc    r16, SPMEN
        rjmp    9b
        .endm
        .macro  write_eeprom address, value
        put     EEARH, hi8(\address)
        put     EEARL, lo8(\address)
        put     EEDR, \value
        sbi     IO(EECR), EEMPE
        sbi     IO(EECR), EEPE
        .endm
        .macro  wait_eeprom
9:      sbic    IO(EECR), EEPE
        rjmp    9b
        .endm
        .macro  start_uart divisor=3
        put     UCSR0A, _BV(U2X0)
        put     UBRR0L, \divisor
        put     UCSR0B, _BV(RXEN0)|_BV(TXEN0)
        .endm
#define FILL 0x01
#define ERASE 0x03
#define WRITE 0x05
#define READ_AGAIN 0x11
        .text
start:
"""


@functools.cache
def assemble(source):
    """In the source, a bar between spaces ends a line."""
    with tempfile.TemporaryDirectory() as folder:
        path, elf = Path(folder, "program.S"), Path(folder, "program.elf")
        lines = source.replace(" | ", "\n")
        path.write_text(f"{_PRELUDE}{lines}\n.text\nbreak\n")
        sections = {".text": BOOT_START, ".low": 0x1000, ".rom": 0x9000}
        placed = [f"-Wl,--section-start={name}={at:#x}" for name, at in sections.items()]
        avr_gcc(["-nostdlib", *placed, path, "-o", elf])
        return Firmware.read(elf).flash


def powered(source, seed=0, **image):
    flash = assemble(source)
    chip = Chip(ChipImage(flash, **{"fuses": FUSES} | image), seed)
    chip.power_on()
    return chip


def finished(source, **image):
    chip = powered(source, **image)
    assert chip.run(2_000_000)
    return chip


def register(chip, number):
    return chip.peek(number, 1)[0]
