"""Which variables keep a counted instance from being freed.

A variable holds an instance, or the one that it points into, from its write to its last use. Only
`new`, `free` and calls can tell, so only their sites list the holders. One pass from the bottom
up finds them, since a label that is reached from below has a claim.
"""

from collections import defaultdict
from dataclasses import replace

from facade.core import limits
from facade.core.errors import require_at_most
from facade.core.model import Invoke, Label, Variable, labels_of, variables_read
from facade.core.operations import DERIVING
from facade.core.scope import Scope
from facade.verifier.findings import VerifiedFunction


def with_holders(function: VerifiedFunction) -> VerifiedFunction:
    scope = function.scope
    counted = {name for name, type in scope.variables.items() if scope.symbols.is_counted(type)}
    if not counted:
        return function
    borrowers = _borrowers(scope)
    watched = counted | borrowers
    live_at = {
        label.name: watched.intersection(known.name for known in label.claim.variables)
        for label in scope.function.code
        if isinstance(label, Label) and label.claim
    }
    live: set[str] = set()
    sites = []
    for site in reversed(function.sites):
        statement = site.statement
        live = set(live) if site.goes_on else set()
        if isinstance(statement, Label):
            live = live_at.setdefault(statement.name, live)
        for label, is_taken in zip(labels_of(statement), site.jumps, strict=True):
            if is_taken:
                live |= live_at[label]
        read = watched.intersection(variables_read(statement))
        if isinstance(statement, Invoke):
            live.discard(statement.target or "")
            if statement.is_call or statement.method in ("new", "free"):
                site = replace(site, holders=tuple(sorted(live | (read & borrowers))))
        live |= read
        what = "variables that hold counted instances at once"
        require_at_most(len(live), limits.MAX_LIVE_VARIABLES, what, statement.source)
        sites.append(site)
    return replace(function, sites=tuple(reversed(sites)), borrowers=frozenset(borrowers))


def _borrowers(scope: Scope) -> set[str]:
    waiting: list[str] = []
    derived = defaultdict(list)
    for statement in scope.function.code:
        match statement:
            case Invoke(str(target), receiver, "fields") if scope.class_of(receiver).is_counted:
                waiting.append(target)
            case Invoke(str(target), Variable(name), method) if method in DERIVING:
                derived[name].append(target)
    found = set()
    while waiting:
        name = waiting.pop()
        found.add(name)
        waiting += derived.pop(name, [])
    return found
