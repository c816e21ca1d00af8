"""Expressions (C11 6.5): for their value, for the object that they designate, or for a jump."""

import contextlib
from dataclasses import replace

from pycparser import c_ast

from facade.core.model import Const, Jump, JumpIf, Label, Operand, Statement, Symbol
from facade.core.types import Int
from facade.operations.arithmetic import COMPARISONS
from facade.tools.body import count
from facade.tools.c import (
    arrays,
    builtins,
    classes,
    conversions,
    ctypes,
    declarators,
    exports,
    initialisers,
    lexer,
    library,
    operators,
    places,
)
from facade.tools.c.context import (
    Context,
    Global,
    InInstance,
    InMemory,
    InSticky,
    InVariable,
    Place,
    Value,
)
from facade.tools.c.ctypes import (
    Array,
    BitField,
    CType,
    Function,
    Integer,
    Pointer,
    Record,
    VariableArray,
    Void,
)
from facade.tools.c.nodes import GenericSelection, contains, descendants
from facade.tools.c.source import Node, refuse

_FUNCTION_NAMES = ("__func__", "__FUNCTION__", "__PRETTY_FUNCTION__")
_ZERO, _ONE, _ALL_ONES = (Value.of(number, ctypes.INT) for number in (0, 1, -1))
_STEPS = ("++", "--", "p++", "p--")  # the parser marks the postfix ones with a p
_LVALUES = (c_ast.ID, c_ast.ArrayRef, c_ast.StructRef, c_ast.CompoundLiteral, GenericSelection)

_Arguments = list[tuple[Value, Node]]


def value_of(context: Context, node: Node) -> Value:
    if node in context.saved_values:
        return context.saved_values.pop(node)
    context.count_expression(node)
    with context.line_of(node):
        match node:
            case c_ast.Constant() if not lexer.is_string(node):
                return Value.of(*lexer.number_of(node))
            case _ if _is_lvalue(node):
                return places.read(context, place_of(context, node), node)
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
                return _function_call(context, node)
            case c_ast.ExprList():
                return [value_of(context, part) for part in node.exprs][-1]
        if context.value_of_block is None:
            raise refuse(node, "a statement expression belongs in a function")
        return context.value_of_block(node)


def _is_lvalue(node: Node) -> bool:
    is_pointee = isinstance(node, c_ast.UnaryOp) and node.op == "*"
    return is_pointee or isinstance(node, _LVALUES) or lexer.is_string(node)


def place_of(context: Context, node: Node, is_addressed: bool = False) -> Place | Value:
    """An expression that is no lvalue gives its value. `is_addressed` allows one past the end."""
    match node:
        case c_ast.ID(name=name) if name in _FUNCTION_NAMES:
            return _string_literal(context, context.function_name.encode(), ctypes.PLAIN_CHAR, node)
        case c_ast.ID():
            return _identifier(context, node)
        case c_ast.ArrayRef():
            return _subscript(context, node, is_addressed)
        case c_ast.StructRef():
            return _member_access(context, node)
        case c_ast.UnaryOp(op="*"):
            return places.pointee(value_of(context, node.expr), node)
        case GenericSelection():
            return place_of(context, _generic_selection(context, node), is_addressed)
        case c_ast.CompoundLiteral():
            return initialisers.compound_literal(context, node)
        case c_ast.Constant() if lexer.is_string(node):
            return _string_literal(context, lexer.text_of(node), lexer.element_of(node), node)
    return value_of(context, node)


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


# Primary and postfix expressions


