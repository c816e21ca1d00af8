"""A counted instance is not used after it may have been freed.

Only the fixed routines of `isa.counting` touch a count, or a slot that holds such an instance. An
instance in a register lasts until anything may free one, or for as long as it is held.
"""

from avr_backend.checker import claims, memory
from avr_backend.checker.calls import INSTANCE, require_consent
from avr_backend.checker.forms import Form
from avr_backend.checker.proving import any_instance, instance_at, instances_of
from avr_backend.checker.regions import kinds_of, slot_at
from avr_backend.checker.state import Instance, State
from avr_backend.isa import counting
from facade.core.types import Access, InstanceType, Kind


def call_counting(state: State, entry: str) -> None:
    memory.finish_store(state)
    state.reach(
        2 + counting.STACK[entry] + state.grants.kernel.entry_stack * bool(counting.STACK[entry])
    )
    candidates = instances_of(
        state, {index: state.get(at).form for index, at in enumerate(INSTANCE)}
    )
    class_ = next((instance.class_ for instance in candidates), None) or ""
    claim = claims.Instance(
        "", class_, INSTANCE, may_be_null=entry not in (counting.FREE, counting.ALLOCATE)
    )
    instance = instance_at(state, claim, is_used=entry != counting.ALLOCATE)
    if instance is None or (
        instance.class_ and not state.grants.classes[instance.class_].is_counted
    ):
        state.refuse("count", "counts what may be no counted instance")
    if entry == counting.HOLD:
        state.held += (instance.address,)
    elif entry == counting.DROP:
        state.require(
            instance.address in state.held, "count", "drops an instance that it does not hold"
        )
        index = state.held.index(instance.address)
        state.held = (*state.held[:index], *state.held[index + 1 :])
    elif entry == counting.ASSIGN:
        _assign(state, instance)
    else:
        (_allocate if entry == counting.ALLOCATE else _free)(state, instance)
    state.forget(counting.CHANGES[entry])
    state.loaded = {}
    if entry in (counting.FREE, counting.ALLOCATE):
        state.require(
            not state.scope.routine.contract.is_leaf,
            "count",
            "is not the leaf that it claims to be",
        )
        result = any_instance(state, claim._replace(may_be_null=True))
        state.cells.update(zip(INSTANCE, result.bytes, strict=True))
        state.alive = frozenset({*state.held, result.address})


def _assign(state: State, instance: Instance) -> None:
    tag, size = state.get(16).form, Form(len(INSTANCE))
    kind = Kind.RAM if kinds_of(state, tag) is Kind.RAM else tag
    region, offset = memory.reach(
        state, state.word((18, 19)), size, kind, Access.WRITES, is_read=True
    )
    slot, index = slot_at(state.facts, region.layout, offset) or (None, None)
    if not (slot and index == 0 and isinstance(slot.type, InstanceType)):
        state.refuse("slot", "may store an instance outside a slot")
    classes = state.grants.classes
    is_kept = not instance.class_ or slot.type.name in classes[instance.class_].ancestors
    state.require(
        is_kept and classes[slot.type.name].is_counted, "instance", f"may have no {slot.type.name}"
    )
    memory.require_outlives(state, instance, region)


def _free(state: State, instance: Instance) -> None:
    guards = state.grants.frees.get(instance.class_ or "")
    if guards is None:
        state.refuse("call", f"frees a {instance.class_}, which it is not granted")
    require_consent(state, INSTANCE, guards)


def _allocate(state: State, first: Instance) -> None:
    count = state.get(18).form
    is_pool = first.index == Form(0) and state.facts.proves(count - 1)
    state.require(
        is_pool and state.facts.proves(first.count - count), "bounds", "goes past the end of a pool"
    )
