"""Chooses the form in which each slot, parameter and result holds its reference."""

import functools
from collections import Counter
from dataclasses import dataclass

import networkx as nx

from facade.core.model import Const
from facade.core.types import Range
from facade.tools.packing.records import Field, Record
from facade.tools.packing.spans import (
    ELSEWHERE,
    MOVING,
    NULL,
    OFFSETS,
    Cell,
    Span,
    Spans,
    Targets,
    spans_of,
)
from facade.tools.ssa.graph import Graph, Node, Value

_MOST_HIDDEN = 8  # objects that are passed as hidden parameters
_START = Range(0, 0)


@dataclass(frozen=True)
class Coded:
    """One integer, for an offset in that range or for null."""

    span: Span
    pointee: Record | None
    offsets: Range
    is_nullable: bool


@dataclass(frozen=True)
class Flagged:
    """A truth that it is not null, beside any offset. Null may have been moved too."""

    span: Span
    pointee: Record | None


@dataclass(frozen=True)
class Sliced:
    """The start and the length of a part of a static. Both are zero for null."""

    whole: Span
    pointee: Record | None
    lengths: Range


@dataclass(frozen=True)
class Absent:
    """Nothing: it is always null, or it is never read."""


Format = Coded | Flagged | Sliced | Absent  # where there is none, it stays a reference


