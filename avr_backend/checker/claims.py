"""What the code generator says of its code. Nothing here is believed: a false claim is refused.

A claim gives names to numbers, and states bounds on sums of them. The linker's symbols have names
already, and so has the stack pointer as the routine starts.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from facade.core.types import Access, FunctionType, Kind

STACK_POINTER = "<stack pointer>"
FENCE = "<fence>"  # where the stack of the running application ends
COUNTED = "<counted>"  # a class with no fields, for which any counted instance may be taken
CARRY, ZERO, SIGNS, TRANSFER = FLAGS = range(32, 36)

Location = int  # a register, a flag, or `on_stack`
Locations = tuple[Location, ...]  # of a number, the low byte first


def on_stack(depth: int) -> Location:
    """The byte that makes the stack so deep. The return address is at 0 and -1."""
    return 512 + depth


def end_of(reference: str) -> str:
    return f"{reference} end"


class Sum(NamedTuple):
    constant: int = 0
    terms: tuple[tuple[int, str], ...] = ()

    def __neg__(self) -> "Sum":
        return Sum(-self.constant, tuple((-factor, name) for factor, name in self.terms))


class Word(NamedTuple):
    """Its locations hold the low bytes of a number, `anchor` plus up to `steps` strides."""

    name: str
    locations: Locations
    anchor: Sum
    steps: int
    stride: int = 1


class Reference(NamedTuple):
    """An array that the code may reach, from the address `name` to its `end_of`.

    If `base` or `limit` is in no location, the array goes as far as it can that way.
    """

    name: str
    layout: str
    kinds: Kind
    access: Access
    pointer: Locations  # a number that has been derived from its address
    base: Locations = ()
    limit: Locations = ()
    tag: Locations = ()
    is_read: bool = True  # so each of its bytes has been written
    owner: str | None = None  # the counted instance that it may lie in, which need not be claimed
    fixed_tag: int | None = None  # if that is in no location, and always the same


class Instance(NamedTuple):
    name: str
    class_: str
    locations: tuple[Location | None, ...]  # of its six bytes
    may_be_null: bool = True


class Code(NamedTuple):
    type: FunctionType
    locations: Locations


class Claim(NamedTuple):
    instances: tuple[Instance, ...] = ()
    references: tuple[Reference, ...] = ()
    code: tuple[Code, ...] = ()
    words: tuple[Word, ...] = ()
    bounds: tuple[Sum, ...] = ()  # none is negative


class Contract(NamedTuple):
    """How a routine is called. Its arguments on the stack are located as it sees them."""

    arguments: Locations
    results: Locations
    changes: int  # a mask of registers
    requires: Claim = Claim()
    ensures: Claim = Claim()
    is_leaf: bool = False  # it frees no counted instance


class Label(NamedTuple):
    """Where paths join. All that they agree on stays known, beside the claim.

    Anywhere else, each path is followed by itself.
    """

    rank: int  # a path that comes from a label of no lower rank closes a loop
    claim: Claim = Claim()
    varying: frozenset[Location] = frozenset()  # those that such a loop changes
    dead: frozenset[Location] = frozenset()
    copies: tuple[tuple[Location, Location], ...] = ()  # the first of each holds the second's byte
    entries: tuple[Word, ...] = ()  # names for numbers as the loop is entered
    frees: bool = False  # the loop may free counted instances
    is_tangled: bool = False  # it has a second entry, so no fact outlasts the label


class Local(NamedTuple):
    depth: int  # of its first byte
    size: int
    layout: str


@dataclass(frozen=True)
class Routine:
    """Places in the code are offsets. A call of anything but a routine is followed in line."""

    contract: Contract
    span: range  # of its own instructions, for the reports of faults
    labels: Mapping[int, Label] = field(default_factory=dict)
    locals: tuple[Local, ...] = ()
    frame_depth: int = 0  # from which the tag of its locals is worked out
    body: int | None = None  # if it starts with a check of the stack, what follows that
    inline_calls: frozenset[int] = frozenset()  # of routines, that are followed in line too
    cases: frozenset[int] = frozenset()  # skips, and `and`s of masks, whose outcomes stay apart
    opaque: frozenset[int] = frozenset()  # instructions whose results had better be unknowns
    # For an instruction, the parts of objects that it means to reach: each a start and a size.
    extents: Mapping[int, tuple[tuple[Sum, int], ...]] = field(default_factory=dict)
