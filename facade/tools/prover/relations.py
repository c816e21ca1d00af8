"""Which sums of variables are worth bounding. Any guess is safe, since bounds are then measured."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from facade import limits
from facade.arithmetic import COMPARISONS
from facade.model import Const, Function, Invoke, Statement, Variable, variables_read
from facade.proof import Part, Sum, Term
from facade.types import Int, RefType, Type
from facade.verifier.linear import Atom, Form
from facade.verifier.state import State

_LINEAR = ("copy", "+", "-", "*", "/", "%", "<<", ">>", "step", "slice", "room")
_TAKING_SIZES = ("below", "move", "fill", "random", "debug", "get", "set", "call")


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
    totals: Counter[Term] = Counter()
    for factor, term in parts:
        totals[term] += factor
    terms = sorted((term for term in totals if totals[term]), key=str)
    scale = math.gcd(*totals.values()) * (-1 if terms and totals[terms[0]] < 0 else 1)
    return tuple((totals[term] // scale, term) for term in terms)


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

    def said(form: Form, *rest: tuple[int, Term]) -> Iterator[Sum]:
        if all(atom in names for atom in form.terms):
            scale = math.lcm(*(names[atom][0] for atom in form.terms))
            parts = [
                (k * scale // names[atom][0], names[atom][1]) for atom, k in form.terms.items()
            ]
            found = normalised([*parts, *((k * scale, term) for k, term in rest)])
            if 2 <= len(found) <= limits.MAX_TERMS and all(
                abs(k) <= limits.MAX_COEFFICIENT for k, _ in found
            ):
                yield found

    for term, form in forms.items():
        yield from said(form, (-1, term))
        atoms = list(form.terms)
        for fact in dict.fromkeys(f for atom in atoms for f in state.knowledge.facts.get(atom, ())):
            yield from said(fact)
            # The term may stand for an atom that has no name of its own.
            for atom in (atom for atom in atoms if atom not in names and atom in fact.terms):
                factor, scale = fact.terms[atom], form.terms[atom]
                yield from said((fact * scale).plus(-factor, form), (factor, term))


def _steps(loop: Sequence[Statement]) -> dict[str, int]:
    """The variables whose one assignment in the loop adds a constant to them."""
    assignments: defaultdict[str, list[Invoke]] = defaultdict(list)
    for statement in loop:
        if isinstance(statement, Invoke) and statement.target:
            assignments[statement.target].append(statement)

    def step(name: str, origin: str, depth: int) -> int | None:
        match assignments[name]:
            case [
                Invoke(
                    _, Variable(source), "copy" | "+" | "-" as method, () | (Const(),) as arguments
                )
            ] if depth:
                own = sum(
                    a.value * (-1 if method == "-" else 1)
                    for a in arguments
                    if isinstance(a, Const)
                )
                rest = 0 if source == origin else step(source, origin, depth - 1)
                return None if rest is None else own + rest
        return None

    return {name: found for name in list(assignments) if (found := step(name, name, 4))}


def induction_relations(
    loop: Sequence[Statement], live: Sequence[str], types: dict[str, Type]
) -> list[Sum]:
    """Each variable that counts keeps in step with the one that the loop tests."""
    steps = {name: step for name, step in _steps(loop).items() if name in live}
    for name, step in steps.items():
        size = min(types[name].size, 2) if isinstance(types[name], RefType) else types[name].size
        steps[name] = Int.of(size, signed=True).wrap(step)
    tests = [s for s in loop if isinstance(s, Invoke) and s.method in COMPARISONS]
    tested = [name for test in reversed(tests) for name in variables_read(test) if name in steps]
    found = []
    for pivot in (tested or list(steps))[:1]:
        pivot_term = terms_of([pivot], types)[0]
        for name, step in steps.items():
            term, *length = terms_of([name], types)
            parts = [(steps[pivot], term), (-step, pivot_term)]
            if (
                name != pivot
                and step
                and steps[pivot]
                and abs(step) <= limits.MAX_COEFFICIENT >= abs(steps[pivot])
            ):
                found.append(normalised(parts))
                found += [normalised([*parts, (-steps[pivot], term)]) for term in length]
    return found


def counts_of_elements(parameters: dict[str, Type]) -> list[Sum]:
    """An integer parameter may say how many elements of some size a reference has room for."""
    counts = [name for name, type in parameters.items() if isinstance(type, Int) and type.size <= 2]
    return [
        normalised(
            [(1, Term(name, Part.LENGTH)), (-1, Term(name, Part.OFFSET)), (-size, Term(count))]
        )
        for name, type in parameters.items()
        if isinstance(type, RefType)
        for count in counts
        for size in (1, 2, 4)
    ]


def tested_differences(
    loop: Sequence[Statement], names: set[str], types: dict[str, Type]
) -> list[Sum]:
    """Of those among the named variables that the loop compares with each other."""
    found = []
    for statement in loop:
        match statement:
            case Invoke(_, Variable(a), operator, (Variable(b),)) if operator in COMPARISONS:
                terms = [term for name in {a, b} & names for term in terms_of([name], types)[:1]]
                if len(terms) == 2:
                    found.append(normalised(zip((1, -1), terms, strict=True)))
    return found
