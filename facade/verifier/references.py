"""What each method of a reference demands, and what is known after it."""

from collections.abc import Callable

from facade.core.arithmetic import COMPARISONS
from facade.core.errors import require
from facade.core.model import PAGE_SIZE
from facade.core.proof import Place
from facade.core.scope import Scope
from facade.core.types import DATA, Access, InstanceType, Int, Kind, Range, RefType
from facade.verifier.findings import Check
from facade.verifier.linear import Form
from facade.verifier.state import LENGTHS, OFFSETS, Ref, Span, Value, unknown
from facade.verifier.step import Step


def demand_inside(
    step: Step, reference: Ref, displacement: Form, size: Form, is_source: bool = False
) -> None:
    """The bytes lie in the reference's span.

    Each half is proved by itself, since a back end may test either one without the other.
    """
    start = reference.offset + displacement
    room = reference.span.length - start - size
    starts = step.knowledge.proves(start) and step.knowledge.proves(-start + OFFSETS.high)
    ends = step.knowledge.proves(room)
    if not starts:
        step.checks.add(Check.SOURCE_START if is_source else Check.START)
        step.knowledge.assume(start)
    if not ends:
        step.checks.add(Check.SOURCE_END if is_source else Check.END)
        step.knowledge.assume(room)


def _demand_field(step: Step, reference: Ref, size: Form) -> None:
    """The bytes at the invoke's displacement lie in the span.

    In an array of records, offset and length are multiples of the record's size. So a field is
    inside just if its whole record is, and one check serves all the fields.
    """
    layout = step.scope.layout_of(step.invoke.receiver)
    if layout.slots and size.constant > 0:
        demand_inside(step, reference, Form(0), Form(layout.size))
    else:
        demand_inside(step, reference, step.integer(1), size)


def is_local(reference: Ref, scope: Scope) -> bool:
    return reference.span.place is not None and reference.span.place.symbol in scope.frame


def outlives_frames(reference: Ref, scope: Scope) -> bool:
    is_static = reference.span.place is not None and not is_local(reference, scope)
    return is_static or Kind.RAM not in reference.span.kinds


def _copy(step: Step) -> Value:
    return step.values[0]


def _advance(step: Step) -> Ref:
    reference = step.reference(0)
    offset = step.wrapped(reference.offset + step.integer(1), Int.I16)
    return Ref(reference.span, offset, reference.access)


def _step(step: Step) -> Ref:
    """The offset never wraps, so it stays a multiple of the record's size."""
    reference = step.reference(0)
    distance = step.integer(1) * step.scope.layout_of(step.invoke.receiver).size
    offset = reference.offset + distance
    step.demand(Check.INDEX, distance - OFFSETS.low, -distance + OFFSETS.high)
    step.demand(Check.OVERFLOW, offset - OFFSETS.low, -offset + OFFSETS.high)
    return Ref(reference.span, step.wrapped(offset, Int.I16), reference.access)


def _when(step: Step) -> Ref:
    reference = step.reference(0)
    if step.state.split(step.integer(1))[1] is None:
        return reference
    span = Span(reference.span.kinds, Form.unknown(LENGTHS))
    return Ref(span, Form.unknown(OFFSETS), reference.access)


def _distance(step: Step) -> Form:
    a, b = step.reference(0), step.reference(1)
    if a.shares_base(b):
        return step.wrapped(a.offset - b.offset, Int.I16)
    return Form.unknown(OFFSETS)


def _room(step: Step) -> Form:
    reference = step.reference(0)
    return step.wrapped(reference.span.length - reference.offset, Int.I16)


def _compare(step: Step) -> Form:
    """Addresses are compared. They are in the order of the offsets if neither is negative."""
    a, b = step.reference(0), step.reference(1)
    in_order = step.knowledge.proves(a.offset) and step.knowledge.proves(b.offset)
    if a.shares_base(b) and (in_order or step.invoke.method in ("==", "!=")):
        return step.truth(step.invoke.method, a.offset - b.offset)
    return Form.unknown(Range(0, 1))


def _load(step: Step) -> Value:
    assert step.target is not None
    _demand_field(step, step.reference(0), Form(step.target.size))
    return unknown(step.target, _slot_kinds(step) if isinstance(step.target, RefType) else Kind.ANY)


def _slot_kinds(step: Step) -> Kind:
    """Of the slot that a load or a store of a reference names."""
    start = step.integer(1).constant
    (slot,) = step.scope.layout_of(step.invoke.receiver).slots_between(start, start + 1)
    return slot.kinds


def _store(step: Step) -> None:
    slot = step.reference(0, Access.WRITES)
    type = step.scope.type_of(step.invoke.arguments[1])
    assert type is not None
    _demand_field(step, slot, Form(type.size))
    if isinstance(step.values[2], Ref):
        value = step.reference(2, Access.KEEPS)
        cause = "store needs a reference into a kind of memory that the slot allows"
        require(value.span.kinds in _slot_kinds(step), step.invoke.source, cause)
        if not _outlives(value, slot, step.scope):
            step.checks.add(Check.LIFETIME)
    elif isinstance(type, InstanceType) and slot.span.kinds not in Kind.RAM:
        step.checks.add(Check.LIFETIME)


def _repoint(step: Step) -> None:
    _demand_field(step, step.reference(0, Access.WRITES), Form(DATA.size))


def _outlives(value: Ref, slot: Ref, scope: Scope) -> bool:
    """From the longest life to the shortest: constant, persistent, static, command, frames."""
    return (
        is_local(slot, scope)
        or value.span.kinds in Kind.CONSTANT
        or (Kind.RAM not in value.span.kinds and Kind.CONSTANT not in slot.span.kinds)
        or (outlives_frames(value, scope) and slot.span.kinds is Kind.RAM)
    )


def _slice(step: Step) -> Ref:
    whole, length = step.reference(0), step.integer(2)
    _demand_field(step, whole, length)
    start, place = whole.offset + step.integer(1), whole.span.place
    place = Place(place.symbol, place.start + start.constant) if place and not start.terms else None
    return Ref(Span(whole.span.kinds, length, place), Form(0), whole.access)


def _move(step: Step) -> None:
    demand_inside(step, step.reference(0, Access.WRITES), Form(0), step.integer(2))
    demand_inside(step, step.reference(1), Form(0), step.integer(2), is_source=True)


def _fill(step: Step) -> None:
    demand_inside(step, step.reference(0, Access.WRITES), Form(0), step.integer(2))


def _pages(step: Step) -> Value:
    pages = step.reference(0).span.length.constant // PAGE_SIZE
    step.demand(Check.INDEX, -step.integer(1) - step.integer(2) + pages)
    most = {"take": 1, "taken": pages}.get(step.invoke.method)
    return None if most is None else Form.unknown(Range(0, most))


METHODS: dict[str, Callable[[Step], Value]] = {
    "copy": _copy,
    "+": _advance,
    "step": _step,
    "when": _when,
    "-": _distance,
    "room": _room,
    "load": _load,
    "store": _store,
    "repoint": _repoint,
    "slice": _slice,
    "move": _move,
    "fill": _fill,
    **dict.fromkeys(("take", "release", "taken"), _pages),
    **dict.fromkeys(COMPARISONS, _compare),
}
