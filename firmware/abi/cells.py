"""A sticky variable's cell in the EEPROM. kernel/sticky.c says how it changes."""

import functools
import operator
from collections.abc import Iterator

from firmware.abi import SLOT_IN_USE, STICKY_SLOTS


def cell_size(width: int) -> int:
    return (1 + STICKY_SLOTS) * (1 + width)


def new_cell(value: bytes) -> bytes:
    width, parity = len(value), functools.reduce(operator.xor, value)
    first_quarter = bytes([width | (~width & 0x0F) << 4]) + bytes(width)
    tag = SLOT_IN_USE | ~(parity ^ parity >> 1) & 0xFF
    return (first_quarter + bytes([tag]) + value).ljust(cell_size(width), b"\0")


def values_in(cells: bytes) -> Iterator[bytes]:
    """Of cells in a row, as `new_cell` makes them."""
    while cells:
        width = cells[0] & 0x0F
        yield cells[2 + width :][:width]
        cells = cells[cell_size(width) :]
