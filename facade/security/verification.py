"""Verifies a module's effects too: its certificates, and the limits that its types put on them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from facade import verifier
from facade.core.errors import RefusedError, Source
from facade.core.model import Function, Invoke, Module, Role
from facade.core.proof import Action, Effect
from facade.core.types import Access, Does, FunctionType, Int, Kind
from facade.flow.counted import Held
from facade.security.certificates import Checker, check_form, walk
from facade.security.effects import Effects, effects_on, find_effects, own_callee
from facade.security.summary import (
    ARGUMENT,
    LOOSE,
    STATICS,
    FunctionSummary,
    Occurrence,
    Summary,
    in_order,
    shape_of,
)
from facade.verifier.findings import VerifiedFunction, VerifiedModule

_DOES = {Action[flag.name or ""]: flag for flag in Does}


@dataclass(frozen=True)
class CertifiedModule(VerifiedModule):
    effects: dict[str, Effects]
    summary: Summary


def verify(module: Module) -> CertifiedModule:
    """Raises RefusedError unless the module is safe, and does no more than it says."""
    return check_effects(verifier.verify(module))


def check_effects(verified: VerifiedModule) -> CertifiedModule:
    check_form(verified.module)
    for function in verified.functions.values():
        Held(function)  # so that a module which no code generator would take is refused here
    effects = find_effects(verified)
    summary = _summarise(verified, effects)
    _check_limits(verified.functions, effects, summary)
    return CertifiedModule(verified.module, verified.symbols, verified.functions, effects, summary)


def _summarise(verified: VerifiedModule, effects: Mapping[str, Effects]) -> Summary:
    module, functions = verified.module, verified.functions
    taken = module.addresses_taken()
    found = {}
    for name, its_effects in effects.items():
        function = functions[name].scope.function
        checker = Checker(functions[name])
        walk(functions[name], its_effects.ordered, checker)
        found[name] = FunctionSummary(
            function.role,
            function.source,
            checker.all_steps(function.source),
            function.behaviour.skips if function.behaviour else (),
            checker.state_at(None),
            tuple(its_effects.anytime.items()),
            shape_of(function.type) if name in taken else None,
            function.result.range if isinstance(function.result, Int) else None,
            in_order(its_effects.shown) if function.role.is_exported else (),
            function.is_copied,
        )
    called = {step.occurrence.callee for item in found.values() for step in item.steps}
    wanted = {callee.name for callee in called if callee} | taken | module.guards()
    kept = {n: item for n, item in found.items() if n in wanted or item.role is not Role.PRIVATE}
    escaped = {effect for item in effects.values() for effect in item.escaped}
    secrets = [item.name for item in module.objects if item.is_secret]
    secrets += [item.name for item in module.stickies if item.is_secret]
    stored = [item.name for item in module.objects if item.kind is Kind.PERSISTENT]
    stored += [item.name for item in module.instances if item.kind is Kind.PERSISTENT]
    stored += [item.name for item in module.stickies]
    escaped.update(_loose_from_the_start(verified))
    return Summary(kept, in_order(escaped), tuple(secrets), tuple(stored))


def _loose_from_the_start(verified: VerifiedModule) -> Iterator[Effect]:
    """What a slot points to from the start, and the fields of instances."""
    module, symbols = verified.module, verified.symbols
    for link in (link for item in module.objects for link in item.links):
        yield from effects_on(symbols, link.symbol, Kind.ANY, Access.KEEPS)
    for item in module.instances:
        is_static = item.kind is Kind.RAM
        yield Effect(Action.CHANGE, STATICS) if is_static else Effect(Action.WRITE, item.name)


def _check_limits(
    functions: Mapping[str, VerifiedFunction], effects: Mapping[str, Effects], summary: Summary
) -> None:
    """For each kind of effect, looks from the functions that may not have it down their calls.

    What a function does to its arguments is its caller's doing, and their access limits that.
    """
    limited = [f.scope.function for f in functions.values() if f.scope.function.does != Does.ALL]
    has_loose_secret = any(effect.action is Action.READ for effect in summary.escaped)
    for forbidden in Does:
        waiting = [(item.name, item) for item in limited if forbidden not in item.does]
        seen = {name for name, _ in waiting}
        while waiting:
            name, root = waiting.pop()
            for does, effect, source in _done(functions[name], effects[name], has_loose_secret):
                if forbidden in does:
                    raise RefusedError(_complaint(root, forbidden, effect), source)
            for callee in map(own_callee, effects[name].all_ordered()):
                if callee in functions and callee not in seen:
                    seen.add(callee)
                    waiting.append((callee, root))


def _complaint(function: Function, forbidden: Does, effect: Effect) -> str:
    name = "through a pointer" if effect.name == LOOSE else effect.name
    what = f"{effect.action.value} {name}"
    if _DOES[effect.action] is not forbidden:
        what += f", which may {forbidden.words}"
    return f"{function.name} has{function.does.clause}, so it may not {what}"


def _done(
    function: VerifiedFunction, effects: Effects, has_loose_secret: bool
) -> Iterator[tuple[Does, Effect, Source]]:
    def of(effect: Effect) -> Does:
        is_harmless = effect == Effect(Action.READ, LOOSE) and not has_loose_secret
        return Does.NOTHING if is_harmless or effect.name == ARGUMENT else _DOES[effect.action]

    yield from ((of(effect), effect, source) for effect, source in effects.anytime.items())
    for index, occurrences in effects.ordered.items():
        for occurrence in occurrences:
            yield from ((of(effect), effect, occurrence.source) for effect in occurrence.lent)
            invoke = function.sites[index].statement
            assert isinstance(invoke, Invoke)
            does = (
                _of_call(function, invoke, occurrence)
                if occurrence.callee
                else of(occurrence.effect)
            )
            yield does, occurrence.effect, occurrence.source


def _of_call(caller: VerifiedFunction, invoke: Invoke, occurrence: Occurrence) -> Does:
    """That of a function of this module is found from its code, and any other from its type."""
    scope, name = caller.scope, own_callee(occurrence)
    if invoke.method == "free":
        return Does.ALL  # it has no type, by which its guards would be limited
    if name and name not in scope.symbols.origins:
        is_private = scope.symbols.functions[name].role is Role.PRIVATE
        return Does.NOTHING if is_private else Does.CALL
    method = scope.method_of(invoke) if invoke.selector else None
    type = method.type if method else scope.type_of(invoke.receiver)
    assert isinstance(type, FunctionType)
    return type.does | Does.CALL
