"""One `invoke` as the verifier sees it, with the reasoning that the methods share."""

from facade.core import limits
from facade.core.errors import require
from facade.core.model import Invoke
from facade.core.scope import Scope
from facade.core.types import Access, Int, Range
from facade.verifier.findings import Check
from facade.verifier.linear import Form
from facade.verifier.state import Ref, State


class Step:
    def __init__(self, invoke: Invoke, scope: Scope, state: State) -> None:
        self.invoke = invoke
        self.scope = scope
        self.state = state
        self.knowledge = state.knowledge
        self.values = [state.value_of(item, scope, invoke.source) for item in invoke.operands]
        self.target = None if invoke.target is None else scope.variables[invoke.target]
        self.checks: set[Check] = set()

    def integer(self, position: int) -> Form:
        value = self.values[position]
        assert isinstance(value, Form)
        return value

    def reference(self, position: int, access: Access = Access.READS) -> Ref:
        value = self.values[position]
        assert isinstance(value, Ref)
        cause = f"{self.invoke.method} needs a reference that {access.name.lower()}"
        require(value.access >= access, self.invoke.source, cause)
        return value

    def demand(self, check: Check, *conditions: Form) -> None:
        """The run goes on only if no condition is negative: by proof, or by a check."""
        unproved = [form for form in conditions if not self.knowledge.proves(form)]
        if unproved:
            self.checks.add(check)
        for form in unproved:
            self.knowledge.assume(form)

    def wrapped(self, form: Form, type: Int) -> Form:
        """The form's value as the type holds it."""
        for depth in (0, 1, 2):
            found = self.knowledge.range(form, depth)
            if found.low > found.high:
                self.knowledge.is_absurd = True
                break
            turns = found.low - type.wrap(found.low)
            if found.high - turns <= type.range.high:
                is_small = len(form.terms) <= limits.MAX_TERMS and all(
                    abs(factor) <= limits.MAX_COEFFICIENT for factor in form.terms.values()
                )
                if not is_small:
                    return Form.unknown(Range(found.low - turns, found.high - turns))
                return form - turns
        return Form.unknown(type.range)

    def truth(self, operator: str, difference: Form) -> Form:
        """1 if `difference operator 0`, else 0."""
        low, high = self.knowledge.range(difference)
        always, never = {
            "==": (low == high == 0, low > 0 or high < 0),
            "!=": (low > 0 or high < 0, low == high == 0),
            "<": (high < 0, low >= 0),
            "<=": (high <= 0, low > 0),
            ">": (low > 0, high <= 0),
            ">=": (low >= 0, high < 0),
        }[operator]
        return Form.unknown(Range(int(always), int(always or not never)), (operator, difference))