def _string_literal(context: Context, text: bytes, element: Integer, node: Node) -> InMemory:
    type = Array(element, len(text) // element.size + 1)
    ctypes.size_of(type, node)
    symbol = context.program.constant(text + bytes(element.size))
    context.program.texts.add(symbol.name)
    return InMemory.whole(symbol, type)


def _identifier(context: Context, node: Node) -> Place | Value:
    entity = context.names.get(node.name)
    if isinstance(entity, InVariable | InMemory | Value):
        return entity
    if not isinstance(entity, Global):
        raise library.missing(node, "is not declared")
    ctypes.usable(entity.type, node)
    if context.is_evaluated:
        context.program.use(entity, node)
    if ctypes.class_in(entity.type):
        return classes.instance_named(context, entity)
    if entity.method or entity.is_foreign:
        return InMemory.whole(Symbol(exports.wrapper_name(entity)), exports.wrapper_type(entity))
    if entity.memory == "sticky":
        return InSticky(Symbol(entity.symbol), count(0), entity.type)
    whole = InMemory.whole(Symbol(entity.symbol), entity.type)
    return replace(whole, constant=entity.constant, alignment=entity.alignment)


def _subscript(context: Context, node: Node, is_addressed: bool) -> Place:
    """An index into an array is checked against its length, and one on a pointer by the access."""
    array = place_of(context, node.name, is_addressed)
    if isinstance(array.type, Array):
        if isinstance(array, InInstance):
            return classes.element(context, array, array.type, node)
        if isinstance(array, InSticky):
            return _sticky_element(context, array, array.type, node)
        if isinstance(array, InMemory) and array.type.size and not is_addressed:
            return _array_element(context, array, array.type, node)
    pointer, index = places.read(context, array, node), value_of(context, node.subscript)
    if isinstance(array.type, VariableArray) and not is_addressed:
        arrays.check_index(context, index, array.type, node)
    return places.pointee(operators.binary(context, pointer, "+", index, node), node)


def _checked_index(context: Context, type: Array, node: Node) -> Value:
    ctypes.size_of(type, node)
    index = value_of(context, node.subscript)
    kind = conversions.integer_of(index, node).kind
    operators.check_below(context, index.operand, kind, type.length or 0)
    return index


def _array_element(context: Context, array: InMemory, type: Array, node: Node) -> InMemory:
    element, index = type.element, _checked_index(context, type, node)
    if isinstance(element, Integer) and not array.within.has_slots:
        # The index is checked, so a member array needs no reference of its own.
        whole = Value(array.reference, Pointer(element))
        reference = operators.advanced(context, whole, index, element.size)
        return replace(array, reference=reference, type=element, alignment=1)
    first = places.read(context, array, node)
    return InMemory.whole(operators.advanced(context, first, index, element.size or 0), element)


def _sticky_element(context: Context, array: InSticky, type: Array, node: Node) -> InSticky:
    body = context.body
    index = conversions.to_kind(context, _checked_index(context, type, node), Int.U16)
    cells = (type.element.size or 0) // (ctypes.innermost(type).size or 1)
    distance = body.invoke(Int.U16, index, "*", count(cells))
    return InSticky(array.symbol, body.invoke(Int.U16, distance, "+", array.index), type.element)


def _member_access(context: Context, node: Node) -> InMemory:
    whole = place_of(context, node.name)
    if node.type == "->":
        whole = places.pointee(places.read(context, whole, node), node)
    elif isinstance(whole, Value):
        whole = InMemory.whole(whole.operand, whole.type)
    if isinstance(whole, InInstance):
        return classes.member_of(context, whole, node.field.name, node)
    return places.member(whole, node.field.name, node)


def _generic_selection(context: Context, node: GenericSelection) -> Node:
    """Gives the chosen expression. The others are never translated."""
    type = declarators.type_of_value(context, node.control)
    defaults, matches = [], []
    for name, value in zip(node.types, node.values, strict=True):
        if name is None:
            defaults.append(value)
        elif ctypes.are_compatible(declarators.type_of(context, name), type):
            matches.append(value)
    if matches[1:] or defaults[1:]:
        raise refuse(node, f"_Generic has more than one choice for {type}")
    if not (matches or defaults):
        raise refuse(node, f"_Generic has no choice for {type}")
    return (matches or defaults)[0]


def _function_call(context: Context, node: Node) -> Value:
    nodes = node.args.exprs
    if isinstance(node.name, GenericSelection):
        chosen = _generic_selection(context, node.name)
        return _function_call(context, c_ast.FuncCall(chosen, node.args, node.coord))
    name = node.name.name if isinstance(node.name, c_ast.ID) else ""
    if name == "offsetof":
        return builtins.offset_of(context, declarators.usable_type(context, nodes[0]), nodes[1])
    match name, nodes:
        case "__camille_new", [pool]:
            return classes.new(context, pool)
        case "__camille_free", [pointer]:
            return classes.free(context, pointer)
        case "__camille_read_word" | "__camille_read_pointer", [address]:
            return builtins.read_flash(context, address, may_be_number=name.endswith("word"))
        case "__camille_va_arg", [list_, c_ast.Cast() as null]:
            (type,) = declarators.usable_type(context, null.to_type).parts
            return builtins.va_arg(context, value_of(context, list_), type, node)
        case "__camille_super", _:
            raise refuse(node, "CAMILLE_SUPER belongs around the first argument of a method")
    entity = context.names.get(name)
    if isinstance(entity, Global) and isinstance(entity.type, Function) and entity.is_shared:
        return _call_shared(context, entity, entity.type, node)
    is_undefined = isinstance(entity, Global) and entity.node is None
    is_intrinsic = is_undefined and name in builtins.NAMES
    if is_undefined and library.is_left_out(name):
        raise library.missing(node.name, "is not supported")
    with context.discarding() if is_intrinsic else context.line_of(node):
        callee = value_of(context, node.name)
    if not (isinstance(callee.type, Pointer) and isinstance(callee.type.target, Function)):
        raise refuse(node, f"{callee.type} cannot be called")
    function = _on_data(callee.type.target) if is_undefined else callee.type.target
    _check_count(name or "the function", function, nodes, node)
    if is_intrinsic and name in builtins.ON_RECORDS:
        nodes = [builtins.without_cast(context, argument) for argument in nodes]
    given = _arguments(context, nodes)
    if is_intrinsic:
        return builtins.call(context, name, function, [value for value, _ in given], node)
    if function.is_variadic:
        fixed = len(function.parameters) - 1
        given[fixed:] = [(builtins.pack_arguments(context, given[fixed:], node), node)]
    return _invoke(context, (callee.operand, "call"), function, given, node)


def _check_count(name: str, function: Function, nodes: list[Node], node: Node) -> None:
    is_variadic = function.is_variadic
    number = len(function.parameters) - is_variadic
    if len(nodes) < number or (len(nodes) > number and not is_variadic):
        wanted = "1 argument" if number == 1 else f"{number} arguments"
        raise refuse(node, f"{name} takes {'at least ' * is_variadic}{wanted}, not {len(nodes)}")


def _arguments(context: Context, nodes: list[Node]) -> _Arguments:
    """From right to left, as avr-gcc goes."""
    return [(value_of(context, node), node) for node in reversed(nodes)][::-1]


def _on_data(function: Function) -> Function:
    """Each `void *` of the library or of another extension points to integer data."""
    plain = ctypes.VOID_POINTER
    result, *parameters = (plain if type == plain else type for type in function.parts)
    return Function(result, tuple(parameters), does=function.does)


def _call_shared(context: Context, entity: Global, function: Function, node: Node) -> Value:
    """A public function or a method, whose name as a value may stand for a wrapper."""
    _check_count(node.name.name, function, nodes := node.args.exprs, node)
    if context.is_evaluated:
        context.program.use(entity, node.name)
    if entity.method is None:
        function = _on_data(function) if entity.is_foreign else function
        return _invoke(
            context, (Symbol(entity.symbol), "call"), function, _arguments(context, nodes), node
        )
    inner = classes.under_super(nodes[0])
    (first, _), *rest = _arguments(context, [nodes[0] if inner is None else inner, *nodes[1:]])
    method = classes.receiver(context, first, entity.method, inner is not None, node)
    return _invoke(
        context, method, replace(function, parameters=function.parameters[1:]), rest, node
    )


def _invoke(
    context: Context, callee: tuple[Operand, str], function: Function, given: _Arguments, node: Node
) -> Value:
    """The `callee` is a receiver and a method."""
    body, type, pairs = context.body, function.result, zip(given, function.parameters, strict=True)
    arguments = [conversions.assignable(context, value, to, at) for (value, at), to in pairs]
    if isinstance(type, Void):
        body.perform(*callee, *arguments)
        return conversions.NOTHING
    ctypes.size_of(type, node)
    if isinstance(type, Record):
        body.perform(*callee, result := context.result_object(type).reference, *arguments)
        return Value(result, type)
    return Value(body.invoke(context.value_type(type), *callee, *arguments), type)


# Unary expressions and casts


def _unary(context: Context, node: Node) -> Value:
    if node.op in ("sizeof", "_Alignof"):
        return _sizeof(context, node)
    if node.op == "&":
        place = place_of(context, node.expr, is_addressed=True)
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


def _sizeof(context: Context, node: Node) -> Value:
    """Or `_Alignof`, which of a variable or a member counts what its declaration asks for."""
    if is_type := isinstance(node.expr, c_ast.Typename):
        type, asked = declarators.usable_type(context, node.expr), 1
    else:
        with context.discarding():
            place = place_of(context, node.expr)
        type, asked = place.type, getattr(place, "alignment", 1)
    if isinstance(type, BitField):
        raise refuse(node, "a bit-field has no size in bytes")
    if node.op == "_Alignof":
        return Value.of(max(ctypes.alignment_of(type), asked), ctypes.UINT)
    if not isinstance(type, VariableArray):
        return Value.of(ctypes.size_of(type, node), ctypes.UINT)
    if not is_type:  # C evaluates it then
        type = place_of(context, node.expr, is_addressed=True).type
    return Value(arrays.size_of(type), ctypes.UINT)


def _increment(context: Context, node: Node) -> Value:
    place = places.modifiable(context, node.expr)
    old = places.snapshot(context, places.read(context, place, node))
    stepped = operators.binary(context, old, node.op[-1], _ONE, node)
    new = places.assign(context, place, stepped, node)
    return old if node.op.startswith("p") else new


def _cast(context: Context, node: Node) -> Value:
    type = declarators.usable_type(context, node.to_type)
    match node.expr:
        case c_ast.UnaryOp(op="&", expr=designator) if isinstance(type, Integer):
            value = builtins.offset_from_null(context, designator) or value_of(context, node.expr)
        case _:
            value = value_of(context, node.expr)
    return Value(conversions.cast(context, value, type, node), type)


# Binary, conditional and assignment expressions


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
            and (offset := builtins.offset_from_null(context, member))
        ):  # `bytes - (char *)&((T *)0)->member`, an old form of container_of
            address = Value(conversions.pointer_to_integer(context, left, Int.U16), ctypes.UINT)
            return operators.binary(context, address, "-", offset, node)
    right = operand(node.right)
    if node.op == "-" and isinstance(right.type, Integer):
        left = conversions.before_subtraction(context, left, node)
    return operators.binary(context, left, node.op, right, node, may_wrap)


