"""What the key holder does with a card, and knows of it, while one channel lasts."""

import dataclasses
import functools
from collections.abc import Callable

from camille.card.results import TrapReport
from camille.card.unwinding import read_trap
from camille.generator.extension import Extension
from camille.host.errors import WornError
from camille.loader import loader
from camille.loader.channel import Channel
from camille.loader.directory import Directory, Installed, read_memory
from camille.loader.succession import Handover
from camille.security.policy_files import from_stored
from facade.security.policy import Policy
from firmware import abi

_MOST_WORN_CELLS = 8  # places that one change tries in vain


class Session:
    """A card has one session at a time, so while this one works no other changes its code."""

    def __init__(self, transmit: Callable[[bytes], bytes], key: bytes) -> None:
        self.channel = Channel(transmit, key)
        self._directory: Directory | None = None

    def directory(self) -> Directory:
        """As it is now, with the pages that commands have taken and moved."""
        known = self._directory.extensions if self._directory else ()
        self._directory = Directory.read(self.channel, known)
        return self._directory

    def latest_directory(self) -> Directory:
        """As it was last read, which will do for all but its layout."""
        return self._directory or self.directory()

    @functools.cached_property
    def policy(self) -> Policy | None:
        place = self.latest_directory().policy
        stored = read_memory(self.channel, abi.Tag.CONSTANT, place.start, len(place))
        return from_stored(stored) if stored else None

    def load(
        self,
        extension: Extension,
        handover: Handover | None = None,
        on_revoke: Callable[[str], object] | None = None,
    ) -> Installed:
        """With a `handover`, it replaces any extension of its name."""
        name, present, policy = extension.module.name, self.directory(), self.policy

        def change(directory: Directory) -> Directory:
            if handover and name in directory.ensemble:
                return loader.upgrade(
                    self.channel, directory, extension, policy, handover, on_revoke
                )
            return loader.load(self.channel, directory, extension, policy)

        return self._change(present, change).find(name)

    def load_into_rom(self, extension: Extension, first_page: int, burn: loader.Burn) -> Installed:
        """For the card's maker, whose code lies from that page up."""
        present, policy = self.directory(), self.policy

        def change(directory: Directory) -> Directory:
            directory = dataclasses.replace(directory, first_rom_page=first_page)
            return loader.load(self.channel, directory, extension, policy, burn)

        return self._change(present, change).find(extension.module.name)

    def delete(self, name: str) -> None:
        present = self.directory()
        present.find(name)
        self._change(present, lambda directory: loader.delete(self.channel, directory, name))

    def _change(self, present: Directory, change: Callable[[Directory], Directory]) -> Directory:
        """It is planned again if it fails at a page, which the card then retires, or at a cell.

        After any other failure, nothing is known of the card any more.
        """
        worn_cells = 0
        while True:
            self._directory = None
            try:
                self._directory = change(dataclasses.replace(present, worn_cells=worn_cells))
            except WornError:
                retired, present = present.layout.retired, self.directory()
                worn_cells += present.layout.retired == retired
                if worn_cells > _MOST_WORN_CELLS:
                    raise
            else:
                return self._directory

    def last_trap(self) -> TrapReport | None:
        return read_trap(self.channel, self.latest_directory)
