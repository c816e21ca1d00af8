"""The verifier's rules for an invoke, with the little more that counting needs."""

from collections import deque

from facade.core.model import Invoke, Symbol
from facade.core.proof import RESULT
from facade.core.scope import Scope
from facade.core.types import Int, Kind, Range
from facade.verifier.linear import Atom, Form
from facade.verifier.state import State
from facade.verifier.transfer import Step, apply

_MOST_RECONSIDERED = 4


class Evaluator:
    def __init__(self, scope: Scope, has_constants: bool) -> None:
        self._scope = scope
        self._has_constants = has_constants
        self._unwrapped: dict[Atom, tuple[Form, int]] = {}  # what it equals, modulo so many bits
        self._lately_wrapped: deque[str] = deque(maxlen=_MOST_RECONSIDERED)

    def run(self, invoke: Invoke, state: State) -> None:
        step = Step(invoke, self._scope, state)
        if invoke.method == "call" and isinstance(invoke.receiver, Symbol):
            self._call(step, invoke.receiver.name)
            return
        result = apply(step)
        if not isinstance(result, Form) or not isinstance(step.target, Int):
            return
        if invoke.method == "load":
            self._bound_by_constants(step, result, step.target)
        elif all(isinstance(value, Form) for value in step.values):
            self._relate(step, result, step.target)
            if invoke.target and not self._unwrapped.keys().isdisjoint(result.terms):
                self._lately_wrapped.append(invoke.target)

    def after_test(self, state: State) -> None:
        """A test may show that a value has not wrapped after all, as in `while (n--)`."""
        for name in self._lately_wrapped:
            value, type = state.values.get(name), self._scope.variables[name]
            if isinstance(value, Form) and isinstance(type, Int):
                exact, modulus = self.unwrapped(value, type), 1 << type.bits
                low, high = state.knowledge.range(exact)
                held = state.knowledge.range(value).meet(type.range)
                # The two differ by a multiple of the modulus, and their ranges may leave just one.
                excess = (high - held.low) // modulus * modulus
                if excess - modulus < low - held.high <= excess:
                    exact -= excess
                    state.knowledge.assume(exact - held.low)
                    state.knowledge.assume(-exact + held.high)
                    state.bind(name, exact)

    def unwrapped(self, form: Form, type: Int) -> Form:
        """A form that is the same modulo the type's size, from before any wrapping."""
        total = Form(form.constant)
        for atom, factor in form.terms.items():
            origin, bits = self._unwrapped.get(atom, (form, 0))
            total = total.plus(factor, origin if bits >= type.bits else Form(0, {atom: 1}))
        return total

    def _call(self, step: Step, name: str) -> None:
        """The verifier has proved the precondition already."""
        if step.invoke.target is not None and step.target is not None:
            after = State({}, step.knowledge)
            after.take_claim(self._scope.symbols.functions[name].exit_claim, {RESULT: step.target})
            step.state.bind(step.invoke.target, after.values[RESULT])

    def _relate(self, step: Step, result: Form, type: Int) -> None:
        a, b = step.integer(0), step.integer(-1)
        number = None if b.terms else b.constant
        match step.invoke.method, number:
            case "copy", _:
                self._note_wrapping(result, a, type)
            case "+", _:
                self._note_wrapping(result, a + b, type)
            case "-", _:
                self._note_wrapping(result, a - b, type)
            case "<<", int(count) if 0 <= count < type.bits:
                self._note_wrapping(result, a * (1 << count), type)
            case ">>", int(count) if 0 <= count < type.bits and type.size > 2:
                step.knowledge.record(a - result * (1 << count))
            case "/", int(divisor) if divisor > 0 and type.size > 2 and step.knowledge.proves(a):
                step.knowledge.record(a - result * divisor)

    def _note_wrapping(self, result: Form, exact: Form, type: Int) -> None:
        if result.constant == 0 and list(result.terms.values()) == [1]:
            (atom,) = result.terms
            if atom not in exact.terms and len(exact.terms) == 1:
                self._unwrapped[atom] = self.unwrapped(exact, type), type.bits

    def _bound_by_constants(self, step: Step, result: Form, type: Int) -> None:
        """What is loaded from a constant object is one of the values that it holds."""
        reference = step.reference(0)
        place = reference.span.place
        item = self._scope.object(place.symbol) if place and self._has_constants else None
        if place is None or item is None or item.kind is not Kind.CONSTANT or item.links:
            return
        starts = step.knowledge.range(reference.offset + step.integer(1) + place.start)
        first, last = starts.meet(Range(0, max(item.size - type.size, 0)))
        pieces = (item.data[at : at + type.size] for at in range(first, last + 1))
        values = [type.wrap(int.from_bytes(piece, "little")) for piece in pieces]
        step.knowledge.assume(result - min(values))
        step.knowledge.assume(-result + max(values))
