"""Function definitions (C11 6.9.1) and statements (6.8)."""

import itertools
from dataclasses import dataclass, field, replace

from pycparser import c_ast

from facade.core import limits, model
from facade.core.model import Const, Operand, Variable
from facade.core.types import Int
from facade.tools.body import Body
from facade.tools.c import (
    arrays,
    constants,
    conversions,
    ctypes,
    declarations,
    declarators,
    expressions,
    initialisers,
    marks,
    objects,
    places,
)
from facade.tools.c.context import Context, Global, InMemory, InVariable, Value
from facade.tools.c.ctypes import CType, Function, Integer, Pointer, Record, VariableArray, Void
from facade.tools.c.nodes import Assembly, GenericSelection, StatementExpression, descendants
from facade.tools.c.source import NO_ASSEMBLY, Node, refuse, source_of

_STATEMENTS = (
    *(c_ast.Decl, c_ast.Typedef, c_ast.StaticAssert, c_ast.Compound, c_ast.EmptyStatement),
    *(c_ast.If, c_ast.Switch, c_ast.While, c_ast.DoWhile, c_ast.For, Assembly),
    *(
        c_ast.Case,
        c_ast.Default,
        c_ast.Label,
        c_ast.Goto,
        c_ast.Break,
        c_ast.Continue,
        c_ast.Return,
    ),
)
_REPEATED_CASE = "the switch has this case twice"

_FEWEST_LISTED_CASES = 6
_MOST_GAPS_PER_CASE = 2


def translate_function(context: Context, entity: Global, role: model.Role) -> model.Function:
    with context.function(entity.node):
        return _FunctionTranslator(context, entity).run(role)


def _addressed_names(nodes: list[Node]) -> set[str]:
    operands = [node.expr for node in nodes if isinstance(node, c_ast.UnaryOp) and node.op == "&"]
    for operand in operands:
        if isinstance(operand, GenericSelection):
            operands.extend(value for _, value in operand.associations)
    return {operand.name for operand in operands if isinstance(operand, c_ast.ID)}


def _statement_expressions(nodes: list[Node]) -> list[Node]:
    return [node for node in nodes if isinstance(node, StatementExpression)]


