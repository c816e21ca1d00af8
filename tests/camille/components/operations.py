"""One integer operation as a FAÇADE function, with something proved of each operand."""

from dataclasses import dataclass

from hypothesis import strategies as st

from facade.core.types import Int, Range
from facade.operations.arithmetic import COMPARISONS
from tests.differential.guarded import Guarded

# What becomes of the result `r`. Each leaves other bytes dead, or other flags wanted.
USES = {
    "value": "w <- r",
    "low byte": "byte <- r\nw <- byte",
    "top byte": "r <- r >> #{top}:u8\nbyte <- r\nw <- byte",
    "branch": "w <- #1\njumpif r done\nw <- #0",
    "branch if zero": "c <- r == #0\nw <- #1\njumpif c done\nw <- #0",
    "branch on sign": "c <- r < #{middle}\nw <- #1\njumpif c done\nw <- #0",
    "operands kept": "w <- a\nx <- b\nw <- w + x\nx <- r\nw <- w ^ x",
}


@dataclass(frozen=True)
class Operand:
    """A range of one value is a literal. A mask makes bytes known that no range could."""

    type: Int
    range: Range
    mask: tuple[str, int] | None = None

    @classmethod
    def any(cls, type):
        return cls(type, type.range)

    @classmethod
    def literal(cls, type, value):
        return cls(type, Range(value, value))

    def text(self, name):
        return name if self.range.constant is None else f"#{self.range.low}:{self.type}"

    def narrowing(self, name):
        lines = []
        if self.range.constant is None:
            for operator, end, widest in zip("<>", self.range, self.type.range, strict=True):
                lines += [f"c <- {name} {operator} #{end}", "jumpif c outside"] * (end != widest)
        if self.mask:
            lines.append(f"{name} <- {name} {self.mask[0]} #{self.mask[1]}")
        return lines


@dataclass(frozen=True)
class Operation:
    """With the method "copy", it converts `a` to the type of `b`."""

    a: Operand
    method: str
    b: Operand
    use: str = "value"
    on_itself: bool = False

    def function(self, name):
        a, b = self.a, self.b
        result = Int.U8 if self.method in COMPARISONS else a.type
        invoke = f"{a.text('a')} {self.method} {a.text('a') if self.on_itself else b.text('b')}"
        if self.method == "copy":
            result, invoke = b.type, a.text("a")
        middle = 0 if result.signed else 1 << result.bits - 1
        lines = [
            f"export @{name}(a: {a.type}, b: {b.type}) -> u32",
            f"var r: {result}\nvar c, byte: u8\nvar w, x: u32",
            *a.narrowing("a"),
            *b.narrowing("b"),
            f"{invoke}\nr <- a" if self.method == "below" else f"r <- {invoke}",
            USES[self.use].format(top=result.bits - 8, middle=middle),
            "done:\nreturn w\noutside:\nreturn #0xBAD\nend",
        ]
        return "\n".join(lines)


def load(operations):
    """The functions are named f0, f1 and so on."""
    return Guarded.from_text("\n".join(o.function(f"f{n}") for n, o in enumerate(operations)))


def check_all(cases):
    """Each case is an operation, and the pairs of arguments to try it on."""
    loaded = load([operation for operation, _ in cases])
    for number, (operation, pairs) in enumerate(cases):
        for pair in dict.fromkeys(pairs):
            try:
                loaded.check(f"f{number}", *pair)
            except AssertionError as error:
                error.add_note(operation.function(f"f{number}"))
                raise


def edges(range):
    """The ends, and the values around each carry from one byte or sign to the next."""
    counts = (0, 3, 4, 5, 7, 8, 15, 16, 24, 31, 32, 63)
    powers = [sign << bits for sign in (1, -1) for bits in counts]
    near = {value + step for value in (*powers, *range) for step in (-1, 0, 1)}
    return sorted(value for value in near if range.low <= value <= range.high)


def values(range):
    return st.sampled_from(range) | st.sampled_from(edges(range)) | st.integers(*range)


@st.composite
def operands(draw, type):
    low = draw(values(type.range))
    match draw(st.sampled_from(("range", "any", "literal", "short range", "small", "masked"))):
        case "any":
            return Operand.any(type)
        case "literal":
            return Operand.literal(type, low)
        case "short range":
            return Operand(type, Range(low, min(low + draw(st.integers(1, 300)), type.range.high)))
        case "small":
            low, high = (draw(st.sampled_from(ends)) for ends in ((0, -128, -3), (7, 31, 127, 255)))
            return Operand(type, Range(low, high).meet(type.range))
        case "masked":
            parts = st.sampled_from((0xFF, 0, 0x80, 0x0F, 1))
            mask = bytes(draw(parts) for _ in range(type.size))
            value = int.from_bytes(mask, signed=type.signed)
            return Operand(type, type.range, (draw(st.sampled_from("&|")), value))
    return Operand(type, Range(*sorted((low, draw(values(type.range))))))
