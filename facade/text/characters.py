"""What an editor or a web page leaves in a text, and its writer cannot see."""

import re
import unicodedata

_CTRL_Z = "\x1a"
NOT_UTF_8 = "the file has zero bytes, as UTF-16 does: save it as UTF-8"


def lines_of(text: str) -> list[str]:
    """Without a byte-order mark, or the Ctrl-Z with which DOS ends a file."""
    text = text.removeprefix("\N{BYTE ORDER MARK}")
    end = len(text.rstrip(f"{_CTRL_Z} \t\r\n"))
    return re.split(r"\r\n?|\n", text[:end] + text[end:].replace(_CTRL_Z, ""))


def stray(character: str) -> str:
    """The cause for refusing a character that has no place in the syntax."""
    if character == "\N{REPLACEMENT CHARACTER}":
        return "stray byte that is not UTF-8, such as a no-break space in Latin-1"
    if character.isascii() and character.isprintable():
        return f"stray '{character}'"
    return f"stray {unicodedata.name(character, 'character').lower()} (U+{ord(character):04X})"
