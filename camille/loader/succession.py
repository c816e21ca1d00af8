"""What passes from one version of an extension to the next: whatever keeps its name and type."""

import enum
import functools
from dataclasses import replace
from typing import TypeVar

from camille.linker.linker import Image
from camille.linker.record import Record, Section
from camille.loader.channel import Channel
from camille.loader.directory import Installed
from camille.loader.draft import Draft
from camille.loader.holdings import Holding, Holdings
from camille.loader.sweep import Loss
from facade.core.errors import RefusedError
from facade.core.model import Class, Instances, Object, Sticky
from facade.core.types import Kind, RefType, Type
from facade.linking.peers import Member, Peer, Peers
from facade.linking.types import Comparison
from firmware.abi import PAGE_SIZE, Tag
from firmware.abi.cells import cell_size

_Data = TypeVar("_Data", Object, Sticky)


class Handover(enum.Enum):
    """What becomes of the data of the version that is replaced."""

    SAME_AUTHORS = enum.auto()  # it passes to a version that all its authors have signed
    ANY_AUTHOR = enum.auto()
    ERASE = enum.auto()


def require_same_authors(old: Record, new: Record, held: Holdings, pointers: list[Loss]) -> None:
    """`pointers` are those of other extensions that lead to the old version.

    One author in common would not do: anyone can add a signature to a module, replace it by that,
    and then by one of their own.
    """
    missing = [author.hex() for author in old.authors if author not in new.authors]
    own, fields = old.declarations.module, held.fields_elsewhere(old.name)
    data = [h.member.name for h in held.of_kind(Kind.PERSISTENT) if h.member.extension == old.name]
    data += [item.name for item in own.stickies]
    data += dict.fromkeys(f"its fields in {holding.member}" for holding, _ in fields)
    data += map(str, pointers)
    if missing and data:
        lines = [f"the new {old.name} is not signed by {' and '.join(missing)}, yet would get:"]
        lines += [f"    {item}" for item in data]
        lines.append("--erase-data starts afresh, and --transfer-data hands it over")
        raise RefusedError("\n".join(lines))


def have_same_fields(class_: Member, old: Peers, new: Peers) -> bool:
    """The class is in both. Its methods may differ."""
    if old.lineage(class_) != new.lineage(class_):
        return False
    for ancestor in old.lineage(class_):
        a, b = old.class_(ancestor), new.class_(ancestor)
        peers = old[ancestor.extension], new[ancestor.extension]
        is_alike = _are_alike(*peers, RefType(a.layout), RefType(b.layout))
        if not is_alike or _outline(a) != _outline(b):
            return False
    return True


def _outline(item: Class) -> tuple[int, bool, str]:
    return item.size, item.is_counted, item.source_type


def _are_alike(old: Peer, new: Peer, a: Type, b: Type) -> bool:
    return Comparison(old, new).of_types([(a, b)]) is None


class Succession:
    def __init__(
        self, channel: Channel, old: Installed, image: Image, before: Holdings, after: Holdings
    ) -> None:
        self._installed, self._image = old, image
        self._old, self._new = old.record.declarations, image.record.declarations
        self._before, self._after = before, after
        self._code = Draft(channel, Tag.CONSTANT)
        self.keeps = functools.cache(self._keeps)

    def lost_variables(self) -> list[str]:
        """Each with the reason."""
        lost = [old.member.name for old in self._variables() if not self.keeps(old.member)]
        lost += [item.name for item in self._old.module.stickies if not self._keeps_sticky(item)]
        return [
            f"{name}, which {'has another type' if self._is_variable(name) else 'is gone'}"
            for name in lost
        ]

    def carry_variables(self, data: Draft) -> dict[int, int]:
        """Gives the old number of each logical page of a paged object, which is not copied."""
        moved: dict[int, int] = {}
        for old in self._variables():
            new = self._after.all[old.member]
            if old.is_paged:
                offsets = range(0, old.size, PAGE_SIZE)
                moved |= {
                    (new.start + at) // PAGE_SIZE: (old.start + at) // PAGE_SIZE for at in offsets
                }
            else:
                data.write(new.start, data.stored(old.start, old.size))
        return moved

    def sticky_cells(self, old: bytes) -> bytes:
        cells = bytearray(self._image.sticky_cells)
        for item in self._old.module.stickies:
            size = len(item.values) * cell_size(item.type.size)
            _, source = self._installed.record.places[item.name]
            _, target = self._image.record.places[item.name]
            cells[target : target + size] = old[source : source + size]
        return bytes(cells)

    def constant_for(self, old: Holding, part: range) -> tuple[Holding, int] | None:
        """A record with slots goes by its name, and so does a secret, since a policy knows by that
        which pointers may reach it. Plain bytes go wherever the same plain bytes are."""
        if (old.record_slots or old.is_secret) and self.keeps(old.member):
            return self._after.all[old.member], part.start
        if old.is_secret or any(address - old.start in part for address, _ in old.slots()):
            return None
        whole = self._code.stored(old.start, old.size)
        wanted = whole[part.start : part.stop]
        plain = [
            holding
            for holding in self._after.of_kind(Kind.CONSTANT)
            if holding.member.extension == self._new.name
            and not (holding.record_slots or holding.is_secret)
        ]
        plain.sort(key=lambda new: (self._contents(new) != whole, new.member != old.member))
        for new in plain:
            contents = self._contents(new)
            if contents[part.start : part.stop] == wanted and part.stop <= new.size:
                return new, part.start
            if wanted in contents:
                return new, contents.index(wanted)
        return None

    def _contents(self, constant: Holding) -> bytes:
        _, offset = self._image.record.places[constant.member.name]
        return self._image.code[offset : offset + constant.size]

    def _variables(self) -> list[Holding]:
        listed = self._before.of_kind(Kind.PERSISTENT)
        return [holding for holding in listed if holding.member.extension == self._old.name]

    def _is_variable(self, name: str) -> bool:
        """In the new version."""
        section, _ = self._image.record.places.get(name, (Section.ZERO, 0))
        return section in (Section.PERSISTENT, Section.STICKY)

    def _keeps_sticky(self, old: Sticky) -> bool:
        new = self._new.symbols.stickies.get(old.name)
        return new is not None and self._marked_as(old, new) == new

    def _marked_as(self, old: _Data, new: _Data) -> _Data:
        """A plain variable may become secret, unless a security policy has to know each pointer
        that has ever led to a secret."""
        has_policy = self._installed.record.dossier is not None
        return replace(old, is_secret=True) if new.is_secret and not has_policy else old

    def _keeps(self, member: Member) -> bool:
        if member in self._before.functions:
            if member not in self._after.functions:
                return False
            a, b = (peer.symbols.functions[member.name].type for peer in (self._old, self._new))
            return _are_alike(self._old, self._new, a, b)
        heir = self._after.all.get(member)
        match self._before.all[member].declared, heir and heir.declared:
            case Object() as old, Object() as new:
                is_alike = _are_alike(
                    self._old, self._new, RefType(old.layout), RefType(new.layout)
                )
                return is_alike and replace(self._marked_as(old, new), layout=new.layout) == new
            case Instances() as old, Instances() as new if old.count == new.count:
                class_ = self._old.member(old.of)
                peers = (side.arrangement.ensemble.peers for side in (self._before, self._after))
                return class_ == self._new.member(new.of) and have_same_fields(class_, *peers)
        return False
