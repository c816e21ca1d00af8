"""The first bytes of an object, and the links among them."""

import functools
from dataclasses import replace

from facade.core import model
from facade.tools.c import (
    bitfields,
    constants,
    initialisers,
    literals,
)
from facade.tools.c.context import Context
from facade.tools.c.ctypes import Array, BitField, Record
from facade.tools.c.source import refuse


def text_for(entry: initialisers.Entry) -> bytes:
    text, size = literals.text_of(entry.node), len(entry.bytes)
    if len(text) > size:
        raise refuse(entry.node, f"the string has {len(text)} characters, and the array {size}")
    return text.ljust(size, b"\0")


def image(
    context: Context, size: int, entries: list[initialisers.Entry]
) -> tuple[bytes, tuple[model.Link, ...]]:
    data = bytearray(size)
    links: dict[int, model.Link] = {}
    scalar_of = functools.cache(functools.partial(constants.scalar, context))  # once for a range
    for entry in entries:
        type, span = entry.type, slice(entry.bytes.start, entry.bytes.stop)
        if isinstance(type, Record):
            raise refuse(entry.node, constants.NOT_CONSTANT)
        if isinstance(type, Array):
            data[span] = text_for(entry)
            continue
        scalar = type.declared if isinstance(type, BitField) else type
        value = scalar_of(entry.node, scalar)
        links.pop(entry.offset, None)
        if isinstance(value, model.Link):
            links[entry.offset] = replace(value, slot=entry.offset)
            continue
        if isinstance(type, BitField):
            mask, others = bitfields.mask_of(type), int.from_bytes(data[span], "little")
            value = others & ~mask | value << type.shift & mask
        data[span] = value.to_bytes(len(entry.bytes), "little", signed=value < 0)
    return bytes(data), tuple(links.values())
