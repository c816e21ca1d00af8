"""Hex as people write it, and scripts of APDUs."""

import enum
import re
from pathlib import Path

from camille.card.card import MAX_APDU
from camille.program import FileName
from facade.errors import RefusedError, Source, require

MAX_SCRIPT_SIZE = 4 << 20

_SEPARATORS = re.compile(r"[\s:,]+")
_COMMENT = re.compile(r"#|//")


class Reset(enum.Enum):
    RESET = "reset"


RESET = Reset.RESET
Step = bytes | Reset


def parse_hex(text: str, source: Source | None = None) -> bytes:
    """Groups of whole bytes in either case, between spaces, colons or commas. Each may have 0x."""
    data = bytearray()
    for group in filter(None, _SEPARATORS.split(text)):
        digits = re.fullmatch(r"(?:0[xX])?([0-9a-fA-F]+)", group)
        shown = repr(group if len(group) <= 40 else group[:40] + "...")
        if digits is None:
            raise RefusedError(f"{shown} is not hex", source)
        require(len(digits[1]) % 2 == 0, source, f"{shown} has an odd number of hex digits")
        data += bytes.fromhex(digits[1])
    return bytes(data)


def parse_step(text: str, source: Source | None = None) -> Step:
    """An APDU in hex, or the word `reset`."""
    if text.strip().lower() == RESET.value:
        return RESET
    apdu = parse_hex(text, source)
    require(len(apdu) <= MAX_APDU, source, f"an APDU has at most {MAX_APDU} bytes")
    return apdu


def read_script(path: FileName) -> list[Step]:
    """One step a line. A comment runs from # or // to the end of its line."""
    with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_SCRIPT_SIZE + 1)
    too_large = f"{path} is larger than the limit of {MAX_SCRIPT_SIZE} characters"
    require(len(text) <= MAX_SCRIPT_SIZE, None, too_large)
    require("\0" not in text, Source(str(path), 1), "not UTF-8 text: the file has zero bytes")
    lines = (_COMMENT.split(line)[0] for line in text.split("\n"))
    return [
        parse_step(line, Source(str(path), number))
        for number, line in enumerate(lines, 1)
        if line.strip()
    ]
