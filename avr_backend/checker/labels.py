"""Where paths join: the one state that goes on from a label, and what a loop owes to it."""

import functools
from dataclasses import dataclass

from avr_backend.checker import memory
from avr_backend.checker.arithmetic import Byte, any_byte
from avr_backend.checker.claims import FLAGS, Label, Location
from avr_backend.checker.facts import Facts
from avr_backend.checker.proving import Names, Witnesses, assume, prove
from avr_backend.checker.state import (
    ZERO_REGISTER,
    Cell,
    DeadEndError,
    Instance,
    Region,
    State,
    name_of,
)


@dataclass(frozen=True)
class Head:
    """A label that has been passed."""

    label: Label
    state: State  # as it went on
    facts: Facts  # those that it has taken from the paths there
    names: Names
    kept: dict[Location, Cell]  # what it has taken from them as it was
    claimed: set[Location]
    agreed: Witnesses
    alive: frozenset[object]


def join(label: Label, arrivals: list[State]) -> Head:
    names: Names = {}
    paths: list[tuple[State, Witnesses]] = []
    for path in arrivals:
        try:
            names, earlier = _entry_names(path, label), names
            path.require(not earlier or names == earlier, "loop", "enters a loop with two counts")
            paths.append((path, _arrive(path, label, names, paths[0][0] if paths else path)))
        except DeadEndError:
            continue
    if not paths:
        raise DeadEndError
    state, states = paths[0][0].copy(), [path for path, _ in paths]
    facts = functools.reduce(Facts.common, (path.facts for path in states))
    state.facts = facts = state.scope.root if label.is_tangled else facts
    state.loaded, state.verdicts, state.tested = {}, (), (None, False)
    for path in states:
        state.written &= path.written
        state.unnamed = tuple(region for region in state.unnamed if region in path.unnamed)
        state.has_left_frame |= path.has_left_frame
        state.alive &= frozenset(state.held) if label.frees else path.alive
    alive = state.alive
    kept, state.cells = _meet(label, states)
    first = paths[0][1]
    is_fixed = {
        name: label.varying.isdisjoint(locations) and not label.is_tangled
        for name, locations in (
            *((item.name, item.locations) for item in label.claim.instances),
            *((r.name, (r.base + r.limit or r.pointer) + r.tag) for r in label.claim.references),
        )
    }
    agreed = {
        name: value
        for name, value in first.items()
        if is_fixed[name] and all(_are_one(value, others[name]) for _, others in paths)
    }
    claimed = assume(state, label.claim, dict(names), agreed, set(kept))
    for copy, original in label.copies:
        state.set(copy, state.cells.get(original))
        claimed.add(copy)
    return Head(label, state, facts, names, kept, claimed, agreed, alive)


def close_loop(head: Head, path: State) -> None:
    """The state that has gone on from the label must cover this path too."""
    state, offset = head.state, path.offset
    witnesses = _arrive(path, head.label, head.names, state)
    is_covered = path.written & state.written == state.written and path.alive >= head.alive
    is_covered &= path.has_left_frame <= state.has_left_frame
    path.require(is_covered, "loop", "comes round with less than it has started with")
    is_kept = all(_are_one(value, witnesses[name]) for name, value in head.agreed.items())
    if not is_kept or path.facts.common(head.facts) is not head.facts:
        path.report("loop", "enters a loop in two places", offset, head.label)
    for location, cell in state.cells.items():
        new = path.cells.get(location)
        if not (isinstance(new, Byte) and isinstance(cell, Byte)):
            is_same = new == cell and location in head.kept
        elif location in head.kept and location not in head.claimed and new.form == cell.form:
            is_same = True
        elif cell.entry is not None:
            is_same = new.entry == cell.entry
        else:
            is_any = location not in head.kept and not new.mask & ~cell.mask
            is_same = is_any or location in head.claimed
        if not is_same:
            path.report("loop", f"changes {name_of(location)} in a loop", offset, (location, new))


def _entry_names(state: State, label: Label) -> Names:
    names = dict(state.scope.names)
    for item in label.entries:
        anchor = state.sum(item.anchor, names)
        distance = (state.word(item.locations) - anchor) % 256 ** len(item.locations)
        names[item.name] = anchor + distance
    return names


def _arrive(path: State, label: Label, names: Names, other: State) -> Witnesses:
    memory.finish_store(path)
    if (path.depth, path.bytecode_frame) != (other.depth, other.bytecode_frame):
        depths = f"{path.depth} bytes of stack, and also with {other.depth}"
        path.refuse("stack", f"comes to a label with {depths}")
    path.require(path.held == other.held, "count", "holds other instances on each path to a label")
    for pair in label.copies:
        if not isinstance(cell := path.cells.get(pair[0]), Byte) or cell != path.cells.get(pair[1]):
            path.report("claim", "claims a copy that it does not have", path.offset, list(pair))
    witnesses = prove(path, label.claim, dict(names), path.offset)
    for item in label.claim.references:
        region, owner = witnesses[item.name], witnesses.get(item.owner or "")
        if isinstance(region, Region) and region.owner:
            is_own = owner.address == region.owner if isinstance(owner, Instance) else item.owner
            path.require(is_own, "count", "loses track of the instance that a reference lies in")
    return witnesses


def _meet(label: Label, states: list[State]) -> tuple[dict[Location, Cell], dict[Location, Cell]]:
    """The cells that all agree on, and those with the others that all have written."""
    kept, cells = {}, {}
    for location, cell in states[0].cells.items():
        if cell is None or (location in label.dead and location != ZERO_REGISTER):
            continue
        values = [state.cells.get(location) for state in states]
        written = [value for value in values if isinstance(value, Byte)]
        if location not in label.varying and values.count(cell) == len(values):
            kept[location] = cells[location] = cell
        elif len(written) == len(values) and location in label.varying:
            cells[location] = any_byte(1 if location in FLAGS else 0xFF)
        elif len(written) == len(values):
            mask = functools.reduce(int.__or__, (value.mask for value in written))
            (form, *forms), entries = (value.form for value in written), {v.entry for v in written}
            entry = entries.pop() if len(entries) == 1 else None
            if forms.count(form) == len(forms):
                kept[location] = Byte(form, mask, entry)
            cells[location] = kept.get(location) or any_byte(mask)._replace(entry=entry)
    return kept, cells


def _are_one(a: Region | Instance, b: Region | Instance) -> bool:
    return a is b or vars(a) == vars(b)
