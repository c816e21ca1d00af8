"""What the analysis finds in a pointer."""

import enum
from typing import NamedTuple


class Origin(enum.IntEnum):
    STATIC = enum.auto()  # an object of the module, in any memory
    LOCAL = enum.auto()
    ARGUMENT = enum.auto()  # an array that the kernel passes to a hook or an export
    FUNCTION = enum.auto()
    FOREIGN = enum.auto()  # whatever another extension or an instance gives


class Target(NamedTuple):
    origin: Origin
    name: str = ""  # a symbol, or the parameter that takes an argument
    function: str = ""  # of a local or an argument

    @property
    def is_object(self) -> bool:
        return self.origin in (Origin.STATIC, Origin.LOCAL, Origin.ARGUMENT)


FOREIGN = Target(Origin.FOREIGN)


class Member(NamedTuple):
    """A `slice` at a position in a function, or a link in a slot of an object, that has narrowed
    the pointer to `size` bytes from `start` on."""

    owner: str
    position: int
    start: int
    size: int


# It goes where members do, with each pointer that is made of an integer.
NUMBER = Member("", 0, 0, 0)

DATA, ANYWHERE = -1, -2


class Location(NamedTuple):
    """`offset` is within one record. It is DATA between the slots, and ANYWHERE if unknown."""

    target: Target
    call: int  # whose frame a local is in
    offset: int
