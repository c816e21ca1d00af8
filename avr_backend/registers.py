"""Who uses which register, and how routines pass values. A set of registers is a mask.

r0 and r1 are scratch, and r2 is always zero. Y points to the frame in a routine that has one, and
is set again after a call that changes it. A routine keeps no register for its caller: it is
compiled first, and says which ones it changes. A recursive one is taken to change them all. Only
one whose callers are unknown, behind a pointer or in another extension, keeps r3 to r17.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from avr_backend.isa.instructions import X, Y, Z

ZERO = 2
SCRATCH = 0b11


def mask(numbers: Iterable[int]) -> int:
    return sum({1 << number for number in numbers})


def members(registers: int) -> Iterator[int]:
    return (number for number in range(32) if registers >> number & 1)


ALL_BUT_ZERO = mask(range(32)) & ~(1 << ZERO)
KEPT = mask(range(3, 18))
CHANGED_BY_ANY = SCRATCH | mask(range(18, 32))
CHANGED_BY_KERNEL = CHANGED_BY_ANY & ~(3 << Y)
POINTERS = (X, Y, Z)

_ARGUMENT_PAIRS = range(24, 6, -2)


@dataclass(frozen=True, slots=True)
class OnStack:
    """An argument's place, counted from the byte that is pushed last."""

    index: int


Position = int | OnStack | None  # None for a byte that is not passed


@dataclass(frozen=True)
class Convention:
    """One position for each byte of the arguments, and of the result."""

    arguments: tuple[Position, ...]
    results: tuple[int, ...]
    changes: int


def positions(sizes: Sequence[int], needed: Sequence[bool] | None = None) -> tuple[Position, ...]:
    """Places values two bytes at a time, from r24 down to r8 and then on the stack."""
    pairs = iter(_ARGUMENT_PAIRS)
    placed: list[Position] = []
    pushed = 0
    for size in sizes:
        for start in range(0, size, 2):
            count = min(2, size - start)
            wanted = needed[len(placed) :][:count] if needed else [True] * count
            pair = next(pairs, None) if any(wanted) else None
            for index, is_wanted in enumerate(wanted):
                if is_wanted and pair is None:
                    placed.append(OnStack(pushed))
                    pushed += 1
                else:
                    placed.append(pair + index if is_wanted and pair else None)
    return tuple(placed)


def result_registers(size: int) -> tuple[int, ...]:
    return tuple(position for position in positions([size]) if isinstance(position, int))


def standard_convention(
    sizes: Sequence[int], result_size: int, passed: Sequence[bool] | None = None
) -> Convention:
    """What a caller assumes of a routine that has not been compiled before it."""
    return Convention(positions(sizes, passed), result_registers(result_size), CHANGED_BY_ANY)
