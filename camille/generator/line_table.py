"""The source line of each instruction of an extension, as its record keeps them."""

import bisect
import itertools
from collections.abc import Mapping
from typing import NamedTuple, Self

import msgspec

from avr_backend.machine import Mark
from camille.generator.extension import Extension
from camille.generator.notes import read_note
from camille.linker.links import Links
from camille.linker.record import Record
from camille.linker.routes import route_of
from facade.core import limits
from facade.core.errors import Source
from facade.core.policy import Binding
from facade.linking.peers import Member


class Borrowed(NamedTuple):
    """A statement of another extension's body that is inline. An upgrade may give it a new line."""

    function: Member
    position: int


Place = Source | Borrowed
Chain = tuple[Source, ...]


class LineTable(msgspec.Struct, array_like=True, frozen=True):
    """Runs of code with one source line, in columns of small numbers, which compress well."""

    files: tuple[str | Member, ...]  # the lines of a function are the positions of its statements
    word_steps: tuple[int, ...]  # from the start of the run before
    file_numbers: tuple[int, ...]  # from 1, with 0 for code that has no source
    line_steps: tuple[int, ...]  # from the latest run of the same file
    call_numbers: tuple[int, ...]  # of the call that was inlined, from 1, with 0 for none
    calls: tuple[tuple[int, int, int], ...]  # file number, line, and the call that it is part of

    @classmethod
    def read(cls, record: Record) -> Self:
        return read_note(record.line_table, cls)

    @classmethod
    def of(cls, extension: Extension) -> Self:
        start, assembly = extension.storage.code_at, extension.assembly
        sources = [
            (start + at, item.origin.source)
            for at, item in assembly.placed()
            if not isinstance(item, Mark)
        ]
        sources += [(start + assembly.size, None)] if extension.module.instances else []  # tables
        borrowed = _borrowed_lines(extension.links)
        files: dict[str | Member, int] = {}
        calls: dict[tuple[int, int, int], int] = {}
        latest_lines: dict[int, int] = {}

        def numbered(place: Place) -> tuple[int, int]:
            file, line = place if isinstance(place, Borrowed) else (place.file, place.line)
            return files.setdefault(file, len(files) + 1), line

        starts, file_numbers, line_steps, call_numbers = [0], [], [], []
        for chain, group in itertools.groupby(sources, _chain_of):
            places, call = _places(chain, borrowed), 0
            for place in reversed(places[1:]):
                call = calls.setdefault((*numbered(place), call), len(calls) + 1)
            number, line = numbered(places[0]) if places else (0, 0)
            starts.append(next(group)[0] // 2)
            file_numbers.append(number)
            line_steps.append(line - latest_lines.get(number, 0))
            call_numbers.append(call)
            latest_lines[number] = line
        return cls(
            tuple(files),
            tuple(b - a for a, b in itertools.pairwise(starts)),
            tuple(file_numbers),
            tuple(line_steps),
            tuple(call_numbers),
            tuple(calls),
        )

    def places_at(self, offset: int) -> list[Place]:
        """The instruction's own, and then those of the inlined calls around it."""
        passed = bisect.bisect_right(list(itertools.accumulate(self.word_steps)), offset // 2)
        number = self.file_numbers[passed - 1] if passed else 0
        if number == 0:
            return []
        runs = zip(self.file_numbers[:passed], self.line_steps, strict=False)
        places = [self._place(number, sum(step for of, step in runs if of == number))]
        call = self.call_numbers[passed - 1]
        while call:
            number, line, call = self.calls[call - 1]
            places.append(self._place(number, line))
        return places

    def _place(self, file_number: int, line: int) -> Place:
        file = self.files[file_number - 1]
        return Source(file, line) if isinstance(file, str) else Borrowed(file, line)


def _chain_of(placed: tuple[int, Source | None]) -> Chain:
    return placed[1].chain if placed[1] else ()


def _places(chain: Chain, borrowed: Mapping[Chain, Borrowed]) -> list[Place]:
    """A borrowed statement stands for its line and for the callers that it came with."""
    places: list[Place] = []
    while chain:
        lengths = range(min(len(chain), 1 + limits.MAX_CALLERS) if borrowed else 0, 0, -1)
        length = next((length for length in lengths if chain[:length] in borrowed), 1)
        places.append(borrowed.get(chain[:length], chain[0]))
        chain = chain[length:]
    return places


def _borrowed_lines(links: Links) -> dict[Chain, Borrowed]:
    """The lines of other extensions' bodies that are inline, unless the module has them itself."""
    borrowed: dict[Chain, Borrowed] = {}
    for item in links.calls:
        if item.binding is Binding.INLINE:
            callee = route_of(links.peers, item.request, None).callee
            if callee and callee.extension != links.own.name:
                code = enumerate(links.peers.function(callee).code)
                borrowed |= {statement.source.chain: Borrowed(callee, at) for at, statement in code}
    for function in links.own.module.functions if borrowed else ():
        for source in (function.source, *(statement.source for statement in function.code)):
            borrowed.pop(source.chain, None)
    return borrowed
