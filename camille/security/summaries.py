"""What a card with a security policy keeps of an extension's effects, for later loads."""

from dataclasses import replace
from typing import Self

import msgspec

from camille.generator.extension import Extension
from camille.generator.notes import read_note
from camille.linker.record import Record, carried
from facade.security.summary import Summary, in_order


class StoredSummary(msgspec.Struct, array_like=True, frozen=True):
    summary: Summary  # without its functions, unless it was ever linked
    was_ever_linked: bool  # it is, or has the data of a version that was

    @classmethod
    def of(cls, extension: Extension, predecessor: Record | None) -> Self:
        """A pointer that an older version has stored is still there, whatever the new code does."""
        summary, was_linked = extension.verified.summary, extension.links.is_linked
        if older := predecessor and cls.read(predecessor):
            names = {*summary.stored, *summary.secrets}
            kept = (effect for effect in older.summary.escaped if effect.name in names)
            summary = replace(summary, escaped=in_order((*summary.escaped, *kept)))
            was_linked |= older.was_ever_linked
        return cls(summary if was_linked else replace(summary, functions={}), was_linked)

    @classmethod
    def read(cls, record: Record) -> Self | None:
        """None on a card that has no security policy."""
        return None if record.summary == carried(None) else read_note(record.summary, cls)
