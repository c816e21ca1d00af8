"""Runs the nodes of one block on what their operands may be."""

import functools
from collections import defaultdict

from facade.core.arithmetic import COMPARISONS, MIRRORED, NEGATED
from facade.core.model import Const
from facade.core.types import Int, Layout, RefType
from facade.tools.inference.contents import Content, anything, joined
from facade.tools.inference.facts import Access, Facts
from facade.tools.inference.memory import Fill, Memory, Move, Store
from facade.tools.inference.state import Cells, State
from facade.tools.ssa import pointers
from facade.tools.ssa.aliasing import size_reached
from facade.tools.ssa.graph import Block, ExitKind, Graph, Named, Node, Value, constant, int_type
from facade.tools.ssa.intervals import ANY, ZERO, Interval, result_of, spread
from facade.tools.ssa.pointers import Pointer, Region
from facade.tools.ssa.ranges import signed_amount

_WRAP = 1 << 16  # of an offset


class UnreachableError(Exception):
    """No run goes on from here."""


class Evaluator:
    """It notes what each block has consulted, and which blocks must be run again."""

    def __init__(self, facts: Facts, memory: Memory, layouts: dict[str, Layout]) -> None:
        self.facts, self.memory, self.layouts = facts, memory, layouts
        self.graph: Graph
        self.block: Block
        self.state = State()
        self.stale: set[Block] = set()
        self.has_escaped = False
        self.read = self.written = 0
        self.fields: dict[int, None] = {}  # the cells that the code names
        self._users: defaultdict[Node, set[Block]] = defaultdict(set)
        self._readers: defaultdict[Region, dict[Block, int]] = defaultdict(dict)

    def enter(self, graph: Graph, block: Block, state: State) -> None:
        self.graph, self.block, self.state = graph, block, state
        self.read = self.written = 0

    def region(self, graph: Graph, name: str) -> Region | None:
        return self.facts.locals[graph].get(name) or self.facts.statics.get(name)

    def get(self, value: Value) -> Content:
        if isinstance(value, Node):
            self._users[value].add(self.block)
            narrowed = self.state.narrowed
            if value in narrowed:
                return narrowed[value]
            if value.method == "copy" and value.operands[0] in narrowed:
                inner, type = narrowed[value.operands[0]], value.type
                return (
                    inner.wrapped(type)
                    if isinstance(inner, Interval) and isinstance(type, Int)
                    else inner
                )
            return self.facts.values.get(value)
        if isinstance(value, Named):
            region = self.region(self.graph, value.name)
            return pointers.whole(region) if region else anything(value.type)
        if isinstance(value.type, Int):
            return Interval.exactly(value.value)
        return pointers.NULL if isinstance(value.type, RefType) else None

    def number(self, value: Value) -> Interval:
        found = self.get(value)
        assert isinstance(found, Interval)
        return found

    def pointer(self, value: Value) -> Pointer:
        found = self.get(value)
        assert isinstance(found, dict)
        return found

    def define(self, node: Node, content: Content, current: Block | None = None) -> None:
        """The `current` block will see the new content anyway."""
        old = self.facts.values.get(node)
        self.facts.values[node] = content
        if old != content:
            self.stale |= self._users[node] - {current}

    def escape(self, content: Content) -> None:
        if isinstance(content, dict):
            self.has_escaped |= self.memory.escape(pointers.bytes_spanned(content))

    def replay(self, callee: Graph, arguments: list[Content]) -> Content:
        """Runs a function of one block on the caller's cells, and notes no facts of it."""
        facts, graph, state, (block,) = self.facts, self.graph, self.state, callee.blocks
        values = dict(zip(block.parameters, arguments, strict=True))
        self.facts = Facts(values, statics=facts.statics, locals=facts.locals)
        self.graph, self.state = callee, State(state.cells)
        try:
            for node in block.nodes:
                values[node] = self.evaluate(node)
            return None if block.exit.value is None else self.get(block.exit.value)
        finally:
            self.facts, self.graph, self.state = facts, graph, state
            state.holders.clear()

    def evaluate(self, node: Node) -> Content:
        """Of any node but a call."""
        receiver = node.operands[0]
        if isinstance(receiver.type, Int):
            return self._integer(node)
        if node.is_volatile:
            for operand in node.operands:
                self.escape(self.get(operand))
        match node.method:
            case "load":
                return self._load(node)
            case "store":
                self._store(node)
            case "fill":
                self._fill(node, receiver, self.number(node.operands[1]))
            case "random":
                self._fill(node, node.operands[1], ANY[Int.U8])
            case "move":
                self._move(node)
            case "debug":
                self._note_read(node, node.operands[1], 0, self.number(node.operands[2]))
            case "nonnull":
                condition = self.number(node.operands[1])
                self.facts.passes[node] = condition.low > 0
                self._assume(node.operands[1], condition.where("!=", ZERO))
            case "fail":
                raise UnreachableError
            case _ if isinstance(receiver.type, RefType):
                return self._reference(node)
        return anything(node.type)

    # Integers, and what a test says of them

    def _integer(self, node: Node) -> Content:
        a, b = self.number(node.operands[0]), self.number(node.operands[-1])
        self.facts.operands[node] = a, b
        if node.method in ("below", "within"):
            passed = a.within(0, self.number(node.operands[1]).high - 1)
            self._assume(node.operands[0], passed)
            return passed
        assert isinstance(node.type, Int)
        return result_of(node.method, node.type, *map(self.number, node.operands))

    def _assume(self, value: Value, found: Interval | None) -> None:
        """Also of what the value was converted or moved from."""
        if found is None:
            raise UnreachableError
        if not isinstance(value, Node) or not isinstance(value.type, Int):
            return
        self.state.narrow(value, found)
        for cell, holder in self.state.holders.items():
            if holder is value and cell in self.state.cells:
                self.state.cells[cell] = found
        match value:
            case Node("copy", [inner]):
                amount, factor = 0, 1
            case Node("+", [inner, Const(number)]):
                amount, factor = signed_amount(number, value.type), 1
            case Node("<<", [inner, Const(count)]) if 0 <= count < value.type.bits:
                amount, factor = 0, 1 << count
            case Node("*", [inner, Const(factor)]) if factor > 0:
                amount = 0
            case _:
                return
        before = self.number(inner)
        if value.type.range.covers(before.times(factor).shifted(amount).range):
            low = found.floor if found.low <= before.low * factor + amount else found.low
            high = found.ceiling if found.high >= before.high * factor + amount else found.high
            self._assume(
                inner, before.within(-((amount - low) // factor), (high - amount) // factor)
            )

    def take_edge(self, index: int) -> None:
        """Narrows the state to the runs that leave by that edge."""
        exit = self.block.exit
        if exit.value is None:
            return
        tested = self.number(exit.value)
        if exit.kind is ExitKind.SWITCH:
            cases = len(exit.edges) - 1
            if index < cases:
                self._assume(exit.value, tested.within(index, index))
            elif tested.low >= 0:
                self._assume(exit.value, tested.within(cases, tested.ceiling))
            return
        match exit.value:
            case Node(operator, [a, b]) if operator in COMPARISONS and int_type(a):
                operator = NEGATED[operator] if index else operator
                x, y = self.number(a), self.number(b)
                self._assume(a, x.where(operator, y))
                self._assume(b, y.where(MIRRORED[operator], x))
            case _:
                self._assume(exit.value, tested.where("==" if index else "!=", ZERO))

    # References

    def _unit(self, node: Node) -> int:
        assert isinstance(node.type, RefType)
        return self.layouts[node.type.layout].size

    def _reference(self, node: Node) -> Content:
        pointer, argument = self.pointer(node.operands[0]), node.operands[-1]
        match node.method:
            case "copy":
                return pointer
            case "when":
                self.facts.passes[node] = self.number(argument).low > 0
                return (
                    pointer if self.facts.passes[node] else pointers.joined(pointer, pointers.NULL)
                )
            case "+":
                self.facts.distances[node] = self.number(argument)
                return pointers.moved(pointer, self.number(argument))
            case "step":
                distance = self.facts.distances[node] = self.number(argument).times(
                    self._unit(node)
                )
                ends = (distance, *(place.offsets.plus(distance) for place in pointer.values()))
                self.facts.passes[node] = all(Int.I16.range.covers(end.range) for end in ends)
                return _unless_empty(pointers.moved(pointer, distance, may_wrap=False))
            case "slice":
                start, lengths = constant(node.operands[1]) or 0, self.number(argument)
                self._pass_check(node.operands[0], start, lengths.low)
                return _unless_empty(pointers.sliced(pointer, start, lengths))
            case "-":
                return _distance(pointer, self.pointer(argument))
            case method if method in COMPARISONS:
                is_test = method in ("==", "!=") and isinstance(argument, Const)
                if is_test and _is_never_null(pointer):
                    return Interval.exactly(int(method == "!="))
                return Interval.of(0, 1)
            case "room" | "taken":
                return anything(node.type)
        for operand in node.operands:
            self.escape(self.get(operand))
        return anything(node.type)

    def _pass_check(self, reference: Value, displacement: int, size: int) -> Pointer:
        """Gives what is left of the reference, and bounds the index that it was made with."""
        left = _unless_empty(pointers.inside(self.pointer(reference), displacement, size))
        if isinstance(reference, Node):
            self.state.narrow(reference, left)
        match reference:
            case Node("+" | "step", [base, Node() as index]):
                bases, unit = self.pointer(base).items(), self._unit(reference)
                low = -displacement - max(place.offsets.high for _, place in bases)
                high = max(span.length - place.offsets.low for span, place in bases)
                high -= displacement + size
                known = self.number(index)
                cannot_wrap = high - _WRAP < known.low and known.high < low + _WRAP
                if cannot_wrap or reference.method == "step":
                    self._assume(index, known.within(-(-low // unit), high // unit))
        return left

    # Memory

    def _note_read(self, node: Node, reference: Value, start: int, sizes: Interval) -> int:
        access = self.facts.reads[node] = Access(self.pointer(reference), start, sizes)
        self.read |= (mask := access.bytes())
        return mask

    def _note_write(self, node: Node, reference: Value, start: int, sizes: Interval) -> int:
        access = self.facts.writes[node] = Access(self.pointer(reference), start, sizes)
        self.written |= (mask := access.bytes())
        return mask

    def _load(self, node: Node) -> Content:
        reference, start = node.operands[0], constant(node.operands[1]) or 0
        size = size_reached(node) or 0
        reached = self._note_read(node, reference, start, Interval.exactly(size))
        places = self._pass_check(reference, start, size)
        if node.is_volatile or not isinstance(node.type, Int | RefType):
            return anything(node.type)
        found = [
            self._read(span.region, pointers.first_bytes(span, place, start), node.type)
            for span, place in places.items()
        ]
        if reached in self.state.cells and len(found) == 1 and reached.bit_count() == size:
            self.state.holders[reached] = node
        return functools.reduce(joined, found)

    def _read(self, region: Region, starts: int, type: Int | RefType) -> Content:
        memory, reached = self.memory, spread(starts, type.size, 1)
        if not region.is_followed or (region.is_ram and reached & memory.escaped):
            return anything(type)
        held = self.state.cells.get(reached) if starts.bit_count() == 1 else None
        if held is not None:
            return (
                held.wrapped(type) if isinstance(held, Interval) and isinstance(type, Int) else held
            )
        memory.consulted.clear()
        found: Content
        if isinstance(type, Int):
            found = memory.number(region, starts, type)
        else:
            found = memory.pointer(region, starts)
        for consulted, mask in memory.consulted:
            readers = self._readers[consulted]
            readers[self.block] = readers.get(self.block, 0) | mask
        return found

    def _write(self, region: Region, node: Node, write: Store | Fill | Move) -> None:
        if region.is_ram and (changed := self.memory.write(region, node, write)):
            self.stale.update(b for b, mask in self._readers[region].items() if mask & changed)

    def _store(self, node: Node) -> None:
        reference, displacement, value = node.operands
        start, size, content = constant(displacement) or 0, size_reached(node) or 0, self.get(value)
        reached = self._note_write(node, reference, start, Interval.exactly(size))
        places, state = self._pass_check(reference, start, size), self.state
        cells = []
        for span, place in places.items():
            starts, region = pointers.first_bytes(span, place, start), span.region
            self._write(region, node, Store(starts, size, content))
            if not region.is_followed or reached & self.memory.escaped:
                self.escape(content)
            if region.is_single and region.is_ram and starts.bit_count() == 1:
                cells.append(spread(starts, size, 1))
        kept: Cells = {}
        if len(cells) == len(places) == 1:
            is_element = size == 1 and isinstance(reference, Named) and reached not in self.fields
            kept = {} if is_element or content is None else {reached: content}
        elif len(cells) == len(places) and sum(cells) == reached:
            kept = {at: joined(state.cells[at], content) for at in cells if at in state.cells}
        state.forget(reached)
        for cell, held in kept.items():
            state.set_cell(cell, held)
        if len(places) == 1 and reached in state.cells and isinstance(value, Node):
            state.holders[reached] = value

    def _block_write(self, node: Node, reference: Value) -> tuple[int, Interval, Pointer]:
        sizes = self.number(node.operands[2])
        reached = self._note_write(node, reference, 0, sizes)
        self.state.forget(reached)
        return reached, sizes, pointers.inside(self.pointer(reference), 0, max(sizes.low, 1))

    def _fill(self, node: Node, reference: Value, content: Interval) -> None:
        reached, sizes, places = self._block_write(node, reference)
        is_whole = not sizes.stride and reached.bit_count() == sizes.low and len(places) == 1
        for span in places:
            self._write(span.region, node, Fill(reached & span.region.bytes, content, is_whole))
            if is_whole and span.region.is_single and span.region.is_ram and content.high == 0:
                for cell in self.fields:
                    if cell & reached == cell:
                        self.state.set_cell(cell, ZERO)

    def _move(self, node: Node) -> None:
        reached, sizes, places = self._block_write(node, node.operands[0])
        read = self._note_read(node, node.operands[1], 0, sizes)
        origins = pointers.inside(self.pointer(node.operands[1]), 0, max(sizes.low, 1))
        sources = tuple(
            (span.region, pointers.first_bytes(span, place, 0), read & span.region.bytes)
            for span, place in origins.items()
        )
        for span, place in places.items() if sources else ():
            starts, size = pointers.first_bytes(span, place, 0), sizes.range.constant
            self._write(span.region, node, Move(reached & span.region.bytes, starts, size, sources))


def _unless_empty(pointer: Pointer) -> Pointer:
    if not pointer:
        raise UnreachableError
    return pointer


def _is_never_null(pointer: Pointer) -> bool:
    return all(
        span.region.item is not None and offsets.low >= 0 and offsets.high <= span.length
        for span, (_, offsets) in pointer.items()
    )


def _distance(a: Pointer, b: Pointer) -> Interval:
    """Within one object, it is that of the offsets."""
    region, *others = {span.region for span in (*a, *b)}
    if others or not region.is_single or not (_is_never_null(a) and _is_never_null(b)):
        return ANY[Int.I16]
    here, there = (
        functools.reduce(Interval.join, (starts.plus(offsets) for starts, offsets in side.values()))
        for side in (a, b)
    )
    return here.plus(there.times(-1)).wrapped(Int.I16)
