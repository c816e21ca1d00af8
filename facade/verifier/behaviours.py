"""The form of a module's certificate. Whether it is true of the code is found in `effects`."""

from facade.core import limits
from facade.core.certificate import Behaviour
from facade.core.errors import require, require_at_most
from facade.core.model import Function, Label, Module
from facade.core.types import Int

_RESULTS = Int.I64.range.union(Int.U64.range)


def check_behaviours(module: Module) -> None:
    found = [(item, item.behaviour) for item in module.functions if item.behaviour]
    count = sum(len(b.transitions) + len(b.skips) + len(b.labels) for _, b in found)
    require_at_most(count, limits.MAX_CERTIFICATE_LINES, "lines of certificates", None)
    for function, behaviour in found:
        _check_behaviour(function, behaviour)


def _check_behaviour(function: Function, behaviour: Behaviour) -> None:
    source, whose = function.source, f"the certificate of {function.name}"
    outcomes = [item.outcome for item in behaviour.transitions if item.outcome]
    states = [behaviour.end, *(state for skip in behaviour.skips for state in skip)]
    states += [state for item in behaviour.transitions for state in (item.start, item.end)]
    states += [state for _, state in behaviour.labels] + [item.state for item in outcomes]
    most = limits.MAX_CERTIFICATE_LINES
    are_numbered = all(0 <= state <= most for state in states)
    require(are_numbered, source, f"{whose} must number its states from 0 to {most}")
    are_results = all(_RESULTS.low <= item.value <= _RESULTS.high for item in outcomes)
    require(are_results, source, f"{whose} branches on a result that no integer has")
    claimed = {item.name for item in function.code if isinstance(item, Label) and item.claim}
    named = {label for label, _ in behaviour.labels}
    are_labels = named <= claimed and len(named) == len(behaviour.labels)
    require(are_labels, source, f"{whose} may give one state to each label with a claim")
