"""A random, well-defined C program for each seed. It exports `uint32_t bench(uint16_t seed)`.

Each program draws its own subset of types, operators and statements, so that what it does use
meets often.
"""

from random import Random

from facade.core.types import Int, Range
from tests.differential import extensions
from tests.differential.expressions import (
    Array,
    Expression,
    Expressions,
    Scope,
    any_of,
    c_name,
    number,
)
from tests.differential.statements import Procedure, Statements

_STATEMENTS = 13


def generate(seed):
    """One program in four goes beyond C99."""
    return (_ExtendedProgram if seed % 4 == 3 else _Program)(Random(seed)).text()


def _folded(value):
    """Into 32 bits, on which both halves bear."""
    return f"((uint32_t){value} + (uint32_t)({value} >> 32) * 3)" if value.type.size > 4 else value


class _Program:
    Expressions, Statements = Expressions, Statements

    def __init__(self, random):
        self.random = random
        self.expressions = self.Expressions(random)
        self.code = self.Statements(random, self.expressions)
        self.scope = Scope()

    def text(self):
        random, size = self.random, _STATEMENTS
        self._start()
        self._array()
        for declare, chance in (
            (self._array, 0.5),
            (self._table, 0.5),
            (self._scalar, 0.6),
            (self._scalar, 0.3),
            (self._matrix, 0.2),
            (self._union, 0.15),
            (self._records, 0.2),
            (self._list, 0.15),
            (self._pure_function, 0.3),
            (self._function_table, 0.1),
        ):
            if random.random() < chance:
                declare()
        for _ in range(random.choice((0, 1, 1, 2))):
            share = random.randint(2, 5)
            self._procedure(share)
            size -= share
        self._bench(size)
        return "\n".join(self.code.lines) + "\n"

    def _start(self):
        self.code.lines += [f"#include <{name}.h>" for name in ("camille", "stdint", "string")]

    def _attributes(self):
        return ""

    def _values(self, type, count):
        values = (number(self.expressions.value_of(type), type) for _ in range(count))
        return f"{{{', '.join(map(str, values))}}}"

    def _scalar(self):
        variable = any_of(self.code.name("g"), self.expressions.type())
        value = self.expressions.constant(variable.type)
        storage = "CAMILLE_STICKY " * (self.random.random() < 0.03 and variable.type.size <= 4)
        self.code.line(f"static {storage}{c_name(variable.type)} {variable} = {value};")
        self.scope.variables.append(variable)

    def _array(self):
        random, type, name = self.random, self.expressions.type(), self.code.name("g")
        length = random.choice((2, 4, 5, 8, 8, 12, 16, 70 // type.size))
        values = f" = {self._values(type, length)}" if random.random() < 0.8 else ""
        storage = "CAMILLE_PERSISTENT " * (random.random() < 0.1)
        self.code.line(f"static {storage}{c_name(type)} {name}[{length}]{values};")
        self.scope.arrays.append(Array(name + "[{}]", type, (length,), name, is_object=True))
        if type.size > 1 and random.random() < 0.2:
            start = f"((uint8_t *){name})"
            self.scope.arrays.append(Array(start + "[{}]", Int.U8, (length * type.size,), start))

    def _table(self):
        type = self.random.choice((self.scope.arrays[0].type, self.expressions.type()))
        length = self.random.choice((3, 8, 16, 32, 256 // type.size))
        self.code.line(f"static const {c_name(type)} table[] = {self._values(type, length)};")
        self.scope.arrays.append(Array("table[{}]", type, (length,), "table", False, True))

    def _matrix(self):
        type, shape = self.expressions.type(), self.random.choice(((4, 4), (3, 5), (2, 2, 3)))
        bounds = "".join(f"[{length}]" for length in shape)
        self.code.line(f"static {c_name(type)} matrix{bounds} = {self._values(type, 9)};")
        self.scope.arrays.append(Array("matrix" + "[{}]" * len(shape), type, shape))

    def _union(self):
        whole = self.random.choice((Int.U32, Int.U64))
        members = f"{c_name(whole)} whole; int16_t halves[2]; uint8_t bytes[{whole.size}];"
        self.code.line(f"static union {{ {members} }} both = {self._values(whole, 1)};")
        self.scope.variables.append(any_of("both.whole", whole))
        self.scope.arrays.append(Array("both.halves[{}]", Int.I16, (2,)))
        self.scope.arrays.append(Array("both.bytes[{}]", Int.U8, (whole.size,)))

    def _records(self):
        x, items, y = (self.expressions.type() for _ in range(3))
        members = f"{c_name(x)} x; {c_name(items)} items[2]; {c_name(y)} y;"
        self.code.line(f"struct record {{ {members} }};")
        self.code.line(f"static struct record records[3] = {self._values(Int.I8, 12)};")
        with self.code.braces("static struct record turned(struct record r)"):
            self.code.line("r.x ^= r.items[1];")
            self.code.line("return r;")
        self.code.records = {
            "x": Array("records[{}].x", x, (3,)),
            "items": Array("records[{}].items[{}]", items, (3, 2)),
            "y": Array("records[{}].y", y, (3,)),
        }
        self.scope.arrays += self.code.records.values()

    def _list(self):
        self.code.line("struct node { uint16_t value; struct node *next; };")
        self.code.line("static struct node nodes[3] = {{7, &nodes[2]}, {300, 0}, {9, &nodes[1]}};")
        self.scope.arrays.append(Array("nodes[{}].value", Int.U16, (3,)))
        self.code.has_list = True

    def _define_pure(self, result, types):
        name, scope = self.code.name("f"), self.scope.inner()
        parameters = [any_of(self.code.name("x"), type) for type in types]
        scope.variables += parameters * 3
        listed = ", ".join(f"{c_name(item.type)} {item}" for item in parameters)
        with self.code.braces(f"static {self._attributes()}{c_name(result)} {name}({listed})"):
            if self.random.random() < 0.3:
                test = self.expressions.condition(scope, 0)
                self.code.line(f"if ({test}) return {self.expressions.any(scope, 1)};")
            self.code.line(f"return {self.expressions.any(scope)};")
        return name

    def _pure_function(self):
        result, *types = (self.expressions.type() for _ in range(self.random.randint(2, 4)))
        self.scope.pure_functions.append((self._define_pure(result, types), result, len(types)))

    def _function_table(self):
        result, *types = (self.expressions.type() for _ in range(3))
        names = ", ".join(self._define_pure(result, types) for _ in range(2))
        declarator = f"(*{self.random.choice(('const ', ''))}choices[2])"
        listed = ", ".join(map(c_name, types))
        self.code.line(f"static {c_name(result)} {declarator}({listed}) = {{{names}}};")
        self.scope.pure_functions.append(("choices[{}]", result, len(types)))

    def _parameters(self, scope):
        """Each with its name and its declaration. They join the scope."""
        random, parameters = self.random, []
        for _ in range(random.choice((1, 1, 1, 2, 2, 3, 3, 9))):
            variable = any_of(self.code.name("x"), self.expressions.type())
            scope.variables.append(variable)
            parameters.append((variable.type, variable.text, f"{c_name(variable.type)} {variable}"))
        for _ in range(random.choice((0, 1, 1, 2, 3))):
            model = random.choice([array for array in self.scope.arrays if array.start])
            name, length = self.code.name("p"), random.randint(1, min(model.shape[0], 12))
            writable = model.writable and random.random() < 0.7
            array = Array(name + "[{}]", model.type, (length,), name, writable)
            scope.arrays += [array] * 2
            type = "const " * (not writable) + c_name(model.type)
            parameters.append((array, name, f"{type} *{name}"))
            if random.random() < 0.4:
                count = Expression(self.code.name("n"), Int.U16, Range(0, length))
                scope.counters.append(count)
                parameters.append((count.range, count.text, f"uint16_t {count}"))
        random.shuffle(parameters)
        return parameters

    def _procedure(self, size):
        random, code, scope = self.random, self.code, self.scope.inner()
        name, result, parameters = code.name("f"), self.expressions.type(), self._parameters(scope)
        is_recursive = len(parameters) < 6 and random.random() < 0.2
        parameters += [(Range(0, 2), "depth", "uint8_t depth")] * is_recursive
        kinds, names, declarations = zip(*parameters, strict=True)
        linkage = "static " * (random.random() < 0.85)
        code.turns = code.most_turns = 3 if is_recursive else 2
        with code.braces(f"{linkage}{c_name(result)} {name}({', '.join(declarations)})"):
            if random.random() < 0.15:
                code.line("static uint8_t calls = 250;")
                code.line("calls++;")
                scope.variables.append(any_of("calls", Int.U8))
            with code.leaving_by(f"return {scope.variables[-1]};"):
                code.block(scope, size)
            if is_recursive:
                call = f"{name}({', '.join(names)} - 1)"
                code.declare(scope, f"depth ? {call} : 1", result)
            self._return_digest(scope.variables[len(self.scope.variables) :], [])
        code.procedures.append(Procedure(name, result, kinds, code.most_turns))

    def _bench(self, size):
        random, code, scope = self.random, self.code, self.scope.inner()
        scope.variables.append(any_of("seed", Int.U16))
        code.turns = 1
        with code.braces("uint32_t bench(uint16_t seed)"):
            is_crowded = random.random() < 0.15
            for _ in range(random.randint(7, 11) if is_crowded else random.randint(1, 3)):
                value = f"seed * {random.getrandbits(32)}ul"
                code.declare(
                    scope, value, Int.U32 if is_crowded and random.random() < 0.7 else None
                )
            if random.random() < 0.2:
                variable = random.choice(scope.variables[len(self.scope.variables) :])
                start = f"(&{variable})"
                scope.arrays.append(Array(start + "[{}]", variable.type, (1,), start))
            code.block(scope, size // 2)
            for procedure in code.procedures:
                code.call(scope, procedure)
            code.block(scope, size - size // 2)
            self._return_digest(scope.variables, [a for a in scope.arrays if a.writable])

    def _return_digest(self, variables, arrays):
        """Each step is one to one, so that no single wrong value can hide."""
        code = self.code
        code.line("uint32_t digest = 0;")
        for variable in dict.fromkeys(variables):
            code.line(f"digest {self.random.choice('+-^')}= {_folded(variable)};")
        for array in dict.fromkeys(arrays):
            if array.is_object or not array.start:
                indexes = "ijk"[: len(array.shape)]
                loops = "".join(
                    f"for (uint8_t {index} = 0; {index} < {length}; {index}++) "
                    for index, length in zip(indexes, array.shape, strict=True)
                )
                element = any_of(array.element.format(*indexes), array.type)
                code.line(f"{loops}digest = digest * 31 + {_folded(element)};")
        code.line("return digest;")


class _ExtendedProgram(_Program):
    Expressions, Statements = extensions.ExtendedExpressions, extensions.ExtendedStatements

    def _start(self):
        super()._start()
        self.code.lines += extensions.PREAMBLE.splitlines()

    def _attributes(self):
        return self.random.choice(extensions.ATTRIBUTES)
