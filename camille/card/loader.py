"""Loads and deletes extensions. The card does the writing, and commits with its last step."""

import dataclasses
import struct
from collections.abc import Iterable

from camille.binding.extension import Extension
from camille.binding.linker import Header, Linker
from camille.card.channel import Channel
from camille.card.directory import Directory, Installed
from firmware import abi
from firmware.abi import Request

_CODE_CHUNK = abi.MAX_MESSAGE - 1
_STICKY_CHUNK = abi.MAX_MESSAGE - 3


def load(channel: Channel, directory: Directory, extension: Extension) -> Directory:
    """Gives the directory as it then is."""
    linker = Linker(extension)
    placement, slot = directory.place(extension, linker), directory.free_slot()
    image = linker.link(placement)
    first_page, count = placement.first_page, linker.code_pages + linker.data_pages
    channel.request(Request.BEGIN_LOAD, abi.BEGIN.pack(directory.generation, first_page, count))
    for start in range(0, len(image.pages), _CODE_CHUNK):
        channel.request(Request.WRITE, image.pages[start : start + _CODE_CHUNK])
    _write_sticky(channel, placement.sticky, image.sticky_cells)
    channel.request(Request.COMMIT_LOAD, abi.COMMIT.pack(slot, linker.code_pages))
    pages = range(first_page, first_page + linker.code_pages)
    header = Header.from_bytes(abi.HEADER.pack(*image.header))  # as the card would give it
    installed = Installed(slot, pages, header, image.record)
    return _changed(directory, (*directory.extensions, installed))


def delete(channel: Channel, directory: Directory, installed: Installed) -> Directory:
    channel.request(Request.DELETE, abi.DELETE.pack(directory.generation, installed.slot))
    return _changed(directory, (other for other in directory.extensions if other != installed))


def _write_sticky(channel: Channel, address: int, cells: bytes) -> None:
    for start in range(0, len(cells), _STICKY_CHUNK):
        body = struct.pack("<H", address + start) + cells[start : start + _STICKY_CHUNK]
        channel.request(Request.WRITE_STICKY, body)


def _changed(directory: Directory, extensions: Iterable[Installed]) -> Directory:
    by_slot = tuple(sorted(extensions, key=lambda installed: installed.slot))
    return dataclasses.replace(directory, generation=directory.generation + 1, extensions=by_slot)
