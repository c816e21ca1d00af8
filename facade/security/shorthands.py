"""The usual policies, as formulas. None of them counts events that it does not name."""

from collections.abc import Sequence

from facade.core.proof import Action
from facade.security.events import ANY, REPLY, AllOf, AnyOf, Atom, Except, Name, Pattern
from facade.security.formulas import FALSE, Fixpoint, Formula, Junction, Modality, Recursion

_NOTHING = AnyOf(())


def never(forbidden: Pattern, exempt: Sequence[Name] = ()) -> Formula:
    return no_before(forbidden, _NOTHING, exempt)


def never_in(forbidden: Pattern, functions: Sequence[Name]) -> Formula:
    """A formula cannot count calls. So once one of the functions starts inside another, all the
    rest of the command is taken to be inside."""
    enters, leaves = _bounds(functions)
    inside = _while_not(
        AnyOf((leaves, enters)), "Y", (forbidden, FALSE), (enters, never(forbidden))
    )
    return _while_not(_NOTHING, "X", (enters, inside))


def no_before(forbidden: Pattern, needed: Pattern, exempt: Sequence[Name] = ()) -> Formula:
    enters, leaves = _bounds(exempt)
    inside = _while_not(AnyOf((needed, leaves)), "Y", (_but(leaves, needed), Recursion("X")))
    rules = (_but(forbidden, enters), FALSE), (_but(enters, needed), inside)
    return _while_not(AnyOf((needed, enters)), "X", *rules)


def no_after(forbidden: Pattern, trigger: Pattern, exempt: Sequence[Name] = ()) -> Formula:
    """An exempt function may have the trigger, and then hand on its result. It may not do what is
    forbidden, though it may trap, nor leave what it has learnt in memory that outlasts the command.
    The trigger's own objects are no such leak."""
    enters, leaves = _bounds(exempt)
    own = [Atom(action, atom.name) for atom in _reads(trigger) for action in _LASTING]
    parks = _but(AnyOf(tuple(map(Atom, _LASTING))), AnyOf(tuple(own)))
    leaks = AnyOf((parks, _but(forbidden, _ENDS_COMMAND)))
    knowing = _while_not(leaves, "Z", (leaks, FALSE), (enters, never(leaks)))
    inside = _while_not(leaves, "Y", (trigger, knowing), (leaves, Recursion("X")))
    return _while_not(enters, "X", (trigger, never(forbidden)), (enters, inside))


_LASTING = (Action.WRITE, Action.CHANGE)
_ENDS_COMMAND = AnyOf(tuple(Atom(Action.SEND, Name(member=name)) for name in (REPLY, "trap")))


def _reads(pattern: Pattern) -> list[Atom]:
    """Those that are sure to be triggers."""
    parts = pattern.patterns if isinstance(pattern, AnyOf) else (pattern,)
    atoms = [part for part in parts if isinstance(part, Atom) and part.action is Action.READ]
    return [atom for atom in atoms if "*" not in atom.name.member]


def _but(pattern: Pattern, exception: Pattern) -> Pattern:
    return AllOf((pattern, Except(exception)))


def _bounds(functions: Sequence[Name]) -> tuple[Pattern, Pattern]:
    starts = (Atom(action, name) for name in functions for action in (Action.CALL, Action.RECEIVE))
    return AnyOf(tuple(starts)), AnyOf(tuple(Atom(Action.RETURN, name) for name in functions))


def _while_not(stop: Pattern, variable: str, *rules: tuple[Pattern, Formula]) -> Formula:
    """nu X. [not stop] X and [pattern] formula and ..."""
    onward = Modality(True, _but(ANY, stop), Recursion(variable))
    boxes = (Modality(True, pattern, formula) for pattern, formula in rules)
    return Fixpoint(True, variable, Junction(True, (onward, *boxes)))
