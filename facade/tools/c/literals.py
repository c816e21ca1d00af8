"""Numbers, characters and strings as they are written."""

import re

from facade.model import Const
from facade.tools.c.context import Value
from facade.tools.c.ctypes import INT, LONG, UINT, ULONG
from facade.tools.c.source import Node, refuse
from facade.types import Int

NO_FLOATS = "floating point is not supported"
NO_LONG_LONG = "64-bit integers are not supported"

_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]{0,40})([ul]*)")
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))")
_NAMED_ESCAPES = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v", strict=True))


def is_string(node: Node) -> bool:
    return getattr(node, "type", None) == "string"


def text_of(node: Node) -> bytes:
    """The bytes between the quotes."""
    opening = node.value.index(node.value[-1])
    if node.value[:opening] not in ("", "u8"):
        raise refuse(node, "wide characters are not supported")

    def unescape(match: re.Match[str]) -> str:
        octal, hexadecimal, short, long, other = match.groups()
        if other:
            return _NAMED_ESCAPES.get(other, other)
        code = int(octal, 8) if octal else int(hexadecimal or short or long, 16)
        if code > (0xFF if octal or hexadecimal else 0x10FFFF):
            raise refuse(node, f"the escape {match[0]} is out of range")
        return (
            chr(code)
            if octal or hexadecimal
            else chr(code).encode(errors="replace").decode("latin-1")
        )

    return _ESCAPE.sub(unescape, node.value[opening + 1 : -1]).encode("latin-1")


def number_of(node: Node) -> Value:
    """An integer has the first of the types that its form allows in which it fits."""
    if node.value.endswith("'"):
        text = text_of(node)
        code = Int.I8.wrap(text[0]) if len(text) == 1 else Int.I16.wrap(int.from_bytes(text))
        return Value(Const(code, Int.I16), INT)
    if not (match := _INTEGER.fullmatch(node.value.lower())):
        raise refuse(
            node, NO_FLOATS if "int" not in node.type else f"{node.value[:50]} is too large"
        )
    digits, suffix = match.groups()
    value = int(digits, 8) if re.fullmatch("0[0-7]+", digits) else int(digits, 0)
    for type in (INT, UINT, LONG, ULONG):
        may_be_unsigned = "u" in suffix or digits.startswith("0")
        has_sign = "u" not in suffix if type.kind.signed else may_be_unsigned
        if has_sign and suffix.count("l") <= type.size // 4 and value <= type.kind.range.high:
            return Value(Const(value, type.kind), type)
    hint = f"; write {digits}u" if value <= Int.U32.range.high and "ll" not in suffix else ""
    raise refuse(node, f"{NO_LONG_LONG}, and {node.value} is one{hint}")
