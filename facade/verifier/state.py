"""What is known at one point of a function, and how that meets a claim."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

from immutables import Map

from facade.core import limits
from facade.core.errors import RefusedError, Source
from facade.core.model import APDU_SIZE, Const, Function, Operand, Symbol, Variable
from facade.core.proof import Bound, Claim, Known, Part, Place, Sum, Term
from facade.core.scope import Scope
from facade.core.types import Access, Int, Kind, Range, RefType, Type
from facade.operations.arithmetic import NEGATED
from facade.verifier.findings import Facts, RefFacts
from facade.verifier.linear import Form, Knowledge

OFFSETS = Int.I16.range
LENGTHS = Range(0, limits.MAX_OBJECT_SIZE)


class UnprovedError(RefusedError):
    """A claim does not follow from what is known. The program itself may well be right."""


@dataclass(frozen=True, slots=True, eq=False)
class Span:
    """The bytes that a reference may reach."""

    kinds: Kind
    length: Form
    place: Place | None = None


@dataclass(frozen=True, slots=True)
class Ref:
    span: Span
    offset: Form
    access: Access

    def shares_base(self, other: "Ref") -> bool:
        place = self.span.place
        return self.span is other.span or (place is not None and place == other.span.place)

    def is_local(self, scope: Scope) -> bool:
        return self.span.place is not None and self.span.place.symbol in scope.frame

    def outlives_frames(self, scope: Scope) -> bool:
        is_static = self.span.place is not None and not self.is_local(scope)
        return is_static or Kind.RAM not in self.span.kinds


Value = Form | Ref | None  # nothing is known of code
NULL = Ref(Span(Kind.NONE, Form(0)), Form(0), Access.KEEPS)


def unknown(type: Type, kinds: Kind = Kind.ANY, access: Access = Access.KEEPS) -> Value:
    """Any value of the type, such as a slot of those kinds may hold."""
    if isinstance(type, RefType):
        return Ref(Span(kinds, Form.unknown(LENGTHS)), Form.unknown(OFFSETS), access)
    return Form.unknown(type.range) if isinstance(type, Int) else None


def full_range(term: Term, type: Type) -> Range:
    if isinstance(type, Int):
        return type.range
    return OFFSETS if term.part is Part.OFFSET else LENGTHS


class State:
    def __init__(self, values: Mapping[str, Value], knowledge: Knowledge) -> None:
        self.values: Map[str, Value] = Map(values)
        self.knowledge = knowledge

    def copy(self) -> "State":
        return State(self.values, self.knowledge.copy())

    def bind(self, name: str, value: Value) -> None:
        self.values = self.values.set(name, value)

    def value_of(self, operand: Operand, scope: Scope, source: Source) -> Value:
        match operand:
            case Variable(name) if name in self.values:
                return self.values[name]
            case Variable(name):
                raise RefusedError(f"{name} is read before it is written", source)
            case Const(value, Int()):
                return Form(value)
            case Const(_, RefType()):
                return NULL
            case Symbol(name) if item := scope.object(name):
                return Ref(Span(item.kind, Form(item.size), Place(name)), Form(0), Access.KEEPS)
        return None

    def facts(self, value: Value, type: Type | None) -> Facts:
        range_of = self.knowledge.range
        if isinstance(value, Ref):
            ranges = range_of(value.offset).meet(OFFSETS), range_of(value.span.length).meet(LENGTHS)
            return RefFacts(value.span.kinds, value.span.place, *ranges, value.span)
        return range_of(value).meet(type.range) if value and isinstance(type, Int) else None

    def term(self, term: Term) -> Form:
        value = self.values[term.variable]
        if isinstance(value, Ref):
            return value.offset if term.part is Part.OFFSET else value.span.length
        return cast(Form, value)

    def sum(self, terms: Sum) -> Form:
        first, *others = [self.term(term) * factor for factor, term in terms]
        return sum(others, first)

    def given(self, operator: str, form: Form) -> "State | None":
        """This state where `form operator 0` holds, or None if it cannot."""
        state = self.copy()
        state.knowledge.assume_test(operator, form)
        return None if state.knowledge.is_absurd else state

    def split(self, condition: Form) -> "tuple[State | None, State | None]":
        """The states where the condition is not zero, and where it is."""
        operator, form = condition.as_test()
        return self.given(operator, form), self.given(NEGATED[operator], form)

    def take_claim(self, claim: Claim, types: dict[str, Type]) -> None:
        """Gives the claim's variables new values, of which just the claim is known."""
        ranges: dict[Term, Range] = {}  # a term's first is built into its atom
        relations = []
        for bound in claim.bounds:
            term, low, high = bound.sum[0][1], bound.low, bound.high
            if bound.is_range and low is not None and high is not None and term not in ranges:
                ranges[term] = Range(low, high)
            else:
                relations.append(bound)

        def fresh(term: Term) -> Form:
            whole = full_range(term, types[term.variable])
            low, high = ranges.pop(term, whole)
            low, high = max(whole.low, low), min(whole.high, high)
            self.knowledge.is_absurd |= low > high
            return Form.unknown(Range(low, high))

        for known in claim.variables:
            type = types[known.name]
            if isinstance(type, RefType):
                if known.like is None:
                    span = Span(known.kinds, fresh(Term(known.name, Part.LENGTH)), known.place)
                else:
                    span = self._span(known.like)
                offset = fresh(Term(known.name, Part.OFFSET))
                self.bind(known.name, Ref(span, offset, known.access))
            else:
                self.bind(known.name, fresh(Term(known.name)) if isinstance(type, Int) else None)
        for bound in (*relations, *(Bound(((1, term),), *ends) for term, ends in ranges.items())):
            for form in self._conditions(bound):
                (self.knowledge.record if len(form.terms) > 1 else self.knowledge.assume)(form)

    def check_claim(self, claim: Claim, source: Source, where: str) -> None:
        for known in claim.variables:
            if known.name not in self.values:
                raise RefusedError(f"{where}: {known.name} is not initialised", source)
            if not isinstance(value := self.values[known.name], Ref):
                continue
            if value.access < known.access:
                cause = f"only {value.access}, and is wanted as one that {known.access}"
                raise RefusedError(f"{where}: {known.name} {cause}", source)
            if fault := self.fault_of(known):
                raise UnprovedError(f"{where}: {known.name} {fault}", source)
        for bound in claim.bounds:
            if not self.proves(bound):
                raise UnprovedError(f"{where}: cannot prove {bound}", source)

    def fault_of(self, known: Known) -> str | None:
        """Why a reference may not point where it is claimed to."""
        span = self._span(known.name)
        if span.kinds not in known.kinds:
            return "may point into another kind of memory"
        if known.place is not None and span.place != known.place:
            return f"may point elsewhere than into @{known.place.symbol}"
        if known.like is not None and span is not self._span(known.like):
            return f"may point into another object than {known.like}"
        return None

    def proves(self, bound: Bound) -> bool:
        return all(map(self.knowledge.proves, self._conditions(bound)))

    def _conditions(self, bound: Bound) -> list[Form]:
        """The forms that the bound says are not negative."""
        form = self.sum(bound.sum)
        lower = [] if bound.low is None else [form - bound.low]
        return lower + ([] if bound.high is None else [-form + bound.high])

    def _span(self, name: str) -> Span:
        return cast(Ref, self.values[name]).span


def claimed_state(claim: Claim, types: dict[str, Type]) -> State:
    state = State({}, Knowledge())
    state.take_claim(claim, types)
    return state


def arguments_state(callee: Function, values: list[Value], knowledge: Knowledge) -> State:
    """A caller's state, in the callee's names."""
    names = [parameter.name for parameter in callee.parameters]
    return State(dict(zip(names, values, strict=True)), knowledge)


def outside_call(callee: Function) -> State:
    """What the kernel passes: any integer, and whole arrays in RAM."""
    lengths = Range(APDU_SIZE, APDU_SIZE) if callee.role.is_hook else LENGTHS
    values = [
        Ref(Span(Kind.RAM, Form.unknown(lengths)), Form(0), Access.KEEPS)
        if isinstance(type, RefType)
        else unknown(type)
        for type in callee.type.parameters
    ]
    return arguments_state(callee, values, Knowledge())