def _logical(context: Context, node: Node) -> Value:
    body, decisive = context.body, int(node.op == "||")
    left = conversions.truth(context, value_of(context, node.left), node)
    if isinstance(left, Const):
        with context.discarding() if left.value == decisive else contextlib.nullcontext():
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
        tested = places.snapshot(context, value_of(context, node.cond))
        body.jump_if(conversions.truth(context, tested, node), starts[0])
        body.jump(starts[1])
    else:
        branch(context, node.cond, *starts)
    decided = _constant_branch(body.code[start:], starts)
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


def _constant_branch(code: list[Statement], labels: list[str]) -> int | None:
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
        return ctypes.VOID
    if b.type == ctypes.VOID_POINTER and isinstance(a.type, Pointer):  # it wins, unless it is NULL
        a, b = b, a
    if conversions.is_null(a) and isinstance(b.type, Pointer):
        common: CType = b.type
    elif type(a.type) is type(b.type) or (conversions.is_null(b) and isinstance(a.type, Pointer)):
        common = conversions.common_ancestor(a.type, b.type)
    else:
        raise refuse(node, f"the two results of ?: do not agree: {a.type} and {b.type}")
    for side in (a.type, b.type):
        if isinstance(common, Pointer) and isinstance(side, Pointer):
            common = Pointer(common.target.qualified_as(side.target))
    return common


def _assignment(context: Context, node: Node) -> Value:
    """The value comes first, which spares registers, unless avr-gcc's order could show."""
    parts, op = descendants(node.lvalue), node.op
    has_effects = any(
        isinstance(n, c_ast.FuncCall) or getattr(n, "op", "") in _STEPS for n in parts
    )
    if op == "=" and has_effects and contains(node.rvalue, c_ast.FuncCall):
        place = places.modifiable(context, node.lvalue)
        return places.assign(context, place, value_of(context, node.rvalue), node)
    value = value_of(context, node.rvalue)
    place = places.modifiable(context, node.lvalue)
    if op != "=":
        value = operators.binary(context, places.read(context, place, node), op[:-1], value, node)
    return places.assign(context, place, value, node)
