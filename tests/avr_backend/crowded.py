"""Random FAÇADE that keeps more values and pointers alive than there are registers for."""

import itertools

from facade.core.types import Int
from facade.operations.arithmetic import COMPARISONS

_METHODS = ("+", "-", "*", "&", "|", "^", "+", "-", "*", "<<", ">>", "rotate")
_ARRAY = 80


def crowded_module(random, variables, pointers, statements):
    """It exports `f(seed: u16) -> u32`, which never traps and never calls the kernel."""
    return _Module(random, variables, pointers).text(statements)


class _Module:
    def __init__(self, random, variables, pointers):
        self.random = random
        types = random.choice((list(Int), [Int.U32, Int.I32], [Int.U8, Int.I16, Int.U32]))
        self.types = {f"v{number}": random.choice(types) for number in range(variables)}
        arrays = random.sample(("@static", "@table", "@frame", "@static"), 3)
        self.pointers = {f"p{number}": random.choice(arrays) for number in range(pointers)}
        self.parameters = [random.choice(list(Int)) for _ in range(random.choice((1, 3, 8, 24)))]
        self.labels = (f"L{number}" for number in itertools.count())
        kinds = [self._branch, self._switch, self._call, self._exchange, self._division]
        self.kinds = [self._operation] * 4 + [self._access] * min(pointers, 4)
        self.kinds += random.sample(kinds, random.randint(1, len(kinds)))

    def text(self, statements):
        random = self.random
        lines = [
            f'constant @table {_ARRAY} = "{random.randbytes(_ARRAY).hex()}"',
            f"ram @static {_ARRAY}",
            *self._callee("direct"),
            *self._callee("indirect"),
            "export @f(seed: u16) -> u32",
            *[f"local @frame {_ARRAY}"] * ("@frame" in self.pointers.values()),
            *(f"var {name}: {type}" for name, type in self.types.items()),
            *(f"var {name}: ref" for name in (*self.pointers, "q")),
            *(f"var {type}_a, {type}_b: {type}" for type in Int),
            *(f"var argument{n}: {type}" for n, type in enumerate(self.parameters)),
            f"var callee: code({', '.join(map(str, self.parameters))} -> u32)",
            "var turns, c: u8\nvar digest: u32",
            "digest <- seed",
        ]
        for name in self.types:
            lines += [f"digest <- digest + #{random.getrandbits(32)}", f"{name} <- digest"]
            lines += ["digest <- digest rotate #8"]
        for name, array in self.pointers.items():
            lines += [f"c <- seed\nc <- c & #{random.randint(1, 3)}\n{name} <- {array} + c"]
        lines += ["turns <- #3", "loop:"]
        for _ in range(statements):
            lines += random.choice(self.kinds)()
        for name in self.pointers:
            lines += [f"{name} <- {name} + #{random.choice((0, 1, 1, 2))}"]
        lines += ["turns <- turns - #1", "jumpif turns loop"]
        for name in self.types:
            lines += [f"u32_a <- {name}", f"digest <- digest {random.choice('+^')} u32_a"]
        for name in self.pointers:
            lines += [f"u32_a <- {name} load #0", "digest <- digest + u32_a"]
        return "\n".join([*lines, "return digest", "end"])

    def _callee(self, name):
        parameters = ", ".join(f"x{n}: {type}" for n, type in enumerate(self.parameters))
        lines = [f"private @{name}({parameters}) -> u32", "var sum, x: u32", "sum <- #0"]
        for number in range(len(self.parameters)):
            if self.random.random() < 0.8:
                lines += [f"x <- x{number}", "sum <- x - sum"]
        return [*lines, "return sum", "end"]

    def _variable(self):
        return self.random.choice(list(self.types.items()))

    def _operand(self, type):
        """The lines that make it, and its text."""
        if self.random.random() < 0.3:
            value = self.random.choice((1, -1, 7, 200, self.random.getrandbits(32)))
            return [], f"#{type.wrap(value)}"
        return [f"{type}_b <- {self._variable()[0]}"], f"{type}_b"

    def _operation(self):
        (name, type), method = self._variable(), self.random.choice(_METHODS)
        lines, operand = self._operand(type)
        if method in ("<<", ">>", "rotate"):
            lines += [f"{type}_b <- {type}_b & #{type.bits - 1}"] if lines else []
            operand = operand if lines else f"#{self.random.randrange(type.bits)}"
        target, target_type = self._variable()
        lines += [f"{type}_a <- {name} {method} {operand}", f"{target_type}_b <- {type}_a"]
        return [*lines, f"{target} <- {target} {self.random.choice('+^-')} {target_type}_b"]

    def _division(self):
        (name, type), (other, _) = self._variable(), self._variable()
        return [
            f"{type}_b <- {other}\n{type}_b <- {type}_b | #1",
            f"{type}_a <- {name} {self.random.choice('/%')} {type}_b\n{name} <- {name} ^ {type}_a",
        ]

    def _access(self):
        (name, type), random = self._variable(), self.random
        pointer, array = random.choice(list(self.pointers.items()))
        lines, displacement = [], random.choice((0, 0, 1, 4, 60, 62, 64))
        if random.random() < 0.3:
            lines += [f"c <- {self._variable()[0]}\nc <- c & #31\nq <- {pointer} + c"]
            pointer, displacement = "q", displacement % 8
        if array != "@table" and random.random() < 0.5:
            value = name if random.random() < 0.7 else f"#{random.choice((0, 99))}:{type}"
            return [*lines, f"{pointer} store #{displacement} {value}"]
        return [*lines, f"{type}_a <- {pointer} load #{displacement}\n{name} <- {name} + {type}_a"]

    def _branch(self):
        (name, type), label = self._variable(), next(self.labels)
        lines, operand = self._operand(type)
        if self.random.random() < 0.3:
            lines, operand = [f"{type}_a <- {name} & #{1 << self.random.randrange(7)}"], "#0"
            name = f"{type}_a"
        lines += [f"c <- {name} {self.random.choice(list(COMPARISONS))} {operand}"]
        if self.random.random() < 0.3:
            target, target_type = self._variable()
            return [*lines, f"{target_type}_a <- c\n{target} <- {target} + {target_type}_a"]
        arm = self.random.choice((self._operation, self._exchange))()
        return [*lines, f"jumpif c {label}", *arm, f"{label}:"]

    def _switch(self):
        labels = [next(self.labels) for _ in range(2)]
        lines = [f"c <- {self._variable()[0]}\nc <- c & #3\njumplist c {' '.join(labels)}"]
        for label in labels:
            lines += [*self._operation(), f"{label}:"]
        return lines

    def _exchange(self):
        names = [self._variable()[0] for _ in range(self.random.randint(2, 5))]
        steps = zip(["u32_a", *names], [*names, "u32_a"], strict=True)
        return [f"{target} <- {value}" for target, value in steps]

    def _call(self):
        arguments = [f"argument{number}" for number in range(len(self.parameters))]
        lines = [f"{argument} <- {self._variable()[0]}" for argument in arguments]
        receiver = self.random.choice(("@direct", "@direct", "callee"))
        lines += ["callee <- @indirect"] * (receiver == "callee")
        return [*lines, f"u32_a <- {receiver} call {' '.join(arguments)}\ndigest <- digest + u32_a"]
