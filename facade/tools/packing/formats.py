"""Chooses the form in which each slot, parameter and result holds its reference."""

import functools
from collections import Counter
from dataclasses import dataclass

from facade.core.model import Const
from facade.core.types import Range
from facade.flow.orders import reachable
from facade.tools.packing.flows import (
    ELSEWHERE,
    MOVING,
    NULL,
    OFFSETS,
    Cell,
    Extent,
    Flows,
    Targets,
    extents_of,
)
from facade.tools.packing.records import Field, Record
from facade.tools.ssa.graph import Graph, Node, Value

_MOST_HIDDEN = 8  # objects that are passed as hidden parameters
_START = Range(0, 0)


@dataclass(frozen=True)
class Coded:
    """One integer, for an offset in that range or for null."""

    extent: Extent
    pointee: Record | None
    offsets: Range
    is_nullable: bool


@dataclass(frozen=True)
class Flagged:
    """A truth that it is not null, beside any offset. Null may have been moved too."""

    extent: Extent
    pointee: Record | None


@dataclass(frozen=True)
class Sliced:
    """The start and the length of a part of a static. Both are zero for null."""

    whole: Extent
    pointee: Record | None
    lengths: Range


@dataclass(frozen=True)
class Absent:
    """Nothing: it is always null, or it is never read."""


Format = Coded | Flagged | Sliced | Absent  # where there is none, it stays a reference


