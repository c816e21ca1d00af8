"""What a card stores about an extension for the host's sake. The card is the only copy."""

import enum
import functools
import lzma
from dataclasses import dataclass, replace
from typing import Self

import msgspec

from camille.generator.frame_table import FrameTable
from camille.generator.line_table import LineTable
from camille.linker.dossier import Dossier
from camille.linker.linkage import Linkage
from camille.linker.routes import Request
from facade import binary
from facade.core.errors import RefusedError, require
from facade.core.model import Module, Role
from facade.linking.identity import Standing
from facade.linking.interface import outline
from facade.linking.peers import Peer

_VERSION = 4
# Raw LZMA, with no context for literals: a record is too short to learn any.
_FILTERS = [{"id": lzma.FILTER_LZMA1, "dict_size": 1 << 16, "lc": 0, "lp": 0, "pb": 0}]


class Section(enum.IntEnum):
    """What a symbol's value is counted from."""

    ZERO = 0
    CODE = 1  # the extension's first word, in words
    CONSTANTS = 2
    STATICS = 3
    PERSISTENT = 4
    STICKY = 5


class Export(msgspec.Struct, array_like=True, frozen=True):
    name: str
    offset: int  # of its code, from the extension's first byte
    parameters: tuple[str, ...]  # types as FAÇADE writes them, a reference's with its access
    result: str | None


@dataclass(frozen=True)
class RecordSizes:
    """In bytes. Each part is compressed alone, so they may add up to more than the whole."""

    whole: int
    typing: int  # the interface without its bodies
    bodies: int  # what those that may be inlined add to that
    relocations: int
    inventory: int
    lines: int  # with the depths of frames
    conduct: int


class Record(msgspec.Struct, array_like=True, frozen=True, dict=True):
    name: str
    code_bytes: int  # with constants, helpers and the first values of statics
    exports: tuple[Export, ...]
    line_table: LineTable
    frame_table: FrameTable
    routine_names: tuple[str, ...]  # in that table's order, or none if the code is large
    identity: bytes  # the hash of its module
    authors: tuple[bytes, ...]
    rights: tuple[tuple[bytes, str], ...]
    inventory: bytes  # a module, or nothing if that is empty
    places: dict[str, tuple[Section, int]]  # of what it offers, and of its inventory
    linkage: Linkage | None  # None if it stands alone, so that nothing in it is ever patched
    dossier: Dossier | None  # only on a card with a security policy
    former_calls: tuple[Request, ...] = ()  # that only the versions whose data it has have bound

    def to_bytes(self) -> bytes:
        return bytes([_VERSION]) + _compressed(self)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        cause = (
            f"an extension's record has format {stored[:1].hex()}; this release reads {_VERSION:02}"
        )
        require(stored[:1] == bytes([_VERSION]), None, cause)
        try:
            packed = lzma.decompress(stored[1:], lzma.FORMAT_RAW, filters=_FILTERS)
            return msgspec.msgpack.decode(packed, type=cls)
        except (lzma.LZMAError, msgspec.DecodeError) as error:
            raise RefusedError("an extension's record on the card is damaged") from error

    @functools.cached_property
    def peer(self) -> Peer:
        """With its interface."""
        interface = binary.decode(self.linkage.interface) if self.linkage else Module(self.name)
        standing = Standing(self.identity, frozenset(self.authors), frozenset(self.rights))
        return Peer(interface, standing)

    @functools.cached_property
    def declarations(self) -> Peer:
        """With its inventory."""
        interface = self.peer.module
        own = binary.decode(self.inventory) if self.inventory else Module("")
        module = replace(
            own,
            name=self.name,
            layouts=tuple(dict.fromkeys((*own.layouts, *interface.layouts))),
            classes=interface.classes,
            instances=interface.instances,
            uses=interface.uses,
        )
        return Peer(module, self.peer.standing)

    @property
    def uses(self) -> list[str]:
        return [use.extension for use in self.peer.module.uses]

    @property
    def calls_ever_bound(self) -> tuple[Request, ...]:
        """Of other extensions. A pointer that one has passed may outlast the code that made it."""
        present = (call.request for call in self.linkage.calls) if self.linkage else ()
        return tuple(dict.fromkeys((*self.former_calls, *present)))

    @property
    def public_names(self) -> list[str]:
        """Of the classes and the functions that others may bind, as far as its policy lets them."""
        interface = self.peer.module
        classes = [item.name for item in interface.classes if item.is_public]
        return classes + [item.name for item in interface.functions if item.role is Role.PUBLIC]

    def has_code_of(self, other: Self) -> bool:
        """Whether both come from one module, bound alike."""
        return (self.identity, self.frame_table) == (other.identity, other.frame_table)

    def sizes(self) -> RecordSizes:
        typing = bodies = relocations = 0
        if self.linkage:
            typing = len(_compressed(binary.encode(outline(self.peer.module))))
            bodies = len(_compressed(self.linkage.interface)) - typing
            relocations = len(_compressed(self.linkage.relocations))
        inventory = len(_compressed(self.inventory))
        lines = len(_compressed((self.line_table, self.frame_table)))
        conduct = len(_compressed(self.dossier)) if self.dossier else 0
        return RecordSizes(
            len(self.to_bytes()), typing, bodies, relocations, inventory, lines, conduct
        )


def _compressed(part: object) -> bytes:
    return lzma.compress(msgspec.msgpack.encode(part), lzma.FORMAT_RAW, filters=_FILTERS)
