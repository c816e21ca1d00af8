"""Random C statements, one to a line. Every loop ends, and every access is within its array."""

import contextlib
import itertools
from dataclasses import dataclass

from facade.core.types import Int, Range
from tests.differential.expressions import (
    Array,
    Expression,
    any_of,
    arithmetic,
    c_name,
    cast,
    number,
)

_MOST_TURNS = 40  # of all the loops around a statement, multiplied


@dataclass(frozen=True)
class Procedure:
    """A parameter is an integer type, the range of a count, or the array that it must reach."""

    name: str
    result: Int
    parameters: tuple[Int | Range | Array, ...]
    turns: int


class Statements:
    def __init__(self, random, expressions):
        self.random = random
        self.expressions = expressions
        self.lines = []
        self.procedures = []
        self.records = None  # the array of `struct record`, by its members
        self.has_list = False
        self.turns = self.most_turns = 1
        self._exits = []
        self._depth = 0
        self._numbers = itertools.count()
        kinds = [self._if, self._if, self._switch, self._goto, self._pointer, self._walk]
        kinds += [self._library, self._record, self._list, self._local_array, self._exchange]
        kinds += [self._wrapping_loop, self._do_loop, self._data_loop, self._declaration]
        self._kinds = random.sample(kinds, random.randint(2, 7))
        self._kinds += [self._for, self._for, self._call, self._exit]

    def name(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def line(self, text):
        self.lines.append("    " * self._depth + text)

    @contextlib.contextmanager
    def braces(self, head, tail=""):
        self.line(f"{head} {{".lstrip())
        self._depth += 1
        yield
        self._depth -= 1
        self.line(f"}}{tail}")

    def block(self, scope, size):
        """About `size` statements, counting those inside others."""
        while size > 0:
            share = self.random.randint(1, min(size, 5))
            size -= share
            # A kind gives False, having written nothing, where it does not fit.
            kinds = self.random.sample(self._kinds, 3) if share > 1 else []
            if all(kind(scope, share - 1) is False for kind in kinds):
                self.assignment(scope)

    def declare(self, scope, value, type=None):
        variable = any_of(self.name("v"), type or self.expressions.type())
        self.line(f"{c_name(variable.type)} {variable} = {value};")
        scope.variables.append(variable)

    def assignment(self, scope):
        """Most of them keep something of the old value, so that little is dead."""
        random, target = self.random, self._target(scope)
        value = self.expressions.any(scope, random.choice((1, 1, 2, 2, 3)))
        operator = random.choice(("", "", "^", "^", "+", "+", "-", "*", "|", "++"))
        if operator == "++" and target.type not in (Int.I16, Int.I32, Int.I64):
            self.line(f"{target}{random.choice(('++', '--'))};")
        elif operator in ("", "^", "|", "++"):
            self.line(f"{target} {operator.strip('+')}= {value};")
        elif (exact := arithmetic(target, operator, value)).text.startswith(f"({target} "):
            self.line(f"{target} {operator}= {value};")
        else:
            self.line(f"{target} = {exact};")

    def _target(self, scope):
        arrays = [array for array in scope.arrays if array.writable]
        if arrays and self.random.random() < 0.45:
            return self.expressions.element(scope, self.random.choice(arrays))
        return self.random.choice(scope.variables)

    def _declaration(self, scope, size):
        self.declare(scope, self.expressions.any(scope))
        self.block(scope, size)

    def _exchange(self, scope, size):
        """Rotates values, which at the end of a loop makes a cycle of moves."""
        places = [self._target(scope) for _ in range(size + 1)]
        self.declare(scope, places[0], places[0].type)
        for target, value in zip(places, [*places[1:], scope.variables[-1]], strict=True):
            self.line(f"{target} = {value};")

    def _local_array(self, scope, size):
        type, length = self.expressions.type(), self.random.choice((2, 3, 4, 4, 8, 17))
        name, count = self.name("a"), self.random.randint(1, min(length, 3))
        values = ", ".join(str(self.expressions.any(scope, 0)) for _ in range(count))
        self.line(f"{c_name(type)} {name}[{length}] = {{{values}}};")
        scope.arrays += [Array(name + "[{}]", type, (length,), name, is_object=True)] * 2
        self.block(scope, size)

    def _if(self, scope, size):
        first = self.random.randint(1, size)
        with self.braces(f"if ({self.expressions.condition(scope)})"):
            self.block(scope.inner(), first)
        if size > first:
            with self.braces("else"):
                self.block(scope.inner(), size - first)

    def _switch(self, scope, size):
        random = self.random
        first, stride = random.choice((0, 0, 0, 1, -3, 250)), random.choice((1, 1, 1, 2, 33))
        first, type = (first + (1 << 32), Int.I64) if random.random() < 0.1 else (first, Int.I16)
        index = arithmetic(self.expressions.below(scope, 8), "*", number(stride))
        cases = [f"case {first + stride * n}" for n in range(8)] + ["default"]
        cases = random.sample(cases, random.randint(size, 8))
        with self.braces(f"switch ({arithmetic(index, '+', number(first, type))})"):
            for position in range(size):
                for case in cases[position::size]:
                    self.line(f"{case}:;")
                self.assignment(scope)
                if random.random() < 0.7:
                    self.line("break;")

    def _goto(self, scope, size):
        """Forwards out of anything, backwards as a loop, or into the middle of that loop."""
        label, turns = self.name("label"), self.random.randint(2, 4)
        if self.random.random() < 0.5 or self.turns * turns > _MOST_TURNS:
            self._exits.append(f"goto {label};")
            with self.braces(""):
                self._exit(scope, 0)
                self.block(scope.inner(), size)
            self._exits.pop()
            self.line(f"{label}:;")
            return
        counter = self.name("n")
        self.line(f"uint8_t {counter} = 0;")
        self.line(f"if ({self.expressions.condition(scope, 0)}) goto {label}_middle;")
        self.line(f"{label}:;")
        self.assignment(scope)
        self.line(f"{label}_middle:;")
        self._body(scope, size, "", "", turns, Expression(counter, Int.U8, Range(0, turns)), ())
        self.line(f"if (++{counter} < {turns}) goto {label};")

    def _exit(self, scope, size):
        if not self._exits:
            return False
        exit = self.random.choice(self._exits)
        self.line(f"if ({self.expressions.condition(scope, 0)}) {exit}")
        return self.block(scope, size)

    @contextlib.contextmanager
    def leaving_by(self, *exits):
        self._exits += exits
        yield
        del self._exits[len(self._exits) - len(exits) :]

    def _body(self, scope, size, head, tail, turns, counter, exits=("break;", "continue;")):
        inner, outer_turns = scope.inner(), self.turns
        inner.counters += [counter] if counter else []
        self.turns *= max(turns, 1)
        self.most_turns = max(self.most_turns, self.turns)
        with self.braces(head, tail), self.leaving_by(*exits):
            self.block(inner, size)
        self.turns = outer_turns

    def _trip_count(self, scope):
        lengths = [length for array in scope.arrays for length in array.shape]
        return min(self.random.choice((*lengths, 1, 2, 3, 4, 8)), _MOST_TURNS // self.turns or 1)

    def _for(self, scope, size):
        random, turns = self.random, self._trip_count(scope)
        type, i = random.choice((Int.U8, *self.expressions.types)), self.name("i")
        bound = number(turns) if random.random() < 0.6 else self._fixed(scope, turns + 1)
        first = random.choice((0, 0, 0, 1, self._fixed(scope, turns) if size > 2 else 0))
        stride = random.choice((2, 3, 4))
        shapes = [
            f"{first}; {i} < {bound}; {i}++",
            f"{first}; {i} < {bound}; {i}++",
            f"{first}; {i} + 1 <= {bound}; {i} += {stride}",
            f"{first}; {bound} > {i}; {i} += {stride}",
            f"0; {i} != {bound}; ++{i}",
            f"{bound}; {i}-- > 0;",
        ]
        if type.signed:
            shapes += [f"{cast(bound, type)} - 1; {i} >= 0; {i} -= {step}" for step in (1, 2)]
        shape, values = random.choice(shapes), Range(0, max(bound.range.high - 1, 0))
        if random.random() < 0.2:
            shapes = [f"{bound}; {i} > 0; {i}--", f"1; {i} <= {bound}; {i}++"]
            shapes += [f"1; {i} <= {bound}; {i} *= 2", f"{bound}; {i}; {i} >>= 1"]
            shape, values = random.choice(shapes), Range(1, max(bound.range.high, 1))
        head = f"for ({c_name(type)} {i} = {shape})"
        self._body(scope, size, head, "", turns, Expression(i, type, values))

    def _fixed(self, scope, limit):
        """A variable that holds a value below the limit, and is never assigned."""
        value = self.expressions.below(scope, limit)
        type = self.random.choice((Int.U8, Int.U16, Int.I16))
        fixed = Expression(self.name("n"), type, value.range)
        self.line(f"{c_name(type)} {fixed} = {value};")
        scope.counters.append(fixed)
        return fixed

    def _wrapping_loop(self, scope, size):
        """The counter crosses an edge of its own type, or of a narrower one."""
        random, turns, i = self.random, self._trip_count(scope), self.name("i")
        type = random.choice((Int.U8, Int.U8, Int.I8, Int.U16, Int.U32, Int.U64))
        if self.turns == 1 and size == 1 and random.random() < 0.3:
            type, turns = random.choice((Int.U8, Int.U16)), random.choice((255, 256, 257))
        step = random.choice((1, 1, -1, -1, 3, -7, 37))
        edge = random.choice((0, 0, 128, 256, 0x8000, 0x10000, 1 << 32))
        values = [type.wrap(edge + step * (n - turns // 2)) for n in range(turns + 1)]
        first, last = number(values[0], type), number(values[-1], type)
        counter = Expression(i, type, Range(min(values), max(values)))
        self.line(f"{c_name(type)} {i} = {first};")
        self._body(scope, size, "do", f" while (({i} += {step}) != {last});", turns, counter)
        scope.counters.append(counter)

    def _do_loop(self, scope, size):
        turns, n = self._trip_count(scope), self.name("n")
        type, count = self.expressions.type(), self.expressions.below(scope, turns)
        self.line(f"{c_name(type)} {n} = {count} + 1;")
        if self.random.random() < 0.5:
            self._body(scope, size, "do", f" while (--{n});", turns, None)
        else:
            counter = Expression(n, type, Range(0, count.range.high))
            self._body(scope, size, f"while ({n}--)", "", turns, counter)
        scope.counters.append(any_of(n, type))

    def _data_loop(self, scope, size):
        """Runs until the bits of a value are used up."""
        type, bits = self.random.choice((Int.U8, Int.U16)), self.name("b")
        if self.turns * type.bits > _MOST_TURNS:
            return False
        step = self.random.choice((">>= 1", ">>= 3", "<<= 1", "/= 10", f"&= {bits} - 1"))
        start = cast(self.expressions.any(scope, 1), type)
        head = f"for ({c_name(type)} {bits} = {start}; {bits}; {bits} {step})"
        return self._body(scope, size, head, "", type.bits, any_of(bits, type))

    def reaching(self, scope, type=None, length=1, writable=False):
        return [
            array
            for array in scope.arrays
            if array.start
            and array.shape[0] >= length
            and type in (None, array.type)
            and array.writable >= writable
        ]

    def _pointer_into(self, scope, array, length):
        offset = self.expressions.below(scope, array.shape[0] - length + 1)
        return array.start if offset.range.high == 0 else f"({array.start} + {offset})"

    def _pointer(self, scope, size):
        """An alias of part of an array, or of one of two, perhaps kept in a struct."""
        if not (arrays := self.reaching(scope)):
            return False
        random, array = self.random, self.random.choice(arrays)
        length = random.randint(1, array.shape[0])
        target, writable = self._pointer_into(scope, array, length), array.writable
        if random.random() < 0.4:
            other = random.choice(self.reaching(scope, array.type, length))
            test, writable = self.expressions.condition(scope, 0), writable and other.writable
            target = f"{test} ? {target} : {self._pointer_into(scope, other, length)}"
        name, type = self.name("p"), "const " * (not writable) + c_name(array.type)
        if random.random() < 0.25:
            self.line(f"struct {{ uint8_t tag; {type} *data; }} {name} = {{1, {target}}};")
            name += ".data"
        else:
            self.line(f"{type} *{name} = {target};")
        scope.arrays += [Array(name + "[{}]", array.type, (length,), name, writable)] * 2
        return self.block(scope, size)

    def _walk(self, scope, size):
        if not (arrays := self.reaching(scope)):
            return False
        random, array, p = self.random, self.random.choice(arrays), self.name("p")
        turns = min(self._trip_count(scope), array.shape[0])
        type, start = "const " * (not array.writable) + c_name(array.type), array.start
        end = f"{start} + {number(turns) if random.random() < 0.5 else self._fixed(scope, turns)}"
        if random.random() < 0.3 and (targets := self.reaching(scope, None, turns, True)):
            target, q = random.choice(targets), self.name("p")
            self.line(f"{c_name(target.type)} *{q} = {self._pointer_into(scope, target, turns)};")
            with self.braces(f"for ({type} *{p} = {start}; {p} != {end};)"):
                self.line(f"*{q}++ {random.choice(('', '^'))}= *{p}++ ^ {scope.variables[-1]};")
            return None
        shapes = [
            (f"{start}; {p} < {end}; {p}++", f"{p}[{{}}]"),
            (f"{start}; {p} != {end}; {p}++", f"{p}[{{}}]"),
            (f"{end}; {p} > {start}; {p}--", f"({p} - 1)[{{}}]"),
        ]
        (shape, element), inner = random.choice(shapes), scope.inner()
        inner.arrays += [Array(element, array.type, (1,), None, array.writable)] * 4
        distance = Expression(f"({p} - {start})", Int.I16, Range(0, turns))
        return self._body(inner, size, f"for ({type} *{p} = {shape})", "", turns, distance)

    def _library(self, scope, size):
        if not (targets := self.reaching(scope, writable=True)):
            return False
        random = self.random
        target, source = random.choice(targets), random.choice(self.reaching(scope))
        most = random.randint(1, min(a.shape[0] * a.type.size for a in (target, source)))
        count = number(most) if random.random() < 0.6 else self.expressions.below(scope, most + 1)
        to, origin = (
            self._pointer_into(scope, a, -(-most // a.type.size)) for a in (target, source)
        )
        match random.randrange(4):
            case 0:
                self.line(f"memset({to}, {self.expressions.any(scope, 0)}, {count});")
            case 1:
                self.declare(scope, f"memcmp({to}, {origin}, {count}) < 0")
            case _:
                are_apart = source.is_object and target.is_object and source.start != target.start
                self.line(f"{'memcpy' if are_apart else 'memmove'}({to}, {origin}, {count});")
        return self.block(scope, size - 1)

    def _record(self, scope, size):
        """A copy of a record, stored back later, or a pointer to one."""
        if not self.records:
            return False
        name, (length,) = self.name("r"), self.records["x"].shape
        place, is_copy = f"records[{self.expressions.below(scope, length)}]", size % 2
        declarator = f"{name} = {place}" if is_copy else f"*{name} = &{place}"
        self.line(f"struct record {declarator};")
        prefix, items = name + ("." if is_copy else "->"), self.records["items"]
        scope.variables += [any_of(prefix + m, self.records[m].type) for m in ("x", "y")]
        scope.arrays.append(
            Array(prefix + "items[{}]", items.type, items.shape[1:], prefix + "items")
        )
        self.block(scope, size)
        if is_copy:
            value = self.random.choice((name, f"turned({name})"))
            self.line(f"records[{self.expressions.below(scope, length)}] = {value};")
        return None

    def _list(self, scope, size):
        if not self.has_list or self.turns * 3 > _MOST_TURNS:
            return False
        node, inner = self.name("p"), scope.inner()
        inner.variables += [any_of(f"{node}->value", Int.U16)] * 3
        first = f"&nodes[{self.expressions.below(scope, 3)}]"
        head = f"for (struct node *{node} = {first}; {node}; {node} = {node}->next)"
        return self._body(inner, size, head, "", 3, None)

    def _call(self, scope, size):
        fitting = [p for p in self.procedures if p.turns * self.turns <= 2 * _MOST_TURNS]
        if not fitting:
            return False
        self.call(scope, self.random.choice(fitting))
        return self.block(scope, size - 1)

    def call(self, scope, procedure):
        arguments = ", ".join(str(self._argument(scope, item)) for item in procedure.parameters)
        self.declare(scope, f"{procedure.name}({arguments})", procedure.result)
        self.line(f"{self.random.choice(scope.variables[:-1])} ^= {scope.variables[-1]};")
        self.most_turns = max(self.most_turns, self.turns * procedure.turns)

    def _argument(self, scope, parameter):
        match parameter:
            case Range():
                return self.expressions.below(scope, parameter.high + 1)
            case Array(type=type, shape=(length,), writable=writable):
                array = self.random.choice(self.reaching(scope, type, length, writable))
                return self._pointer_into(scope, array, length)
        is_constant = self.random.random() < 0.3
        return (
            self.expressions.constant(parameter) if is_constant else self.expressions.any(scope, 0)
        )
