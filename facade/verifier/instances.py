"""What each method of an instance, or of a declaration of instances, demands and gives."""

from collections.abc import Callable

from facade.core.types import Access, Range
from facade.verifier.calls import arguments_state
from facade.verifier.declarations import entry_claim
from facade.verifier.findings import Check
from facade.verifier.linear import Form
from facade.verifier.state import Ref, Span, Value, unknown
from facade.verifier.step import Step


def _demand_instance(step: Step) -> None:
    if step.invoke.receiver != step.scope.own_instance:
        step.checks.add(Check.NULL)


def call_method(step: Step) -> Value:
    """An override may run in its place, so nothing but the signature is known of it."""
    _demand_instance(step)
    method = step.scope.method_of(step.invoke)
    assert method is not None
    arguments = arguments_state(method, step.values, step.knowledge)
    arguments.check_claim(entry_claim(method), step.invoke.source, f"call of {method.name}")
    return None if step.target is None else unknown(step.target)


def _fields(step: Step) -> Ref:
    """A slot could outlast a counted instance, so a reference into one cannot be kept."""
    _demand_instance(step)
    owner = step.scope.class_of(step.invoke.receiver)
    access = Access.WRITES if owner.is_counted else Access.KEEPS
    return Ref(Span(owner.kinds, Form(owner.size)), Form(0), access)


def _pick(step: Step) -> None:
    count = step.scope.instances(step.invoke.receiver).count
    step.demand(Check.INDEX, -step.integer(1) + (count - 1))


INSTANCE_METHODS: dict[str, Callable[[Step], Value]] = {
    "copy": lambda step: None,
    "fields": _fields,
    "free": _demand_instance,
    **dict.fromkeys(("==", "!="), lambda step: Form.unknown(Range(0, 1))),
}
DECLARATION_METHODS: dict[str, Callable[[Step], Value]] = {"pick": _pick, "new": lambda step: None}
