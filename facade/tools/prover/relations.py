"""Which sums of variables a state knows something about, and which variables matter."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from facade import operations
from facade.core import limits
from facade.core.model import Function, Invoke
from facade.core.proof import Part, Sum, Term
from facade.core.types import Int, RefType, Type
from facade.operations.arithmetic import COMPARISONS
from facade.operations.statements import variables_read
from facade.verifier.linear import Atom, Form
from facade.verifier.state import State

_LINEAR = ("copy", "+", "-", "*", "muladd", "/", "%", "<<", ">>", "step", "slice", "room")
_INDEXED = operations.names(lambda row: row.takes[:1] == (Int.U16,))
_TAKING_SIZES = ("below", "call", *operations.TRANSFERS, *_INDEXED)


def terms_of(names: Iterable[str], types: dict[str, Type]) -> list[Term]:
    terms = []
    for name in names:
        if isinstance(types[name], RefType):
            terms += [Term(name, Part.OFFSET), Term(name, Part.LENGTH)]
        elif isinstance(types[name], Int):
            terms.append(Term(name))
    return terms


def normalised(parts: Iterable[tuple[int, Term]]) -> Sum:
    """The one way to write the sum, up to a factor."""
    return _normalised(tuple(parts))


@functools.lru_cache(maxsize=4096)
def _normalised(parts: Sum) -> Sum:
    totals: Counter[Term] = Counter()
    for factor, term in parts:
        totals[term] += factor
    terms = sorted((term for term in totals if totals[term]), key=str)
    scale = math.gcd(*totals.values()) * (-1 if terms and totals[terms[0]] < 0 else 1)
    return tuple((totals[term] // scale, term) for term in terms)


def is_sayable(relation: Sum) -> bool:
    largest = max((abs(factor) for factor, _ in relation), default=0)
    return 2 <= len(relation) <= limits.MAX_TERMS and largest <= limits.MAX_COEFFICIENT


def address_variables(function: Function) -> set[str]:
    """Those that an address or a size depends on, or is compared with."""
    types = function.variable_types()
    links: defaultdict[str, list[str]] = defaultdict(list)
    waiting = [name for name, type in types.items() if isinstance(type, RefType)]
    for statement in function.code:
        if isinstance(statement, Invoke):
            read = list(variables_read(statement))
            if statement.method in COMPARISONS:
                for name in read:
                    links[name] += read
            elif statement.method in _TAKING_SIZES:
                waiting += read
            elif statement.method in _LINEAR and statement.target:
                links[statement.target] += read
                if statement.method == "+" and len(read) == 1:  # a test of `i + 1` tells of i
                    links[read[0]].append(statement.target)
    found = set()
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += links[name]
    return found


def relations_in(state: State, terms: Sequence[Term]) -> Iterator[Sum]:
    """The state's equations and facts, where they can be said with these terms alone."""
    forms = {term: state.term(term) for term in terms}
    names: dict[Atom, tuple[int, Term]] = {}
    for term, form in forms.items():
        if len(form.terms) == 1:
            ((atom, factor),) = form.terms.items()
            if atom not in names or abs(factor) < abs(names[atom][0]):
                names[atom] = (factor, term)
    namers = {term for _, term in names.values()}

    def said(form: Form, *rest: tuple[int, Term]) -> Iterator[Sum]:
        if all(atom in names for atom in form.terms):
            scale = math.lcm(*(names[atom][0] for atom in form.terms))
            parts = [(k * scale, term) for k, term in rest]
            for atom, coefficient in form.terms.items():
                factor, term = names[atom]
                parts.append((coefficient * scale // factor, term))
            if is_sayable(found := normalised(parts)):
                yield found

    seen: set[Form] = set()
    for term, form in forms.items():
        unnamed = [atom for atom in form.terms if atom not in names]
        if not unnamed and form.terms and (len(form.terms) > 1 or term not in namers):
            yield from said(form, (-1, term))
        for fact in (f for atom in form.terms for f in state.knowledge.facts.get(atom, ())):
            if fact not in seen:
                seen.add(fact)
                yield from said(fact)
            # The term may stand for an atom that has no name of its own.
            for atom in unnamed:
                if atom in fact.terms:
                    factor, scale = fact.terms[atom], form.terms[atom]
                    yield from said((fact * scale).plus(-factor, form), (factor, term))
