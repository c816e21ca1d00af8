"""Which objects each reference may point into, wherever in its function the code is."""

from collections import defaultdict

from facade.core.conduct import ARGUMENT, LOOSE
from facade.core.model import Invoke, Operand, Symbol, Variable
from facade.core.operations import DERIVING
from facade.core.scope import Scope
from facade.core.types import RefType
from facade.verifier.findings import Facts, RefFacts

_MOST_ORIGINS = 8


class Origins:
    def __init__(self, scope: Scope) -> None:
        self.lost: set[str] = set()  # objects of which a variable could not keep track
        self._found: defaultdict[str, set[str]] = defaultdict(set)
        derived: defaultdict[str, list[str]] = defaultdict(list)
        waiting = [(parameter.name, ARGUMENT) for parameter in scope.function.parameters]
        for statement in scope.function.code:
            match statement:
                case Invoke(str(target)) if not isinstance(scope.variables[target], RefType):
                    pass
                case Invoke(str(target), Variable(name), method) if method in DERIVING:
                    derived[name].append(target)
                case Invoke(str(target), Symbol(name), method) if method in DERIVING:
                    waiting.append((target, name))
                case Invoke(str(target), _, method) if method not in DERIVING:
                    waiting.append((target, _promised_place(statement, scope) or LOOSE))
        while waiting:
            variable, origin = waiting.pop()
            found = self._found[variable]
            if len(found) >= _MOST_ORIGINS and origin not in (*found, ARGUMENT, LOOSE):
                self.lost.add(origin)
                origin = LOOSE
            if origin not in found:
                found.add(origin)
                waiting += [(target, origin) for target in derived[variable]]

    def of(self, operand: Operand, facts: Facts) -> list[str]:
        if not isinstance(facts, RefFacts) or not facts.kinds:
            return []
        if facts.place is not None:
            return [facts.place.symbol]
        return sorted(self._found[operand.name]) if isinstance(operand, Variable) else []


def _promised_place(invoke: Invoke, scope: Scope) -> str | None:
    if invoke.method != "call" or not isinstance(invoke.receiver, Symbol):
        return None
    promised = scope.symbols.functions[invoke.receiver.name].ensures.variables
    return next((known.place.symbol for known in promised if known.place), None)
