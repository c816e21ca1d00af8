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
    """It grows in steps: a statement, its function, that with no integer followed, and all."""

    statements: set[Statement] = field(default_factory=set)
    functions: set[str] = field(default_factory=set)
    opaque: set[str] = field(default_factory=set)
    is_total: bool = False
    _tries: Counter[str] = field(default_factory=Counter)

    def covers(self, function: str, site: Site) -> bool:
        is_named = bool(self.statements) and site.statement in self.statements
        return is_named or self.is_total or function in self.functions

    def is_opaque(self, function: str) -> bool:
        return self.is_total or function in self.opaque

    def grow(self, failures: Iterable[tuple[str, list[object]]]) -> bool:
        """Each is a routine, and the sites that an instruction there comes from. It takes the least
        step that is new for each, and tells whether there has been any."""
        before, was_total = self._size, self.is_total
        earlier, whole, routines = set(self.statements), set(self.functions), set()
        for routine, sites in failures:
            invokes = {site.invoke for site in sites if isinstance(site, CompileContext)}
            new = {invoke for invoke in invokes - earlier if not invoke.is_call}
            routines.add(routine)
            if routine in whole:
                self.opaque.add(routine)
            elif new and self._tries[routine] < _MOST_TRIES:
                self.statements |= new
            else:
                self.functions.add(routine)
        self._tries.update(routines)
        self.is_total |= self._size == before
        return not was_total

    @property
    def _size(self) -> int:
        return len(self.statements) + len(self.functions) + len(self.opaque)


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
