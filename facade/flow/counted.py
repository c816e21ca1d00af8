"""Which variables keep a counted instance from being freed.

A variable holds an instance, or the one that it points into, from its write to its last use. Only
`new`, `free` and calls can tell. One pass from the bottom up finds what is held there, since a
label that is reached from below has a claim.
"""

import itertools
from collections import defaultdict

from facade.core import limits
from facade.core.errors import require_at_most
from facade.core.model import Invoke, Label, Variable
from facade.core.scope import Scope
from facade.operations import DERIVING
from facade.operations.statements import labels_of, variables_read
from facade.verifier.findings import Site, VerifiedFunction


class Held:
    """Refuses a function that holds too many at once."""

    def __init__(self, function: VerifiedFunction) -> None:
        scope = function.scope
        counted = {name for name, type in scope.variables.items() if scope.symbols.is_counted(type)}
        self.borrowers = _borrowers(scope) if counted else set()  # which may point into one
        self._during: dict[int, tuple[str, ...]] = {}
        if counted:
            self._find(function, counted | self.borrowers)

    def during(self, site: Site) -> tuple[str, ...]:
        return self._during.get(id(site), ())

    def _find(self, function: VerifiedFunction, watched: set[str]) -> None:
        live_at = {
            label.name: watched.intersection(known.name for known in label.claim.variables)
            for label in function.scope.function.code
            if isinstance(label, Label) and label.claim
        }
        live: set[str] = set()
        for site in reversed(function.sites):
            statement = site.statement
            live = set(live) if site.goes_on else set()
            if isinstance(statement, Label):
                live = live_at.setdefault(statement.name, live)
            for label in itertools.compress(labels_of(statement), site.jumps):
                live |= live_at[label]
            read = watched.intersection(variables_read(statement))
            if isinstance(statement, Invoke):
                live.discard(statement.target or "")
                if statement.is_call or statement.method in ("new", "free"):
                    self._during[id(site)] = tuple(sorted(live | (read & self.borrowers)))
            live |= read
            what = "variables that hold counted instances at once"
            require_at_most(len(live), limits.MAX_LIVE_VARIABLES, what, statement.source)


def _borrowers(scope: Scope) -> set[str]:
    found: list[str] = []
    derived = defaultdict(list)
    for statement in scope.function.code:
        match statement:
            case Invoke(str(target), receiver, "fields") if scope.class_of(receiver).is_counted:
                found.append(target)
            case Invoke(str(target), Variable(name), method) if method in DERIVING:
                derived[name].append(target)
    for name in found:
        found += derived.pop(name, [])
    return set(found)
