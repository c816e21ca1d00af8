"""What C11, gcc and <stdarg.h> add to the random expressions and statements."""

import itertools

from facade.core.types import Int
from tests.differential.expressions import (
    Array,
    Expression,
    Expressions,
    any_of,
    c_name,
    number,
    promoted,
)
from tests.differential.statements import Statements

PREAMBLE = """\
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
struct pair { int8_t low; alignas(2) uint16_t high; };
static inline uint32_t fold_list(const char *kinds, va_list list) {
    uint32_t sum = 0;
    while (*kinds) {
        sum = sum * 33;
        switch (*kinds++) {
        case '2': sum += va_arg(list, uint16_t); break;
        case '4': sum += va_arg(list, uint32_t); break;
        case '8': sum += va_arg(list, uint64_t) >> 20; break;
        case 'p': sum += *va_arg(list, const uint8_t *); break;
        default: sum += va_arg(list, struct pair).high;
        }
    }
    return sum;
}
static inline uint32_t fold(const char *kinds, ...) {
    va_list list, copy;
    va_start(list, kinds);
    va_copy(copy, list);
    uint32_t sum = fold_list(kinds, copy);
    va_end(copy);
    va_end(list);
    return sum;
}"""
ATTRIBUTES = ("", "__attribute__((noinline)) ", "inline __attribute__((always_inline)) ")


class ExtendedExpressions(Expressions):
    def __init__(self, random):
        super().__init__(random)
        self._kinds += random.sample([self._block, self._generic, self._variadic], 2)
        self._names = (f"t{n}" for n in itertools.count())

    def _block(self, scope, depth):
        """A statement expression, with a variable of an inferred type."""
        value, name, inner = self.any(scope, depth), next(self._names), scope.inner()
        inner.variables += [Expression(name, value.type, value.range)] * 4
        other = f"({c_name(value.type)}){self.any(scope, 0)}"
        type = self.random.choice(("__auto_type", f"typeof({other})"))
        result = self.any(inner, depth)
        text = f"({{ {type} {name} = ({c_name(value.type)}){value}; {result}; }})"
        return Expression(text, result.type, result.range)

    def _generic(self, scope, depth):
        control, types = self.any(scope, 0), self.random.sample(list(Int), 3)
        choices = {type: self.any(scope, depth - 1) for type in (*types, None)}
        listed = (f"{c_name(t) if t else 'default'}: {value}" for t, value in choices.items())
        chosen = choices.get(promoted(control.type), choices[None])
        text = f"_Generic(+{control}, {', '.join(listed)})"
        return Expression(text, chosen.type, chosen.range)

    def _variadic(self, scope, depth):
        arguments = [self._argument(scope, depth) for _ in range(self.random.randint(0, 4))]
        kinds = "".join(kind for kind, _ in arguments)
        listed = "".join(f", {value}" for _, value in arguments)
        return any_of(f'fold("{kinds}"{listed})', Int.U32)

    def _argument(self, scope, depth):
        value, chance = self.any(scope, depth - 1), self.random.random()
        if chance < 0.2 and (starts := [array.start for array in scope.arrays if array.start]):
            return "p", f"(const uint8_t *){self.random.choice(starts)}"
        if chance < 0.3:
            return "s", f"(struct pair){{1, {value}}}"
        return str(promoted(value.type).size), value


class ExtendedStatements(Statements):
    def __init__(self, random, expressions):
        super().__init__(random, expressions)
        self._kinds += random.sample([self._ranges, self._filled_array, self._padded], 2)
        self._kinds += [self._text] * (random.random() < 0.3)

    def _ranges(self, scope, size):
        value = self.expressions.any(scope, 1)
        edges = {self.expressions.value_of(value.type) for _ in range(8)}
        edges = sorted(edges | {self.random.randint(*value.range) for _ in range(8)})
        spans = list(zip(edges[::2], edges[1::2], strict=False))
        with self.braces(f"switch ({value})"):
            for first, last in self.random.sample(spans, self.random.randint(0, len(spans))):
                self.line(f"case {number(first, value.type)} ... {number(last, value.type)}:;")
                if size > 0:
                    self.assignment(scope)
                self.line(self.random.choice(("break;", "break;", ";")))
                size -= 1

    def _filled_array(self, scope, size):
        type, name, length = self.expressions.type(), self.name("a"), self.random.randint(2, 10)
        spans = (sorted(self.random.choices(range(length), k=2)) for _ in range(2))
        values = ", ".join(f"[{a} ... {b}] = {self.expressions.any(scope, 0)}" for a, b in spans)
        self.line(f"{c_name(type)} {name}[{length}] = {{{values}}};")
        scope.arrays += [Array(name + "[{}]", type, (length,), name, is_object=True)] * 2
        self.block(scope, size)

    def _padded(self, scope, size):
        name, types = self.name("s"), [self.expressions.type() for _ in range(2)]
        alignments = self.random.choices((1, 2, 4, 8), k=2)
        members = f"char c; _Alignas({alignments[0]}) {c_name(types[0])} a;"
        members += f" {c_name(types[1])} b __attribute__((aligned({alignments[1]})));"
        self.line(f"struct {{ {members} }} {name} = {{.b = {self.expressions.any(scope, 0)}}};")
        scope.variables += [any_of(f"{name}.{m}", t) for m, t in zip("ab", types, strict=True)]
        self.declare(scope, f"sizeof {name} + 9 * ((char *)&{name}.b - (char *)&{name})")
        self.block(scope, size)

    def _text(self, scope, size):
        """Only what avr-libc's own snprintf has, which is nothing of 64 bits."""
        random, name = self.random, self.name("a")
        type, letter = random.choice((Int.U16, Int.U32)), random.choice("duxXo")
        flag = random.choice(("", "0", "-", "+" * (letter == "d")))  # it would sign a %+u
        start = flag + random.choice(("", "3", "9", "7.4"))
        format = f'"%{start}{"l" * (type is Int.U32)}{letter}%s"'
        value = f"({c_name(type)}){self.expressions.any(scope, 1)}"
        self.line(f"int8_t {name}[12] = {{0}};")
        self.declare(
            scope, f'snprintf((char *){name}, {random.randint(0, 12)}, {format}, {value}, "x")'
        )
        self.declare(scope, f"strtoul((char *){name}, 0, {random.choice((0, 8, 10, 16))})")
        scope.arrays += [Array(name + "[{}]", Int.I8, (12,), name, is_object=True)] * 2
        self.block(scope, size)
