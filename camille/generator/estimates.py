"""Guesses, ahead of binding, at how often each statement runs and what is worth its room."""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import compress

from avr_backend.routine import Block
from avr_backend.tradeoff import Tradeoff
from facade.core.model import Const, Invoke, Label, Role, Symbol, Variable, operands_of
from facade.core.proof import Bound, Part
from facade.flow.frequencies import frequencies_by_shape
from facade.operations.statements import labels_of
from facade.verifier.findings import VerifiedFunction, VerifiedModule

# Sizes and times are counted in statements.
_CYCLES_PER_WORD = 1.4
_BYTES_PER_STATEMENT = 6
_SLOW = {"move": 15, "fill": 10, "/": 15, "%": 15, "call": 4}
_RECURSIONS = 8
_CAUTION = 0.5  # what runs often is seldom overrated, so time counts more than the guess says
_SMALL = Tradeoff(1e9)
_ENTRY = -1
_TOO_MANY = 1024  # iterations to be believed


class FunctionEstimate:
    def __init__(self, function: VerifiedFunction) -> None:
        self.iterations = _iterations(function)
        self.weights = _weights(function, self.iterations)  # of each site, in one call
        self.shared = _shared_results(function)
        self.size = self.time = 0.0  # without its callees
        self.calls: defaultdict[str, float] = defaultdict(float)
        for site, weight in zip(function.sites, self.weights, strict=True):
            invoke = site.statement
            if isinstance(invoke, Invoke) and invoke.method != "copy":
                self.size += 1 + len(site.checks)
                self.time += weight * (_SLOW.get(invoke.method, 1) + len(site.checks))
                if invoke.is_call and isinstance(invoke.receiver, Symbol):
                    self.calls[invoke.receiver.name] += weight


@dataclass(frozen=True)
class Estimates:
    functions: dict[str, FunctionEstimate]
    tradeoffs: dict[str, Tradeoff]


def estimate(verified: VerifiedModule, groups: Iterable[tuple[list[str], bool]]) -> Estimates:
    """`groups` has callees first, and marks those that are recursive. The time of each function
    that can be called from outside counts alike, however long it is."""
    functions = {name: FunctionEstimate(item) for name, item in verified.functions.items()}
    if verified.module.is_small:
        return Estimates(functions, dict.fromkeys(functions, _SMALL))
    order = [(name, _RECURSIONS if is_cycle else 1) for names, is_cycle in groups for name in names]
    times: dict[str, float] = {}
    for name, repeats in order:
        own = functions[name]
        below = sum(count * times.get(callee, 0) for callee, count in own.calls.items())
        times[name] = repeats * (1 + own.time + below)
    taken = verified.module.addresses_taken()
    entries = [f.name for f in verified.module.functions if f.role is not Role.PRIVATE]
    frequencies: defaultdict[str, float] = defaultdict(float)
    frequencies |= {name: 1 / times[name] / len(entries) for name in entries}
    frequencies |= {name: 1 / times[name] / (1 + len(entries)) for name in taken & times.keys()}
    size = sum(own.size for own in functions.values()) + 1
    size += sum(len(item.data) for item in verified.module.objects) / _BYTES_PER_STATEMENT
    tradeoffs = {}
    for name, repeats in reversed(order):
        frequency = repeats * frequencies[name]
        for callee, count in functions[name].calls.items():
            frequencies[callee] += frequency * count
        rate = _CAUTION * _CYCLES_PER_WORD / size / frequency if frequency else float("inf")
        tradeoffs[name] = Tradeoff(min(rate, _SMALL.cycles_per_word))
    return Estimates(functions, tradeoffs)


def _iterations(function: VerifiedFunction) -> dict[str, float]:
    """By the claimed range of a counter that steps at the head or the foot of the loop. A large
    range more often comes of a type than of the program."""
    heads: dict[str, tuple[Label, dict[str, int]]] = {}
    steps: dict[str, int] = {}  # since the latest label
    found: dict[str, float] = {}
    for site in function.sites:
        match site.statement:
            case Label(name) as label:
                steps = {}
                heads[name] = label, steps
            case Invoke(_, Variable(name), "+" | "-", (Const(amount, type),)) if amount:
                steps[name] = min(abs(amount), (1 << 8 * type.size) - amount)
        for label, at_head in filter(None, map(heads.get, labels_of(site.statement))):
            counts = _counts(label.claim.bounds if label.claim else (), ChainMap(steps, at_head))
            if (count := min(counts, default=_TOO_MANY)) < _TOO_MANY and count != 0xFF:
                found[label.name] = min(count, 4 * count**0.5)
    return found


def _counts(bounds: Iterable[Bound], steps: Mapping[str, int]) -> Iterator[int]:
    for bound in bounds:
        (_, term), *others = bound.sum
        step = steps.get(term.variable) if not others and term.part is not Part.LENGTH else None
        if step and bound.low is not None and bound.high is not None and bound.low <= bound.high:
            yield (bound.high - bound.low) // step + 1


def _weights(function: VerifiedFunction, iterations: dict[str, float]) -> list[float]:
    """By the rule that the back end has for its own blocks. Ours go by their first positions."""
    sites = function.sites
    labels = {s.statement.name: at for at, s in enumerate(sites) if isinstance(s.statement, Label)}
    targets: defaultdict[int, list[int]] = defaultdict(list)
    start, homes = _ENTRY, []
    for position, site in enumerate(sites):
        if isinstance(site.statement, Label) and start != position:
            targets[start].append(position)
            start = position
        homes.append(start)
        taken = [labels[name] for name in compress(labels_of(site.statement), site.jumps)]
        if taken or not site.goes_on:
            targets[start] = taken + [position + 1] * site.goes_on
            start = position + 1
    known = {labels[name]: count for name, count in iterations.items()}
    counts = frequencies_by_shape(
        _ENTRY, targets.__getitem__, lambda header: known.get(header, Block.iterations)
    )
    return [counts[home] for home in homes]


def _shared_results(function: VerifiedFunction) -> set[int]:
    """The positions of the invokes whose results have several uses, by the order of the text."""
    labels = (site.statement for site in function.sites if isinstance(site.statement, Label))
    claimed = {label.name: label.claim.variables for label in labels if label.claim}
    latest: dict[str, int] = {}
    uses: Counter[int | None] = Counter()
    for position, site in enumerate(function.sites):
        statement = site.statement
        names = [
            operand.name for operand in operands_of(statement) if isinstance(operand, Variable)
        ]
        for label in [statement.name] if isinstance(statement, Label) else labels_of(statement):
            names += [known.name for known in claimed.get(label, ())]
        uses.update(map(latest.get, names))
        if isinstance(statement, Invoke) and statement.target:
            latest[statement.target] = position
    return {position for position, count in uses.items() if position is not None and count > 1}
