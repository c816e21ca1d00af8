"""Takes out of the claims whatever the checker could not prove.

The verifier and the checker reason in different ways, so a true claim may be lost. Most of those
were of no use. An access that has needed one gets a check at run time instead.
"""

import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from avr_backend.checker.arithmetic import Byte
from avr_backend.checker.claims import (
    Claim,
    Label,
    Reference,
    Routine,
    Sum,
    Word,
    end_of,
)
from avr_backend.checker.grants import Fault
from avr_backend.emit.assembler import Assembly
from avr_backend.machine import Instruction, Item
from camille.binding.context import CompileContext

INDEX_TESTS = ("below", "within")
_FARTHEST_TEST = 24  # instructions


def weaken(routines: dict[str, Routine], faults: Iterable[Fault]) -> bool:
    """Tells whether any claim has changed."""
    before = dict(routines)
    for fault in faults:
        routine = routines.get(fault.routine)
        if isinstance(fault.claimant, int) and routine:
            label = _weaker_label(routine.labels[fault.claimant], fault.subject)
            routines[fault.routine] = replace(
                routine, labels={**routine.labels, fault.claimant: label}
            )
        elif isinstance(fault.claimant, str) and (callee := routines.get(fault.claimant)):
            requires, ensures = (
                _without(c, fault.subject)
                for c in (callee.contract.requires, callee.contract.ensures)
            )
            contract = callee.contract._replace(requires=requires, ensures=ensures)
            routines[fault.claimant] = replace(callee, contract=contract)
    return routines != before


def make_opaque(routines: dict[str, Routine], faults: Iterable[Fault], code: Assembly) -> bool:
    """An access after a test of its index may be easier to prove if that index is an unknown.

    Tells whether any routine has changed.
    """
    before, placed = dict(routines), code.placed()
    for fault in faults:
        if fault.rule == "bounds" and (routine := routines.get(fault.routine)):
            stop = bisect.bisect_left(placed, fault.offset, key=lambda pair: pair[0])
            steps = _last_steps_to_index(placed[max(stop - _FARTHEST_TEST, 0) : stop])
            routines[fault.routine] = replace(routine, opaque=routine.opaque.union(steps))
    return routines != before


def _last_steps_to_index(placed: Sequence[tuple[int, Item]]) -> Iterator[int]:
    """The instructions that have made the registers which the last of those tests reads."""
    test, wanted = None, 0
    for offset, item in reversed(placed):
        site = item.origin.site
        if test is None and isinstance(site, CompileContext) and site.invoke.method in INDEX_TESTS:
            test = site
        if isinstance(item, Instruction):
            reads, writes = item.registers()
            if writes & wanted and item.name not in ("mov", "movw"):
                yield offset
                wanted &= ~writes
            elif writes & wanted or (test is not None and site is test):
                wanted = wanted & ~writes | reads


def _weaker_label(label: Label, subject: object) -> Label:
    if isinstance(subject, Label):
        claim = Claim() if label.entries else label.claim
        return label._replace(claim=claim, entries=(), is_tangled=True)
    if isinstance(subject, list):
        return label._replace(copies=tuple(pair for pair in label.copies if list(pair) != subject))
    if type(subject) is tuple:
        location, found = subject
        if isinstance(found, Byte) and location not in label.varying:
            return label._replace(varying=label.varying | {location})
        return label if isinstance(found, Byte) else label._replace(dead=label.dead | {location})
    return label._replace(claim=_without(label.claim, subject))


def _lowest(word: Word, claim: Claim) -> Sum:
    """An address may lie half of all addresses before its array."""
    constant, terms = word.anchor
    below = 256 ** len(word.locations) // 2 // word.stride * word.stride
    if any(terms == ((1, reference.name),) for reference in claim.references):
        return Sum(-below, terms)
    return Sum(constant - below, terms) if terms and constant >= 0 else word.anchor


def _without(claim: Claim, subject: object) -> Claim:
    """A number that is not in its range is still worth a name."""
    if isinstance(subject, Word) and subject in claim.words:
        half = 256 ** len(subject.locations) // 2
        widest = half // subject.stride + (half - 1) // subject.stride
        if subject.steps < widest:
            wider = subject._replace(anchor=_lowest(subject, claim), steps=widest)
            return claim._replace(words=tuple(wider if w == subject else w for w in claim.words))
    if not any(type(item) is type(subject) and item == subject for part in claim for item in part):
        return claim
    lost = {subject.name, end_of(subject.name)} if isinstance(subject, Word | Reference) else set()
    for word in claim.words:
        if any(name in lost for _, name in word.anchor.terms):
            lost.add(word.name)
    return Claim(
        tuple(item for item in claim.instances if item != subject),
        tuple(item for item in claim.references if item != subject),
        tuple(item for item in claim.code if item != subject),
        tuple(word for word in claim.words if word.name not in lost),
        tuple(b for b in claim.bounds if b != subject and lost.isdisjoint(n for _, n in b.terms)),
    )
