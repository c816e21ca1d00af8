"""Whether an extension may be replaced, and what passes on: whatever keeps its name and type."""

import enum
import functools
from dataclasses import replace
from typing import TypeVar

from camille.linker.linker import Image
from camille.linker.record import Record, Section
from camille.linker.registry import Registry
from camille.linker.symbols import split_foreign
from camille.loader.change import Change, Draft
from camille.loader.channel import Channel
from camille.loader.directory import Directory
from camille.loader.sweep import Loss, Region, Regions, Sweep, TakesBack, recount
from facade.core.errors import RefusedError, require
from facade.core.model import Instances, Object, Sticky
from facade.core.types import Kind, RefType, Type
from facade.linking.checks import Comparison, check_links
from facade.linking.peers import Member, Peer, Peers
from firmware.abi import PAGE_SIZE, Tag
from firmware.abi.cells import cell_size

_Data = TypeVar("_Data", Object, Sticky)


class Handover(enum.Enum):
    """What becomes of the data of the version that is replaced."""

    SAME_AUTHORS = enum.auto()  # it passes to a version that all its authors have signed
    ANY_AUTHOR = enum.auto()
    ERASE = enum.auto()


def check_dependants(name: str, old: Registry, new: Registry) -> None:
    """It names each one that would break, but for those that link one which would."""
    broken: dict[str, str] = {}
    for dependant in old.dependants_of(name):
        try:
            if broken.keys().isdisjoint(old.peers.used_by(dependant)):
                _check_dependant(dependant, old, new)
        except RefusedError as error:
            broken[dependant] = str(RefusedError(error.cause, None, error.quotation))
    causes = (f"replacing {name} would break {other}: {why}" for other, why in broken.items())
    require(not broken, None, "\n".join(causes))


def _check_dependant(dependant: str, old: Registry, new: Registry) -> None:
    """Each test may rely on those before it."""
    peer, linkage = new[dependant].peer, new.linkage(dependant)
    check_links(peer, new.peers)
    for assumption in linkage.assumptions:
        if cause := assumption.broken_by(old.peers, new.peers):
            raise RefusedError(cause)
    linked = new.peers.used_by(dependant)
    for extension, symbol in filter(None, map(split_foreign, linkage.relocations.counts)):
        if extension not in linked or symbol not in new[extension].places:
            cause = f"its code names {extension}.{symbol}, which it could no longer reach"
            raise RefusedError(cause)
    for item in peer.module.instances:
        class_ = peer.member(item.of)
        if item.kind is Kind.PERSISTENT and not _have_same_fields(class_, old.peers, new.peers):
            raise RefusedError(f"its instances {item.name} hold the old fields of {class_}")


def check_authors(channel: Channel, card: Directory, old: Record, new: Record) -> None:
    """One author in common would not do: anyone can add a signature to a module, replace it by
    that, and then by one of their own."""
    missing = [author.hex() for author in old.authors if author not in new.authors]
    if not missing:
        return
    held = Regions(card)
    own, fields = old.declarations.module, held.fields_elsewhere(old.name)
    data = [region.member.name for region in held.of_kind(Kind.PERSISTENT, old.name)]
    data += [item.name for item in own.stickies]
    data += dict.fromkeys(f"its fields in {region.member}" for region, _ in fields)
    data += map(str, Sweep(held, held, old.name, Draft(channel, Tag.PERSISTENT)).revoke())
    lines = [f"the new {old.name} is not signed by {' and '.join(missing)}, yet would get:"]
    lines += [f"    {item}" for item in data]
    lines.append("--erase-data starts afresh, and --transfer-data hands it over")
    require(not data, None, "\n".join(lines))


def _have_same_fields(class_: Member, old: Peers, new: Peers) -> bool:
    """The class is in both. Its methods may differ."""
    if old.lineage(class_) != new.lineage(class_):
        return False
    for ancestor in old.lineage(class_):
        a, b = old.class_(ancestor), new.class_(ancestor)
        peers = old[ancestor.extension], new[ancestor.extension]
        is_same = (a.size, a.is_counted, a.source_type) == (b.size, b.is_counted, b.source_type)
        if not (is_same and _are_alike(*peers, RefType(a.layout), RefType(b.layout))):
            return False
    return True


def _are_alike(old: Peer, new: Peer, a: Type, b: Type) -> bool:
    return Comparison(old, new).of_types([(a, b)]) is None


