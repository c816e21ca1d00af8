"""Random C expressions without side effects, each with an interval that holds its value.

The interval is what keeps them defined: an operation stays signed only where it cannot overflow,
and an index or a divisor is masked only where it has to be.
"""

import dataclasses
from dataclasses import dataclass, field

from facade.core.types import Int, Range

TYPES = (Int.U8, Int.U8, Int.I8, Int.U16, Int.U16, Int.I16, Int.U32, Int.I32, Int.U64, Int.I64)
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_EDGES = (0, 1, 2, 3, 7, 8, 10, 15, 16, 63, 64, 100, 127, 128, 255, 256, 257, 1000, 0x7FFF, 0x8000)
_EDGES += (0xFF00, 0xFFFF, 0x10000, 0xFF0000, 0x7FFFFFFF, 0x80000000, -1, -2, -128, -129, -256)
_EDGES += (0xFFFFFFFF, 1 << 32, -1 << 32, 0xFF << 48, (1 << 63) - 1, 1 << 63)
_DIVISORS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16, 60, 100, 128, 251, 255, 256, 257, 1000, 65521)
_DIVISORS += (1 << 32, 10**9 + 7, 10**18)


def c_name(type):
    return f"{'' if type.signed else 'u'}int{type.bits}_t"


@dataclass(frozen=True)
class Expression:
    text: str
    type: Int
    range: Range

    def __str__(self):
        return self.text


@dataclass(frozen=True)
class Array:
    """`element` has a pair of braces for each index. `start` points to the first, if it can."""

    element: str
    type: Int
    shape: tuple[int, ...]
    start: str | None = None
    writable: bool = True
    is_object: bool = False  # no other such array overlaps it


@dataclass
class Scope:
    variables: list[Expression] = field(default_factory=list)
    counters: list[Expression] = field(default_factory=list)  # never assigned, so ranges hold
    arrays: list[Array] = field(default_factory=list)
    pure_functions: list[tuple[str, Int, int]] = field(default_factory=list)  # with their arity

    def inner(self):
        return type(self)(*(list(getattr(self, item.name)) for item in dataclasses.fields(self)))


def any_of(text, type):
    return Expression(text, type, type.range)


