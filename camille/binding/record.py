"""What a card stores about an extension for the host's sake. The card is the only copy."""

import bisect
import itertools
import zlib
from collections.abc import Iterable
from typing import Self

import msgspec

from avr_backend.emit.assembler import Line
from facade.errors import RefusedError, Source, require

_VERSION = 1


class Export(msgspec.Struct, array_like=True, frozen=True):
    name: str
    offset: int  # of its code, from the extension's first byte
    parameters: tuple[str, ...]  # types as FAÇADE writes them, a reference's with its access
    result: str | None


class LineTable(msgspec.Struct, array_like=True, frozen=True):
    """Runs of code with one source line. Each number is a difference from the run before."""

    files: tuple[str, ...]
    word_offsets: tuple[int, ...]
    file_numbers: tuple[int, ...]  # from 1, with 0 for code that has no source
    lines: tuple[int, ...]

    @classmethod
    def of(cls, lines: Iterable[Line], start: int) -> Self:
        files: dict[str, int] = {}
        runs = [(0, 0, 0)]
        for source, group in itertools.groupby(lines, lambda line: line.origin.source):
            number = files.setdefault(source.file, len(files) + 1) if source else 0
            runs.append(((next(group).address - start) // 2, number, source.line if source else 0))
        columns = (tuple(b[i] - a[i] for a, b in itertools.pairwise(runs)) for i in range(3))
        return cls(tuple(files), *columns)

    def source_at(self, offset: int) -> Source | None:
        passed = bisect.bisect_right(list(itertools.accumulate(self.word_offsets)), offset // 2)
        number = sum(self.file_numbers[:passed])
        return Source(self.files[number - 1], sum(self.lines[:passed])) if number else None


class Record(msgspec.Struct, array_like=True, frozen=True):
    name: str
    code_bytes: int  # with constants, helpers and the first values of statics
    exports: tuple[Export, ...]
    line_table: LineTable

    def to_bytes(self) -> bytes:
        return bytes([_VERSION]) + zlib.compress(msgspec.msgpack.encode(self), 9, wbits=-15)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        cause = (
            f"an extension's record has format {stored[:1].hex()}; this release reads {_VERSION:02}"
        )
        require(stored[:1] == bytes([_VERSION]), None, cause)
        try:
            return msgspec.msgpack.decode(zlib.decompress(stored[1:], wbits=-15), type=cls)
        except (zlib.error, msgspec.DecodeError) as error:
            raise RefusedError("an extension's record on the card is damaged") from error
