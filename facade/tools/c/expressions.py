"""Expressions, for their value or for a jump."""

import contextlib

from pycparser import c_ast

from facade.core.arithmetic import COMPARISONS
from facade.core.model import Const, Jump, JumpIf, Label, Statement
from facade.core.types import Int
from facade.tools.body import count
from facade.tools.c import (
    arrays,
    calls,
    conversions,
    ctypes,
    declarators,
    literals,
    lvalues,
    operators,
    places,
    pointers,
    tags,
    usability,
)
from facade.tools.c.context import Context, Value
from facade.tools.c.ctypes import (
    INT,
    UINT,
    VOID,
    BitField,
    CType,
    Integer,
    Pointer,
    Void,
)
from facade.tools.c.nodes import GenericSelection, StatementExpression
from facade.tools.c.source import Node, descendants, refuse

_ZERO, _ONE, _ALL_ONES = (Value(Const(number, Int.I16), INT) for number in (0, 1, -1))
_STEPS = ("++", "--", "p++", "p--")  # the parser marks the postfix ones with a p
_LVALUES = (c_ast.ID, c_ast.ArrayRef, c_ast.StructRef, c_ast.CompoundLiteral, GenericSelection)


def value_of(context: Context, node: Node) -> Value:
    context.count_expression(node)
    with context.line_of(node):
        match node:
            case c_ast.Constant() if not literals.is_string(node):
                return literals.number_of(node)
            case _ if _is_lvalue(node):
                return places.read(context, lvalues.place_of(context, node), node)
            case c_ast.UnaryOp():
                return _unary(context, node)
            case c_ast.BinaryOp(op="&&" | "||"):
                return _logical(context, node)
            case c_ast.BinaryOp():
                return _binary(context, node)
            case c_ast.Assignment():
                return _assignment(context, node)
            case c_ast.TernaryOp():
                return _conditional(context, node)
            case c_ast.Cast():
                return _cast(context, node)
            case c_ast.FuncCall():
                return calls.call(context, node)
            case c_ast.ExprList():
                return [value_of(context, part) for part in node.exprs][-1]
            case StatementExpression() if context.value_of_block:
                return context.value_of_block(node)
            case StatementExpression():
                raise refuse(node, "a statement expression belongs in a function")
    raise refuse(node, "this is not part of C99")


def _is_lvalue(node: Node) -> bool:
    is_pointee = isinstance(node, c_ast.UnaryOp) and node.op == "*"
    return is_pointee or isinstance(node, _LVALUES) or literals.is_string(node)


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
            with context.line_of(node):
                body.jump_if(conversions.truth(context, value_of(context, node), node), if_true)
                body.jump(if_false)


def _binary(context: Context, node: Node, may_wrap: bool = False) -> Value:
    """In `p + length > end`, the sum is never followed, so it may wrap as avr-gcc's does."""
    is_compared = may_wrap or node.op in COMPARISONS

    def operand(side: Node) -> Value:
        if is_compared and isinstance(side, c_ast.BinaryOp) and side.op in ("+", "-"):
            with context.line_of(side):
                return _binary(context, side, may_wrap=True)
        return value_of(context, side)

    left = operand(node.left)
    match node:
        case c_ast.BinaryOp(op="-", right=c_ast.Cast(expr=c_ast.UnaryOp(op="&", expr=member))) if (
            isinstance(left.type, Pointer)
            and isinstance(context.type_of(node.right), Pointer)
            and (offset := calls.offset_from_null(context, member))
        ):  # `bytes - (char *)&((T *)0)->member`, an old form of container_of
            address = Value(pointers.address(context, left, Int.U16), UINT)
            return operators.binary(context, address, "-", offset, node)
    right = operand(node.right)
    if node.op == "-" and isinstance(right.type, Integer):
        left = pointers.before_subtraction(context, left, node)
    return operators.binary(context, left, node.op, right, node, may_wrap)


def _cast(context: Context, node: Node) -> Value:
    type = declarators.usable_type(context, node.to_type)
    match node.expr:
        case c_ast.UnaryOp(op="&", expr=designator) if isinstance(type, Integer):
            value = calls.offset_from_null(context, designator) or value_of(context, node.expr)
        case _:
            value = value_of(context, node.expr)
    return Value(conversions.cast(context, value, type, node), type)


def _unary(context: Context, node: Node) -> Value:
    if node.op in ("sizeof", "_Alignof"):
        return _size(context, node)
    if node.op == "&":
        place = lvalues.place_of(context, node.expr, is_addressed=True)
        return places.address_of(context, place, node)
    if node.op in _STEPS:
        return _increment(context, node)
    value = value_of(context, node.expr)
    if node.op == "!":
        return operators.as_int(context, conversions.truth(context, value, node, "=="))
    conversions.integer_of(value, node)
    if node.op == "~":
        return operators.binary(context, value, "^", _ALL_ONES, node)
    return operators.binary(context, _ZERO, node.op, value, node)


