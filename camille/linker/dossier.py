"""What a card with a security policy keeps of an extension's summary, for later loads."""

from dataclasses import replace
from typing import Self

import msgspec

from camille.generator.extension import Extension
from facade.security.summary import Summary, in_order


class Dossier(msgspec.Struct, array_like=True, frozen=True):
    summary: Summary  # without its functions, unless it is sociable
    is_sociable: bool  # it is linked, or has the data of a version that was

    @classmethod
    def of(cls, extension: Extension, predecessor: Self | None = None) -> Self:
        """A pointer that an older version has stored is still there, whatever the new code does."""
        summary, is_sociable = extension.verified.summary, extension.links.is_linked
        if predecessor:
            names = {*summary.stored, *summary.secrets}
            kept = (effect for effect in predecessor.summary.escaped if effect.name in names)
            summary = replace(summary, escaped=in_order((*summary.escaped, *kept)))
            is_sociable |= predecessor.is_sociable
        return cls(summary if is_sociable else replace(summary, functions={}), is_sociable)
