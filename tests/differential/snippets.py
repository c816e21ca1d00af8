"""Small random FAÇADE functions that C could not be trusted with: they wrap, and they trap.

They crowd around what the optimiser reasons about: chains of conversions and constants, counters
at the ends of their types, and accesses of mixed widths that overlap.
"""

import itertools
from random import Random

from facade.core.types import Int
from facade.operations import OPERATORS, SHIFTS
from facade.operations.arithmetic import COMPARISONS

SIZE = 24
_NUMBERS = (0, 1, 1, 2, 3, 4, 7, 8, 15, 16, 31, 127, 128, 255, 256, 0x7FFF, 0x8000, 0xFFFF)
_NUMBERS += (-1, -1, -2, -4, -8, -128, -256, 32, 63, 0xFFFFFFFF, 1 << 32, 1 << 63)


def snippet(seed):
    """It exports `f(a: u32, b: u32) -> u32`, and `show(out)`, which gives its statics."""
    return _Snippet(Random(seed)).text()


class _Snippet:
    def __init__(self, random):
        self.random = random
        self.types = random.sample(list(Int), random.randint(1, 3))
        self.declared = {}
        self.lines = []
        self.numbers = itertools.count()
        self.objects = random.sample(("@data", "@data", "@table", "@frame", "@frame"), 2)
        kinds = [self._convert, self._access, self._access, self._block_access, self._if]
        kinds += [self._loop, self._loop, self._rotation, self._compare, self._choice, self._jump]
        kinds += [self._window, self._window]
        self.kinds = [self._operate, self._observe, *random.sample(kinds, random.randint(2, 5))]
        self.depth = 0
        self.compared = None

    def text(self):
        random = self.random
        values = [self._emit(random.choice(self.types), name) for name in "ab"]
        self._block(values, random.randint(3, 7))
        self._observe(values)
        if "@frame" in self.objects:
            self._observe([self._emit(Int.U32, f"@frame load #{random.randrange(4)}")])
        lines = [
            f'module "snippet"\nram @data {SIZE} = "{random.randbytes(SIZE).hex()}"',
            f'constant @table {SIZE} = "{random.randbytes(SIZE).hex()}"',
            f"export @show(out: ref)\nout move @data #{SIZE}\nreturn\nend",
            f"export @f(a: u32, b: u32) -> u32\nlocal @frame {SIZE}\nvar sum: u32",
            *(f"var {name}: {type}" for name, type in self.declared.items()),
            "sum <- #0",
            *self.lines,
            "return sum\nend\n",
        ]
        return "\n".join(lines)

    def _emit(self, type, invoke):
        name = f"v{next(self.numbers)}"
        self.declared[name] = type
        self.lines.append(f"{name} <- {invoke}")
        return name

    def _label(self):
        return f"L{next(self.numbers)}"

    def _block(self, values, count):
        self.depth += 1
        for _ in range(count):
            kinds = [k for k in self.kinds if self.depth < 3 or k not in (self._if, self._loop)]
            if result := self.random.choice(kinds)(values):
                values.append(result)
        self.depth -= 1
        self.compared = None  # its operands may not be set on every way to what follows

    def _pick(self, values, type=None):
        """The latest, more often than not, so that operations form chains."""
        name = values[-1] if self.random.random() < 0.5 else self.random.choice(values)
        return name if type in (None, self.declared[name]) else self._emit(type, name)

    def _number(self, type):
        return f"#{type.wrap(self.random.choice(_NUMBERS))}:{type}"

    def _operand(self, values, type):
        return self._number(type) if self.random.random() < 0.6 else self._pick(values[:-1], type)

    def _observe(self, values):
        value = self._pick(values)
        halves = [value]
        if self.declared[value].size > 4 and self.random.random() < 0.7:
            halves.append(self._emit(self.declared[value], f"{value} >> #32"))
        for half in [self._pick([half], Int.U32) for half in halves]:
            self.lines += ["sum <- sum rotate #3", f"sum <- sum + {half}"]

    def _convert(self, values):
        return self._emit(self.random.choice(list(Int)), self._pick(values))

    def _operate(self, values):
        name, method = self._pick(values), self.random.choice((*OPERATORS, *SHIFTS, *"++&&-"))
        type = self.declared[name]
        operands = [name, self._operand(values, type)][:: self.random.choice((1, 1, 1, -1))]
        return self._emit(type, f"{operands[0]} {method} {operands[1]}")

    def _rotation(self, values):
        """Or something very like one."""
        random, value = self.random, self._pick(values)
        type = random.choice((self.declared[value], *self.types))
        bits = random.choice((self.declared[value].bits, type.bits))
        count = random.randrange(bits + 1)
        counts = [f"#{count}:u8", f"#{bits - count}:u8"]
        if random.random() < 0.3:
            counts[0] = self._emit(Int.U8, f"{self._pick(values, Int.U8)} & #{bits - 1}")
            counts[1] = self._emit(Int.U8, f"#{bits} - {counts[0]}")
        halves = []
        for method, by in zip(("<<", ">>"), counts, strict=True):
            own = random.choice((type, type, *self.types))
            halves.append(
                self._pick([self._emit(own, f"{self._pick([value], own)} {method} {by}")], type)
            )
        joined = self._emit(type, f"{halves[0]} {random.choice('|^+')} {halves[1]}")
        return self._pick([joined], self.declared[value])

    def _compare(self, values):
        """Often of the last comparison's operands, whose flags the back end would like to keep."""
        if not (self.compared and self.random.random() < 0.4):
            name = self._pick(values)
            self.compared = name, self._operand(values, self.declared[name])
        operator = self.random.choice(list(COMPARISONS))
        return self._emit(Int.U8, f"{self.compared[0]} {operator} {self.compared[1]}")

    def _jump(self, values):
        """To the next line, or by a list to one of the next three."""
        labels = self._labels(self.random.choice((1, 1, 3)))
        index = f"list {self._pick(values)}" if len(labels) > 1 else ""
        self.lines.append(f"jump{index} {' '.join(labels)}")
        for number, label in enumerate(labels):
            self.lines += ["sum <- sum + #9"] * (number > 0) + [f"{label}:"]

    def _if(self, values):
        past = self._label()
        self.lines.append(f"jumpif {self._compare(values)} {past}")
        inner = list(values)
        self._block(inner, self.random.randint(1, 2))
        self._observe(inner)
        self.lines.append(f"{past}:")

    def _choice(self, values):
        type, past = self.random.choice(self.types), self._label()
        test, chosen = self._compare(values), self._emit(type, self._operand(values, type))
        self.lines.append(f"jumpif {test} {past}")
        self.lines += [f"{chosen} <- {self._operand(values, type)}", f"{past}:"]
        return chosen

    def _near(self, values, type, base):
        """The base itself, or a variable up to 7 beyond it."""
        if self.random.random() < 0.6:
            return f"#{type.wrap(base)}:{type}"
        small = self._emit(type, f"{self._pick(values, type)} & #{self.random.choice((1, 3, 7))}")
        return self._emit(type, f"{small} + #{type.wrap(base)}")

    def _loop(self, values):
        random, type, top, past = self.random, self.random.choice(self.types), *self._labels(2)
        step, turns = random.choice((1, 1, 1, -1, -1, 2, -2, 3, 4, 64)), random.randint(0, 6)
        edge = random.choice((0, 0, 0, 1, SIZE, *type.range, 128, 256))
        first = edge - random.choice((0, step * turns))
        compared = random.choice((type, type, type, *self.types))
        limit = self._near(values, compared, first + step * turns + random.choice((0, 0, 1, -1)))
        counter = self._emit(type, self._near(values, type, first))
        operator = random.choice(("!=", *(("<", "<=") if step > 0 else (">", ">=")) * 2))

        ahead = random.choice((0, 0, 0, 0, 1, -1, 2 * step))

        def test():
            tested = self._emit(type, f"{counter} + #{type.wrap(ahead)}") if ahead else counter
            return self._emit(Int.U8, f"{self._pick([tested], compared)} {operator} {limit}")

        self.lines += [f"jumpif {test()} {top}", f"jump {past}"] if random.random() < 0.6 else []
        self.lines.append(f"{top}:")
        inner = [*values, counter]
        self._block(inner, random.randint(1, 3))
        self._observe(inner)
        if random.random() < 0.15:
            self.lines.append(f"jumpif {self._compare(inner)} {past}")
        if random.random() < 0.3:
            carried = random.choice(values[:2])
            self.lines.append(f"{carried} <- {carried} + {self._number(self.declared[carried])}")
        early = test() if random.random() < 0.2 else None
        self.lines.append(f"{counter} <- {counter} + #{type.wrap(step)}")
        self.lines += [f"jumpif {early or test()} {top}", f"{past}:"]
        self.compared = None
        return counter if random.random() < 0.5 else None

    def _window(self, values):
        """A loop whose accesses slide over memory, so that each turn meets what the last left."""
        random, top, type = self.random, self._label(), self.random.choice(self.types)
        step = random.choice((1, 1, -1)) * random.choice((type.size, type.size, 1))
        first, array = 2 if step > 0 else 12, random.choice(("@data", "@frame"))
        index = self._emit(random.choice((Int.U8, Int.I16, Int.U16)), f"#{first}")
        pointer = self._emit("ref", f"{array} + #{first}")
        turns = self._emit(Int.U8, self._near(values, Int.U8, random.randint(1, 3)))
        self.lines.append(f"{top}:")
        inner = list(values)
        for _ in range(random.randint(2, 4)):
            past, is_optional = self._label(), random.random() < 0.25
            self.lines += [f"jumpif {self._compare(inner)} {past}"] if is_optional else []
            self.compared, own = None, type if random.random() < 0.8 else random.choice(list(Int))
            at = random.choice((pointer, self._emit("ref", f"{array} + {index}")))
            at = array if random.random() < 0.1 else at
            displacement = random.choice((0, type.size, abs(step), 2 * abs(step)))
            if is_optional or random.random() < 0.35:
                self.lines.append(f"{at} store #{displacement} {self._pick(inner, own)}")
            else:
                inner.append(self._emit(own, f"{at} load #{displacement}"))
                self._observe(inner[-1:])
            self.lines += [f"{past}:"] * is_optional
        self.lines += [
            f"{index} <- {index} + #{self.declared[index].wrap(step)}",
            f"{pointer} <- {pointer} + #{step}",
            f"{turns} <- {turns} - #1\njumpif {turns} {top}",
        ]

    def _labels(self, count):
        return [self._label() for _ in range(count)]

    def _reference(self, values, writes):
        random, reference = self.random, self.random.choice(self.objects)
        reference = "@data" if writes and reference == "@table" else reference
        for _ in range(random.choice((0, 1, 1, 2))):
            match random.randrange(5):
                case 0:
                    invoke = f"slice #{random.randrange(5)} #{random.choice((4, 8, 16))}"
                case 1:
                    invoke = f"+ #{random.choice((1, 2, 4, 8, -1))}"
                case 2:
                    invoke = f"+ {self._pick(values)}"
                case _:
                    name = self._pick(values)
                    invoke = f"+ {self._emit(self.declared[name], f'{name} & #7')}"
            reference = self._emit("ref", f"{reference} {invoke}")
        return reference

    def _access(self, values):
        is_store, displacement = self.random.random() < 0.5, self.random.choice((0, 0, 0, 1, 2, 4))
        reference, type = self._reference(values, is_store), self.random.choice(self.types)
        if not is_store:
            return self._emit(type, f"{reference} load #{displacement}")
        self.lines.append(f"{reference} store #{displacement} {self._pick(values, type)}")
        return None

    def _block_access(self, values):
        target, size = self._reference(values, True), self.random.choice((0, 1, 2, 3, 4, 4, 8, 13))
        if self.random.random() < 0.5:
            self.lines.append(f"{target} fill {self._operand(values, Int.U8)} #{size}")
        else:
            self.lines.append(f"{target} move {self._reference(values, False)} #{size}")
