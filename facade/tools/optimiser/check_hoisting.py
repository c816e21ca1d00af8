"""Checks once, before a loop, all that its walking pointers will reach.

The accesses keep their checks. The prover learns from the new ones, and so proves those.
A new check either never fails, or fails just when the loop would, with the same trap and line.
"""

from collections import defaultdict
from dataclasses import dataclass

from facade.core import limits
from facade.core.model import Const
from facade.core.types import DATA, Int, Kind
from facade.tools.inference import Facts, infer
from facade.tools.optimiser.costs import Estimate
from facade.tools.ssa import pointers
from facade.tools.ssa.aliasing import Roots, location_of
from facade.tools.ssa.building import Builder, displacement
from facade.tools.ssa.counting import count_of, ranges_of, stride_of, trip_count
from facade.tools.ssa.graph import Graph, Node, Value, constant, int_type
from facade.tools.ssa.intervals import ANY, Interval
from facade.tools.ssa.program import Program
from facade.tools.ssa.ranges import Ranges
from facade.tools.ssa.simplify import simplify
from facade.tools.ssa.structure import Loop, Structure, with_preheaders
from facade.tools.ssa.sums import Sum, sum_of

_CHECK_TIME = 5
_HOISTED_TIME = 7
_HOISTED_SIZE = 2  # more than the checks in the loop had


@dataclass(frozen=True, eq=False)
class _Stream:
    """The accesses through one walking pointer."""

    checks: list[Node]
    first: Value
    stride: int
    start: int  # of the bytes that the first iteration reaches
    size: int

    @property
    def most_iterations(self) -> int:
        return limits.MAX_OBJECT_SIZE // abs(self.stride) + 1

    def passes_at(self, address: Sum, graph: Graph, facts: Facts) -> bool:
        pointer = facts.pointer(graph, address.reference)
        moved = pointer and pointers.moved(pointer, _offsets(address, facts))
        return bool(moved and pointers.is_inside(moved, self.start, self.size))

    def hoist(self, first: Sum, last: Sum, build: Builder) -> None:
        lowest, highest = (first, last) if self.stride > 0 else (last, first)
        length = build.number(highest.plus(-1, lowest).plus(1, Sum({}, self.size)))
        start = build.address(lowest.plus(1, Sum({}, self.start)))
        build.invoke(DATA, start, "slice", displacement(0), length)


@dataclass(frozen=True)
class _Candidate:
    graph: Graph
    structure: Structure
    loop: Loop
    iterations: Value  # or the most, if it has another exit
    most: int
    streams: dict[_Stream, tuple[Sum, Sum]]  # each with its first and its last value


def _offsets(total: Sum, facts: Facts) -> Interval:
    """What its integers may add up to."""
    found = Interval.exactly(total.constant)
    for value, factor in total.terms.items():
        if type := int_type(value):
            found = found.plus((facts.interval(value) or ANY[type]).times(factor))
    return found


def hoist_checks(program: Program) -> None:
    graphs = [graph for graph in program if graph.loop_headers() and not graph.is_compact]
    candidates = [candidate for graph in graphs for candidate in _candidates(graph)]
    if candidates:
        estimate = Estimate.of(program)
        candidates = [candidate for candidate in candidates if _pays(candidate, estimate)]
    if candidates and (facts := infer(program)):
        for candidate in candidates:
            _hoist(candidate, facts)
    for graph in graphs:
        simplify(graph)


def _pays(candidate: _Candidate, estimate: Estimate) -> bool:
    loop = candidate.loop
    runs, entered = estimate.counts[loop.header], estimate.counts[loop.entries[0][0]]
    if len(loop.exits()) > 1:
        runs /= 2  # a search may well end at once
    saved = len(candidate.streams) * (_CHECK_TIME * runs - _HOISTED_TIME * entered)
    return estimate.gain(saved, _HOISTED_SIZE) > 0


def _candidates(graph: Graph) -> list[_Candidate]:
    structure, found = with_preheaders(graph), []
    ranges = ranges_of(structure)
    for loop in structure.loops:
        streams = _streams(loop)
        if not (count := streams and count_of(loop, structure, ranges)):
            continue
        iterations = trip_count(count, ranges, Builder.at_end(loop.entries[0][0]))
        if iterations and not all(
            _is_fixed(v, ranges) for v in (iterations, *(p.first for p in streams))
        ):
            steps = sum_of(iterations, ranges).plus(1, Sum({}, -1))
            firsts = {item: sum_of(item.first, ranges) for item in streams}
            ends = {item: (first, first.plus(item.stride, steps)) for item, first in firsts.items()}
            found.append(
                _Candidate(graph, structure, loop, iterations, count.iterations.high, ends)
            )
    return found


