"""Loading, replacing and deleting an extension, each as one change of the card."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

from camille.generator.extension import Extension
from camille.linker.dossier import Dossier
from camille.linker.linker import Image, Linker
from camille.linker.record import Record
from camille.linker.routes import AssumedCall
from camille.linker.storage import STATICS
from camille.loader.arrangement import Arrangement
from camille.loader.change import Change, Code, apply, has_room
from camille.loader.channel import Channel
from camille.loader.dependants import check_dependants
from camille.loader.directory import Directory, Installed
from camille.loader.draft import Draft
from camille.loader.holdings import Holdings
from camille.loader.patching import patches_for
from camille.loader.succession import Handover, Succession, require_same_authors
from camille.loader.sweep import Loss, Sweep, recount
from camille.security.admission import admit
from facade.core.errors import RefusedError, require
from facade.security.policy import Policy
from firmware import abi
from firmware.abi import PAGE_SIZE, Tag

Burn = Callable[[int, bytes], None]  # writes bytes at an address in the ROM

# Statics in the ROM can never move apart, so they start apart while that costs little stack.
_MOST_STATICS_APART = 256


def load(
    channel: Channel,
    directory: Directory,
    extension: Extension,
    policy: Policy | None,
    burn: Burn | None = None,
) -> Directory:
    """Gives the directory as it then is, as the other two do.

    The card's maker can `burn` the code into the ROM, as long as all other code is there too.
    """
    name, linker = extension.module.name, _linker_for(directory, extension)
    unpacked = _with_newcomer(directory, linker, in_rom=burn is not None)
    if policy:
        admit(policy, extension, unpacked.ensemble)

    def plan(after: Arrangement) -> Change:
        image, seat = after.link(linker), after.seats[name]
        data = Draft(channel, Tag.PERSISTENT)
        data.start_pages(image.data_address, image.data)
        return Change(
            code={seat.slot: Code(seat.placement.first_page, image.code)},
            patches=patches_for(channel, directory, after, name),
            data=data.pages,
            sticky={seat.placement.sticky: image.sticky_cells},
        )

    if burn is None:
        return apply(channel, directory, _tidiest(directory, unpacked, name, plan), name)
    change = plan(_packed_for_rom(unpacked.unsealed(), name))
    for code in change.code.values():
        start = max(code.first_page * PAGE_SIZE, abi.ROM_START)
        burn(start, code.read(start, len(code.contents)))
    for page in change.patches.keys() - range(abi.PAGE_COUNT):
        burn(page * PAGE_SIZE, change.patches[page])
    patches = {page: new for page, new in change.patches.items() if page < abi.PAGE_COUNT}
    after = apply(channel, directory, replace(change, patches=patches), name)
    return Directory.read(channel) if change.patches else after


def delete(channel: Channel, directory: Directory, name: str) -> Directory:
    """No extension may block its deletion by filling the card, so it may take several commits.

    It is safe to revoke pointers before the removal, and to lower counts after it. An extension may
    run between two commits, so each is planned from what the card then holds.
    """
    users = directory.ensemble.users_of(name) if name in directory.ensemble else []
    verb = "needs" if len(users) == 1 else "need"
    require(not users, None, f"{name} cannot be deleted: {', '.join(users)} {verb} it")
    subject = f"deleting {name}"
    while name in directory.ensemble:
        change, is_whole = _towards_deletion(channel, directory, name)
        directory = apply(channel, directory, change, subject)
        if is_whole:
            return directory
    while counts := _first_counts(channel, directory):
        directory = apply(channel, directory, Change(data=counts), subject)
    return directory


def upgrade(
    channel: Channel,
    directory: Directory,
    extension: Extension,
    policy: Policy | None,
    handover: Handover,
    on_revoke: Callable[[str], object] | None = None,
) -> Directory:
    """Puts the extension in the place of the one that has its name.

    Once that is done, `on_revoke` is told of each pointer that a policy has taken back.
    """
    name, erase_data = extension.module.name, handover is Handover.ERASE
    old, before = directory.find(name), Arrangement.of(directory)
    cause = f"{name} is damaged, so its data cannot pass on; --erase-data starts afresh"
    require(erase_data or not old.is_damaged, None, cause)
    linker = _linker_for(directory, extension, None if erase_data else old.record)
    renewed = before.ensemble.with_record(linker.record)
    check_dependants(name, before.ensemble, renewed)
    held = Holdings(before)
    if handover is Handover.SAME_AUTHORS and old.record.authors:
        pointers = Sweep(held, held, name, None, Draft(channel, Tag.PERSISTENT)).revoke()
        require_same_authors(old.record, linker.record, held, pointers)
    if policy:
        admit(policy, extension, renewed)
    old_cells, new_cells = (r.declarations.module.stickies for r in (old.record, linker.record))
    keeps_cells = not erase_data and old_cells == new_cells
    placement = directory.place_over(old, linker, keeps_cells)
    taken_back: dict[Loss, None] = {}

    def plan(after: Arrangement) -> Change:
        image, to_hold = after.link(linker), Holdings(after)
        data = Draft(channel, Tag.PERSISTENT)
        data.start_pages(image.data_address, image.data)
        if erase_data:
            for _, fields in to_hold.fields_elsewhere(name):
                data.write(fields.start, bytes(len(fields)))
            sweep = Sweep(held, to_hold, name, None, data)
            sweep.revoke()
            recount(to_hold, data)
            moved, cells = {}, image.sticky_cells
        else:
            heirs = Succession(channel, old, image, held, to_hold)
            sweep = Sweep(held, to_hold, name, heirs, data)
            moved = _inherit(old, sweep, heirs, data)
            recount(to_hold, data)
            moved |= _unchanged_pages(old, moved, data)
            cells = heirs.sticky_cells(directory.read_cells(channel, old))
        taken_back.update(sweep.taken_back)
        return Change(
            code={old.slot: Code(placement.first_page, image.code)},
            patches=patches_for(channel, directory, after, name),
            unmapped=set(old.logical_pages),
            moved=moved,
            data={number: page for number, page in data.pages.items() if number not in moved},
            sticky={} if keeps_cells else {placement.sticky: cells},
        )

    change = _tidiest(directory, before.adding(linker, old.slot, placement), name, plan)
    directory = apply(channel, directory, change, f"the new {name}, beside the old,")
    if on_revoke:
        for pointer in taken_back:
            on_revoke(str(pointer))
    return directory


def image_on(directory: Directory, extension: Extension) -> Image:
    """As it lies on the card, if it is there. Otherwise as it would if it were loaded."""
    name = extension.module.name
    linker = _linker_for(directory, extension, directory.ensemble.get(name))
    if name not in directory.ensemble:
        return _with_newcomer(directory, linker).packed(name).link(linker)
    installed = directory.find(name)
    arrangement = Arrangement.of(directory).adding(linker, installed.slot, installed.placement)
    return arrangement.link(linker)


def _linker_for(
    directory: Directory, extension: Extension, predecessor: Record | None = None
) -> Linker:
    """Refuses an extension that was bound against other neighbours than the card has."""
    inherited = predecessor.dossier if predecessor else None
    dossier = Dossier.of(extension, inherited) if directory.policy else None
    links, ensemble = extension.links, directory.ensemble
    earlier = predecessor.calls_ever_bound if predecessor else ()
    present = {item.request for item in links.assumptions if isinstance(item, AssumedCall)}
    former = (
        call for call in earlier if call not in present and call.subject.extension in ensemble
    )
    linker = Linker(extension, dossier, tuple(former))
    name = extension.module.name
    cause = f"{name} was bound for {links.ram.size} bytes of RAM, and this card has"
    require(links.ram == directory.ram, None, f"{cause} {directory.ram.size}")
    for used in ensemble.with_record(linker.record).peers.used_by(name):
        is_same = used in ensemble and links.neighbours.get(used) == ensemble.neighbour(used)
        cause = f"{name} was bound against another {used} than this card holds"
        require(is_same and links.peers[used] == ensemble[used].peer, None, cause)
    linker.check_stack(directory.statics + extension.storage.sizes[STATICS])
    return linker


def _with_newcomer(directory: Directory, linker: Linker, in_rom: bool = False) -> Arrangement:
    placement, slot = directory.place(linker, in_rom), directory.free_slot()
    return Arrangement.of(directory).adding(linker, slot, placement)


def _packed_for_rom(unpacked: Arrangement, newcomer: str) -> Arrangement:
    linkable = [name for name, record in unpacked.ensemble.items() if record.linkage]
    if sum(unpacked.seats[name].statics_size for name in linkable) <= _MOST_STATICS_APART:
        with contextlib.suppress(RefusedError):
            return unpacked.packed(newcomer, apart=linkable)
    return unpacked.packed(newcomer)


def _tidiest(
    directory: Directory, unpacked: Arrangement, subject: str, plan: Callable[[Arrangement], Change]
) -> Change:
    """Statics move down into gaps only if the card has room to stage those patches too."""
    change = plan(unpacked.packed(subject))
    if has_room(directory.layout, change):
        return change
    return plan(unpacked.packed(subject, is_tidy=False))


def _towards_deletion(channel: Channel, directory: Directory, name: str) -> tuple[Change, bool]:
    """As much as the card has room to stage, and whether that is all."""
    installed, before = directory.find(name), Arrangement.of(directory)
    remaining, data = before.without(name), Draft(channel, Tag.PERSISTENT)
    holdings = Holdings(remaining)
    Sweep(Holdings(before), holdings, name, None, data).revoke()
    first_revoked = data.first_pages(abi.MAX_CHANGED_PAGES)
    recount(holdings, data)
    # A damaged header may name other logical pages than its own.
    kept = (other.logical_pages for other in directory.others(name))
    removal = Change(
        removed={installed.slot}, unmapped=set(range(abi.PAGE_COUNT)).difference(*kept)
    )
    swept = replace(removal, data=data.pages)

    def plan(after: Arrangement) -> Change:
        return replace(swept, patches=patches_for(channel, directory, after, name))

    # The patches only give RAM back, so they can wait.
    for change in (_tidiest(directory, remaining, name, plan), swept):
        if has_room(directory.layout, change):
            return change, True
    return Change(data=first_revoked) if first_revoked else removal, False


def _first_counts(channel: Channel, directory: Directory) -> dict[int, bytes]:
    """As many of the pages whose counts are too high as any card can stage."""
    data = Draft(channel, Tag.PERSISTENT)
    recount(Holdings(Arrangement.of(directory)), data)
    return data.first_pages(abi.MAX_CHANGED_PAGES)


def _inherit(old: Installed, sweep: Sweep, heirs: Succession, data: Draft) -> dict[int, int]:
    """Gives the old number of each logical page of a paged object."""
    _refuse_losses(old.name, heirs.lost_variables())
    moved = heirs.carry_variables(data)
    _refuse_losses(old.name, [str(loss) for loss in sweep.revoke()])
    return moved


def _refuse_losses(name: str, losses: list[str]) -> None:
    if losses:
        listed = "".join(f"\n    {loss}" for loss in losses)
        raise RefusedError(f"replacing {name} would lose:{listed}\n--erase-data starts afresh")


def _unchanged_pages(old: Installed, moved: dict[int, int], data: Draft) -> dict[int, int]:
    """New logical pages for which an old one has the very bytes, so that it need not be copied."""
    spare: dict[bytes, list[int]] = {}
    for number in sorted(set(old.logical_pages) - set(moved.values())):
        spare.setdefault(data.stored(number * PAGE_SIZE, PAGE_SIZE), []).append(number)
    return {number: spare[page].pop() for number, page in data.pages.items() if spare.get(page)}
