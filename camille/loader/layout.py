"""Which page of a card's flash holds what, as its root has it."""

import struct
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace
from typing import Self

from firmware import abi


@dataclass(frozen=True)
class Layout:
    root_page: int
    page_map: bytes  # for each logical page its physical one, BLANK_PAGE or NO_PAGE
    code: Mapping[int, range]  # the pages of each slot that is in use
    retired: frozenset[int] = frozenset()  # pages that no longer take a write

    @classmethod
    def from_bytes(cls, root_page: int, stored: bytes, retired_bits: bytes = b"") -> Self:
        page_map, directory, _ = abi.LAYOUT.unpack(stored)
        extents = enumerate(struct.iter_unpack("BB", directory))
        code = {slot: range(first, first + count) for slot, (first, count) in extents if count}
        bits = int.from_bytes(retired_bits, "little")
        retired = frozenset(page for page in range(abi.PAGE_COUNT) if bits >> page & 1)
        return cls(root_page, page_map, code, retired)

    def to_bytes(self, redo: int) -> bytes:
        runs = (self.code.get(slot, range(0)) for slot in range(abi.MAX_EXTENSIONS))
        directory = b"".join(bytes([run.start, len(run)]) for run in runs)
        return abi.LAYOUT.pack(self.page_map, directory, redo)

    def mapping(self, pages: Mapping[int, int]) -> Self:
        """The same, with these logical pages mapped anew."""
        page_map = bytes(pages.get(logical, page) for logical, page in enumerate(self.page_map))
        return replace(self, page_map=page_map)

    @property
    def code_pages(self) -> set[int]:
        return {page for run in self.code.values() for page in run if page < abi.PAGE_COUNT}

    @property
    def data_pages(self) -> set[int]:
        return {page for page in self.page_map if page < abi.PAGE_COUNT}

    def taken(self, logical_pages: range) -> int:
        return sum(
            page != abi.NO_PAGE for page in self.page_map[logical_pages.start : logical_pages.stop]
        )

    @property
    def held_pages(self) -> int:
        return len(self.code_pages) + self.taken(range(abi.PAGE_COUNT))

    @property
    def free_pages(self) -> int:
        """Those that extensions can still have. A blank page has no flash yet, but counts."""
        return max(abi.USABLE_PAGES - self.held_pages - len(self.retired), 0)

    def unused_pages(self) -> list[int]:
        """Those that the root does not name, in the rotation by which the kernel spreads wear."""
        used = self.code_pages | self.data_pages | self.retired
        rotation = (*range(self.root_page + 1, abi.PAGE_COUNT), *range(self.root_page))
        return [page for page in rotation if page not in used]

    def unused_pages_beside(self, reserved: Set[int]) -> Iterator[int]:
        return (page for page in self.unused_pages() if page not in reserved)
