"""What a card with a security policy keeps of an extension's conduct, for later loads."""

from dataclasses import replace
from typing import Self

import msgspec

from camille.generator.extension import Extension
from facade.core.conduct import Conduct, in_order


class Dossier(msgspec.Struct, array_like=True, frozen=True):
    conduct: Conduct  # without its functions, unless it is sociable
    is_sociable: bool  # it is linked, or has the data of a version that was

    @classmethod
    def of(cls, extension: Extension, predecessor: Self | None = None) -> Self:
        """A pointer that an older version has stored is still there, whatever the new code does."""
        conduct, is_sociable = extension.verified.conduct, extension.links.is_linked
        if predecessor:
            names = {*conduct.stored, *conduct.secrets}
            kept = (effect for effect in predecessor.conduct.escaped if effect.name in names)
            conduct = replace(conduct, escaped=in_order((*conduct.escaped, *kept)))
            is_sociable |= predecessor.is_sociable
        return cls(conduct if is_sociable else replace(conduct, functions={}), is_sociable)