class _FunctionTranslator:
    def __init__(self, context: Context, entity: Global) -> None:
        self.context, self.own_body, self.entity = context, context.body, entity
        context.value_of_block = self._value_of_block
        self.node = entity.node
        type = ctypes.usable(entity.type, self.node)
        assert isinstance(type, Function)
        self.type = type
        nodes = descendants(self.node.body)
        self.addressed = _addressed_names(nodes)
        self.labels: dict[str, str] = {}
        for label in (node for node in nodes if isinstance(node, c_ast.Label)):
            if label.name in self.labels:
                raise refuse(label, f"the label {label.name.split()[0]} is defined twice")
            self.labels[label.name] = self.body.new_label(label.name)
        self.homes = {  # the innermost statement expression that each label is in, if any
            label.name: home
            for home in (_statement_expressions(nodes) if self.labels else ())
            for label in descendants(home)
            if isinstance(label, c_ast.Label)
        }
        self.open_expressions: list[Node] = []
        self.loop_depth = 0
        self.breaks: list[str] = []
        self.continues: list[str] = []
        self.switches: list[_Switch] = []
        self.scalars: list[Variable] = []
        self.result_place: InMemory | None = None

    @property
    def body(self) -> Body:
        """It is not the function's own in an operand of `sizeof` or `typeof`."""
        return self.context.body

    def run(self, role: model.Role) -> model.Function:
        body, source = self.body, source_of(self.node)
        parameters = self._parameters()
        self._statements(self.node.body.block_items)
        result = self.context.program.layouts.function_type(self.type).result
        body.code.append(model.Return(Const(0, result) if result else None, source))
        arrays.release_at_returns(self.context)
        # No variable is ever read before it is written, whatever jumps over its declaration.
        code = body.take_from(0)
        for variable in (*self.scalars, *arrays.variables_of(self.context)):
            body.assign(variable, Const(0, body.variables[variable.name]))
        body.code += code
        return model.Function(
            self.entity.symbol,
            role,
            tuple(model.Parameter(name, body.variables.pop(name)) for name in parameters),
            result,
            variables=tuple(model.Declaration(*item) for item in body.variables.items()),
            objects=tuple(body.objects),
            code=tuple(body.code),
            source=source,
            is_bytecode=self.entity.is_bytecode,
            does=self.type.does,
        )

    def _parameters(self) -> list[str]:
        """Each is copied to a local, which the function may change."""
        context, names = self.context, []
        if isinstance(result := self.type.result, Record):
            ctypes.size_of(result, self.node)
            variable = self.body.variable(context.value_type(result), "result")
            self.result_place = InMemory.whole(variable, result)
            names.append(variable.name)
        nodes = declarators.parameters_of(context, self.node.decl.type)
        for node, type in zip(nodes, self.type.parameters, strict=True):
            variable = self.body.variable(context.value_type(type), node.name or "unnamed")
            names.append(variable.name)
            if arrays.is_variable(type):  # its lengths come of the parameters before it
                type = declarators.parameter_type(context, node)
            if node.name:
                places.assign(context, self._new_local(node, type), Value(variable, type), node)
        return names

    def _new_local(self, node: Node, type: CType) -> InVariable | InMemory:
        ctypes.size_of(type, node)
        place: InVariable | InMemory
        needs_memory = node.name in self.addressed or type.is_volatile
        if isinstance(type, Integer | Pointer) and not needs_memory:
            place = InVariable(self.body.variable(self.context.value_type(type), node.name), type)
            if self.body is self.own_body:
                self.scalars.append(place.variable)
        else:
            place = self.context.local_object(node.name, type)
            declarators.note_alignment(self.context, self.body.objects[-1].name, type, node)
        self.context.declare(node, place)
        declarators.declare_alignment(self.context, node)
        return place

    def _statements(self, nodes: list[Node] | None) -> None:
        for node in nodes or ():
            self._statement(node)

    def _value_of_block(self, node: StatementExpression) -> Value:
        """That of its last statement. Its types are forgotten, since it may be translated again."""
        context, items, value = self.context, node.block.block_items, conversions.NOTHING
        switches, self.switches, known_types = self.switches, [], len(context.defined)
        self.open_expressions.append(node)
        with context.block():
            self._statements(items[:-1])
            if items and not isinstance(items[-1], _STATEMENTS):
                value = expressions.value_of(context, items[-1])
            else:
                self._statements(items[-1:])
        self.open_expressions.pop()
        self.switches = switches
        while len(context.defined) > known_types:
            context.defined.popitem()
        return value

    def _substatement(self, node: Node) -> None:
        with self.context.block():
            self._statement(node)

    def _statement(self, node: Node) -> None:
        if node is None or declarations.declare_other(self.context, node):
            return
        with self.context.statement(node):
            match node:
                case c_ast.Decl():
                    self._declaration(node)
                case c_ast.DeclList():
                    self._statements(node.decls)
                case c_ast.Compound():
                    with self.context.block():
                        self._statements(node.block_items)
                case c_ast.If():
                    with self.context.block():
                        self._if(node)
                case c_ast.While() | c_ast.DoWhile() | c_ast.For():
                    self._loop(node)
                case c_ast.Switch():
                    with self.context.block():
                        self._switch(node)
                case c_ast.Case() | c_ast.Default():
                    self._case(node)
                case c_ast.Break():
                    self._leave(self.breaks, node, "break belongs in a loop or a switch")
                case c_ast.Continue():
                    self._leave(self.continues, node, "continue belongs in a loop")
                case c_ast.Goto():
                    self._goto(node)
                case c_ast.Label():
                    self.body.label(self.labels[node.name])
                case c_ast.Return():
                    self._return(node)
                case Assembly():
                    raise refuse(node, NO_ASSEMBLY)
                case c_ast.EmptyStatement():
                    pass
                case _:
                    expressions.value_of(self.context, node)

    def _declaration(self, node: Node) -> None:
        context = self.context
        type = declarators.type_of(context, node.type)
        if "extern" in node.storage and node.init is not None:
            raise refuse(node, "an extern in a function cannot have an initialiser")
        if isinstance(type, Function):
            declarations.declare_function(context, node, type)
        elif {"static", "extern"} & set(node.storage):
            entity = declarations.declare_object(context, node, type)
            if entity.node is node and context.is_evaluated:
                ctypes.usable(type, node)
                objects.define_static(context, entity, node.init, node)
        else:
            self._automatic(node, ctypes.usable(type, node))

    def _automatic(self, node: Node, type: CType) -> None:
        context = self.context
        marks.of(node)
        if isinstance(type, VariableArray):
            context.declare(node, arrays.allocate(context, type, node))
            return
        type = initialisers.completed(context, type, node.init)
        place = self._new_local(node, type)
        if node.init is None:
            return
        entries = initialisers.entries_of(context, type, node.init)
        if type.is_const and (table := objects.table_of(context, type, entries)):
            self.body.objects.pop()  # it never changes, so it needs no room in the frame
            context.names[node.name] = InMemory.whole(table, type)
            return
        runs_once = not self.loop_depth and not self.labels
        objects.initialise_local(context, place, entries, is_blank=runs_once)
        constant = constants.of_variable(context, type, node.init)
        context.names[node.name] = replace(place, constant=constant)

    def _if(self, node: Node) -> None:
        then, otherwise, done = (self.body.new_label() for _ in range(3))
        expressions.branch(self.context, node.cond, then, otherwise)
        self.body.label(then)
        self._substatement(node.iftrue)
        self.body.jump(done)
        self.body.label(otherwise)
        self._substatement(node.iffalse)
        self.body.label(done)

    def _loop(self, node: Node) -> None:
        """A counter's test stands at the foot, and once more in front. Any other is at the top."""
        top, foot, done = (self.body.new_label() for _ in range(3))
        is_tested_first = not isinstance(node, c_ast.DoWhile)
        at_foot, at_top = node.cond, list[Node]()
        if is_tested_first and node.cond is not None:
            at_foot, at_top = _split_test(node.cond, is_nested=self.loop_depth > 0)

        def test() -> None:
            if at_foot is None:
                with self.context.line_of(node):
                    self.body.jump(top)
            else:
                expressions.branch(self.context, at_foot, top, done)

        with self.context.block():
            self._statement(getattr(node, "init", None))
            self.loop_depth += 1
            if is_tested_first:
                test()
            self.body.label(top)
            for condition in at_top:
                holds = self.body.new_label()
                expressions.branch(self.context, condition, holds, done)
                self.body.label(holds)
            self.continues.append(foot)
            self.breaks.append(done)
            self._substatement(node.stmt)
            self.continues.pop()
            self.breaks.pop()
            self.body.label(foot)
            self._statement(getattr(node, "next", None))
            test()
            self.body.label(done)
            self.loop_depth -= 1

    def _switch(self, node: Node) -> None:
        """The dispatch is written once the cases are known, and goes in front of them."""
        body, value = self.body, expressions.value_of(self.context, node.cond)
        type = ctypes.promoted(conversions.integer_of(value, node))
        self.switches.append(_Switch(conversions.to_kind(self.context, value, type.kind), type))
        self.breaks.append(body.new_label())
        start = len(body.code)
        self._substatement(node.stmt)
        cases, done = body.take_from(start), self.breaks.pop()
        self.switches.pop().dispatch(body, done)
        body.code += cases
        body.label(done)

    def _case(self, node: Node) -> None:
        if not self.switches:
            raise refuse(node, "a case label belongs in a switch")
        switch, label = self.switches[-1], self.body.new_label()
        if isinstance(node, c_ast.Default):
            if switch.default is not None:
                raise refuse(node, _REPEATED_CASE)
            switch.default = label
        else:
            first, last = constants.bounds(self.context, node.expr, "a case must be a constant")
            switch.cases.append(_Case(switch.type.wrap(first), switch.type.wrap(last), label, node))
        self.body.label(label)

    def _leave(self, targets: list[str], node: Node, cause: str) -> None:
        if not targets:
            raise refuse(node, cause)
        self.body.jump(targets[-1])

    def _goto(self, node: Node) -> None:
        if node.name not in self.labels:
            raise refuse(node, f"there is no label {node.name.split()[0]}")
        if node.name in self.homes and self.homes[node.name] not in self.open_expressions:
            raise refuse(node, "a goto cannot enter a statement expression")
        self.body.jump(self.labels[node.name])

    def _return(self, node: Node) -> None:
        context, result = self.context, self.type.result
        value = expressions.value_of(context, node.expr) if node.expr else conversions.NOTHING
        if isinstance(result, Void) != isinstance(value.type, Void):
            raise refuse(node, f"{context.function_name} returns {result}, not {value.type}")
        operand = None
        if self.result_place:
            places.assign(context, self.result_place, value, node)
        elif not isinstance(result, Void):
            operand = conversions.assignable(context, value, result, node)
        self.body.code.append(model.Return(operand, self.body.source))


