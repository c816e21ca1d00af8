"""Constants and string literals (C11 6.4.4 and 6.4.5)."""

import re

from facade.core.types import Int
from facade.tools.c import ctypes
from facade.tools.c.ctypes import Integer
from facade.tools.c.source import NO_FLOATS, Node, refuse

_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]{0,40})([ul]*)")
_PIECE = re.compile(r""" ?(["'])((?:[^\\]|\\.)*?)\1""")
_PART = re.compile(
    r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))|([^\\]+)"
)
_WIDE_CHARACTERS = {"L": ctypes.INT, "u": ctypes.UINT, "U": ctypes.ULONG}
_ENCODINGS = {1: "utf-8", 2: "utf-16-le", 4: "utf-32-le"}
_NAMED_ESCAPES = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v", strict=True))


def is_string(node: Node) -> bool:
    return getattr(node, "type", None) == "string"


def element_of(node: Node) -> Integer:
    """The type of a string's characters."""
    return _WIDE_CHARACTERS.get(node.value[: node.value.index(node.value[-1])], ctypes.PLAIN_CHAR)


def text_of(node: Node) -> bytes:
    """The bytes between the quotes, of each piece if the parser has joined several."""
    size, pieces = (
        element_of(node).size,
        _PIECE.findall(node.value, node.value.index(node.value[-1])),
    )
    parts = (part for _, piece in pieces for part in _PART.finditer(piece))
    return b"".join(_encoded(part, size, node) for part in parts)


def _encoded(part: re.Match[str], size: int, node: Node) -> bytes:
    """Plain text has the bytes of its file, which for wide characters are taken as UTF-8."""
    octal, hexadecimal, short, long, other, plain = part.groups()
    if plain or other:
        data = (plain or _NAMED_ESCAPES.get(other, other)).encode("latin-1")
        return data if size == 1 else data.decode(errors="replace").encode(_ENCODINGS[size])
    code = int(octal, 8) if octal else int(hexadecimal or short or long, 16)
    is_number = octal or hexadecimal
    if code >= (1 << 8 * size if is_number else 0x110000):
        raise refuse(node, f"the escape {part[0][:20]} is out of range")
    return (
        code.to_bytes(size, "little")
        if is_number
        else chr(code).encode(_ENCODINGS[size], "replace")
    )


def _character(node: Node) -> tuple[int, Integer]:
    text, type = text_of(node), element_of(node)
    if type.size > 1:
        return type.wrap(int.from_bytes(text[-type.size :], "little")), type
    return (Int.I8 if len(text) == 1 else Int.I16).wrap(int.from_bytes(text)), ctypes.INT


def number_of(node: Node) -> tuple[int, Integer]:
    """An integer has the first of the types that its form allows in which it fits."""
    if node.value.endswith("'"):
        return _character(node)
    if node.type == "float":
        raise refuse(node, NO_FLOATS)
    too_wide = f"{node.value[:50]} is too large for any integer type"
    if not (match := _INTEGER.fullmatch(node.value.lower())):
        raise refuse(node, too_wide)
    digits, suffix = match.groups()
    value = int(digits, 8) if re.fullmatch("0[0-7]+", digits) else int(digits, 0)
    if value > Int.U64.range.high:
        raise refuse(node, too_wide)
    may_be_signed, may_be_unsigned = "u" not in suffix, "u" in suffix or digits.startswith("0")
    for type in (ctypes.INT, ctypes.UINT, ctypes.LONG, ctypes.ULONG, ctypes.LLONG, ctypes.ULLONG)[
        2 * suffix.count("l") :
    ]:
        is_allowed = may_be_signed if type.kind.signed else may_be_unsigned
        if is_allowed and value <= type.kind.range.high:
            return value, type
    return value, ctypes.ULLONG  # a decimal one that no signed type holds
