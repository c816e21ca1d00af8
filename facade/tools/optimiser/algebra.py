"""Rewrites of one node into something cheaper, or into a form that other passes look for."""

from collections.abc import Callable

from facade import limits
from facade.arithmetic import COMPARISONS, MIRRORED, NEGATED, OPERATORS, SHIFTS, evaluate
from facade.model import Const, Symbol
from facade.tools.optimiser.aliasing import cannot_trap
from facade.tools.optimiser.graph import Graph, Node, Value, constant, int_type
from facade.tools.optimiser.ranges import Ranges, signed_amount
from facade.types import BYTES, DATA, Int, Kind, Range, RefType

COMMUTATIVE = ("+", "*", "&", "|", "^")
_IDENTITIES = {"+": 0, "|": 0, "^": 0, "*": 1, "/": 1, "&": -1, **dict.fromkeys(SHIFTS, 0)}

# After the first test, the second is an equality, which can use the flags of the first.
_LEFT_TO_DECIDE = {(">=", ">"): "!=", (">=", "<="): "==", ("<=", "<"): "!=", ("<=", ">="): "=="}

Emit = Callable[..., Value]  # (type, receiver, method, *arguments), itself simplified


def is_identity(method: str, value: Value) -> bool:
    type = int_type(value)
    return (
        type is not None
        and method in _IDENTITIES
        and constant(value) == type.wrap(_IDENTITIES[method])
    )


