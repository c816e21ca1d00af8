"""How the time to verify and bind grows with a module. Exits with 1 if it is past linear.

Each shape is FAÇADE text. The prover gives it its proof, outside the timing.
"""

import sys
from collections.abc import Callable, Iterator

from benchmarks.clock import cpu_seconds
from camille import Card, Module
from camille.generator.extension import bind_module
from facade import text
from facade.tools.prover import prove

GROWTH = 10
TARGET_RATIO = 12
RUNS = 5
_LIVE = 40  # of 16 bits each, so most of them are spilled


def function(name: str, role: str, variables: list[str], body: Iterator[str]) -> str:
    head = [f"{role} @{name}(a: u16, b: u16) -> u16", "var flag: u8", "var place: ref"]
    head += [f"var {variable}: u16" for variable in ("t", *variables)]
    return "\n".join([*head, *body, "return a", "end"])


def long_block(size: int) -> str:
    """One block of arithmetic, loads and stores."""

    def body() -> Iterator[str]:
        for step in range(size):
            yield from (f"a <- a + #{step + 1}", "b <- b ^ a", "t <- b & #126")
            yield from ("place <- @data + t", "t <- place load #0", "a <- a - t")
            yield "place store #0 b"

    return function("main", "export", [], body())


def branches(size: int) -> str:
    """A chain of two-way branches that join again."""

    def body() -> Iterator[str]:
        for step in range(size):
            yield from ("flag <- a < b", f"jumpif flag less{step}")
            yield from ("a <- a - b", f"jump join{step}")
            yield from (f"less{step}:", f"b <- b ^ #{step + 1}", f"join{step}:")

    return function("main", "export", [], body())


def loops(size: int) -> str:
    """Counted loops in a row, each with an early way out to the very end."""

    def body() -> Iterator[str]:
        for step in range(size):
            yield from ("t <- #0", f"again{step}:", "a <- a + b", "flag <- a == t")
            yield from ("jumpif flag out", "t <- t + #1", "flag <- t < #9")
            yield f"jumpif flag again{step}"
        yield "out:"

    return function("main", "export", [], body())


def many_variables(size: int) -> str:
    """Stretches that each make forty variables, carry them over branches, and add them up."""
    stretches = [[f"v{stretch}.{n}" for n in range(_LIVE)] for stretch in range(size)]

    def body() -> Iterator[str]:
        for names in stretches:
            for name in names:
                yield from (f"{name} <- a ^ b", "b <- b + a")
            for name in names[::4]:
                yield from ("flag <- a < b", f"jumpif flag join.{name}")
                yield from (f"a <- a - {name}", f"join.{name}:")
            yield from (f"a <- a + {name}" for name in names)

    return function("main", "export", [name for names in stretches for name in names], body())


def all_live(size: int) -> str:
    """One block whose variables are all live at once, up to most of the card's RAM."""
    names = [f"v{step}" for step in range(size)]

    def body() -> Iterator[str]:
        for name in names:
            yield from (f"{name} <- a ^ b", "b <- b + a")
        yield from (f"a <- a + {name}" for name in names)

    return function("main", "export", names, body())


def many_functions(size: int) -> str:
    """Small functions, all called from one."""
    leaves = (
        function(f"f{step}", "private", [], iter([f"a <- a ^ #{step}", "a <- a + b"]))
        for step in range(size)
    )
    calls = (f"a <- @f{step} call a b" for step in range(size))
    return "\n".join([*leaves, function("main", "export", [], calls)])


# The steps of the smaller module. The larger one must still fit a card.
SHAPES: dict[str, tuple[Callable[[int], str], int]] = {
    "long": (long_block, 50),
    "branchy": (branches, 80),
    "loops": (loops, 60),
    "many variables": (many_variables, 2),
    "all variables live": (all_live, 25),
    "many functions": (many_functions, 80),
}


def make_module(shape: Callable[[int], str], size: int) -> Module:
    return prove(text.parse(f'module "shape"\nram @data 128\n{shape(size)}\n', "shape.facade"))


def bind_seconds(small: Module, large: Module) -> tuple[float, float]:
    """The two take turns and equally long ones, so that a busy spell slows both alike."""

    def bind_small() -> None:
        for _ in range(GROWTH):
            bind_module(small)

    runs = [
        (cpu_seconds(bind_small) / GROWTH, cpu_seconds(lambda: bind_module(large)))
        for _ in range(RUNS)
    ]
    return min(run[0] for run in runs), min(run[1] for run in runs)


def main() -> int:
    print("| shape | smaller, bytes | larger, bytes | smaller, s | larger, s | ratio |")
    print("| :-- | --: | --: | --: | --: | --: |")
    worst = 0.0
    for name, (shape, size) in SHAPES.items():
        modules = make_module(shape, size), make_module(shape, GROWTH * size)
        sizes = " | ".join(str(Card.new().load(module).record.code_bytes) for module in modules)
        small, large = bind_seconds(*modules)
        print(f"| {name} | {sizes} | {small:.3f} | {large:.3f} | {large / small:.1f} |", flush=True)
        worst = max(worst, large / small)
    return int(worst > TARGET_RATIO)


if __name__ == "__main__":
    sys.exit(main())
