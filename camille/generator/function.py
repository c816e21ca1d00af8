"""Walks a verified function, asking each invoke's component to bind it."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable

import immutables

from avr_backend.code import Condition
from avr_backend.routine import Block
from avr_backend.values import Reg, Word, fresh, widened, word
from camille.binding.context import Caller, CompileContext
from camille.binding.values import Instance, Reference, Value
from camille.components import counting
from camille.components.integers import comparison
from camille.generator.caution import unbounded, with_every_check
from camille.generator.claiming import AtLabel, statement_of_result
from camille.generator.clearing import clear_objects
from camille.generator.estimates import FunctionEstimate
from camille.generator.heads import Heads
from camille.generator.translating import Statement, owner_of
from facade.core.errors import Source
from facade.core.model import (
    Invoke,
    Jump,
    JumpIf,
    JumpList,
    Label,
    Operand,
    Return,
    Variable,
    operands_of,
)
from facade.core.proof import RESULT, Claim
from facade.core.types import Int, Range
from facade.flow.counted import Held
from facade.operations import DERIVING
from facade.operations.statements import inlined_at, labels_of
from facade.operations.traps import Check, Trap
from facade.verifier.findings import Site, VerifiedFunction

Variables = immutables.Map[str, Value]  # so that a jump shares them at no cost
_Homes = dict[str, tuple[Reg, ...]]


_NULL = Value(word(0, Instance.SIZE))


def bind_function(function: VerifiedFunction, caller: Caller, estimate: FunctionEstimate) -> None:
    caller.code.source = function.scope.function.source
    binder = _Binder(function, caller, estimate, caller.code.parameters, caller.code.leave)
    clear_objects(function, caller.frame, caller.code)
    binder.run()


def bind_inline(function: VerifiedFunction, caller: Caller, arguments: list[Word]) -> Word:
    """Adds a body that has no local objects to the code so far, and gives its result."""
    code, type, source = caller.code, function.scope.function.result, caller.code.source
    size, after = type.size if type else 0, Block()
    returns = sum(isinstance(site.statement, Return) for site in function.sites)
    home = fresh(size)
    result: Word = word(0, size) if returns == 0 else home

    def leave(value: Word) -> None:
        nonlocal result
        if returns == 1:
            result = value
        else:
            code.assign(home, value)
        code.goto(after)

    weight = code.weight
    _Binder(function, caller, FunctionEstimate(function), arguments, leave).run(source)
    if returns > 1:
        statement = statement_of_result(caller.links, caller.peer, function.scope, None)
        after.claim = AtLabel(statement, {RESULT: home})
    code.source, code.weight = source, weight
    code.start(after)
    return result


def _homes(sizes: dict[str, int]) -> _Homes:
    return {name: fresh(size) for name, size in sizes.items()}


class _Binder:
    """A variable is whatever bytes were last bound to it. Only a label with a claim gives it
    registers of its own, which each jump there fills.

    Where that would take too many copies, each claimed variable has one home for all labels. It is
    filled at each assignment instead, and read at the first use after a label.
    """

    def __init__(
        self,
        function: VerifiedFunction,
        caller: Caller,
        estimate: FunctionEstimate,
        arguments: list[Word],
        leave: Callable[[Word], None],
    ) -> None:
        self.function = function
        self.held = Held(function)
        self.estimate = estimate
        self.leave = leave
        self.caller = caller
        self.code = caller.code
        self.variables: Variables = immutables.Map()
        self.blocks: defaultdict[str, Block] = defaultdict(Block)
        self.inherited: dict[str, Variables] = {}
        heads = Heads(function, len(caller.inside), is_own=caller.peer is caller.links.own)
        claimed: dict[str, dict[str, int]] = {}  # the size of each variable, by label
        for site in function.sites:
            if isinstance(label := site.statement, Label) and label.claim:
                names = [known.name for known in label.claim.variables]
                sizes = claimed[label.name] = {n: caller.scope.variables[n].size for n in names}
                sizes |= {owner_of(n): Instance.SIZE for n in names if n in self.held.borrowers}
                block = self.blocks[label.name]
                block.loops = (heads.at(label),)
                block.iterations = estimate.iterations.get(label.name, block.iterations)
        self.claimed = claimed
        jumps = Counter(name for site in function.sites for name in labels_of(site.statement))
        copies = sum((1 + jumps[label]) * sum(sizes.values()) for label, sizes in claimed.items())
        self.homes: dict[str, _Homes] = {label: {} for label in claimed}
        self.shared_homes: _Homes = {}
        if caller.module.affords_copies(copies):
            self.homes = {label: _homes(sizes) for label, sizes in claimed.items()}
        else:
            self.shared_homes = _homes({n: s for own in claimed.values() for n, s in own.items()})
        self._enter(arguments)

    def run(self, inline_at: Source | None = None) -> None:
        entering = self.code.weight
        for position, site in enumerate(self.function.sites):
            if self.caller.module.is_cautious(self.code.routine.name, site):
                site = with_every_check(site)
            self.code.weight = entering * self.estimate.weights[position]
            source = site.statement.source
            self.code.source = inlined_at(source, inline_at) if inline_at else source
            match site.statement:
                case Label() as label:
                    self._label(label, site)
                case Invoke() as invoke:
                    self._invoke(invoke, site, position in self.estimate.shared)
                case Jump(label):
                    self._go(label)
                case JumpIf() as jump:
                    self._jump_if(jump, site)
                case JumpList() as jump:
                    self._jump_list(jump, site)
                case Return():
                    self._return(site)
            if not site.goes_on and self.code.is_open:
                self.code.fail(Trap.BOUNDS)  # proved unreachable, yet nothing is left to chance

    def _enter(self, arguments: list[Word]) -> None:
        function = self.caller.scope.function
        entering = zip(function.parameters, arguments, self.function.parameters, strict=True)
        for parameter, value, facts in entering:
            if self.caller.module.is_cautious(self.code.routine.name, self.function.sites[0]):
                facts = unbounded(facts)
            self._set(parameter.name, Value(self.caller.erased(value, facts)))
            if parameter.name in self.held.borrowers:
                self._set(owner_of(parameter.name), _NULL)
        self._share_spans([(known.name, known.like) for known in function.requires.variables])

    def _set(self, name: str, value: Value) -> None:
        self.variables = self.variables.set(name, value)
        if name in self.shared_homes:
            self.code.assign(self.shared_homes[name], value.bytes)

    def _get(self, name: str) -> Value:
        """Never a shared home itself, whose bytes change."""
        if name not in self.variables:
            copy = Value(self.code.copy(self.shared_homes[name]))
            self.variables = self.variables.set(name, copy)
        return self.variables[name]

    def _share_spans(self, likenesses: list[tuple[str, str | None]]) -> None:
        for name, like in likenesses:
            if like is not None:
                address = self.variables[name].bytes[:2]
                self._set(name, Value((*address, *self.variables[like].bytes[2:])))

    def _operands(self, site: Site) -> tuple[Value, ...]:
        operands: tuple[Operand, ...] = operands_of(site.statement)
        return tuple(
            self.caller.value_of(operand, facts, self._get)
            for operand, facts in zip(operands, site.operands, strict=True)
        )

    def _invoke(self, invoke: Invoke, site: Site, is_shared: bool) -> None:
        operands, target = self._operands(site), invoke.target
        type = None if target is None else self.caller.scope.variables[target]
        context = CompileContext(self.caller, invoke, site, operands, type)
        if invoke.is_call and self.caller.peer is not self.caller.links.own:
            self._show_ranges(site, operands)
        held = [self._instance_of(name).bytes for name in self.held.during(site)]
        with self.code.at(context), counting.holding(self.code, held):
            result = self.caller.module.bind(context)
        if target is not None and site.goes_on:
            if target in self.held.borrowers:
                self._set(owner_of(target), self._lender(invoke, operands[0]))
            erased = self.caller.erased(result.bytes, site.result)
            self.code.settle(result.bytes, erased, is_shared)
            self._set(target, Value(erased, result.condition))

    def _instance_of(self, holder: str) -> Value:
        return self._get(owner_of(holder) if holder in self.held.borrowers else holder)

    def _lender(self, invoke: Invoke, receiver: Value) -> Value:
        """The counted instance that the invoke's result points into."""
        match invoke.receiver, invoke.method:
            case instance, "fields" if self.caller.scope.class_of(instance).is_counted:
                return receiver
            case Variable(name), method if method in DERIVING and name in self.held.borrowers:
                return self._get(owner_of(name))
        return _NULL

    def _label(self, label: Label, site: Site) -> None:
        if self.code.is_open:
            self._go(label.name)
        self.code.start(self.blocks[label.name])
        if label.claim:
            self._claim(label.name, label.claim, site)
            homes = self.homes[label.name].items()
            self.variables = immutables.Map({name: Value(home) for name, home in homes})
            if homes:
                self._share_spans([(known.name, known.like) for known in label.claim.variables])
        else:
            self.variables = self.inherited.pop(label.name)

    def _claim(self, label: str, claim: Claim, site: Site) -> None:
        caller, scope = self.caller, self.function.scope
        wanted = caller.module.relevant[scope.function.name] if len(caller.inside) == 1 else None
        known = claim, scope.variables, site.operands, wanted, self.held.borrowers
        statement = Statement(caller.links, caller.peer, scope, *known)
        homes = self.homes[label] or {name: self.shared_homes[name] for name in self.claimed[label]}
        self.blocks[label].claim = AtLabel(statement, homes)

    def _go(self, label: str) -> None:
        if (homes := self.homes.get(label)) is None:
            self.inherited[label] = self.variables
        else:
            for_words = sorted(homes, key=lambda name: len(homes[name]) % 2)
            targets = tuple(byte for name in for_words for byte in homes[name])
            self.code.assign(targets, tuple(b for n in for_words for b in self.variables[n].bytes))
        self.code.goto(self.blocks[label])

    def _jump_if(self, jump: JumpIf, site: Site) -> None:
        if site.jumps[0] and not site.goes_on:
            self._go(jump.label)
        elif site.jumps[0]:
            (value,), (range,) = self._operands(site), site.operands
            assert isinstance(range, Range)
            zero = widened((), len(value.bytes))
            condition = value.condition or comparison(value.bytes, range, "!=", zero, Range(0, 0))
            edge, following = Block(), Block()
            self.code.branch(condition, edge, following)
            self.code.start(edge)
            self._go(jump.label)
            self.code.start(following)

    def _jump_list(self, jump: JumpList, site: Site) -> None:
        (index,) = (operand.bytes for operand in self._operands(site))
        type = self.caller.scope.type_of(jump.index)
        assert isinstance(type, Int)
        labels = jump.labels[: type.range.high + 1]
        table, following = Block(), Block()
        edges = {label: Block() for label, taken in zip(labels, site.jumps, strict=False) if taken}
        if site.goes_on:
            is_listed = Condition(index, "<=", word(len(labels) - 1, len(index)))
            self.code.branch(is_listed, table, following)
        self.code.start(table)
        if self.caller.module.is_cautious(self.code.routine.name, site):
            self.code.check(Condition(widened(index, 2), "<", word(len(labels))), Trap.BOUNDS)
        self.code.switch(widened(index, 2), tuple(edges.get(label, following) for label in labels))
        for label, edge in edges.items():
            self.code.start(edge)
            self._go(label)
        self.code.start(following)

    def _return(self, site: Site) -> None:
        results: Word = tuple(byte for value in self._operands(site) for byte in value.bytes)
        if self.function.scope.function.ensures.bounds:
            self._show_ranges(site, self._operands(site))
        if Check.LIFETIME in site.checks:
            outlives = Condition((Reference.of(results).tag,), "<", self.caller.frame_tag())
            self.code.check(outlives, Trap.LIFETIME)
        self._release_locals()
        self.leave(results)

    def _show_ranges(self, site: Site, operands: tuple[Value, ...]) -> None:
        """A contract with another extension cannot be weakened, so a test may have to prove it."""
        is_cautious = self.caller.module.is_cautious(self.code.routine.name, site)
        for value, facts in zip(operands, site.operands, strict=True) if is_cautious else ():
            if isinstance(facts, Range) and facts.high - facts.low < 256 ** len(value.bytes) - 1:
                distance = self.code.add_constant(value.bytes, -facts.low)
                most = word(facts.high - facts.low, len(distance))
                self.code.check(Condition(distance, "<=", most), Trap.BOUNDS)

    def _release_locals(self) -> None:
        for offset, stride, count in self._counted_locals:
            counting.release_slots(self.code, self.code.frame_address(offset), stride, count)

    @functools.cached_property
    def _counted_locals(self) -> list[tuple[int, int, int]]:
        """Each column of slots in the frame: where it starts, its stride and its length."""
        symbols, columns = self.caller.scope.symbols, []
        for item in self.caller.scope.frame.values():
            layout, start = symbols.layouts[item.layout], self.caller.frame[item.name].offset
            slots = (slot for slot in layout.slots if symbols.is_counted(slot.type))
            columns += [(start + s.offset, layout.size, item.size // layout.size) for s in slots]
        return columns
