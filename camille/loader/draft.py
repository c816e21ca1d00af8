"""One of a card's memories, with the changes that the host has in mind for it."""

import functools
from collections.abc import Callable, Mapping

from camille.loader.channel import Channel
from camille.loader.directory import read_memory
from firmware.abi import PAGE_SIZE, Tag


class Draft:
    """A page is read from the card when it is first needed. Nothing is written to the card."""

    def __init__(self, channel: Channel, tag: Tag, pages: Mapping[int, bytes] = {}) -> None:
        self._stored: Callable[[int], bytes] = functools.cache(
            lambda number: read_memory(channel, tag, number * PAGE_SIZE, PAGE_SIZE)
        )
        self._writes: list[tuple[int, bytes]] = []
        self.pages = dict(pages)  # those that are to be written

    def stored(self, address: int, count: int) -> bytes:
        """As the card has them."""
        return self._read({}, address, count)

    def read(self, address: int, count: int) -> bytes:
        """As they are to be."""
        return self._read(self.pages, address, count)

    def write(self, address: int, data: bytes) -> None:
        self._writes.append((address, data))
        self.pages |= self._changed(self.pages, address, data)

    def first_pages(self, most: int) -> dict[int, bytes]:
        """The pages that the lowest writes change. A slot may lie across two, so none is parted."""
        pages: dict[int, bytes] = {}
        for address, data in sorted(self._writes):
            if len(more := pages | self._changed(pages, address, data)) > most:
                break
            pages = more
        return pages

    def _read(self, pages: Mapping[int, bytes], address: int, count: int) -> bytes:
        numbers = range(address // PAGE_SIZE, (address + count - 1) // PAGE_SIZE + 1)
        whole = b"".join(pages.get(number) or self._stored(number) for number in numbers)
        return whole[address % PAGE_SIZE :][:count]

    def _changed(self, pages: Mapping[int, bytes], address: int, data: bytes) -> dict[int, bytes]:
        changed = {}
        while data:
            number, at = divmod(address, PAGE_SIZE)
            old, part = pages.get(number) or self._stored(number), data[: PAGE_SIZE - at]
            if not old.startswith(part, at):
                changed[number] = old[:at] + part + old[at + len(part) :]
            address, data = address + len(part), data[len(part) :]
        return changed
