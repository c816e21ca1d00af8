"""The fixpoint over all blocks of all functions. Calls of one function are not told apart."""

import heapq
from collections import Counter, defaultdict

from facade.core.model import APDU_SIZE, Role
from facade.core.types import Int, Kind, Range, RefType
from facade.tools.inference.contents import Content, anything, joined
from facade.tools.inference.evaluator import Evaluator, UnreachableError
from facade.tools.inference.facts import Facts
from facade.tools.inference.memory import Memory
from facade.tools.inference.state import Cells, State, join_into
from facade.tools.ssa import pointers
from facade.tools.ssa.aliasing import location_of
from facade.tools.ssa.counting import ranges_of
from facade.tools.ssa.graph import Block, Edge, ExitKind, Graph, Named, Node
from facade.tools.ssa.intervals import Interval
from facade.tools.ssa.pointers import OUTSIDE, Region
from facade.tools.ssa.program import Program, callee_of
from facade.tools.ssa.structure import Structure

_MOST_VISITS = 60  # of each node, on average
_MOST_FIELDS = 32  # of the statics, and of each frame, whose first values are followed
_MOST_REPLAYED = 40  # nodes
_WRITES_A_VISIT = 8  # that a load is held against, in the time that a node takes
_LEAST_BUDGET = 20_000
_PATIENCE = 2  # changes that one call or return makes, before they are widened


def infer(program: Program) -> Facts | None:
    """None if the program is too tangled to analyse in linear time."""
    return _Solver(program).run()