# Which part of a loop's test is worth writing twice: in front of the loop, and at its foot


def _split_test(condition: Node, is_nested: bool) -> tuple[Node | None, list[Node]]:
    """The part to write twice, if there is one, and the conditions that must hold after it.

    A counter's test must be at the foot. An inner loop is entered often, and may end at once.
    """
    if is_nested and _is_plain(condition):
        return condition, []
    rest: list[Node] = []
    while isinstance(condition, c_ast.BinaryOp) and condition.op == "&&":
        rest.insert(0, condition.right)
        condition = condition.left
    if _is_plain(condition) and _may_count(condition):
        return condition, rest
    return None, [condition, *rest]


def _is_plain(test: Node) -> bool:
    """A test with statements in it may have labels and statics, so there must be only one of it."""
    return not any(isinstance(n, c_ast.FuncCall | StatementExpression) for n in descendants(test))


def _may_count(test: Node) -> bool:
    tested = test.left if isinstance(test, c_ast.BinaryOp) and test.op != "||" else test
    return not any(map(_reads_element, descendants(tested)))


def _reads_element(node: Node) -> bool:
    return isinstance(node, c_ast.ArrayRef) or (isinstance(node, c_ast.UnaryOp) and node.op == "*")


# The jump from a switch's value to its case


@dataclass(frozen=True)
class _Case:
    first: int
    last: int
    label: str
    node: Node