def _is_fixed(value: Value, ranges: Ranges) -> bool:
    """It is a constant, or at a constant place in a named object."""
    return not any(isinstance(term, Node) for term in sum_of(value, ranges).terms)


def _streams(loop: Loop) -> list[_Stream]:
    accesses: defaultdict[Value, list[Node]] = defaultdict(list)
    for node in loop.nodes():
        if node.method in ("load", "store") and not node.is_volatile:
            accesses[location_of(node).base].append(node)
    streams: list[_Stream] = []
    for index, pointer in enumerate(loop.header.parameters):
        if accesses[pointer] and (stride := stride_of(loop, index)):
            locations = list(map(location_of, accesses[pointer]))
            start = min(location.start for location in locations)
            size = max(location.start + location.size for location in locations) - start
            first = loop.entries[0][1].arguments[index]
            streams.append(_Stream(accesses[pointer], first, stride, start, size))
    return streams


def _hoist(candidate: _Candidate, facts: Facts) -> None:
    graph, iterations = candidate.graph, candidate.iterations
    counts = facts.interval(iterations)
    if counts is None:
        return  # no run comes here
    most = min(counts.high, candidate.most)
    safe: list[_Stream] = []
    doubtful: list[_Stream] = []
    for item, ends in candidate.streams.items():
        is_short = most <= item.most_iterations
        is_safe = is_short and all(item.passes_at(end, graph, facts) for end in ends)
        (safe if is_safe else doubtful).append(item)
    if doubtful and not _fail_alike(doubtful, candidate, facts):
        doubtful = []
    if not (hoisted := [*doubtful, *safe]):
        return
    build = Builder.at_end(candidate.loop.entries[0][0], hoisted[0].checks[0].source)
    if not _is_lone_run_of_bytes(doubtful):
        _check_for_null(doubtful, candidate, facts, build)
        most = min([most, *(item.most_iterations for item in doubtful)])
    if most < Int.I16.range.high and constant(iterations) != most:
        build.invoke(None, iterations, "below", Const(most + 1, Int.U16))
    for item in hoisted:
        item.hoist(*candidate.streams[item], build)


def _is_lone_run_of_bytes(items: list[_Stream]) -> bool:
    """Then its one check tells of null too, and of any count."""
    match items:
        case [_Stream(stride=1 | -1, size=1)]:
            return True
    return False


def _check_for_null(
    items: list[_Stream], candidate: _Candidate, facts: Facts, build: Builder
) -> None:
    """Null has a trap of its own, so the first iteration's checks keep their order up to there."""
    streams = {node: item for item in items for node in item.checks}
    suspects = {
        item.checks[0] for item in items if _may_be_null(facts.pointer(candidate.graph, item.first))
    }
    for node in candidate.loop.nodes():
        if suspects and node in streams:
            _, start, size = location_of(node)
            reached = build.advance(streams[node].first, start)
            build.invoke(DATA, reached, "slice", displacement(0), Const(size, Int.U16))
        suspects.discard(node)


def _may_be_null(pointer: pointers.Pointer | None) -> bool:
    return not pointer or any(span == pointers.NO_SPAN or not span.is_exact for span in pointer)


def _fail_alike(items: list[_Stream], candidate: _Candidate, facts: Facts) -> bool:
    """Whether the loop must come to each of their checks, all of one line, and nothing else in it
    can be seen once one has failed."""
    loop, structure, roots = candidate.loop, candidate.structure, Roots(candidate.graph)
    checks = [node for item in items for node in item.checks]
    passing = {node for item in candidate.streams for node in item.checks}
    return (
        not loop.children
        and len(loop.exits()) == 1
        and all(structure.dominates(structure.homes[node], loop.latches[0][0]) for node in checks)
        and all(node.source.chain == checks[0].source.chain for node in checks)
        and all(_is_silent(node, node in passing, roots, facts) for node in loop.nodes())
    )


def _is_silent(node: Node, is_checked: bool, roots: Roots, facts: Facts) -> bool:
    """It has no effect that outlasts a trap, and no trap but the one that is checked for."""
    if node.method not in ("load", "store") or node.is_volatile:
        return node.is_pure or is_checked
    reference, is_load = node.operands[0], node.method == "load"
    is_plain = is_load or (int_type(node.operands[2]) and roots.kinds(reference) is Kind.RAM)
    if not is_plain or roots.may_be_secret(reference):
        return False
    access = (facts.reads if is_load else facts.writes).get(node)
    return is_checked or (access is not None and access.is_inside)
