"""An image as routines, each decoded from its bytes and paired with what it is permitted."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from avr_backend.check.decoding import CALLS, Instruction, decode
from avr_backend.check.faults import Fault, Rule
from avr_backend.check.flow import Graph, graph_of
from avr_backend.check.idioms import READ_STACK, StackCheck, fused, stack_check_at
from avr_backend.check.terms import Grants, Outline, Patching, Permit, Signature


@dataclass(frozen=True)
class Routine:
    outline: Outline
    permit: Permit
    signature: Signature
    graph: Graph
    steps: dict[int, list[Instruction]]  # of each block, with its idioms fused
    stubs: frozenset[int]  # the blocks that do nothing but trap
    check: StackCheck | None  # the one that it starts with
    entry_check: StackCheck | None  # the one at its checked entry

    @property
    def name(self) -> str:
        return self.outline.name

    @property
    def has_frame(self) -> bool:
        return any(step.name == READ_STACK for steps in self.steps.values() for step in steps)


class Program:
    """`code` lies at `origin`. `faults` has those that decoding alone shows."""

    def __init__(
        self,
        code: bytes,
        origin: int,
        outlines: Sequence[Outline],
        patching: Patching,
        grants: Grants,
    ) -> None:
        self.grants = grants
        self.patching = patching
        self.span = range(origin, origin + len(code))
        self.faults: list[Fault] = []
        self._code = code
        self.signatures = {name: entry.signature for name, entry in grants.outside.items()}
        self.signatures |= {item.name: self._signature(item) for item in outlines}
        self.names = {entry.address: name for name, entry in grants.outside.items()}
        self.names |= {item.start: item.name for item in outlines}
        self.dead_ends = {
            at for at, name in self.names.items() if not self.signatures[name].returns
        }
        self.last_calls = {*self.dead_ends, grants.interpreter.address}
        self._trap_routines = {
            at for at in self.dead_ends if not self.signatures[self.names[at]].arguments
        }
        self.routines = {item.name: self._routine(item) for item in outlines}
        self._check_layout(outlines)

    def bytes_at(self, span: range) -> bytes:
        first, stop = (max(at - self.span.start, 0) for at in (span.start, span.stop))
        return self._code[first:stop]

    def is_helper(self, name: str) -> bool:
        return name in self.routines and name not in self.grants.functions

    @functools.cached_property
    def pointed_at(self) -> set[int | None]:
        """Where a call through a pointer may lead."""
        pointers = {p for permit in self.grants.functions.values() for p in permit.pointers}
        targets = {name for pointer in pointers for name in pointer.targets or ()}
        return {
            *self.grants.pointed_outside,
            *(r.outline.start for r in self.routines.values() if r.name in targets),
            *(routine.outline.checked_entry for routine in self.routines.values()),
            *(address for table in self.grants.tables for address in table.span[::4]),
        }

    def _report(self, rule: Rule, address: int, cause: str) -> None:
        self.faults.append(Fault(rule, address, cause))

    def _signature(self, outline: Outline) -> Signature:
        """The emitter may choose one where all callers are in the image, as both ends are held to
        it. Elsewhere it may only promise to change less."""
        permit, said = self.grants.functions.get(outline.name), outline.signature
        if permit is None:
            return said
        if permit.signature is None:
            is_whole = said.results.bit_count() == (permit.results or 0).bit_count()
            return said if is_whole else said._replace(results=permit.results or 0)
        return permit.signature._replace(changes=permit.signature.changes & said.changes)

    def _routine(self, outline: Outline) -> Routine:
        native = range(outline.span.start, outline.bytecode.start)
        code = decode(self.bytes_at(native), native.start, self._report)
        entries = [at for at in (outline.start, outline.checked_entry) if at is not None]
        interpreter = self.grants.interpreter.address
        if outline.bytecode and not _ends_with_call(code, interpreter):
            self._report(
                Rule.BYTECODE, native.stop, "has bytecode that no interpreter is called for"
            )
        graph = graph_of(code, entries, outline.table_sizes, self.last_calls, self._report)
        checks = [stack_check_at(graph, entry, self._trap_routines) for entry in entries]
        return Routine(
            outline,
            self.grants.functions.get(outline.name, self.grants.helpers),
            self.signatures[outline.name],
            graph,
            {address: fused(block.instructions) for address, block in graph.blocks.items()},
            _stubs(graph, self.dead_ends),
            checks[0],
            checks[1] if checks[1:] else None,
        )

    def _check_layout(self, outlines: Sequence[Outline]) -> None:
        """No byte is two things, and no routine borrows the name of something granted."""
        spans = [item.span for item in outlines] + [table.span for table in self.grants.tables]
        spans.sort(key=lambda span: (span.start, span.stop))
        bounds = [self.span.start, *(at for s in spans for at in (s.start, s.stop)), self.span.stop]
        for before, after in itertools.pairwise(bounds):
            if before > after or after % 2:
                self._report(Rule.ANNOTATION, after, "has parts that overlap, or lie outside it")
        for outline in outlines:
            if (
                outline.name in self.grants.outside
                or self.routines[outline.name].outline != outline
            ):
                self._report(Rule.ANNOTATION, outline.start, f"has a second {outline.name}")


def _ends_with_call(code: Sequence[Instruction], target: int) -> bool:
    return bool(code) and code[-1].name == "call" and code[-1].target == target


def _stubs(graph: Graph, dead_ends: set[int]) -> frozenset[int]:
    return frozenset(
        address
        for address, block in graph.blocks.items()
        if [item.name for item in block.instructions[:-1]] in ([], ["mov"])
        and block.instructions[-1].name in CALLS
        and block.instructions[-1].target in dead_ends
    )