class _Solver:
    """The world outside calls the entry points in any order, and holds the statics in between."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.facts, self.memory = Facts(), Memory()
        self.evaluator = Evaluator(self.facts, self.memory, program.layouts)
        self.blocks: list[tuple[Graph, Block]] = []
        self.joins: set[Block] = set()
        self.shared: set[Node] = set()
        self.counted: dict[Node, Range] = {}
        for graph in reversed(program.callers_first()):
            structure = Structure(graph)
            self.blocks += [(graph, block) for block in structure.order]
            self.joins |= {block for block, ways in structure.edges_in.items() if len(ways) != 1}
            self.shared |= _used_in_other_blocks(structure)
            if structure.loops:
                ranges = ranges_of(structure)
                self.counted |= {node: ranges.of(node) for node in ranges.counted}
        self.straight = set(filter(_is_straight, program))
        self.position = {block: index for index, (_, block) in enumerate(self.blocks)}
        self.states: dict[Block, State] = {}
        self.exits: dict[Graph, Cells] = {}
        self.sites: defaultdict[Graph, set[Block]] = defaultdict(set)
        self.changes: Counter[object] = Counter()
        self.outside: Cells = {}
        self.foreign_sites: set[Block] = set()
        self.queue: list[int] = []
        self.waiting: set[Block] = set()
        self._find_entry_points()
        self._add_regions()

    def _find_entry_points(self) -> None:
        calls, mentions = self.program.calls(), self.program.mentions()
        self.unseen = {
            graph
            for graph in self.program
            if graph.role.is_bindable or mentions[graph.name] > len(calls[graph.name])
        }
        self.can_be_called_back = bool(self.unseen)
        self.facts.entry_points = [
            graph
            for graph in self.program
            if graph in self.unseen or graph.role is not Role.PRIVATE
        ]

    def _add_regions(self) -> None:
        facts, memory, recursive = self.facts, self.memory, self.program.recursive()
        # The numbers of RAM come first, which keeps most masks short.
        for item in self.program.statics.values():
            if item.kind is not Kind.CONSTANT:
                memory.statics[item.name] = memory.add(item)
        self.static_bytes = sum(region.bytes for region in memory.statics.values())
        for graph in self.program:
            is_single = graph.name not in recursive and not self.can_be_called_back
            facts.locals[graph] = {
                n: memory.add(item, is_single) for n, item in graph.locals.items()
            }
            facts.read_by[graph] = facts.written_by[graph] = 0
        for item in self.program.statics.values():
            if item.name not in memory.statics:
                memory.statics[item.name] = memory.add(item)
        facts.statics = memory.statics
        memory.escape(sum(r.bytes for r in memory.statics.values() if not r.is_followed))
        self.first_cells: defaultdict[Graph | None, Cells] = defaultdict(dict)
        for graph in self.program:
            for node in graph.nodes():
                if node.method == "load" and isinstance(name := node.operands[0], Named):
                    owner = graph if name.name in graph.locals else None
                    self._add_field(self.evaluator.region(graph, name.name), node, owner)
        self.outside = dict(self.first_cells[None])

    def _add_field(self, region: Region | None, load: Node, owner: Graph | None) -> None:
        _, start, size = location_of(load)
        if region is None or not (region.is_ram and region.is_single):
            return
        first = 1 << region.first + start
        cell = (first << size) - first
        if cell & ~region.bytes or not isinstance(load.type, Int | RefType):
            return
        if len(self.first_cells[owner]) == _MOST_FIELDS:
            return
        self.evaluator.fields[cell] = None
        if isinstance(load.type, Int):
            self.first_cells[owner][cell] = self.memory.first_number(region, first, load.type)
        else:
            self.first_cells[owner][cell] = self.memory.first_pointer(region, first)

    def run(self) -> Facts | None:
        self._enter_from_outside()
        budget = _LEAST_BUDGET + _MOST_VISITS * sum(len(b.nodes) + 1 for _, b in self.blocks)
        while self.queue:
            graph, block = self.blocks[heapq.heappop(self.queue)]
            self.waiting.remove(block)
            budget -= len(block.nodes) + 1
            if budget < self.memory.work // _WRITES_A_VISIT:
                return None
            self._visit(graph, block)
        self.facts.escaped = self.memory.escaped
        return self.facts

    def _wake(self, block: Block) -> None:
        if block not in self.waiting and block in self.states:
            self.waiting.add(block)
            heapq.heappush(self.queue, self.position[block])

    def _visit(self, graph: Graph, block: Block) -> None:
        evaluator, facts = self.evaluator, self.facts
        evaluator.enter(graph, block, self.states[block].copy())
        if block is graph.blocks[0]:
            evaluator.state.cells |= self.first_cells[graph]
        try:
            for node in block.nodes:
                result = self._call(node) if node.is_opaque else evaluator.evaluate(node)
                if node.type is not None:
                    evaluator.define(node, result, block)
        except UnreachableError:
            pass
        else:
            self._leave(graph, block)
        if evaluator.read & ~facts.read_by[graph] or evaluator.written & ~facts.written_by[graph]:
            facts.read_by[graph] |= evaluator.read
            facts.written_by[graph] |= evaluator.written
            evaluator.stale |= {graph.blocks[0], *self.sites[graph]}
        if evaluator.has_escaped:
            evaluator.has_escaped = False
            evaluator.stale.update(self.states)
        while evaluator.stale:
            self._wake(evaluator.stale.pop())

    def _leave(self, graph: Graph, block: Block) -> None:
        evaluator, state, exit = self.evaluator, self.evaluator.state, block.exit
        if exit.kind is ExitKind.RETURN:
            self._return(graph, None if exit.value is None else evaluator.get(exit.value))
        leaving = []
        for index, edge in enumerate(exit.edges):
            evaluator.state = state.copy() if index + 1 < len(exit.edges) else state
            try:
                evaluator.take_edge(index)
            except UnreachableError:
                continue
            leaving.append((edge, evaluator.state, list(map(evaluator.get, edge.arguments))))
        for edge, there, arguments in leaving:
            self._follow(block, edge, there, arguments)

    def _follow(self, block: Block, edge: Edge, state: State, arguments: list[Content]) -> None:
        self.facts.edges.add(edge)
        target, old = edge.target, self.states.get(edge.target)
        state.narrowed = {node: c for node, c in state.narrowed.items() if node in self.shared}
        if target not in self.joins:
            for parameter, argument in zip(target.parameters, arguments, strict=True):
                self.evaluator.define(parameter, argument)
            if old != state:
                self.states[target] = state
                self._wake(target)
            return
        is_back = self.position[target] <= self.position[block]
        pressure = self.changes[edge] if is_back else None
        changed = self._pass(target, arguments, pressure)
        if old is None:
            self.states[target] = State(state.cells, state.narrowed)
        else:
            changed |= bool(join_into(old.cells, state.cells, pressure))
            changed |= bool(join_into(old.narrowed, state.narrowed, pressure))
        if changed or old is None:
            self.changes[edge] += 1
            self._wake(target)

    def _pass(self, target: Block, arguments: list[Content], pressure: int | None) -> bool:
        """Tells whether a parameter has changed."""
        changed = False
        for parameter, argument in zip(target.parameters, arguments, strict=True):
            known = self.facts.values.get(parameter)
            bound = self.counted.get(parameter)
            if isinstance(argument, Interval) and bound:
                argument = argument.within(*bound) or argument
            both = argument if known is None else joined(known, argument, pressure)
            if both is not known:
                if isinstance(both, Interval) and isinstance(parameter.type, Int):
                    both = _clipped(both, parameter.type)
                self.evaluator.define(parameter, both)
                changed = True
        return changed

    # Calls

    def _pressure(self, origin: object) -> int | None:
        return self.changes[origin] - _PATIENCE if self.changes[origin] >= _PATIENCE else None

    def _call(self, node: Node) -> Content:
        evaluator, facts = self.evaluator, self.facts
        callee = self.program.graphs.get(callee_of(node) or "")
        if callee is None:
            return self._call_outside(node)
        self.sites[callee].add(evaluator.block)
        state, written = evaluator.state, facts.written_by[callee]
        arguments = list(map(evaluator.get, node.operands[1:]))
        self._enter(callee, arguments, state.cells, node)
        evaluator.read |= facts.read_by[callee]
        evaluator.written |= written
        if callee not in self.exits:
            raise UnreachableError
        if callee in self.straight:
            result = evaluator.replay(callee, arguments)
        else:
            state.forget(written)
            exits = self.exits[callee].items()
            state.cells |= {cell: held for cell, held in exits if cell & written}
            result = facts.results[callee]
        # A policy follows an integer result to a branch, which must be neither folded nor narrowed.
        return anything(node.type) if callee.is_whole and isinstance(node.type, Int) else result

    def _enter(self, callee: Graph, arguments: list[Content], cells: Cells, origin: object) -> None:
        """A change in a cell that the callee is not known to touch can wait until it is."""
        entry, pressure = callee.blocks[0], self._pressure(origin)
        changed = self._pass(entry, arguments, pressure)
        if entry in self.states:
            touched = self.facts.read_by[callee] | self.facts.written_by[callee]
            grown = join_into(self.states[entry].cells, cells, pressure)
            changed |= any(cell & touched for cell in grown)
            self.changes[origin] += changed or bool(grown)
        else:
            self.states[entry], changed = State(dict(cells)), True
        if changed:
            self._wake(entry)

    def _return(self, graph: Graph, result: Content) -> None:
        facts, origin = self.facts, self.evaluator.block
        own = sum(region.bytes for region in facts.locals[graph].values())
        cells = {cell: held for cell, held in self.evaluator.state.cells.items() if not cell & own}
        if graph in self.exits:
            known, pressure = facts.results[graph], self._pressure(origin)
            both = facts.results[graph] = joined(known, result, pressure)
            if isinstance(both, Interval) and isinstance(graph.result, Int) and both is not known:
                facts.results[graph] = _clipped(both, graph.result)
            grown = join_into(self.exits[graph], cells, pressure)
            changed = both is not known or any(cell & facts.written_by[graph] for cell in grown)
            self.changes[origin] += changed or bool(grown)
        else:
            self.exits[graph], facts.results[graph], changed = cells, result, True
        if changed:
            self.evaluator.stale |= self.sites[graph]
        if graph in facts.entry_points:
            self.evaluator.escape(result)
            self._leave_to_outside(cells, origin)

    def _call_outside(self, node: Node) -> Content:
        evaluator = self.evaluator
        for operand in node.operands:
            evaluator.escape(evaluator.get(operand))
        reached = OUTSIDE
        if self.can_be_called_back:
            reached |= self.static_bytes
            self.foreign_sites.add(evaluator.block)
            self._leave_to_outside(evaluator.state.cells, node)
            evaluator.state.forget(reached)
            evaluator.state.cells |= self.outside
        evaluator.read |= reached
        evaluator.written |= reached
        return anything(node.type)

    def _leave_to_outside(self, cells: Cells, origin: object) -> None:
        if join_into(self.outside, cells, self._pressure((origin, None))):
            self.changes[origin, None] += 1
            self.evaluator.stale |= self.foreign_sites
            self._enter_from_outside()

    def _enter_from_outside(self) -> None:
        for graph in self.facts.entry_points:
            arguments = [anything(parameter.type) for parameter in graph.parameters]
            if graph.role.is_hook and graph not in self.unseen:
                arguments = [{pointers.Span(pointers.ELSEWHERE, APDU_SIZE): pointers.AT_START}]
            self._enter(graph, arguments, self.outside, graph)


def _is_straight(graph: Graph) -> bool:
    """Such as one that sets up a context. It is worth following for each call by itself."""
    nodes = graph.blocks[0].nodes
    is_short = len(graph.blocks) == 1 and len(nodes) <= _MOST_REPLAYED
    return is_short and not graph.locals and not any(node.is_opaque for node in nodes)


def _used_in_other_blocks(structure: Structure) -> set[Node]:
    """Or through a conversion that is."""
    found = {
        value
        for block in structure.order
        for value in block.uses()
        if isinstance(value, Node) and structure.homes.get(value) is not block
    }
    converted = (node.operands[0] for node in found if node.method == "copy")
    return found | {value for value in converted if isinstance(value, Node)}


def _clipped(values: Interval, type: Int) -> Interval:
    return values if type.range.covers(values.range) else values.within(*type.range) or values
