"""Random well-typed programs without loops, dense in what the verifier reasons about."""

import random

from facade import text
from facade.core.types import Int
from facade.operations import OPERATORS, SHIFTS
from facade.operations.arithmetic import COMPARISONS

_DECLARATIONS = """\
module "random"
ram @data 24 = "0180ff7f00101112f0"
constant @table 300 = "ff00807f0102030405"
export @f(array: ref writes, {parameters}) -> u32
    local @buffer 10
    var p, q: ref
    var c: u8
    var sum, part: u32
    p <- @data
    q <- array
    sum <- #0
"""
_SMALL = [0, 1, 1, 2, 3, 4, 7, 8, 9, 15, 16, 23, 24, -1, -2, -8]
_LARGE = [127, 128, 255, 256, 299, 32_767, 32_768, 65_535, 2**31 - 1, 2**31, -200]


def edge_value(type, rng):
    return type.wrap(rng.choice(_SMALL if rng.random() < 0.75 else _LARGE))


def random_program(seed):
    return text.parse(_Writer(random.Random(seed)).program(), f"random{seed}.facade")


class _Writer:
    def __init__(self, rng):
        self.rng = rng
        self.types = [rng.choice(list(Int)), rng.choice([Int.I16, Int.U16, Int.U8])]
        self.variables = {f"v{i}": self.types[i % 2] for i in range(4)}
        self.lines = []
        self.exits = []

    def program(self):
        kinds = [*[self.arithmetic] * 5, *[self.guard] * 2, self.conversion, *[self.reference] * 3]
        for _ in range(self.rng.randrange(4, 16)):
            self.rng.choice(kinds)()
        self.leave()
        for label in self.exits:
            self.lines.append(f"{label}:")
            self.arithmetic()
            self.leave()
        parameters = ", ".join(f"{name}: {type}" for name, type in self.variables.items())
        return _DECLARATIONS.format(parameters=parameters) + "\n".join([*self.lines, "end"])

    def leave(self):
        for name in self.variables:
            self.lines += [f"part <- {name}", "sum <- sum rotate #8", "sum <- sum ^ part"]
        self.lines.append("return sum")

    def variable(self, type=None):
        return self.rng.choice([n for n, t in self.variables.items() if type in (None, t)])

    def operand(self, type):
        if type in self.types and self.rng.random() < 0.5:
            return self.variable(type)
        return f"#{edge_value(type, self.rng)}:{type}"

    def arithmetic(self):
        type, method = self.rng.choice(self.types), self.rng.choice([*OPERATORS, *SHIFTS, *"+-&"])
        other = self.operand(self.rng.choice(self.types) if method in SHIFTS else type)
        self.lines.append(f"{self.variable(type)} <- {self.variable(type)} {method} {other}")

    def conversion(self):
        self.lines.append(f"{self.variable()} <- {self.variable()}")

    def guard(self):
        type, method = self.rng.choice(self.types), self.rng.choice(list(COMPARISONS))
        label = f"exit{len(self.exits)}"
        self.exits.append(label)
        integers = f"{self.variable(type)} {method} {self.operand(type)}"
        self.lines.append(f"c <- {self.rng.choice([integers] * 4 + [f'p {method} q'])}")
        jumps = [f"jumpif c {label}"] * 3 + [f"c <- c == #0\njumpif c {label}"] * 3
        jumps += [f"jumpif {self.variable()} {label}", f"jumplist {self.variable()} {label}"]
        self.lines.append(self.rng.choice(jumps))

    def reference(self):
        a, b = self.rng.choice("pq"), self.rng.choice("pq")
        base = self.rng.choice(["@data", "@table", "@buffer", "array", "p", "q"])
        at, count = f"#{self.rng.choice([0, 0, 0, 1, 2, 6, 20, 200])}", self.operand(Int.U16)
        index = self.operand(self.rng.choice(self.types))
        choices = [
            f"{a} <- {base} + {index}",
            f"{a} <- {base} + {self.variable()}\n{self.variable()} <- {a} load {at}",
            f"{a} <- {b} step {self.operand(Int.I16)}",
            f"{self.variable()} <- {a} load {at}",
            f"{a} store {at} {self.variable()}",
            f"{a} <- {base} slice {at} {count}",
            f"{a} move {base} {count}",
            f"{a} fill #7:u8 {count}",
            f"{self.variable(self.types[0])} below {self.operand(self.types[0])}",
        ]
        if Int.I16 in self.types:
            choices += [f"{self.variable(Int.I16)} <- {a} {use}" for use in ("room", f"- {b}")]
        self.lines.append(self.rng.choice(choices))
