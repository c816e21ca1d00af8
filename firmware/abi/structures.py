"""Reads the layouts of the kernel's structures from kernel/structures.h, which alone has them."""

import re
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

KERNEL_FOLDER = Path(__file__).parent.parent / "kernel"

_INTEGERS = {"bool": "?", "uint8_t": "B", "uint16_t": "H", "uint32_t": "I"}
_PAIRS = ("extent", "cells")  # one of these counts as its two integers


class Structure(struct.Struct):
    """An array or a structure within it is bytes. The first byte of a message is left out."""

    def __init__(self, members: Mapping[str, str]) -> None:
        """`members` has the format of each, by the name that `offsetof` takes."""
        self.members = members
        own = {m: code for m, code in members.items() if m not in ("request", "outcome")}
        self.names = [name.replace(".", "_") for name, code in own.items() if code]
        super().__init__("<" + "".join(own.values()))

    def read(self, data: bytes, offset: int = 0) -> dict[str, Any]:
        return dict(zip(self.names, self.unpack_from(data, offset), strict=True))

    def write(self, **values: object) -> bytes:
        return self.pack(*(values[name] for name in self.names))


def read_structures(constants: Mapping[str, Any]) -> dict[str, Structure]:
    text = re.sub(r"/\*.*?\*/", "", (KERNEL_FOLDER / "structures.h").read_text(), flags=re.S)
    found: dict[str, Structure] = {}
    for name, body in re.findall(r"struct (\w+) {(.*?)};", text, re.S):
        members = {}
        for type, declarators in re.findall(r"(?:struct )?(\w+) (.*);", body):
            size = found[type].size if type in found else struct.calcsize("<" + _INTEGERS[type])
            for member, bracket, length in re.findall(r"(\w+)(\[(\w*)\])?", declarators):
                if bracket:
                    members[member] = length and f"{size * int(constants.get(length, length))}s"
                elif type in _PAIRS:
                    members |= {f"{member}.{m}": code for m, code in found[type].members.items()}
                else:
                    members[member] = _INTEGERS.get(type, f"{size}s")
        found[name] = Structure(members)
    return found
