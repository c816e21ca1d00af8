"""What a call demands and gives, be it to code, to a sticky array or to the card."""

from collections.abc import Callable

from facade.core.model import APDU_SIZE, Function, Role, Symbol
from facade.core.proof import RESULT
from facade.core.types import Access, Int, Kind, Range, RefType
from facade.verifier.declarations import entry_claim, exit_claim
from facade.verifier.findings import Check
from facade.verifier.linear import Form, Knowledge
from facade.verifier.references import demand_inside
from facade.verifier.state import LENGTHS, Ref, Span, State, Value, test_of, unknown
from facade.verifier.step import Step


def arguments_state(callee: Function, values: list[Value], knowledge: Knowledge) -> State:
    """A caller's state, in the callee's names."""
    names = [parameter.name for parameter in callee.parameters]
    return State(dict(zip(names, values, strict=True)), knowledge)


def outside_call(callee: Function) -> State:
    """What the kernel passes: any integer, and whole arrays in RAM."""
    is_hook = callee.role in (Role.SELECT, Role.PROCESS)
    lengths = Range(APDU_SIZE, APDU_SIZE) if is_hook else LENGTHS
    values = [
        Ref(Span(Kind.RAM, Form.unknown(lengths)), Form(0), Access.KEEPS)
        if isinstance(parameter.type, RefType)
        else unknown(parameter.type)
        for parameter in callee.parameters
    ]
    return arguments_state(callee, values, Knowledge())


def _call(step: Step) -> Value:
    if not isinstance(step.invoke.receiver, Symbol):
        return _call_through_variable(step)
    callee = step.scope.symbols.functions[step.invoke.receiver.name]
    arguments = arguments_state(callee, step.values[1:], step.knowledge)
    arguments.check_claim(entry_claim(callee), step.invoke.source, f"call of {callee.name}")
    if step.target is None:
        return None
    after = State({}, step.knowledge)
    after.take_claim(exit_claim(callee), {RESULT: step.target})
    return after.values[RESULT]


def _call_through_variable(step: Step) -> Value:
    """The callee may be any function of the type, and so may keep every reference."""
    step.checks.add(Check.NULL)
    for position, value in enumerate(step.values):
        if isinstance(value, Ref):
            step.reference(position, Access.KEEPS)
    return None if step.target is None else unknown(step.target)


def _sticky(step: Step) -> Value:
    count = len(step.scope.sticky(step.invoke.receiver).values)
    step.demand(Check.INDEX, -step.integer(1) + (count - 1))
    return None if step.target is None else unknown(step.target)


def _transfer(access: Access) -> Callable[[Step], None]:
    return lambda step: demand_inside(step, step.reference(1, access), Form(0), step.integer(2))


def _fail(step: Step) -> None:
    step.knowledge.is_absurd = True


def _nonnull(step: Step) -> None:
    condition = step.integer(1)
    if step.state.split(condition)[1] is not None:
        step.checks.add(Check.NULL)
    step.knowledge.assume_test(*test_of(condition))


CODE_METHODS: dict[str, Callable[[Step], Value]] = {
    "copy": lambda step: None,
    "call": _call,
    **dict.fromkeys(("==", "!="), lambda step: Form.unknown(Range(0, 1))),
}
STICKY_METHODS: dict[str, Callable[[Step], Value]] = {"get": _sticky, "set": _sticky}
CARD_METHODS: dict[str, Callable[[Step], Value]] = {
    "random": _transfer(Access.WRITES),
    "debug": _transfer(Access.READS),
    "fail": _fail,
    "nonnull": _nonnull,
    "free_pages": lambda step: unknown(Int.U16),
}