class Upgrade(Sweep):
    def __init__(
        self, channel: Channel, before: Directory, after: Directory, image: Image, keeps_data: bool
    ) -> None:
        data = Draft(channel, Tag.PERSISTENT, image.data)
        super().__init__(Regions(before), Regions(after), image.record.name, data)
        self._channel, self._image, self._keeps_data = channel, image, keeps_data
        self._installed = before.find(self._leaving)
        self._old, self._new = self._installed.record.declarations, image.record.declarations
        self._variables = self._before.of_kind(Kind.PERSISTENT, self._leaving)
        self._constants = Draft(channel, Tag.CONSTANT)
        self._keeps = functools.cache(self._is_unchanged)

    def carry_over(self, load: Change, takes_back: TakesBack) -> Change:
        """Makes the load of the new version into the upgrade."""
        data = self._data
        if self._keeps_data:
            self._refuse(self._lost_variables())
            moved = self._carry_variables()
            self._refuse(self.revoke(takes_back))
            recount(self._after, data)
            moved |= self._unchanged_pages(moved)
            load = replace(load, moved=moved, sticky={at: self._cells() for at in load.sticky})
        else:
            for _, fields in self._after.fields_elsewhere(self._leaving):
                data.write(fields.start, bytes(len(fields)))
            self.revoke(takes_back)
            recount(self._after, data)
        pages = {number: page for number, page in data.pages.items() if number not in load.moved}
        return replace(load, data=pages)

    def _stays(self, member: Member) -> bool:
        return super()._stays(member) or (self._keeps_data and self._keeps(member))

    def _refuse(self, losses: list[str] | list[Loss]) -> None:
        listed = "".join(f"\n    {loss}" for loss in losses)
        cause = f"replacing {self._new.name} would lose:{listed}\n--erase-data starts afresh"
        require(not losses, None, cause)

    def _lost_variables(self) -> list[str]:
        """Each with the reason."""
        lost = [old.member.name for old in self._variables if not self._keeps(old.member)]
        lost += [item.name for item in self._old.module.stickies if not self._keeps_sticky(item)]
        places = self._image.record.places.items()
        kept = {name for name, (at, _) in places if at in (Section.PERSISTENT, Section.STICKY)}
        return [f"{n}, which {'has another type' if n in kept else 'is gone'}" for n in lost]

    def _carry_variables(self) -> dict[int, int]:
        """Gives the old number of each logical page of a paged object, which is not copied."""
        moved: dict[int, int] = {}
        for old in self._variables:
            new = self._after.all[old.member]
            if old.is_paged:
                pages = range(old.start // PAGE_SIZE, (old.start + old.size) // PAGE_SIZE)
                moved |= enumerate(pages, new.start // PAGE_SIZE)
            else:
                self._data.write(new.start, self._data.stored(old.start, old.size))
        return moved

    def _unchanged_pages(self, moved: dict[int, int]) -> dict[int, int]:
        """New logical pages for which an old one has the very bytes, and so needs no copy."""
        data, spare = self._data, dict[bytes, list[int]]()
        for number in sorted(set(self._installed.logical_pages) - set(moved.values())):
            spare.setdefault(data.stored(number * PAGE_SIZE, PAGE_SIZE), []).append(number)
        return {number: spare[page].pop() for number, page in data.pages.items() if spare.get(page)}

    def _cells(self) -> bytes:
        old = self._before.card.read_cells(self._channel, self._installed)
        cells = bytearray(self._image.sticky_cells)
        for item in self._old.module.stickies:
            size = len(item.values) * cell_size(item.type.size)
            _, source = self._installed.record.places[item.name]
            _, target = self._image.record.places[item.name]
            cells[target : target + size] = old[source : source + size]
        return bytes(cells)

    def _new_home(self, old: Region, part: range) -> tuple[Region, int] | None:
        """A constant with slots goes by its name, and so does a secret, since a policy knows by
        that which pointers may reach it. Plain bytes go wherever the same plain bytes are."""
        is_own_constant = old.member.extension == self._leaving and old.kind is Kind.CONSTANT
        if not (is_own_constant and self._keeps_data):
            return super()._new_home(old, part)
        if (old.record_slots or old.is_secret) and self._keeps(old.member):
            return self._after.all[old.member], part.start
        if old.is_secret or any(address - old.start in part for address, _ in old.slots()):
            return None
        whole = self._constants.stored(old.start, old.size)
        wanted = whole[part.start : part.stop]
        constants = self._after.of_kind(Kind.CONSTANT, self._new.name)
        plain = [region for region in constants if not (region.record_slots or region.is_secret)]
        plain.sort(key=lambda new: (self._contents(new) != whole, new.member != old.member))
        for new in plain:
            contents = self._contents(new)
            if contents[part.start : part.stop] == wanted and part.stop <= new.size:
                return new, part.start
            if wanted in contents:
                return new, contents.index(wanted)
        return None

    def _contents(self, constant: Region) -> bytes:
        _, offset = self._image.record.places[constant.member.name]
        return self._image.code[offset : offset + constant.size]

    def _keeps_sticky(self, old: Sticky) -> bool:
        new = self._new.symbols.stickies.get(old.name)
        return new is not None and self._marked_as(old, new) == new

    def _marked_as(self, old: _Data, new: _Data) -> _Data:
        """A plain variable may become secret, unless a security policy has to know each pointer
        that has ever led to a secret."""
        may_become_secret = new.is_secret and not self._before.card.policy
        return replace(old, is_secret=True) if may_become_secret else old

    def _is_unchanged(self, member: Member) -> bool:
        if member in self._before.functions:
            if member not in self._after.functions:
                return False
            a, b = (peer.symbols.functions[member.name].type for peer in (self._old, self._new))
            return _are_alike(self._old, self._new, a, b)
        renewed = self._after.all.get(member)
        match self._before.all[member].declared, renewed and renewed.declared:
            case Object() as old, Object() as new:
                is_alike = _are_alike(self._old, self._new, *map(RefType, (old.layout, new.layout)))
                return is_alike and replace(self._marked_as(old, new), layout=new.layout) == new
            case Instances() as old, Instances() as new if old.count == new.count:
                class_ = self._old.member(old.of)
                peers = (side.card.registry.peers for side in (self._before, self._after))
                return class_ == self._new.member(new.of) and _have_same_fields(class_, *peers)
        return False
