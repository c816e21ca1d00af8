"""Holds each real state of the interpreter against what was claimed, and what was found.

The arithmetic here is done on real values, and shares nothing with the verifier's.
"""

from dataclasses import dataclass, field

from facade.core.model import (
    Invoke,
    Label,
    Return,
    Variable,
    operands_of,
)
from facade.core.proof import RESULT, Part
from facade.core.types import Kind, Range
from facade.interpreter import Interpreter, TrapError
from facade.interpreter.memory import COMMAND, Instance, Pointer
from facade.operations.statements import labels_of, variables_read
from facade.operations.traps import Check, Trap
from facade.verifier.findings import RefFacts, Site

_BOUNDS_CHECKS = {Check.START, Check.END, Check.SOURCE_START, Check.SOURCE_END}
_CHECKS_THAT_TRAP = {
    Trap.BOUNDS: _BOUNDS_CHECKS | {Check.INDEX, Check.OVERFLOW},
    Trap.NULL: _BOUNDS_CHECKS | {Check.NULL},
    Trap.DIVISION: {Check.DIVISOR},
    Trap.LIFETIME: {Check.LIFETIME},
}


@dataclass
class _Activation:
    variables: dict
    previous: Site | None = None
    wipes: dict = field(default_factory=dict)  # of each variable's instance, when it was written

    def note_write(self, name):
        self.wipes[name] = _wipes(self.variables[name])


class AuditedInterpreter:
    """`call` raises AssertionError at the first state that the verifier had ruled out."""

    def __init__(self, verified, max_statements=100_000, others=(), **options):
        self.interpreter = Interpreter(verified, max_statements, self._observe, others, **options)
        self.states = 0
        functions = [item for module in (*others, verified) for item in module.functions.values()]
        self._functions = {id(item.scope.function): item for item in functions}
        self._sites = {id(site.statement): site for item in functions for site in item.sites}
        self._stack = []
        self._site = None

    def call(self, name, arguments=(), extension=None):
        self._stack = []
        try:
            return self.interpreter.call(name, arguments, extension)
        except TrapError as error:
            wanted = _CHECKS_THAT_TRAP.get(error.trap)
            assert not wanted or wanted & self._site.checks, f"{error}, where no check is left"
            raise

    def _observe(self, function, statement, variables):
        self.states += 1
        site = self._site = self._sites.get(id(statement))
        assert site, f"{statement.source} runs, and was found unreachable"
        verified = self._functions[id(function)]
        if not self._stack or self._stack[-1].variables is not variables:
            self._stack.append(_Activation(variables))
            for name in variables:
                self._stack[-1].note_write(name)
            self._check_claim(function.requires, variables, function.source)
            arguments = [variables[parameter.name] for parameter in function.parameters]
            self._check_facts(arguments, verified.parameters, verified.scope, function.source)
        activation = self._stack[-1]
        if activation.previous:
            self._check_outcome(activation.previous, statement, variables, verified.scope)
            if target := getattr(activation.previous.statement, "target", None):
                activation.note_write(target)
        activation.previous = site
        for name in variables_read(statement):
            is_same = activation.wipes[name] == _wipes(variables[name])
            assert is_same, f"{statement.source}: the instance of {name} has been freed"
        if isinstance(statement, Label):
            known = statement.claim.variables if statement.claim else ()
            values = [variables[item.name] for item in known]
            if statement.claim:
                self._check_claim(statement.claim, variables, statement.source)
        else:
            values = [self.interpreter.value_of(operand) for operand in operands_of(statement)]
        self._check_facts(values, site.operands, verified.scope, statement.source)
        if isinstance(statement, Invoke):
            _check_halves(site, values, verified.scope)
        elif isinstance(statement, Return):
            if values:
                self._check_claim(function.ensures, {RESULT: values[0]}, statement.source)
            self._stack.pop()

    def _check_outcome(self, previous, statement, variables, scope):
        before = previous.statement
        taken = [name for name, is_taken in _exits(previous) if is_taken]
        has_jumped = isinstance(statement, Label) and statement.name in taken
        assert has_jumped or previous.goes_on, f"{before.source} goes where no run was to"
        if isinstance(before, Invoke) and before.target:
            self._check_facts([variables[before.target]], [previous.result], scope, before.source)

    def _check_facts(self, values, all_facts, scope, source):
        spans = {}
        for value, facts in zip(values, all_facts, strict=True):
            if isinstance(facts, Range):
                assert facts.low <= value <= facts.high, f"{source}: {value} is not in {facts}"
            elif isinstance(facts, RefFacts):
                cause = f"{source}: {value} is not as {facts} says"
                assert facts.offset.low <= value.offset <= facts.offset.high, cause
                assert facts.length.low <= value.length <= facts.length.high, cause
                assert _is_at(value, facts.kinds, facts.place), cause
                assert spans.setdefault(id(facts.span), _span(value)) == _span(value), cause
                if facts.place and facts.place.symbol in scope.frame:
                    assert value.memory.lifetime == COMMAND + len(self._stack), cause

    def _check_claim(self, claim, variables, source):
        for known in claim.variables:
            assert known.name in variables, f"{source}: {known.name} has no value"
            value = variables[known.name]
            if isinstance(value, Pointer):
                assert _is_at(value, known.kinds, known.place), f"{source}: {known} is false"
                other = variables[known.like or known.name]
                assert _span(value) == _span(other), f"{source}: {known} is false"
        for bound in claim.bounds:
            total = sum(factor * _term(term, variables) for factor, term in bound.sum)
            holds = (bound.low is None or bound.low <= total) and (
                bound.high is None or total <= bound.high
            )
            assert holds, f"{source}: {bound} is false, with {total}"


