"""Random shapes, and values that keep their invariants."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto

from facade.core.types import Int, Range
from tests.differential.expressions import (
    Array,
    Expression,
    Expressions,
    Scope,
    any_of,
    division,
    number,
)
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
    life_of,
    may_be_zero,
    parts,
    size_of,
)

_MOST_INDIRECTIONS = 2


class Hazard(Enum):
    """A rule that a program breaks here and there, so that it may trap."""

    BOUNDS = auto()
    NULL = auto()
    LIFETIME = auto()
    CONSTANT = auto()
    DIVISOR = auto()


@dataclass
class PlaceScope(Scope):
    places: list[Place] = field(default_factory=list)
    # Numbers that no pointer reaches, so a subscript made of them holds for a whole statement.
    subscripts: list[Expression] = field(default_factory=list)


class Values(Expressions):
    def __init__(self, random, hazards):
        super().__init__(random)
        self.types = [Int.U8, *random.sample((Int.U16, Int.U16, Int.I16, Int.I8, Int.U32), 2)]
        self.hazards = hazards
        self.statics = []
        self.definitions = []
        self._targets = defaultdict(list)  # of each pointer that has few
        self._numbers = itertools.count()

    def slips(self, hazard, chance):
        return hazard in self.hazards and self.random.random() < chance

    def element(self, scope, array, depth=0):
        if not self.slips(Hazard.BOUNDS, 0.1):
            return super().element(scope, array, depth)
        limit = array.shape[0] * self.random.choice((2, 2, 4, 64))
        index = f"{self.below(scope, limit)}{self.random.choice(('', '', ' + 1', ' - 1'))}"
        return any_of(array.element.format(index), array.type)

    def _operand(self, scope, depth):
        if self.slips(Hazard.DIVISOR, 0.3):
            return division(self.any(scope, 0), self.random.choice("/%"), self.below(scope, 4))
        return super()._operand(scope, depth)

    def add(self, scope, root, indirections=_MOST_INDIRECTIONS):
        """Puts in the scope what can be reached from a place without a test."""
        for place in parts(root, lambda length: self._subscript(scope, length)):
            scope.places.append(place)
            match shape := place.shape:
                case Number(type) if is_plain(shape) and place.is_writable:
                    scope.variables.append(any_of(place.text, type))
                case Number(type):
                    scope.counters.append(Expression(place.text, type, shape.range))
                case Row(item, length) if is_plain(item):
                    self._add_array(scope, place, item.type, length, place.is_writable)
                case Pointer() if not shape.is_nullable or self.slips(Hazard.NULL, 0.5):
                    if is_plain(shape.target):
                        type = shape.target.type
                        self._add_array(scope, place, type, shape.room, not shape.is_const)
                    elif indirections:
                        self.add(scope, self.followed(scope, place), indirections - 1)

    def _add_array(self, scope, place, type, length, is_writable):
        start = None if place.life is Life.BLOCK and isinstance(place.shape, Row) else place.text
        scope.arrays.append(Array(place.text + "[{}]", type, (length,), start, is_writable))

    def _subscript(self, scope, length):
        if length == 1 or not scope.subscripts or self.random.random() < 0.4:
            return self.random.randrange(length)
        length += self.slips(Hazard.BOUNDS, 0.2)
        return f"(uint8_t){self.random.choice(scope.subscripts)} % {length}"

    def followed(self, scope, place):
        shape = place.shape
        text = f"{place}[{self._subscript(scope, shape.room)}]" if shape.room > 1 else f"(*{place})"
        return Place(text, shape.target, shape.life, not shape.is_const)

    def define_static(self, shape, is_const=False):
        value, name = self.initial(shape), f"g{next(self._numbers)}"
        is_data = isinstance(shape, Row) and is_plain(shape.item)
        is_persistent = is_data and not is_const and self.random.random() < 0.05
        is_bare = may_be_zero(shape) and not is_const and self.random.random() < 0.15
        head = f"static {'CAMILLE_PERSISTENT ' * is_persistent}{declaration(shape, name, is_const)}"
        self.definitions.append(f"{head};" if is_bare else f"{head} = {value};")
        self.statics.append(Place(name, shape, Life.STATIC, not is_const))
        return self.statics[-1]

    def initial(self, shape):
        """A constant initialiser."""
        random = self.random
        match shape:
            case Number(type, first_values=None):
                return self.constant(type).text
            case Number(type, first_values=values):
                return number(random.randint(*values), type).text
            case Row(item, length):
                return _braced(self.initial(item) for _ in range(length))
            case Record(fields=fields):
                return _braced(map(self.initial, fields.values()))
            case Span(start=start):
                return self._span(shape, self._static_address(start), random.randint(0, start.room))
            case Pointer(is_nullable=True) | Callback(is_nullable=True) if random.random() < 0.35:
                return "0"
            case Callback(signature):
                return random.choice(signature.functions)
        return self._static_address(shape)

    def _span(self, shape, start, count):
        return _braced((start, str(count) if shape.count_type else f"{start} + {count}"))

    def _static_address(self, pointer):
        random, known = self.random, self._targets[pointer]
        if len(known) == pointer.most_targets:
            return random.choice(known)
        places = [part for root in self.statics for part in parts(root, random.randrange)]
        fitting = [place for place in places if self._holds(place, pointer)]
        if not fitting and pointer.is_nullable and isinstance(pointer.target, Record):
            return "0"  # the record may be the one that is being defined
        if not fitting or (size_of(pointer.target) < 3 and random.random() < 0.25):
            length = pointer.room + random.choice((0, 0, 1, 4)) * is_plain(pointer.target)
            shape = Row(pointer.target, length) if length > 1 else pointer.target
            is_const = (
                random.random() < 0.5 if pointer.is_const else self.slips(Hazard.CONSTANT, 0.6)
            )
            fitting = [self.define_static(shape, is_const)]
        known.append(self._address(None, random.choice(fitting), pointer))
        return known[-1]

    def _holds(self, place, pointer):
        """Whether the place is a target for the pointer."""
        if not (place.is_writable or pointer.is_const or self.slips(Hazard.CONSTANT, 0.7)):
            return False
        if isinstance(place.shape, Row):
            return place.shape.item == pointer.target and place.shape.length >= pointer.room
        is_enough = pointer.room == 1 or self.slips(Hazard.BOUNDS, 0.2)
        return place.shape == pointer.target and is_enough

    def _address(self, scope, place, pointer):
        is_unqualified = not (place.is_writable or pointer.is_const)
        cast = f"({declaration(pointer, '')})" * is_unqualified
        if not isinstance(place.shape, Row):
            return f"{cast}&{place}"
        return self._advanced(scope, cast + place.text, place.shape.length - pointer.room)

    def _advanced(self, scope, start, spare):
        spare += self.slips(Hazard.BOUNDS, 0.2)
        if spare == 0 or self.random.random() < 0.4:
            return start
        offset = self.below(scope, spare + 1) if scope else self.random.randint(0, spare)
        return f"({start} + {offset})"

    def value(self, scope, shape, life):
        """An expression that points to nothing which ends before `life` does."""
        random = self.random
        life = Life.FRAME if self.slips(Hazard.LIFETIME, 0.8) else min(life, life_of(shape))
        match shape:
            case Number() if is_plain(shape):
                return self.any(scope, random.choice((0, 0, 1))).text
            case Number(habit=Habit.INDEX):
                return self.below(scope, shape.range.high + 1).text
            case Pointer() | Callback() if random.random() < 0.15:
                arms = [self.value(scope, shape, life) for _ in range(2)]
                choice = f"({self.condition(scope, 0)} ? {arms[0]} : {arms[1]})"
                return "0" if arms == ["0", "0"] else choice
            case Pointer() if sources := self._pointers(scope, shape, life):
                return random.choice(sources)
        copies = [p.text for p in scope.places if p.shape == shape and life_of(shape) <= life]
        if copies and random.random() < 0.7:
            return random.choice(copies)
        if isinstance(shape, Record | Span):
            return f"({declaration(shape, '')}){self.initialiser(scope, shape, life)}"
        return self.initial(shape)

    def _pointers(self, scope, pointer, life):
        """Other pointers and addresses that may be stored in one, or none of them."""
        random, found = self.random, []
        if pointer.most_targets or random.random() < 0.1:
            return found
        for place in scope.places:
            other = place.shape
            if place.life <= life and self._holds(place, pointer):
                found += [self._address(scope, place, pointer)] * (1 + 3 * place.is_local)
            elif isinstance(other, Pointer) and other.life <= life and _fits(other, pointer):
                spare = 0 if other.is_nullable else other.room - pointer.room
                found.append(self._advanced(scope, place.text, spare))
        return found

    def initialiser(self, scope, shape, life):
        """As a value, but an aggregate is a list in braces."""
        match shape:
            case Row(item, length):
                count = self.random.randint(1, min(length, 2)) if may_be_zero(item) else length
                return _braced(self.initialiser(scope, item, life) for _ in range(count))
            case Record(fields=fields):
                return _braced(self.initialiser(scope, item, life) for item in fields.values())
            case Span(start=start):
                count = self.below(scope, start.room + 1 + self.slips(Hazard.BOUNDS, 0.3))
                return self._span(shape, self.value(scope, start, life), count)
            case Number() if self.random.random() < 0.5:
                return self.initial(shape)
        return self.value(scope, shape, life)

    def number_shape(self):
        random, type = self.random, self.type()
        match random.randrange(8):
            case 0 | 1:
                high = random.choice((1, 2, 3, 4, 7, 100, 255, 256))
                return Number(type, Habit.INDEX, Range(0, min(high, type.range.high - 1)))
            case 2:
                low = random.choice((0, 0, 120, 250, 65530))
                type = random.choice((Int.U8, Int.U16, Int.U16, Int.U32))
                return Number(type, Habit.CREEPING, Range(type.wrap(low), type.wrap(low + 3)))
            case 3:
                low = random.choice((0, 1, 2, 5, 100))
                return Number(type, Habit.FIXED, Range(low, low + random.choice((0, 0, 1, 3))))
        return Number(type)

    def pointer_shape(self, target, life=None, is_nullable=None):
        random = self.random
        room = random.choice((1, 2, 4, 4, 6) if is_plain(target) else (1, 1, 1, 1, 2))
        if is_nullable is None:
            is_nullable = random.random() < 0.2 or self.slips(Hazard.NULL, 0.3)
        life = random.choice((Life.STATIC, Life.COMMAND, Life.FRAME)) if life is None else life
        most_targets = random.choice((1, 2, None, None, None, None, None))
        return Pointer(target, room, random.random() < 0.25, is_nullable, life, most_targets)


def _fits(source, target):
    return (
        source.target == target.target
        and source.room >= target.room
        and source.is_const <= target.is_const
        and source.is_nullable <= target.is_nullable
    )


def _braced(items):
    return f"{{{', '.join(items)}}}"