class Formats:
    def __init__(self, flows: Flows) -> None:
        self._flows, self._records = flows, flows.records
        self._program = flows.records.program
        self._calls = self._program.call_graph()
        self._reachable_without = functools.cache(self._find_reachable_without)
        self._hidden = self._hidden_extents()
        self.of: dict[Cell, Format] = {}
        self._choose()
        self._pass_codes_on()
        self.unfollowed: set[Value] = set()  # sliced references that are only copied and tested
        if any(isinstance(found, Sliced) for found in self.of.values()):
            self._pass_slices_on()

    def _choose(self) -> None:
        for cell, pointee in self._flows.merges.items():
            targets = self._flows.targets[cell]
            extents = extents_of(targets)
            if isinstance(cell, Field) and not cell.is_loaded and self._cannot_trap(cell, extents):
                self.of[cell] = Absent()
            elif len(extents) > 1 or not all(map(self.can_name, extents)):
                may_pack = isinstance(cell, Field) and self._cannot_trap(cell, extents)
                if may_pack and (sliced := self._sliced(cell)):
                    self.of[cell] = sliced
            elif found := self._format(cell, pointee, targets):
                self.of[cell] = found
        while misplaced := [cell for cell, found in self.of.items() if not self._fits(cell, found)]:
            for cell in misplaced:
                del self.of[cell]

    def _fits(self, cell: Cell, found: Format) -> bool:
        """The null of a full reference could not be told from a stray pointer, to be packed."""
        if not isinstance(found, Coded | Flagged):
            return not self._is_among_slots(found)
        origins = map(_origin, self._flows.nullable[cell])
        return all(
            isinstance(origin, Node)
            and isinstance(self.of.get(self._flows.cell_of(origin)), Coded | Flagged)
            for origin in origins
        )

    def has_slots(self, record: Record) -> bool:
        packed = sum(held.root in self.of for held in record.fields.values())
        return packed < len(record.layout.slots)

    def _is_among_slots(self, found: Format) -> bool:
        """Only in plain bytes can a slice start anywhere."""
        record = self._records.of_object(found.whole.symbol) if isinstance(found, Sliced) else None
        return record is not None and self.has_slots(record)

    def _format(self, cell: Cell, pointee: Record | None, targets: Targets) -> Format | None:
        extents, null = extents_of(targets), targets.get(NULL)
        if isinstance(cell, Field) and not self._cannot_trap(cell, extents):
            return None
        if not extents:
            return Absent() if null in (None, _START) else None
        (extent,) = extents
        if isinstance(cell, Graph) and extent.owner == cell.name:
            return None  # such a return traps
        if null is None:
            return (
                None if isinstance(cell, Node) else Coded(extent, pointee, targets[extent], False)
            )
        if null == _START and targets[extent] != OFFSETS and not self._walks(cell):
            return Coded(extent, pointee, targets[extent], True)
        return (
            None if isinstance(cell, Graph) else Flagged(extent, pointee)
        )  # a result is one value

    def _sliced(self, cell: Cell) -> Sliced | None:
        targets = self._flows.targets[cell]
        extents = extents_of(targets)
        if set(targets.values()) != {_START} or not all(extent.length for extent in extents):
            return None
        match list({extent.symbol for extent in extents}):
            case [("", _) as symbol] if item := self._records.objects.get(symbol):
                lengths = [extent.length or 0 for extent in targets]
                whole = Extent(*symbol, 0, item.size)
                return Sliced(whole, self._flows.merges[cell], Range(min(lengths), max(lengths)))
        return None

    def _walks(self, cell: Cell) -> bool:
        """Whether it is the pointer of a loop, which is best kept as an address."""
        return any(
            value is not cell and _origin(value) is cell for value in self._flows.sources[cell]
        )

    def _cannot_trap(self, held: Field, extents: list[Extent]) -> bool:
        """Whether no store of those references, once it has found the slot, can."""
        if held.is_open or ELSEWHERE in extents:
            return False
        if held.is_stored and not held.is_in_ram:
            return False
        owners = {owner for owner, _ in held.objects}
        return all(
            self._runs_within(o, extent.owner) for extent in extents if extent.owner for o in owners
        )

    def can_name(self, extent: Extent) -> bool:
        """Whether each function that holds a reference with just these bounds can make one."""
        return extent in self._hidden if extent.owner else self._is_member(extent)

    def _is_member(self, extent: Extent) -> bool:
        if extent.parameter is not None:
            # The length of any other array is not known, so a slice of it might trap.
            is_in_command = self._program.graphs[extent.owner].role.is_hook and bool(extent.length)
            return extent.start is not None and (is_in_command or extent.length is None)
        if extent.start is None or extent.length is None:
            return False
        item, record = self._records.objects[extent.symbol], self._records.of_object(extent.symbol)
        size = record.layout.size if record else item.size
        return extent.length == item.size or extent.start % size + extent.length <= size

    def _hidden_extents(self) -> set[Extent]:
        """The locals and arguments that are worth a hidden parameter, and can always have one."""
        stored: dict[Extent, None] = {}
        for cell in self._flows.merges:
            match extents_of(targets := self._flows.targets[cell]):
                case [extent] if extent.owner and self._is_member(extent):
                    if isinstance(cell, Field):
                        gains = cell.is_loaded and self._cannot_trap(cell, [extent])
                    else:
                        gains = NULL in targets and extent.parameter is None
                    if gains:
                        stored[extent] = None
        for graph, cell in self._flows.used:
            match extents_of(self._flows.targets[cell]):
                case [extent] if extent in stored and not self._runs_within(
                    graph.name, extent.owner
                ):
                    del stored[extent]
        return set(list(stored)[:_MOST_HIDDEN])

    def _runs_within(self, function: str, owner: str) -> bool:
        """Whether the function only runs during a call of the owner, which does not recur."""
        outside = self._reachable_without(owner)
        return bool(function) and outside is not None and function not in outside

    def _find_reachable_without(self, owner: str) -> set[str] | None:
        calls = self._calls
        if owner in reachable(calls[owner], calls.__getitem__):
            return None
        called = {callee for callees in calls.values() for callee in callees}
        entries = {name for name in calls if name not in self._records.closed or name not in called}
        return reachable(entries - {owner}, lambda name: set(calls[name]) - {owner})

    def _pass_codes_on(self) -> None:
        """A parameter that is never null keeps the code too, if that is all that it is given."""
        waiting = [cell for cell in self._flows.merges if isinstance(cell, Node)]
        while True:
            waiting = [cell for cell in waiting if cell not in self.of]
            found = {cell: code for cell in waiting if (code := self._common_code(cell))}
            if not found:
                return
            self.of |= found.items()

    def _pass_slices_on(self) -> None:
        """A reference on its way from slot to slot need not be made at all."""
        uses: Counter[Value] = Counter()
        for graph in self._program:
            uses.update(graph.use_counts())
            uses.subtract(node.operands[0] for node in graph.nodes() if _is_null_test(node))
        passing = {
            cell: found
            for cell in self._flows.merges
            if isinstance(cell, Node) and cell not in self.of
            if (found := self._sliced(cell)) and not self._is_among_slots(found)
        }
        for cell in (*passing, *(c for c, found in self.of.items() if isinstance(found, Sliced))):
            uses.subtract(self._flows.sources[cell])
        while followed := [cell for cell in passing if uses[cell]]:
            for cell in followed:
                del passing[cell]
                uses.update(self._flows.sources[cell])
        self.of |= passing.items()
        self.unfollowed = {value for value, count in uses.items() if not count}

    def _common_code(self, cell: Node) -> Coded | None:
        """Parameters that have no format yet do not count against it."""
        formats: set[Format | None] = set()
        for value in self._flows.sources[cell]:
            source = self._flows.cell_of(value) if isinstance(value, Node) else None
            if source in self.of or not (isinstance(source, Node) and source in self._flows.merges):
                formats.add(self.of.get(source) if source else None)
        match list(formats), list(self._flows.targets[cell].items()):
            case [Coded(extent, _, covered, True) as code], [(own, offsets)]:
                return code if own == extent and covered.covers(offsets) else None
        return None


def _is_null_test(node: Node) -> bool:
    return node.method in ("==", "!=") and isinstance(node.operands[1], Const)


def _origin(value: Value) -> Value:
    while isinstance(value, Node) and value.method in MOVING:
        value = value.operands[0]
    return value
