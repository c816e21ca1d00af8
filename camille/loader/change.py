"""Changes what a card holds, all at once or not at all. kernel/change.c is the other end.

The host fills pages that the card's root does not name, and then dictates the next root.
"""

from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass, field, replace

from camille.loader.channel import Channel
from camille.loader.directory import Directory, Installed
from camille.loader.layout import Layout
from facade.core.errors import require
from firmware import abi
from firmware.abi import PAGE_SIZE, Request, rom4

_CHUNK = abi.MAX_MESSAGE - 1 - abi.WRITE.size
_ZEROS = bytes(PAGE_SIZE)

Burn = Callable[[int, bytes], None]  # writes bytes at an address in the ROM


@dataclass(frozen=True)
class Code:
    """An extension's code: whole pages that end with its header."""

    first_page: int
    contents: bytes

    @property
    def pages(self) -> range:
        return range(self.first_page, self.first_page + len(self.contents) // PAGE_SIZE)

    def read(self, address: int, count: int) -> bytes:
        return self.contents[address - self.first_page * PAGE_SIZE :][:count]


@dataclass(frozen=True)
class Change:
    """What it does not name stays as it is: removing an extension does not unmap its data.

    Logical pages are first unmapped, then moved, and then given their data.
    """

    # By slot, empty or not. It goes where no code is now, not even code that this change drops.
    code: Mapping[int, Code] = field(default_factory=dict)
    removed: Set[int] = frozenset()  # slots
    patches: Mapping[int, bytes] = field(default_factory=dict)  # by page, of code that stays
    unmapped: Set[int] = frozenset()  # logical pages
    moved: Mapping[int, int] = field(default_factory=dict)  # each new logical page's old number
    data: Mapping[int, bytes] = field(default_factory=dict)  # by logical page
    sticky: Mapping[int, bytes] = field(default_factory=dict)  # by address, where nobody owns any

    @property
    def flash_code(self) -> list[Code]:
        """What lies in the ROM is burnt, and has only to be named."""
        return [
            replace(code, contents=code.contents[: abi.ROM_START - code.first_page * PAGE_SIZE])
            for code in self.code.values()
            if code.first_page < abi.PAGE_COUNT
        ]

    @property
    def flash_patches(self) -> dict[int, bytes]:
        return {page: new for page, new in self.patches.items() if page < abi.PAGE_COUNT}


def apply(
    channel: Channel, directory: Directory, change: Change, subject: str, burn: Burn | None = None
) -> Directory:
    """Gives the directory as it then is. A refusal calls the change `subject`.

    The card refuses it if an extension has run since the directory was read, so whatever was read
    after the directory still holds.
    """
    before, after = directory.layout, _planned(directory.layout, change)
    data = {logical: page for logical, page in change.data.items() if page != _ZEROS}
    runs = {page for code in change.flash_code for page in code.pages}
    _check_sense(before, after, change)
    for needed, available in _demands(before, change):
        cause = f"{subject} needs {needed * PAGE_SIZE} bytes, and {available * PAGE_SIZE} are free"
        require(needed <= available, None, cause)

    if burn:
        for code in change.code.values():
            start = max(code.first_page * PAGE_SIZE, abi.ROM_START)
            burn(start, code.read(start, len(code.contents)))
        for page in change.patches.keys() - change.flash_patches.keys():
            burn(page * PAGE_SIZE, change.patches[page])
    channel.request(Request.BEGIN, abi.BEGIN.pack(directory.sequence))
    before = _vacate(channel, before, runs)
    free = before.unused_pages_beside(runs)
    for code in change.flash_code:
        _write(channel, Request.WRITE, code.first_page * PAGE_SIZE, code.contents)
    homes = _stage(channel, data, free)
    redo = _stage_redo(channel, change.flash_patches, free)
    for address, cells in change.sticky.items():
        _write(channel, Request.WRITE_STICKY, address, directory.cells_to_write(cells))
    after = _planned(before, change).mapping(homes)
    _commit(channel, after, next(free), redo)
    if directory.rom_version == rom4.VERSION and _drops_anything(before, after):
        channel.request(Request.WIPE)
    return Directory.read(channel, _known(directory, change))


def has_room(layout: Layout, change: Change) -> bool:
    return all(needed <= available for needed, available in _demands(layout, change))


def _demands(layout: Layout, change: Change) -> list[tuple[int, int]]:
    """The pages needed and those available: for good, and while the old state is still whole."""
    staged = sum(len(code.pages) for code in change.flash_code)
    staged += sum(page != _ZEROS for page in change.data.values())
    if change.flash_patches:
        staged += len(change.flash_patches) + 1  # with the redo table
    kept = _planned(layout, change).held_pages - layout.held_pages
    return [(kept, layout.free_pages), (staged, len(layout.unused_pages()) - 1)]


def _planned(layout: Layout, change: Change) -> Layout:
    """The layout after the change, in which new data is still blank."""
    emptied = dict.fromkeys([*change.unmapped, *change.moved.values()], abi.NO_PAGE)
    moved = {new: layout.page_map[old] for new, old in change.moved.items()}
    code = {slot: pages for slot, pages in layout.code.items() if slot not in change.removed}
    code |= {slot: new.pages for slot, new in change.code.items()}
    mapped = layout.mapping(emptied | moved | dict.fromkeys(change.data, abi.BLANK_PAGE))
    return replace(mapped, code=code)


def _check_sense(before: Layout, after: Layout, change: Change) -> None:
    """The card keeps its present state from harm, but takes the next one on trust."""
    runs = [page for code in change.flash_code for page in code.pages]
    assert all(0 < page < abi.PAGE_COUNT for page in runs), "code lies outside the flash"
    assert len(set(runs) - before.code_pages) == len(runs), "code lies over other code"
    assert change.flash_patches.keys() <= before.code_pages & after.code_pages, "a patch is astray"
    assert len(set(change.moved.values())) == len(change.moved), "a page is moved twice"
    assert after.page_map[0] == abi.NO_PAGE, "logical page 0 is mapped"
    pages = (*change.data.values(), *change.patches.values())
    assert all(len(page) == PAGE_SIZE for page in pages), "a page is not whole"
    sizes = (len(code.contents) for code in change.code.values())
    assert all(size % PAGE_SIZE == 0 for size in sizes), "a page is not whole"


def _vacate(channel: Channel, layout: Layout, runs: Set[int]) -> Layout:
    """Code needs pages in a row, so data and the root move out of its way in a commit of theirs."""
    free = layout.unused_pages_beside(runs)
    homes = {logical: next(free) for logical, page in enumerate(layout.page_map) if page in runs}
    if not homes and layout.root_page not in runs:
        return layout
    pairs = ((home, layout.page_map[logical]) for logical, home in homes.items())
    channel.request(Request.COPY, b"".join(map(bytes, pairs)))
    return _commit(channel, layout.mapping(homes), next(free), abi.NO_PAGE)


def _stage(channel: Channel, pages: Mapping[int, bytes], free: Iterator[int]) -> dict[int, int]:
    """Writes each to a free page, and gives those under the same keys."""
    homes = {key: next(free) for key in pages}
    streams: list[tuple[int, bytearray]] = []  # pages in a row share messages
    for key, home in homes.items():
        if not streams or streams[-1][0] + len(streams[-1][1]) != home * PAGE_SIZE:
            streams.append((home * PAGE_SIZE, bytearray()))
        streams[-1][1].extend(pages[key])
    for address, contents in streams:
        _write(channel, Request.WRITE, address, bytes(contents))
    return homes


def _stage_redo(channel: Channel, patches: Mapping[int, bytes], free: Iterator[int]) -> int:
    """Gives the page of the redo table."""
    if not patches:
        return abi.NO_PAGE
    sources, page = _stage(channel, patches, free), next(free)
    table = bytes(sources.get(target, abi.NO_PAGE) for target in range(PAGE_SIZE))
    _write(channel, Request.WRITE, page * PAGE_SIZE, table)
    return page


def _write(channel: Channel, request: Request, address: int, contents: bytes) -> None:
    for start in range(0, len(contents), _CHUNK):
        channel.request(request, abi.WRITE.pack(address + start) + contents[start : start + _CHUNK])


def _commit(channel: Channel, layout: Layout, root_page: int, redo: int) -> Layout:
    channel.request(Request.COMMIT, abi.COMMIT.pack(root_page, layout.to_bytes(redo)))
    return replace(layout, root_page=root_page)


def _drops_anything(before: Layout, after: Layout) -> bool:
    return not (before.code.items() <= after.code.items() and before.data_pages <= after.data_pages)


def _known(directory: Directory, change: Change) -> list[Installed]:
    """The extensions that need not be read back."""
    kept = [
        installed
        for installed in directory.extensions
        if installed.slot not in change.code and change.patches.keys().isdisjoint(installed.pages)
    ]
    return kept + [Installed.read(slot, new.pages, new.read) for slot, new in change.code.items()]
