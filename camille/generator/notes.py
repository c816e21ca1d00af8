"""Reads back the notes that a record carries for untrusted tools."""

import functools
from typing import Any, TypeVar, cast

import msgspec

from facade.core.errors import RefusedError

_Note = TypeVar("_Note")


def read_note(stored: msgspec.Raw, type: type[_Note]) -> _Note:
    return cast(_Note, _decoded(bytes(stored), cast(Any, type)))


@functools.lru_cache(maxsize=128)
def _decoded(stored: bytes, type: Any) -> object:
    try:
        return msgspec.msgpack.decode(stored, type=type)
    except msgspec.DecodeError as error:
        raise RefusedError("an extension's record on the card is damaged") from error
