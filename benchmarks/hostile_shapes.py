"""Modules that ask the loader for the most work that their size can buy. Each has its proof."""

import itertools
from collections.abc import Callable, Iterable

from camille import Module
from facade import text
from facade.core import limits

_CLAIMED = [f"v{n}" for n in range(limits.MAX_LIVE_VARIABLES - 2)]
_CLAIM = "{" + ", ".join(["a", "c", *_CLAIMED]) + "}"
_CROWD = [f"v{n}" for n in range(120)]  # as many bytes as the stack has room for


def function(
    names: list[str], body: Iterable[str], after: Iterable[str] = (), name: str = "f"
) -> str:
    """The variables are all live throughout the body."""
    head = [f"export @{name}(a: u32, c: u8) -> u32", *(f"var {item}: u32" for item in names)]
    made = (f"{item} <- @data load #{n % 16 * 4}" for n, item in enumerate(names))
    used = (f"a <- a ^ {item}" for item in names)
    return "\n".join([*head, *made, *body, *used, "return a", *after, "end"])


def products(size: int) -> str:
    return function([], ["a <- a * a"] * size)


def dead_products(size: int) -> str:
    return function([], ["a <- a * a"] * size + ["a <- #0"])


def many_products(size: int) -> str:
    """Each function would fit a card alone."""
    return "\n".join(function([], ["a <- a * a"] * 20, name=f"f{n}") for n in range(size // 20))


def crowd_over_arithmetic(size: int) -> str:
    return function(_CROWD, (f"a <- a + {_CROWD[n % len(_CROWD)]}" for n in range(size)))


def crowd_of_temporaries(size: int) -> str:
    names = (_CROWD[n % len(_CROWD)] for n in range(size))
    return function(_CROWD, (f"{name} <- {name} ^ a" for name in names))


def crowd_over_exits(size: int) -> str:
    exits = (f"c <- @data load #0\njumpif c out{n}" for n in range(size))
    return function(_CROWD, exits, (f"out{n}:\nreturn a" for n in range(size)))


def crowd_over_labels(size: int, live: int = len(_CROWD)) -> str:
    return function(_CROWD[:live], (f"next{n}:" for n in range(size)))


def claims_in_a_row(size: int) -> str:
    return function(_CLAIMED, (f"next{n}: {_CLAIM}" for n in range(size)))


def jumps_to_a_claim(size: int) -> str:
    jumps = (f"c <- @data load #{n % 64}\njumpif c out" for n in range(size))
    return function(_CLAIMED, [*jumps, f"out: {_CLAIM}"])


def slow_liveness(size: int) -> str:
    """Each time round the loop, one more variable turns out to be live."""
    shifts = (f"{to} <- {value}" for to, value in zip(["a", *_CLAIMED], _CLAIMED, strict=False))
    body = [f"again: {_CLAIM}", *["c <- c * c"] * size, *shifts, "jumpif c again"]
    return function(_CLAIMED, [*body, *(f"{name} <- #0" for name in _CLAIMED)])


def jumps_backwards(size: int) -> str:
    steps = (f"at{n + 1}: {{a, c}}\nc <- c * c\njumpif c at{n}" for n in range(size))
    return function([], ["at0: {a, c}", *steps])


def deep_loops(size: int) -> str:
    heads = (f"at{n}: {{a, c}}\nc <- c * c" for n in range(size))
    return function([], [*heads, *(f"c <- c * c\njumpif c at{n}" for n in reversed(range(size)))])


def wide_calls(size: int) -> str:
    parameters = ", ".join(f"p{n}: u32" for n in range(limits.MAX_PARAMETERS))
    callee = f"private @g({parameters})\nreturn\nend\n"
    return callee + function([], ["@g call" + " a" * limits.MAX_PARAMETERS] * size)


def rotating_claims(size: int) -> str:
    """Each variable takes its neighbour's place, so no copy can be made before the next."""
    shifts = [f"{to} <- {value}" for value, to in itertools.pairwise(_CLAIMED)][::-1]
    loops = ([f"at{n}: {_CLAIM}", *shifts, "c <- c * c", f"jumpif c at{n}"] for n in range(size))
    return function(_CLAIMED, itertools.chain.from_iterable(loops))


# The steps of the largest module that the limits allow.
SHAPES: dict[str, tuple[Callable[[int], str], int]] = {
    "products": (products, 49_000),
    "dead products": (dead_products, 49_000),
    "many functions of products": (many_products, 40_000),
    "a crowd over arithmetic": (crowd_over_arithmetic, 49_000),
    "a crowd of temporaries": (crowd_of_temporaries, 49_000),
    "a crowd over exits": (crowd_over_exits, 12_000),
    "a crowd over labels": (crowd_over_labels, 49_000),
    "claims in a row": (claims_in_a_row, 7_500),
    "jumps to a claim": (jumps_to_a_claim, 15_000),
    "rotating claims": (rotating_claims, 750),
    "slow liveness": (slow_liveness, 49_000),
    "jumps backwards": (jumps_backwards, 16_000),
    "deep loops": (deep_loops, 12_000),
    "wide calls": (wide_calls, 49_000),
}


def make_module(shape: Callable[[int], str], size: int) -> Module:
    return text.parse(f'module "shape"\nram @data 64\n{shape(size)}\n', "shape.facade")
