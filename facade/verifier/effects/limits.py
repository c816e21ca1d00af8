"""Holds each function to the effects that its type allows.

What a function does to its arguments is its caller's doing, and their access limits that.
"""

from collections.abc import Iterator, Mapping

from facade.core.certificate import Action, Effect
from facade.core.conduct import ARGUMENT, LOOSE, Conduct, Deed
from facade.core.errors import RefusedError, Source
from facade.core.model import Function, Invoke, Role
from facade.core.types import Does, FunctionType
from facade.verifier.effects.conduct import Functions, own_callee
from facade.verifier.effects.deeds import Deeds
from facade.verifier.findings import VerifiedFunction

_DOES = {Action[flag.name or ""]: flag for flag in Does}


def check_limits(functions: Functions, deeds: Mapping[str, Deeds], conduct: Conduct) -> None:
    """For each kind of effect, looks from the functions that may not have it down their calls."""
    limited = [f.scope.function for f in functions.values() if f.scope.function.does != Does.ALL]
    has_loose_secret = any(effect.action is Action.READ for effect in conduct.escaped)
    for forbidden in Does:
        waiting = [(item.name, item) for item in limited if forbidden not in item.does]
        seen = {name for name, _ in waiting}
        while waiting:
            name, root = waiting.pop()
            for does, effect, source in _done(functions[name], deeds[name], has_loose_secret):
                if forbidden in does:
                    raise RefusedError(_complaint(root, forbidden, effect), source)
            for callee in map(own_callee, deeds[name].all_ordered()):
                if callee and callee in functions and callee not in seen:
                    seen.add(callee)
                    waiting.append((callee, root))


def _complaint(function: Function, forbidden: Does, effect: Effect) -> str:
    name = "through a pointer" if effect.name == LOOSE else effect.name
    deed = f"{effect.action.value} {name}"
    if _DOES[effect.action] is not forbidden:
        deed += f", which may {forbidden.words}"
    return f"{function.name} has{function.does.clause}, so it may not {deed}"


def _done(
    function: VerifiedFunction, deeds: Deeds, has_loose_secret: bool
) -> Iterator[tuple[Does, Effect, Source]]:
    def of(effect: Effect) -> Does:
        is_harmless = effect == Effect(Action.READ, LOOSE) and not has_loose_secret
        return Does.NOTHING if is_harmless or effect.name == ARGUMENT else _DOES[effect.action]

    yield from ((of(effect), effect, source) for effect, source in deeds.anytime.items())
    for index, its_deeds in deeds.ordered.items():
        for deed in its_deeds:
            yield from ((of(effect), effect, deed.source) for effect in deed.lent)
            invoke = function.sites[index].statement
            assert isinstance(invoke, Invoke)
            does = _of_call(function, invoke, deed) if deed.callee else of(deed.effect)
            yield does, deed.effect, deed.source


def _of_call(caller: VerifiedFunction, invoke: Invoke, deed: Deed) -> Does:
    """That of a function of this module is found from its code, and any other from its type."""
    scope, name = caller.scope, own_callee(deed)
    if invoke.method == "free":
        return Does.ALL  # it has no type, by which its guards would be limited
    if name is not None and name not in scope.symbols.origins:
        is_private = scope.symbols.functions[name].role is Role.PRIVATE
        return Does.NOTHING if is_private else Does.CALL
    method = scope.method_of(invoke) if invoke.selector else None
    type = method.type if method else scope.type_of(invoke.receiver)
    assert isinstance(type, FunctionType)
    return type.does | Does.CALL
