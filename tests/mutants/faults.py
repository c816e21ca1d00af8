"""Faults planted in the generator, each at one call of one of its functions.

The generator then does all else with care, claims included, so these are the convincing mutants.
"""

import contextlib
import dataclasses
import functools
import itertools
from unittest import mock

from avr_backend.bytecode.code_v import CodeV
from avr_backend.code import Condition
from avr_backend.code_n import CodeN
from avr_backend.emit import frames
from avr_backend.isa.counting import ALLOCATE, ASSIGN, DROP, HOLD
from avr_backend.isa.relocatable import Address
from avr_backend.values import address_of, number_of, word
from camille.components import counting
from camille.generator import clearing, extension
from facade.core.errors import RefusedError
from facade.core.types import Range
from facade.operations.traps import Check, Trap
from facade.verifier.findings import RefFacts
from tests.mutants.changes import Mutation

BOUNDS, NULL, LIFETIME, STACK = (
    f"a dropped or weakened {name} check" for name in ("bounds", "null", "lifetime", "stack")
)
OTHER = "another check, a guard or a count dropped or weakened"
FINDING = "a false range, length or kind"
ACCESS = "a wrong displacement or size"
CLEARING = "a local that is not cleared"
CONVENTION = "a register taken to be kept"

_BY_TRAP = {Trap.BOUNDS: BOUNDS, Trap.NULL: NULL, Trap.LIFETIME: LIFETIME}
_BY_CHECK = {Check.NULL: NULL, Check.LIFETIME: LIFETIME, Check.DIVISOR: OTHER}
_WEAKER = {"<": ("<=", "!="), "<=": ("!=",), ">=": ("!=",), ">": (">=",), "!=": (">=",)}
_CODES = (CodeN, CodeV)

_FAULTS = []


def _fault(owners, *names):
    """Of a function that is given a call's arguments, and yields each way to get it wrong: the
    kind of fault, a description, and what to do instead, given the real function."""

    def note(variants):
        _FAULTS.extend((owner, name, variants) for owner in owners for name in names)
        return variants

    return note


def faults_of(subject):
    found = []

    def note(owner, name, variants):
        real, calls = getattr(owner, name), itertools.count()

        def noting(*arguments, **options):
            call = next(calls)
            for index, (kind, what, _) in enumerate(variants(*arguments, **options)):
                make = functools.partial(_planted, subject, owner, name, variants, call, index)
                found.append(Mutation(kind, f"{owner.__name__}.{name} {call}: {what}", make))
            return real(*arguments, **options)

        return mock.patch.object(owner, name, noting)

    with contextlib.ExitStack() as patches:
        for fault in _FAULTS:
            patches.enter_context(note(*fault))
        subject.build()
    return found


def _planted(subject, owner, name, variants, call, index):
    real, calls = getattr(owner, name), itertools.count()

    def faulty(*arguments, **options):
        if next(calls) != call:
            return real(*arguments, **options)
        _, _, instead = next(itertools.islice(variants(*arguments, **options), index, None))
        return instead(real)

    with mock.patch.object(owner, name, faulty):
        try:
            return subject.build()
        except (RefusedError, AssertionError, LookupError, ValueError):
            return None


def _nothing(real):
    return None


def _called(*arguments, **options):
    return lambda real: real(*arguments, **options)


def _plus(code, value, amount):
    if (number := number_of(value)) is not None:
        return word(number + amount, len(value))
    if address := address_of(value):
        return word(address + amount)
    return code.add_constant(value, amount)


@_fault(_CODES, "check")
def _condition(code, condition, trap, null_if_zero=1):
    def weakened(what, **changes):
        return (
            kind,
            what,
            _called(code, dataclasses.replace(condition, **changes), trap, null_if_zero),
        )

    def shifted(amount):
        return lambda real: real(
            code, Condition(a, condition.operator, _plus(code, b, amount)), trap, null_if_zero
        )

    kind, a, b = _BY_TRAP.get(trap, OTHER), condition.a, condition.b
    yield kind, "dropped", _nothing
    for operator in _WEAKER.get(condition.operator, ()):
        yield weakened(f"tests {operator}", operator=operator)
    yield weakened("has the wrong sign", signed=not condition.signed)
    yield weakened("has its operands swapped", a=b, b=a)
    if len(a) > 1:
        yield weakened("tests the low byte alone", a=a[:1], b=b[:1])
        yield weakened("tests all but the low byte", a=a[1:], b=b[1:])
    for amount in (-1, 1, 2, 256):
        yield kind, f"is off by {amount}", shifted(amount)


@_fault(_CODES, "check_start", "check_before", "check_room", "check_sum")
def _bound(code, first, *rest):
    def shifted(amount):
        return lambda real: real(code, _plus(code, first, amount), *rest)

    yield BOUNDS, "dropped", _nothing
    yield BOUNDS, "has its operands swapped", _called(code, rest[0], first, *rest[1:])
    for amount in (-256, -2, -1, 1, 2):
        yield BOUNDS, f"is off by {amount}", shifted(amount)


@_fault(_CODES, "frame_tag")
def _frame_tag(code, top, shift):
    for amount in (-64, -8, -4, 4, 8):
        yield LIFETIME, f"is off by {amount}", _called(code, top + amount, shift)
    for amount in (-1, 1, 3):
        yield LIFETIME, f"shifts by {amount} more", _called(code, top, shift + amount)
    yield LIFETIME, "is that of a static", lambda real: (2,)