class Algebra:
    def __init__(self, graph: Graph, ranges: Ranges, emit: Emit) -> None:
        self.graph = graph
        self.ranges = ranges
        self.emit = emit

    def rewrite(self, node: Node) -> Value | None:
        """A value that stands for the node, or None to keep it. The node itself may be changed."""
        type = int_type(node.operands[0])
        if node.method == "copy":
            return (
                self._convert(node, node.type) if isinstance(node.type, Int) else node.operands[0]
            )
        if type is None:
            return self._on_reference(node)
        if node.method in COMPARISONS:
            return self._compare(node, type)
        if node.method == "below":
            index, limit = node.operands
            is_inside = self.ranges.here(index).low >= 0 and self.ranges.decide(
                index, "<", limit, self.ranges.tests
            )
            return index if is_inside else None
        return self._arithmetic(node, type)

    def _unwidened(self, value: Value) -> Value:
        """The value before any conversion that does not change it."""
        while isinstance(value, Node) and value.method == "copy" and self.ranges.is_exact(value):
            value = value.operands[0]
        return value

    def _convert(self, node: Node, type: Int) -> Value | None:
        (value,) = node.operands
        if isinstance(value, Const):
            return Const(type.wrap(value.value), type)
        if int_type(value) == type:
            return value
        match value:
            case Node("copy", [inner], Int() as middle) if (
                middle.size >= type.size or self.ranges.is_exact(value)
            ):
                return self.emit(type, inner, "copy")
            case Node("&", [inner, Const(mask)], Int() as wide) if (
                wide.size >= type.size and type.wrap(mask) == type.wrap(-1)
            ):
                return self.emit(type, inner, "copy")
            case Node("+", [Node("copy", [inner]), Const(amount)], Int() as wide) if (
                int_type(inner) == type and wide.size >= type.size
            ):
                return self.emit(type, inner, "+", Const(type.wrap(amount), type))
            case Node("|" | "^" | "+", [a, b]) if not type.signed:
                return self._rotation(a, b, type)
        return None

    def _compare(self, node: Node, type: Int) -> Value | None:
        (a, b), operator = node.operands, node.method
        if isinstance(a, Const) and not isinstance(b, Const):
            return self.emit(Int.U8, b, MIRRORED[operator], a)
        if (result := self.ranges.decide(a, operator, b, self.ranges.tests)) is not None or a == b:
            return Const(int(COMPARISONS[operator](0, 0) if result is None else result), Int.U8)
        for x, known, y in self.ranges.tests[:1]:
            if (
                (x, y) == (a, b)
                and not isinstance(b, Const)
                and (known, operator) in _LEFT_TO_DECIDE
            ):
                return self.emit(Int.U8, a, _LEFT_TO_DECIDE[known, operator], b)
        x, y = self._unwidened(a), self._unwidened(b)
        for narrow in (int_type(x), int_type(y)) if not isinstance(y, Const) else (int_type(x),):
            fits = narrow and all(narrow.range.covers(self.ranges.here(side)) for side in (a, b))
            is_better = narrow and (
                narrow.size < type.size
                or (
                    int_type(x) == narrow != type
                    and (isinstance(y, Const) or int_type(y) == narrow)
                )
            )
            if fits and is_better:
                return self.emit(
                    Int.U8, self.emit(narrow, x, "copy"), operator, self.emit(narrow, y, "copy")
                )
        if isinstance(a, Node) and a.method in COMPARISONS and operator in ("==", "!="):
            is_same = (operator == "!=") == (constant(b) == 0)
            if constant(b) in (0, 1):
                return (
                    a
                    if is_same
                    else self.emit(Int.U8, a.operands[0], NEGATED[a.method], a.operands[1])
                )
        return None

    def _arithmetic(self, node: Node, type: Int) -> Value | None:
        (a, b), method = node.operands, node.method
        if isinstance(a, Const) and isinstance(b, Const) and node.is_pure:
            return Const(evaluate(method, type, a.value, b.value), type)
        if isinstance(a, Const) and method in COMMUTATIVE:
            return self.emit(type, b, method, a)
        if isinstance(b, Const):
            return self._with_constant(a, method, b, type)
        if a == b and method in ("-", "^", "&", "|"):
            return a if method in "&|" else Const(0, type)
        if method in SHIFTS:
            node.operands[1] = self._unwidened(b)
        elif method in ("|", "^", "+") and not type.signed:
            return self._rotation(a, b, type)
        return None

    def _with_constant(self, a: Value, method: str, b: Const, type: Int) -> Value | None:
        number, known = b.value, self.ranges.here(a)
        is_power = number > 0 and number.bit_count() == 1
        if is_identity(method, b):
            return a
        if method == "-":
            return self.emit(type, a, "+", Const(type.wrap(-number), type))
        if (method in ("*", "&") and number == 0) or (method == "%" and number == 1):
            return Const(0, type)
        if is_power and (method == "*" or (method == "/" and known.low >= 0)):
            return self.emit(
                type, a, "<<" if method == "*" else ">>", Const(number.bit_length() - 1, Int.U8)
            )
        if is_power and method == "%" and known.low >= 0:
            return self.emit(type, a, "&", Const(number - 1, type))
        if (
            method == "&"
            and (number + 1).bit_count() == 1
            and 0 <= known.low <= known.high <= number
        ):
            return a
        if method in SHIFTS and b.type is not Int.U8 and 0 <= number < type.bits:
            return self.emit(type, a, method, Const(number, Int.U8))
        match a:
            case Node(inner, [x, Const(earlier)]) if inner == method and method in COMMUTATIVE:
                return self.emit(
                    type, x, method, Const(type.wrap(OPERATORS[method](earlier, number)), type)
                )
            case Node(inner, [x, Const(earlier)]) if (
                inner == method
                and method in SHIFTS
                and min(earlier, number) >= 0
                and earlier + number < type.bits
            ):
                return self.emit(type, x, method, Const(earlier + number, Int.U8))
        return None

    def _rotation(self, a: Value, b: Value, type: Int) -> Value | None:
        """`x << n | x >> (bits - n)`, for an x of that unsigned type, widened or not."""
        for left, right in ((a, b), (b, a)):
            match self._unwidened(left), self._unwidened(right):
                case Node("<<", [x, up]), Node(">>", [y, down]):
                    x, y = self._unwidened(x), self._unwidened(y)
                    if x == y and int_type(x) == type and self._add_up_to(up, down, type.bits):
                        return self.emit(type, x, "rotate", up)
        return None

    def _add_up_to(self, a: Value, b: Value, bits: int) -> bool:
        if isinstance(a, Const) and isinstance(b, Const):
            return 0 < a.value < bits == a.value + b.value
        for count, rest in ((a, b), (b, a)):
            match self._unwidened(rest):
                case Node("-", [Const(total), other]) if total == bits:
                    if self._unwidened(other) == self._unwidened(count):
                        return True
        return False

    def _on_reference(self, node: Node) -> Value | None:
        match node.method, node.operands:
            case "+" | "step", [reference, Const(0)]:
                return reference
            case "+", [Node("+", [base, Const(first)]), Const(second)]:
                return self.emit(DATA, base, "+", Const(Int.I16.wrap(first + second), Int.I16))
            case "+", [_, Const(amount, type)] if type is not Int.I16:
                node.operands[1] = Const(Int.I16.wrap(amount), Int.I16)
            case "+", [Node("+", [base, Const() as fixed]), index]:
                return self.emit(DATA, self.emit(DATA, base, "+", index), "+", fixed)
            case "+", [reference, index] if not isinstance(index, Const):
                rest, fixed = self._without_constant(index)
                if fixed:
                    return self.emit(
                        DATA,
                        self.emit(DATA, reference, "+", rest),
                        "+",
                        Const(Int.I16.wrap(fixed), Int.I16),
                    )
                node.operands[1] = self._unwidened(index)
            case "load" | "store" | "slice", _:
                return self._access(node)
            case "==" | "!=", [Symbol() as a, Symbol() | Const() as b]:
                return Const(int((a == b) == (node.method == "==")), Int.U8)
            case "move" | "fill", [target, source, Const(1 | 2 | 4 as size)]:
                return self._small_block(node.method, target, source, Int.of(size, signed=False))
        return None

    def _without_constant(self, index: Value) -> tuple[Value, int]:
        """Splits a constant off an index, where no step of it can wrap."""
        index = self._unwidened(index)
        if not isinstance(index, Node) or not self.ranges.is_exact(index):
            return index, 0
        match index:
            case Node("+", [rest, Const(amount)], Int() as type):
                return rest, signed_amount(amount, type)
            case Node("<<" | "*" as method, [scaled, Const(factor) as by], Int() as type):
                rest, amount = self._without_constant(scaled)
                scale = 1 << factor if method == "<<" else factor
                ends = Range(*sorted(end * scale for end in self.ranges.here(rest)))
                if amount and type.range.covers(ends):
                    return self.emit(
                        type, self.emit(type, rest, "copy"), method, by
                    ), amount * scale
        return index, 0

    def _access(self, node: Node) -> Value | None:
        """Constants move into the displacement, and a constant table's bytes are read now."""
        start, size = constant(node.operands[1]) or 0, self._size_reached(node)
        match node.operands[0]:
            case Node(
                "+", [Node("slice", [base, Const(more), Const(length)]) as part, index]
            ) as element if (
                size is not None
                and (item := self.graph.object(base))
                and item.layout == BYTES
                and cannot_trap(self.graph, part)
                and Range(-start, length - start - size).covers(
                    self.ranges.known.get(element, Int.I32.range)
                )
            ):
                node.operands[:2] = self.emit(DATA, base, "+", index), Const(start + more, Int.I16)
                return None
            case Node("+", [base, Const(more)]) if 0 <= start + more <= limits.MAX_OBJECT_SIZE:
                node.operands[:2] = base, Const(start + more, Int.I16)
                return self._access(node)
            case Node("slice", [base, Const(more), Const(length)]) if (
                size is not None
                and start + size <= length
                and start + more <= limits.MAX_OBJECT_SIZE
            ):
                node.operands[:2] = base, Const(start + more, Int.I16)
                return self._access(node)
        item = self.graph.object(node.operands[0])
        if item is None or size is None or start + size > item.size:
            return None
        if node.method == "slice" and size == item.size and node.type == RefType(item.layout):
            return node.operands[0]
        if node.method == "load" and item.kind is Kind.CONSTANT and isinstance(node.type, Int):
            number = int.from_bytes(item.data[start : start + size], "little")
            return Const(node.type.wrap(number), node.type)
        return None

    def _size_reached(self, node: Node) -> int | None:
        if node.method == "slice":
            return constant(node.operands[2])
        value = node if node.method == "load" else node.operands[2]
        return None if isinstance(value, Symbol) or value.type is None else value.type.size

    def _small_block(self, method: str, target: Value, source: Value, type: Int) -> Value | None:
        here = Const(0, Int.I16)
        if method == "move":
            return self.emit(None, target, "store", here, self.emit(type, source, "load", here))
        if (byte := constant(source)) is None:
            return None
        return self.emit(
            None, target, "store", here, Const(int.from_bytes(bytes([byte]) * type.size), type)
        )
