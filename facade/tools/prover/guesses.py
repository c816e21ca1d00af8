"""Relations that the shape of the code suggests. Any guess is safe, since it is then measured."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from facade.core.model import Const, Invoke, Statement, Variable
from facade.core.proof import Part, Sum, Term
from facade.core.types import Int, RefType, Type
from facade.operations.arithmetic import COMPARISONS
from facade.operations.statements import variables_read
from facade.tools.prover.relations import is_sayable, normalised, terms_of

_LONGEST_CHAIN = 4


def _steps(loop: Sequence[Statement], types: dict[str, Type]) -> dict[str, int]:
    """The variables whose one assignment in the loop adds a constant to them."""
    assignments: defaultdict[str, list[Invoke]] = defaultdict(list)
    for statement in loop:
        if isinstance(statement, Invoke) and statement.target:
            assignments[statement.target].append(statement)

    def step_of(variable: str) -> int:
        name, total = variable, 0
        for _ in range(_LONGEST_CHAIN):
            match assignments.get(name):
                case [Invoke(_, Variable(name), "copy")]:
                    pass
                case [Invoke(_, Variable(name), "+" | "-" as method, (Const(amount),))]:
                    total += amount if method == "+" else -amount
                case _:
                    break
            if name == variable:
                type = types[variable]
                return Int.of(type.size if isinstance(type, Int) else 2, signed=True).wrap(total)
        return 0

    return {name: step for name in assignments if (step := step_of(name))}


def strides(loop: Sequence[Statement], live: Collection[str], types: dict[str, Type]) -> list[Sum]:
    """Each variable that counts keeps in step with the one that the loop tests last.
    So does the room that a walking reference has left."""
    steps = {name: step for name, step in _steps(loop, types).items() if name in live}
    tests = [s for s in reversed(loop) if isinstance(s, Invoke) and s.method in COMPARISONS]
    tested = (name for test in tests for name in variables_read(test) if name in steps)
    pivot = next(tested, None) or next(iter(steps), None)
    if pivot is None:
        return []
    pivot_step, (pivot_term, *_) = steps.pop(pivot), terms_of([pivot], types)
    found = []
    for name, step in steps.items():
        term, *lengths = terms_of([name], types)
        parts = [(pivot_step, term), (-step, pivot_term)]
        found.append(normalised(parts))
        found += [normalised([*parts, (-pivot_step, length)]) for length in lengths]
    return list(filter(is_sayable, found))


def differences(loop: Sequence[Statement], names: set[str], types: dict[str, Type]) -> list[Sum]:
    """Of those among the named variables that the loop compares with each other."""
    found = []
    for statement in loop:
        match statement:
            case Invoke(_, Variable(a), operator, (Variable(b),)) if operator in COMPARISONS:
                terms = [term for name in {a, b} & names for term in terms_of([name], types)[:1]]
                if len(terms) == 2:
                    found.append(normalised(zip((1, -1), terms, strict=True)))
    return found


def element_counts(parameters: dict[str, Type]) -> list[Sum]:
    """Each reference has some room, and an integer parameter may say for how many elements."""
    counts = [name for name, type in parameters.items() if isinstance(type, Int) and type.size <= 2]
    found = []
    for name in (name for name, type in parameters.items() if isinstance(type, RefType)):
        room = [(1, Term(name, Part.LENGTH)), (-1, Term(name, Part.OFFSET))]
        found.append(normalised(room))
        found += [normalised([*room, (-size, Term(n))]) for n in counts for size in (1, 2, 4)]
    return found