@_fault([frames], "stack_check")
def _stack_check(routine):
    if routine.stack_check:
        yield STACK, "dropped", lambda real: []


@_fault([frames], "checked_entry")
def _checked_entry(*arguments):
    def without(index):
        return lambda real: [item for at, item in enumerate(real(*arguments)) if at != index]

    for index in range(3, 12):  # after its marks
        yield STACK, f"lacks its item {index}", without(index)


@_fault([frames], "_stack_pointer_less")
def _depth(symbol, origin):
    def shifted(amount):
        def instead(real):
            with mock.patch.object(frames, "Address", lambda name: Address(name, amount)):
                return real(symbol, origin)

        return instead

    for amount in (-1, -2, -3, -4, -8, -16, -32, -256, 1):
        yield STACK, f"is off by {amount}", shifted(amount)


@_fault([counting], "_call")
def _count(code, routine, instance, *rest):
    def stored(real):
        slot, (tag,) = rest
        code.store_any(slot, tag, instance)

    if routine in (HOLD, DROP, ASSIGN):
        yield OTHER, "dropped", _nothing
    if routine in (HOLD, DROP):
        yield (
            OTHER,
            "goes the other way",
            _called(code, HOLD if routine == DROP else DROP, instance),
        )
    elif routine == ASSIGN:
        yield OTHER, "stores without counting", stored
    elif routine == ALLOCATE:
        yield (
            BOUNDS,
            "has one more in its pool",
            _called(code, routine, instance, (rest[0][0] + 1,)),
        )


@_fault(_CODES, "load", "store")
def _access(code, address, displacement, *rest, **options):
    for amount in (-1, 1, 2):
        if displacement + amount >= 0:
            call = _called(code, address, displacement + amount, *rest, **options)
            yield ACCESS, f"is off by {amount}", call


@_fault(_CODES, "frame_address")
def _frame_address(code, offset):
    for amount in (-1, 1, 2):
        yield ACCESS, f"is off by {amount}", _called(code, offset + amount)


@_fault(_CODES, "load_any", "store_any")
def _access_by_tag(code, address, tag, last):
    yield ACCESS, "is off by 1", lambda real: real(code, _plus(code, address, 1), tag, last)
    for other in {0, 1, 2} - {tag}:
        yield ACCESS, f"has the tag {other}", _called(code, address, other, last)


@_fault(_CODES, "fill", "move")
def _run(code, target, source, count, *rest):
    def shifted(start, length):
        return lambda real: real(
            code, _plus(code, target, start), source, _plus(code, count, length), *rest
        )

    for start, length in ((0, 1), (0, -1), (1, 0), (-1, 0)):
        yield ACCESS, f"is off by {start}, and its length by {length}", shifted(start, length)


@_fault([clearing], "bytes_to_clear")
def _clearing(function, frame):
    def without(bits):
        return lambda real: real(function, frame) & ~bits

    for name, item in function.scope.frame.items():
        start = frame[name].offset
        yield CLEARING, f"leaves out {name}", without((1 << item.size) - 1 << start)
        for offset in sorted({0, 1, item.size // 2, item.size - 1}):
            yield CLEARING, f"leaves out byte {offset} of {name}", without(1 << start + offset)


@_fault([CodeN], "finish")
def _convention(code):
    def keeping(register):
        def instead(real):
            routine = real(code)
            changes = routine.convention.changes & ~(3 << register)
            convention = dataclasses.replace(routine.convention, changes=changes)
            return dataclasses.replace(routine, convention=convention)

        return instead

    for register in (18, 20, 22, 24, 26, 28, 30):
        yield CONVENTION, f"says that it keeps r{register} and the next", keeping(register)


@_fault([extension], "bind_function")
def _findings(function, *rest):
    for index, site in enumerate(function.sites):
        for kind, what, changes in _false_sites(site):
            sites = list(function.sites)
            sites[index] = dataclasses.replace(site, **changes)
            falsified = dataclasses.replace(function, sites=tuple(sites))
            yield kind, f"statement {index} {what}", _called(falsified, *rest)


def _false_sites(site):
    for check in sorted(site.checks, key=lambda check: check.name):
        yield (
            _BY_CHECK.get(check, BOUNDS),
            f"needs no {check.name}",
            {"checks": site.checks - {check}},
        )
    if len(site.jumps) > 1 and site.goes_on:
        yield BOUNDS, "has an index within its table", {"goes_on": False}
    for index, facts in enumerate(site.operands):
        for what, false in _false_facts(facts):
            operands = (*site.operands[:index], false, *site.operands[index + 1 :])
            yield FINDING, f"has an operand {index} that {what}", {"operands": operands}
    for what, false in _false_facts(site.result):
        yield FINDING, f"has a result that {what}", {"result": false}


def _false_facts(facts):
    if isinstance(facts, Range):
        if facts.low < 0 <= facts.high:
            yield "is not negative", Range(0, facts.high)
        if facts.high > 255 >= facts.low and facts.constant is None:
            yield "fits a byte", Range(max(facts.low, 0), 255)
    elif isinstance(facts, RefFacts):
        if (length := facts.length.constant) is not None:
            yield "is one longer", dataclasses.replace(facts, length=Range(length + 1, length + 1))
        if facts.offset.constant is None:
            yield "is at its start", dataclasses.replace(facts, offset=Range(0, 0))
        for kind in facts.kinds if len(facts.kinds) > 1 else ():
            yield f"is {kind.name}", dataclasses.replace(facts, kinds=kind)
