"""A function's definition and its statements."""

from dataclasses import dataclass, field

from pycparser import c_ast

from facade import limits, model
from facade.model import Const, Operand, Variable
from facade.tools.c import (
    constants,
    conversions,
    ctypes,
    declarations,
    declarators,
    expressions,
    initialisers,
    places,
)
from facade.tools.c.context import Body, Context, Global, InMemory, InVariable
from facade.tools.c.ctypes import CType, Function, Integer, Pointer, Record, Void
from facade.tools.c.source import Node, refuse, source_of
from facade.types import Int

_FEWEST_LISTED_CASES = 6
_MOST_GAPS_PER_CASE = 2


@dataclass
class _Switch:
    kind: Int
    cases: dict[int, str] = field(default_factory=dict)
    default: str | None = None


def translate_function(context: Context, entity: Global, role: model.Role) -> model.Function:
    context.body, context.is_static = Body(), False
    with context.block():
        function = _FunctionTranslator(context, entity).run(role)
    context.body, context.is_static = Body(), True
    return function


def _descendants(node: Node) -> list[Node]:
    found = [node]
    for parent in found:
        found.extend(parent)
    return found


class _FunctionTranslator:
    def __init__(self, context: Context, entity: Global) -> None:
        self.context, self.body, self.entity = context, context.body, entity
        self.node = entity.node
        type = declarators.usable(entity.type, self.node)
        assert isinstance(type, Function)
        self.type = type
        nodes = _descendants(self.node.body)
        self.addressed = {
            n.expr.name
            for n in nodes
            if isinstance(n, c_ast.UnaryOp) and n.op == "&" and isinstance(n.expr, c_ast.ID)
        }
        self.labels: dict[str, str] = {}
        for label in (n for n in nodes if isinstance(n, c_ast.Label)):
            if label.name in self.labels:
                raise refuse(label, f"the label {label.name} is defined twice")
            self.labels[label.name] = self.body.new_label(label.name)
        self.breaks: list[str] = []
        self.continues: list[str] = []
        self.switches: list[_Switch] = []
        self.scalars: list[Variable] = []
        self.result_place: InMemory | None = None

    def run(self, role: model.Role) -> model.Function:
        source = self.body.source = source_of(self.node)
        parameters = self._parameters()
        for item in self.node.body.block_items or ():
            self._statement(item)
        signature = self.context.program.layouts.function_type(self.type)
        self.body.code.append(
            model.Return(Const(0, signature.result) if signature.result else None, source)
        )
        types = self.body.variables
        # No variable is ever read before it is written, whatever jumps over its declaration.
        zeros = (
            model.Invoke(v.name, Const(0, types[v.name]), "copy", (), source) for v in self.scalars
        )
        return model.Function(
            self.entity.symbol,
            role,
            tuple(model.Parameter(name, types.pop(name)) for name in parameters),
            signature.result,
            code=(*zeros, *self.body.code),
            variables=tuple(model.Declaration(name, type) for name, type in types.items()),
            objects=tuple(self.body.objects),
            source=source,
        )

    def _parameters(self) -> list[str]:
        context, names = self.context, []
        if self.node.param_decls:
            raise refuse(self.node, "old-style parameter declarations are not supported")
        if isinstance(result := self.type.result, Record):
            variable = self.body.variable(context.value_type(result), "result")
            self.result_place = InMemory(variable, 0, result, result)
            names.append(variable.name)
        for node, type in zip(
            declarators.parameters_of(self.node.decl.type), self.type.parameters, strict=True
        ):
            variable = self.body.variable(context.value_type(type), node.name or "unnamed")
            names.append(variable.name)
            if node.name:
                places.write(context, self._new_local(node, type), variable, node)
        return names

    def _new_local(self, node: Node, type: CType) -> InVariable | InMemory:
        if node.name in self.context.names.maps[0]:
            raise refuse(node, f"{node.name} is declared twice")
        declarators.size_of(type, node)
        place: InVariable | InMemory
        if isinstance(type, Integer | Pointer) and node.name not in self.addressed:
            place = InVariable(self.body.variable(self.context.value_type(type), node.name), type)
            self.scalars.append(place.variable)
        else:
            place = self.context.local_object(node.name, type)
        self.context.names[node.name] = place
        return place

    def _statement(self, node: Node) -> None:
        if node is None or declarations.declare_other(self.context, node):
            return
        handler = _HANDLERS.get(type(node).__name__)
        with expressions.at_line_of(self.context, node):
            if handler:
                handler(self, node)
            else:
                expressions.value_of(self.context, node)

    def _declaration(self, node: Node) -> None:
        context = self.context
        type = declarators.type_of(context, node.type, node)
        if declarators.memory_of(node) and not {"static", "extern"} & set(node.storage):
            raise refuse(
                node, f"a {declarators.memory_of(node)} variable in a function must be static"
            )
        if isinstance(type, Function) or {"static", "extern"} & set(node.storage):
            entity = declarations.declare_lasting(context, node, type)
            if entity.node is node:
                initialisers.define_static(context, entity, node.init, node)
            return
        declarators.usable(type, node)
        if type.size is None and node.init is not None:
            type = initialisers.completed(type, initialisers.entries_of(context, type, node.init))
        place = self._new_local(node, type)
        if node.init is not None:
            entries = initialisers.entries_of(context, type, node.init)
            runs_once = not self.continues and not self.labels
            initialisers.initialise_local(context, place, entries, node, is_blank=runs_once)

    def _declarations(self, node: Node) -> None:
        for declaration in node.decls:
            self._statement(declaration)

    def _compound(self, node: Node) -> None:
        with self.context.block():
            for item in node.block_items or ():
                self._statement(item)

    def _if(self, node: Node) -> None:
        then, otherwise, done = (self.body.new_label() for _ in range(3))
        expressions.branch(self.context, node.cond, then, otherwise)
        self.body.label(then)
        self._statement(node.iftrue)
        self.body.jump(done)
        self.body.label(otherwise)
        self._statement(node.iffalse)
        self.body.label(done)

    def _loop(self, node: Node) -> None:
        """Every loop tests at its foot. `while` and `for` also test once before they start."""
        top, foot, done = (self.body.new_label() for _ in range(3))

        def test() -> None:
            if node.cond is None:
                self.body.jump(top)
            else:
                expressions.branch(self.context, node.cond, top, done)

        with self.context.block():
            self._statement(getattr(node, "init", None))
            self.continues.append(foot)
            self.breaks.append(done)
            if not isinstance(node, c_ast.DoWhile):
                test()
            self.body.label(top)
            self._statement(node.stmt)
            self.body.label(foot)
            self._statement(getattr(node, "next", None))
            test()
            self.body.label(done)
            self.continues.pop()
            self.breaks.pop()

    def _switch(self, node: Node) -> None:
        """The dispatch is written once the cases are known, and goes in front of them."""
        body, value = self.body, expressions.value_of(self.context, node.cond)
        switch = _Switch(ctypes.promoted(conversions.integer_of(value, node)).kind)
        selector = conversions.resized(self.context, value, switch.kind)
        start, done = len(body.code), body.new_label()
        self.switches.append(switch)
        self.breaks.append(done)
        self._statement(node.stmt)
        self.switches.pop()
        self.breaks.pop()
        cases = body.code[start:]
        del body.code[start:]
        self._dispatch(selector, switch.kind, sorted(switch.cases.items()), switch.default or done)
        body.code += cases
        body.label(done)

    def _dispatch(
        self, selector: Operand, kind: Int, cases: list[tuple[int, str]], default: str
    ) -> None:
        body = self.body
        values = range(cases[0][0], cases[-1][0] + 1) if cases else range(0)
        if len(cases) < _FEWEST_LISTED_CASES:
            for value, label in cases:
                body.jump_if(body.invoke(Int.U8, selector, "==", Const(value, kind)), label)
        elif len(values) <= min((1 + _MOST_GAPS_PER_CASE) * len(cases), limits.MAX_JUMP_LIST):
            index, labels = body.invoke(kind, selector, "-", Const(values[0], kind)), dict(cases)
            body.code.append(
                model.JumpList(index, tuple(labels.get(v, default) for v in values), body.source)
            )
        else:
            half, upper = len(cases) // 2, body.new_label()
            body.jump_if(body.invoke(Int.U8, selector, ">=", Const(cases[half][0], kind)), upper)
            self._dispatch(selector, kind, cases[:half], default)
            body.label(upper)
            self._dispatch(selector, kind, cases[half:], default)
        body.jump(default)

    def _case(self, node: Node) -> None:
        if not self.switches:
            raise refuse(node, "a case label belongs in a switch")
        switch, label = self.switches[-1], self.body.new_label()
        if isinstance(node, c_ast.Default):
            is_repeated, switch.default = switch.default is not None, label
        else:
            value = switch.kind.wrap(
                constants.integer(self.context, node.expr, "a case must be a constant")
            )
            is_repeated = switch.cases.setdefault(value, label) != label
        if is_repeated:
            raise refuse(node, "the switch has this case twice")
        self.body.label(label)
        for statement in node.stmts or ():
            self._statement(statement)

    def _leave(self, node: Node) -> None:
        is_break = isinstance(node, c_ast.Break)
        targets = self.breaks if is_break else self.continues
        if not targets:
            raise refuse(
                node,
                "break belongs in a loop or a switch" if is_break else "continue belongs in a loop",
            )
        self.body.jump(targets[-1])

    def _goto(self, node: Node) -> None:
        if node.name not in self.labels:
            raise refuse(node, f"there is no label {node.name}")
        self.body.jump(self.labels[node.name])

    def _label(self, node: Node) -> None:
        self.body.label(self.labels[node.name])
        self._statement(node.stmt)

    def _return(self, node: Node) -> None:
        result = self.type.result
        value = None if node.expr is None else expressions.value_of(self.context, node.expr)
        if isinstance(result, Void) != (value is None or isinstance(value.type, Void)):
            raise refuse(node, f"{self.node.decl.name} returns {result}")
        operand = conversions.assignable(self.context, value, result, node) if value else None
        if self.result_place and operand:
            places.write(self.context, self.result_place, operand, node)
        self.body.code.append(
            model.Return(None if isinstance(result, Void | Record) else operand, self.body.source)
        )

    def _nothing(self, node: Node) -> None:
        pass


_HANDLERS = {
    "Decl": _FunctionTranslator._declaration,
    "DeclList": _FunctionTranslator._declarations,
    "Compound": _FunctionTranslator._compound,
    "If": _FunctionTranslator._if,
    **dict.fromkeys(("While", "DoWhile", "For"), _FunctionTranslator._loop),
    "Switch": _FunctionTranslator._switch,
    **dict.fromkeys(("Case", "Default"), _FunctionTranslator._case),
    **dict.fromkeys(("Break", "Continue"), _FunctionTranslator._leave),
    "Goto": _FunctionTranslator._goto,
    "Label": _FunctionTranslator._label,
    "Return": _FunctionTranslator._return,
    "EmptyStatement": _FunctionTranslator._nothing,
}
