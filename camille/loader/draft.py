"""One of a card's memories, with the changes that the host has in mind for it."""

from collections.abc import Callable, Iterator, Mapping

from camille.loader.channel import Channel
from camille.loader.directory import read_memory
from firmware import abi
from firmware.abi import PAGE_SIZE


class Draft:
    """A page is read from the card when it is first needed. Nothing is written to the card."""

    def __init__(self, channel: Channel, tag: abi.Tag, pages: Mapping[int, bytes] = {}) -> None:
        self._channel = channel
        self._tag = tag
        self._stored: dict[int, bytes] = {}
        self._writes: list[tuple[int, bytes]] = []
        self.pages = dict(pages)  # those that are to be written

    def stored(self, address: int, count: int) -> bytes:
        """As the card has them."""
        return _gather(self._stored_page, address, count)

    def read(self, address: int, count: int) -> bytes:
        """As they are to be."""
        return _gather(self._page, address, count)

    def write(self, address: int, data: bytes) -> None:
        self._writes.append((address, data))
        for number, part in _parts(address, len(data)):
            page, count = bytearray(self._page(number)), part.stop - part.start
            if page[part] != data[:count]:
                page[part] = data[:count]
                self.pages[number] = bytes(page)
            data = data[count:]

    def first_pages(self, most: int) -> dict[int, bytes]:
        """The pages that the lowest writes change. A slot may lie across two, so none is parted."""
        first = Draft(self._channel, self._tag)
        first._stored = self._stored
        for address, data in sorted(self._writes):
            if len(first.pages.keys() | dict(_parts(address, len(data)))) > most:
                break
            first.write(address, data)
        return first.pages

    def _page(self, number: int) -> bytes:
        return self.pages.get(number) or self._stored_page(number)

    def _stored_page(self, number: int) -> bytes:
        if number not in self._stored:
            address = number * PAGE_SIZE
            self._stored[number] = read_memory(self._channel, self._tag, address, PAGE_SIZE)
        return self._stored[number]


def _parts(address: int, count: int) -> Iterator[tuple[int, slice]]:
    end = address + count
    while address < end:
        number, start = divmod(address, PAGE_SIZE)
        size = min(PAGE_SIZE - start, end - address)
        yield number, slice(start, start + size)
        address += size


def _gather(page: Callable[[int], bytes], address: int, count: int) -> bytes:
    return b"".join(page(number)[part] for number, part in _parts(address, count))
