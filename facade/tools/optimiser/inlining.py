"""Chooses the calls to inline: those that shrink the module, and those that are hot enough."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from facade.core import limits
from facade.core.model import Object
from facade.core.types import Kind
from facade.flow.orders import in_cycles
from facade.tools.names import Inlining
from facade.tools.optimiser import costs
from facade.tools.optimiser.costs import Cost, Estimate
from facade.tools.optimiser.promotion import MOST_LOCAL_BYTES, promote_locals
from facade.tools.optimiser.signatures import Constant
from facade.tools.optimiser.splicing import Frames, adopt_locals, clear, splice
from facade.tools.optimiser.summaries import Accesses, Summaries, Summary
from facade.tools.ssa.building import Builder
from facade.tools.ssa.graph import Graph, Named, Node, Value, resolve
from facade.tools.ssa.program import Program
from facade.tools.ssa.simplify import simplify

_LARGEST_CALLER = 3000
_LARGEST_COPIED_CALLEE = 12  # into a body of which each site in another extension gets a copy
_MOST_CARRIED = 16  # bytes of one object that a loop keeps in registers
_FEWEST_ITERATIONS = 4  # for that to pay
_SHARED_CREDIT = 0.3  # for a local that other calls take too, and which they may keep in memory
_FRAME = Cost(12, 18)  # to make one and to give it up
_CONTEXT = Cost(1, 3)  # what a body gains from being optimised and allocated with its caller


class _Site(NamedTuple):
    caller: Graph
    call: Node


def inline(program: Program, summaries: Summaries, only_trivial: bool = False) -> None:
    """Callees first. With `only_trivial`, takes the bodies that are no larger than a call."""
    inliner = _Inliner(program, summaries, only_trivial)
    for graph in reversed(program.callers_first()):
        inliner.inline_into(graph)
        inliner.choose_calls_of(graph)
    program.drop_unused()


class _Inliner:
    def __init__(self, program: Program, summaries: Summaries, only_trivial: bool) -> None:
        self._program, self._summaries, self._only_trivial = program, summaries, only_trivial
        self._calls, self._closed = program.calls(), program.closed()
        self._recursive, self._frames = program.recursive(), Frames(program)
        self._chosen: defaultdict[Graph, dict[Node, Graph]] = defaultdict(dict)
        self._sizes = {graph: summaries[graph].size for graph in program}
        self._passings = functools.cache(self._count_passings)
        if not only_trivial:
            self._estimate = Estimate.of(program, summaries.counts_in)
            counts = self._estimate.counts
            self._runs = {node: count for block, count in counts.items() for node in block.nodes}

    def choose_calls_of(self, callee: Graph) -> None:
        """A function whose calls are all inlined goes, which may pay for the costlier ones."""
        is_barred = callee.is_whole or callee.inlining is Inlining.NEVER
        if is_barred or callee.name in self._recursive or not self._calls[callee.name]:
            return
        summary = self._summaries[callee]
        sites = [_Site(*site) for site in self._calls[callee.name]]
        allowed = [site for site in sites if self._may_inline(site, summary)]
        if self._only_trivial:
            chosen = [site for site in allowed if _is_trivial(site.call, summary)]
        elif callee.inlining is Inlining.ALWAYS:
            chosen = allowed
        else:
            gains = {site: self._gain(site, summary) for site in allowed}
            chosen = [site for site in allowed if gains[site] > 0]
            freed = self._estimate.gain(0, -summary.size - 1 - _FRAME.size * bool(callee.locals))
            is_last = callee.name in self._closed and allowed == sites
            if is_last and freed + sum(min(gain, 0) for gain in gains.values()) > 0:
                chosen = allowed
        if callee.locals:  # a call that stayed would have them on the stack twice
            still_calling = {site.caller for site in set(sites).difference(chosen)}
            chosen = [site for site in chosen if site.caller not in still_calling]
        for caller, call in chosen:
            grown = self._sizes[caller] + self._cost_at(_Site(caller, call), summary).size
            if grown < _LARGEST_CALLER and self._frames.reserve(caller, callee):
                self._chosen[caller][call], self._sizes[caller] = callee, grown

    def _may_inline(self, site: _Site, callee: Summary) -> bool:
        caller, body = site.caller, callee.graph
        if body.is_bytecode != caller.is_bytecode or not self._frames.may_merge(caller, body):
            return False
        if len(site.call.source.chain) + callee.nesting > limits.MAX_CALLERS:
            return False
        return not (caller.classes and not callee.is_leaf and self._lends_counted_fields(site))

    def _lends_counted_fields(self, site: _Site) -> bool:
        """Then the call holds their instance until it returns."""
        roots = self._summaries[site.caller].roots.of_all(site.call.operands)
        return any(owner and owner.is_counted for owner in map(site.caller.owner_of, roots))

    def _cost_at(self, site: _Site, callee: Summary) -> Cost:
        if self._only_trivial:
            return Cost(callee.size, 0)
        constants = (Constant.of(value, site.caller) for value in site.call.operands[1:])
        return callee.given(tuple(constant and constant.origin for constant in constants))

    def _gain(self, site: _Site, callee: Summary) -> float:
        (caller, call), body = site, self._cost_at(site, callee)
        if caller.is_inlined_by_policy:  # with a local object it could not be
            takes_local = any(_is_local(value, caller) for value in call.operands)
            return 1 if takes_local or body.size <= _LARGEST_COPIED_CALLEE else -1
        passing, runs = costs.cost_of_node(call), self._runs[call]
        added = body.size - passing.size - _CONTEXT.size
        saved = runs * (passing.time + _CONTEXT.time + callee.time - body.time)
        saved += runs * _FRAME.time * bool(callee.graph.locals)
        for freed in self._accesses_freed(site, callee):
            added, saved = added - freed.size, saved + freed.time
        return self._estimate.gain(0 if caller.is_bytecode else saved, added)

    def _accesses_freed(self, site: _Site, callee: Summary) -> Iterator[Cost]:
        """An object that calls keep in memory can be in variables once they are inlined: a local
        for good, and any other small one for the length of a loop."""
        caller, call = site
        runs, entries = self._runs[call], self._estimate.counts[caller.blocks[0]]
        passed = dict[Value, Value](zip(callee.graph.parameters, call.operands[1:], strict=True))
        is_in_loop = runs >= _FEWEST_ITERATIONS * entries
        may_be_carried = callee.is_leaf and is_in_loop and not caller.is_bytecode  # no registers
        for root, own in callee.accesses.items():
            value = passed.get(root, root)
            item = caller.object(value)
            if item is None or item.kind is not Kind.RAM:
                continue
            passings = self._passings(caller)[value]
            if own.direct == callee.uses[root] and passings and item.size <= MOST_LOCAL_BYTES:
                held = self._summaries[caller].accesses.get(value, Accesses())
                size = own.size * 0.7 + held.size / 2 / passings
                time = own.time * runs + held.time * entries / passings
                credit = 1 if passings == 1 else _SHARED_CREDIT
                yield Cost(credit * size, credit * time)
            elif may_be_carried and own.methods == {"load", "store"} and item.size <= _MOST_CARRIED:
                yield Cost(own.size / 2, (own.time + 2 * item.size) * runs)

    def _count_passings(self, caller: Graph) -> Counter[Value]:
        """For each local that only calls keep in memory, how many do."""
        summary, calls = self._summaries[caller], (n for n in caller.nodes() if n.method == "call")
        passed = Counter(v for call in calls for v in call.operands if _is_local(v, caller))
        return Counter(
            {
                local: count
                for local, count in passed.items()
                if count + summary.accesses.get(local, Accesses()).direct == summary.uses[local]
            }
        )

    def inline_into(self, graph: Graph) -> None:
        chosen = self._chosen.pop(graph, {})
        if not chosen:
            return
        homes, repeats = graph.homes(), Counter(chosen.values())
        adopted: dict[Graph, dict[str, Object]] = {c: adopt_locals(graph, c) for c in repeats}
        repeated = in_cycles({block: block.successors() for block in graph.blocks})
        is_stale = {
            call: bool(callee.locals) and (repeats[callee] > 1 or homes[call] in repeated)
            for call, callee in chosen.items()
        }
        for call in reversed([node for node in graph.nodes() if node in chosen]):
            block, callee = homes[call], chosen[call]  # the later ones went first, so it is there
            call.operands = [resolve(operand) for operand in call.operands]
            splice(graph, block, call, callee, adopted[callee])
            for item in adopted[callee].values() if is_stale[call] else ():
                clear(Builder.at_end(block), item, self._program.layouts[item.layout])
            callee.is_copied = True
        simplify(graph)
        promote_locals(graph)
        self._summaries.pop(graph, None)


def _is_trivial(call: Node, callee: Summary) -> bool:
    return callee.size <= costs.size_of_node(call) + _CONTEXT.size and not callee.graph.locals


def _is_local(value: Value, graph: Graph) -> bool:
    return isinstance(value, Named) and value.name in graph.locals