def _size(context: Context, node: Node) -> Value:
    if isinstance(node.expr, c_ast.Typename):
        type = declarators.usable_type(context, node.expr)
    else:
        type = context.type_of(node.expr)
    if isinstance(type, BitField):
        raise refuse(node, "a bit-field has no size in bytes")
    if node.op == "_Alignof":
        asked = tags.alignment_asked_for(context, node.expr)
        return Value(count(max(ctypes.alignment_of(type), asked)), UINT)
    if isinstance(type, ctypes.VariableArray):
        if not isinstance(node.expr, c_ast.Typename):  # C evaluates it then
            type = lvalues.place_of(context, node.expr, is_addressed=True).type
        return Value(arrays.size_of(type), UINT)
    return Value(count(usability.size_of(type, node)), UINT)


def _snapshot(context: Context, value: Value) -> Value:
    """A value that later assignments to its variable leave alone."""
    if not isinstance(value.type, Integer | Pointer):
        return value
    copy = context.body.invoke(context.value_type(value.type), value.operand, "copy")
    return Value(copy, value.type)


def _increment(context: Context, node: Node) -> Value:
    place = places.modifiable(context, node.expr)
    old = _snapshot(context, places.read(context, place, node))
    stepped = operators.binary(context, old, node.op[-1], _ONE, node)
    new = places.assign(context, place, stepped, node)
    return old if node.op.startswith("p") else new


def _assignment(context: Context, node: Node) -> Value:
    """The value comes first, which spares registers, unless avr-gcc's order could show."""
    if node.op == "=" and _has_effects(node.lvalue) and _has_call(node.rvalue):
        place = places.modifiable(context, node.lvalue)
        return places.assign(context, place, value_of(context, node.rvalue), node)
    value = value_of(context, node.rvalue)
    place = places.modifiable(context, node.lvalue)
    if node.op != "=":
        old = places.read(context, place, node)
        value = operators.binary(context, old, node.op[:-1], value, node)
    return places.assign(context, place, value, node)


def _has_call(node: Node) -> bool:
    return any(isinstance(part, c_ast.FuncCall) for part in descendants(node))


def _has_effects(node: Node) -> bool:
    return _has_call(node) or any(getattr(part, "op", "") in _STEPS for part in descendants(node))


def _logical(context: Context, node: Node) -> Value:
    body, decisive = context.body, int(node.op == "||")
    left = conversions.truth(context, value_of(context, node.left), node)
    if isinstance(left, Const):
        with context.aside() if left.value == decisive else contextlib.nullcontext():
            right = conversions.truth(context, value_of(context, node.right), node)
        return operators.as_int(context, left if left.value == decisive else right)
    result, done = body.variable(Int.U8), body.new_label()
    body.assign(result, Const(decisive, Int.U8))
    body.jump_when(left, "!=" if decisive else "==", Const(0, Int.U8), done)
    body.assign(result, conversions.truth(context, value_of(context, node.right), node))
    body.label(done)
    return operators.as_int(context, result)


def _conditional(context: Context, node: Node) -> Value:
    """Each arm is translated before the type of the two is known, and converted afterwards."""
    body = context.body
    starts, done = [body.new_label(), body.new_label()], body.new_label()
    start = len(body.code)
    if node.iftrue is None:  # gcc's `a ?: b`
        tested = _snapshot(context, value_of(context, node.cond))
        body.jump_if(conversions.truth(context, tested, node), starts[0])
        body.jump(starts[1])
    else:
        branch(context, node.cond, *starts)
    decided = _decided(body.code[start:], starts)
    arms = []
    for arm in (node.iftrue, node.iffalse):
        mark = len(body.code)
        value = tested if arm is None else value_of(context, arm)
        arms.append((value, body.take_from(mark)))
    type = _type_of_arms(arms[0][0], arms[1][0], node)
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


def _type_of_arms(a: Value, b: Value, node: Node) -> CType:
    if isinstance(a.type, Integer) and isinstance(b.type, Integer):
        return ctypes.common_type(a.type, b.type)
    if isinstance(a.type, Void) or isinstance(b.type, Void):
        return VOID
    if conversions.is_null(a) and isinstance(b.type, Pointer):
        return b.type
    if conversions.is_null(b) and isinstance(a.type, Pointer):
        return a.type
    if type(a.type) is not type(b.type):
        raise refuse(node, f"the two results of ?: do not agree: {a.type} and {b.type}")
    common = b.type if b.type == Pointer(VOID) else conversions.common_ancestor(a.type, b.type)
    if isinstance(common, Pointer):
        return Pointer(common.target.qualified_as(a.type.parts[0]).qualified_as(b.type.parts[0]))
    return common
