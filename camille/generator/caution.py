"""Where the code keeps a check that the verifier has proved, since the checker could not."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from camille.binding.context import CompileContext
from facade.core.model import Invoke, Statement
from facade.operations.traps import Check
from facade.verifier.findings import Facts, RefFacts, Site
from facade.verifier.state import LENGTHS, OFFSETS

_BOUNDS = frozenset(Check) - {Check.LIFETIME, Check.DIVISOR, Check.NULL}
_MOST_TRIES = 2  # with single statements, before all of a function is checked


@dataclass
class Caution:
    statements: set[Statement] = field(default_factory=set)
    functions: set[str] = field(default_factory=set)
    is_total: bool = False
    _tries: Counter[str] = field(default_factory=Counter)

    def covers(self, function: str, site: Site) -> bool:
        is_named = bool(self.statements) and site.statement in self.statements
        return is_named or self.covers_all(function)

    def covers_all(self, function: str) -> bool:
        return self.is_total or function in self.functions

    def grow(self, failures: Iterable[tuple[str, list[object]]]) -> bool:
        """Each is a routine, and the sites that an instruction there comes from. It takes the least
        step that is new for each, and tells whether there has been any."""
        before = len(self.statements), len(self.functions), self.is_total
        earlier, whole, routines = set(self.statements), set(self.functions), set()
        for routine, sites in failures:
            invokes = {site.invoke for site in sites if isinstance(site, CompileContext)}
            new = {invoke for invoke in invokes - earlier if not invoke.is_call}
            routines.add(routine)
            if new and self._tries[routine] < _MOST_TRIES:
                self.statements |= new
            elif routine not in whole:
                self.functions.add(routine)
        self._tries.update(routines)
        self.is_total |= before[:2] == (len(self.statements), len(self.functions))
        return before != (len(self.statements), len(self.functions), self.is_total)


def with_every_check(site: Site) -> Site:
    """It relies on no bound of a reference but those of a whole known object."""
    checks = site.checks | _BOUNDS if isinstance(site.statement, Invoke) else site.checks
    operands = tuple(map(unbounded, site.operands))
    return replace(site, operands=operands, result=unbounded(site.result), checks=checks)


def unbounded(facts: Facts) -> Facts:
    if not isinstance(facts, RefFacts):
        return facts
    if facts.place is None or facts.length.constant is None:
        return replace(facts, offset=OFFSETS, length=LENGTHS)
    return facts if facts.offset.constant is not None else replace(facts, offset=OFFSETS)
