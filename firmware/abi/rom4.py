"""Where ROM 4, that of release 0.1.0, differs. Real chips and full ROMs keep it."""

import struct

from firmware import abi

VERSION = 4
KERNEL_START = 0xC200
_SLOTS = 4  # of a sticky cell

IDENTITY = struct.Struct("<16s16s8sBH")  # key, seed, mark, time limit, size of the policy
# What a later ROM's answer to STATUS has after the layout, as it would give that for this one.
REST_OF_STATUS = struct.pack(f"<H{2 + abi.PAGE_SET_SIZE + 4}xH", KERNEL_START, abi.SMALL_RAM.end)


def new_cell(value: bytes) -> bytes:
    """Each slot is a turn number and the value."""
    return b"".join(bytes([turn]) + value for turn in range(_SLOTS))


def value_in(cell: bytes) -> bytes:
    """The present slot's turn follows its predecessor's, and is not followed by its successor's."""
    size = len(cell) // _SLOTS
    turns = cell[::size]
    follows = [turns[slot] == (turns[slot - 1] + 1) % 256 for slot in range(len(turns))]
    slots = (*range(1, len(turns)), 0)  # in the order in which its kernel looks
    present = next((s for s in slots if follows[s] and not follows[(s + 1) % len(turns)]), 1)
    return cell[present * size + 1 :][: size - 1]
