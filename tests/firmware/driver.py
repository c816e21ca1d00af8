"""Calls the kernel's entries with chosen registers, from code that no compiler has a part in."""

import functools
import struct

from camille.generator.extension import bind_module
from camille.loader.errors import CallTrappedError
from facade import text
from firmware import abi
from tests.emulator.programs import BOOT_START, assemble
from tests.firmware.cards import card_with, channel_to

REGISTERS = (*range(18, 28), 30, 31)
MOST_STEPS = 16
CODE_PAGES = 2

_STEP = struct.Struct(f"<H{len(REGISTERS)}s")
_LOADS = " | ".join(f"ldd r{n}, Y + {2 + i}" for i, n in enumerate(REGISTERS))
_STORES = " | ".join(f"std Y + {2 + i}, r{n}" for i, n in enumerate(REGISTERS))
# It takes r17 steps from r9:r8. Each is an entry, and the registers that go to it and come back.
_SOURCE = f"""
    movw r28, r8 | rjmp 2f
    1: rcall 3f | {_STORES} | adiw r28, {_STEP.size}
    2: subi r17, 1 | brcc 1b | ret
    3: ld r0, Y | push r0 | ldd r0, Y + 1 | push r0 | {_LOADS} | ret
"""


@functools.cache
def _card():
    source = f"""
        module "driver"
        constant @code 256 = "{assemble(_SOURCE)[BOOT_START:][:256].hex()}"
        export @code_is_used() -> ref
            return @code
        end
    """
    card = card_with()
    installed = card.load(bind_module(text.parse(source, "driver.facade")))
    assert len(installed.pages) == CODE_PAGES
    return card


def driver_card():
    return _card().copy()


def step(entry, **registers):
    """A number too large for its register, as in `r24=0x1234`, goes on into the next."""
    values = {n: 0xA0 + n for n in REGISTERS}
    for name, value in registers.items():
        number = int(name[1:])
        values[number] = value % 256
        if number == 30 or value > 255:
            values[number + 1] = value // 256
    return entry, values


def take(first, count):
    return step(abi.Entry.TAKE, r24=first, r22=count)


def release(first, count):
    return step(abi.Entry.RELEASE, r24=first, r22=count)


def taken(first, count):
    return step(abi.Entry.TAKEN, r24=first, r22=count)


def store(address, byte):
    return step(abi.Entry.STORE, r30=address, r25=abi.Tag.PERSISTENT, r24=byte)


def fill(address, count, byte):
    entry, registers = step(abi.Entry.FILL, r24=address, r20=abi.Tag.PERSISTENT, r18=byte)
    return entry, registers | {22: count % 256, 23: count // 256}


def read(address, size):
    return step(abi.Entry[f"READ_{size}"], r24=address)


FREE_PAGES = step(abi.Entry.FREE_PAGES)
FAIL = step(abi.Entry.TRAP, r24=abi.Trap.ASSERTION)


def run(card, *steps):
    """One command. Gives the registers after each step, or the trap."""
    directory, channel = _directory(), channel_to(card)
    steps_at = directory.apdu_data + 1 + abi.CALL.size
    registers = struct.pack("<H7xB8x", steps_at, len(steps))
    body = abi.CALL.pack(0, directory.extensions[0].addresses.start // 2, 0, registers)
    for entry, values in steps:
        body += _STEP.pack(entry.address // 2, bytes(values.values()))
    try:
        answer = channel.request(abi.Request.CALL, body)[abi.CALL.size :]
    except CallTrappedError:
        return abi.Trap(channel.request(abi.Request.LAST_TRAP)[0])
    return [dict(zip(REGISTERS, after, strict=True)) for _, after in _STEP.iter_unpack(answer)]


@functools.cache
def _directory():
    return driver_card().directory()


def results(card, *steps):
    """Of the services, which give theirs from r22."""
    return [registers[22] for registers in run(card, *steps)]
