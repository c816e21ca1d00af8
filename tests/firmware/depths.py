"""The worst depth of the stack, read from avr-objdump's listing of the built kernel."""

import functools
import re
import subprocess
from typing import NamedTuple

from firmware import rom

_LINE = re.compile(r"^ +([0-9a-f]+):\t((?:[0-9a-f]{2} )+) *\t(\w+)\t?([^;\n]*)(?:; (0x\w+))?", re.M)
_SKIPS = {"cpse", "sbrc", "sbrs", "sbic", "sbis"}
RETURN_ADDRESS = 2


class Instruction(NamedTuple):
    name: str
    operands: str
    next: int
    target: int | None


@functools.cache
def listing():
    command = ["avr-objdump", "-d", rom.kernel_elf()]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return {
        int(at, 16): Instruction(
            name, operands.strip(), int(at, 16) + len(code.split()), int(to, 16) if to else None
        )
        for at, code, name, operands, to in _LINE.findall(text)
    }


def _frame_change(address):
    """By how much Y has moved down, for the `out SPL, r28` at the address."""
    for before in range(address - 2, address - 14, -2):
        name, operands, *_ = listing()[before]
        if operands.startswith("r28, ") and name in ("sbiw", "adiw", "subi"):
            amount = int(operands[5:], 16)
            if name == "subi":
                return int.from_bytes(bytes([amount]), signed=True)
            return amount if name == "sbiw" else -amount
    raise AssertionError(f"the stack pointer moves in an unknown way at {address:#x}")


@functools.cache
def depth_at(entry):
    """The most that the code pushes below its return address, with all that it calls.

    It is followed until it returns, traps, empties the stack or jumps through Z. Recursion, or a
    loop that pushes, fails the test that asks.
    """
    trap = rom.kernel().symbols["trap"]
    seen, waiting, deepest = {}, [(entry, 0)], 0
    while waiting:
        address, depth = waiting.pop()
        deepest = max(deepest, depth)
        if address in seen:
            assert seen[address] == depth, f"two depths meet at {address:#x}"
            continue
        seen[address] = depth
        name, operands, following, target = listing()[address]
        assert name != "icall", f"an indirect call at {address:#x}"
        if name in ("call", "rcall"):
            if target == following:  # avr-gcc's way to make room for two bytes
                waiting.append((following, depth + 2))
            elif target == trap:
                deepest = max(deepest, depth + RETURN_ADDRESS)
            else:
                deepest = max(deepest, depth + RETURN_ADDRESS + depth_at(target))
                waiting.append((following, depth))
        elif name in ("jmp", "rjmp"):
            waiting += [] if target == trap else [(target, depth)]
        elif name.startswith("br"):
            waiting += [(target, depth), (following, depth)]
        elif name in _SKIPS:
            waiting += [(listing()[following].next, depth), (following, depth)]
        elif name in ("ret", "reti", "ijmp"):
            assert depth == 0, f"{depth} bytes are left on the stack at {address:#x}"
        elif name == "out" and operands.startswith("0x3d"):
            if operands.endswith("r28"):
                waiting.append((following, depth + _frame_change(address)))
        else:
            waiting.append((following, depth + (name == "push") - (name == "pop")))
    return deepest


def depth_of(symbol):
    return depth_at(rom.kernel().symbols[symbol])
