"""Random statements on structs, stored pointers, cursors and callbacks."""

from dataclasses import replace

from facade.core.types import Int, Range
from tests.differential.expressions import Array, Expression, c_name
from tests.differential.statements import Statements
from tests.differential.structs.idioms import Idioms
from tests.differential.structs.shapes import (
    Callback,
    Habit,
    Life,
    Number,
    Place,
    Pointer,
    Record,
    Row,
    Span,
    declaration,
    is_plain,
    may_be_zero,
)
from tests.differential.structs.values import Hazard

_MOST_ITERATIONS = 30  # of the loops and the recursion around a statement, multiplied
_MOST_DEPTH = 2
_COPY_BYTES = """\
static void copy_bytes(void *to, const void *from, size_t count) {
    while (count--) ((uint8_t *)to)[count] = ((const uint8_t *)from)[count];
}"""


class StructStatements(Statements):
    def __init__(self, random, values):
        super().__init__(random, values)
        self.values = values
        self.signatures = []
        self._copier = "memmove"
        kinds = [self._if, self._switch, self._goto, self._exit, self._do_loop, self._library]
        kinds += [
            self._clear,
            self._copy,
            self._swap,
            self._compare,
            self._repeat,
            self._alias,
            self._chase,
        ]
        self._kinds = random.sample(kinds, random.randint(3, 8))
        self._kinds += [self._store, self._store, self._update, self._guard, self._for]
        self._kinds += [self._cursor, self._cursor, self._call, self._call]
        self._kinds += random.sample(Idioms(self).kinds, random.choice((0, 1, 1, 3)))

    def add_kinds(self, *kinds):
        self._kinds += kinds

    def expose_memory(self):
        """From here on, structs may be copied as bytes, pointers and all."""
        self.lines += _COPY_BYTES.splitlines()
        self._copier = "copy_bytes"
        self.add_kinds(self._copy, self._copy)

    def _pick(self, scope, is_wanted):
        """The newest places are the likeliest, so that parameters and locals are used."""
        places = [place for place in scope.places if is_wanted(place)]
        weights = range(1, len(places) + 1)
        return self.random.choices(places, weights)[0] if places else None

    def _writable(self, scope, kinds):
        return self._pick(scope, lambda place: place.is_writable and isinstance(place.shape, kinds))

    def define(self, scope, shape, value, life=Life.BLOCK):
        place = Place(self.name("t"), shape, life, is_local=True)
        self.line(f"{declaration(shape, place.text)} = {value};")
        self.values.add(scope, place)
        return place

    def _store(self, scope, size):
        if not (place := self._writable(scope, Pointer | Callback | Record | Span)):
            return False
        value = self.values.value(scope, place.shape, place.accepts)
        self.line(f"{place} = {value};")
        if self.random.random() < 0.3:
            self.read_through(scope, place)
        return self.block(scope, size)

    def _copy(self, scope, size):
        if not (place := self._writable(scope, Record | Span)):
            return False
        value = self.values.value(scope, place.shape, place.accepts)
        self.line(f"{self._copier}(&{place}, &{value}, sizeof {place});")
        return self.block(scope, size)

    def read_through(self, scope, place):
        inner = scope.inner()
        self.values.add(inner, place)
        self._use_newest(scope, inner)

    def reset(self, place):
        """Gives a place constants, one member at a time or all at once."""
        match place.shape:
            case Row(item, length):
                for index in range(length):
                    self.reset(replace(place, text=f"{place}[{index}]", shape=item))
            case Record() | Span():
                type = declaration(place.shape, "")
                self.line(f"{place} = ({type}){self.values.initial(place.shape)};")
            case _:
                self.line(f"{place} = {self.values.initial(place.shape)};")

    def _clear(self, scope, size):
        if not (place := self._writable(scope, Record)):
            return False
        self.line(f"memset(&{place}, 0, sizeof {place});")
        for name, shape in place.shape.fields.items():
            if not may_be_zero(shape) and not self.values.slips(Hazard.NULL, 0.5):
                self.reset(replace(place, text=place.member(name), shape=shape))
        return self.block(scope, size)

    def _swap(self, scope, size):
        first = self._writable(scope, Pointer | Callback | Record | Span)
        if not first or first.accepts is not replace(first, is_local=True).accepts:
            return False
        alike = (first.shape, first.accepts, True)
        second = self._pick(scope, lambda p: (p.shape, p.accepts, p.is_writable) == alike)
        old = self.define(scope, first.shape, first)
        self.line(f"{first} = {second};")
        self.line(f"{second} = {old};")
        return self.block(scope, size - 1)

    def _update(self, scope, size):
        if not (place := self._pick(scope, _moves)):
            return False
        high = place.shape.range.high
        if place.shape.habit is Habit.INDEX:
            forms = [f"if (++{place} > {high}) {place} = 0;", f"if ({place}) {place}--;"]
            forms += [f"{place} = ({place} + 1u) % {high + 1};", f"{place} += {place} < {high};"]
            forms += [f"{place} = {self.values.value(scope, place.shape, Life.STATIC)};"]
            forms += [f"{place}++;"] * 3 * self.values.slips(Hazard.BOUNDS, 0.5)
        else:
            steps = ("++", "++", "--", " += 3", " += 100", " <<= 1", " = 0", " = 255")
            forms = [f"{place}{step};" for step in steps]
        self.line(self.random.choice(forms))
        return self.block(scope, size)

    def _compare(self, scope, size):
        """Whether pointers outside their objects are equal depends on where those lie."""
        first = self._pick(scope, lambda p: isinstance(p.shape, Pointer | Callback))
        if not first or self.values.hazards:
            return False
        other = self.values.value(scope, first.shape, Life.FRAME)
        with self.braces(f"if ({first} {self.random.choice(('==', '!='))} {other})"):
            return self.block(scope.inner(), size)

    def _alias(self, scope, size):
        """A pointer in a variable, to any member or element."""
        target = self._pick(scope, lambda p: p.life < Life.BLOCK and not isinstance(p.shape, Row))
        shape = Pointer(target.shape, is_const=not target.is_writable, life=Life.FRAME)
        self.define(scope, shape, self.values.value(scope, shape, Life.FRAME))
        return self.block(scope, size)

    def _guard(self, scope, size):
        place = self._pick(scope, lambda p: isinstance(p.shape, Pointer) and p.shape.is_nullable)
        if not place:
            return False
        inner, is_inverted = scope.inner(), self.values.slips(Hazard.NULL, 0.2)
        with self.braces(f"if ({'!' * is_inverted}{place})"):
            self.define(inner, replace(place.shape, is_nullable=False, most_targets=None), place)
            self._use_newest(scope, inner)
            return self.block(inner, size - 1)

    def _use_newest(self, scope, inner):
        """Reads what the inner scope has added."""
        numbers = inner.variables[len(scope.variables) :] + inner.counters[len(scope.counters) :]
        numbers += [self.values.element(inner, a) for a in inner.arrays[len(scope.arrays) :]]
        if numbers:
            self.line(f"digest = digest * 5 + {self.random.choice(numbers)};")

    def _chase(self, scope, size):
        """Follows links, which may form a cycle."""
        place = self._pick(scope, lambda place: _links(place.shape))
        if not place or self.turns * 3 > _MOST_ITERATIONS:
            return False
        link = self.random.choice(_links(place.shape))
        node, steps, inner = self.name("p"), self.name("n"), scope.inner()
        is_const = place.shape.is_const or place.shape.target.fields[link].is_const
        shape = Pointer(place.shape.target, is_const=is_const, life=Life.FRAME)
        self.values.add(inner, self.values.followed(inner, Place(node, shape, Life.BLOCK)))
        test = f"{node} && " * (not self.values.slips(Hazard.NULL, 0.5)) + f"{steps}--"
        self.line(f"uint8_t {steps} = 3;")
        head = f"for ({declaration(shape, node)} = {place}; {test}; {node} = {node}->{link})"
        return self._body(inner, size, head, "", 3, None)

    def _cursor(self, scope, size):
        if not (place := self._pick(scope, lambda place: isinstance(place.shape, Span))):
            return False
        random, span, start = self.random, place.shape, place.shape.start
        at, end, left = (place.member(name) for name in ("at", "end", "left"))
        count = left if span.count_type else f"({end} - {at})"
        has_more = left if span.count_type else f"{at} {random.choice(('<', '!='))} {end}"
        shorten = f" {left}--;" * bool(span.count_type)
        slack = int(self.values.slips(Hazard.BOUNDS, 0.4))
        match random.randrange(5) if place.is_writable else 0:
            case 0:
                self._index_cursor(scope, start, at, f"{count} + 1" if slack else count)
            case 1:
                self.line(f"{at} = {self.values.value(scope, start, place.accepts)};")
                length = self.values.below(scope, start.room + 1 + slack)
                self.line(f"{left} = {length};" if span.count_type else f"{end} = {at} + {length};")
            case 2:
                skipped = random.randint(1, 3)
                rest = f" {left} -= {skipped};" * bool(span.count_type)
                self.line(f"if ({count} >= {skipped - slack}) {{ {at} += {skipped};{rest} }}")
            case _:
                step = f"digest = digest * 3 + *{at}++;"
                if not start.is_const and random.random() < 0.4:
                    step = f"*{at}++ = {random.choice(scope.subscripts)};"
                head = f"{random.choice(('if', 'if', 'while'))} ({has_more})"
                self.line(f"{'' if slack else head} {{ {step}{shorten} }}".lstrip())
        return self.block(scope, size)

    def _index_cursor(self, scope, start, at, count):
        i, type = self.name("i"), self.random.choice((Int.U8, Int.U16, Int.I16))
        inner = scope.inner()
        inner.counters.append(Expression(i, type, Range(0, start.room)))
        inner.arrays += [Array(f"({at} + {i})[{{}}]", start.target.type, (1,), None, False)]
        with self.braces(f"for ({c_name(type)} {i} = 0; {i} < {count}; {i}++)"):
            if start.is_const or self.random.random() < 0.5:
                self.line(f"digest = digest * 3 + {at}[{i}];")
            else:
                self.line(f"{at}[{i}] ^= {self.values.any(inner, 1)};")

    def _repeat(self, scope, size):
        """The same statements again, in a row or in both arms of a test."""
        kinds, first = self._kinds, len(self.lines)
        self._kinds = [kind for kind in kinds if kind != self._goto]
        with self.braces(""):
            self.block(scope.inner(), min(size, 2))
        self._kinds, copy = kinds, self.lines[first:]
        if self.random.random() < 0.5:
            self.assignment(scope)
            self.lines += copy
            return
        del self.lines[first:]
        for head in (f"if ({self.values.condition(scope, 0)})", "else"):
            with self.braces(head):
                self.assignment(scope)
                self.lines += copy

    def _call(self, scope, size):
        written = [item for item in self.signatures if item.iterations]
        fitting = [item for item in written if item.iterations * self.turns <= _MOST_ITERATIONS]
        if not fitting:
            return False
        self.call(scope, self.random.choice(fitting))
        return self.block(scope, size - 1)

    def call(self, scope, signature, depth=None):
        """By name, or through any pointer in the scope."""
        random, function, test = self.random, None, depth and "depth"
        slot = self._pick(scope, lambda p: getattr(p.shape, "signature", None) is signature)
        if slot and random.random() < 0.8:
            function = slot.text
            if slot.shape.is_nullable and not self.values.slips(Hazard.NULL, 0.5):
                test = f"{test} && {slot}" if test else slot
        arguments = [self.values.value(scope, item, Life.FRAME) for item in signature.parameters]
        if signature.is_recursive:
            arguments.append(depth or self.values.below(scope, _MOST_DEPTH + 1).text)
        call = f"{function or random.choice(signature.functions)}({', '.join(arguments)})"
        self.most_turns = max(self.most_turns, self.turns * (signature.iterations or 1))
        if not test:
            self._take_result(scope, signature.result, call)
            return
        with self.braces(f"if ({test})"):
            self._take_result(scope.inner(), signature.result, call)

    def _take_result(self, scope, shape, call):
        before = scope.inner()
        if is_plain(shape):
            self.declare(scope, call, shape.type)
        else:
            self.define(scope, shape, call)
        self._use_newest(before, scope)


def _moves(place):
    is_number = place.is_writable and isinstance(place.shape, Number)
    return is_number and place.shape.habit in (Habit.INDEX, Habit.CREEPING)


def _links(shape):
    """The fields by which a pointer's target points to another of its kind."""
    if not (isinstance(shape, Pointer) and isinstance(shape.target, Record)):
        return []
    fields = shape.target.fields.items()
    return [name for name, item in fields if getattr(item, "target", None) is shape.target]