def number(value, type=Int.I16):
    type = promoted(type)
    suffix = "u" * (not type.signed) + "l" * (type.size // 4)
    text = f"{value}{suffix}"
    if value < 0:
        text = f"({value + 1}{suffix} - 1)" if value == type.range.low else f"({text})"
    return Expression(text, type, Range(value, value))


def promoted(type):
    return Int.I16 if type.size == 1 else type


def common_type(a, b):
    return max(promoted(a.type), promoted(b.type), key=lambda type: (type.size, not type.signed))


def _converted(range, type):
    return range if type.range.covers(range) else type.range


def cast(value, type):
    if value.type is type:
        return value
    return Expression(f"({c_name(type)}){value}", type, _converted(value.range, type))


def unsigned(value):
    return value if value.range.low >= 0 else cast(value, Int.of(value.type.size, False))


def arithmetic(a, operator, b):
    """`+`, `-` or `*`, made unsigned if it could overflow."""
    type = common_type(a, b)
    corners = [
        {"+": x + y, "-": x - y, "*": x * y}[operator]
        for x in _converted(a.range, type)
        for y in _converted(b.range, type)
    ]
    exact = Range(min(corners), max(corners))
    if type.signed and not type.range.covers(exact):
        return arithmetic(cast(a, Int.of(type.size, False)), operator, b)
    return Expression(f"({a} {operator} {b})", type, _converted(exact, type))


def bitwise(a, operator, b):
    type = common_type(a, b)
    ranges = [_converted(operand.range, type) for operand in (a, b)]
    highs = [range.high for range in ranges if range.low >= 0]
    result = type.range
    if operator == "&" and highs:
        result = Range(0, min(highs))
    elif len(highs) == 2:
        result = Range(0, (1 << max(highs).bit_length()) - 1)
    return Expression(f"({a} {operator} {b})", type, result)


def shift(value, operator, count):
    """The count is within the promoted type's bits."""
    type, (low, high) = promoted(value.type), value.range
    if operator == ">>":
        result = Range(min(low >> count.range.low, 0), max(high >> count.range.low, 0))
    else:
        result = Range(low, high << count.range.high)
        if type.signed and (low < 0 or not type.range.covers(result)):
            return shift(cast(value, Int.of(type.size, False)), operator, count)
    return Expression(f"({value} {operator} {count})", type, _converted(result, type))


def division(a, operator, b):
    """The divisor is never zero, and never -1 under the least dividend."""
    type = common_type(a, b)
    (low, high), divisors = _converted(a.range, type), _converted(b.range, type)
    if low == type.range.low < 0 and divisors.low <= -1 <= divisors.high:
        a = bitwise(a, "|", number(1))
    most = max(-low, high) if operator == "/" else max(-divisors.low, divisors.high) - 1
    result = Range(-most if min(low, divisors.low) < 0 else 0, most)
    return Expression(f"({a} {operator} {b})", type, _converted(result, type))


class Expressions:
    def __init__(self, random):
        self.random = random
        self.types = random.sample(TYPES, random.randint(2, len(TYPES)))
        kinds = [self._sum, self._sum, self._bits, self._bits, self._shift, self._product]
        kinds += [self._division, self._rotation, self._cast, self._unary, self._choice]
        self._kinds = [self._sum, self._call, *random.sample(kinds, random.randint(3, len(kinds)))]
        self._kinds += [self.condition] * random.randint(0, 1)

    def type(self):
        return self.random.choice(self.types)

    def value_of(self, type):
        edge = self.random.random() < 0.6
        return type.wrap(self.random.choice(_EDGES)) if edge else self.random.randint(*type.range)

    def constant(self, type=None):
        type = type or self.type()
        return number(self.value_of(type), type)

    def any(self, scope, depth=2):
        if depth <= 0 or self.random.random() < 0.15:
            return self._leaf(scope, depth)
        return self.random.choice(self._kinds)(scope, depth - 1)

    def condition(self, scope, depth=1):
        random, a = self.random, self.any(scope, depth)
        match random.randrange(8):
            case 0 if depth > 0:
                parts = [self.condition(scope, depth - 1) for _ in range(2)]
                text = f"({parts[0]} {random.choice(('&&', '||'))} {parts[1]})"
            case 1 | 2:
                bit = number(1 << random.randrange(a.type.bits), Int.of(a.type.size, False))
                text = f"({bitwise(a, '&', bit)} {random.choice(('==', '!='))} 0)"
            case 3 | 4:
                edge = number(random.choice((0, random.randint(*a.range))), a.type)
                text = f"({a} {random.choice(COMPARISONS)} {edge})"
            case _:
                text = f"({a} {random.choice(COMPARISONS)} {self._operand(scope, 0)})"
        return Expression(text, Int.I16, Range(0, 1))

    def below(self, scope, limit, depth=0):
        """A value from 0 to `limit - 1`, made of loop counters where they fit."""
        random, wanted = self.random, Range(0, limit - 1)
        for _ in range(4 if scope.counters and random.random() < 0.8 else 0):
            index = self._affine(scope, limit)
            if wanted.covers(index.range):
                return index
        if depth < 0 or limit == 1 or random.random() < 0.3:
            return number(random.randrange(limit))
        value = self.any(scope, depth)
        if limit & (limit - 1) and random.random() < 0.3:
            return division(unsigned(value), "%", number(limit))
        return bitwise(value, "&", number((1 << limit.bit_length() - 1) - 1))

    def element(self, scope, array, depth=0):
        indexes = (self.below(scope, limit, depth) for limit in array.shape)
        return any_of(array.element.format(*indexes), array.type)

    def _affine(self, scope, limit):
        random = self.random
        counter = random.choice(scope.counters[-3:])
        match random.randrange(8):
            case 0:
                return arithmetic(counter, "+", number(random.randint(1, 3)))
            case 1:
                return arithmetic(counter, "-", number(counter.range.low, counter.type))
            case 2:
                return arithmetic(number(limit - 1), "-", counter)
            case 3:
                scaled = arithmetic(counter, "*", number(random.randint(1, 4)))
                return arithmetic(scaled, "+", random.choice(scope.counters))
            case 4:
                return shift(counter, ">>", number(random.randint(1, 5)))
        return counter

    def _leaf(self, scope, depth):
        chance = self.random.random()
        if chance < 0.3 and scope.arrays:
            return self.element(scope, self.random.choice(scope.arrays), min(depth, 1) - 1)
        if chance < 0.5 and scope.counters:
            return self.random.choice(scope.counters)
        return self.random.choice(scope.variables)

    def _operand(self, scope, depth):
        return self.constant() if self.random.random() < 0.3 else self.any(scope, depth)

    def _operands(self, scope, depth):
        pair = [self.any(scope, depth), self._operand(scope, depth - 1)]
        return pair[::-1] if self.random.random() < 0.3 else pair

    def _sum(self, scope, depth):
        a, b = self._operands(scope, depth)
        return arithmetic(a, self.random.choice("+-"), b)

    def _product(self, scope, depth):
        a, b = self._operands(scope, depth)
        if self.random.random() < 0.3:
            a = cast(a, Int.of(max(4, *(min(8, 2 * x.type.size) for x in (a, b))), a.type.signed))
        return arithmetic(a, "*", b)

    def _bits(self, scope, depth):
        a, b = self._operands(scope, depth)
        return bitwise(a, self.random.choice("&|^^"), b)

    def _shift(self, scope, depth):
        value = self.any(scope, depth) if self.random.random() < 0.85 else number(1, self.type())
        count = self.below(scope, promoted(value.type).bits, self.random.choice((-1, -1, 0)))
        return shift(value, self.random.choice(("<<", ">>")), count)

    def _rotation(self, scope, depth):
        """Now and then the counts do not add up, or the value is signed: no rotation at all."""
        random, value = self.random, self.any(scope, 0)
        if random.random() < 0.9:
            value = cast(value, Int.of(value.type.size, False))
        bits = value.type.bits
        if random.random() < 0.7:
            count = random.randrange(1, bits)
            counts = [number(count), number(bits - count - (random.random() < 0.1))]
        else:
            count = self.below(scope, bits)
            counts = [count, bitwise(arithmetic(number(bits), "-", count), "&", number(bits - 1))]
        random.shuffle(counts)
        halves = shift(value, "<<", counts[0]), shift(value, ">>", counts[1])
        if (operator := random.choice("||^+")) == "+":
            return cast(arithmetic(halves[0], "+", halves[1]), value.type)
        return cast(bitwise(halves[0], operator, halves[1]), value.type)

    def _division(self, scope, depth):
        random, a = self.random, self.any(scope, depth)
        if random.random() < 0.7:
            value = random.choice(_DIVISORS) * random.choice((1, 1, 1, -1))
            b = number(value, next(t for t in Int if t.signed and t.wrap(value) == value))
        else:
            b = bitwise(self.any(scope, 0), "|", number(2))
        return division(a, random.choice("/%"), b)

    def _cast(self, scope, depth):
        return cast(self.any(scope, depth + 1), self.random.choice(TYPES))

    def _unary(self, scope, depth):
        value = self.any(scope, depth)
        match self.random.choice("-~!"):
            case "-":
                return arithmetic(number(0), "-", value)
            case "~":
                return any_of(f"(~{value})", promoted(value.type))
        return Expression(f"(!{value})", Int.I16, Range(0, 1))

    def _choice(self, scope, depth):
        a, b = self._operands(scope, depth - 1)
        type = common_type(a, b)
        is_extreme = self.random.random() < 0.4
        test = f"({a} {self.random.choice('<>')} {b})" if is_extreme else self.condition(scope, 0)
        return Expression(f"({test} ? {a} : {b})", type, _converted(a.range.union(b.range), type))

    def _call(self, scope, depth):
        if not scope.pure_functions:
            return self._bits(scope, depth)
        name, type, arity = self.random.choice(scope.pure_functions)
        arguments = ", ".join(str(self._operand(scope, depth - 1)) for _ in range(arity))
        return any_of(f"{name.format(self.below(scope, 2))}({arguments})", type)
