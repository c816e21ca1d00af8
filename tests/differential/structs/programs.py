"""A random C program for each seed, dense in structs, stored pointers and callbacks.

It exports `uint32_t bench(uint16_t seed, uint8_t *message)`. Most are well defined. The others
break one or two rules here and there, and so may trap.
"""

from dataclasses import replace
from random import Random

from facade.core.types import Int
from tests.differential.expressions import any_of, c_name
from tests.differential.structs.pools import Pool
from tests.differential.structs.shapes import (
    Callback,
    Life,
    Number,
    Place,
    Pointer,
    Record,
    Row,
    Signature,
    Span,
    declaration,
    is_plain,
    life_of,
    size_of,
)
from tests.differential.structs.statements import StructStatements
from tests.differential.structs.values import Hazard, PlaceScope, Values

MESSAGE_LENGTH = 8
_LARGEST_RECORD = 24
_HAZARDS = (*Hazard, Hazard.BOUNDS, Hazard.BOUNDS, Hazard.NULL, Hazard.LIFETIME, Hazard.LIFETIME)
_ATTRIBUTES = ("", "", "", "", "inline ", "__attribute__((noinline)) ")


def may_trap(seed):
    return seed % 3 == 2


def generate(seed):
    random = Random(seed)
    hazards = random.sample(_HAZARDS, random.randint(1, 2)) if may_trap(seed) else ()
    return _Program(random, hazards).text()


