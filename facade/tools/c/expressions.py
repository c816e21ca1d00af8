"""Expressions, for their value or for a jump."""

import contextlib
from collections.abc import Iterator

from pycparser import c_ast

from facade.model import Const, Jump, JumpIf, Label, Statement
from facade.tools.c import calls, conversions, ctypes, declarators, literals, operators, places
from facade.tools.c.context import Context, InMemory, InSticky, InVariable, Place, Value
from facade.tools.c.ctypes import INT, UINT, VOID, Array, CType, Function, Integer, Pointer, Void
from facade.tools.c.source import Node, refuse, source_of
from facade.types import Int

_ONE = Value(Const(1, Int.I16), INT)


@contextlib.contextmanager
def at_line_of(context: Context, node: Node) -> Iterator[None]:
    outer = context.body.source
    context.body.source = source_of(node) if node.coord else outer
    yield
    context.body.source = outer


def value_of(context: Context, node: Node) -> Value:
    with at_line_of(context, node):
        match node:
            case c_ast.Constant() if not literals.is_string(node):
                return literals.number_of(node)
            case c_ast.UnaryOp(op=operator) if operator != "*":
                return _unary(context, node)
            case c_ast.BinaryOp(op="&&" | "||"):
                return _logical(context, node)
            case c_ast.BinaryOp():
                left, right = value_of(context, node.left), value_of(context, node.right)
                return operators.binary(context, left, node.op, right, node)
            case c_ast.Assignment():
                return _assignment(context, node)
            case c_ast.TernaryOp():
                return _conditional(context, node)
            case c_ast.Cast():
                type = declarators.usable(declarators.type_of(context, node.to_type, node), node)
                return Value(
                    conversions.cast(context, value_of(context, node.expr), type, node), type
                )
            case c_ast.FuncCall():
                return calls.call(context, node)
            case c_ast.ExprList():
                return [value_of(context, part) for part in node.exprs][-1]
            case (
                c_ast.ID()
                | c_ast.Constant()
                | c_ast.UnaryOp()
                | c_ast.ArrayRef()
                | c_ast.StructRef()
                | c_ast.CompoundLiteral()
            ):
                return places.read(context, places.place_of(context, node), node)
    raise refuse(node, "this kind of expression is not part of C99")


def type_of(context: Context, node: Node) -> CType:
    """Before an array becomes a pointer."""
    with context.aside():
        return places.place_of(context, node).type


def branch(context: Context, node: Node, if_true: str, if_false: str) -> None:
    body = context.body
    match node:
        case c_ast.UnaryOp(op="!"):
            branch(context, node.expr, if_false, if_true)
        case c_ast.BinaryOp(op="&&" | "||"):
            undecided = body.new_label()
            targets = (undecided, if_false) if node.op == "&&" else (if_true, undecided)
            branch(context, node.left, *targets)
            body.label(undecided)
            branch(context, node.right, if_true, if_false)
        case _:
            with at_line_of(context, node):
                body.jump_if(conversions.truth(context, value_of(context, node), node), if_true)
                body.jump(if_false)


def _unary(context: Context, node: Node) -> Value:
    if node.op in ("sizeof", "_Alignof"):
        return _size(context, node)
    if node.op == "&":
        return places.address_of(context, places.place_of(context, node.expr, True), node)
    if node.op in ("++", "--", "p++", "p--"):
        return _increment(context, node)
    value = value_of(context, node.expr)
    if node.op == "!":
        return operators.as_int(context, conversions.truth(context, value, node, "=="))
    type = ctypes.promoted(conversions.integer_of(value, node))
    if node.op == "~":
        return operators.binary(
            context, value, "^", Value(Const(type.kind.wrap(-1), type.kind), type), node
        )
    return operators.binary(context, Value(Const(0, type.kind), type), node.op, value, node)


def _size(context: Context, node: Node) -> Value:
    if isinstance(node.expr, c_ast.Typename):
        type = declarators.usable(declarators.type_of(context, node.expr, node), node)
    else:
        type = type_of(context, node.expr)
    return Value(places.count(declarators.size_of(type, node) if node.op == "sizeof" else 1), UINT)


