"""The modal μ-calculus, and the part of it for which a model with extra paths gives a true yes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from facade.core.errors import RefusedError, require
from facade.security.events import Pattern


@dataclass(frozen=True, eq=False)
class Junction:
    """With no parts, a conjunction is true and a disjunction false."""

    is_and: bool
    parts: tuple["Formula", ...]


@dataclass(frozen=True, eq=False)
class Modality:
    """`[pattern] body` holds if the body does after every such event; `<pattern>`, after some."""

    is_box: bool
    pattern: Pattern
    body: "Formula"


@dataclass(frozen=True, eq=False)
class Fixpoint:
    is_greatest: bool
    variable: str
    body: "Formula"


@dataclass(frozen=True, eq=False)
class Recursion:
    variable: str


@dataclass(frozen=True, eq=False)
class Negation:
    body: "Formula"


Formula = Junction | Modality | Fixpoint | Recursion | Negation
TRUE, FALSE = Junction(True, ()), Junction(False, ())


def patterns_of(formula: Formula) -> Iterator[Pattern]:
    match formula:
        case Junction(_, parts):
            yield from (pattern for part in parts for pattern in patterns_of(part))
        case Modality(_, pattern, body):
            yield from (pattern, *patterns_of(body))
        case Fixpoint(body=body) | Negation(body):
            yield from patterns_of(body)


def universal(formula: Formula) -> Formula:
    """The same without negation. Refuses one that then has a diamond, or has no meaning."""
    return _pushed(formula, False, {})


def _pushed(formula: Formula, is_negated: bool, bound: Mapping[str, bool]) -> Formula:
    match formula:
        case Negation(body):
            return _pushed(body, not is_negated, bound)
        case Junction(is_and, parts):
            return Junction(
                is_and != is_negated, tuple(_pushed(p, is_negated, bound) for p in parts)
            )
        case Fixpoint(is_greatest, variable, body):
            inner = _pushed(body, is_negated, {**bound, variable: is_negated})
            return Fixpoint(is_greatest != is_negated, variable, inner)
        case Recursion(variable):
            require(variable in bound, None, f"no mu or nu binds {variable}")
            cause = f"{variable} is negated inside its own fixpoint, which then need not exist"
            require(bound[variable] == is_negated, None, cause)
            return formula
        case Modality(is_box, pattern, body) if is_box != is_negated:
            return Modality(True, pattern, _pushed(body, is_negated, bound))
    raise RefusedError(
        "this asks that some event can happen. The model has paths that the program has not,"
        " so a yes would prove nothing: say what must hold after every event instead"
    )
