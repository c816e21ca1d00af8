"""What the verifier has established. A back end drops a check on this evidence and no other."""

from dataclasses import dataclass

from facade.core.model import Module, Statement
from facade.core.proof import Place
from facade.core.scope import Scope, Symbols
from facade.core.types import Kind, Range
from facade.operations.traps import Check


@dataclass(frozen=True, slots=True)
class RefFacts:
    kinds: Kind
    place: Place | None
    offset: Range
    length: Range
    span: object  # references with the same one have the same kind, base and length


Facts = Range | RefFacts | None


@dataclass(frozen=True, slots=True)
class Site:
    """A statement that can be reached, and what holds whenever it is."""

    statement: Statement
    operands: tuple[Facts, ...] = ()  # for a label, of the variables that it claims
    result: Facts = None
    checks: frozenset[Check] = frozenset()
    jumps: tuple[bool, ...] = ()  # whether each of the statement's labels can be taken
    goes_on: bool = True  # whether the next statement can follow


@dataclass(frozen=True)
class VerifiedFunction:
    scope: Scope
    parameters: tuple[Facts, ...]
    sites: tuple[Site, ...]


@dataclass(frozen=True)
class VerifiedModule:
    module: Module
    symbols: Symbols
    functions: dict[str, VerifiedFunction]