def _assignable_place(context: Context, node: Node) -> Place:
    place = places.place_of(context, node)
    if not isinstance(place, InVariable | InMemory | InSticky) or isinstance(
        place.type, Array | Function | Void
    ):
        raise refuse(node, "this cannot be assigned to")
    if place.type.is_const:
        raise refuse(node, "this is const, and cannot be assigned to")
    return place


def _store(context: Context, place: Place, value: Value, node: Node) -> Value:
    operand = conversions.assignable(context, value, place.type, node)
    places.write(context, place, operand, node)
    return Value(operand, place.type)


def _snapshot(context: Context, value: Value) -> Value:
    """A value that later assignments to its variable leave alone."""
    if not isinstance(value.type, Integer | Pointer):
        return value
    return Value(
        context.body.invoke(context.value_type(value.type), value.operand, "copy"), value.type
    )


def _increment(context: Context, node: Node) -> Value:
    place = _assignable_place(context, node.expr)
    old = _snapshot(context, places.read(context, place, node))
    new = _store(context, place, operators.binary(context, old, node.op[-1], _ONE, node), node)
    return old if node.op.startswith("p") else new


def _assignment(context: Context, node: Node) -> Value:
    value = value_of(context, node.rvalue)
    place = _assignable_place(context, node.lvalue)
    if node.op != "=":
        value = operators.binary(
            context, places.read(context, place, node), node.op[:-1], value, node
        )
    return _store(context, place, value, node)


def _logical(context: Context, node: Node) -> Value:
    body, decisive = context.body, int(node.op == "||")
    left = conversions.truth(context, value_of(context, node.left), node)
    if isinstance(left, Const):
        with context.aside() if left.value == decisive else contextlib.nullcontext():
            right = conversions.truth(context, value_of(context, node.right), node)
        return operators.as_int(context, left if left.value == decisive else right)
    result, done = body.variable(Int.U8), body.new_label()
    body.assign(result, Const(decisive, Int.U8))
    body.jump_if(body.invoke(Int.U8, left, "!=" if decisive else "==", Const(0, Int.U8)), done)
    body.assign(result, conversions.truth(context, value_of(context, node.right), node))
    body.label(done)
    return operators.as_int(context, result)


def _conditional(context: Context, node: Node) -> Value:
    """Each arm is translated before the type of the two is known, and converted afterwards."""
    body = context.body
    starts, done = [body.new_label(), body.new_label()], body.new_label()
    start = len(body.code)
    branch(context, node.cond, *starts)
    decided = _decided(body.code[start:], starts)
    arms = []
    for arm in (node.iftrue, node.iffalse):
        mark = len(body.code)
        value = value_of(context, arm)
        arms.append((value, body.code[mark:]))
        del body.code[mark:]
    type = _type_of_arms(arms[0][0], arms[1][0])
    if decided is not None:
        value, body.code[start:] = arms[decided]
        return Value(conversions.cast(context, value, type, node), type)
    result = body.variable(Int.U8 if isinstance(type, Void) else context.value_type(type))
    for label, (value, code) in zip(starts, arms, strict=True):
        body.label(label)
        body.code += code
        body.assign(result, conversions.cast(context, value, type, node))
        body.jump(done)
    body.label(done)
    return Value(result, type)


def _decided(code: list[Statement], labels: list[str]) -> int | None:
    """Which label the code of a condition gets to, if it does nothing but jump on constants."""
    wanted = None
    for statement in code:
        match statement:
            case Label(name) if name == wanted:
                wanted = None
            case _ if wanted is not None:
                pass
            case Jump(label) | JumpIf(Const(1), label):
                wanted = label
            case JumpIf(Const()) | Label():
                pass
            case _:
                return None
    return labels.index(wanted) if wanted in labels else None


def _type_of_arms(a: Value, b: Value) -> CType:
    if isinstance(a.type, Integer) and isinstance(b.type, Integer):
        return ctypes.common_type(a.type, b.type)
    if isinstance(a.type, Void) or isinstance(b.type, Void):
        return VOID
    if conversions.is_null(a) != conversions.is_null(b):
        return b.type if conversions.is_null(a) else a.type
    return b.type if b.type == Pointer(VOID) else a.type