class Formats:
    def __init__(self, spans: Spans) -> None:
        self._spans, self._records = spans, spans.records
        self._program = spans.records.program
        self._calls = nx.DiGraph(self._program.call_graph())
        self._reachable_without = functools.cache(self._find_reachable_without)
        self.of: dict[Cell, Format] = {}
        # A null in a full reference could not be told from a stray pointer, to be packed later.
        while unpacked := self._choose():
            spans.forget(unpacked)
        self._share_codes()
        self._pass_codes_on()
        self.unfollowed: set[Value] = set()  # sliced references that are only copied and tested
        if any(isinstance(found, Sliced) for found in self.of.values()):
            self._pass_slices_on()

    def _choose(self) -> list[Cell]:
        """Gives the cells that stay references, though what flows from them might be packed."""
        self._hidden = self._hidden_spans()
        self.of, unpacked = {}, []
        for cell, pointee in self._spans.merges.items():
            targets = self._spans.of_cell(cell)
            spans = spans_of(targets)
            if isinstance(cell, Field) and not cell.is_loaded and self._cannot_trap(cell, spans):
                self.of[cell] = Absent()
            elif len(spans) > 1 or not all(map(self.can_name, spans)):
                may_pack = isinstance(cell, Field) and self._cannot_trap(cell, spans)
                if may_pack and (sliced := self._sliced(cell)):
                    self.of[cell] = sliced
            elif found := self._format(cell, pointee, targets):
                self.of[cell] = found
            elif NULL in targets:
                unpacked.append(cell)
        # Only in plain bytes can a slice start anywhere.
        while misplaced := [cell for cell, found in self.of.items() if self._is_among_slots(found)]:
            for cell in misplaced:
                del self.of[cell]
        return unpacked

    def has_slots(self, record: Record) -> bool:
        packed = sum(held.root in self.of for held in record.fields.values())
        return packed < len(record.layout.slots)

    def _is_among_slots(self, found: Format) -> bool:
        record = self._records.of_object(found.whole.holder) if isinstance(found, Sliced) else None
        return record is not None and self.has_slots(record)

    def _format(self, cell: Cell, pointee: Record | None, targets: Targets) -> Format | None:
        spans, null = spans_of(targets), targets.get(NULL)
        if isinstance(cell, Field) and not self._cannot_trap(cell, spans):
            return None
        if not spans:
            return Absent() if null in (None, _START) else None
        (span,) = spans
        if isinstance(cell, Graph) and span.owner == cell.name:
            return None  # such a return traps
        if null is None:
            return None if isinstance(cell, Node) else Coded(span, pointee, targets[span], False)
        if null == _START and targets[span] != OFFSETS and not self._walks(cell):
            return Coded(span, pointee, targets[span], True)
        return Flagged(span, pointee)

    def _sliced(self, cell: Cell) -> Sliced | None:
        targets = self._spans.of_cell(cell)
        spans = spans_of(targets)
        if set(targets.values()) != {_START} or not all(span.length for span in spans):
            return None
        match list({span.holder for span in spans}):
            case [("", _) as holder] if item := self._records.objects.get(holder):
                lengths = [span.length or 0 for span in targets]
                whole = Span(*holder, 0, item.size)
                return Sliced(whole, self._spans.merges[cell], Range(min(lengths), max(lengths)))
        return None

    def _walks(self, cell: Cell) -> bool:
        """Whether it is the pointer of a loop, which is best kept as an address."""
        return any(
            value is not cell and _origin(value) is cell for value in self._spans.sources[cell]
        )

    def _cannot_trap(self, held: Field, spans: list[Span]) -> bool:
        """Whether no store of those references, once it has found the slot, can."""
        if held.is_open or ELSEWHERE in (span._replace(length=None) for span in spans):
            return False
        if held.is_stored and not held.is_in_ram:
            return False
        owners = {owner for owner, _ in held.holders}
        return all(self._runs_within(o, span.owner) for span in spans if span.owner for o in owners)

    def can_name(self, span: Span) -> bool:
        """Whether each function that holds a reference with just these bounds can make one."""
        return span in self._hidden if span.owner else self._is_member(span)

    def _is_member(self, span: Span) -> bool:
        if span.parameter is not None:
            # The length of any other array is not known, so a slice of it might trap.
            is_in_command = self._program.graphs[span.owner].role.is_hook and bool(span.length)
            return span.start is not None and (is_in_command or span.length is None)
        if span.start is None or span.length is None:
            return False
        item, record = self._records.objects[span.holder], self._records.of_object(span.holder)
        size = record.layout.size if record else item.size
        return span.length == item.size or span.start % size + span.length <= size

    def _hidden_spans(self) -> set[Span]:
        """The locals and arguments that are worth a hidden parameter, and can always have one."""
        stored: dict[Span, None] = {}
        for cell in self._spans.merges:
            match spans_of(targets := self._spans.of_cell(cell)):
                case [span] if span.owner and self._is_member(span):
                    if isinstance(cell, Field):
                        gains = cell.is_loaded and self._cannot_trap(cell, [span])
                    else:
                        gains = NULL in targets and span.parameter is None
                    if gains:
                        stored[span] = None
        for graph, cell in self._spans.used:
            match spans_of(self._spans.of_cell(cell)):
                case [span] if span in stored and not self._runs_within(graph.name, span.owner):
                    del stored[span]
        return set(list(stored)[:_MOST_HIDDEN])

    def _runs_within(self, function: str, owner: str) -> bool:
        """Whether the function only runs during a call of the owner, which does not recur."""
        reachable = self._reachable_without(owner)
        return bool(function) and reachable is not None and function not in reachable

    def _find_reachable_without(self, owner: str) -> set[str] | None:
        if any(nx.has_path(self._calls, callee, owner) for callee in self._calls[owner]):
            return None
        others = nx.restricted_view(self._calls, [owner], [])
        entries = {n for n in others if n not in self._records.closed or not self._calls.pred[n]}
        return entries.union(*(nx.descendants(others, entry) for entry in entries))

    def _share_codes(self) -> None:
        """Nullable references into one object have one code, so that a copy converts nothing."""
        shared: dict[tuple[Span, Record | None], Range] = {}
        cells = [
            (cell, found)
            for cell, found in self.of.items()
            if isinstance(found, Coded) and found.is_nullable
        ]
        for _, found in cells:
            if found.offsets.constant is None:
                key = found.span, found.pointee
                shared[key] = found.offsets.union(shared.get(key, found.offsets))
        for cell, found in cells:
            offsets = shared.get((found.span, found.pointee), OFFSETS)
            if offsets != OFFSETS and offsets.covers(found.offsets):
                self.of[cell] = Coded(found.span, found.pointee, offsets, True)

    def _pass_codes_on(self) -> None:
        """A parameter that is never null keeps the code too, if that is all that it is given."""
        waiting = [cell for cell in self._spans.merges if isinstance(cell, Node)]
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
            for cell in self._spans.merges
            if isinstance(cell, Node) and cell not in self.of
            if (found := self._sliced(cell)) and not self._is_among_slots(found)
        }
        for cell in (*passing, *(c for c, found in self.of.items() if isinstance(found, Sliced))):
            uses.subtract(self._spans.sources[cell])
        while followed := [cell for cell in passing if uses[cell]]:
            for cell in followed:
                del passing[cell]
                uses.update(self._spans.sources[cell])
        self.of |= passing.items()
        self.unfollowed = {value for value, count in uses.items() if not count}

    def _common_code(self, cell: Node) -> Coded | None:
        """Parameters that have no format yet do not count against it."""
        formats: set[Format | None] = set()
        for value in self._spans.sources[cell]:
            source = self._spans.cell_of(value) if isinstance(value, Node) else None
            if source in self.of or not (isinstance(source, Node) and source in self._spans.merges):
                formats.add(self.of.get(source) if source else None)
        match list(formats), list(self._spans.of_cell(cell).items()):
            case [Coded(span, _, covered, True) as code], [(own, offsets)]:
                return code if own == span and covered.covers(offsets) else None
        return None


def _is_null_test(node: Node) -> bool:
    return node.method in ("==", "!=") and isinstance(node.operands[1], Const)


def _origin(value: Value) -> Value:
    while isinstance(value, Node) and value.method in MOVING:
        value = value.operands[0]
    return value
