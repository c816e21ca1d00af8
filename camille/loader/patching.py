"""Brings the code and the headers that stay on a card into line with a new arrangement."""

import dataclasses

from camille.loader.arrangement import Arrangement
from camille.loader.channel import Channel
from camille.loader.directory import Directory, Installed
from camille.loader.draft import Draft
from facade.core.errors import require
from firmware import abi

_FIXUP_SIZE = 2  # no fixup reaches further


def patches_for(
    channel: Channel, directory: Directory, after: Arrangement, subject: str
) -> dict[int, bytes]:
    """The pages that change, of all extensions but the one that comes or goes."""
    before, code = Arrangement.of(directory), Draft(channel, abi.Tag.CONSTANT)
    for installed in directory.others(subject):
        _relocate(code, installed, before, after)
        placement = after.seats[installed.name].placement
        residents = placement.residents | installed.header.residents & abi.HOLDS_NO_POINTERS
        header = installed.header._replace(
            statics=placement.statics, fence=placement.fence, residents=residents
        )
        if header != installed.header:
            code.write(installed.addresses.stop - abi.HEADER.size, abi.HEADER.pack(*header))
        is_patched = not code.pages.keys().isdisjoint(installed.pages)
        cause = f"{installed.name} is in ROM, and cannot be patched for the new {subject};"
        cause += f" replace {installed.name} by a load first"
        require(not (is_patched and after.seats[installed.name].is_sealed), None, cause)
    return code.pages


def _relocate(code: Draft, installed: Installed, before: Arrangement, after: Arrangement) -> None:
    name, linkage = installed.name, installed.record.linkage
    if linkage is None:
        return
    values = {symbol: after.relocated(name, symbol) for symbol in linkage.relocations.counts}
    changed = {symbol for symbol in values if values[symbol] != before.relocated(name, symbol)}
    for fixup in linkage.relocations:
        if fixup.address.symbol in changed:
            address = installed.addresses.start + fixup.offset
            place = bytearray(code.read(address, _FIXUP_SIZE))
            dataclasses.replace(fixup, offset=0).patch(place, values[fixup.address.symbol])
            code.write(address, bytes(place))
