"""What a script is made of, and hex as people write it."""

import enum
import re
from dataclasses import dataclass

from camille.card.card import MAX_APDU
from camille.card.masking import HEADER_SIZE, MASK, takes_secret
from facade.core.errors import RefusedError, Source, require

MAX_SCRIPT_SIZE = 4 << 20
MASKED = f"this APDU's secret is masked: put Lc and the data in place of {MASK}, or leave it out"

_SEPARATORS = re.compile(r"[\s:,]+")
_LONGEST_QUOTE = 40


class Reset(enum.Enum):
    RESET = "reset"


RESET = Reset.RESET
Step = bytes | Reset


@dataclass(frozen=True)
class Echo:
    """Text for whoever runs the script."""

    text: str


def quoted(word: str, before: bytes | None = None) -> str:
    """For a message. `before` is the APDU so far, if the word is of one. No PIN is quoted."""
    most = _LONGEST_QUOTE
    if before is not None and len(before) < HEADER_SIZE:
        most = 2 * (HEADER_SIZE - len(before))  # the rest may run on into a PIN
    elif before is not None and takes_secret(before):
        return "a word of the secret"
    return repr(word if len(word) <= most else word[:most] + "...")


def parse_hex(text: str, source: Source | None = None, before: bytes | None = None) -> bytes:
    """Groups of whole bytes in either case, between spaces, colons or commas. Each may have 0x."""
    data = bytearray()
    for group in filter(None, _SEPARATORS.split(text)):
        digits = re.fullmatch(r"(?:0[xX])?([0-9a-fA-F]+)", group)
        if digits is None or len(digits[1]) % 2:
            word = quoted(group, None if before is None else before + data)
            fault = "has an odd number of hex digits" if digits else "is not hex"
            raise RefusedError(f"{word} {fault}", source)
        data += bytes.fromhex(digits[1])
    return bytes(data)


def parse_apdu(text: str, source: Source | None = None, before: bytes = b"") -> bytes:
    """With the bytes that came `before` it."""
    require(MASK not in text, source, MASKED)
    return within_limit(before + parse_hex(text, source, before), source)


def parse_step(text: str) -> Step:
    """An APDU in hex, or the word `reset`."""
    return RESET if text.strip().lower() == RESET.value else parse_apdu(text)


def within_limit(apdu: bytes, source: Source | None) -> bytes:
    require(len(apdu) <= MAX_APDU, source, f"an APDU has at most {MAX_APDU} bytes")
    return apdu