def _wipes(value):
    instance = value.memory.owner if isinstance(value, Pointer) else value
    return instance.wipes if isinstance(instance, Instance) else 0


def _exits(site):
    return zip(labels_of(site.statement), site.jumps, strict=True)


def _span(pointer):
    return pointer.memory, pointer.start, pointer.length


def _is_at(pointer, kinds: Kind, place):
    return pointer.memory.kind in kinds and place in (None, (pointer.memory.name, pointer.start))


def _term(term, variables):
    value = variables[term.variable]
    if term.part is Part.VALUE:
        return value
    return value.offset if term.part is Part.OFFSET else value.length


def _accesses(invoke, values, scope):
    """Each reference that the invoke reaches through, with its displacement and size.

    The check of a field is that of its whole record.
    """
    if invoke.method in ("load", "store") or (invoke.method == "slice" and values[2] > 0):
        layout = scope.layout_of(invoke.receiver)
        if layout.slots:
            return [(values[0], 0, layout.size)]
    match invoke.method:
        case "load":
            return [(values[0], values[1], scope.type_of(Variable(invoke.target)).size)]
        case "store":
            return [(values[0], values[1], scope.type_of(invoke.arguments[1]).size)]
        case "slice":
            return [(values[0], values[1], values[2])]
        case "fill":
            return [(values[0], 0, values[2])]
        case "move":
            return [(values[0], 0, values[2]), (values[1], 0, values[2])]
        case "random" | "debug":
            return [(values[1], 0, values[2])]
    return []


def _check_halves(site, values, scope):
    """A half of a bounds check that was dropped holds even where the other half fails."""
    halves = [(Check.START, Check.END), (Check.SOURCE_START, Check.SOURCE_END)]
    for (pointer, displacement, size), (start, end) in zip(
        _accesses(site.statement, values, scope), halves, strict=False
    ):
        first = pointer.offset + displacement
        starts, ends = 0 <= first <= 32767, first + size <= pointer.length
        assert starts or start in site.checks, f"{site.statement.source}: {start} was dropped"
        assert ends or end in site.checks, f"{site.statement.source}: {end} was dropped"
        if not (starts and ends):
            return