@dataclass
class _Switch:
    selector: Operand
    type: Integer
    cases: list[_Case] = field(default_factory=list)
    default: str | None = None

    def dispatch(self, body: Body, done: str) -> None:
        cases = sorted((c for c in self.cases if c.first <= c.last), key=lambda case: case.first)
        for lower, upper in itertools.pairwise(cases):
            if upper.first <= lower.last:
                raise refuse(max(lower, upper, key=self.cases.index).node, _REPEATED_CASE)
        self._choose(body, cases, self.default or done)

    def _choose(self, body: Body, cases: list[_Case], default: str) -> None:
        """Few cases are compared in turn, close ones are listed, and the rest are halved."""
        selector, kind = self.selector, self.type.kind
        span = cases[-1].last - cases[0].first + 1 if cases else 0
        if len(cases) < _FEWEST_LISTED_CASES:
            for case in cases:
                self._compare(body, case)
        elif span <= min((1 + _MOST_GAPS_PER_CASE) * len(cases), limits.MAX_JUMP_LIST):
            start = cases[0].first
            index = body.invoke(kind, selector, "-", Const(start, kind))
            listed = {at: case.label for case in cases for at in range(case.first, case.last + 1)}
            labels = tuple(listed.get(value, default) for value in range(start, start + span))
            body.code.append(model.JumpList(index, labels, body.source))
        else:
            half, upper = len(cases) // 2, body.new_label()
            body.jump_when(selector, ">=", Const(cases[half].first, kind), upper)
            self._choose(body, cases[:half], default)
            body.label(upper)
            self._choose(body, cases[half:], default)
        body.jump(default)

    def _compare(self, body: Body, case: _Case) -> None:
        kind = self.type.kind
        if case.first == case.last:
            body.jump_when(self.selector, "==", Const(case.first, kind), case.label)
            return
        unsigned = Int.of(kind.size, signed=False)
        distance = body.invoke(kind, self.selector, "-", Const(case.first, kind))
        distance = body.invoke(unsigned, distance, "copy")
        body.jump_when(distance, "<=", Const(case.last - case.first, unsigned), case.label)