class _Program:
    def __init__(self, random, hazards):
        self.random = random
        self.values = Values(random, hazards)
        self.code = StructStatements(random, self.values)
        self.records = [Record(self.code.name("r")) for _ in range(random.randint(1, 3))]
        self.spans = [self._span() for _ in range(random.choice((0, 1, 1)))]
        self.pointers = []  # those in records, which other pointers may point to
        self.pool = None

    def text(self):
        random, code = self.random, self.code
        code.signatures += [self._signature() for _ in range(random.choice((1, 2, 2)))]
        for position, record in enumerate(self.records):
            self._fill(record, self.records[:position])
        self._statics()
        if random.random() < 0.08:
            code.expose_memory()
        if random.random() < 0.2:
            life = random.choice((Life.STATIC, Life.COMMAND))
            self.pool = Pool(code, Pointer(Number(Int.U8), 2, is_const=True, life=life))
            code.lines += self.pool.definitions()
            code.add_kinds(self.pool.use, self.pool.use)
        for signature in code.signatures:
            self._functions(signature)
        self._bench()
        return "\n".join([*self._declarations(), *self.values.definitions, *code.lines, ""])

    def _declarations(self):
        lines = [f"#include <{name}.h>" for name in ("camille", "stdint", "string")]
        lines += ["CAMILLE_SMALL_CODE;"] * (self.random.random() < 0.15)
        lines += [f"struct {item.name};" for item in (*self.spans, *self.records)]
        for item in self.code.signatures:
            types = [declaration(shape, "") for shape in item.parameters]
            listed = ", ".join(types + ["uint8_t"] * item.is_recursive)
            lines.append(f"typedef {declaration(item.result, item.name)}({listed});")
        for span in self.spans:
            count = span.count_type
            second = f"{c_name(count)} left" if count else declaration(span.start, "end")
            lines.append(f"struct {span.name} {{ {declaration(span.start, 'at')}; {second}; }};")
        for record in self.records:
            members = (f"{declaration(shape, name)};" for name, shape in record.fields.items())
            lines.append(f"struct {record.name} {{ {' '.join(members)} }};")
        lines += [f"static {s.name} {', '.join(s.functions)};" for s in self.code.signatures]
        return [*lines, "static uint16_t digest;"]

    def _data_pointer(self, **options):
        return self.values.pointer_shape(Number(self.values.type()), **options)

    def _data(self):
        return Row(Number(self.values.type()), self.random.choice((2, 3, 4, 6, 8)))

    def _span(self):
        start = replace(self._data_pointer(is_nullable=False), room=self.random.choice((3, 4, 6)))
        count_type = self.random.choice((None, None, Int.U8, Int.U16))
        return Span(self.code.name("c"), start, count_type)

    def _signature(self):
        random, values = self.random, self.values

        def to_struct():
            return values.pointer_shape(random.choice(self.records + self.spans), Life.FRAME)

        def by_value():
            return random.choice(self.records + self.spans)

        def data():
            return self._data_pointer(life=random.choice((Life.FRAME, Life.FRAME, None)))

        def number():
            return values.number_shape()

        kinds = (to_struct, to_struct, to_struct, data, data, number, by_value)
        parameters = [kind() for kind in random.choices(kinds, k=random.randint(1, 3))]
        if random.random() < 0.3:  # two that may be the same
            parameters.append(random.choice(parameters))
        parameters.insert(random.randint(0, len(parameters)), Number(values.type()))
        result = random.choice(kinds)() if random.random() < 0.3 else Number(values.type())
        functions = [self.code.name("f") for _ in range(random.choice((1, 1, 2, 2, 3)))]
        return Signature(self.code.name("s"), result, parameters, functions, random.random() < 0.2)

    def _fill(self, record, earlier):
        for _ in range(self.random.randint(2, 6)):
            shape = self._field(record, earlier)
            if not record.fields or size_of(record) + size_of(shape) <= _LARGEST_RECORD:
                record.fields[self.code.name("m")] = shape
                self.pointers += [shape] * isinstance(shape, Pointer)

    def _field(self, record, earlier):
        """Only a pointer that may be null leads to the same record, so initialisers end."""
        random, values = self.random, self.values
        match random.randrange(14):
            case 0 | 1 | 2:
                return self._data_pointer()
            case 3:
                return self._data()
            case 4:
                return replace(values.pointer_shape(record, is_nullable=True), room=1)
            case 5 if earlier:
                return values.pointer_shape(random.choice(earlier))
            case 6 if earlier or self.spans:
                return random.choice(earlier + self.spans * 2)
            case 7 | 8:
                return self._callback()
            case 9 if self.pointers:
                return replace(values.pointer_shape(random.choice(self.pointers)), room=1)
            case 10 if random.random() < 0.5:
                return Row(self._data_pointer(), 2)
        return values.number_shape()

    def _callback(self):
        return Callback(self.random.choice(self.code.signatures), self.random.random() < 0.25)

    def _variable(self):
        random = self.random
        match random.randrange(9):
            case 0 | 1:
                return self._data()
            case 2:
                return Row(random.choice((self._callback, self._data_pointer))(), 3)
            case 3 if self.pointers:
                return replace(self.values.pointer_shape(random.choice(self.pointers)), room=1)
            case 4:
                return self.values.number_shape()
        return random.choice(self.records + self.spans)

    def _statics(self):
        random, define = self.random, self.values.define_static
        define(Row(Number(Int.U8), random.choice((4, 6, 8, 16))))
        for record in random.sample(self.records, random.randint(0, len(self.records))):
            define(random.choice((record, record, Row(record, random.randint(2, 3)))))
        for _ in range(random.randint(1, 2)):
            define(self._variable(), is_const=random.random() < 0.25)

    def _scope(self, parameters):
        """A function sees only some of the statics, so that others are reached by pointer alone."""
        scope = PlaceScope()
        scope.subscripts += [any_of(p.text, p.shape.type) for p in parameters if is_plain(p.shape)]
        first, *others = self.values.statics
        for place in (first, *(item for item in others if self.random.random() < 0.5), *parameters):
            self.values.add(scope, place)
        return scope

    def _locals(self, scope, count, life):
        for _ in range(count):
            shape = self._variable()
            self.code.define(scope, shape, self.values.initialiser(scope, shape, Life.FRAME), life)
        slots = [p for p in scope.places if p.is_writable and isinstance(p.shape, Pointer)]
        slots = [p for p in slots if p.accepts >= life or Hazard.LIFETIME in self.values.hazards]
        if slots and self.random.random() < 0.7:
            self._lend(scope, self.random.choice(slots), life)

    def _lend(self, scope, slot, life):
        """Points a slot at a new local."""
        target, room = slot.shape.target, slot.shape.room
        shape = Row(target, room) if room > 1 else target
        local = self.code.define(scope, shape, self.values.initialiser(scope, shape, life), life)
        self.code.line(f"{slot} = {'&' * (room == 1)}{local};")

    def _functions(self, signature):
        code = self.code
        code.turns = code.most_turns = 3 if signature.is_recursive else 1
        previous, lines = None, []
        for name in signature.functions:
            if previous and self.random.random() < 0.2:  # a twin, which differs in its lines alone
                code.lines += [lines[0].replace(f"{previous}(", f"{name}("), *lines[1:]]
                continue
            first = len(code.lines)
            self._function(signature, name)
            previous, lines = name, code.lines[first:]
        signature.iterations = code.most_turns

    def _function(self, signature, name):
        random, code, result = self.random, self.code, signature.result
        parameters = [
            Place(code.name("x"), shape, Life.BLOCK, is_local=True)
            for shape in signature.parameters
        ]
        listed = [declaration(item.shape, item.text) for item in parameters]
        listed += ["uint8_t depth"] * signature.is_recursive
        head = declaration(result, f"{name}({', '.join(listed)})")
        scope = self._scope(parameters)
        with code.braces(f"static {random.choice(_ATTRIBUTES)}{head}"):
            if life_of(result) < Life.FRAME:
                self._locals(scope, random.choice((0, 0, 1)), Life.FRAME)
            with code.leaving_by(f"return {self._result(scope, result)};"):
                code.block(scope, random.randint(2, 6))
            for place in random.sample(parameters, 2):
                code.read_through(scope, place)
            if signature.is_recursive:
                code.call(scope, signature, depth="depth - 1")
            code.line(f"return {self._result(scope, result)};")

    def _result(self, scope, shape):
        return self.values.value(scope, shape, life_of(shape))

    def _bench(self):
        random, code = self.random, self.code
        code.turns = 1
        with code.braces("uint32_t bench(uint16_t seed, uint8_t *message)"):
            scope = self._scope([Place("seed", Number(Int.U16), Life.BLOCK, is_local=True)])
            if random.random() < 0.4:
                shape = Row(Number(Int.U8), MESSAGE_LENGTH)
                self.values.add(scope, Place("message", shape, Life.COMMAND, is_local=True))
            start = len(code.lines)
            self._locals_and_calls(scope)
            code.line("uint32_t sum = digest;")
            if self.pool:
                code.line("sum += weigh(list.head);")
            for value in scope.variables + scope.counters:
                if random.random() < 0.6:
                    code.line(f"sum = (sum << 1 | sum >> 31) + {value};")
            for array in random.sample(scope.arrays, min(len(scope.arrays), 3)):
                step = f"sum = (sum << 1 | sum >> 31) + {array.element.format('i')};"
                code.line(f"for (uint8_t i = 0; i < {array.shape[0]}; i++) {step}")
            code.line("return sum;")
            self._forget_frames(start)

    def _locals_and_calls(self, scope):
        random, code = self.random, self.code
        if self.pool:
            self.pool.start()
        self._locals(scope, random.randint(1, 3), Life.COMMAND)
        code.block(scope, random.randint(1, 4))
        for signature in code.signatures:
            code.call(scope, signature)
        # In a loop, more is worth inlining, unrolling and keeping in registers.
        loop = f"for (uint8_t round = 0; round < {random.choice(('3', '4', 'seed % 4'))}; round++)"
        with code.braces(loop if random.random() < 0.5 else ""):
            inner = scope.inner()
            for signature in code.signatures:
                code.call(inner, signature)
        code.block(scope, random.randint(1, 4))

    def _forget_frames(self, start):
        """A call starts by resetting the statics that may point into the frame of the last."""
        code = self.code
        body = code.lines[start:]
        del code.lines[start:]
        for place in self.values.statics:
            is_stale = place.is_writable and life_of(place.shape) > Life.STATIC
            if is_stale and not self.values.slips(Hazard.LIFETIME, 0.7):
                code.reset(place)
        code.lines += body
